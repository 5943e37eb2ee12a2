"""Entries keyed by `id(x)`, and whatever ties them to the life of `x`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.python.retention.hooks import COLLECTION_HOOKS
from lintlife.python.retention.module import Module
from lintlife.python.retention.parameters import is_plain, may_be_object
from lintlife.python.retention.releases import removals
from lintlife.python.retention.stores import Release
from lintlife.python.syntax.nodes import Call, Expression, Name, Operation, Scope, spelled_words
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.events import within
from lintlife.python.values.kinds import (
    Container,
    Derived,
    External,
    Frame,
    Item,
    Member,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    bases_of,
    describe,
    root_of,
)

_SPELLING = ("id", "str", "repr")


@dataclass(frozen=True)
class IdKey:
    module: Module
    store: Change
    call: Expression
    subject: Operand

    @property
    def _objects(self) -> set[Value]:
        """The object, and whatever it is a part of."""
        return {base for value in self.module.values(self.subject) for base in bases_of(value)}

    @property
    def is_shared(self) -> bool:
        places = self.module.places
        return places.is_shared(self.store.place) or (
            places.is_memo(self.store) and not self._is_handed_on
        )

    @property
    def _is_handed_on(self) -> bool:
        """A memo that is passed down a recursion serves one traversal."""
        frame = self.store.frame
        given = (a.value for call in frame.scope.calls for a in call.arguments)
        return any(self.store.place in self.module.evaluator.evaluate(a, frame) for a in given)

    @property
    def table(self) -> str:
        """In the user's words."""
        written = getattr(self.store.node, "target", None) or getattr(
            self.store.node, "function", None
        )
        is_nameless = isinstance(self.store.place, Container | Result)
        return (
            str(written.parts()[0])
            if is_nameless and written and written.parts()
            else describe(self.store.place)
        )

    @property
    def can_be_reused(self) -> Harm:
        """Whether a look-up can follow the object's death."""
        module, values = self.module, self.module.values(self.subject)
        objects = [value for value in values if may_be_object(module.objects, value)]
        if self.eviction:
            return self.eviction.doubt
        if module.places.weak_kinds(self.store.place):
            return Harm.unseen(
                f"the entry goes with its value, which may die with `{self.subject}`"
            )
        if not any(self.is_shared or isinstance(value, Parameter) for value in objects):
            return Harm.unseen(f"whoever owns the table seems to keep `{self.subject}` too")
        is_read = self.is_cache or (self.is_shared and not isinstance(self.store.place, External))
        if not is_read or self.is_one_detail:
            return Harm.unseen("no look-up is seen that a stale entry would mislead")
        if module.places.may_pass(self.store.place) and self.is_shared and not self.is_cache:
            return Harm.unseen(f"`{self.table}` may be gone before `{self.subject}` is")
        if self._may_be_kept:
            return Harm.unseen(f"what is stored was made from `{self.subject}`, and may keep it")
        function = self.store.site.scope.outermost_function
        if not self.is_shared and any(r.call for r in module.usage.references(function)):
            return Harm.unseen("the table's owner serves one task, whose caller keeps the objects")
        label = f"nothing keeps `{self.subject}`, so a later object can find its entry"
        return Harm.shown(Step(self.store.node, label, Basis.GUESSED))

    @property
    def is_one_detail(self) -> bool:
        """In a passing table, with two other parts of the key that would have to match as well."""
        module, place = self.module, self.store.place
        keys = (key.display for key in module.values(self.store.key) if isinstance(key, Container))
        return not module.places.is_permanent(place) and any(
            sum("id" not in spelled_words(item) for item in key.items) > 1 for key in keys
        )

    @property
    def is_cache(self) -> bool:
        """Whether the function can return what an earlier call stored."""
        if not self.module.places.outlives_call(self.store.place):
            return False  # the caller's memo, which lives no longer than its traversal
        if self.store.frame.scope.name == "__getitem__":
            return False  # a mapping, whose users hold its keys
        returned = self.module.calls.returned(self.store.frame)
        entries = (base for value in returned for base in bases_of(value) if isinstance(base, Item))
        return any(entry.base == self.store.place for entry in entries)

    @property
    def is_kept(self) -> bool:
        module, objects = self.module, self._objects
        if any(module.places.is_shared(value) for value in objects):
            return True
        if not module.places.is_shared(self.store.place) and any(
            isinstance(o, Receiver) for o in objects
        ):
            return True
        return any(held in objects for held in self._stored)

    @cached_property
    def _stored(self) -> list[Value]:
        """All that the entry, and whatever else the function stores, keeps alive."""
        module = self.module
        return [
            held.value
            for _, frame in self.store.levels
            for change in module.changes.written_in(frame)
            if change.kind in (Kind.SET, Kind.ADD)
            and (change is self.store or module.places.outlives_call(change.place))
            for held in module.holding.held_by([change.value, change.key])
        ]

    @property
    def _may_be_kept(self) -> bool:
        """By the result of an unread call, if that is of a class or was given a closure."""
        module, objects = self.module, self._objects
        for made in (v for v in self._stored if isinstance(v, Result)):
            given = [Operand(argument.value, made.frame) for argument in made.call.arguments]
            is_class = made.call.name.lstrip("_")[:1].isupper() or "weak" in made.call.name.lower()
            held = module.holding.held_by(given) if not module.objects.class_of(made) else ()
            if any(h.value in objects and (is_class or h.through_callable) for h in held):
                return True
        return False

    @property
    def is_watched(self) -> bool:
        """Whether the function, or a helper, makes a weak reference or finalizer for the object."""
        events = self.module.events
        for event in events.walk(self.store.frame.root, within(2, self.store.frame.root)):
            for call in events.invoked(event):
                if call.invocation.name in COLLECTION_HOOKS:
                    if not self._objects.isdisjoint(
                        self.module.values(call.invocation.argument(0))
                    ):
                        return True
        return False

    @cached_property
    def eviction(self) -> Release | None:
        """It is seen if the function that adds the entry, or the class, takes it out again."""
        store = self.store
        function = store.node.scope.outermost_function
        classes = {function.enclosing_class, *map(self.module.objects.class_of, self._objects)}
        found = []
        for removal in (r for r in removals(self.module, store) if r.kind is not Kind.SET):
            home = removal.node.scope.outermost_function
            if removal.node.scope is store.node.scope and removal.kind is Kind.REMOVE:
                if store.node.can_precede(removal.node):
                    return Release(removal.node)
            elif home is function or (home.owner in classes - {None} and removal.key):
                return Release(removal.node)
            elif removal.kind is Kind.REMOVE:
                found.append(Release(removal.node, "other code may remove the entry in time"))
        return next(iter(found), None)


