"""Evidence that code runs only a few times, or that a class has only one instance."""

from __future__ import annotations

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.names import words_in
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.lifetimes import Places
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Scope, spelled_words
from lintlife.python.values.changes import Change, Changes, Kind
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.events import Event, Events, Guard
from lintlife.python.values.kinds import (
    Literal,
    Member,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    root_of,
)

_RUN_FOR_EACH_CLASS = ("__init_subclass__", "__set_name__", "__class_getitem__")


class Bounds:
    """Each answer is harm that is unseen, with the reason, or else that nothing speaks against."""

    def __init__(
        self, evaluator: Evaluator, events: Events, changes: Changes, places: Places
    ) -> None:
        self._evaluator = evaluator
        self._objects = evaluator.objects
        self._events = events
        self._changes = changes
        self._places = places

    def once_guard(self, event: Event, per_instance: bool = False) -> Harm:
        """A cache around it, or a test of a place that the same function goes on to fill."""
        function = event.site.scope
        if (
            function.is_decorated("cache", "lru_cache")
            and len(function.formals) <= function.takes_class
        ):
            return Harm.unseen("its function is cached, and so runs once")
        frames = [frame for _, frame in event.levels] if event.guards else []
        for change in (c for frame in frames for c in self._changes.written_in(frame)):
            is_own = per_instance and isinstance(root_of(change.place), Receiver)
            if change.kind is Kind.SET and (is_own or self._places.is_changed_for_all(change)):
                if self._is_tested(change, event):
                    return Harm.unseen(
                        "it runs only once", Step(change.node, "guards the next run")
                    )
        return Harm.shown()

    def memoised(self, made: Call) -> Harm:
        """The new object goes into a shared place or a table, from which later calls take it."""
        if made.scope.is_decorated("cache", "lru_cache"):
            return Harm.unseen("one is made for each key of a cache")
        for change in self._stores_of(made):
            is_slot = change.kind is Kind.SET and self._places.is_changed_for_all(change)
            is_filed = change.key and (
                self._places.is_shared(change.place) or self._is_tested(change, change)
            )
            if is_slot or is_filed:
                kept = Step(change.node, "kept for later calls")
                return Harm.unseen("each one is kept for later calls on purpose", kept)
        return Harm.shown()

    def _stores_of(self, made: Call) -> list[Change]:
        frame = self._evaluator.root(made.scope)
        stores = (change for change in self._changes.written_in(frame) if change.value)
        return [c for c in stores if c.value and Result(made, frame) in self._evaluator.of(c.value)]

    def _is_tested(self, change: Change, event: Event) -> bool:
        """Whether the event is under a test of the changed place, also by its name in a string."""
        tested = self._events.guard_ingredients(event)
        return change.place in tested or Literal(getattr(change.place, "name", ...)) in tested

    def switch(self, event: Event) -> Harm:
        """A flag or an argument that is off unless someone asks, as for debugging."""
        for test, holds in _guards_around(event):
            if not isinstance(asked := test.expression, nodes.Expression):
                continue
            while isinstance(asked, nodes.Operation) and asked.operator == "Not":
                asked, holds = asked.operands[0], not holds
            if holds and self._is_off(Operand(asked, test.frame), event):
                return Harm.unseen("it needs a switch that is off", Step(asked, "the switch"))
        return Harm.shown()

    def _is_off(self, flag: Operand, event: Event) -> bool:
        for value in self._evaluator.of(flag):
            if isinstance(value, Parameter):
                if getattr(value.scope.formals[value.name].default, "value", None) is False:
                    return True
            elif value != getattr(event, "place", None) and isinstance(value, Variable | Member):
                if self._objects.origins(value) == (Literal(False),):
                    return True
        return False

    def runs_for_each_class(self, function: Scope) -> bool:
        cls = function.owner
        return function.name in _RUN_FOR_EACH_CLASS or bool(cls and self.is_metaclass(cls))

    def is_metaclass(self, cls: Scope) -> bool:
        bases = self._objects.foreign_bases(cls)
        makers = (method for method in cls.children if method.name in CONSTRUCTORS)
        return not {"builtins.type", "abc.ABCMeta"}.isdisjoint(bases) or (
            bool(cls.bases) and any(list(maker.formals)[2:3] == ["bases"] for maker in makers)
        )

    def is_enumeration(self, cls: Scope) -> bool:
        return any(base.startswith("enum.") for base in self._objects.foreign_bases(cls))

    def fixed_instances(self, cls: Scope) -> Harm:
        """By its kind, or by a `__new__` or a metaclass that remembers what it made."""
        if self.is_enumeration(cls) or self.is_metaclass(cls):
            return Harm.unseen(f"the instances of `{cls.name}` are made once, at import")
        lineage = self._objects.lineage(cls)
        marks = [base.value for scope in lineage for base in scope.bases] + cls.decorators
        is_named = any("singleton" in words_in(w) for mark in marks for w in spelled_words(mark))
        makers = (method for base in lineage for method in base.children if method.takes_class)
        is_remembered = self._places.remembers_instance(cls) or any(map(self._remembers, makers))
        if is_named or is_remembered:
            return Harm.unseen(f"`{cls.name}` enforces one instance")
        return Harm.shown()

    def _remembers(self, method: Scope) -> bool:
        return any(
            change.kind is Kind.SET
            and change.guards
            and isinstance(change.place, Variable)
            and any(map(self._is_new_instance, self._evaluator.of(change.value)))
            for change in self._changes.written_in(self._evaluator.root(method))
            if change.value
        )

    def _is_new_instance(self, value: Value) -> bool:
        if not isinstance(value, Result):
            return False
        return (
            value.call.name == "__new__" or self._objects.class_of(value) is value.call.scope.owner
        )


def _guards_around(event: Event) -> Iterator[Guard]:
    """Also those under which its function was defined."""
    yield from event.guards
    frame = event.frame.root
    while frame.outer and frame.scope.definition:
        yield from Event(frame.scope.definition, frame.outer).guards
        frame = frame.outer
