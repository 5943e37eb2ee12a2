"""From the paths that a user names to the files that are checked."""

import os
import re
from collections.abc import Iterable, Sequence

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import NotChecked, Skipped
from lintlife.core.language import Language, is_compiled_module, language_of, suffix_of
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session, Target
from lintlife.project.files import ancestors, is_within, read_bytes, relative_to
from lintlife.project.ignore import DEFAULT_EXCLUDE, VENDORED

_PYTHON_SCRIPT = re.compile(rb"#![^\n]*python")
# Sources that can have the same hazards, and that no front end reads.
_UNREAD = {
    **dict.fromkeys((".pyx", ".pxd", ".pxi"), "Cython"),
    **dict.fromkeys((".m", ".mm"), "Objective-C"),
    ".ipynb": "Jupyter",
    ".hip": "HIP",
}


def resolve(paths: Iterable[str]) -> list[str]:
    """One spelling for each path, whatever links lead to it."""
    resolved = []
    for path in paths:
        if not os.path.lexists(path):
            raise UsageError(f"{path}: no such file or directory")
        resolved.append(_real(path))
    return resolved


class Discovery:
    """The files to check, sorted, and an account of what was passed over."""

    def __init__(self, session: Session, paths: Sequence[str], with_headers: bool = True) -> None:
        self._session = session
        self._tree = session.tree
        self._languages: dict[str, Language] = {}
        self._links: set[str] = set()
        self._entered: set[str] = set()
        self.gaps: list[NotChecked] = []
        self.skipped: set[Skipped] = set()
        self.is_all_forced_out = True
        for path in paths:
            is_forced = session.configuration.for_file(path).force_exclude
            if is_forced and self._is_excluded(path):
                self._count_out(path, *filter(None, map(self._exclusion, self._below_root(path))))
                continue
            if os.path.isdir(path):
                self._add_folder(path)
            elif language := language_of(path) or _language_of_script(path):
                self._languages[path] = language
            elif is_forced and suffix_of(path) not in _UNREAD:
                continue  # a hook names whatever was changed
            else:
                self._refuse(path)
            self.is_all_forced_out = False
        for link in self._links:
            if os.path.realpath(link) not in self._entered:
                self.skipped.add(Skipped(self._relative(link), "linked folder"))
        if with_headers and session.root not in paths:
            self._languages |= dict.fromkeys(self._included(set(paths)), Language.CPP)
        self.targets = [Target(*pair) for pair in sorted(self._languages.items())]

    def _refuse(self, path: str) -> None:
        if kind := _UNREAD.get(suffix_of(path)):
            cause = f"lintlife does not read {kind} files"
        else:
            cause = "is not named as a Python, C or C++ source"
        self.gaps.append(NotChecked(self._relative(path), None, cause, "leave it out of the run"))

    def _add_folder(self, top: str) -> None:
        # Naming a folder asks for what is in it, though a pattern or its kind would skip it all.
        anything = [os.path.join(top, f"\0{suffix}") for suffix in (".py", ".cc")]
        is_inner = top != self._session.root or top != os.path.realpath(os.getcwd())
        heeds_git = not (is_inner and all(self._tree.is_git_ignored(p, False) for p in anything))
        is_installed = is_inner and any(
            map(self._tree.is_tool_folder, self._below_root(top) or [top])
        )

        is_lifted: dict[str, bool] = {}

        def is_excluded(path: str, is_folder: bool) -> bool:
            settings = self._session.configuration.for_file(path)
            if settings.folder not in is_lifted:
                is_lifted[settings.folder] = is_inner and all(map(settings.covers, anything))
            glob = None if is_lifted[settings.folder] else self._exclusion(path, is_folder)
            if glob:
                self._count_out(path, glob)
            return bool(glob)

        def wants(path: str, is_folder: bool = True) -> bool:
            if heeds_git and self._tree.is_git_ignored(path, is_folder):
                return False
            if is_folder and not is_installed and self._tree.is_tool_folder(path):
                return False
            return not is_excluded(path, is_folder)

        for folder in self._tree.folders(top, wants):
            self._entered.add(folder)
            listing, prefix = self._tree.listing(folder), os.path.join(folder, "")
            if listing.error:
                cause = f"cannot be listed ({listing.error.strerror})"
                remedy = "repair it, or exclude it"
                self.gaps.append(NotChecked(self._relative(folder), None, cause, remedy))
            links = (prefix + name for name in listing.linked_folders)
            self._links.update(link for link in links if wants(link) and wants(link, False))
            for path in (prefix + name for name in listing.files):
                if language := language_of(path):
                    if wants(path, False):
                        self._languages[_real(path) if os.path.islink(path) else path] = language
                elif (kind := self._unread_kind(path)) and wants(path, False):
                    self.skipped.add(Skipped(self._relative(path), kind))

    def _unread_kind(self, path: str) -> str | None:
        is_native = self._tree.packages and is_compiled_module(path)
        return "compiled module" if is_native else _UNREAD.get(suffix_of(path))

    def _exclusion(self, path: str, is_folder: bool | None = None) -> str | None:
        settings = self._session.configuration.for_file(path)
        if path == settings.folder or not is_within(path, settings.folder):
            return None
        is_folder = os.path.isdir(path) if is_folder is None else is_folder
        globs = settings.exclude + settings.extend_exclude
        return self._tree.exclusion(path, is_folder, globs, settings.folder)

    def _count_out(self, path: str, *globs: str) -> None:
        """Users know what they have excluded themselves, but not what the defaults have."""
        settings = self._session.configuration.for_file(path)
        if settings.exclude == DEFAULT_EXCLUDE and set(globs).difference(settings.extend_exclude):
            files = self._tree.walk(path, lambda _: True) if os.path.isdir(path) else [path]
            if any(map(language_of, files)) and not os.path.islink(path):
                kind = "build output" if set(globs).isdisjoint(VENDORED) else "vendored code"
                self.skipped.add(Skipped(self._relative(path), kind))

    def _included(self, named: set[str]) -> list[str]:
        """The project's headers that a folder's files reach, or a named file itself includes."""
        headers: set[str] = set()
        for path, language in self._languages.items():
            front = front_end(self._session.project_for(path), language)
            headers.update(front.headers(path, directly=path in named))
        return [
            header
            for header in headers - self._languages.keys()
            if is_within(header, self._session.root)
            and language_of(header)
            and os.path.isfile(header)
            and not self._is_excluded(header)
            and not self._tree.is_git_ignored(header, False)
        ]

    def _is_excluded(self, path: str) -> bool:
        for place in self._below_root(path):
            is_folder = os.path.isdir(place)
            if self._exclusion(place, is_folder):
                return True
            if is_folder and self._tree.is_tool_folder(place):
                return True
        return False

    def _below_root(self, path: str) -> list[str]:
        root = self._session.root
        return [place for place in ancestors(path) if place != root and is_within(place, root)]

    def _relative(self, path: str) -> str:
        return relative_to(path, self._session.root)


def _real(path: str) -> str:
    if os.path.exists(path):
        return os.path.realpath(path)
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def _language_of_script(path: str) -> Language | None:
    if suffix_of(path):
        return None
    try:
        return Language.PYTHON if _PYTHON_SCRIPT.match(read_bytes(path, 10)) else None
    except CannotCheck:
        return Language.PYTHON  # so that the run says why it was not checked
