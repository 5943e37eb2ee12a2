"""The files under the project root."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property

from lintlife.core.language import Language, language_of
from lintlife.project.files import ancestors, is_within, relative_to
from lintlife.project.ignore import (
    DEFAULT_EXCLUDE,
    Patterns,
    is_tool_folder,
    patterns,
    read_patterns,
)


class Tree:
    def __init__(self, root: str) -> None:
        self.root = root
        self._ignore_files: dict[str, list[tuple[str, Patterns]]] = {}

    def walk(
        self,
        folder: str,
        enters: Callable[[str], bool],
        on_error: Callable[[OSError], None] | None = None,
    ) -> Iterator[str]:
        """Everything but folders, in a fixed order. Links to folders are not followed."""
        for parent, folders, names in os.walk(folder, onerror=on_error):
            inside = (os.path.join(parent, name) for name in sorted(folders))
            folders[:] = [
                os.path.basename(p) for p in inside if not is_tool_folder(p) and enters(p)
            ]
            yield from (os.path.join(parent, name) for name in sorted(names))

    def is_git_ignored(self, path: str, is_folder: bool) -> bool:
        """By a pattern for the path itself; the caller has dealt with the folders above."""
        for folder, ignored in self._ignore_files_for(os.path.dirname(path)):
            verdict = ignored.verdict(relative_to(path, folder) + "/" * is_folder)
            if verdict is not None:
                return verdict
        return False

    def _ignore_files_for(self, folder: str) -> list[tuple[str, Patterns]]:
        if folder not in self._ignore_files:
            names = [".gitignore", *([".git/info/exclude"] if folder == self.root else [])]
            found = (read_patterns(os.path.join(folder, name)) for name in names)
            chain = [(folder, ignored) for ignored in found if ignored]
            if folder != self.root and is_within(folder, self.root):
                chain += self._ignore_files_for(os.path.dirname(folder))
            self._ignore_files[folder] = chain
        return self._ignore_files[folder]

    @cached_property
    def all_files(self) -> list[str]:
        """Vendored and generated files too, since code includes and imports them."""
        return list(self.walk(self.root, lambda _: True))

    @cached_property
    def own_files(self) -> dict[Language, list[str]]:
        """The sources that project-wide look-ups search."""
        foreign = patterns(DEFAULT_EXCLUDE)

        def enters(folder: str) -> bool:
            relative = relative_to(folder, self.root) + "/"
            return not foreign.verdict(relative) and not self.is_git_ignored(folder, True)

        files: dict[Language, list[str]] = {language: [] for language in Language}
        for path in self.walk(self.root, enters):
            if (language := language_of(path)) and not self.is_git_ignored(path, False):
                files[language].append(path)
        return files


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