def id_keys(module: Module, function: Scope) -> Iterator[IdKey]:
    for store in (*module.entry_stores(function), *_stores_of_helpers(module, function)):
        is_lasting = module.places.outlives_call(store.place) or module.places.is_memo(store)
        is_field = isinstance(store.place, Member) and isinstance(store.place.base, Parameter)
        if is_lasting or is_field:
            entry = store.key or (store.value if getattr(store.node, "name", "") == "add" else None)
            for part in _key_parts(module, module.values(entry)):
                subject = module.calls.id_subject(part)
                if subject and isinstance(part, Derived) and not _is_static(module, subject):
                    if _is_callers(part, store):
                        yield IdKey(module, store, part.expression, subject)


def _is_callers(key: Derived, store: Change) -> bool:
    """A helper that takes the id itself answers for it."""
    return store.frame.caller is None or key.frame is store.frame.root


def _stores_of_helpers(module: Module, function: Scope) -> Iterator[Change]:
    """Of those that are given an id."""

    def is_given_id(call: Call, frame: Frame) -> bool:
        plain = (
            a.value
            for a in call.arguments
            if not isinstance(a.value, Call) or a.value.name in _SPELLING
        )
        values = tuple(v for given in plain for v in module.evaluator.evaluate(given, frame))
        return any(map(module.calls.id_subject, _key_parts(module, values)))

    frames = (event.frame for event in module.events.walk(function, is_given_id))
    for frame in dict.fromkeys(frame for frame in frames if frame.caller):
        yield from (c for c in module.changes.written_in(frame) if c.kind is Kind.ADD)


def _key_parts(module: Module, values: tuple[Value, ...]) -> Iterator[Value]:
    """Through tuples and formatting."""
    found = list(dict.fromkeys(values))
    for value in found:
        yield value
        parts: Iterable[Value] = ()
        match value:
            case Container() | Result(Call(Name("tuple" | "frozenset"))):
                parts = module.evaluator.elements(value)
            case Derived(Operation("Format") | Call(Name("str" | "repr")) as written, frame):
                parts = (v for p in written.parts() for v in module.evaluator.evaluate(p, frame))
        found += [part for part in dict.fromkeys(parts) if part not in found]


def _is_static(module: Module, subject: Operand) -> bool:
    """Classes and functions usually live as long as the process."""
    roots = [root_of(value) for value in module.values(subject)]
    return all(isinstance(root, Parameter) and is_plain(root) for root in roots)
