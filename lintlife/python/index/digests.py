"""The digest of each file that a run reads, and the files that use a name."""

from __future__ import annotations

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
        return digest

    def has_word(self, path: str, word: str) -> bool:
        """Only a file whose text has it gets a digest for this."""
        if path not in self._words and word in self._project.text(path, Language.PYTHON):
            self.of(path)
        return f" {word} " in self._words.get(path, "")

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
    has_name = partial(project.service(Digests).has_word, word=name)
    paths = project.mentioning(Language.PYTHON, name)
    own = project.those_that(has_name, paths, project.earlier(users_of, name))
    followed = _followed_paths(project)
    with project.recording():
        return (*own, *filter(has_name, followed))


@query
def _followed_paths(project: Project) -> dict[str, str]:
    """With the content of each."""
    packages = followed_packages(project) if project.settings.follow_imports else {}
    files = project.tree.files_in(sorted(packages.values()))
    return {path: project.content(path) for path in files if language_of(path) is Language.PYTHON}


@query
def followed_packages(project: Project) -> dict[str, str]:
    return project.service(Digests).followed_packages


def dependencies_of(project: Project) -> Dependencies:
    followed = followed_packages(project) if project.settings.follow_imports else {}
    return Dependencies(followed, project.tree.packages)
