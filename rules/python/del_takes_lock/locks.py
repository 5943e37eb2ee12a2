"""Which locks code takes, and who else takes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lintlife.python.heap.events import Event
from lintlife.python.heap.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Expression, Node
from lintlife.python.values.kinds import Frame, Literal, Member, Operand, Result, Value


@dataclass(frozen=True, eq=False)
class Acquisition(Event):
    """A blocking acquisition of a lock that is not reentrant."""

    lock: Value
    spelled: Expression
    creation: nodes.Call
    is_certain: bool  # False if the lock is known only by its attribute's name


def acquisitions(module: Module, events: Iterable[Event]) -> Iterator[Acquisition]:
    for event in events:
        if spelled := _acquired(module, event.node, event.frame):
            for lock in module.evaluator.evaluate(spelled, event.frame):
                origins = module.objects.aliases(lock)
                is_certain = any(isinstance(origin, Result) for origin in origins)
                if not is_certain and isinstance(lock, Member) and len(origins) == 1:
                    stores = spelled.scope.file.attribute_stores(lock.name)
                    values = (store.value for store in stores if store.value)
                    origins = [v for value in values for v in module.evaluator.where_written(value)]
                made = [origin for origin in origins if isinstance(origin, Result)]
                if made and all(module.objects.makers(m) & set(module.facts.locks) for m in made):
                    yield Acquisition(
                        event.node, event.frame, lock, spelled, made[0].call, is_certain
                    )


def other_taker(module: Module, taken: Acquisition) -> Node | None:
    """Other code that may hold the lock when a collection starts."""
    name = nodes.final_name(taken.spelled)
    files = dict.fromkeys((taken.node.scope.file, taken.creation.scope.file, module.file))
    names = {name, getattr(taken.lock, "name", name)}
    for file in files:
        for scope in (s for word in sorted(names) for s in file.scopes_mentioning(word)):
            frame = module.evaluator.root(scope)
            for other in acquisitions(module, (Event(event, frame) for event in scope.events)):
                if other.creation is taken.creation and other.node is not taken.node:
                    return other.node
    # The same lines count if ordinary code runs them too, for another object.
    function = taken.node.scope
    if function.name != "__del__" and taken.frame.caller:
        on_route = {frame.scope for _, frame in taken.levels}
        callers = set(function.file.scopes_mentioning(function.name)) - on_route - {function.parent}
        if callers or not function.name.startswith("_"):
            return taken.node
    return None


def _acquired(module: Module, node: Node, frame: Frame) -> Expression | None:
    if isinstance(node, nodes.Enter) and not isinstance(node.context, nodes.Call):
        return node.context
    if (
        isinstance(node, nodes.Call)
        and isinstance(node.function, nodes.Attribute)
        and node.name == "acquire"
    ):
        is_blocking = all(
            argument.keyword != "timeout"
            and module.calls.literal(Operand(argument.value, frame)) == Literal(True)
            for argument in node.arguments
        )
        return node.function.base if is_blocking else None
    return None
