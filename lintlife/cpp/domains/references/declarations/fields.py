"""Which struct a field belongs to, so that namesakes in other structs are kept apart."""

from lintlife.cpp.paths.terms import type_name
from lintlife.cpp.syntax.constructs import Variable, function_around
from lintlife.cpp.syntax.nodes import Node

ANY_STRUCT = ""
_GENERIC = ("PyObject", "void", "auto")


def struct_of(member: Node) -> str:
    """Of `p->field`, by a cast of `p` or by its declaration. Else `ANY_STRUCT`."""
    base = member.field("argument")
    while base and base.kind == "parenthesized_expression":
        base = base.child()
    if base and base.kind == "cast_expression":
        descriptor = base.field("type")
        type_ = descriptor and descriptor.field("type")
        name = type_.last_name.text if type_ else ANY_STRUCT
        return ANY_STRUCT if name in _GENERIC else name
    return struct_behind(variable_named(base) if base else None)


def struct_behind(variable: Variable | None) -> str:
    name = type_name(variable) if variable else ANY_STRUCT
    return ANY_STRUCT if name in _GENERIC else name


def variable_named(name: Node) -> Variable | None:
    """The parameter or local that an identifier means, if it is one."""
    function = function_around(name) if name.kind == "identifier" else None
    variables = (*function.parameters, *function.locals) if function else ()
    earlier = (v for v in reversed(variables) if v.start <= name.start)
    return next((v for v in earlier if v.identifier == name.text), None)
