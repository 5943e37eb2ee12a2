"""Choosing among functions of one name, as far as the known types allow."""

from collections.abc import Sequence, Sized

from lintlife.cpp.syntax.constructs import Call, Function
from lintlife.cpp.types.model import Form, Type

_EXACT, _POSSIBLE, _IMPOSSIBLE = 0, 1, 100


def with_arity(functions: list[Function], given: Sized) -> list[Function]:
    def accepts(function: Function) -> bool:
        parameters = function.parameters
        if "..." in function.prepared.text[function.name.stop : _head_stop(function)]:
            return len(parameters) - 1 <= len(given)
        return sum(p.initializer is None for p in parameters) <= len(given) <= len(parameters)

    # Defaults may stand on a declaration elsewhere.
    longer = [f for f in functions if len(f.parameters) > len(given) > 0]
    return list(filter(accepts, functions)) or longer


def _head_stop(function: Function) -> int:
    return (function.field("declarator") or function.name).stop


def best_matches(declared: Sequence[Sequence[Type]], given: Sequence[Type]) -> list[int]:
    """The positions of those parameter lists that no other fits better."""
    costs = [sum(map(_cost, parameters, given)) for parameters in declared]
    return [index for index, cost in enumerate(costs) if cost == min(costs)]


def _cost(parameter: Type, argument: Type) -> int:
    parameter, argument = parameter.value, argument.value
    if (not argument.name and argument.form is Form.UNKNOWN) or Form.GENERIC in (
        parameter.form,
        argument.form,
    ):
        return _POSSIBLE
    if parameter.form is argument.form is Form.POINTER:
        return min(_cost(parameter.arguments[0], argument.arguments[0]), _POSSIBLE + 1)
    if parameter.form is argument.form and any(
        parameter.name == t.name for t in argument.lineage()
    ):
        pairs = zip(parameter.arguments, argument.arguments, strict=False)
        return _POSSIBLE if any(one.name != other.name for one, other in pairs) else _EXACT
    if parameter.form is argument.form is Form.PLAIN:
        return _POSSIBLE
    converts = {parameter.form, argument.form} & {Form.CLASS, Form.UNKNOWN}
    return _POSSIBLE + 1 if converts else _IMPOSSIBLE


def deduce(parameter: Type, argument: Type) -> dict[str, Type]:
    """The template parameters that an argument fixes."""
    parameter = parameter.value
    if parameter.form is Form.GENERIC:
        return {parameter.name: argument}
    if (parameter.form, parameter.name) != (argument.form, argument.name):
        return {}
    inner = map(deduce, parameter.arguments, argument.arguments)
    return {name: found for bound in inner for name, found in bound.items()}


def same_parameters(prototype: Function, definitions: list[Function]) -> Function | None:
    def spelled(function: Function) -> list[tuple[str, bool]]:
        return [
            (p.type.last_name.text if p.type else "", p.is_indirect) for p in function.parameters
        ]

    wanted = spelled(prototype)
    fitting = [function for function in definitions if len(function.parameters) == len(wanted)]
    return min(fitting, key=lambda function: spelled(function) != wanted, default=None)


def is_specialised(call: Call) -> bool:
    """Whether a template's arguments choose the class in which its callee lies."""
    name = call.callee
    while (inner := name.field("name")) and inner.kind == "qualified_identifier":
        name = inner
    return (scope := name.field("scope")) is not None and scope.kind == "template_type"
