"""Stores into containers, attributes and the tables of libraries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from lintlife.core.evidence import Basis, Harm, Trail
from lintlife.core.holders import Holder
from lintlife.core.names import last_part, words_in
from lintlife.python.index.spelling import REGISTERING, is_attaching_name
from lintlife.python.retention.escapes import Cargo, is_on_own_container
from lintlife.python.retention.module import Module
from lintlife.python.retention.releases import release_of, stays
from lintlife.python.retention.running import is_long_delay
from lintlife.python.retention.stores import Release, Store
from lintlife.python.retention.strong_paths import Held, may_keep
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Assign, Attribute, Call, Scope, Use
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import (
    Container,
    Derived,
    External,
    Function,
    Invocation,
    Item,
    Member,
    Method,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    describe,
    root_of,
)

_UNDOING = ("unregister", "deregister", "unsubscribe")
_FRESH = frozenset(
    {"next", "uuid", "unique", "token", "random", "time", "counter", "fresh", "object"}
)


@dataclass(frozen=True, eq=False)
class Entry(Store):
    change: Change
    is_guessed: bool = False  # only the name of an unread callee says that it keeps

    @property
    def place(self) -> Value:
        return self.change.place

    @property
    def name(self) -> str:
        return describe(self.place)

    @property
    def may_lead_back(self) -> bool:
        if (
            self.module.objects.class_of(root_of(self.place))
            in self.module.classes_with_minor_cycle
        ):
            return False
        parts = (o for o in (self.change.value, self.change.key) if o and o.expression)
        cargoes = (self.module.escapes.cargo(o.expression, o.frame) for o in parts if o.expression)
        return any(cargo > Cargo.OBJECT for cargo in cargoes)

    @property
    def weak_key(self) -> Operand | None:
        return _weak_key(self.module, self.change)

    def held(self) -> Iterator[Held]:
        return self._held(for_proof=False)

    def provably_held(self) -> Iterator[Held]:
        return self._held(for_proof=True) if self.lifetime else iter(())

    def _held(self, for_proof: bool) -> Iterator[Held]:
        change, held_by = self.change, partial(self.module.holding.held_by, for_proof=for_proof)
        if change.row and _is_callback(change):
            return held_by([], change.value, may_be=True)
        is_value_weak = self.module.places.weak_kinds(self.place) and not self.weak_key
        parts = [change.key] if is_value_weak else [change.value]
        return held_by(parts + [change.key] * (not self.weak_key), may_be=not self.is_guessed)

    @property
    def trail(self) -> Trail:
        if self.is_guessed:
            return self.route(f"calls `{self.name}`")
        return (*self.change.trail, *self.module.places.declaration(self.place))

    @cached_property
    def lifetime(self) -> Harm:
        places = self.module.places
        if self.is_guessed and not isinstance(self.place, External):
            return Harm.unseen(
                f"`{self._callee}` cannot be read, and may not keep what it is given"
            )
        if self.holder not in (Holder.ENTRY, Holder.EXIT_HOOK) or places.weak_kinds(self.place):
            return Harm.shown()
        if self.change.row and self.change.row.holder is Holder.TIMER and not self._waits_long:
            return Harm.unseen(f"`{self.name}` lets go of it once it has run")
        given = getattr(self.change.value and self.change.value.expression, "key", None)
        if self.change.kind is Kind.SET and given in self.frame.arguments:
            return Harm.unseen(f"another caller may give `{self.name}` a value that holds less")
        if self._is_named_attribute:
            return Harm.unseen("an attribute whose name is given is one of a few slots")
        return stays(self.module, self.change)

    @property
    def _waits_long(self) -> bool:
        first = self.node.arguments[0].value if isinstance(self.node, Call) else None
        return is_long_delay(self.module, Operand(first, self.frame))

    @property
    def basis(self) -> Basis:
        return (
            Basis.GUESSED if self.is_guessed else Basis.DECLARED if self.change.row else Basis.SEEN
        )

    @property
    def _callee(self) -> str:
        return str(self.node.function) if isinstance(self.node, Call) else self.name

    def release(self, held: Held, cls: Scope | None) -> Release | None:
        if not self.is_guessed:
            return release_of(self.module, self.change, cls)
        home = self.site.scope.enclosing_class or self.site.scope
        calls = (call for scope in home.descendants() for call in scope.calls)
        undo = next((c for c in calls if c.name.lstrip("_").startswith(_UNDOING)), None)
        excuse = "by its name, a call in the class undoes the registration"
        return Release(undo, excuse) if undo else None

    @cached_property
    def accumulates(self) -> bool:
        """Whether each call adds an entry, rather than perhaps replacing a named one."""
        module, change = self.module, self.change
        if change.key is None or grows(module, change):
            return True
        outer = (base.key for base in bases_of(self.place) if isinstance(base, Item))
        parts = module.events.ingredients(change.key, *outer)
        calls = (part.call for part in parts if isinstance(part, Result))
        is_fresh = any(words_in(call.name) & _FRESH for call in calls)
        is_object = any(map(module.objects.class_of, module.values(change.key)))
        is_unique = is_fresh or is_object or any(map(module.calls.id_subject, parts))
        return is_unique or self.place in parts or any(map(self._is_counter, parts))

    def _is_counter(self, value: Value) -> bool:
        if isinstance(value, Variable) and value.scope.file.global_stores(value.name):
            return True
        changes = self.module.changes.written_in(self.frame)
        return any(change.kind is Kind.COUNT and change.place == value for change in changes)

    @property
    def _is_named_attribute(self) -> bool:
        """`setattr` with a name that comes from elsewhere patches one of a fixed set of slots."""
        key = self.change.key
        if not (isinstance(self.place, Member) and self.place.name == "__dict__" and key):
            return False
        assigned = (str(e.target) for e in self.node.scope.events if isinstance(e, Assign))
        is_generated = isinstance(key.expression, Attribute) and str(key.expression) in assigned
        is_computed = any(isinstance(v, Derived | Result) for v in self.module.values(key))
        return not is_computed and not is_generated


def entries(module: Module, scope: Scope) -> Iterator[Entry]:
    """In the scope, and in each helper to which something of it escapes."""
    return _among(module, module.walk(scope) if scope.kind == "function" else ())


def fields(module: Module, scope: Scope) -> Iterator[Entry]:
    """In the scope, and in each helper that may add to an object. They come one by one."""
    events = module.walk_into_objects(scope) if scope.kind == "function" else ()
    stores = (entry for entry in _among(module, events) if entry.holder is Holder.FIELD)
    return (entry for entry in stores if not _is_of_construction(entry))


def _is_of_construction(entry: Entry) -> bool:
    """A cycle that an object makes while it is being made is its own class's."""
    made = root_of(entry.place)
    return isinstance(made, Result) and any(node is made.call for node, _ in entry.levels)


