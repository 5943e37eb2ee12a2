"""The files under the project root."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from lintlife.core.language import Language, language_of
from lintlife.project.files import ancestors, is_within, relative_to
from lintlife.project.ignore import (
    BUILD_OUTPUT,
    DEFAULT_EXCLUDE,
    ENVIRONMENT_MARKS,
    TOOL_FOLDERS,
    Patterns,
    patterns,
    read_patterns,
)

# What is read in place of a file's content, though it may be gone. None says that it is absent.
StandIns = dict[str, bytes | None]


class Listing(NamedTuple):
    """Names in a folder, sorted. `files` has all the rest, broken links and FIFOs too."""

    files: list[str]
    folders: list[str]
    linked_folders: list[str]
    error: OSError | None = None

    def has(self, name: str) -> bool:
        return name in self.files or name in self.folders


class _Ignores(NamedTuple):
    """What git knows of a folder's entries."""

    repository: str
    files: list[tuple[str, Patterns]]  # each with its folder; the nearest first
    covers_all: bool


class Tree:
    def __init__(
        self, root: str, packages: Sequence[str] = (), stand_ins: StandIns | None = None
    ) -> None:
        self.root = root
        self.packages = list(packages)  # installed ones, which then stand in for the project
        self.warnings: list[str] = []
        self.stand_ins = stand_ins or {}
        self._stand_ins_below: dict[str, set[str]] = {}  # for a folder, the names on their way
        for path in self.stand_ins:
            for inner, folder in pairwise(ancestors(path)):
                self._stand_ins_below.setdefault(folder, set()).add(os.path.basename(inner))
        self._git_errors: list[str] = []  # warnings, once they matter
        self._listings: dict[str, Listing] = {}
        self._ignores: dict[str, _Ignores] = {}
        self._is_ignored: dict[tuple[str, bool], bool] = {}
        self._tracked: dict[str, set[str]] = {}

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            listing = _list(folder)
            for name in self._stand_ins_below.get(folder, ()):
                path = os.path.join(folder, name)
                files = [other for other in listing.files if other != name] + [name] * self.is_file(
                    path
                )
                listing = listing._replace(files=sorted(files), error=None)
                if path in self._stand_ins_below and name not in listing.linked_folders:
                    listing = listing._replace(folders=sorted({*listing.folders, name}))
            self._listings[folder] = listing
        return self._listings[folder]

    def is_file(self, path: str) -> bool:
        if self.stand_ins and (normal := os.path.normpath(path)) in self.stand_ins:
            return self.stand_ins[normal] is not None
        return os.path.isfile(path)

    def is_folder(self, path: str) -> bool:
        return path in self._stand_ins_below or os.path.isdir(path)

    def folders(self, top: str, enters: Callable[[str], bool]) -> Iterator[str]:
        """`top` and those below it, in a fixed order. Links are not followed."""
        pending = [top]
        while pending:
            yield (folder := pending.pop())
            inside = (os.path.join(folder, name) for name in self.listing(folder).folders[::-1])
            pending += filter(enters, inside)

    def walk(self, top: str, enters: Callable[[str], bool]) -> Iterator[str]:
        """Everything but folders, outside tool folders."""
        for folder in self.folders(top, lambda f: enters(f) and not self.is_tool_folder(f)):
            prefix = os.path.join(folder, "")
            yield from (prefix + name for name in self.listing(folder).files)

    def is_tool_folder(self, folder: str) -> bool:
        """A cache, version control data or an environment of installed packages."""
        return os.path.basename(folder) in TOOL_FOLDERS or any(
            map(self.listing(folder).has, ENVIRONMENT_MARKS)
        )

    def is_git_ignored(self, path: str, is_folder: bool) -> bool:
        """As to git, never a tracked file, nor a folder that holds one."""
        if (path, is_folder) not in self._is_ignored:
            ignores = self._ignores_in(os.path.dirname(path))
            is_new = bool(ignores.files) and not self._is_in_index(path)  # the quicker test
            is_ignored = is_new and _matches(ignores, path, is_folder)
            self._is_ignored[path, is_folder] = is_ignored and not self.is_tracked(path)
        return self._is_ignored[path, is_folder]

    def is_tracked(self, path: str) -> bool:
        """A file that git has, or a folder that holds one."""
        is_tracked = self._is_in_index(path)
        self.warnings += self._git_errors
        self._git_errors = []
        return is_tracked

    def _is_in_index(self, path: str) -> bool:
        repository = self._ignores_in(os.path.dirname(path)).repository
        return relative_to(path, repository) in self._tracked_in(repository)

    def exclusion(self, path: str, is_folder: bool, globs: tuple[str, ...], top: str) -> str | None:
        """The pattern that excludes it. One for build output never hides what git tracks."""
        glob = patterns(globs).excluding(relative_to(path, top) + "/" * is_folder)
        is_default = globs[: len(DEFAULT_EXCLUDE)] == DEFAULT_EXCLUDE if glob else False
        if is_default and glob in BUILD_OUTPUT and self.is_tracked(path):
            return self.exclusion(path, is_folder, globs[len(BUILD_OUTPUT) :], top)
        return glob

    def _ignores_in(self, folder: str) -> _Ignores:
        if folder not in self._ignores:
            listing = self.listing(folder)
            if folder == self.root or not is_within(folder, self.root) or listing.has(".git"):
                ignores = _Ignores(folder, self._private_ignores(folder), False)
            else:
                above = self._ignores_in(os.path.dirname(folder))
                ignores = above._replace(covers_all=_matches(above, folder, True))
            if listing.has(".gitignore") and (own := read_patterns(f"{folder}/.gitignore")):
                ignores = ignores._replace(files=[(folder, own), *ignores.files])
            self._ignores[folder] = ignores
        return self._ignores[folder]

    def _private_ignores(self, repository: str) -> list[tuple[str, Patterns]]:
        path = ".git/info/exclude"
        if ".git" in self.listing(repository).files:  # a submodule, or a further work tree
            from lintlife.project.git import Git

            path = Git(self.root, repository).ask("rev-parse", "--git-path", "info/exclude") or path
        found = read_patterns(os.path.join(repository, path))
        return [(repository, found)] if found else []

    def _tracked_in(self, repository: str) -> set[str]:
        """Files, and the folders above them."""
        if repository not in self._tracked:
            tracked = self._tracked[repository] = set()
            for path in self._index_of(repository):
                while path and path not in tracked:
                    tracked.add(path)
                    path = path.rpartition("/")[0]
        return self._tracked[repository]

    def _index_of(self, repository: str) -> list[str]:
        if not self.listing(repository).has(".git"):
            return []
        from lintlife.project.git import Git, GitError

        try:
            return os.fsdecode(Git(self.root, repository).run("ls-files", "-z")).split("\0")
        except GitError as error:
            self._git_errors.append(
                f"tracked files that look ignored or built are skipped, since: {error}"
            )
            return []

    @cached_property
    def all_files(self) -> list[str]:
        """Vendored and generated files too, since code includes and imports them."""
        return self.files_in(self.packages or [self.root])

    def files_in(self, tops: Sequence[str]) -> list[str]:
        return [
            path
            for top in tops
            for path in (self.walk(top, lambda _: True) if os.path.isdir(top) else [top])
        ]

    @cached_property
    def own_files(self) -> dict[Language, list[str]]:
        """The sources that project-wide look-ups search."""

        def enters(folder: str) -> bool:
            if self.is_git_ignored(folder, True):
                return False
            return not self.exclusion(folder, True, DEFAULT_EXCLUDE, self.root)

        files: dict[Language, list[str]] = {language: [] for language in Language}
        kept = (
            p
            for p in self.walk(self.root, enters)
            if language_of(p) and not self.is_git_ignored(p, False)
        )
        for path in self.all_files if self.packages else kept:
            if language := language_of(path):
                files[language].append(path)
        return files


def _list(folder: str) -> Listing:
    listing = Listing([], [], [])
    try:
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False):
                    listing.folders.append(entry.name)
                elif entry.is_symlink() and os.path.isdir(entry):
                    listing.linked_folders.append(entry.name)
                else:
                    listing.files.append(entry.name)
    except OSError as error:
        return Listing([], [], [], error)
    return listing


def _matches(ignores: _Ignores, path: str, is_folder: bool) -> bool:
    if ignores.covers_all:
        return True
    for folder, ignored in ignores.files:
        if (verdict := ignored.verdict(relative_to(path, folder) + "/" * is_folder)) is not None:
            return verdict
    return False


def find_root(paths: list[str]) -> str:
    """The enclosing git work tree, else the working directory, else the checked folder."""
    here = os.path.realpath(os.getcwd())
    common = os.path.commonpath([p if os.path.isdir(p) else os.path.dirname(p) for p in paths])
    # From inside a repository, a submodule's files still belong to that repository.
    for start in (here, common):
        tops = (f for f in ancestors(start) if os.path.exists(os.path.join(f, ".git")))
        if (top := next(tops, None)) and is_within(common, top):
            return top
    return here if is_within(common, here) else common
