"""compile_commands.json: where it is, and which entry speaks for a file."""

import json
import os
from collections.abc import Sequence
from fnmatch import fnmatch
from functools import cached_property
from typing import Any

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.cpp.setup import compile_flags
from lintlife.cpp.setup.compile_flags import Flag
from lintlife.project.files import read_bytes, shared_depth
from lintlife.project.questions import Project

_NAME = "compile_commands.json"
_BUILD_FOLDERS = ("build", "build[-_.]*", "_build", "builddir", "cmake-build-*", "out", "_skbuild")
_LARGEST_MB = 1000


class Database:
    """Read inside a recorded question only."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._problem: str | None = None
        self._entries: dict[str, dict[str, Any]] = {}
        self._flags: dict[str, list[Flag]] = {}
        named = project.settings.compile_commands
        self.path = _find(project.root) or _find(project.settings.folder)
        if named:
            self.path = os.path.join(named, _NAME) if os.path.isdir(named) else named
        try:
            self._entries = _entries(self.path) if self.path else {}
        except ValueError as error:
            self._problem = f"{os.path.relpath(self.path or '.')}: {error}"
            if named:
                raise UsageError(self._problem) from error

    def warnings(self, checked: Sequence[str]) -> list[str]:
        if self._problem:
            return [f"{self._problem}; going on without it"]
        # A header has no entry of its own.
        sources = [path for path in checked if suffix_of(path) not in HEADER_SUFFIXES]
        sources = sources or self._project.tree.own_files[Language.CPP]
        if self.path is None or not self._entries.keys().isdisjoint(sources):
            return []
        instead = "those of other files stand in" if self._entries else "none of its flags is used"
        return [
            f"{os.path.relpath(self.path)}: no entry names a checked file, so {instead}; "
            "generate it again in this checkout, or name another with -p"
        ]

    def flags_for(self, path: str) -> tuple[list[Flag], str]:
        """The flags, and the file whose entry they come from: a header borrows a neighbour's."""
        source = path if path in self._entries else self._nearest(path)
        if source is None:
            return [], path
        if source not in self._flags:
            entry = self._entries[source]
            words = entry.get("arguments") or compile_flags.split(
                entry["command"], compile_flags.is_from_windows(entry["command"][:500])
            )
            read = self._project.text
            self._flags[source] = compile_flags.parsing_flags(
                words, entry["directory"], lambda p: read(p, Language.CPP)
            )
        return self._flags[source], source

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in sorted(self._entries):
            folders.setdefault(os.path.dirname(path), []).append(path)
        return folders

    def _nearest(self, path: str) -> str | None:
        folder = max(self._by_folder, key=lambda other: shared_depth(other, path), default=None)
        stem = os.path.splitext(os.path.basename(path))[0] + "."
        neighbours = self._by_folder[folder] if folder else []
        return min(neighbours, key=lambda p: not os.path.basename(p).startswith(stem), default=None)


def _find(root: str) -> str | None:
    def folders(parent: str) -> list[str]:
        try:
            return [os.path.join(parent, name) for name in sorted(os.listdir(parent))]
        except OSError:
            return []

    builds = [
        f for f in folders(root) if any(fnmatch(os.path.basename(f), p) for p in _BUILD_FOLDERS)
    ]
    below = [inner for build in builds for inner in folders(build)]
    deeper = [inner for folder in below if folder.endswith("build") for inner in folders(folder)]
    paths = (os.path.join(folder, _NAME) for folder in (root, *builds, *below, *deeper))
    return next(filter(os.path.isfile, paths), None)


def _entries(path: str) -> dict[str, dict[str, Any]]:
    try:
        rows = json.loads(read_bytes(path, _LARGEST_MB))
    except CannotCheck as error:
        raise ValueError(error.cause) from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not valid JSON ({error})") from error
    if not isinstance(rows, list):
        raise ValueError("is not a list of compile commands")
    entries: dict[str, dict[str, Any]] = {}
    for row in filter(_is_entry, rows):
        directory = compile_flags.native_path(os.path.dirname(path), row.get("directory", ""))
        file = os.path.realpath(compile_flags.native_path(directory, row["file"]))
        # Of duplicates, the first whose folder still exists wins.
        if os.path.isfile(file) and (
            file not in entries or not os.path.isdir(entries[file]["directory"])
        ):
            entries[file] = {**row, "directory": directory}
    return entries


def _is_entry(row: object) -> bool:
    if not isinstance(row, dict):
        return False
    arguments = row.get("arguments") or [row.get("command")]
    texts = (
        [row.get("file"), row.get("directory", ""), *arguments]
        if isinstance(arguments, list)
        else [0]
    )
    return all(
        isinstance(text, str) and "\0" not in text and not _has_surrogate(text) for text in texts
    )


def _has_surrogate(text: str) -> bool:
    return not text.isascii() and any("\ud800" <= character <= "\udfff" for character in text)
