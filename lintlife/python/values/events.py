"""What happens when a function runs: its events, followed through calls, with their guards."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.python.index.spelling import PLAIN_HELPER_CALLS
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Block, Call, Expression, Node, Scope, spelled_words
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    Container,
    Derived,
    Frame,
    Invocation,
    Item,
    Member,
    Method,
    Operand,
    Packed,
    Result,
    Value,
)
from lintlife.python.values.limits import CALLS, INGREDIENTS

Follow = Callable[[Call, Frame], bool]
Wanted = Callable[[Node, Frame], bool]
CATCH_ALL = frozenset({"Exception", "BaseException"})


def every_call(_call: Call, _frame: Frame) -> bool:
    return True


def within(distance: int, start: Frame) -> Follow:
    """For a search whose end may lower a finding. A chain of plain helpers counts as one call."""

    def follows(_call: Call, frame: Frame) -> bool:
        frames = frame.stack[start.depth + 1 :]
        return sum(len(f.scope.calls) > PLAIN_HELPER_CALLS for f in frames) < distance

    return follows


def no_call(_call: Call, _frame: Frame) -> bool:
    return False


@dataclass(frozen=True, eq=False)
class Event:
    """An event, and the frame in which it happens."""

    node: Node
    frame: Frame

    @property
    def site(self) -> Node:
        """What stands for it in the function where the walk began."""
        return self.levels[0][0]

    @cached_property
    def levels(self) -> list[tuple[Node, Frame]]:
        return [*self.frame.calls, (self.node, self.frame)]

    def route(self, label: str) -> Trail:
        """The calls that lead from the site to the event, then the event."""
        calls = [node for node, _ in self.frame.calls[1:] if isinstance(node, Call)]
        return (*(Step(call, f"calls `{call.function}`") for call in calls), Step(self.node, label))

    def label(self, action: str) -> str:
        """For the site: what happens there, or further down."""
        return f"leads to a call that {action}" if self.frame.caller else action

    def blocks(self) -> Iterator[tuple[Block, Frame]]:
        return ((block, frame) for node, frame in self.levels for block in node.block.chain())

    @property
    def guards(self) -> list[Guard]:
        return [
            Guard(Operand(block.test, frame), block.holds)
            for block, frame in self.blocks()
            if block.test and block.kind in ("if", "after", "loop")
        ]

    def is_caught(self, *exceptions: str) -> bool:
        """Whether a handler on the way swallows one of these, or everything."""
        wanted = CATCH_ALL.union(exceptions)
        for block, _ in self.blocks():
            handlers = [b for b in block.siblings if b.kind == "except" and block.kind == "try"]
            if any(h.test is None or spelled_words(h.test) & wanted for h in handlers):
                return True
            words = spelled_words(block.test) if block.kind == "with" else set()
            if "suppress" in words and words & wanted:
                return True
        return False


@dataclass(frozen=True, eq=False)
class Invoked(Event):
    invocation: Invocation


class Guard(NamedTuple):
    test: Operand
    holds: bool


class Events:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._calls = evaluator.calls

    def walk(
        self, start: Scope | Frame, follow: Follow = every_call, only: Wanted | None = None
    ) -> Iterator[Event]:
        """`only` picks events before anything is evaluated. No other call is followed."""
        frame = self._evaluator.root(start) if isinstance(start, Scope) else start
        return self._walk(frame, follow, only, set(), None)

    def _walk(
        self,
        frame: Frame,
        follow: Follow,
        only: Wanted | None,
        seen: set[object],
        under: Node | None,
    ) -> Iterator[Event]:
        def is_followed(decorator: Call) -> bool:
            return follow is every_call or bool(only and frame.caller and only(decorator, frame))

        for wrapper in self._calls.wrappers(frame, is_followed) if frame.scope.decorators else ():
            yield from self._walk(wrapper, no_call, only, seen, under)
        for event in frame.scope.events:
            if (only and not only(event, frame)) or not self._evaluator.conditions.can_run(
                event, frame
            ):
                continue
            if frame.caller and self._evaluator.cut_offs.spend():
                return
            yield Event(event, frame)
            callees = self._calls.setters(event, frame)
            if isinstance(event, Call) and follow(event, frame):
                # Under one statement of the start, a call is followed once with the same arguments.
                visit = event, under, *(_as_first_written(a.value, frame) for a in event.arguments)
                if visit in seen or self._evaluator.cut_offs.beyond(CALLS, len(seen)):
                    continue
                seen.add(visit)
                entered = filter(
                    None, map(self._calls.enter, self._calls.invocations(event, frame))
                )
                callees = [callee for callee in entered if self._calls.runs_at_once(event, callee)]
            for callee in callees:
                yield from self._walk(callee, follow, only, seen, under or event)

    def invoked(self, event: Event) -> list[Invoked]:
        if not isinstance(event.node, Call):
            return []
        invocations = self._calls.invocations(event.node, event.frame)
        return [Invoked(event.node, event.frame, invocation) for invocation in invocations]

    def ingredients(self, *operands: Operand | None) -> set[Value]:
        """Every value that goes into computing these, whether it is kept or not."""
        found: set[Value] = set()
        expanded: set[tuple[Expression, Frame]] = set()
        pending = [v for operand in operands if operand for v in self._parts(operand, expanded)]
        while pending:
            if unknown := self._evaluator.cut_offs.beyond(INGREDIENTS, len(found)):
                return {*found, unknown}
            if (value := pending.pop(0)) in found:
                continue
            found.add(value)
            match value:
                case Member(base) | Item(base) | Method(base):
                    pending.append(base)
                case Derived(inner, frame) | Result(inner, frame) | Container(inner, frame):
                    pending += self._parts(Operand(inner, frame), expanded)
                case Packed(packed):
                    pending += (v for _, operand in packed for v in self._parts(operand, expanded))
        return found

    def _parts(self, operand: Operand, expanded: set[tuple[Expression, Frame]]) -> list[Value]:
        expression, frame, known = operand
        if known or expression is None:
            return [known] if known else []
        values: list[Value] = []
        for part in nodes.subexpressions(expression):
            if (part, frame) not in expanded:
                expanded.add((part, frame))
                values += self._evaluator.evaluate(part, frame)
                if isinstance(part, Call) and not part.arguments:  # a predicate on shared state
                    callees = map(self._calls.enter, self._calls.invocations(part, frame))
                    for callee in (c for c in callees if c and len(c.scope.events) < 4):
                        returns = (e for e in callee.scope.events if isinstance(e, nodes.Return))
                        values += (
                            v
                            for e in returns
                            for v in self._parts(Operand(e.value, callee), expanded)
                        )
                if isinstance(part, nodes.Name):  # `entry = table.get(key)` also reads the key
                    stores = frame.scope.bindings.get(part.key, ())
                    for store in (s for s in stores if s.value and s.can_precede(part)):
                        values += self._parts(Operand(store.value, frame), expanded)
        return values

    def guard_ingredients(self, event: Event) -> set[Value]:
        return self.ingredients(*(guard.test for guard in event.guards))


def _as_first_written(argument: Expression, frame: Frame) -> Expression:
    """Back through each helper that only hands it on."""
    while isinstance(argument, nodes.Name) and (given := frame.arguments.get(argument.key)):
        if given.expression is None:
            break
        argument, frame = given.expression, given.frame
    return argument
