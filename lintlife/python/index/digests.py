"""The digest of each file that a run reads, and the files that use a name."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property

from lintlife.core.language import Language, language_of
from lintlife.core.names import is_test_code
from lintlife.project.answers import Derivation
from lintlife.project.files import relative_to
from lintlife.project.questions import Project, derived, query
from lintlife.python.index.dependencies import Dependencies, installed_among
from lintlife.python.index.digest import Digest
from lintlife.python.index.digesting import digest_of


class Digests:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.is_test = cache(lambda path: is_test_code(relative_to(path, project.root)))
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


def users_of(project: Project, name: str) -> tuple[str, ...]:
    """Each of the project's own files, tests aside, whose code has the name; and a followed one."""
    followed = _followed_users(project, name) if project.settings.follow_imports else ()
    return (*own_users_of(project, name), *followed)


@derived
def own_users_of(project: Project, name: str) -> tuple[str, ...]:
    return _own_users(project, name, False, project.earlier(own_users_of, name))


@derived
def _followed_users(project: Project, name: str) -> tuple[str, ...]:
    followed = _followed_paths(project)
    with project.recording():
        return tuple(project.service(Digests).those_with(name, followed))


@derived
def tests_using(project: Project, name: str) -> tuple[str, ...]:
    return _own_users(project, name, True, project.earlier(tests_using, name))


def _own_users(
    project: Project, name: str, in_tests: bool, known: Derivation | None
) -> tuple[str, ...]:
    digests = project.service(Digests)

    def search(paths: list[str]) -> list[str]:
        return digests.those_with(name, (p for p in paths if digests.is_test(p) == in_tests))

    return project.searched(Language.PYTHON, search, known)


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
