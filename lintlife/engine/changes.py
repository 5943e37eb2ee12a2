"""Which lines differ from a git revision.

git only hands over stored objects. `git diff` would run the filters that a repository configures.
"""

import os
import shutil
import subprocess
from difflib import SequenceMatcher

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import Location
from lintlife.core.language import decode, language_of
from lintlife.project.files import is_within, read_bytes


class Changes:
    def __init__(self, root: str, revision: str) -> None:
        self._root = root
        self._changed: dict[str, set[int]] = {}
        self._blobs: dict[str, str] = {}
        self._submodules: list[str] = []
        git = shutil.which("git")
        if git is None or is_within(os.path.realpath(git), root):
            raise UsageError("--changed-since needs git on the PATH")
        self._program = git
        if self._git("rev-parse", "--git-dir") is None:
            raise UsageError(f"--changed-since needs a git repository, and {root} is none")
        commit = self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if commit is None:
            if revision == "HEAD":
                return  # before the first commit, everything is new
            raise UsageError(f"--changed-since: unknown revision `{revision}`")
        base = self._git("merge-base", commit.decode().strip(), "HEAD") or commit
        for row in (self._git("ls-tree", "-rz", base.decode().strip()) or b"").split(b"\0")[:-1]:
            details, _, path = os.fsdecode(row).partition("\t")
            _, kind, name = details.split()
            if kind == "commit":
                self._submodules.append(path + "/")
            self._blobs[path] = name

    def touch(self, location: Location) -> bool:
        path = location.path
        if os.path.isabs(path) or path.startswith(tuple(self._submodules)):
            return False
        if path not in self._changed:
            self._changed[path] = self._changed_lines(path)
        return not self._changed[path].isdisjoint(range(location.line, location.end_line + 1))

    def _changed_lines(self, path: str) -> set[int]:
        def lines(data: bytes | None) -> list[str]:
            return decode(data, language_of(path)).split("\n") if data else []

        try:
            new = lines(read_bytes(os.path.join(self._root, path), 1000))
        except CannotCheck:
            return set()
        blob = self._blobs.get(path) or self._blob_before_move(path)
        old = lines(self._git("cat-file", "blob", blob)) if blob else []
        changed: set[int] = set()
        if old != new:
            for operation, _, _, first, stop in SequenceMatcher(None, old, new).get_opcodes():
                if operation == "delete":
                    changed.update((first, first + 1))  # the lines on either side
                elif operation != "equal":
                    changed.update(range(first + 1, stop + 1))
        return changed

    def _blob_before_move(self, path: str) -> str | None:
        """That of a vanished file with the same content or, failing that, the same name."""
        own = (self._git("hash-object", "--no-filters", "--", path) or b"").decode().strip()
        name = os.path.basename(path)
        alike = [
            (b != own, p) for p, b in self._blobs.items() if b == own or p.endswith("/" + name)
        ]
        gone = (p for _, p in sorted(alike) if not os.path.lexists(os.path.join(self._root, p)))
        return self._blobs.get(next(gone, ""))

    def _git(self, *arguments: str) -> bytes | None:
        inert = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
        run = subprocess.run(
            [self._program, *inert, *arguments],
            cwd=self._root,
            env={**os.environ, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        return run.stdout if run.returncode == 0 else None