def _among(module: Module, events: Iterable[Event]) -> Iterator[Entry]:
    for event in events:
        node, changes = event.node, []
        if isinstance(node, Assign):
            is_handled = module.calls.setters(node, event.frame)
            changes = [] if is_handled else module.changes.of(event)
        elif isinstance(node, Call) and _may_store(module, node, event):
            changes = module.changes.of(event)
            yield from () if changes else _guessed(module, node, event)
        for change in map(_with_its_key, changes):
            if change.kind in (Kind.SET, Kind.ADD) and (holder := _holder_of(module, change)):
                yield Entry(change.node, change.frame, module, holder, change)


def _with_its_key(change: Change) -> Change:
    """`counts[key] += 1` keeps the key."""
    if change.kind is Kind.COUNT and isinstance(change.place, Item):
        return replace(change, kind=Kind.ADD, place=change.place.base, key=change.place.key)
    return change


def _may_store(module: Module, call: Call, event: Event) -> bool:
    escapes, frame = module.escapes, event.frame
    if not (cargo := escapes.given_to(call, frame)) or is_on_own_container(call):
        return False
    if module.changes.may_change(call):
        return True
    # Asking what a native function keeps costs a parse of C++.
    invocations = module.calls.invocations(call, frame)
    if not all(module.changes.native.export_name(called.callee) for called in invocations):
        return True
    if not any(map(module.changes.native.may_export, invocations)):
        if not (module.changes.of(event) or any(_guessed(module, call, event))):
            return False
    operands = [operand for called in invocations for operand in called.operands]
    if cargo is not Cargo.CALLABLE:
        return cargo is Cargo.INSTANCE and any(
            isinstance(v, Function | Method) for o in operands for v in module.values(o)
        )
    return any(
        h.through_callable or isinstance(h.value, Receiver)
        for h in module.holding.held_by(operands)
    )


def _holder_of(module: Module, change: Change) -> Holder | None:
    places, place = module.places, change.place
    if change.row and isinstance(place, External):
        kind = change.row.holder
        is_entry = kind is Holder.TIMER or (kind is Holder.SLOT and grows(module, change))
        return Holder.ENTRY if is_entry else kind
    if key := _weak_key(module, change):
        is_lasting = all(map(places.is_shared, module.values(key))) and places.is_shared(place)
        return Holder.ENTRY if is_lasting else Holder.WEAK_KEY
    if change.kind is Kind.ADD and not places.keeps_values(place):
        return Holder.ENTRY if _is_key_kept(module, change) else None
    if not (places.is_shared(place) if change.row else places.is_changed_for_all(change)):
        is_field = isinstance(root_of(place), Receiver | Result | Parameter)
        return Holder.FIELD if is_field and len(bases_of(place)) > 1 else None
    is_replaced = change.kind is Kind.SET or module.calls.literal(change.key) is not None
    is_replaced = is_replaced or _is_index(module, change)
    return Holder.ENTRY if not is_replaced or grows(module, change) else None


