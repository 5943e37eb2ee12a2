"""Whether a call hands over a callable or the instance. Only such calls are followed into helpers.

Resolving a callee means parsing its module, so the spelling of an argument is asked first.
"""

from __future__ import annotations

from lintlife.core.names import listed
from lintlife.python.heap.changes import is_mutation
from lintlife.python.heap.events import Event
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Use
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    Frame,
    Function,
    Member,
    Method,
    Packed,
    Receiver,
    Result,
    Value,
)


class Handover:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._answers: dict[tuple[Expression, Frame, bool], bool] = {}
        self._spellings: dict[tuple[Expression, bool], bool] = {}

    def follows(self, call: Call, frame: Frame) -> bool:
        if isinstance(call.function, nodes.Attribute) and _is_own_container(call.function.base):
            return False
        is_statement = call.use is Use.DISCARDED
        values = [argument.value for argument in call.arguments]
        names = {value.key for value in values if isinstance(value, nodes.Name)}
        owners = {getattr(v.base, "key", "") for v in values if isinstance(v, nodes.Attribute)}
        is_pair = (
            is_statement and frame.caller is None and not names.isdisjoint(owners)
        )  # `f(x, x.m)`
        return is_pair or any(self.carries(value, frame, is_statement) for value in values)

    def stores(self, event: Event) -> bool:
        """Whether an event may store what is being followed."""
        node = event.node
        if isinstance(node, nodes.Assign) and node.value and not _is_local(node.target):
            owner, *keys = node.target.parts() or [node.target]
            is_field = (
                isinstance(node.target, nodes.Attribute)
                and is_receiver(owner)
                and node.scope.takes_instance
            )
            if _is_own_container(owner) or (
                is_field and event.frame.caller is None and not node.operator
            ):
                return False
            return any(self.carries(part, event.frame) for part in (node.value, *keys))
        return isinstance(node, Call) and self.follows(node, event.frame)

    def involves_instance(self, call: Call, frame: Frame) -> bool:
        """A method call on the instance, a store, or a call that is given the instance."""
        on_instance = isinstance(call.function, nodes.Attribute) and is_receiver(call.function.base)
        return (
            on_instance
            or is_mutation(call)
            or any(_mentions_instance(a.value, frame) for a in call.arguments)
        )

    def carries(self, expression: Expression, frame: Frame, eagerly: bool = True) -> bool:
        """With `eagerly`, the result of any call and any attribute of a local is looked into."""
        key = expression, frame, eagerly
        if key not in self._answers:
            self._answers[key] = False
            if frame.caller:
                self._answers[key] = self._passes_on(expression, frame)
            elif self._looks_callable(expression, eagerly):
                self._answers[key] = any(
                    map(self._is_tracked, self._evaluator.evaluate(expression, frame))
                )
        return self._answers[key]

    def _passes_on(self, expression: Expression, frame: Frame) -> bool:
        """In a helper, only what its caller handed over matters: it answers for the rest itself."""
        match expression:
            case nodes.Name(key=key):
                binder: Frame | None = frame
                while binder and binder.scope is not expression.scope.binder_of(key):
                    binder = binder.outer
                if binder is None or binder.scope.kind != "function":
                    return False
                if binder.caller is None:
                    return self.carries(expression, binder)
                given = binder.arguments.get(key)
                operands = (
                    [o for _, o in given.known.operands]
                    if given and isinstance(given.known, Packed)
                    else [given]
                )
                values = (store.value for store in binder.scope.bindings.get(key, ()))
                return any(
                    o and o.expression and self.carries(o.expression, o.frame) for o in operands
                ) or any(value and self.carries(value, binder) for value in values)
            case nodes.Definition(defined):
                reads = (r[0] for scope in defined.descendants() for r in scope.reads.values())
                free = [
                    read for read in reads if read.scope.binder_of(read.key) in frame.scope.chain()
                ]
                defaults = filter(None, (formal.default for formal in defined.formals.values()))
                return any(self.carries(part, frame) for part in (*free, *defaults))
            case nodes.Call(arguments=arguments):
                return any(self.carries(argument.value, frame) for argument in arguments)
            case nodes.Attribute(base, name):
                if not self.carries(base, frame):
                    return False
                found = self._evaluator.evaluate(expression, frame)
                return name == "__self__" or any(isinstance(value, Method) for value in found)
            case nodes.Display() | nodes.Choice() | nodes.Element():
                return any(self.carries(part, frame) for part in expression.parts())
        return False

    def _is_tracked(self, value: Value, depth: int = 0) -> bool:
        evaluator = self._evaluator
        match value:
            case Function(scope):
                return scope.is_local
            case Method(receiver):
                return not isinstance(receiver, ClassObject)
            case Receiver():
                return True
            case Member(base) if depth < 2:
                origins = evaluator.objects.origins(value)
                is_unseen = not origins and isinstance(base, Result | Receiver)
                return is_unseen or any(self._is_tracked(origin, depth + 1) for origin in origins)
            case Container() | Packed() if depth < 2:
                return any(
                    self._is_tracked(inner, depth + 1) for inner in evaluator.elements(value)
                )
            case Result(call, frame):
                if any(
                    listed(name, evaluator.facts.holding_calls)
                    for name in evaluator.objects.makers(value)
                ):
                    return True
                given = (
                    v
                    for a in call.arguments
                    if self._looks_callable(a.value, False)
                    for v in evaluator.evaluate(a.value, frame)
                )
                cls = evaluator.objects.class_of(value)
                is_callable = (
                    cls is not None and evaluator.objects.definer(cls, "__call__") is not None
                )
                is_wrapper = cls is not None or isinstance(call.function, Call)
                return is_callable or (
                    is_wrapper and depth < 2 and any(self._is_tracked(v, depth + 1) for v in given)
                )
        return False

    def _looks_callable(self, expression: Expression | None, eagerly: bool) -> bool:
        if expression is None or isinstance(expression, nodes.Constant):
            return False
        key = expression, eagerly
        if key not in self._spellings:
            self._spellings[key] = False
            self._spellings[key] = self._read_spelling(expression, eagerly)
        return self._spellings[key]

    def _read_spelling(self, expression: Expression, eagerly: bool) -> bool:
        match expression:
            case nodes.Definition(defined):
                return defined.is_local
            case nodes.Name(key=key) if _is_local(expression):
                stores = expression.scope.binder_of(key).bindings.get(key, ())
                return is_receiver(expression) or any(
                    self._looks_callable(s.value, eagerly) for s in stores
                )
            case nodes.Attribute(base, name) if is_receiver(base):
                stores = expression.scope.file.attribute_stores(name)
                return not stores or any(self._looks_callable(s.value, False) for s in stores)
            case nodes.Attribute(base):
                return eagerly and _is_local(base)
            case nodes.Call(function, arguments):
                on_instance = isinstance(function, nodes.Attribute) and is_receiver(function.base)
                if _is_local(function) or (
                    eagerly and (on_instance or any(_is_local(a.value) for a in arguments))
                ):
                    return True
                return expression.name == "partial" or any(
                    self._looks_callable(a.value, eagerly) for a in arguments
                )
            case nodes.Display() | nodes.Choice() | nodes.Element() | nodes.Suspend():
                return any(self._looks_callable(part, eagerly) for part in expression.parts())
            case nodes.Operation("Add" | "BitOr", operands):
                return any(
                    isinstance(o, nodes.Display) and self._looks_callable(o, eagerly)
                    for o in operands
                )
        return False


def is_receiver(expression: Expression) -> bool:
    if not isinstance(expression, nodes.Name):
        return False
    binder = expression.scope.binder_of(expression.key)
    return binder.owner is not None and expression.key == next(iter(binder.formals), None)


def _mentions_instance(expression: Expression, frame: Frame) -> bool:
    parts = expression.parts() if isinstance(expression, nodes.Display) else [expression]
    for part in parts:
        given = frame.arguments.get(part.key) if isinstance(part, nodes.Name) else None
        if given and given.expression:
            if _mentions_instance(given.expression, given.frame):
                return True
        elif isinstance(given.known, Receiver) if given else is_receiver(part):
            return True
    return False


def _is_own_container(expression: Expression) -> bool:
    """A local that is only ever a list, set or dict written out in the same function."""
    if not isinstance(expression, nodes.Name) or expression.key in expression.scope.formals:
        return False
    stores = expression.scope.bindings.get(expression.key) if _is_local(expression) else None
    return bool(stores) and all(isinstance(store.value, nodes.Display) for store in stores or ())


def _is_local(expression: Expression) -> bool:
    return (
        isinstance(expression, nodes.Name)
        and expression.scope.binder_of(expression.key).kind == "function"
    )
