"""Stores into places that live as long as the process, and whether they are ever undone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lintlife.core.names import words_in
from lintlife.python.heap.changes import Change, Kind
from lintlife.python.heap.events import Event, every_call, no_call
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.syntax.nodes import Assign, Attribute, Scope, Use
from lintlife.python.values.kinds import (
    ClassObject,
    Derived,
    External,
    Function,
    Item,
    Member,
    Method,
    Native,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    root_of,
)

_FRESH_WORDS = {"next", "uuid", "unique", "token", "random", "time", "counter", "fresh", "object"}


def shared_stores(module: Module, events: Iterable[Event]) -> Iterator[Change]:
    """Those that hold strongly."""
    for change in module.changes.among(events):
        is_store = change.kind is Kind.SET or (change.kind is Kind.ADD and change.value)
        if is_store and module.places.is_changed_for_all(change):
            if change.kind is Kind.SET or module.places.keeps_values(change.place):
                yield change


def accumulates(module: Module, store: Change) -> bool:
    """Whether each call adds an entry, rather than perhaps replacing one of a few named ones."""
    if store.key is None or isinstance(store.place, Item):
        return True
    parts = module.events.ingredients(store.key)
    calls = (part.call for part in parts if isinstance(part, Result))
    is_fresh = any(words_in(call.name) & _FRESH_WORDS for call in calls)
    is_counted = any(
        isinstance(part, Variable) and part.scope.file.global_stores(part.name) for part in parts
    )
    return (
        is_fresh or is_counted or store.place in parts or any(map(module.calls.id_subject, parts))
    )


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


def is_undone(module: Module, store: Change, owner: Scope | None) -> bool:
    """Whether code that can run while the entry pins its `owner` takes it out again."""
    if store.frame.caller and store.site.use is not Use.DISCARDED and _gives_handle(module, store):
        return True
    if isinstance(store.place, Native):
        return _is_undone_natively(module, store)
    destructor = owner and module.objects.method(owner, "__del__")
    frame = owner and destructor and module.objects.frame_on(destructor.scope, Receiver(owner))
    # The entry keeps the destructor from running, and a class that counts on it is at fault.
    only_when_dead = module.reached(frame, every_call) if frame else set()
    cls = store.site.scope.enclosing_class
    for removal in module.places.removals(store, store.site.scope.file):
        scope = removal.node.scope
        function = scope.outermost_function
        if function in only_when_dead or removal.node is store.node:
            continue
        if function is store.node.scope.outermost_function:
            is_returned_remover = store.frame.caller and scope is not store.node.scope
            if not is_returned_remover or store.site.use is not Use.DISCARDED:
                return True
        elif cls and function.owner in module.objects.lineage(cls):
            return True
        elif module.places.can_run(removal, root_of(store.place)):
            if not destructor or not _is_used_only_by(function, only_when_dead):
                return True
    return False


def _gives_handle(module: Module, store: Change) -> bool:
    """Whether the helper's result, which the caller keeps, is a new object of its own."""
    results = module.calls.returned(store.levels[1][1])
    given = {
        value
        for operand in store.levels[1][1].arguments.values()
        for value in module.values(operand)
    }
    is_new = any(isinstance(r, Result | Function | Derived) and r not in given for r in results)
    return is_new or store.site.use is Use.ENTERED


def _is_used_only_by(function: Scope, callers: set[Scope]) -> bool:
    users = set(function.file.scopes_mentioning(function.name)) - {function.parent}
    return bool(users) and users <= callers


def _is_undone_natively(module: Module, store: Change) -> bool:
    home = store.site.scope.enclosing_class or store.site.scope.outermost_function
    for scope in home.descendants():
        if scope.kind == "function" and scope.name != "__del__":
            for change in module.changes.among(module.events.walk(scope, no_call)):
                if change.place == store.place and change.kind in (Kind.REMOVE, Kind.EMPTY):
                    return True
    return False


def pinned_object(module: Module, store: Change) -> Held | None:
    """The instance or argument, if any, that a stored callable holds; the instance first."""
    stored = set(module.values(store.value))
    held = [h for h in module.holding.held_by([store.value, store.key]) if h.through_callable]
    held = [h for h in held if not (isinstance(h.value, Result) and h.value in stored)]
    held = [
        h
        for h in held
        if _belongs_to_call(module, store, h.value) and module.lifespans.is_object(h.value)
    ]
    instance = next((h for h in held if isinstance(h.value, Receiver)), None)
    if instance or not held:
        return None if _is_per_type(module, store) else instance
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
            if isinstance(part, Member | Method) and not _is_name(part)
        }
    )


def _is_name(part: Member | Method) -> bool:
    return hasattr("", part.name) or hasattr(type, part.name)


def _is_per_type(module: Module, store: Change) -> bool:
    keys = module.values(store.key)
    return bool(keys) and all(isinstance(key, ClassObject) for key in keys)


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


def looks_like_leak(module: Module, store: Change, path: Held) -> bool:
    """Registries of functions look the same as leaks, until something shows an object."""
    if not module.places.is_permanent(store.place) or is_named_attribute(module, store):
        return False
    root = root_of(path.value)
    if not isinstance(root, Parameter):
        return True
    is_registration = "register" in words_in(root.scope.name) and store.key is not None
    if is_registration or module.lifespans.fills_table(store):
        return False
    tested = module.events.guard_ingredients(store) if store.frame.caller else ()
    if any(isinstance(value, Variable) and value != store.place for value in tested):
        return False  # queued only in some state of the helper's module
    is_direct = store.frame.caller is None and root.scope.formals[root.name].kind not in "**"
    is_object = module.lifespans.is_used_as_object(root)
    return (is_object and is_direct) or (accumulates(module, store) and (is_object or is_direct))
