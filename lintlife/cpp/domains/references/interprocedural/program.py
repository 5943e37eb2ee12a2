"""Finds a helper's definition anywhere in the project, and remembers what each function does."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.cpp.domains.references.declarations.units import Unit, included_libraries
from lintlife.cpp.setup.generated import is_generated
from lintlife.cpp.syntax.constructs import Function
from lintlife.cpp.syntax.parsed import assumed_beside, macro_context, tree_of
from lintlife.cpp.syntax.preprocessor import Assumed
from lintlife.project.answers import Question
from lintlife.project.files import shared_depth
from lintlife.project.questions import Project, derived

T = TypeVar("T")


class Definition(NamedTuple):
    unit: Unit
    function: Function


@derived
def api_files_with(project: Project, word: str) -> tuple[str, ...]:
    """Of the files that are written by hand and use the C API."""
    using = set(project.mentioning(Language.CPP, "PyObject"))
    found = project.mentioning(Language.CPP, word)
    return tuple(path for path in found if path in using and not is_generated(project, path))


class Program:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._memory: dict[Hashable, tuple[Any, set[Question]]] = {}

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computes once, but records for every caller the questions that it took."""
        if key not in self._memory:
            with self.project.recording() as asked:
                self._memory[key] = (compute(), asked)
        answer: T
        answer, asked = self._memory[key]
        self.project.depend_on(asked)
        return answer

    def unit(self, path: str, assumed: Assumed = ()) -> Unit:
        project = self.project
        included_libraries(project, path)
        return self.remembered(
            ("unit", path, assumed), lambda: Unit(project, tree_of(project, path, assumed=assumed))
        )

    def units_naming(
        self, word: str, near: Unit, *, only_parts: bool = False
    ) -> Iterator[tuple[Unit, bool]]:
        """The nearest first. With each, whether it is compiled together with `near`."""
        yield near, True
        path = near.tree.path
        included = macro_context(self.project, path).includes
        others = (other for other in api_files_with(self.project, word) if other != path)
        for other in sorted(others, key=lambda o: (o not in included, -shared_depth(o, path), o)):
            is_includer = (
                suffix_of(path) in HEADER_SUFFIXES
                or path in macro_context(self.project, other).includes
            )
            is_part = other in included or is_includer
            if is_part or not only_parts:
                unit = self.unit(other, assumed_beside(self.project, other, near.tree))
                if "PyObject" in unit.tree.prepared.scanned.masked:  # not just in a string
                    yield unit, is_part

    def defines(self, name: str, near: Unit) -> bool:
        return any(name in unit.functions for unit, _ in self.units_naming(name, near))

    def definition(self, caller: Definition, name: str, arity: int) -> Definition | None:
        """None if there is none, or several that the call could mean."""
        key = ("definition", caller.unit, caller.function.owner, name, arity)
        return self.remembered(key, lambda: self._definition(caller, name, arity))

    def _definition(self, caller: Definition, name: str, arity: int) -> Definition | None:
        for unit, is_visible in self.units_naming(name, caller.unit):
            found = [
                function
                for function in unit.functions.get(name, ())
                if (is_visible or not function.is_static)
                and (unit.is_c or accepts(function, arity))
            ]
            if found:
                return Definition(unit, found[0]) if len(found) == 1 else None
        return None


def accepts(function: Function, arity: int) -> bool:
    required = [p for p in function.parameters if p.declaration.kind == "parameter_declaration"]
    return len(required) <= arity <= len(function.parameters)
