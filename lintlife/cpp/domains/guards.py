"""What a call, or a variable while it lives, does to the GIL."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto

from lintlife.core.names import listed, words_in
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.values import is_deduced, is_local, uses
from lintlife.cpp.syntax.constructs import Call, Function, Record, Variable
from lintlife.cpp.syntax.expressions import calls_in
from lintlife.cpp.types.model import Form, Type, pointee
from lintlife.cpp.types.program import Program

_GIL_WORDS = {"gil", "gilstate", "tstate"}
_TAKING_WORDS = {"ensure", "acquire", "attach", "lock", "hold", "take"}
_GIVING_WORDS = {"release", "releaser", "unlock", "no", "without", "allow", "drop"}


class Change(Enum):
    TAKES = auto()
    GIVES_UP = auto()
    MAY_TAKE = auto()  # by its name alone
    UNSEEN = auto()  # a guard of something, whose class is out of sight


class Guards:
    def __init__(
        self, program: Program, lasting_change: Callable[[Function], Change | None]
    ) -> None:
        self._program = program
        self._facts = program.facts
        self._lasting_change = lasting_change
        self._of_record: dict[Record, Change | None] = {}

    def of_call(self, call: Call) -> Change | None:
        """By the facts, or by the name of a function that is out of sight."""
        if change := self._listed(call.identifier):
            name = self._program.names.full_name(call.callee)
            return (
                None if name.startswith(self._facts.binding_namespaces) else change
            )  # a temporary
        words = words_in(call.identifier)
        is_named_so = words & _GIL_WORDS and (words & _TAKING_WORDS or call.identifier.isupper())
        if is_named_so and not words & _GIVING_WORDS and not self._program.calls.definitions(call):
            return Change.MAY_TAKE
        return None

    def of_variable(self, variable: Variable) -> Change | None:
        written = variable.type
        if written is None or variable.is_indirect or written.kind == "primitive_type":
            return None
        found = self._program.types.of_variable(variable)
        made = next((given for given in variable.arguments if isinstance(given, Call)), None)
        if (
            written.kind == "placeholder_type_specifier"
            and made
            and not made.identifier.startswith("Py")
        ):
            if change := self._listed(made.identifier):
                return change
        change = self.of_type(pointee(found, self._facts) if variable.arguments else found)
        return change or (Change.UNSEEN if self._is_unseen_guard(variable, found) else None)

    def _is_unseen_guard(self, variable: Variable, found: Type) -> bool:
        """A local that nothing uses is there for its constructor and destructor."""
        if found.form not in (Form.UNKNOWN, Form.GENERIC) or not is_local(variable):
            return False
        return not is_deduced(variable) and not any(uses(self._program, variable))

    def of_type(self, found: Type) -> Change | None:
        if change := self._listed(found.short_name):
            return change
        if found.form is Form.UNKNOWN and not found.name.startswith("Py"):
            words = words_in(found.short_name)
            return Change.MAY_TAKE if words & _GIL_WORDS and not words & _GIVING_WORDS else None
        if (record := found.record) and record not in self._of_record:
            self._of_record[record] = None
            inner = (self.of_type(part.type) for part in found.parts)
            changes = (change for change in inner if change is not Change.MAY_TAKE)
            self._of_record[record] = next(filter(None, changes), None) or self._of_own_code(
                found, record
            )
        return self._of_record[record] if record else None

    def _listed(self, name: str) -> Change | None:
        if listed(name, self._facts.gil_acquirers):
            return Change.TAKES
        return Change.GIVES_UP if listed(name, self._facts.gil_releasers) else None

    def _of_own_code(self, found: Type, record: Record) -> Change | None:
        """A class whose construction changes the GIL's state, and which has a destructor."""
        program = self._program
        if program.calls.destructor(record) is None:
            return None
        initialisers = (given for member in record.members for given in member.arguments)
        for call in (call for given in initialisers for call in calls_in(given)):
            if change := self.of_call(call):
                return change
        for constructor in program.calls.defined(program.calls.methods(found, record.identifier)):
            codes = (code for code, _ in call_graph.bodies(program, constructor, 1))
            if any(self.of_call(call) for code in codes for call in calls_in(code)):
                if change := self._lasting_change(constructor) or self._by_helper(constructor):
                    return change
        return None

    def _by_helper(self, constructor: Function) -> Change | None:
        """A trace looks into callees only once the GIL is given up."""
        helpers = (f for call in constructor.calls for f in self._program.calls.definitions(call))
        changes = [change for change in map(self._lasting_change, helpers) if change]
        return Change.GIVES_UP if changes[-1:] == [Change.GIVES_UP] else None
