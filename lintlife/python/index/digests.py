"""The digests of a project, and which of its code uses a name."""

from __future__ import annotations

from array import array
from collections import defaultdict
from functools import cached_property, partial
from typing import NamedTuple

from lintlife.core.language import Language, language_of
from lintlife.project.questions import Project, derived, query
from lintlife.python.index.dependencies import Dependencies, installed_among
from lintlife.python.index.digest import Digest
from lintlife.python.index.digesting import digest_of
from lintlife.python.syntax.parts import Outline


class Users(NamedTuple):
    paths: list[str]
    by_word: dict[str, array[int]]  # the numbers of the files that have it


class Digests:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._unpacked: dict[str, Digest] = {}
        self._outlines: dict[str, list[Outline]] = {}

    @cached_property
    def paths(self) -> list[str]:
        """Vendored files too, since imports lead into them."""
        return self._project.all_files(Language.PYTHON)

    @cached_property
    def followed_paths(self) -> list[str]:
        """Those of the installed packages that the project imports, if it follows imports."""
        files = self._project.tree.files_in(sorted(self.followed_packages.values()))
        return [path for path in files if language_of(path) is Language.PYTHON]

    @cached_property
    def followed_packages(self) -> dict[str, str]:
        project = self._project
        own = project.tree.own_files[Language.PYTHON] if project.settings.follow_imports else []
        with project.recording():
            return installed_among(project, {n for path in own for n in self.of(path).imports})

    def of(self, path: str) -> Digest:
        """Without its outlines, which the screen does not read."""
        if (content := self._project.content(path)) not in self._unpacked:
            self._unpacked[content] = self._unpack(path)._replace(outlines=[])
        return self._unpacked[content]

    def outlines_of(self, path: str) -> list[Outline]:
        """The rest of the digest is not kept, since only the screen needs it."""
        if (content := self._project.content(path)) not in self._outlines:
            self._outlines[content] = self._unpack(path).outlines
        return self._outlines[content]

    def _unpack(self, path: str) -> Digest:
        project = self._project
        content = project.content(path)
        if content not in project.digests:
            project.fetch_digests(Language.PYTHON)
        if content not in project.digests:
            project.digests[content] = digest_of(project.text(path, Language.PYTHON)).pack()
        return Digest.unpack(project.digests[content])

    @cached_property
    def users(self) -> Users:
        """It keeps no digest unpacked, since all of them would fill a worker."""
        project, users = self._project, Users([], defaultdict(partial(array, "I")))
        project.fetch_digests(Language.PYTHON)
        for path in (*project.tree.own_files[Language.PYTHON], *self.followed_paths):
            for word in {word for code in self._unpack(path).code for word in code.words.split()}:
                users.by_word[word].append(len(users.paths))
            users.paths.append(path)
        return users


@derived
def users_of(project: Project, name: str) -> list[str]:
    """Each of the project's own files that uses the name."""
    all_digests(project)
    with project.recording():
        paths, by_word = project.service(Digests).users
    return [paths[number] for number in by_word.get(name, ())]


@derived
def all_digests(project: Project) -> tuple[str, ...]:
    """Ask this in a derived query that goes through the digests of many files.

    It has each path, then the file's content, then whether it is the project's own.
    """
    paths = (*project.all_files(Language.PYTHON), *_followed_paths(project))
    own = set(project.own_files(Language.PYTHON))
    return tuple(item for p in paths for item in (p, project.content(p), str(p in own)))


@query
def _followed_paths(project: Project) -> list[str]:
    return project.service(Digests).followed_paths


@query
def followed_packages(project: Project) -> dict[str, str]:
    return project.service(Digests).followed_packages


def dependencies_of(project: Project) -> Dependencies:
    followed = followed_packages(project) if project.settings.follow_imports else {}
    return Dependencies(followed, project.tree.packages)
