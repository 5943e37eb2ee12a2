"""Is there an ordinary way out? Any call can raise in theory; few do in practice."""

from __future__ import annotations

import sys

from lintlife.core.evidence import Basis, Step
from lintlife.core.names import listed
from lintlife.python.heap.events import Event
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    External,
    Frame,
    Function,
    Invocation,
    Item,
    Member,
    Method,
    Parameter,
    root_of,
)

_DEPTH = 3
_PLAIN_TYPES = (str, dict, list, set)


class WaysOut:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._calls = evaluator.calls
        self._inside: dict[tuple[nodes.Scope, int], Step | None] = {}

    def at(self, node: Node, frame: Frame) -> Step | None:
        """Why an exception may ordinarily come out of this one event."""
        match node:
            case nodes.Suspend("yield"):
                return Step(node, "an exception in the caller's block arrives here")
            case nodes.Suspend():
                return Step(node, "this may raise, or the task be cancelled")
            case nodes.Raise():
                return Step(node, "raises")
            case Call():
                return _surest([self._of_call(i) for i in self._calls.invocations(node, frame)])
        return None

    def _of_call(self, invocation: Invocation) -> Step | None:
        call, callee = invocation.call, invocation.callee
        name = f"`{call.function}`"
        if isinstance(callee, External):
            if listed(callee.name, self._evaluator.facts.failing_calls):
                return Step(call, f"{name} can fail", Basis.DECLARED)
            is_standard = callee.name.partition(".")[0] in sys.stdlib_module_names
            return None if is_standard else Step(call, f"{name} may raise", Basis.GUESSED)
        if isinstance(callee, Function | Method | ClassObject):
            inner = self._of_callee(invocation)
            return inner and Step(call, f"{name} can raise", inner.basis)
        aliases = self._evaluator.objects.aliases(callee)
        given = (alias for alias in aliases if not isinstance(alias, Member))
        if any(
            isinstance(a, Parameter | Item) and isinstance(root_of(a), Parameter) for a in given
        ):
            return Step(call, f"{name} is the caller's code, and may raise")
        if isinstance(callee, Member) and self._is_trivial(callee):
            return None
        return Step(call, f"{name} may raise", Basis.GUESSED)

    def _is_trivial(self, method: Member) -> bool:
        """A method of an object of the standard library's, or one that is named like such."""
        makers = self._evaluator.objects.makers(method.base)
        if makers and all(name.partition(".")[0] in sys.stdlib_module_names for name in makers):
            return not any(listed(name, self._evaluator.facts.failing_calls) for name in makers)
        is_logging = method.name in ("debug", "info", "warning", "error", "exception")
        return is_logging or any(hasattr(plain, method.name) for plain in _PLAIN_TYPES)

    def _of_callee(self, invocation: Invocation) -> Step | None:
        entered = self._calls.enter(invocation)
        if entered is None or not self._calls.runs_at_once(invocation.call, entered):
            return None
        if entered.depth > _DEPTH:
            return Step(invocation.call, "", Basis.GUESSED) if entered.scope.calls else None
        key = entered.scope, entered.depth
        if key not in self._inside:
            self._inside[key] = None
            frame = Frame(entered.scope, entered.outer, depth=entered.depth)
            events = (e for e in frame.scope.events if not Event(e, frame).is_caught())
            for event in sorted(events, key=lambda event: isinstance(event, Call)):
                self._inside[key] = best = _surest([self._inside[key], self.at(event, frame)])
                if best and best.basis is not Basis.GUESSED:
                    break
        return self._inside[key]


def _surest(steps: list[Step | None]) -> Step | None:
    return min(filter(None, steps), key=lambda step: step.basis is Basis.GUESSED, default=None)
