"""The model that a C++ rule receives."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from lintlife.core.language import Language
from lintlife.core.names import listed
from lintlife.core.rule import Hazard, Unjudged
from lintlife.cpp.domains.arenas import Arenas, Construction
from lintlife.cpp.domains.bindings import Binding, bindings
from lintlife.cpp.domains.callbacks import Callback, callbacks
from lintlife.cpp.domains.gil import Gil
from lintlife.cpp.domains.ownership import Ownership, Owns
from lintlife.cpp.domains.statics import Static, spelled_statics
from lintlife.cpp.legacy.declarations import last_word
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Function, Variable
from lintlife.cpp.types.model import PLAIN, Spelling, Type
from lintlife.cpp.types.scope import Scope
from lintlife.cpp.types.unit import Unit
from lintlife.project.questions import Project

FIND_HEADERS = "install the package that has it, or name its folder with -I or a compile database"


class CppFile:
    """The outline says what stands where. libclang, parsed when first asked, says what it is."""

    def __init__(self, project: Project, path: str, screened: bool = True) -> None:
        self.scope = Scope(project, path)
        self.source = self.scope.source
        self.facts = project.facts
        self.spelling = Spelling(self.scope)
        self.ownership = Ownership(self.scope, self.spelling)
        self.arenas = Arenas(self.scope, self.spelling)
        self.gil = Gil(self)
        self._screened = screened

    @cached_property
    def unit(self) -> Unit:
        return Unit(self.scope, self.spelling)

    @cached_property
    def wrappers(self) -> list[Binding]:
        """What pybind11, nanobind or Boost.Python export."""
        found = bindings(self.scope, self.source) if self.scope.uses_interpreter else ()
        return [binding for binding in found if binding.style == "wrapper"]

    @cached_property
    def callbacks(self) -> list[Callback]:
        return [c for c in callbacks(self.scope) if c.function.body.source is self.source]

    @cached_property
    def static_variables(self) -> list[Variable]:
        return list(spelled_statics(self.scope))

    @cached_property
    def candidate_statics(self) -> list[Variable]:
        """Those whose spelling leads to a Python object, or to something out of sight."""
        return [v for v in self.static_variables if self._may_hold_python(v)]

    @cached_property
    def static_destructors(self) -> list[tuple[Variable, Function]]:
        """The user-written destructors that run for each static, in code that uses Python."""
        statics = self.static_variables if self.scope.uses_interpreter else []
        types = ((variable, self.spelling.of_variable(variable)) for variable in statics)
        found = ((v, d) for v, spelled in types for d in self.ownership.destructors(spelled))
        return [(v, d) for v, d in found if not self.scope.is_library(d.body.source)]

    def _may_hold_python(self, variable: Variable) -> bool:
        setup = self.scope.setup
        if variable.is_indirect:
            return False
        spelled = self._instantiated(variable) or self.spelling.of_variable(variable)
        owned = self.ownership.python(spelled, variable.initializer)
        if owned is None:
            return False
        if owned.what is Owns.UNKNOWN:
            is_deduced = not {"auto", "decltype"}.isdisjoint(variable.type.words)
            return (
                setup.uses_python
                and not owned.type.name.endswith("_t")
                and (is_deduced or self._may_miss_python_types)
            )
        return self.can_come_from_python(owned.type) if owned.what is Owns.CALLABLE else True

    def _instantiated(self, variable: Variable) -> Type | None:
        """For `static T instance;` in a template: a type that holds Python and is given as `T`."""
        word = last_word(variable.type.code)
        templates = variable.name.source.outline.templates_around(variable.name)
        name, generics = next((t for t in templates if word in t[1]), ("", ()))
        if not name or variable.is_indirect:
            return None
        for source in (self.source, *self.scope.elsewhere(name)):
            spelling = (
                self.spelling
                if source is self.source
                else Spelling(Scope(self.scope.project, source.path))
            )
            for opening in source.whole.find_all(rf"\b{name}\s*<"):
                given = Span(
                    source, opening.stop, source.closing_angle(opening.stop - 1) or opening.stop
                ).split()
                for found in map(spelling.of, given[generics.index(word) :][:1]):
                    if (owned := self.ownership.python(found)) and owned.what is Owns.REFERENCE:
                        return found
        return None

    @cached_property
    def _may_miss_python_types(self) -> bool:
        """Behind an FFI of its own, only that FFI's headers can bring Python objects."""
        missing = self.scope.setup.missing
        return any(
            self.scope.uses_interpreter or listed(name, self.facts.python_headers)
            for name in missing
        )

    @cached_property
    def _project_wraps_functions(self) -> bool:
        return bool(self.scope.project.mentioning(Language.CPP, "pybind11/functional.h"))

    def can_come_from_python(self, erased: Type) -> bool:
        """nanobind's wrapper for `std::function` checks for shutdown; pybind11's does not."""
        if erased.name != "std::function":
            return True
        return (
            "pybind11/functional.h" in self.scope.setup.spellings or self._project_wraps_functions
        )

    @cached_property
    def statics(self) -> list[Static]:
        """As libclang resolves them; by their spelling where it cannot."""
        if self._screened and not self.candidate_statics:
            return []
        resolved = {(found.name.start, found.identifier): found for found in self.unit.statics}
        statics = []
        for variable in self.static_variables:
            site = variable.name.written
            known = resolved.pop((site.start, variable.identifier), None)
            if known is None and site is not variable.name:  # named by a macro's argument
                known = next(
                    (
                        resolved.pop(k)
                        for k in list(resolved)
                        if k[1] == variable.identifier and site.start <= k[0] < site.stop
                    ),
                    None,
                )
            is_resolved = (
                known is not None
                and known.type is not None
                and not self._is_guessed(variable, known.type)
            )
            found = (
                known.type
                if known and known.type and is_resolved
                else self._instantiated(variable) or self.spelling.of_variable(variable)
            )
            is_thread_local = (
                known.is_thread_local if known else "thread_local" in variable.type.words
            )
            code = variable.type.source.code  # libclang does not show variable templates
            is_template = code[variable.type.source.before(variable.type.start) - 1] == ">"
            if known or is_template or self.unit.problems or self.is_inactive(site):
                statics.append(
                    Static(variable.identifier, site, found, variable, is_thread_local, is_resolved)
                )
        others = resolved.values()
        return statics + [
            Static(s.identifier, s.name, s.type or PLAIN, None, s.is_thread_local, True)
            for s in others
        ]

    def _is_guessed(self, variable: Variable, resolved: Type) -> bool:
        """To recover from an error, libclang puts `int` in place of a type."""
        lines = range(
            *(
                self.source.line_and_column(o)[0] + n
                for n, o in enumerate((variable.type.written.start, variable.name.written.stop))
            )
        )
        has_error = any(p.path == self.source.path and p.line in lines for p in self.unit.problems)
        return has_error or (
            bool(self.unit.missing_headers)
            and resolved.kind == "plain"
            and not variable.is_indirect
        )

    def type_of(self, variable: Variable) -> Type:
        """Of a variable, or of what it refers to."""
        if variable.name.source is self.source and "auto" in variable.type.words:
            if found := self.unit.variable_type(variable.name):
                return found
        if variable.is_indirect and "*" not in variable.type.code.rpartition(">")[2]:
            return self.spelling.of(
                variable.type.part(stop=variable.type.start + len(variable.type.code.rstrip("& ")))
            )
        return self.spelling.of_variable(variable)

    def is_handle(self, variable: Variable, borrowed: bool = False) -> bool:
        """Whether it is itself a reference to a Python object."""
        found = self.type_of(variable)
        if borrowed and listed(found.name, self.facts.borrowed_handle_types):
            return True
        owned = self.ownership.python(found)
        is_itself = owned is not None and all(part.is_base for part in owned.parts)
        return (
            is_itself
            and owned is not None
            and owned.what is Owns.REFERENCE
            and (owned.type is found or bool(owned.parts))
        )

    def copies_handle(self, variable: Variable) -> bool:
        """Whether copying it touches a reference count."""
        found = self.type_of(variable)
        owned = self.ownership.python(found)
        on_the_way = (found, *(part.type for part in owned.parts)) if owned else ()
        is_shared = any(listed(inner.name, self.facts.smart_pointers) for inner in on_the_way)
        return owned is not None and owned.what is Owns.REFERENCE and not is_shared

    def constructed_type(self, construction: Construction) -> Type:
        resolved = self.unit.made_type(construction.span, construction.callee)
        if resolved and not (self.unit.missing_headers and resolved.kind == "plain"):
            return resolved
        if construction.type:
            return self.spelling.of(construction.type)
        return resolved or Type("unknown", "the type")

    def is_inactive(self, site: Span) -> bool:
        has_conditionals = any(keyword.startswith("if") for keyword, _, _ in self.source.directives)
        return has_conditionals and self.unit.inactive_from(site) is not None

    def unjudged(self, site: Span) -> Unjudged:
        """Why a candidate has no verdict."""
        if self.is_inactive(site):
            remedy = "define its macros with -D, `cpp.defines` or a compile database"
            return Unjudged(site, "the code is under an inactive #if", remedy)
        if missing := self.unit.missing_headers:
            return Unjudged(site, f"needs `{missing[0]}`, which was not found", FIND_HEADERS)
        error = next((p.message for p in self.unit.problems), "its type is unknown")
        return Unjudged(site, f"does not compile ({error})", "see its flags with --verbose")

    def verdicts(self, hazards: Iterator[Hazard]) -> Iterator[Hazard | Unjudged]:
        """A hazard in code that these flags switch off is only a candidate."""
        for hazard in hazards:
            is_off = isinstance(hazard.at, Span) and self.is_inactive(hazard.at)
            yield self.unjudged(hazard.at) if is_off and isinstance(hazard.at, Span) else hazard
