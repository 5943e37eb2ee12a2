"""The project's functions, each with its file, and a memory of what is known of them."""

from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.cpp.domains.references.declarations.units import Unit, included_libraries
from lintlife.cpp.setup.generated import is_generated
from lintlife.cpp.syntax.constructs import Call, Function, Record
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.parsed import assumed_beside, macro_context, tree_of
from lintlife.cpp.syntax.preprocessor import Assumed
from lintlife.cpp.types import program as types
from lintlife.cpp.types.overloads import is_specialised, with_arity
from lintlife.project.answers import Question
from lintlife.project.files import shared_depth
from lintlife.project.questions import Project, derived

T = TypeVar("T")


class Definition(NamedTuple):
    unit: Unit
    function: Function


@derived
def api_files(project: Project) -> tuple[str, ...]:
    """Those that are written by hand, and use the C API or a binding library's handles."""
    words = ("PyObject", "reinterpret_steal", "reinterpret_borrow")
    using = {path for word in words for path in project.mentioning(Language.CPP, word)}
    return tuple(path for path in sorted(using) if not is_generated(project, path))


@derived
def api_files_with(project: Project, word: str) -> tuple[str, ...]:
    using = set(api_files(project))
    return tuple(path for path in project.mentioning(Language.CPP, word) if path in using)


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

    def declarations(self, unit: Unit) -> types.Program:
        """A new one for each question, since what one remembers is not recorded again."""
        return types.Program(self.project, unit.tree.path, unit.tree)

    def definitions(self, caller: Definition, name: str, at: Node, arity: int) -> list[Definition]:
        """All that a call may reach, among the functions that can count references."""
        unit = caller.unit
        key = ("definitions", unit, name, None if unit.is_c else at)  # C has no overloads
        return self.remembered(key, lambda: self._definitions(unit, name, at, arity))

    def _definitions(self, unit: Unit, name: str, at: Node, arity: int) -> list[Definition]:
        files = set(api_files_with(self.project, name))
        if name not in unit.functions and files <= {unit.tree.path}:
            return []
        calls = self.declarations(unit).calls
        call = at if isinstance(at, Call) and at.identifier == name else None
        if call and is_specialised(call):  # a specialisation may lie in any file
            namesakes = chain.from_iterable(calls.namesakes(name, at, files))
            found = with_arity(
                [f for f in namesakes if f.owner in call.callee.scopes], range(arity)
            )
        elif declared := calls.overloads(call) if call else calls.named(name, at):
            found = calls.defined(declared)
        else:
            fitting = (
                f if unit.is_c else with_arity(f, range(arity))
                for f in calls.namesakes(name, at, files)
            )
            found = next(filter(None, fitting), [])
        return list(filter(None, (self._with_file(f, unit) for f in found if f.identifier == name)))

    def _with_file(self, function: Function, near: Unit) -> Definition | None:
        """None if that is generated or knows nothing of Python."""
        prepared = function.prepared
        is_near = prepared is near.tree.prepared
        if not (
            is_near
            or prepared.path in api_files_with(self.project, function.owner or function.identifier)
        ):
            return None
        unit = near if is_near else self.unit(prepared.path, prepared.assumed)
        named = unit.functions.get(function.identifier, ())
        return next((Definition(unit, f) for f in named if f.start == function.start), None)

    def class_of(self, defined: Definition) -> Record | None:
        def find() -> Record | None:
            return self.declarations(defined.unit).names.class_of(defined.function)

        return None if defined.unit.is_c else self.remembered(("class", defined), find)
