"""Every way to store into, or take out of, a place, in one shape."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

from lintlife.core.evidence import Trail
from lintlife.core.holders import Holder, Row
from lintlife.core.names import last_part, listed
from lintlife.python.index.spelling import (
    ADDERS,
    HEAP_FUNCTIONS,
    KEYED_ADDERS,
    MERGERS,
    MUTATORS,
    REMOVERS,
    SHARED_BY_LIBRARIES,
    is_mutator,
)
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Assign, Call, Expression
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    External,
    Frame,
    Invocation,
    Item,
    Literal,
    Member,
    Method,
    ModuleObject,
    Native,
    Operand,
    Value,
    Variable,
    describe,
)
from lintlife.python.values.native import NativeCalls


class Kind(Enum):
    """The value is the verb for messages."""

    SET = "assigns"
    ADD = "stores into"
    REMOVE = "removes from"
    EMPTY = "empties"
    COUNT = "adjusts"


COLLECTIONS = frozenset(
    (
        *(f"builtins.{name}" for name in ("list", "tuple", "set", "frozenset", "dict", "sorted")),
        *("collections.deque", "collections.OrderedDict", "collections.defaultdict"),
    )
)
_ATTRIBUTE_SETTERS = ("builtins.setattr", "builtins.delattr", "builtins.object.__setattr__")
_KEYED_SETTERS = ("signal.signal", "locale.setlocale", "os.putenv")
_NATIVE_KINDS = {"keeps": Kind.ADD, "removes": Kind.REMOVE, "empties": Kind.EMPTY, "sets": Kind.SET}


@dataclass(frozen=True, eq=False)
class Change(Event):
    kind: Kind
    place: Value
    value: Operand | None = None
    key: Operand | None = None
    native_trail: Trail = ()
    row: Row | None = None  # of a library's call

    @property
    def action(self) -> str:
        if (
            isinstance(self.place, External)
            and isinstance(self.node, Call)
            and self.kind is Kind.SET
        ):
            return f"changes the whole process through `{describe(self.place)}`"
        if self.row and self.row.holder is Holder.EXIT_HOOK:
            return "registers the hook" if self.kind is Kind.ADD else "unregisters a hook"
        is_attribute = isinstance(self.place, Member) and self.place.name == "__dict__"
        verb = "sets an attribute of" if is_attribute and self.kind is Kind.ADD else self.kind.value
        return f"{verb} `{describe(self.place)}`"

    @property
    def trail(self) -> Trail:
        return (
            *self.route("calls into C++" if self.native_trail else self.action),
            *self.native_trail,
        )


class Changes:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._objects = evaluator.objects
        self._holders = evaluator.facts.holder_table
        self.native = NativeCalls(evaluator)
        self._written: dict[Frame, list[Change]] = {}
        self._found: dict[tuple[nodes.Node, Frame], list[Change]] = {}

    def among(self, events: Iterable[Event]) -> Iterator[Change]:
        return (change for event in events for change in self.of(event))

    def written_in(self, frame: Frame) -> list[Change]:
        """Stores that are spelled as such in the frame's own scope; no callee is looked up."""
        if frame in self._written:
            return self._written[frame]
        events = (event for event in frame.scope.events if self.may_change(event))
        live = (event for event in events if self._evaluator.conditions.can_run(event, frame))
        found = self.among(Event(event, frame) for event in live)
        return self._evaluator.circles.answer(frame, lambda: list(found), self._written, [])

    def may_change(self, call: nodes.Node, _frame: Frame | None = None) -> bool:
        """By its spelling."""
        if isinstance(call, Assign):
            target = call.target
            return (
                bool(call.operator)
                or not isinstance(target, nodes.Name)
                or target.key in call.scope.declared
            )
        if not isinstance(call, Call):
            return False
        is_taken = call.name in ("get", "get_nowait") and all(
            argument.keyword for argument in call.arguments
        )
        return is_mutation(call) or is_taken or call.name in self._holders.last_parts

    def of(self, event: Event) -> list[Change]:
        node, frame = event.node, event.frame
        if (node, frame) not in self._found:
            self._found[node, frame] = []
            if isinstance(node, Assign):
                self._found[node, frame] = list(self._of_assignment(node, frame))
            elif isinstance(node, Call):
                invocations = self._evaluator.calls.invocations(node, frame)
                self._found[node, frame] = [c for i in invocations for c in self._of_call(i)]
        return self._found[node, frame]

    def slots(self, target: Expression, frame: Frame) -> list[Value]:
        """The places that assigning to a name or attribute would set."""
        if isinstance(target, nodes.Name):
            binder = target.scope.binder_of(target.key)
            return [Variable(binder, target.key)] if binder.kind == "module" else []
        if isinstance(target, nodes.Attribute):
            return [
                self._slot(o, target.name) for o in self._evaluator.evaluate(target.base, frame)
            ]
        if isinstance(target, Call) and target.name == "getattr" and len(target.arguments) > 1:
            owners = self._evaluator.evaluate(target.arguments[0].value, frame)
            name = self._evaluator.calls.text(Operand(target.arguments[1].value, frame))
            return [self._slot(owner, name) for owner in owners] if name else []
        return []

    def _slot(self, owner: Value, name: str) -> Value:
        if isinstance(owner, ModuleObject) and (
            file := self._evaluator.importer.file_of(owner.stem)
        ):
            return Variable(file.module, name)
        if isinstance(owner, ClassObject):
            return Variable(owner.scope, name)  # a base class keeps its own
        return (
            External(f"{owner.name}.{name}") if isinstance(owner, External) else Member(owner, name)
        )

    def _of_assignment(self, node: Assign, frame: Frame) -> Iterator[Change]:
        target, evaluate = node.target, self._evaluator.evaluate
        value = Operand(node.value, frame) if node.value else None
        if node.operator and value:
            yield from self._of_augmented(node, frame, value)
        elif isinstance(target, nodes.Subscript):
            index = target.index
            is_everything = isinstance(index, nodes.Operation) and not index.operands
            for place in evaluate(target.base, frame):
                if is_everything:
                    yield Change(node, frame, Kind.EMPTY, place, value)
                else:
                    yield self._keyed(node, frame, place, Operand(index, frame), value)
        elif frame.scope.kind == "function":
            grown = self._growth(target, node.value)
            for place in self.slots(target, frame):
                if grown:  # `names = names + [name]`
                    yield from self._merged(node, frame, place, Operand(grown, frame))
                else:
                    yield Change(node, frame, Kind.SET, place, value)

    def _growth(self, target: Expression, value: Expression | None) -> Expression | None:
        if isinstance(value, nodes.Operation | nodes.Display):
            parts = [p.source if isinstance(p, nodes.Element) else p for p in value.parts()]
            if any(str(part) == str(target) for part in parts):
                displays = (part for part in (*parts, value) if isinstance(part, nodes.Display))
                return next(displays, None)
        return None

    def _of_augmented(self, node: Assign, frame: Frame, value: Operand) -> Iterator[Change]:
        places = self._evaluator.evaluate(node.target, frame)
        if not any(map(self._is_collection, (*places, *self._evaluator.of(value)))):
            for place in self.slots(node.target, frame) or [
                p for p in places if isinstance(p, Item)
            ]:
                yield Change(node, frame, Kind.COUNT, place, value)
            return
        for place in places:
            if node.operator not in ("Add", "BitOr"):
                yield Change(node, frame, Kind.REMOVE, place, key=value)
            elif isinstance(node.target, nodes.Name) or not self._is_immutable(place, node, frame):
                yield from self._merged(node, frame, place, value)

    def _is_collection(self, value: Value) -> bool:
        is_written_out = any(isinstance(alias, Container) for alias in self._objects.aliases(value))
        return is_written_out or not self._objects.makers(value).isdisjoint(COLLECTIONS)

    def _is_immutable(self, place: Value, node: Assign, frame: Frame) -> bool:
        """`self.names += (name,)` makes a tuple of the instance's own."""
        is_tuple = any(
            isinstance(alias, Container) and alias.display.kind == "tuple"
            for alias in self._objects.aliases(place)
        )
        return is_tuple and place not in self.slots(node.target, frame)

    def _keyed(
        self, node: nodes.Node, frame: Frame, place: Value, key: Operand, value: Operand | None
    ) -> Change:
        is_namespace = isinstance(place, Member) and place.name == "__dict__"
        if isinstance(place, Member) and is_namespace and (name := self._evaluator.calls.text(key)):
            return Change(node, frame, Kind.SET, self._slot(place.base, name), value)
        return Change(node, frame, Kind.ADD if value else Kind.REMOVE, place, value, key)

    def _merged(
        self, node: nodes.Node, frame: Frame, place: Value, more: Operand
    ) -> Iterator[Change]:
        for source in self._evaluator.of(more):
            if isinstance(source, Container):
                display, home = source.display, source.frame
                for index, item in enumerate(display.items):
                    if display.keys:
                        key = Operand(display.keys[index], home)
                        yield self._keyed(node, frame, place, key, Operand(item, home))
                    else:
                        yield Change(node, frame, Kind.ADD, place, Operand(item, home))
            else:
                for element in self._evaluator.elements(source):
                    entry = Operand(more.expression, more.frame, element)
                    is_mapping = getattr(node, "name", "") == "update" or (
                        getattr(node, "operator", "") == "BitOr"
                    )
                    yield Change(node, frame, Kind.ADD, place, entry, entry if is_mapping else None)

    def _of_call(self, invocation: Invocation) -> Iterator[Change]:
        call, frame, first = invocation.call, invocation.frame, invocation.argument(0)
        if invocation.name in _ATTRIBUTE_SETTERS:
            if first and (key := invocation.argument(1)):
                for owner in self._evaluator.of(first):
                    yield self._keyed(
                        call, frame, Member(owner, "__dict__"), key, invocation.argument(2)
                    )
        elif listed(invocation.name, self._evaluator.facts.process_wide_calls):
            if invocation.name != "locale.setlocale" or len(invocation.operands) > 1:
                is_keyed = invocation.name in _KEYED_SETTERS
                key = invocation.argument(0) if is_keyed else None
                value = next(iter(invocation.operands[is_keyed:]), None)
                row = self._holders.row_of(invocation.name)
                yield Change(call, frame, Kind.SET, invocation.callee, value, key, row=row)
        elif last_part(invocation.name) in HEAP_FUNCTIONS and first:
            kind = Kind.ADD if HEAP_FUNCTIONS[last_part(invocation.name)] else Kind.REMOVE
            for place in self._evaluator.of(first):
                yield Change(call, frame, kind, place, invocation.argument(1))
        elif changes := self._of_holder(invocation, invocation.name, None):
            yield from changes
        elif (effects := self.native.effects(invocation)) is not None:
            for effect in effects:
                place, kind = Native(effect.static), _NATIVE_KINDS[effect.kind]
                key = next((invocation.argument(*given) for given in effect.keys), None)
                for kept in [invocation.argument(*given) for given in effect.arguments] or [None]:
                    yield Change(call, frame, kind, place, kept, key, effect.trail)
        elif method := self._container_method(invocation.callee):
            yield from self._of_method(invocation, *method)

    def _of_holder(self, invocation: Invocation, name: str, owner: Value | None) -> list[Change]:
        """A library's function is its own place, and a method's is its object."""
        call, frame, operands = invocation.call, invocation.frame, invocation.operands
        if row := self._holders.released_by(name):
            kind = Kind.REMOVE if operands else Kind.EMPTY
            place = owner or External(row.callee)
            return [Change(call, frame, kind, place, key=invocation.argument(0), row=row)]
        row = self._holders.row_of(name)
        if row is None or row.holder not in (
            Holder.ENTRY,
            Holder.TIMER,
            Holder.EXIT_HOOK,
            Holder.SLOT,
        ):
            return []
        if owner and not self._is_of_library(owner):
            return []
        kind, place = Kind.SET if row.holder is Holder.SLOT else Kind.ADD, owner or External(name)
        return [Change(call, frame, kind, place, operand, row=row) for operand in operands]

    def _is_queue(self, place: Value) -> bool:
        return any(maker.endswith("Queue") for maker in self._objects.makers(place))

    def _is_of_library(self, owner: Value) -> bool:
        """A method's name says nothing of an object whose maker is out of sight."""
        return isinstance(owner, External) or bool(self._objects.makers(owner))

    def _container_method(self, callee: Value) -> tuple[Value, str] | None:
        if isinstance(callee, External):
            owner, _, name = callee.name.rpartition(".")
            # `os.remove` and `numpy.add` are functions; only `sys.path` and its like hold state.
            is_state = owner.startswith(SHARED_BY_LIBRARIES)
            return (External(owner), name) if is_state else None
        if isinstance(callee, Method) and callee.function is None:
            return callee.receiver, callee.name
        if isinstance(callee, Member) and not isinstance(callee.base, ModuleObject):
            return callee.base, callee.name
        return None

    def _of_method(self, invocation: Invocation, place: Value, name: str) -> Iterator[Change]:
        call, frame, first = invocation.call, invocation.frame, invocation.argument(0)
        if name in ("get", "get_nowait") and self._is_queue(place):
            yield Change(call, frame, Kind.REMOVE, place)
        elif not is_mutator(name, len(invocation.positional)):
            makers = sorted(self._objects.makers(place)) if name in self._holders.last_parts else []
            names = [f"{maker}().{name}" for maker in makers] + ["." + name]
            found = (self._of_holder(invocation, spelled, place) for spelled in names)
            yield from next(filter(None, found), ())
        elif name in ADDERS and (value := invocation.argument(ADDERS[name])):
            yield Change(call, frame, Kind.ADD, place, value)
        elif name in KEYED_ADDERS and first and (value := invocation.argument(1)):
            yield self._keyed(call, frame, place, first, value)
        elif name in MERGERS:
            yield from self._merged(call, frame, place, first) if first else ()
            for keyword, value in invocation.keywords.items():
                yield self._keyed(call, frame, place, Operand(None, frame, Literal(keyword)), value)
        elif name in REMOVERS:
            yield Change(call, frame, Kind.REMOVE, place, key=first)
        elif name == "clear":
            yield Change(call, frame, Kind.EMPTY, place)
        elif name == "setLevel":
            yield Change(call, frame, Kind.SET, Member(place, "level"), first)


def is_mutation(call: Call) -> bool:
    return call.name in MUTATORS or call.name in ("setattr", "delattr", "__setattr__")
