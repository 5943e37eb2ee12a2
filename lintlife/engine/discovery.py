"""From the paths that a user names to the files that are checked."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import NotChecked
from lintlife.core.language import Language, language_of, suffix_of
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session, Target
from lintlife.project.files import ancestors, is_within, read_bytes, relative_to
from lintlife.project.ignore import is_tool_folder

_PYTHON_SCRIPT = re.compile(rb"#![^\n]*python")


def resolve(paths: Iterable[str]) -> list[str]:
    """One spelling for each path, whatever links lead to it."""
    resolved = []
    for path in paths:
        if not os.path.lexists(path):
            raise UsageError(f"{path}: no such file or directory")
        resolved.append(_real(path))
    return resolved


def _real(path: str) -> str:
    if os.path.exists(path):
        return os.path.realpath(path)
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def discover(session: Session, paths: Sequence[str]) -> tuple[list[Target], list[NotChecked]]:
    """The files to check, sorted, and the folders that could not be listed."""
    languages: dict[str, Language | None] = {}
    errors: list[OSError] = []
    for path in paths:
        if session.configuration.for_file(path).force_exclude and _is_excluded(session, path):
            continue
        if os.path.isdir(path):
            languages.update(_walk(session, path, errors))
        else:
            languages[path] = language_of(path) or _language_of_script(path)
    if session.root not in paths:
        languages |= dict.fromkeys(_included(session, languages, set(paths)), Language.CPP)
    unlisted = [
        NotChecked(
            relative_to(error.filename, session.root),
            None,
            f"cannot be listed ({error.strerror})",
            "repair it, or exclude it",
        )
        for error in errors
    ]
    return [Target(p, language) for p, language in sorted(languages.items()) if language], unlisted


def _included(session: Session, found: dict[str, Language | None], named: set[str]) -> set[str]:
    """The project's headers that a folder's files reach, or that a named file itself includes."""
    headers: set[str] = set()
    for path, language in found.items():
        if language:
            front = front_end(session.project_for(path), language)
            headers.update(front.headers(path, directly=path in named))
    own = (h for h in headers - found.keys() if is_within(h, session.root) and language_of(h))
    return {
        h
        for h in own
        if os.path.isfile(h) and not _is_excluded(session, h) and not _is_ignored(session, h)
    }


def _is_ignored(session: Session, path: str) -> bool:
    return any(session.tree.is_git_ignored(p, os.path.isdir(p)) for p in _below_root(session, path))


def _walk(session: Session, top: str, errors: list[OSError]) -> Iterator[tuple[str, Language]]:
    def skips(path: str, is_folder: bool) -> bool:
        settings = session.configuration.for_file(path)
        if settings.excludes(path, is_folder) and not settings.excludes(top, True):
            return True
        return not top_is_ignored and session.tree.is_git_ignored(path, is_folder)

    # Naming an excluded or ignored folder asks for what is in it.
    top_is_ignored = _is_ignored(session, top)
    for path in session.tree.walk(top, lambda folder: not skips(folder, True), errors.append):
        if (language := language_of(path)) and not skips(path, False):
            yield (_real(path) if os.path.islink(path) else path), language


def _below_root(session: Session, path: str) -> list[str]:
    return [p for p in ancestors(path) if p != session.root and is_within(p, session.root)]


def _is_excluded(session: Session, path: str) -> bool:
    for place in _below_root(session, path):
        is_folder = os.path.isdir(place)
        if session.configuration.for_file(place).excludes(place, is_folder):
            return True
        if is_folder and is_tool_folder(place):
            return True
    return False


def _language_of_script(path: str) -> Language | None:
    if suffix_of(path):
        return None
    try:
        return Language.PYTHON if _PYTHON_SCRIPT.match(read_bytes(path, 10)) else None
    except CannotCheck:
        return Language.PYTHON  # so that the run says why it was not checked
