"""Reading and writing files that may be anything: absent, huge, a FIFO, a link."""

import contextlib
import os
import stat
from functools import cache
from itertools import takewhile
from pathlib import Path

from lintlife.core.errors import CannotCheck, UsageError

MEGABYTE = 1024 * 1024


def shared_depth(one: str, other: str) -> int:
    """How many leading parts two paths have in common."""
    pairs = zip(one.split(os.sep), other.split(os.sep), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def read_bytes(path: str, limit_mb: float) -> bytes:
    """The content of a regular file. Never blocks."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise CannotCheck("is not a regular file", "exclude it, or replace it with a file")
        if status.st_size > limit_mb * MEGABYTE:
            cause = f"is larger than the limit of {limit_mb:g} MB"
            raise CannotCheck(cause, "raise `max-file-size`, or exclude the file")
        with open(path, "rb", buffering=0) as file:
            return file.read(status.st_size)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CannotCheck(f"cannot be read ({reason})", "repair it, or exclude it") from error


def write_atomically(path: str, data: bytes, *, keep_mode: bool = False) -> None:
    """Replace a file so that a reader, or a crash, sees the old content or the new."""
    temporary = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if keep_mode and os.path.exists(path):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def refuse_link_out_of(root: str, path: str) -> None:
    """A link in a checkout must not decide which of the user's other files is overwritten."""
    target = os.path.realpath(path)
    if is_within(target, root) and ".git" not in relative_to(target, root).split("/"):
        return
    given = Path(path).absolute()
    for part in (given, *given.parents):
        if part.is_symlink() and is_within(os.path.realpath(part.parent), root):
            raise UsageError(
                f"cannot write {path}: `{part.name}` is a link out of the project's files; "
                f"if you mean {target}, name that"
            )


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


@cache
def ancestors(folder: str) -> tuple[str, ...]:
    """The folder itself, then each one above it."""
    chain = [folder]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return tuple(chain)


def relative_to(path: str, root: str) -> str:
    """With forward slashes; left absolute when it lies outside the root."""
    if is_within(path, root):
        path = path[len(root.rstrip(os.sep)) + 1 :]
    return path.replace(os.sep, "/")
