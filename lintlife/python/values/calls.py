"""What a call reaches, with which arguments, and what it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from lintlife.core.names import last_part
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Use
from lintlife.python.values.frames import bind
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    Derived,
    External,
    Frame,
    Function,
    Invocation,
    Item,
    Literal,
    Member,
    Method,
    Operand,
    Packed,
    Registered,
    Result,
    Super,
    Value,
    Values,
    Variable,
)
from lintlife.python.values.limits import CALL_DEPTH

if TYPE_CHECKING:
    from lintlife.python.values.evaluator import Evaluator


_CALLS_OF_SHORT = 5
_LONG_ON_THE_WAY = 2
WEAK_REFERENCES = ("weakref.ref", "weakref.WeakMethod", "weakref.ReferenceType")
_BINDERS = ("functools.partial", "types.MethodType")
_PLAIN_BUILTINS = frozenset(
    f"builtins.{name}" for name in ("id", "repr", "str", "len", "hash", "int", "bool", "format")
)

_IMPORTERS = ("importlib.import_module", "builtins.__import__", "sys.modules.get")


def is_far(frame: Frame) -> bool:
    """Whether its calls count as unread when their results are asked for.

    Each long function on the way multiplies the frames. A chain of short ones has no end.
    """
    for_result = (f for f in frame.stack[1:] if f.call and f.call.use is not nodes.Use.DISCARDED)
    return sum(len(f.scope.calls) > _CALLS_OF_SHORT for f in for_result) >= _LONG_ON_THE_WAY


class Calls:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._invocations: dict[tuple[Call, Frame], list[Invocation]] = {}
        self._frames: dict[Invocation, Frame | None] = {}
        self._setters: dict[tuple[nodes.Assign, Frame], list[Frame]] = {}

    def invocations(self, call: Call, frame: Frame) -> list[Invocation]:
        key = call, frame
        if key not in self._invocations:
            self._invocations[key] = []
            callees = self._evaluator.evaluate(call.function, frame)
            written = Invocation(call, frame, Literal(None), *self._arguments(call, frame))
            self._invocations[key] = [i for c in callees for i in self.unwrapped(written, c)]
        return self._invocations[key]

    def _arguments(self, call: Call, frame: Frame) -> tuple[list[Operand], dict[str, Operand]]:
        positional: list[Operand] = []
        keywords: dict[str, Operand] = {}
        for value, keyword, star in call.arguments:
            for name, operand in (
                self.spread(Operand(value, frame)) if star else [(keyword, Operand(value, frame))]
            ):
                if name or star == "**":
                    keywords[name or f"**{len(keywords)}"] = operand
                else:
                    positional.append(operand)
        return positional, keywords

    def spread(self, packed: Operand) -> list[tuple[str | None, Operand]]:
        """The arguments that `*packed` or `**packed` gives, with their keywords."""
        expression, frame, _ = packed
        if expression is None:
            return []
        is_local = isinstance(expression, nodes.Name | nodes.Display)
        match self._evaluator.evaluate(expression, frame) if is_local else ():
            case [Packed(operands)]:
                return list(operands)
            case [Container(display, home)]:
                names = [str(getattr(key, "value", "")) or None for key in display.keys]
                names += [None] * len(display.items)
                return [(n, Operand(i, home)) for n, i in zip(names, display.items, strict=False)]
            case [whole, *_]:
                return [(None, Operand(expression, frame, Item(whole)))]
        return [(None, Operand(expression, frame, Derived(expression, frame)))]

    def unwrapped(self, call: Invocation, callee: Value, way: Values = ()) -> Iterator[Invocation]:
        """`way` has the names and wrappers that led to the callee."""
        objects = self._evaluator.objects
        if callee in way or self._evaluator.cut_offs.beyond(CALL_DEPTH, len(way)):
            return
        way = (*way, callee)
        for source in self._evaluator.installed(callee):
            readable = self.unwrapped(call, source, way)
            yield from (
                i for i in readable if isinstance(i.callee, Function | Method | ClassObject)
            )
        if isinstance(callee, Variable | Member):
            origins = objects.origins(callee)
            if origins and not any(isinstance(origin, Item | Derived) for origin in origins):
                for origin in origins:
                    yield from self.unwrapped(call, origin, way)
                return
        if isinstance(callee, Item) and (listed := self._listed_in(callee)):
            yield from (found for value in listed for found in self.unwrapped(call, value, way))
            return
        if isinstance(callee, Result):
            for maker in self.invocations(callee.call, callee.frame):
                if maker.name in _BINDERS and maker.positional:
                    positional = maker.positional[1:] + call.positional
                    keywords = maker.keywords | call.keywords
                    merged = Invocation(call.call, call.frame, callee, positional, keywords)
                    for wrapped in self._evaluator.of(maker.positional[0]):
                        yield from self.unwrapped(merged, wrapped, way)
                    return
            if (cls := objects.class_of(callee)) and (function := objects.method(cls, "__call__")):
                callee = Method(callee, "__call__", function)
        yield Invocation(call.call, call.frame, callee, call.positional, call.keywords)

    def _listed_in(self, entry: Item) -> Values:
        """The function that a table, which is written out, has under a known key."""
        key, evaluator = self.literal(entry.key), self._evaluator
        tables = (t for t in evaluator.objects.aliases(entry.base) if isinstance(t, Container))
        for display, home in ((t.display, t.frame) for t in tables) if key else ():
            for written, item in zip(display.keys, display.items, strict=False):
                if self.literal(Operand(written, home)) == key:
                    return evaluator.evaluate(item, home)
        return ()

    def enter(self, invocation: Invocation) -> Frame | None:
        """The callee's frame, if its source is in the project. Recursion adds nothing new."""
        if invocation not in self._frames:
            self._frames[invocation] = None
            caller, positional = invocation.frame, invocation.positional
            function: Value | None = invocation.callee
            if isinstance(function, Method):
                positional = [Operand(None, caller, function.receiver), *positional]
                function = function.function
            elif isinstance(function, ClassObject):
                positional = [Operand(None, caller, Result(invocation.call, caller)), *positional]
                function = self._evaluator.objects.method(function.scope, "__init__")
            if isinstance(function, Function) and self._may_enter(
                function, next(iter(positional), None), invocation.call, caller
            ):
                arguments = bind(function, positional, invocation.keywords, caller)
                self._frames[invocation] = Frame(
                    function.scope,
                    function.outer,
                    arguments,
                    caller,
                    invocation.call,
                    caller.depth + 1,
                )
        return self._frames[invocation]

    def _may_enter(
        self, callee: Function, first: Operand | None, call: nodes.Node, caller: Frame
    ) -> bool:
        """Not one that is running already, unless on another object or as another closure."""
        receiver = first.known if first else None
        running = [f for f in caller.stack if f.scope is callee.scope]
        if len(running) > (callee.scope.name != "__init__"):  # another round shows nothing new
            return False
        for frame in running:
            own = next(iter(frame.arguments.values()), None)
            is_same = own is None or own.known == receiver
            if frame.call is call or (is_same and frame.outer is callee.outer):
                return False
        return not self._evaluator.cut_offs.beyond(CALL_DEPTH, caller.depth + 1)

    def setters(self, store: nodes.Node, frame: Frame) -> list[Frame]:
        """What runs in place of a store: a setter, `__set__`, `__setitem__` or `__iadd__`."""
        if not isinstance(store, nodes.Assign) or store.value is None:
            return []
        if isinstance(store.target, nodes.Name) and not store.operator:
            return []

        def frames() -> Iterator[Frame]:
            for setter, operands in self._run_by(store, frame):
                if setter and self._may_enter(setter, operands[0], store, frame):
                    arguments = bind(setter, operands, {}, frame)
                    yield Frame(
                        setter.scope, setter.outer, arguments, frame, store, frame.depth + 1
                    )

        if (key := (store, frame)) in self._setters:
            return self._setters[key]
        return self._evaluator.circles.answer(key, lambda: list(frames()), self._setters, [])

    def _run_by(
        self, store: nodes.Assign, frame: Frame
    ) -> Iterator[tuple[Function | None, list[Operand]]]:
        evaluator, objects, target = self._evaluator, self._evaluator.objects, store.target
        value = Operand(store.value, frame)

        def special(
            owner: Value, name: str, *given: Operand
        ) -> tuple[Function | None, list[Operand]]:
            cls = objects.class_of(owner)
            return objects.method(cls, name) if cls else None, [Operand(None, frame, owner), *given]

        if store.operator == "Add" and not isinstance(store.value, nodes.Constant):
            yield from (
                special(owner, "__iadd__", value) for owner in evaluator.evaluate(target, frame)
            )
        if isinstance(target, nodes.Subscript) and not store.operator:
            key = Operand(target.index, frame)
            owners = evaluator.evaluate(target.base, frame)
            yield from (special(owner, "__setitem__", key, value) for owner in owners)
        elif isinstance(target, nodes.Attribute):
            value = Operand(None, frame) if store.operator else value
            for owner in evaluator.evaluate(target.base, frame):
                instance = Operand(None, frame, owner)
                yield objects.setter(Member(owner, target.name)), [instance, value]
                cls = objects.class_of(owner)
                if definer := cls and objects.definer(cls, target.name):
                    yield special(Variable(definer, target.name), "__set__", instance, value)

    def wrappers(self, frame: Frame, wanted: Callable[[Call], bool]) -> Iterator[Frame]:
        """The closures that the project's own decorators put around a running function."""
        function, outer = frame.scope, frame.outer
        if not function.decorators or outer is None:
            return
        for call in filter(wanted, function.applied_decorators):
            for wrapper in self.results(call, outer):
                if (
                    isinstance(wrapper, Function)
                    and wrapper.scope.is_local
                    and wrapper.scope is not function
                ):
                    first = list(function.formals)[:1]
                    own = [
                        Operand(None, frame, v)
                        for n in first
                        for v in self._evaluator.parameter(n, frame)
                    ]
                    arguments = bind(wrapper, list(frame.arguments.values()) or own[:1], {}, frame)
                    yield Frame(
                        wrapper.scope,
                        wrapper.outer,
                        arguments,
                        frame,
                        call.function,
                        frame.depth + 1,
                    )

    def runs_at_once(self, call: Call, callee: Frame) -> bool:
        """Calling a coroutine or generator function only makes an object."""
        if callee.scope.is_generator:
            return call.use is Use.ENTERED
        return not callee.scope.is_async or call.use is Use.AWAITED

    def constructor(self, made: Result) -> Frame | None:
        invocations = self.invocations(made.call, made.frame)
        return next((self.enter(i) for i in invocations if isinstance(i.callee, ClassObject)), None)

    def field_arguments(self, made: Result) -> dict[str, Operand]:
        """What a generated constructor stores, by field."""
        for invocation in self.invocations(made.call, made.frame):
            if isinstance(invocation.callee, ClassObject) and not self.enter(invocation):
                fields = self._evaluator.objects.fields(invocation.callee.scope)
                by_position = dict(zip(fields, invocation.positional, strict=False))
                return by_position | {k: v for k, v in invocation.keywords.items() if k in fields}
        return {}

    def returned(self, frame: Frame) -> list[Value]:
        returns = (event for event in frame.scope.events if isinstance(event, nodes.Return))
        live = (event for event in returns if self._evaluator.conditions.can_run(event, frame))
        return [value for event in live for value in self._evaluator.evaluate(event.value, frame)]

    def results(self, call: Call, frame: Frame) -> list[Value]:
        values: list[Value] = []
        for invocation in self.invocations(call, frame):
            values += self._result(invocation) or [Result(call, frame)]
        return values or [Result(call, frame)]

    def _result(self, invocation: Invocation) -> Values | list[Value]:
        callee, first = invocation.callee, invocation.argument(0, "name")
        own_name = last_part(invocation.name) or invocation.call.name
        if own_name in self._evaluator.facts.registry_lookups and (name := self.text(first)):
            return [Registered(name)]
        if isinstance(callee, External):
            return self._library_result(invocation)
        if isinstance(callee, Member) and callee.name in ("get", "setdefault", "pop") and first:
            is_taken_out = callee.name == "pop"
            return (
                (Item(callee.base, None, invocation.call),)
                if is_taken_out
                else self._evaluator.item(callee.base, first)
            )
        if first and (
            own_name == "enter_context" or self.first_arguments(callee, "functools.wraps")
        ):
            return self._evaluator.of(first)
        if referents := self.referents(callee):
            return referents
        if not isinstance(callee, Function | Method) or is_far(invocation.frame):
            return ()
        if unknown := self._evaluator.cut_offs.beyond(CALL_DEPTH, invocation.frame.depth + 1):
            return (unknown,)
        if (frame := self.enter(invocation)) and self.runs_at_once(invocation.call, frame):
            return self._yielded(frame) if frame.scope.is_generator else self.returned(frame)
        return ()

    def _yielded(self, frame: Frame) -> list[Value]:
        """What `with` binds, for a context manager that is written as a generator."""
        pauses = (e for e in frame.scope.events if isinstance(e, nodes.Suspend))
        given = (pause.value for pause in pauses if pause.kind == "yield")
        values = (value for result in given for value in self._evaluator.evaluate(result, frame))
        return [value for value in values if value != Literal(None)]

    def _library_result(self, invocation: Invocation) -> Values | list[Value]:
        """For the standard calls that only pass a value on, or look one up."""
        evaluator, objects = self._evaluator, self._evaluator.objects
        call, operands = invocation.call, invocation.positional
        match invocation.name, operands:
            case name, _ if name in _PLAIN_BUILTINS:
                return [Derived(call, invocation.frame)]
            case "builtins.globals", []:
                return [Member(objects.module_of(call.scope), "__dict__")]
            case "builtins.vars", [owner]:
                return [Member(value, "__dict__") for value in evaluator.of(owner)]
            case "builtins.type", [instance]:
                classes = filter(None, map(objects.class_of, evaluator.of(instance)))
                return [ClassObject(cls) for cls in classes] or [Derived(call, invocation.frame)]
            case "builtins.getattr", [owner, key, *_]:
                if name := self.text(key) or "":
                    return [
                        v for o in evaluator.of(owner) for v in objects.attribute(o, name, call)
                    ]
                return [Item(Member(value, "__dict__"), key) for value in evaluator.of(owner)]
            case "builtins.super", _ if (cls := call.scope.enclosing_class) is not None:
                method = next(scope for scope in call.scope.chain() if scope.owner)
                receivers = evaluator.lookup(next(iter(method.formals), ""), call, invocation.frame)
                return [Super(cls, receiver) for receiver in receivers]
            case ("typing.cast" | "typing_extensions.cast", [_, value]):
                return evaluator.of(value)
            case name, [key, *_] if name in _IMPORTERS and (dotted := self.text(key)):
                relative = dotted.lstrip(".")
                return [evaluator.module_named(relative, call, len(dotted) - len(relative))]
        return ()

    def first_arguments(self, value: Value, *makers: str) -> list[Value]:
        """What the value was made from, if one of these made it."""
        if not isinstance(value, Result):
            return []
        invocations = self.invocations(value.call, value.frame)
        given = (i.positional[0] for i in invocations if i.name in makers and i.positional)
        return [argument for operand in given for argument in self._evaluator.of(operand)]

    def referents(self, value: Value) -> list[Value]:
        """What calling a weak reference gives."""
        return self.first_arguments(value, *WEAK_REFERENCES)

    def id_subject(self, value: Value) -> Operand | None:
        """The `x` of `id(x)`."""
        if isinstance(value, Derived) and isinstance(value.expression, Call):
            invocations = self.invocations(value.expression, value.frame)
            return next((i.argument(0) for i in invocations if i.name == "builtins.id"), None)
        return None

    def text(self, operand: Operand | None) -> str | None:
        """The string, if that is all that the operand can be."""
        value = self.literal(operand)
        return value.value if value and isinstance(value.value, str) else None

    def literal(self, operand: Operand | None) -> Literal | None:
        if operand is None or isinstance(operand.expression, Call | nodes.Operation):
            return None
        values = self._evaluator.of(operand)
        if len(values) == 1 and isinstance(values[0], Variable) and _is_constant(values[0]):
            values = self._evaluator.objects.origins(values[0])
        return values[0] if len(values) == 1 and isinstance(values[0], Literal) else None


def _is_constant(variable: Variable) -> bool:
    """Its file assigns it only once."""
    scope, name = variable.scope, variable.name
    later = scope.file.global_stores if scope.kind == "module" else scope.file.attribute_stores
    return len(scope.bindings.get(name, ())) == 1 and not later(name)
