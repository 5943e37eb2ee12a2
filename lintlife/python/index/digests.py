"""The digest of each file that a run reads, and the files that use a name."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property, partial

from lintlife.core.language import Language, language_of
from lintlife.project.questions import Project, derived, query
from lintlife.python.index.dependencies import Dependencies, installed_among
from lintlife.python.index.digest import Digest
from lintlife.python.index.digesting import digest_of


class Digests:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._words: dict[str, str] = {}  # by path
        self._texts: dict[str, str] = {}  # of those whose words are not known yet

    def of(self, path: str) -> Digest:
        project = self._project
        content = project.content(path)
        if content not in project.digests:
            project.fetch_digests([path])
        if content not in project.digests:  # in a worker
            with project.parsing(path):
                project.digests[content] = digest_of(project.text(path, Language.PYTHON)).pack()
        digest = Digest.unpack(project.digests[content])
        self._words[path] = digest.words
        self._texts.pop(path, None)
        return digest

    def those_with(self, word: str, paths: Iterable[str]) -> list[str]:
        """Only a file whose text has it gets a digest for this."""
        found, spaced = [], f" {word} "
        for path in paths:
            if path not in self._words:
                if path not in self._texts:
                    self._texts[path] = self._project.text(path, Language.PYTHON)
                if word in self._texts[path]:
                    self.of(path)
            if spaced in self._words.get(path, ""):
                found.append(path)
        return found

    @cached_property
    def followed_packages(self) -> dict[str, str]:
        """The installed ones that any of the project's files imports."""
        own = self._project.tree.own_files[Language.PYTHON]
        with self._project.recording():
            self._project.fetch_digests(own)
            imports = {name for path in own for level, name in self.of(path).imports if not level}
            return installed_among(self._project, imports)


@derived
def users_of(project: Project, name: str) -> tuple[str, ...]:
    """Each of the project's own files whose code has the name, and each of a followed package."""
    search = partial(project.service(Digests).those_with, name)
    own = project.searched(Language.PYTHON, search, project.earlier(users_of, name))
    followed = _followed_paths(project) if project.settings.follow_imports else ()
    with project.recording():
        return (*own, *search(followed))


@query
def _followed_paths(project: Project) -> dict[str, str]:
    """With the content of each."""
    files = project.tree.files_in(sorted(followed_packages(project).values()))
    return {path: project.content(path) for path in files if language_of(path) is Language.PYTHON}


@query
def followed_packages(project: Project) -> dict[str, str]:
    return project.service(Digests).followed_packages


def dependencies_of(project: Project) -> Dependencies:
    followed = followed_packages(project) if project.settings.follow_imports else {}
    return Dependencies(followed, project.tree.packages)
