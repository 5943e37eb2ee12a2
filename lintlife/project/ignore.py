"""Patterns in .gitignore syntax, and the folders that hold nobody's own code."""

import contextlib
import os
import re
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
DEFAULT_EXCLUDE = (
    *("/build/", "/build-*/", "/build_*/", "_build/", "cmake-build-*/", "CMakeFiles/", "_deps/"),
    *("/dist/", "**/build/lib/", "**/build/lib.*/", "**/build/temp.*/", "venv/", "bazel-*/"),
    *("3rdparty/", "3rd_party/", "third_party/", "third-party/", "thirdparty/", "/extern/"),
    *("/external/", "vendor/", "_vendor/", "vendored/", "_vendored/"),
)


class Patterns:
    """The last pattern that matches decides, as in git."""

    def __init__(self, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        self._patterns: list[tuple[re.Pattern[str], bool]] = []
        for line in lines:
            with contextlib.suppress(ValueError, re.error):  # git skips these too
                for pattern in GitIgnoreSpec.from_lines([line], backend="simple").patterns:
                    if pattern.regex is not None:
                        self._patterns.append((pattern.regex, bool(pattern.include)))
        # One search over all the patterns spares most paths the loop.
        sources = (re.sub(r"\(\?P<\w+>", "(?:", regex.pattern) for regex, _ in self._patterns)
        self._any = re.compile("|".join(f"(?:{source})" for source in sources) or "(?!)")

    def verdict(self, relative: str) -> bool | None:
        """True if excluded, False if included again, None if no pattern speaks of the path."""
        if self._any.search(relative):
            for regex, excludes in reversed(self._patterns):
                if regex.search(relative):
                    return excludes
        return None


@cache
def patterns(lines: tuple[str, ...]) -> Patterns:
    return Patterns(lines)


def read_patterns(path: str) -> Patterns | None:
    try:
        return Patterns(read_bytes(path, 1).decode("utf-8-sig", "replace").splitlines())
    except CannotCheck:
        return None


def is_tool_folder(path: str) -> bool:
    """A cache, version control data or an environment of installed packages."""
    return os.path.basename(path) in TOOL_FOLDERS or is_environment(path)


def is_environment(path: str) -> bool:
    return any(os.path.exists(os.path.join(path, mark)) for mark in ("pyvenv.cfg", "conda-meta"))
