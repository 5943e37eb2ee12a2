"""Which parameter each argument fills."""

from lintlife.python.values.kinds import Frame, Function, Operand, Packed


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
