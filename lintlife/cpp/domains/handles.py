"""Which types own a reference to a Python object."""

from __future__ import annotations

from collections.abc import Iterator
from os.path import basename

from lintlife.core.evidence import Step, Trail
from lintlife.core.names import listed
from lintlife.cpp.domains.deletions import container_of
from lintlife.cpp.domains.ownership import Owned, Ownership, Owns
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.call_graph import Reached
from lintlife.cpp.syntax.constructs import Call, Function, Record, Variable
from lintlife.cpp.syntax.directives import Scanned
from lintlife.cpp.syntax.expressions import arguments_of, calls_in, object_of, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Part, Type
from lintlife.cpp.types.program import Program

_DEEPEST_MEMBER = 4
_FIRST_CAREFUL_NANOBIND = [2, 13]


def wraps_functions_unsafely(program: Program) -> bool:
    """Whether a `std::function` that its library makes of a callable ignores shutdown."""
    if any(spelling.startswith("pybind11/") for spelling in program.setup.spellings):
        return True
    for path in program.setup.headers:
        if basename(path) == "nanobind.h":
            lines = (d.rest.split() for d in Scanned(program.project.code(path)).directives)
            defined = {line[0]: line[1] for line in lines if len(line) == 2}
            numbers = [defined.get(f"NB_VERSION_{part}", "") for part in ("MAJOR", "MINOR")]
            # The first releases did not state their version.
            return [int(n) for n in numbers if n.isdigit()] < _FIRST_CAREFUL_NANOBIND
    return False


def releases_of(program: Program, record: Record) -> Iterator[Reached]:
    """The calls by which its destructor drops references. They make a class an owner."""
    calls, releasers = program.calls, program.facts.reference_releasers
    for destructor in calls.defined([calls.destructor(record)]):
        for code, route in call_graph.bodies(program, destructor):
            yield from (
                Reached(c, route) for c in calls_in(code) if listed(c.identifier, releasers)
            )