def _is_index(module: Module, change: Change) -> bool:
    """Assigning to an item of a list makes it no longer."""
    made = (
        module.objects.aliases(change.place)
        if change.key and isinstance(change.node, Assign)
        else []
    )
    written = [
        getattr(value, "display", None) or getattr(value, "expression", None) for value in made
    ]
    parts = (part for value in written if value for part in (value, *value.parts()))
    return any(isinstance(p, nodes.Display) and p.kind == "list" for p in islice(parts, 2))


def grows(module: Module, slot: Change) -> bool:
    """Whether what it stores holds what it replaces: `chain = (item, chain)`, or a wrapped hook."""
    written = slot.value.expression if slot.value else None
    if written is None or (slot.kind is Kind.ADD and module.calls.literal(slot.key) is None):
        return False
    if isinstance(written, nodes.Subscript):  # a slice sets a bound
        return False
    if slot.guards and isinstance(slot.place, External):  # a patch that may be installed once
        return False
    held = module.holding.held_by([slot.value], may_be=True)
    if any(h.holders and _is_previous(h.value, slot) for h in held):
        is_patch = isinstance(slot.place, External) and not slot.place.name.endswith("hook")
        return bool(slot.row) or not is_patch
    is_collection = any(isinstance(value, Container) for value in module.values(slot.value))
    return is_collection and slot.place in module.events.ingredients(slot.value)


def _is_previous(value: Value, slot: Change) -> bool:
    if slot.kind is Kind.SET and not slot.row:
        return value == slot.place
    if slot.row and isinstance(value, Result):  # the setter's own result, or its getter's
        return value.call is slot.node or value.call.name == "get" + last_part(slot.row.callee)
    return isinstance(value, Item) and value.base == slot.place


def _weak_key(module: Module, change: Change) -> Operand | None:
    table, key = change.place, change.key
    if isinstance(table, Item):  # `table[key].append(value)`
        key, table = table.key, table.base
    is_weak = change.kind is Kind.ADD and "weakref.WeakKeyDictionary" in module.objects.makers(
        table
    )
    return key if is_weak else None


def _is_key_kept(module: Module, change: Change) -> bool:
    """A `WeakValueDictionary` keeps a key while its value lives, which the key may see to."""
    is_weak = "weakref.WeakValueDictionary" in module.places.weak_kinds(change.place)
    is_owned = any(isinstance(root_of(value), Receiver) for value in module.values(change.value))
    return is_weak and is_owned and module.places.is_shared(change.place)


def _is_callback(change: Change) -> bool:
    """A hook is its call's first argument, or is given by keyword."""
    call, row, value = change.node, change.row, change.value
    if not (row and value and isinstance(call, Call)) or row.holder in (Holder.ENTRY, Holder.TIMER):
        return False
    later = call.arguments[1:] if row.releaser else ()
    return all(argument.value is not value.expression for argument in later)


def _guessed(module: Module, call: Call, event: Event) -> Iterator[Entry]:
    for invocation in module.calls.invocations(call, event.frame):
        for holder, place in _guessed_places(module, invocation):
            for operand in invocation.operands:
                change = Change(call, event.frame, Kind.ADD, place, operand)
                yield Entry(call, event.frame, module, holder, change, is_guessed=True)


def _guessed_places(module: Module, unread: Invocation) -> Iterator[tuple[Holder, Value]]:
    """A function that is named like a registration, or a lasting object's or a part's method."""
    call, callee = unread.call, unread.callee
    is_statement = call.use is Use.DISCARDED
    function = module.changes.native.unresolved(unread) if is_statement else None
    if function and function.words & REGISTERING:
        yield Holder.ENTRY, External(function.name)
    elif isinstance(callee, Member | Method) and not getattr(callee, "function", None):
        owner = callee.base if isinstance(callee, Member) else callee.receiver
        if not may_keep(module.facts, unread) or module.objects.origins(callee):
            return
        if (
            not any(isinstance(base, Item) for base in bases_of(owner))
            and isinstance(root_of(owner), Variable)
            and module.objects.origins(root_of(owner))
        ):
            yield from [(Holder.ENTRY, owner)] * module.places.keeps_values(owner)
        elif isinstance(root_of(owner), Receiver) and is_statement and is_attaching_name(call.name):
            yield Holder.FIELD, owner
