"""The states in which a constructor can leave its object, and what the destructor reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from lintlife.core.evidence import Basis, Step
from lintlife.core.names import words_in
from lintlife.python.effects.ways_out import WaysOut
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Attribute, Call, Expression, Scope, Use, constant_in
from lintlife.python.values.changes import COLLECTIONS
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import Frame, Literal, Receiver

_RELEASING = (
    *("close", "free", "release", "destroy", "stop", "shutdown", "cleanup", "terminate", "kill"),
    *(
        "unlink",
        "remove",
        "rmtree",
        "delete",
        "dispose",
        "disconnect",
        "exit",
        "quit",
        "unregister",
    ),
)

Stores = dict[str, list[Event]]  # by attribute


@dataclass(frozen=True, eq=False)
class Read(Event):
    name: str
    release: Call | None  # a call, named like one, that is made on the attribute or is given it


def reads_of_destructor(module: Module, cls: Scope) -> list[Read]:
    """Of the instance's attributes, in the order in which they run."""
    objects = module.objects
    destructor = objects.method(cls, "__del__")
    if destructor is None:
        return []
    events = module.events.walk(objects.frame_on(destructor.scope, Receiver(cls)), _is_on_self)
    reads = []
    for frame in dict.fromkeys(event.frame for event in events):
        scope = frame.scope
        written = {s.target for ss in scope.attribute_stores.values() for s in ss if _sets(s)}
        for use in (use for uses in scope.attributes.values() for use in uses):
            if use not in written and _is_on_instance(module, use, frame):
                statements = (c for c in scope.calls if _is_release(c) and c.contains(use))
                reads.append(Read(use, frame, use.name, next(statements, None)))
    return sorted(reads, key=lambda read: [node.order for node, _ in read.levels])


@dataclass(frozen=True)
class Failure:
    """A way out of the constructor."""

    module: Module
    ways_out: WaysOut
    cls: Scope
    event: Event
    way: Step
    stores: Stores  # all that the constructor makes
    may_have_set_more: bool  # under a computed name

    def earlier(self, name: str) -> list[Event]:
        return [store for store in self.stores.get(name, ()) if _precedes(store, self.event)]

    @property
    def is_ordinary(self) -> bool:
        """The failure is in sight: in the constructor, or in a function that it calls itself."""
        module = self.module

        def callees(event: Event) -> list[Frame]:
            return list(
                filter(
                    None, (module.calls.enter(c.invocation) for c in module.events.invoked(event))
                )
            )

        inner = [Event(node, frame) for frame in callees(self.event) for node in frame.scope.events]
        ways = (self.ways_out.at(e.node, e.frame) for e in inner or [self.event] if not callees(e))
        return any(way and way.basis is not Basis.GUESSED for way in ways)

    @property
    def is_cleaned_up(self) -> bool:
        around = {part for block, _ in self.event.blocks() for part in block.siblings}
        handlers = {part for part in around if part.kind in ("except", "finally")}
        calls = (call for node, _ in self.event.levels for call in node.scope.calls)
        return any(_is_release(c) and not handlers.isdisjoint(c.block.chain()) for c in calls)

    def breaks(self, read: Read) -> bool:
        return self._is_missing(read.name) and not read.is_caught("AttributeError")

    def can_reach(self, read: Read) -> bool:
        """False also under a test that asks the instance something that cannot be worked out."""
        for test, holds in read.guards:
            if test.expression and not test.expression.contains(read.node):
                if holds not in self._truths(test.expression, test.frame):
                    return False
        return True

    def _is_missing(self, name: str) -> bool:
        is_unset = name in self.stores and not self.earlier(name)
        return is_unset and self.module.objects.definer(self.cls, name) is None

    def _truths(self, test: Expression, frame: Frame) -> set[bool]:
        match test:
            case nodes.Operation("Not", [operand]):
                return {not truth for truth in self._truths(operand, frame)}
            case nodes.Choice("and" | "or" as operator, [left, right]):
                first, decisive = self._truths(left, frame), operator == "or"
                rest = self._truths(right, frame) if (not decisive) in first else set()
                return (first & {decisive}) | rest
            case nodes.Operation("Is" | "IsNot" | "Equal" | "NotEqual" as operator, [left, right]):
                known = self._constant(left, frame)
                if known and isinstance(right, nodes.Constant):
                    return {(known.value == right.value) == (operator in ("Is", "Equal"))}
                return {True, False} if self._truths(left, frame) else set()
            case Call(nodes.Name("hasattr"), [_, name]):
                return {not self._is_missing(str(constant_in(name.value)))}
        if known := self._constant(test, frame):
            return {bool(known.value)}
        return set() if self._is_opaque(test, frame) else {True, False}

    def _constant(self, expression: Expression, frame: Frame) -> Literal | None:
        match expression:
            case nodes.Constant(value):
                return Literal(value)
            case nodes.Name(key=local) if len(stores := frame.scope.bindings.get(local, [])) == 1:
                copied = stores[0].value
                is_copy = (
                    isinstance(copied, Attribute | Call) and stores[0].order < expression.order
                )
                return self._constant(copied, frame) if copied and is_copy else None
            case Call(nodes.Name("getattr"), [_, key, default]):
                name = str(constant_in(key.value))
                is_missing = self._is_missing(name)
                return self._constant(default.value, frame) if is_missing else self._field(name)
            case Attribute(_, name) if _is_on_instance(self.module, expression, frame):
                return self._field(name)
        return None

    def _field(self, name: str) -> Literal | None:
        definer = self.module.objects.definer(self.cls, name)
        stores = [event.node for event in self.earlier(name)]
        latest = (stores or (definer.bindings[name] if definer else []))[-1:]
        values = [getattr(store, "value", None) for store in latest]
        if any(map(self._is_empty, values)):
            return Literal(())
        return next((Literal(v.value) for v in values if isinstance(v, nodes.Constant)), None)

    def _is_empty(self, value: Expression | None) -> bool:
        if isinstance(value, Call) and (not value.arguments or value.name == "defaultdict"):
            made = self.module.evaluator.where_written(value)
            return any(self.module.objects.makers(m).intersection(COLLECTIONS) for m in made)
        return isinstance(value, nodes.Display) and not value.items

    def _is_opaque(self, test: Expression, frame: Frame) -> bool:
        parts = (part for part in nodes.subexpressions(test) if isinstance(part, Attribute | Call))
        return any(
            part.name in ("vars", "dir", "__dict__")
            or (_is_on_instance(self.module, part, frame) and part.name not in self.stores)
            for part in parts
        )


