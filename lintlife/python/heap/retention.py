"""Stores into places that live as long as the process."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.python.heap.changes import Change, Kind, is_mutation
from lintlife.python.heap.events import Event
from lintlife.python.heap.hooks import EXIT_HOOKS, hooks
from lintlife.python.heap.module import Module
from lintlife.python.index.spelling import NATIVE_DEPTH
from lintlife.python.syntax.nodes import Assign, Attribute, Call, Scope
from lintlife.python.values.kinds import (
    Derived,
    Member,
    Operand,
    Receiver,
    Result,
)


def shared_stores(module: Module, events: Iterable[Event]) -> Iterator[Change]:
    """Those that hold strongly."""
    for change in module.changes.among(e for e in events if not _is_far_native_call(module, e)):
        is_store = change.kind is Kind.SET or (change.kind is Kind.ADD and change.value)
        if is_store and module.places.is_changed_for_all(change):
            if change.kind is Kind.SET or module.places.keeps_values(change.place):
                yield change


def _is_far_native_call(module: Module, event: Event) -> bool:
    node = event.node
    if event.frame.depth <= NATIVE_DEPTH or not isinstance(node, Call) or is_mutation(node):
        return False
    callees = (invocation.callee for invocation in module.calls.invocations(node, event.frame))
    return any(map(module.changes.native.export_name, callees))


def is_named_attribute(module: Module, store: Change) -> bool:
    """`setattr` with a name that comes from elsewhere patches one of a fixed set of slots."""
    is_attribute = isinstance(store.place, Member) and store.place.name == "__dict__"
    is_computed = any(isinstance(key, Derived | Result) for key in module.values(store.key))
    assigned = (str(e.target) for e in store.node.scope.events if isinstance(e, Assign))
    is_generated = (
        store.key is not None
        and isinstance(store.key.expression, Attribute)
        and str(store.key.expression) in assigned
    )
    return is_attribute and not is_computed and not is_generated


def has_one_slot(module: Module, store: Change) -> bool:
    """Whether the next call replaces what this one stored."""
    return store.kind is Kind.SET or module.calls.literal(store.key) is not None


def unless_held_anyway(module: Module, cls: Scope) -> Harm:
    """One more hold on an instance adds nothing if an exit hook or a shared container has it."""
    for method in (child for child in cls.children if child.kind == "function"):
        stores = shared_stores(module, filter(module.handover.stores, module.walk(method)))
        holders: list[tuple[Event, Operand | None]] = [(store, store.value) for store in stores]
        holders += ((hook, hook.callback) for hook in hooks(module, method, *EXIT_HOOKS))
        for holder, held in holders:
            if module.holding.strong_path([held], lambda value: value == Receiver(cls)):
                return Harm.unseen("the instance is held anyway", Step(holder.site, "holds it too"))
    return Harm.shown()
