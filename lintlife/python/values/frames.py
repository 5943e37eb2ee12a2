"""Which parameter each argument fills, and which branches literal arguments rule out."""

from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Expression, Node
from lintlife.python.values.kinds import Frame, Function, Literal, Operand, Packed


def bind(
    function: Function, positional: list[Operand], keywords: dict[str, Operand], caller: Frame
) -> dict[str, Operand]:
    bound: dict[str, Operand] = {}
    rest, named = list(positional), dict(keywords)
    # An argument of unknown length may fill any parameter.
    is_open = any(name.startswith("**") for name in named) or any(
        operand.expression and operand.known for operand in positional
    )
    for name, kind, default, _ in function.scope.formals.values():
        if kind == "*":
            bound[name], rest = Operand(None, caller, Packed(tuple((None, o) for o in rest))), []
        elif kind == "**":
            bound[name] = Operand(None, caller, Packed(tuple(named.items())))
        elif kind == "positional" and rest:
            bound[name] = rest.pop(0)
        elif name in named:
            bound[name] = named.pop(name)
        elif default and not is_open:
            bound[name] = Operand(default, function.outer)
        else:
            bound[name] = Operand(None, caller)
    return bound


def can_run(node: Node, frame: Frame) -> bool:
    """False under a condition that this frame's literal arguments rule out."""
    return frame.caller is None or _is_reachable(node.block, frame)


def _is_reachable(block: nodes.Block, frame: Frame) -> bool:
    if block not in frame.reachable:
        test = block.test if block.kind in ("if", "after") else None
        is_ruled_out = test is not None and _truth(test, frame) == (not block.holds)
        frame.reachable[block] = not is_ruled_out and (
            block.parent is None or _is_reachable(block.parent, frame)
        )
    return frame.reachable[block]


def _truth(test: Expression, frame: Frame) -> bool | None:
    match test:
        case nodes.Operation("Not", [operand]):
            inner = _truth(operand, frame)
            return None if inner is None else not inner
        case nodes.Operation("Is" | "Equal" | "IsNot" | "NotEqual" as operator, [left, right]):
            one, other = _constant(left, frame), _constant(right, frame)
            return (one == other) == (operator in ("Is", "Equal")) if one and other else None
        case nodes.Choice("and" | "or" as operator, options):
            truths = [_truth(option, frame) for option in options]
            decisive = operator == "or"
            return decisive if decisive in truths else None if None in truths else not decisive
    constant = _constant(test, frame)
    return bool(constant.value) if constant else None


def _constant(expression: Expression, frame: Frame) -> Literal | None:
    if isinstance(expression, nodes.Constant):
        return Literal(expression.value)
    if not isinstance(expression, nodes.Name) or expression.key not in frame.arguments:
        return None
    if expression.key in frame.scope.bindings:
        return None
    operand = frame.arguments[expression.key]
    return _constant(operand.expression, operand.frame) if operand.expression else None
