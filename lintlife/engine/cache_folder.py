"""The cache's files, and whether to believe them. Any fault costs time and nothing else.

In a checkout, each is signed with the identity (inode and change time) of a marker file. No commit
or archive can reproduce that, so what came with the checkout is never believed. A folder outside it
is the user's own: there the signature only shows damage, and survives a copy.
"""

import contextlib
import copy
import hmac
import marshal
import os
import stat
from pathlib import Path
from typing import Any

from lintlife.core.errors import CannotCheck
from lintlife.project.files import MEGABYTE, ancestors, is_within, read_bytes, write_atomically

MOST_BYTES = 400 * MEGABYTE
_SUFFIX = ".entry"
_MARKER = "CACHEDIR.TAG"
_MARKER_TEXT = b"Signature: 8a477f597d28d172789f06886806bc55\n# lintlife's cache; safe to delete\n"


class CacheFolder:
    def __init__(self, root: str) -> None:
        self.is_read_only = False
        self._first_read: dict[str, Any] = {}
        chosen = os.environ.get("LINTLIFE_CACHE_DIR")
        self._path = chosen or os.path.join(root, ".lintlife_cache")
        self.is_portable = bool(chosen) and not _is_in_checkout(self._path, root)
        # A link in the checkout must not send writes elsewhere.
        self.is_usable = bool(chosen) or not os.path.islink(self._path)

    def as_it_was(self) -> "CacheFolder":
        """For former code, whose results it most likely had. They must not push out today's."""
        former = copy.copy(self)
        former.is_read_only = True
        return former

    def read(self, name: str) -> Any:
        """None if it is absent, damaged or foreign."""
        if self.is_read_only and name in self._first_read:
            return self._first_read[name]
        try:
            signature, _, payload = read_bytes(self._file(name), 1000).partition(b"\n")
            is_ours = hmac.compare_digest(signature, self._sign(name, payload))
        except (CannotCheck, OSError):
            return None
        if not is_ours:
            return None
        self._first_read.setdefault(name, value := marshal.loads(payload))
        return value

    def write(self, name: str, value: Any) -> None:
        if self.is_read_only:
            return
        payload = marshal.dumps(value)
        with contextlib.suppress(OSError):
            os.makedirs(self._path, exist_ok=True)
            for label, content in ((".gitignore", b"*\n"), (_MARKER, _MARKER_TEXT)):
                path = os.path.join(self._path, label)
                if not os.path.lexists(path) or not os.lstat(path).st_size:  # a disk was full
                    write_atomically(path, content)
            write_atomically(self._file(name), self._sign(name, payload) + b"\n" + payload)
            self._trim()

    def names(self) -> list[str]:
        """The newest first."""
        return [name.removesuffix(_SUFFIX) for _, _, name in self._listing()]

    def _trim(self) -> None:
        total = 0
        for _, size, name in self._listing():
            if total > MOST_BYTES:
                os.unlink(os.path.join(self._path, name))
            total += size

    def _listing(self) -> list[tuple[float, int, str]]:
        files = []
        with contextlib.suppress(OSError), os.scandir(self._path) as entries:
            for entry in entries:
                if _SUFFIX in entry.name and entry.is_file(follow_symlinks=False):
                    files.append((entry.stat().st_mtime, entry.stat().st_size, entry.name))
        return sorted(files, reverse=True)

    def _file(self, name: str) -> str:
        return os.path.join(self._path, name + _SUFFIX)

    def _sign(self, name: str, payload: bytes) -> bytes:
        key = "portable"
        if not self.is_portable:
            marker = os.lstat(os.path.join(self._path, _MARKER))
            if not stat.S_ISREG(marker.st_mode):
                raise OSError("the marker is not a file")
            key = f"{marker.st_ino} {marker.st_ctime_ns}"
        return hmac.digest(f"{key} {name}".encode(), payload, "sha256").hex().encode()


def _is_in_checkout(folder: str, root: str) -> bool:
    """Also in a repository around the root, or behind a link that the checkout holds."""
    tops = [root, *(top for top in ancestors(root) if os.path.lexists(os.path.join(top, ".git")))]
    given = Path(folder).absolute()
    places = [os.path.realpath(given)]
    places += [os.path.realpath(p.parent) for p in (given, *given.parents) if p.is_symlink()]
    return any(is_within(place, top) for place in places for top in tops)
