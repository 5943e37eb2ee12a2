"""C++, as the engine sees it."""

import os
import re
from collections.abc import Iterator, Sequence

from lintlife.core.errors import CannotCheck
from lintlife.core.frontend import Comment, Focus
from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.core.rule import Rule, Sign, Verdicts
from lintlife.cpp.build.compile_database import Database
from lintlife.cpp.build.parse_setup import Sources, setup_of
from lintlife.cpp.domains.initialisers import python_initialisers
from lintlife.cpp.domains.views import escaping_views
from lintlife.cpp.file import CppFile
from lintlife.cpp.legacy import lexical
from lintlife.project.questions import Project


class CppFrontEnd:
    def __init__(self, project: Project) -> None:
        self._project = project

    def digested_files(self) -> Sequence[str]:
        return ()

    def followed_files(self) -> Sequence[str]:
        return ()

    def reached(self, model: object, rule: Rule) -> Verdicts:
        return iter(())

    def digest(self, text: str, parses: bool) -> bytes:
        return b""

    def screen(self, path: str, rules: Sequence[Rule]) -> Sequence[Rule]:
        file = CppFile(self._project, path)
        return [rule for rule in rules if any(_is_triggered(file, t) for t in rule.triggers)]

    def narrow(self, path: str, rules: Sequence[Rule]) -> Focus:
        return None  # the screen has already consulted the headers

    def model(self, path: str, screened: bool) -> CppFile:
        self._project.read(path)
        file = CppFile(self._project, path, screened)
        if "\0" in file.source.text:
            raise CannotCheck("is a binary file", "exclude it")
        if conflict := re.search(r"^<{7} ", file.source.code, re.MULTILINE):
            line = file.source.line_and_column(conflict.start())[0]
            raise CannotCheck("has merge-conflict markers", "resolve the conflict", line)
        if lexical.is_objective_c(file.source.code):
            raise CannotCheck("is Objective-C", "exclude it")
        return file

    def focused(self, model: CppFile, functions: tuple[str, ...]) -> CppFile:
        return model

    def headers(self, path: str, directly: bool) -> Sequence[str]:
        setup = setup_of(self._project, path)
        return setup.direct_headers if directly else setup.headers

    def comments(self, text: str) -> Iterator[Comment]:
        return lexical.comments(text)

    def serves_others(self, path: str, line: int) -> bool:
        project = self._project
        if suffix_of(path) in HEADER_SUFFIXES or project.mentioning(
            Language.CPP, os.path.basename(path)
        ) not in ((), (path,)):
            return True
        source = project.service(Sources).get(path)
        functions = (
            source.outline.functions_around(source.on_line(line))
            if line
            else source.outline.functions
        )
        names = {f.owner or f.identifier for f in functions if not f.is_lambda} - {"main"}
        return any(
            user != path for name in names for user in project.mentioning(Language.CPP, name)
        )

    def describe(self, path: str) -> Sequence[str]:
        setup = setup_of(self._project, path)
        lines = [f"{' '.join(flag.arguments)}  ({origin})" for flag, origin in setup.flags]
        return lines + [f"not found: {header}" for header in setup.missing]

    def warnings(self) -> Sequence[str]:
        problem = self._project.service(Database).problem
        return [f"{problem}; going on without it"] if problem else []


def _is_triggered(file: CppFile, trigger: str | Sign) -> bool:
    if trigger is Sign.ARENA_CONSTRUCTION:
        return bool(file.arenas.constructions)
    if trigger is Sign.STATIC_HANDLE:
        return bool(file.candidate_statics)
    if trigger is Sign.STATIC_DESTRUCTOR:
        return bool(file.static_destructors)
    if trigger is Sign.NATIVE_CALLBACK:
        return file.scope.uses_interpreter and bool(file.callbacks)
    if trigger is Sign.BINDING:
        return bool(file.wrappers)
    if trigger is Sign.RELEASES_GIL:
        return file.scope.uses_interpreter and (
            bool(file.wrappers) or any(file.gil.released_regions())
        )
    if trigger is Sign.MEMORY_VIEW:
        return any(escaping_views(file.scope))
    if trigger is Sign.STATIC_INITIALISER:
        return any(python_initialisers(file))
    return isinstance(trigger, str) and re.search(trigger, file.source.code) is not None
