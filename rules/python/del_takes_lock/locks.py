"""Which locks code takes, and who else takes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lintlife.core.names import any_listed
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Expression, Node
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import Frame, Literal, Member, Operand, Result, Value

_QUEUE_METHODS = ("put", "put_nowait", "get", "get_nowait", "empty", "qsize", "task_done", "submit")


@dataclass(frozen=True, eq=False)
class Acquisition(Event):
    """A blocking acquisition of a lock that is not reentrant."""

    lock: Value
    spelled: Expression
    creation: nodes.Call
    is_certain: bool  # False if the lock is known only by its attribute's name
    is_queue: bool


def acquisitions(module: Module, events: Iterable[Event]) -> Iterator[Acquisition]:
    for event in events:
        if spelled := _acquired(module, event.node, event.frame):
            for lock in module.evaluator.evaluate(spelled, event.frame):
                origins = module.objects.aliases(lock)
                is_certain = any(isinstance(origin, Result) for origin in origins)
                if not is_certain and isinstance(lock, Member) and len(origins) == 1:
                    origins = _stored_under_name(module, lock, spelled)
                made = [lock for origin in origins for lock in _behind(module, origin)]
                facts = module.facts
                is_queue = getattr(event.node, "name", "") in _QUEUE_METHODS
                kinds = facts.locked_queues if is_queue else facts.locks
                if made and all(any_listed(module.objects.makers(m), kinds) for m in made):
                    yield Acquisition(
                        event.node, event.frame, lock, spelled, made[0].call, is_certain, is_queue
                    )


def _stored_under_name(module: Module, lock: Member, spelled: Expression) -> list[Value]:
    """What the file stores in an attribute of that name, bar the fields of unrelated classes."""
    holder, lineage = module.objects.class_of(lock.base), module.objects.lineage
    values = (
        store.value
        for store in spelled.scope.file.attribute_stores(lock.name)
        if not (holder and (cls := store.scope.owner))
        or cls in lineage(holder)
        or holder in lineage(cls)
    )
    return [origin for value in values if value for origin in module.evaluator.where_written(value)]


def _behind(module: Module, origin: Value) -> list[Result]:
    """A condition that is made from a lock is that lock."""
    given = module.calls.first_arguments(origin, "threading.Condition")
    aliases = [alias for lock in given for alias in module.objects.aliases(lock)] or [origin]
    return [alias for alias in aliases if isinstance(alias, Result)]


def other_taker(module: Module, taken: Acquisition) -> Node | None:
    """Other code that may hold the lock when a collection starts."""
    name = nodes.final_name(taken.spelled)
    files = dict.fromkeys((taken.node.scope.file, taken.creation.scope.file, module.file))
    made = module.objects.aliases(taken.lock)
    inner = (lock for m in made for lock in module.calls.first_arguments(m, "threading.Condition"))
    names = {name, *(getattr(lock, "name", name) for lock in (taken.lock, *inner))}
    for file in files:
        for scope in (s for word in sorted(names) for s in file.scopes_mentioning(word)):
            frame = module.evaluator.root(scope)
            for other in acquisitions(module, (Event(event, frame) for event in scope.events)):
                if other.creation is taken.creation and other.node is not taken.node:
                    return other.node
    # The same lines count if ordinary code runs them too, for another object.
    return taken.node if taken.node.scope.name != "__del__" and taken.frame.caller else None


def _acquired(module: Module, node: Node, frame: Frame) -> Expression | None:
    if isinstance(node, nodes.Enter) and not isinstance(node.context, nodes.Call):
        return node.context
    if isinstance(node, nodes.Call) and isinstance(node.function, nodes.Attribute):
        if node.name in _QUEUE_METHODS or (node.name == "acquire" and _blocks(module, node, frame)):
            return node.function.base
    return None


def _blocks(module: Module, acquire: nodes.Call, frame: Frame) -> bool:
    for position, (value, keyword, _) in enumerate(acquire.arguments):
        given = module.calls.literal(Operand(value, frame))
        if keyword == "timeout" or (keyword is None and position):
            if given != Literal(None) and getattr(value, "operator", "") != "Minus":
                return False
        elif given != Literal(True):
            return False
    return True
