"""Which object a stored callable pins, and whether that is a leak or a table of functions."""

from __future__ import annotations

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import words_in
from lintlife.python.heap.changes import Change
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.parameters import is_used_as_object, may_be_object
from lintlife.python.values.kinds import (
    ClassObject,
    External,
    Item,
    Member,
    Method,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    root_of,
)

_FRESH_WORDS = {"next", "uuid", "unique", "token", "random", "time", "counter", "fresh", "object"}


def pinned_object(module: Module, store: Change) -> Held | None:
    """The instance or argument, if any, that a stored callable holds; the instance first."""
    stored = set(module.values(store.value))
    held = [h for h in module.holding.held_by([store.value, store.key]) if h.through_callable]
    held = [h for h in held if not (isinstance(h.value, Result) and h.value in stored)]
    held = [
        h
        for h in held
        if _belongs_to_call(module, store, h.value) and may_be_object(module.objects, h.value)
    ]
    instance = next((h for h in held if isinstance(h.value, Receiver)), None)
    if instance or not held:
        return instance
    if isinstance(store.place, Member) and isinstance(store.place.base, ClassObject):
        return None  # a class under construction
    in_key = _key_parts(module, store)
    return next((h for h in held if h.value not in in_key), None)


def _belongs_to_call(module: Module, store: Change, value: Value) -> bool:
    """Not an object that a module, or some other method, made."""
    root, scopes = root_of(value), list(store.frame.root.scope.chain())
    if isinstance(root, Result):
        return root.frame is store.frame.root and root in module.calls.returned(root.frame)
    return root.scope in scopes if isinstance(root, Parameter) else isinstance(root, Receiver)


def _key_parts(module: Module, store: Change) -> set[Value]:
    """What a memo's key is built from. An id or a field does not stand for its object."""
    parts = module.events.ingredients(store.key)
    by_id = {value for part in parts for value in module.values(module.calls.id_subject(part))}
    return (
        parts
        - by_id
        - {
            part.base if isinstance(part, Member) else part.receiver
            for part in parts
            if isinstance(part, Member | Method)
        }
    )


def wraps_previous(module: Module, store: Change) -> Held | None:
    """A new hook that holds the one it replaces, with nothing to stop a second call."""
    if (
        not isinstance(store.place, External)
        or not store.place.name.endswith("hook")
        or store.guards
    ):
        return None
    held = module.holding.held_by([store.value])
    return next((h for h in held if h.through_callable and h.value == store.place), None)


def pins_argument(module: Module, store: Change, path: Held) -> Harm:
    """Tables of functions look the same as leaks, until something shows an object."""
    root = root_of(path.value)
    if not isinstance(root, Parameter):
        return Harm.shown()
    if root in module.calls.returned(store.frame.root):
        return Harm.unseen(f"`{root.name}` is given back as it came, as a decorator's function is")
    if is_used_as_object(root):
        return Harm.shown()
    if root.scope.formals[root.name].kind in "**" or not accumulates(module, store):
        return Harm.unseen(
            f"nothing shows that `{root.name}` is an object, and that entries pile up"
        )
    assert root.scope.definition
    return Harm.shown(
        Step(root.scope.definition, f"`{root.name}` may be any object", Basis.GUESSED)
    )


def accumulates(module: Module, store: Change) -> bool:
    """Whether each call adds an entry, rather than perhaps replacing one of a few named ones."""
    if store.key is None:
        return True
    outer = (base.key for base in bases_of(store.place) if isinstance(base, Item))
    parts = module.events.ingredients(store.key, *outer)
    calls = (part.call for part in parts if isinstance(part, Result))
    is_fresh = any(words_in(call.name) & _FRESH_WORDS for call in calls)
    is_counted = any(
        isinstance(part, Variable) and part.scope.file.global_stores(part.name) for part in parts
    )
    return (
        is_fresh or is_counted or store.place in parts or any(map(module.calls.id_subject, parts))
    )
