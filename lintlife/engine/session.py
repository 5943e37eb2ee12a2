"""The state of one run that the parent and its workers share."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from lintlife.core.frontend import Comment
from lintlife.core.language import Language
from lintlife.engine.languages import front_end
from lintlife.engine.registry import builtin_facts, selectors
from lintlife.project.installed import named_packages
from lintlife.project.questions import Project
from lintlife.project.settings import Configuration, Flags
from lintlife.project.tree import StandIns, Tree


class Target(NamedTuple):
    path: str
    language: Language


def _lexer(project: Project, language: Language) -> Callable[[str], Iterator[Comment]]:
    return front_end(project, language).comments


class Session:
    def __init__(self, root: str, flags: Flags, stand_ins: StandIns | None = None) -> None:
        self.root = root
        self.flags = flags
        self.tree = Tree(root, named_packages(root, flags.packages), stand_ins)
        self.configuration = Configuration(root, flags, selectors(), builtin_facts())
        self.digests: dict[str, bytes] = {}
        self._projects: dict[int, Project] = {}

    def former(self, stand_ins: StandIns, paths: Iterable[str]) -> "Session":
        """To check these files, with other contents in place of the disk's."""
        session = Session(self.root, self.flags, stand_ins)
        session.configuration, session.digests = self.configuration, self.digests
        for own, other in {self.project_for(p): session.project_for(p) for p in paths}.items():
            other.inherit_contents(own)
        return session

    def __reduce__(self) -> tuple[Any, ...]:
        """Where workers cannot be forked, each builds its own."""
        return Session, (self.root, self.flags, self.tree.stand_ins), {"digests": self.digests}

    def project_for(self, path: str) -> Project:
        settings = self.configuration.for_file(path)
        if id(settings) not in self._projects:  # the project keeps its settings alive
            self._projects[id(settings)] = Project(self.tree, settings, self.digests, _lexer)
        return self._projects[id(settings)]
