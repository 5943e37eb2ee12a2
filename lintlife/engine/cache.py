"""Outcomes by content. Whatever is wrong with the cache costs time and nothing else.

Each entry is signed with the identity (inode and change time) of a marker file. A checkout or
an archive cannot reproduce that, so entries that came from elsewhere are never believed.
"""

import contextlib
import hmac
import json
import marshal
import os
import stat
import sys
from functools import cache
from importlib.util import find_spec

from lintlife.core.errors import CannotCheck
from lintlife.engine.outcome import Outcome
from lintlife.engine.registry import rules_folder
from lintlife.project.files import MEGABYTE, read_bytes, write_atomically
from lintlife.project.questions import Project, digest

MOST_ENTRIES = 50_000
MOST_BYTES = 200 * MEGABYTE
_SEARCH = "mentioning"
_SUFFIX = ".entry"
_MARKER = "CACHEDIR.TAG"
_MARKER_TEXT = b"Signature: 8a477f597d28d172789f06886806bc55\n# lintlife's cache; safe to delete\n"


class Cache:
    def __init__(self, root: str, enabled: bool) -> None:
        chosen = os.environ.get("LINTLIFE_CACHE_DIR")
        self._folder = chosen or os.path.join(root, ".lintlife_cache")
        # A link in the checkout must not send writes elsewhere.
        self._enabled = enabled and bool(chosen or not os.path.islink(self._folder))
        self._key = self._read_key() if self._enabled else None
        self._contexts: dict[Project, str] = {}
        self._written = False

    def load(self, project: Project, path: str, variant: str) -> Outcome | None:
        if (payload := self._read(project, path, variant)) is None:
            return None
        searched, stored = json.loads(payload)
        outcome = Outcome.from_json(stored)
        # Searching again is slow, and needless while none of the searched files has changed.
        same = [
            [_SEARCH, language]
            for language, answer in searched.items()
            if project.answer_digest(("all_content", language)) == answer
        ]
        if all(
            question[:2] in same or project.answer_digest(tuple(question)) == answer
            for *question, answer in outcome.dependencies or ()
        ):
            return outcome
        return None

    def store(self, project: Project, path: str, variant: str, outcome: Outcome) -> None:
        if not self._enabled or outcome.dependencies is None:
            return
        languages = {row[1] for row in outcome.dependencies if row[0] == _SEARCH}
        searched = {
            language: project.answer_digest(("all_content", language))
            for language in sorted(languages)
            if project.has_read_all(language)
        }
        payload = json.dumps([searched, outcome.to_json()], separators=(",", ":")).encode()
        self._write(project, path, variant, payload)

    def load_digests(self, project: Project, language: str) -> dict[str, bytes]:
        payload = self._read(project, language, "digests")
        return marshal.loads(payload) if payload else {}

    def store_digests(self, project: Project, language: str, digests: dict[str, bytes]) -> None:
        self._write(project, language, "digests", marshal.dumps(digests))

    def _read(self, project: Project, name: str, variant: str) -> bytes | None:
        if self._key is None:
            return None
        entry = self._entry(project, name, variant)
        try:
            signature, _, payload = read_bytes(entry, MOST_BYTES / MEGABYTE).partition(b"\n")
        except CannotCheck:
            return None
        return payload if hmac.compare_digest(signature, self._sign(entry, payload)) else None

    def _write(self, project: Project, name: str, variant: str, payload: bytes) -> None:
        if not self._enabled:
            return
        try:
            if not self._written:
                self._create()
            entry = self._entry(project, name, variant)
            write_atomically(entry, self._sign(entry, payload) + b"\n" + payload)
        except OSError:
            self._enabled = False

    def trim(self) -> None:
        """Drop the oldest entries beyond the bounds."""
        if not self._written:
            return
        entries = []
        with contextlib.suppress(OSError), os.scandir(self._folder) as listing:
            for entry in listing:
                if _SUFFIX in entry.name:
                    with contextlib.suppress(OSError):
                        status = entry.stat(follow_symlinks=False)
                        entries.append((status.st_mtime, status.st_size, entry.path))
        total = 0
        for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
            total += size
            if count > MOST_ENTRIES or total > MOST_BYTES:
                with contextlib.suppress(OSError):
                    os.unlink(path)

    def _create(self) -> None:
        os.makedirs(self._folder, exist_ok=True)
        for name, content in ((".gitignore", b"*\n"), (_MARKER, _MARKER_TEXT)):
            path = os.path.join(self._folder, name)
            with contextlib.suppress(FileExistsError), open(path, "xb") as file:
                file.write(content)
        self._key = self._read_key()
        if self._key is None:
            raise OSError("the marker is not a file")
        self._written = True

    def _read_key(self) -> bytes | None:
        try:
            marker = os.lstat(os.path.join(self._folder, _MARKER))
        except OSError:
            return None
        identity = f"{marker.st_ino} {marker.st_ctime_ns}".encode()
        return identity if stat.S_ISREG(marker.st_mode) else None

    def _sign(self, entry: str, payload: bytes) -> bytes:
        message = os.path.basename(entry).encode() + payload
        return hmac.digest(self._key or b"", message, "sha256").hex().encode()

    def _entry(self, project: Project, path: str, variant: str) -> str:
        if project not in self._contexts:
            s = project.settings
            parsing = (
                s.facts,
                s.follow_imports,
                project.tree.packages,
                float(s.max_file_size),
                s.include_dirs,
                s.defines,
                s.std,
                s.compile_commands,
            )
            self._contexts[project] = digest(ascii((_tool(), project.root, parsing)).encode())
        name = digest(ascii((self._contexts[project], path, variant)).encode())
        return os.path.join(self._folder, name + _SUFFIX)


@cache
def _tool() -> str:
    """A digest of lintlife's own code and of the parsers that it uses."""
    parts: list[object] = [sys.version]
    for top in (os.path.dirname(os.path.dirname(__file__)), rules_folder()):
        for folder, _, names in sorted(os.walk(top)):
            sources = (os.path.join(folder, name) for name in sorted(names) if name.endswith(".py"))
            parts += [digest(read_bytes(path, 10)) for path in sources]
    parsers = [spec.origin for spec in map(find_spec, ("libcst", "clang")) if spec and spec.origin]
    for path in (*parsers, os.environ.get("LINTLIFE_LIBCLANG", "")):
        with contextlib.suppress(OSError):
            parts.append((path, os.stat(path).st_mtime_ns))
    search = ("LINTLIFE_LIBCLANG", "CPATH", "CPLUS_INCLUDE_PATH", "SDKROOT")
    return digest(ascii([parts, [os.environ.get(name) for name in search]]).encode())
