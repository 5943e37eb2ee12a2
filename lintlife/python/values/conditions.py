"""Which branches of a helper the arguments of one call rule out, and which they make certain.

    def subscribe(callback):
        if inspect.ismethod(callback):
            callback = weakref.WeakMethod(callback)
        LISTENERS.append(callback)

For `subscribe(self.redraw)` the branch is certain, so the list never gets the bound method.

A test is decided only if every value that it may see agrees. In a function that is looked at by
itself, with no caller, nothing is decided.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Block, Call, Expression, Node, Reach, constant_in
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    External,
    Frame,
    Function,
    Literal,
    Method,
    Receiver,
    Result,
    Value,
    Values,
)
from lintlife.python.values.memo import Circles

Truth = bool | None  # None if it may be either

_TESTS_OF_KIND = ("ismethod", "isfunction", "isinstance", "hasattr")
_OF_METHODS = ("__self__", "__func__")


class Conditions:
    def __init__(self, evaluate: Callable[[Expression, Frame], Values], circles: Circles) -> None:
        self._evaluate = evaluate
        self._circles = circles
        self._entered: dict[tuple[Block, Frame], Truth] = {}

    def can_run(self, node: Node, frame: Frame) -> bool:
        if frame.caller is None or node.block.parent is None:
            return True
        return all(self._is_entered(block, frame) is not False for block in node.block.chain())

    def narrowed(self, reach: Reach, use: Node, frame: Frame) -> Reach:
        """Without the stores that cannot run, and those that a later one is sure to replace."""
        if frame.caller is None or len(reach.stores) + reach.from_start < 2:
            return reach
        stores = [store for store in reach.stores if self.can_run(store, frame)]
        around = set(use.block.chain())
        for store in (s for s in stores if s.order < use.order):
            own = [block for block in store.block.chain() if block not in around]
            if own and all(self._is_entered(block, frame) for block in own):
                return Reach([s for s in stores if s.order >= store.order], from_start=False)
        return Reach(stores, reach.from_start)

    def _is_entered(self, block: Block, frame: Frame) -> Truth:
        """Once the block around it is."""
        if block.kind not in ("if", "after", "try", "except"):
            return None
        if (key := (block, frame)) in self._entered:
            return self._entered[key]
        return self._circles.answer(key, lambda: self._decide(*key), self._entered, None)

    def _decide(self, block: Block, frame: Frame) -> Truth:
        if block.kind in ("try", "except"):
            return block.kind == "try" if self._cannot_fail(block.siblings[0], frame) else None
        truth = self._truth(block.test, frame) if block.test else None
        return None if truth is None else truth == block.holds

    def _cannot_fail(self, tried: Block, frame: Frame) -> bool:
        """`try: WeakMethod(callback)` is another way to ask whether it is a method."""
        if "WeakMethod" not in frame.scope.attributes and "WeakMethod" not in frame.scope.reads:
            return False
        calls = [call for call in frame.scope.calls if call.block.is_inside(tried)]
        return bool(calls) and all(
            call.name == "WeakMethod"
            and call.arguments
            and self._agreed(_is_method, call.arguments[0].value, frame)
            for call in calls
        )

    def _truth(self, test: Expression, frame: Frame) -> Truth:
        match test:
            case nodes.Operation("Not", [operand]):
                return _negated(self._truth(operand, frame))
            case nodes.Operation("Is" | "Equal", [left, right]):
                return self._are_same(left, right, frame)
            case nodes.Operation("IsNot" | "NotEqual", [left, right]):
                return _negated(self._are_same(left, right, frame))
            case nodes.Choice("and" | "or" as operator, options):
                truths = [self._truth(option, frame) for option in options]
                decisive = operator == "or"
                return decisive if decisive in truths else None if None in truths else not decisive
            case Call() if test.name in _TESTS_OF_KIND and test.arguments:
                return self._is_of_kind(test, frame)
        constant = _constant(test, frame)
        return bool(constant.value) if constant else None

    def _are_same(self, left: Expression, right: Expression, frame: Frame) -> Truth:
        one, other = _constant(left, frame), _constant(right, frame)
        if one and other:
            return one == other
        if other == Literal(None) and isinstance(left, nodes.Name | Call):
            return False if self._agreed(self._is_object, left, frame) else None
        return None

    def _is_of_kind(self, test: Call, frame: Frame) -> Truth:
        subject, *rest = (argument.value for argument in test.arguments)
        is_method = self._agreed(_is_method, subject, frame)
        match self._evaluate(test.function, frame), rest:
            case [External("inspect.ismethod")], []:
                return is_method
            case [External("inspect.isfunction")], []:
                return _negated(is_method)
            case [External("builtins.hasattr")], [name] if constant_in(name) in _OF_METHODS:
                return is_method
            case [External("builtins.isinstance")], [kind]:
                if self._evaluate(kind, frame) == (External("types.MethodType"),):
                    return is_method
        return None

    def _agreed(self, ask: Callable[[Value], Truth], subject: Expression, frame: Frame) -> Truth:
        return _unanimous(map(ask, self._values(subject, frame)))

    def _values(self, subject: Expression, frame: Frame) -> Values:
        """Of a variable, or of `getattr(callback, "__self__", None)`. No callee is looked up."""
        is_fetched = isinstance(subject, Call) and subject.name == "getattr"
        is_local = isinstance(subject, nodes.Name) and subject.scope.binder_of(subject.key).parent
        is_near = is_fetched or (is_local and not _is_result_of_function(subject, frame))
        return self._evaluate(subject, frame) if is_near else ()

    def _is_object(self, value: Value) -> Truth:
        if isinstance(value, Result):
            callees = self._evaluate(value.call.function, value.frame)
            return _unanimous(isinstance(callee, ClassObject) for callee in callees) or None
        return isinstance(value, Receiver | Function | Method | ClassObject | Container) or None


def _is_result_of_function(expression: Expression, frame: Frame) -> bool:
    """To follow it for a mere test would visit much of a project."""
    pending, seen = [(expression, frame)], set()
    for written, at in pending:
        if isinstance(written, nodes.Name) and (written.key, at) not in seen:
            seen.add((written.key, at))
            pending += ((s.value, at) for s in at.scope.bindings.get(written.key, ()) if s.value)
            given = at.arguments.get(written.key)
            pending += [(given.expression, given.frame)] if given and given.expression else []
        elif isinstance(written, Call):
            if written.name != "getattr" and not written.name.lstrip("_")[:1].isupper():
                return True
        elif not isinstance(written, nodes.Display):
            pending += ((part, at) for part in written.parts())
    return False


def _is_method(value: Value) -> Truth:
    """True for a bound method, and False for a plain function."""
    return True if isinstance(value, Method) else False if isinstance(value, Function) else None


def _unanimous(truths: Iterable[Truth]) -> Truth:
    distinct = set(truths)
    return distinct.pop() if len(distinct) == 1 else None


def _negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def _constant(expression: Expression, frame: Frame) -> Literal | None:
    if isinstance(expression, nodes.Constant):
        return Literal(expression.value)
    if not isinstance(expression, nodes.Name) or expression.key not in frame.arguments:
        return None
    if _may_be_rebound(expression):
        return None
    operand = frame.arguments[expression.key]
    return _constant(operand.expression, operand.frame) if operand.expression else None


def _may_be_rebound(use: nodes.Name) -> bool:
    stores = use.scope.bindings.get(use.key, ())
    is_looped = any(block.kind == "loop" for store in stores for block in store.block.chain())
    return is_looped or any(store.order < use.order for store in stores)
