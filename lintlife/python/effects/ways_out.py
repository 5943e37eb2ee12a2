"""Is there an ordinary way out? Any call can raise in theory; few do in practice."""

from __future__ import annotations

import sys

from lintlife.core.evidence import Basis, Step
from lintlife.core.names import listed
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.events import Event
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
    Value,
    root_of,
)

_DEPTH = 2
_PLAIN_TYPES = (str, dict, list, set)


class WaysOut:
    def __init__(self, evaluator: Evaluator, *, guesses_far_ones: bool = False) -> None:
        """A rule that reports nothing without a way out must have the far ones guessed."""
        self._guesses_far_ones = guesses_far_ones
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
        if isinstance(callee, Method) and callee.function is None:
            return Step(call, f"{name} is a library's, and may raise", Basis.GUESSED)
        if isinstance(callee, Function | Method | ClassObject):
            inner = self._of_callee(invocation)
            return inner and Step(call, f"{name} can raise", inner.basis)
        aliases = self._evaluator.objects.aliases(callee)
        given = (alias for alias in aliases if not isinstance(alias, Member))
        if any(
            isinstance(a, Parameter | Item) and isinstance(root_of(a), Parameter) for a in given
        ):
            return Step(call, f"{name} is the caller's code, and may raise")
        makers = self._evaluator.objects.makers(callee.base) if isinstance(callee, Member) else ()
        if any(listed(maker, self._evaluator.facts.failing_calls) for maker in makers):
            return Step(call, f"{name} can fail", Basis.DECLARED)
        if not isinstance(callee, Member) or self._is_field(callee):
            return Step(call, f"{name} may be any code", Basis.GUESSED)
        is_given = any(isinstance(root_of(alias), Parameter) for alias in self._owners(callee))
        is_plain = any(hasattr(t, callee.name) for t in _PLAIN_TYPES)
        if is_given and not is_plain and invocation.frame.depth == 0:
            return Step(call, f"{name} is of the caller's object, and may raise", Basis.GUESSED)
        return None

    def _owners(self, method: Member) -> list[Value]:
        return self._evaluator.objects.aliases(method.base)

    def _is_field(self, member: Member) -> bool:
        cls = self._evaluator.objects.class_of(member.base)
        return cls is not None and self._evaluator.objects.is_instance_field(cls, member.name)

    def _of_callee(self, invocation: Invocation) -> Step | None:
        entered = self._calls.enter(invocation)
        if entered is None or not self._calls.runs_at_once(invocation.call, entered):
            return None
        if entered.depth > _DEPTH:
            far = Step(invocation.call, "may raise", Basis.GUESSED)
            return far if self._guesses_far_ones else None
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
