"""What a value keeps alive, with the trail that shows how."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.names import any_listed, listed
from lintlife.python.heap.changes import COLLECTIONS, Changes, Kind, is_mutation
from lintlife.python.heap.events import Events
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Scope
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    Frame,
    Function,
    Invocation,
    Member,
    Method,
    ModuleObject,
    Operand,
    Packed,
    Result,
    Value,
    Variable,
    describe,
    root_of,
)

_MOST_HELD = 300
_WRAPPER_MAKERS = ("functools.wraps", "functools.lru_cache")


class Held(NamedTuple):
    value: Value
    trail: Trail = ()
    through_callable: bool = False
    holders: tuple[Value, ...] = ()  # on the way to it


class Holding:
    def __init__(self, evaluator: Evaluator, events: Events, changes: Changes) -> None:
        self._evaluator = evaluator
        self._events = events
        self._changes = changes
        self._links: dict[Value, list[Held]] = {}

    def held_by(
        self, operands: Iterable[Operand | None], callback: Operand | None = None
    ) -> Iterator[Held]:
        """Nearest first. A `callback` is known to be called, so `x.y` there is a method of `x`."""
        pending = deque(self._as_callback(callback) if callback else ())
        pending += (Held(v) for operand in operands if operand for v in self._evaluator.of(operand))
        seen: set[tuple[Value, bool]] = set()
        while pending and len(seen) < _MOST_HELD:
            held = pending.popleft()
            if (held.value, held.through_callable) not in seen:
                seen.add((held.value, held.through_callable))
                yield held
                holders = (*held.holders, held.value)
                pending += (
                    Held(
                        link.value,
                        held.trail + link.trail,
                        held.through_callable or link.through_callable,
                        holders,
                    )
                    for link in self._links_of(held.value)
                    if link.value not in holders  # an object's own cycle holds nothing more
                )

    def strong_path(
        self,
        operands: Iterable[Operand | None],
        to: Callable[[Value], bool],
        callback: Operand | None = None,
    ) -> Held | None:
        return next((held for held in self.held_by(operands, callback) if to(held.value)), None)

    def _as_callback(self, operand: Operand) -> list[Held]:
        held = []
        for value in self._evaluator.of(operand):
            if isinstance(value, Member) and self._may_be_method(value):
                value = Method(value.base, value.name, None, value.site)
            held.append(Held(value))
        return held

    def _may_be_method(self, member: Member) -> bool:
        objects = self._evaluator.objects
        if isinstance(member.base, ModuleObject):
            return False
        if cls := objects.class_of(member.base):
            return not objects.is_instance_field(cls, member.name) and not objects.definer(
                cls, member.name
            )
        return True

    def _links_of(self, value: Value) -> list[Held]:
        if isinstance(value, Method):  # equal ones differ in where they are written
            return list(self._find_links(value))
        if value not in self._links:
            self._links[value] = []
            self._links[value] = list(self._find_links(value))
        return self._links[value]

    def _find_links(self, value: Value) -> Iterator[Held]:
        match value:
            case Method(receiver, _, function, site) if not isinstance(receiver, ClassObject):
                label = f"a bound method holds `{_owner(site, receiver)}`" if site else ""
                basis = Basis.SEEN if function else self._basis_of_unread_method(receiver)
                yield Held(receiver, (Step(site, label, basis),) if site else (), True)
            case Function(scope, outer):
                yield from self._captures(scope, outer)
            case Container(display, frame):
                yield from self._operands(Operand(part, frame) for part in display.parts())
                yield from self._stored_into(value, frame)
            case Packed(operands):
                yield from self._operands(operand for _, operand in operands)
            case Result(call, frame):
                for invocation in self._evaluator.calls.invocations(call, frame):
                    yield from self._made_by(invocation, value)
                yield from self._stored_into(value, frame)
            case Member() | Variable():
                yield from map(Held, self._evaluator.objects.origins(value))

    def _basis_of_unread_method(self, receiver: Value) -> Basis:
        """What can be called on a file or a socket is a method. Elsewhere it may be a field."""
        makers = self._evaluator.objects.makers(receiver)
        is_known = any_listed(makers, self._evaluator.facts.resources)
        return Basis.DECLARED if is_known else Basis.GUESSED

    def _operands(self, operands: Iterable[Operand], trail: Trail = ()) -> Iterator[Held]:
        return (Held(value, trail) for operand in operands for value in self._evaluator.of(operand))

    def _captures(self, function: Scope, outer: Frame) -> Iterator[Held]:
        subject = "the lambda" if function.name == "lambda" else f"`{function.name}`"
        for formal in function.formals.values():
            if formal.default:
                step = Step(formal.default, f"{subject} holds `{formal.default}` as a default")
                for value in self._evaluator.evaluate(formal.default, outer):
                    yield Held(value, (step,), through_callable=True)
        if not function.is_local or function.definition is None:
            return
        inside = list(function.descendants())
        for scope in inside:
            for key, reads in scope.reads.items():
                binder = scope.binder_of(key)
                if binder.kind == "function" and binder not in inside:
                    step = Step(reads[0], f"{subject} captures `{reads[0]}`")
                    for value in self._evaluator.lookup(
                        key, function.definition, outer, at_exit=True
                    ):
                        yield Held(value, (step,), through_callable=True)

    def _made_by(self, invocation: Invocation, made: Result) -> Iterator[Held]:
        evaluator, callee, call = self._evaluator, invocation.callee, invocation.call
        if isinstance(callee, ClassObject):
            yield from self._kept_by_constructor(made, callee.scope)
        elif invocation.name in COLLECTIONS:
            sources = (v for operand in invocation.positional for v in evaluator.of(operand))
            yield from (
                Held(element) for source in sources for element in evaluator.elements(source)
            )
            factory = invocation.positional[: invocation.name == "collections.defaultdict"]
            yield from self._operands((*factory, *invocation.keywords.values()))
        elif listed(invocation.name, evaluator.facts.holding_calls) or (
            isinstance(callee, Result)
            and not evaluator.objects.makers(callee).isdisjoint(_WRAPPER_MAKERS)
        ):
            trail = (Step(call, f"`{call.function}` holds its arguments", Basis.DECLARED),)
            is_partial = invocation.name == "functools.partial" and invocation.positional
            wrapped = self._as_callback(invocation.positional[0]) if is_partial else []
            is_callable = invocation.name != "types.SimpleNamespace"
            for held in (*wrapped, *self._operands(invocation.operands)):
                yield Held(held.value, trail, through_callable=is_callable)

    def _kept_by_constructor(self, made: Result, cls: Scope) -> Iterator[Held]:
        calls = self._evaluator.calls
        is_callable = self._evaluator.objects.method(cls, "__call__") is not None
        for name, operand in calls.field_arguments(made).items():
            trail = (Step(made.call, f"`{cls.name}` keeps `{operand}` in its field `{name}`"),)
            for held in self._operands([operand], trail):
                yield held._replace(through_callable=is_callable)
        constructor = calls.constructor(made)
        for event in self._events.walk(constructor, _is_on_self) if constructor else ():
            if isinstance(event.node, Call) and not is_mutation(event.node):
                continue
            for change in self._changes.of(event):
                if root_of(change.place) == made and self._stores_strongly(
                    change.kind, change.place
                ):
                    trail = (Step(change.node, f"`{cls.name}` keeps `{change.value}`"),)
                    for held in self._operands(filter(None, [change.value]), trail):
                        yield held._replace(through_callable=is_callable)

    def _stored_into(self, value: Value, frame: Frame) -> Iterator[Held]:
        """What the function that made a value goes on to put in it."""
        if frame.scope.kind == "function":
            for change in self._changes.with_setters(frame):
                if root_of(change.place) == value and self._stores_strongly(
                    change.kind, change.place
                ):
                    trail = (Step(change.node, f"`{change.value}` is stored here"),)
                    yield from self._operands(filter(None, [change.value]), trail)

    def _stores_strongly(self, kind: Kind, place: Value) -> bool:
        if kind is not Kind.ADD:
            return kind is Kind.SET and not self._evaluator.objects.setter(place)
        return self._evaluator.objects.makers(place).isdisjoint(
            self._evaluator.facts.weak_containers
        )


def _owner(site: nodes.Node, receiver: Value) -> str:
    return str(site.base) if isinstance(site, nodes.Attribute) else describe(receiver)


def _is_on_self(call: Call, _frame: Frame) -> bool:
    function = call.function
    if not isinstance(function, nodes.Attribute):
        return False
    return call.name == "__init__" or str(function.base) == next(iter(call.scope.formals), None)
