"""Patterns in .gitignore syntax, and the folders that hold nobody's own code."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from lintlife.core.errors import CannotCheck
from lintlife.project.files import read_bytes

TOOL_FOLDERS = frozenset(
    {
        *(".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".venv", ".pixi", ".direnv"),
        *(".mypy_cache", ".ruff_cache", ".pytest_cache", ".lintlife_cache", "__pycache__"),
        *("node_modules", "site-packages", "dist-packages", "__pypackages__"),
    }
)
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
BUILD_OUTPUT = (
    *("/build/", "/build-*/", "/build_*/", "_build/", "cmake-build-*/", "CMakeFiles/", "_deps/"),
    *("/dist/", "**/build/lib/", "**/build/lib.*/", "**/build/temp.*/", "venv/", "bazel-*/"),
)
VENDORED = (
    *("3rdparty/", "3rd_party/", "third_party/", "third-party/", "thirdparty/", "/extern/"),
    *("/external/", "vendor/", "_vendor/", "vendored/", "_vendored/"),
    # Copies of the binding libraries and of f2py's support code, wherever they lie.
    *(
        f"**/{library}{version}/{part}/"
        for library, parts in (("pybind11", ("tests",)), ("nanobind", ("src", "tests")))
        for version in ("", "-[0-9v]*")
        for part in (f"include/{library}", *parts)
    ),
    *("**/libs/python/src/", "fortranobject.c"),
)
DEFAULT_EXCLUDE = (*BUILD_OUTPUT, *VENDORED)


class Patterns:
    """The last pattern that matches decides, as in git. A folder's path ends in a slash."""

    def __init__(self, lines: Iterable[str]) -> None:
        from wcmatch import glob

        dialect = glob.GLOBSTAR | glob.DOTGLOB | glob.CASE | glob.FORCEUNIX
        self._lines: list[str] = []
        # By whether they match a whole path, and whether they can match a file.
        groups = defaultdict[tuple[bool, bool], list[str]](list)
        for line in map(_trimmed, lines):
            pattern = line.removeprefix("!")
            if pattern.strip("/") and not line.startswith("#"):
                # To git, what is inside a folder does not include the folder.
                inside = re.sub(r"/\*\*(/?)$", r"/**/*\1", pattern).removeprefix("/")
                (regex,), _ = glob.translate(inside, flags=dialect)
                kind = "/" in pattern.rstrip("/"), not pattern.endswith("/")
                groups[kind].append(f"{regex}(?P<_{len(self._lines)}>)")
                self._lines.append(line)
        self._groups = {kind: re.compile("|".join(reversed(own))) for kind, own in groups.items()}

    def verdict(self, relative: str) -> bool | None:
        """True if excluded, False if included again, None if no pattern names the path itself."""
        line = self._deciding(relative)
        return None if line is None else not line.startswith("!")

    def excluding(self, relative: str) -> str | None:
        """The pattern that does."""
        line = self._deciding(relative)
        return None if line is None or line.startswith("!") else line

    def _deciding(self, relative: str) -> str | None:
        name = relative[relative.rfind("/", 0, -1) + 1 :]
        matches = [
            regex.match(relative if is_whole else name)
            for (is_whole, takes_files), regex in self._groups.items()
            if takes_files or relative[-1:] == "/"
        ]
        numbers = [int(match.lastgroup[1:]) for match in matches if match and match.lastgroup]
        return self._lines[max(numbers)] if numbers else None

    def cover(self, relative: str) -> bool:
        """Whether the path is excluded, or a folder above it."""
        folders = (relative[: slash.end()] for slash in re.finditer("/", relative))
        return any(map(self.verdict, (*folders, relative)))


def _trimmed(line: str) -> str:
    """Without the spaces at its end, unless a backslash keeps one."""
    text = line.rstrip(" ")
    return line[: len(text) + 1] if text.endswith("\\") else text


@cache
def patterns(lines: tuple[str, ...]) -> Patterns:
    return Patterns(lines)


def read_patterns(path: str) -> Patterns | None:
    try:
        text = read_bytes(path, 1).decode("utf-8-sig", "surrogateescape")
    except CannotCheck:
        return None
    return Patterns(text.replace("\r\n", "\n").split("\n"))


def is_environment(path: str) -> bool:
    return any(os.path.exists(os.path.join(path, mark)) for mark in ENVIRONMENT_MARKS)