class Handles(Ownership):
    def held_by(self, variable: Variable, found: Type) -> Owned | None:
        """A smart pointer's deleter may be known only from its initialiser."""
        given = variable.arguments
        if len(given) == 1 and isinstance(made := unwrapped(given[0]), Call):
            given = made.arguments if made.identifier == found.short_name else []
        if len(given) > 1 and found.is_among(self._facts.smart_pointers):
            calls = self._program.calls
            if listed(object_of(given[1]).text, self._facts.reference_releasers):
                return Owned(
                    Owns.REFERENCE, found, (), (Step(given[1], "the deleter drops a reference"),)
                )
            return self.through_deleters(calls.callables(given[1]), found)
        return self.of(found)

    def through_deleters(self, deleters: list[Function], pointer: Type) -> Owned | None:
        defined = self._program.calls.defined(deleters)
        return next(self._through_deleters(defined, pointer, ()), None)

    def trail_to(self, owned: Owned) -> Trail:
        """Through the project's own members."""
        members = (part.site for part in self.own_parts(owned) if not part.is_base)
        blame = (Step(member, f"holds a `{owned.type.short_name}`") for member in members if member)
        return (*blame, *owned.evidence)

    def owns_reference(self, found: Type) -> bool:
        """Whatever is stored in it."""
        owned = self.of(found.value) if self._may_name_python(found.value) else None
        return owned is not None and owned.what is Owns.REFERENCE

    def _may_name_python(self, found: Type) -> bool:
        """It spares a walk through the classes of a library that knows nothing of Python."""
        if found.record is None:
            return found.is_among(self._facts.handle_types) or any(
                map(self._may_name_python, found.arguments)
            )
        is_near = self._program.knows_python(found.record) or self._program.is_here(found.record)
        return (
            is_near
            or any(map(self._may_name_python, found.arguments))
            or found.record.hides_implementation  # Python may be in sight there
        )

    def is_handle(self, found: Type) -> bool:
        """Whether it is itself an owning reference."""
        owned = self.of(found)
        if owned is None or owned.what is not Owns.REFERENCE:
            return False
        return all(part.is_base for part in owned.parts) and (
            owned.type is found or bool(owned.parts)
        )

    def is_counted(self, found: Type) -> bool:
        """Whether copying or destroying it touches a reference count."""
        owned = self.of(found)
        if owned is None or owned.what is not Owns.REFERENCE:
            return False
        on_the_way = (found, *(part.type for part in owned.parts))
        return not any(inner.is_among(self._facts.smart_pointers) for inner in on_the_way)

    def destructors(self, root: Type, depth: int = 0) -> Iterator[Function]:
        """Each of the project's own that destroying a value runs."""
        if root.is_indirect or root.is_among(self._facts.exit_safe_types):
            return
        if root.record and not self._program.files.is_library(root.record):
            yield from self._destructor(root.record)
        inner = [part.type for part in root.parts] if root.record else root.arguments
        for member in inner if depth < _DEEPEST_MEMBER else ():
            yield from self.destructors(member, depth + 1)

    def _destructor(self, record: Record) -> list[Function]:
        calls = self._program.calls
        return calls.defined([calls.destructor(record)])

    def _as_a_whole(self, current: Type, parts: tuple[Part, ...]) -> list[Owned] | None:
        facts = self._facts
        harmless = (facts.exit_safe_types, facts.non_owners, facts.borrowed_handle_types)
        if current.is_among(*harmless, facts.immortal_handle_types):
            return []
        if current.is_among(facts.handle_types):
            return [Owned(Owns.REFERENCE, current, parts)]
        if current.is_among(facts.callable_types):
            return [Owned(Owns.CALLABLE, current, parts)]
        if current.is_among(facts.smart_pointers) and len(current.arguments) > 1:
            if (deleter := current.arguments[1]).name != "std::default_delete":
                calls = self._program.calls
                operators = calls.defined(calls.methods(deleter, "operator()"))
                return list(self._through_deleters(operators, current, parts))
        record = current.record
        given_up = self._given_up(record) if record and self._may_touch_python(record) else []
        if not given_up:
            return None
        least = Owns.PERHAPS if None in given_up else Owns.REFERENCE
        left = (part for part in current.parts if not part.is_base and part.site not in given_up)
        return [
            owned._replace(what=max(owned.what, least), parts=(*parts, part, *owned.parts))
            for part in left
            if (owned := self.of(part.type))
        ]

    def given_up_by(self, record: Record) -> list[Variable]:
        """The members whose references its destructor is seen to leak."""
        return list(filter(None, self._given_up(record)))

    def _given_up(self, record: Record) -> list[Variable | None]:
        """None stands for a handle that may be any member."""
        program, found = self._program, list[Variable | None]()
        for destructor in self._destructor(record):
            for subject in self._leaked(destructor):
                member, taken = container_of(program, subject), program.types.of(subject).value
                if member in record.members:
                    found.append(member)
                elif taken.form is not Form.CLASS or self.of(taken):
                    found.append(None)
        return found

    def _is_worth_reading(self, record: Record) -> bool:
        return self._may_touch_python(record) and not self._program.files.is_library(record)

    def _may_touch_python(self, record: Record) -> bool:
        program = self._program
        is_own = not program.files.is_library(record)
        return program.uses_interpreter or (
            is_own and any(w.startswith("Py") for w in program.files.tree_at(record).words)
        )

    def _leaked(self, code: Function, depth: int = 2) -> Iterator[Node]:
        """What it releases from its handle, or moves into an object that nothing deletes."""
        program = self._program
        if program.files.is_library(code):
            return
        for call in calls_in(code):
            if call.receiver and self._lets_go(call, call.receiver):
                yield call.receiver
            for callee in program.calls.definitions(call) if depth else ():
                given = dict(zip(callee.parameters, call.arguments, strict=False))
                for subject in self._leaked(callee, depth - 1):
                    source = container_of(program, subject)
                    yield given.get(source, subject) if source else subject
        for made in code.find("new_expression"):
            yield from (
                a for a in arguments_of(made) if isinstance(a, Call) and a.identifier == "move"
            )

    def _lets_go(self, call: Call, handle: Node) -> bool:
        """A method of the project's own is read instead, unless it hands the pointer out."""
        types = self._program.types
        if call.identifier not in ("release", "inc_ref") or call.arguments:
            return False
        # Through a pointer to a template's parameter, `release` counts a reference down.
        if types.of(handle).form is Form.POINTER and types.object_type(handle).form is Form.GENERIC:
            return False
        return all(f.result_pointers for f in self._program.calls.overloads(call))

    def _checks_for_shutdown(self, function: Function) -> bool:
        """That spares what its body would drop. A destructor's members are still destroyed."""
        program, checks = self._program, self._facts.shutdown_checks
        is_own = not program.files.is_library(function)
        return is_own and call_graph.find_call(program, function, checks, depth=2) is not None

    def _by_destructor(self, record: Record) -> tuple[Owns, Trail] | None:
        program = self._program
        for destructor in self._destructor(record) if self._may_touch_python(record) else ():
            if self._checks_for_shutdown(destructor):
                continue
            if found := next(releases_of(program, record), None):
                return Owns.REFERENCE, self._evidence(found, "the destructor drops a reference")
            for deletion in destructor.find("delete_expression"):
                if program.types.object_type(deletion.children[-1]).is_among(
                    self._facts.handle_types
                ):
                    return Owns.REFERENCE, (Step(deletion, "the destructor deletes the handle"),)
        return None

    def _through_deleters(
        self, deleters: list[Function], pointer: Type, parts: tuple[Part, ...]
    ) -> Iterator[Owned]:
        for deleter in deleters:
            if any(self._leaked(deleter)) or self._checks_for_shutdown(deleter):
                continue
            if found := call_graph.find_call(
                self._program, deleter, self._facts.reference_releasers
            ):
                evidence = self._evidence(found, "the deleter drops a reference")
                yield Owned(Owns.REFERENCE, pointer, parts, evidence)
            elif pointer.arguments and any(deleter.find("delete_expression")):
                if owned := self.of(pointer.arguments[0]):
                    yield owned._replace(parts=parts + owned.parts)
