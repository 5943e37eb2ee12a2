"""Python, as the engine sees it."""

import os
from collections.abc import Iterator, Sequence

from lintlife.core.frontend import Comment, Focus
from lintlife.core.language import Language
from lintlife.core.rule import Rule
from lintlife.project.questions import Project
from lintlife.python.heap.module import Module
from lintlife.python.index import screen
from lintlife.python.index.imports import stem_of
from lintlife.python.index.native import NativeCode
from lintlife.python.syntax import lexical
from lintlife.python.syntax.source import SourceFiles


class PythonFrontEnd:
    def __init__(self, project: Project, native: NativeCode) -> None:
        self._native = native
        self._project = project

    def screen(self, path: str, rules: Sequence[Rule]) -> Sequence[Rule]:
        return (
            rules
            if screen.may_hold_candidate(self._project.text(path, Language.PYTHON), rules)
            else ()
        )

    def narrow(self, path: str, rules: Sequence[Rule]) -> Focus:
        return screen.candidate_functions(self._project, path, rules)

    def model(self, path: str, screened: bool) -> Module:
        return Module(self._project, self._project.service(SourceFiles).get(path), self._native)

    def focused(self, model: Module, functions: tuple[str, ...]) -> Module:
        return model.focused_on(functions)

    def headers(self, path: str, directly: bool) -> Sequence[str]:
        return ()

    def comments(self, text: str) -> Iterator[Comment]:
        return lexical.comments(text)

    def serves_others(self, path: str, line: int) -> bool:
        name = os.path.basename(stem_of(path))
        is_package = os.path.basename(path) == "__init__.py"
        users = self._project.mentioning(Language.PYTHON, name)
        return is_package or any(user != path for user in users)

    def describe(self, path: str) -> Sequence[str]:
        return ()

    def warnings(self) -> Sequence[str]:
        return ()
