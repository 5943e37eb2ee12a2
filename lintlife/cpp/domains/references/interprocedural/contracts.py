"""What a function's callers expect of it, and how often they run it."""

from collections.abc import Callable

from lintlife.cpp.domains.references.declarations.fields import variable_named
from lintlife.cpp.domains.references.declarations.slots import Slot
from lintlife.cpp.domains.references.execution.body import Constants, Contract
from lintlife.cpp.domains.references.interprocedural.program import Definition, Program
from lintlife.cpp.syntax.constructs import Call, Function, function_around

_WITHOUT_LIVE_SELF = ("tp_new", "tp_init", "tp_alloc", "tp_dealloc", "tp_clear", "tp_finalize")
_NOT_LENT = ("tp_dealloc", "tp_free", "tp_finalize", "tp_del", "mod_exec", "mod_create")
_WRAPPING = ("parenthesized_expression", "cast_expression")
_DEEPEST_CALLER = 4


class Contracts:
    def __init__(self, program: Program) -> None:
        self._program = program

    def _units(self, defined: Definition) -> list[Definition]:
        """The function, paired with each file that can name it."""
        unit, function = defined
        if function.is_lambda:
            return [defined]
        found = self._program.units_naming(function.identifier, unit, only_parts=function.is_static)
        return [
            Definition(other, function)
            for other, _ in found
            if other is unit or function.identifier not in other.functions
        ]

    def slots(self, defined: Definition) -> list[Slot]:
        function = defined.function
        name = function.text if function.is_lambda else function.identifier
        if len(defined.unit.functions.get(name, ())) > 1 and function.owner:
            named = defined.unit.slots.get(name, ())
            return [
                slot for slot in named if (p := slot.function.parent) and function.owner in p.scopes
            ]
        return [slot for unit, _ in self._units(defined) for slot in unit.slots.get(name, ())]

    def _calls(self, defined: Definition) -> list[tuple[Definition, Call]]:
        def find() -> list[tuple[Definition, Call]]:
            calls = ((u, c) for u, f in self._units(defined) for c in u.tree.calls_to(f.identifier))
            around = ((unit, function_around(call), call) for unit, call in calls)
            return [
                (Definition(unit, f), call)
                for unit, f, call in around
                if f and f != defined.function
            ]

        return self._program.remembered(("calls", defined), find)

    def of(self, defined: Definition) -> Contract:
        slots = self.slots(defined)
        is_entry = bool(slots) and not any(slot.name in _NOT_LENT for slot in slots)
        return Contract(
            is_entry, self._returns_new(defined, 0), has_live_self=self._has_live_self(defined, 0)
        )

    def _returns_new(self, defined: Definition, depth: int) -> bool:
        """Python takes its result as a new reference, or every caller passes it on to Python."""
        if defined.function.result_pointers != 1:
            return False
        if self.slots(defined):
            return True
        return self._holds_for_callers(
            defined,
            depth,
            lambda caller, call: _is_returned(call) and self._returns_new(caller, depth + 1),
        )

    def _has_live_self(self, defined: Definition, depth: int) -> bool:
        if slots := self.slots(defined):
            return not any(slot.name in _WITHOUT_LIVE_SELF for slot in slots)
        return self._holds_for_callers(
            defined,
            depth,
            lambda caller, call: (
                _passes_self(caller.function, call) and self._has_live_self(caller, depth + 1)
            ),
        )

    def is_result_released(self, defined: Definition) -> bool:
        """Whether a caller releases what it returns, and none asks which object that is."""
        is_released = False
        for caller, call in self._calls(defined):
            holder = next(n for n in call.ancestors() if n.kind not in _WRAPPING)
            target = holder.field("left") or holder.field("declarator")
            name = target.text.strip("*& ") if target else call.text
            for test in caller.function.find("binary_expression"):
                sides = [side.bare for side in test.children]
                is_identity = test.operator in ("==", "!=") and all(
                    side.integer is None for side in sides
                )
                if is_identity and any(side.text == name for side in sides):
                    return False
            signatures = (
                (c, caller.unit.library.signature(c.identifier)) for c in caller.function.calls
            )
            spent = (a for c, s in signatures if s and s.spends for a in c.arguments)
            is_released |= any(argument.bare.text == name for argument in spent)
        return is_released

    def is_result_borrowed(self, defined: Definition) -> bool:
        """Whether it has callers, and they are not seen to take over what it returns."""
        is_taken = self._returns_new(defined, 0) or self.is_result_released(defined)
        return bool(self._calls(defined)) and not is_taken

    def constant_arguments(self, defined: Definition, positions: list[int]) -> Constants:
        """Those on which all calls agree, if the function has no user that is out of sight."""
        calls = [call for _, call in self._calls(defined)] if defined.function.is_static else []
        given = [constants_in(call, positions) for call in calls]
        agreed = frozenset.intersection(*given) if given else frozenset()
        return agreed if agreed and self._is_only_called(defined, calls) else frozenset()

    def _is_only_called(self, defined: Definition, calls: list[Call]) -> bool:
        name, callees = defined.function.identifier, {call.name for call in calls}
        for unit, _ in self._units(defined):
            code = unit.tree.prepared.scanned.masked
            if any(name in code[branch.start : branch.stop] for branch in unit.tree.inactive):
                return False
            others = (m.parent for m in unit.tree.mentions(name) if m not in callees)
            if not all(parent and parent.kind == "function_declarator" for parent in others):
                return False
        return True

    def runs_once(self, defined: Definition, depth: int = 0) -> bool:
        """Whether only a module's set-up reaches it."""
        if defined.unit.is_set_up(defined.function):
            return True
        return not self.slots(defined) and self._holds_for_callers(
            defined, depth, lambda caller, _: self.runs_once(caller, depth + 1)
        )

    def _holds_for_callers(
        self, defined: Definition, depth: int, test: Callable[[Definition, Call], bool]
    ) -> bool:
        calls = self._calls(defined) if depth < _DEEPEST_CALLER else []
        return bool(calls) and all(test(caller, call) for caller, call in calls)


def constants_in(call: Call, positions: list[int]) -> Constants:
    found: dict[int, int | str] = {}
    for index, argument in enumerate(argument.bare for argument in call.arguments):
        if index in positions and (number := argument.integer) is not None:
            found[index] = number
        elif index in positions and argument.kind == "identifier" and argument.text.isupper():
            found |= {} if variable_named(argument) else {index: argument.text}
    return frozenset(found.items())


def _is_returned(call: Call) -> bool:
    return next(n for n in call.ancestors() if n.kind not in _WRAPPING).kind == "return_statement"


def _passes_self(caller: Function, call: Call) -> bool:
    return bool(call.arguments and caller.parameters) and (
        call.arguments[0].bare.text == caller.parameters[0].identifier
    )
