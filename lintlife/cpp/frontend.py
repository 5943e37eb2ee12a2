"""C and C++, as the engine sees them."""

import os
import re
from collections.abc import Collection, Iterator, Sequence

from lintlife.core.errors import BY_DESIGN, CannotCheck
from lintlife.core.frontend import Comment, Focus
from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.core.rule import Rule, Unjudged, Verdicts
from lintlife.cpp.file import CppFile
from lintlife.cpp.setup.compile_database import Database
from lintlife.cpp.setup.generated import is_generated
from lintlife.cpp.setup.parse_setup import setup_of
from lintlife.cpp.syntax import directives
from lintlife.cpp.syntax.parsed import tree_of
from lintlife.cpp.types.visible import files_naming
from lintlife.project.questions import Project

_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_OBJECTIVE_C = re.compile(r"^[ \t]*+@(?:interface|protocol|implementation|class)\b", re.MULTILINE)


class CppFrontEnd:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._screened: CppFile | None = None  # the model may take over the screen's work

    def prepare(self, paths: Sequence[str]) -> None:
        pass

    def rest(self) -> None:
        pass

    def digest(self, text: str, parses: bool) -> bytes:
        return b""

    def reached(self, model: object, rule: Rule) -> Verdicts:
        return iter(())

    def cut_offs(self, model: object) -> Sequence[Unjudged]:
        return ()  # its rules say so themselves

    def screen(self, path: str, rules: Sequence[Rule]) -> Sequence[Rule]:
        if is_generated(self._project, path):
            return rules  # so that `model` says that it is skipped
        file = self._screened = CppFile(self._project, path)
        return [
            rule for rule in rules if any(_has_candidate(f, rule) for f in _configurations(file))
        ]

    def narrow(self, path: str, rules: Sequence[Rule]) -> Focus:
        return None  # the screen has already consulted the headers

    def model(self, path: str) -> CppFile:
        if is_generated(self._project, path):
            raise CannotCheck("generated code", BY_DESIGN)
        self._project.read(path)
        file, self._screened = self._screened, None
        if file is None or file.tree.path != path:
            file = CppFile(self._project, path)
        prepared = file.tree.prepared
        if "\0" in prepared.original:
            raise CannotCheck("is a binary file", "exclude it")
        if conflict := _CONFLICT.search(prepared.scanned.masked):
            line = prepared.locate(*conflict.span()).line
            raise CannotCheck("has merge-conflict markers", "resolve the conflict", line)
        if "@" in prepared.text and _OBJECTIVE_C.search(prepared.scanned.masked):
            raise CannotCheck("is Objective-C", "exclude it")
        return file

    def focused(self, model: CppFile, rule: Rule, functions: Collection[str] | None) -> CppFile:
        return model

    def headers(self, path: str, directly: bool) -> Sequence[str]:
        setup = setup_of(self._project, path)
        return setup.direct_headers if directly else setup.headers

    def comments(self, text: str) -> Iterator[Comment]:
        return directives.comments(text)

    def masked(self, text: str) -> str:
        return directives.masked(text)

    def serves_others(self, path: str, line: int) -> bool:
        project = self._project
        includers = project.mentioning(Language.CPP, os.path.basename(path))
        if suffix_of(path) in HEADER_SUFFIXES or includers not in ((), (path,)):
            return True
        places = ((function, function.locate()) for function in tree_of(project, path).functions)
        functions = (f for f, at in places if not line or at.line <= line <= at.end_line)
        names = {f.owner or f.identifier for f in functions} - {"main"}
        return any(user != path for name in names for user in files_naming(project, name))

    def describe(self, path: str) -> Sequence[str]:
        setup = setup_of(self._project, path)
        lines = [f"{' '.join(flag.arguments)}  ({origin})" for flag, origin in setup.flags]
        return lines + [f"not found: {header}" for header in setup.missing]

    def warnings(self, paths: Sequence[str]) -> Sequence[str]:
        return self._project.service(Database).warnings(paths)


def _configurations(file: CppFile) -> Iterator[CppFile]:
    yield file
    yield from file.other_configurations


def _has_candidate(file: CppFile, rule: Rule) -> bool:
    """A trigger is a word, with `*` for any part of it, or a question to the model."""
    words = (trigger for trigger in rule.triggers if isinstance(trigger, str))
    return file.has_word(*words) or any(
        trigger(file) for trigger in rule.triggers if callable(trigger)
    )
