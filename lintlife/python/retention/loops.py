"""Whether code runs until it is told to stop, and what would tell it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from lintlife.core.evidence import Harm, Step
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.escapes import is_on_instance
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Node, Use
from lintlife.python.syntax.statements import Body, Branch, Jump, Loop, Try, With
from lintlife.python.values.events import Event, within
from lintlife.python.values.kinds import (
    Frame,
    Literal,
    Member,
    Operand,
    Parameter,
    Result,
    Value,
    Variable,
)

# A flag, an event or a queue is known by its names, and by the call or parameter that gives it.
Signals = frozenset[Hashable]
Way = list[tuple[Expression, bool]]  # the tests on the way to an exit, with their outcomes

_ASKING = ("is_set", "isSet", "wait")
_TAKING = ("get", "get_nowait", "recv", "recvfrom", "recv_into", "recv_bytes", "accept")
SERVING = ("run_forever", "serve_forever")
TELLING = frozenset(
    {
        "set",
        "clear",
        "put",
        "put_nowait",
        "stop",
        "shutdown",
        "cancel",
        "close",
        "call_soon_threadsafe",
    }
)
_ENDLESS = ("itertools.count", "itertools.cycle")
_COMPARISONS = ("Is", "IsNot", "Equal", "NotEqual", "In", "NotIn")
_OUT_OF_WORK = frozenset({"Empty", "StopIteration", "EOFError", "IndexError", "TimeoutError"})
_DISTANCE = 3  # of a call that is made for its result, or from inside the loop


@dataclass(frozen=True, eq=False)
class Endless(Event):
    """A loop that a signal from outside ends. With no signals, nothing does."""

    signals: Signals
    has_other_end: bool = False  # it heeds the signals, but may also run out of work
    is_timed: bool = False

    @property
    def persists(self) -> Harm:
        return (
            Harm.unseen("the loop may also end by itself") if self.has_other_end else Harm.shown()
        )

    @property
    def step(self) -> Step:
        if self.is_timed:
            return Step(self.node, "waits for minutes")
        return Step(self.node, "goes on until told to stop" if self.signals else "never ends")


def endless_loop(module: Module, start: Frame) -> Endless | None:
    """The first one that a run of the frame comes to."""

    def follows(call: Call, frame: Frame) -> bool:
        is_repeated = any(block.kind == "loop" for block in call.block.chain())
        is_work = call.use is Use.DISCARDED and is_on_instance(call)
        return not is_repeated and (is_work or within(_DISTANCE, start)(call, frame))

    events = list(module.events.walk(start, follows))
    for frame in dict.fromkeys((start, *(event.frame for event in events))):
        for loop in _loops(frame.scope.body):
            exits = _Exits(module, frame).of(loop)
            signals = _any_needed(exits) or frozenset()
            has_other_end = None in exits or _ends_itself(module, loop, frame, signals)
            if signals or not has_other_end:
                return Endless(loop.condition.expression, frame, signals, has_other_end)
    for event in events:
        if isinstance(call := event.node, Call) and (call.name in SERVING or _waits(module, event)):
            return Endless(
                call, event.frame, signals_in(module, call.function.parts(), event.frame)
            )
    return None


def _waits(module: Module, event: Event) -> bool:
    """For a flag or an item, with no time-out."""
    match event.node:
        case Call(nodes.Attribute(base, "wait" | "get"), []):
            makers = (
                module.objects.makers(v) for v in module.evaluator.evaluate(base, event.frame)
            )
            return any(
                name.endswith(("threading.Event", "Queue")) for made in makers for name in made
            )
    return False


def tells(module: Module, event: Event, signals: Signals) -> bool:
    """Whether it sets one of the flags, or puts a sentinel in one of the queues."""
    match event.node:
        case nodes.Assign(nodes.Name(name) as target):
            return name in signals and name in target.scope.declared
        case nodes.Assign(nodes.Attribute(_, name)):
            return name in signals and event.node.scope.name not in CONSTRUCTORS
        case Call(nodes.Attribute(base, name), arguments) if name in TELLING:
            if name.startswith("put") and arguments and _is_work(module, arguments[0].value, event):
                return False
            return bool(signals_in(module, [base], event.frame) & signals)
    return False


def _is_work(module: Module, item: Expression, put: Event) -> bool:
    """What a caller gave, as opposed to a constant."""
    parts = module.events.ingredients(Operand(item, put.frame))
    return any(isinstance(part, Parameter) for part in parts)


def signals_in(module: Module, expressions: Iterable[Expression], frame: Frame) -> Signals:
    values = (v for expression in expressions for v in module.evaluator.evaluate(expression, frame))
    return _signals(module, values)


def _signals(module: Module, values: Iterable[Value]) -> Signals:
    aliases = [alias for value in values for alias in module.objects.aliases(value)]
    names = (alias.name for alias in aliases if isinstance(alias, Member | Variable))
    makers = (alias.call for alias in aliases if isinstance(alias, Result))
    return frozenset((*names, *makers, *(a for a in aliases if isinstance(a, Parameter))))


def _loops(body: Body) -> Iterator[Loop]:
    """The outermost ones, but for those of error handling."""
    for statement in body:
        match statement:
            case Loop():
                yield statement
            case Branch(_, one, other) | Try(one, _, other):
                yield from _loops([*one, *other])
            case With(_, inner):
                yield from _loops(inner)


def _ends_itself(module: Module, loop: Loop, frame: Frame, signals: Signals) -> bool:
    """Whether it raises its own flag when its work is done, not only after an error."""
    first = loop.condition.expression.order

    def is_inside(node: Node) -> bool:
        return node.order > first and any(block.kind == "loop" for block in node.block.chain())

    def follows(call: Call, at: Frame) -> bool:
        return is_inside(call) if at is frame else within(_DISTANCE, frame)(call, at)

    events = module.events.walk(frame, follows) if signals else ()
    for told in (event for event in events if tells(module, event, signals)):
        own = told.levels[len(frame.calls) :]
        is_error = any(b.kind == "except" for node, _ in own for b in node.block.chain())
        is_raised = isinstance(told.node, nodes.Assign) or getattr(told.node, "name", "") == "set"
        if is_raised and is_inside(own[0][0]) and not is_error:
            return True
    return False


class _Exits:
    """Each method gives the signals that an exit needs, or None if it needs none."""

    def __init__(self, module: Module, frame: Frame, asked: tuple[Node, ...] = ()) -> None:
        self._module = module
        self._frame = frame
        self._asked = asked  # the reads and accessors on the way here, which may form a circle

    def of(self, loop: Loop) -> list[Signals | None]:
        ways = [[(loop.condition.expression, False)], *self._ways_out(loop.body, [], True)]
        return [_any_needed(self._test(*test) for test in way) for way in ways]

    def _ways_out(self, body: Body, way: Way, is_own: bool) -> Iterator[Way]:
        """A failure is not how a loop is meant to end, but running out of work is."""
        for statement in body:
            match statement:
                case Jump.BREAK if is_own:
                    yield way
                case nodes.Return():
                    yield way
                case Branch(condition, taken, skipped):
                    test = condition.expression
                    yield from self._ways_out(taken, [*way, (test, True)], is_own)
                    yield from self._ways_out(skipped, [*way, (test, False)], is_own)
                    if taken[-1:] == [Jump.CONTINUE]:
                        way = [*way, (test, False)]
                case Loop(_, inner):
                    yield from self._ways_out(inner, way, False)
                case With(_, inner):
                    yield from self._ways_out(inner, way, is_own)
                case Try(tried, handlers, otherwise, final):
                    expected = (b for caught, b in handlers if caught.names & _OUT_OF_WORK)
                    for part in (tried, *expected, otherwise, final):
                        yield from self._ways_out(part, way, is_own)

    def _test(self, test: Expression, outcome: bool) -> Signals | None:
        match test:
            case nodes.Constant(value):
                return None if bool(value) == outcome else frozenset()
            case nodes.Operation("Not", [operand]):
                return self._test(operand, not outcome)
            case nodes.Choice("and" | "or" as operator, options):
                needs = (self._test(option, outcome) for option in options)
                return _any_needed(needs) if (operator == "and") == outcome else _all_needed(needs)
            case nodes.Operation(operator, operands) if operator in _COMPARISONS:
                return self._state(operands[0], is_compared=True)
            case nodes.Element(Call() as source):
                return self._source(source)
        return self._state(test)

    def _source(self, call: Call) -> Signals | None:
        for made in self._module.calls.invocations(call, self._frame):
            if made.name in _ENDLESS:
                return frozenset()
            if made.name == "builtins.iter" and len(call.arguments) == 2:
                getter = call.arguments[0].value
                if nodes.final_name(getter) in _TAKING:
                    return signals_in(self._module, getter.parts(), self._frame)
        return None

    def _state(self, read: Expression, is_compared: bool = False) -> Signals | None:
        module, frame = self._module, self._frame
        if isinstance(read, nodes.Name) and read.scope.binder_of(read.key) is frame.scope:
            inner = _Exits(module, frame, (*self._asked, read))
            return None if read in self._asked else inner._local(read)
        if isinstance(read, Call):
            return self._answer(read)
        if not isinstance(read, nodes.Name | nodes.Attribute):
            return None
        places = module.evaluator.evaluate(read, frame)
        if getter := next(filter(None, (_getter(module, place) for place in places)), None):
            return self._returned(getter)
        if places and all(_is_flag(module, place, is_compared) for place in places):
            return _signals(module, places) | {nodes.final_name(read)}
        return None

    def _local(self, read: nodes.Name) -> Signals | None:
        """A copy of a flag, something taken from a queue, or a note that a signal has come."""
        needs = []
        for store in self._module.evaluator.reaching.at(read.scope, read.key, read).stores:
            blocks, value = list(store.block.chain()), store.value
            if value and not isinstance(value, nodes.Constant):
                source = value.source if isinstance(value, nodes.Element) else value
                needs.append(self._test(source, True))
            elif any(block.kind == "loop" for block in blocks):
                tests = ((b.test, b.holds) for b in blocks if b.test and b.kind == "if")
                needs.append(_any_needed(self._test(*test) for test in tests))
        return _all_needed(needs) if needs else None

    def _answer(self, call: Call) -> Signals | None:
        module, frame = self._module, self._frame
        if call.name in (*_ASKING, *_TAKING):
            return signals_in(module, call.function.parts(), frame)
        for invocation in module.calls.invocations(call, frame):
            if callee := module.calls.enter(invocation):
                return self._returned(callee)
            if module.calls.referents(invocation.callee):
                return frozenset()  # told by the death of an object
        return None

    def _returned(self, callee: Frame | None) -> Signals | None:
        """Of an accessor such as `stopped()`."""
        returns = [e for e in callee.scope.events if isinstance(e, nodes.Return)] if callee else []
        if callee is None or len(returns) != 1 or returns[0] in self._asked:
            return None
        return _Exits(self._module, callee, (*self._asked, returns[0]))._test(
            returns[0].value, True
        )


def _all_needed(ways: Iterable[Signals | None]) -> Signals | None:
    """Of alternatives, each must need a signal."""
    found = list(ways)
    return None if None in found else frozenset().union(*filter(None, found))


def _any_needed(conditions: Iterable[Signals | None]) -> Signals | None:
    """Of conditions that must hold together, one is enough."""
    found = [signals for signals in conditions if signals is not None]
    return frozenset().union(*found) if found else None


def _is_flag(module: Module, place: Value, is_compared: bool) -> bool:
    """Only ever given constants, or named states. A closure's variable evaluates to them."""
    origins = (place,) if isinstance(place, Literal) else module.objects.origins(place)
    kinds = Literal | Variable if is_compared else Literal
    return bool(origins) and all(isinstance(origin, kinds) for origin in origins)


def _getter(module: Module, place: Value) -> Frame | None:
    cls = module.objects.class_of(place.base) if isinstance(place, Member) else None
    if cls and isinstance(place, Member) and (getter := module.objects.getter(cls, place.name)):
        return module.objects.frame_on(getter, place.base)
    return None
