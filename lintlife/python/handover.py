"""Whether a call may hand over a callable or the instance, judged from its own file.

Following a call means parsing the callee's module, so only these calls are followed.
"""

from lintlife.python import syntax
from lintlife.python.changes import is_mutation
from lintlife.python.syntax import Call, Expression, Use
from lintlife.python.values import Frame, Packed

_DEPTH = 4


def hands_over(call: Call, frame: Frame) -> bool:
    is_statement = call.use is Use.DISCARDED
    return any(may_hold(argument.value, frame, is_statement) for argument in call.arguments)


def involves_instance(call: Call, frame: Frame) -> bool:
    """A method call on the instance, a store, or a call that is given the instance."""
    on_instance = isinstance(call.function, syntax.Attribute) and is_receiver(call.function.base)
    return (
        on_instance
        or is_mutation(call)
        or any(may_hold(a.value, frame, False) for a in call.arguments)
    )


def may_hold(expression: Expression, frame: Frame, eagerly: bool = True, depth: int = 0) -> bool:
    """With `eagerly`, the result of any call and any attribute of a local may be a callable."""

    def inner(part: Expression | None, home: Frame = frame) -> bool:
        return part is not None and depth < _DEPTH and may_hold(part, home, eagerly, depth + 1)

    match expression:
        case syntax.Definition(defined):
            return defined.is_local
        case syntax.Name(key=key):
            binder = expression.scope.binder_of(key)
            if binder.kind != "function":
                return False
            if binder is frame.scope and (operand := frame.arguments.get(key)):
                if isinstance(operand.known, Packed):
                    return any(inner(o.expression, o.frame) for _, o in operand.known.operands)
                return operand.known is not None or inner(operand.expression, operand.frame)
            stores = binder.bindings.get(key, ())
            return is_receiver(expression) or any(inner(store.value) for store in stores)
        case syntax.Attribute(base, name):
            if is_receiver(base):
                stores = expression.scope.file.attribute_stores.get(name, ())
                return not stores or any(_is_callable_literal(store.value) for store in stores)
            return eagerly and _is_local(base)
        case syntax.Call(function, arguments):
            if isinstance(function, syntax.Attribute) and is_receiver(function.base):
                return eagerly
            if eagerly and any(_is_local(argument.value) for argument in arguments):
                return True
            return (
                inner(function)
                if isinstance(function, syntax.Name) and _is_local(function)
                else (any(inner(argument.value) for argument in arguments))
            )
        case syntax.Display() | syntax.Choice() | syntax.Element() | syntax.Suspend():
            return any(map(inner, expression.parts()))
    return False


def is_receiver(expression: Expression) -> bool:
    if not isinstance(expression, syntax.Name):
        return False
    binder = expression.scope.binder_of(expression.key)
    return binder.owner is not None and expression.key == next(iter(binder.formals), None)


def _is_local(expression: Expression) -> bool:
    if isinstance(expression, syntax.Name):
        return expression.scope.binder_of(expression.key).kind == "function"
    return False


def _is_callable_literal(value: Expression | None) -> bool:
    if isinstance(value, Call):
        return any(_is_callable_literal(a.value) or is_receiver(a.value) for a in value.arguments)
    if isinstance(value, syntax.Name):
        stores = value.scope.bindings.get(value.key, ())
        return any(isinstance(store.value, syntax.Definition) for store in stores)
    is_method = isinstance(value, syntax.Attribute) and is_receiver(value.base)
    return is_method or isinstance(value, syntax.Definition)