def failures(module: Module, cls: Scope, needed: set[str]) -> Iterator[Failure]:
    """Those that leave one of the needed attributes unset."""
    constructor = module.objects.method(cls, "__init__")
    if constructor is None:
        return
    start = module.objects.frame_on(constructor.scope, Receiver(cls))
    events = list(module.events.walk(start, _is_on_self))
    setters = [e for e in events if getattr(e.node, "name", "") in ("setattr", "__setattr__")]
    stores: Stores = defaultdict(list)
    for event in events:
        store = event.node
        if isinstance(store, nodes.Assign) and _sets(store):
            if isinstance(store.target, Attribute) and _is_on_instance(
                module, store.target, event.frame
            ):
                stores[store.target.name].append(event)
    if allocator := module.objects.method(cls, "__new__"):
        stores = {n: s for n, s in stores.items() if n not in allocator.scope.attribute_stores}
    followed = {event.frame.call for event in events}
    ways_out = WaysOut(module.evaluator, guesses_far_ones=True)
    leaving = (e for e in events if isinstance(e.node, Call | nodes.Raise | nodes.Suspend))
    for event in (e for e in leaving if e.node not in followed and not _is_in_handler(e)):
        is_unset = (not any(_precedes(s, event) for s in stores[n]) for n in needed & stores.keys())
        if any(is_unset) and (way := ways_out.at(event.node, event.frame)):
            is_unsure = any(_precedes(setter, event) for setter in setters)
            yield Failure(module, ways_out, cls, event, way, dict(stores), is_unsure)


def _is_in_handler(event: Event) -> bool:
    """What brought it there is a failure of its own."""
    return any(block.kind == "except" for block, _ in event.blocks())


def _precedes(store: Event, failure: Event) -> bool:
    """Or is part of what handles it."""
    pairs = zip(store.levels, failure.levels, strict=False)
    one, other = next(((a, b) for (a, _), (b, _) in pairs if a is not b), (store.node, store.node))
    tried = {b.siblings[0] for b in one.block.chain() if b.kind in ("except", "finally")}
    return one.can_precede(other) or not tried.isdisjoint(other.block.chain())


def _is_release(call: Call) -> bool:
    return call.use is not Use.INSPECTED and not words_in(call.name).isdisjoint(_RELEASING)


def _sets(store: nodes.Assign) -> bool:
    return store.value is not None and store.operator is None


def _is_on_instance(module: Module, use: Expression, frame: Frame) -> bool:
    base = use.base if isinstance(use, Attribute) else None
    values = module.evaluator.evaluate(base, frame) if isinstance(base, nodes.Name) else ()
    return any(isinstance(value, Receiver) for value in values)


def _is_on_self(call: Call, frame: Frame) -> bool:
    receiver = next(iter(frame.scope.formals), None)
    bases = (*call.function.parts()[:1], *(argument.value for argument in call.arguments[:1]))
    return any(str(base) in (receiver, "super()", "super(...)") for base in bases)
