"""Shapes of expressions and statements that every analysis looks through."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.cpp.syntax.constructs import Call, Function, Variable, variables_of
from lintlife.cpp.syntax.nodes import Node, Stretch

# Functions of the standard library that give back their argument.
_IDENTITIES = ("move", "forward", "ref", "cref", "launder", "as_const")
_LISTS = ("argument_list", "initializer_list")


class Assignment(NamedTuple):
    site: Node
    target: Node
    value: Node


def unwrapped(expression: Node) -> Node:
    """Without parentheses, casts, `std::move` and unary plus."""
    while True:
        node = expression.bare
        if isinstance(node, Call) and node.identifier in _IDENTITIES and len(node.arguments) == 1:
            if node.receiver is None and node.qualifier in ("", "std"):
                node = node.arguments[0]
        elif node.kind == "unary_expression" and node.operator == "+":
            node = node.children[0]
        if node is expression:
            return node
        expression = node


def object_of(expression: Node) -> Node:
    """Without `&` and `*` too."""
    node = unwrapped(expression)
    while node.kind == "pointer_expression" and (inner := node.child()):
        node = unwrapped(inner)
    return node


def assignments(inside: Node, *, lambdas: bool = True) -> Iterator[Assignment]:
    """The plain ones, with `=`."""
    for node in inside.find("assignment_expression", lambdas=lambdas):
        target, value = node.field("left"), node.field("right")
        if target and value and node.operator == "=":
            yield Assignment(node, target, value)


def returned(function: Function) -> list[Node]:
    values = (statement.child() for statement in function.find("return_statement", lambdas=False))
    return [value for value in values if value]


def calls_in(node: Node) -> list[Call]:
    """Itself, and those in its lambdas too."""
    found = (node, *node.find("call_expression", "compound_literal_expression"))
    return [call for call in found if isinstance(call, Call)]


def head(invocation: Node) -> Node | Stretch:
    """A call from its name on, since a chain of calls can be pages long."""
    return invocation.name.through(invocation) if isinstance(invocation, Call) else invocation


def arguments_of(invocation: Node) -> list[Node]:
    """Of a call, a `new`, a variable's declaration, a member's initialiser or a braced list."""
    if isinstance(invocation, Call | Variable):
        return invocation.arguments
    given = invocation.field("arguments") if invocation.kind == "new_expression" else invocation
    if invocation.kind == "field_initializer":
        given = invocation.child(*_LISTS)
    return given.children if given and given.kind in _LISTS else []


def declared_by(node: Node) -> Variable | None:
    """The variable that a declarator, or the initialiser directly after one, belongs to."""
    for outer in node.ancestors():
        if outer.kind in ("declaration", "field_declaration"):
            found = variables_of(outer, in_function=True)
            return next((v for v in reversed(found) if v.start < node.stop), None)
        if not outer.kind.endswith("declarator"):
            break
    return None


def consumer(argument: Node) -> tuple[Node, int] | None:
    """The invocation that is given a value, and the value's position."""
    listed = argument.parent
    if listed and listed.kind == "parameter_declaration":  # `T x(a)`
        listed = listed.parent
    elif listed is None or listed.kind not in _LISTS:
        return None
    if listed is None or (outer := listed.parent) is None:
        return None
    index = sum(child.stop <= argument.start for child in listed.children)
    if isinstance(outer, Call) or outer.kind in ("new_expression", "field_initializer"):
        return outer, index
    taker = declared_by(listed) or (listed if listed.kind == "initializer_list" else None)
    return (taker, index) if taker else None


def outermost(value: Node) -> Node:
    """The value with all that `unwrapped` would take off."""
    inner = unwrapped(value)
    for outer in value.ancestors():
        if outer.kind != "argument_list":
            if unwrapped(outer) != inner:
                break
            value = outer
    return value


def statement_around(node: Node) -> Node:
    around = (n for n in (node, *node.ancestors()) if n.kind.endswith(("statement", "declaration")))
    return next(around, node)
