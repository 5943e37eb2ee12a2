"""What one step of a function evaluates, and in which order."""

from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.syntax.nodes import Node

_UNEVALUATED = ("sizeof_expression", "alignof_expression", "decltype", "type_descriptor")


def branches(node: Node) -> bool:
    """Whether its operands are steps of their own."""
    if node.kind == "binary_expression":
        return node.operator in ("&&", "||")
    return node.kind in ("conditional_expression", "compound_statement")


def operands(node: Node) -> list[Node]:
    """What is evaluated before it, within the same step."""
    if isinstance(node, Variable):
        return node.arguments
    if node.kind == "lambda_expression":
        return [captures] if (captures := node.field("captures")) else []
    if node.kind in ("case_statement", "for_range_loop", "catch_clause", "function_definition"):
        return []
    if node.kind in _UNEVALUATED or branches(node):
        return []
    return node.children[::-1] if node.kind == "assignment_expression" else node.children


def evaluated(step: Node) -> list[Node]:
    """All that a step or test evaluates itself, operands first."""
    found, waiting = [], [step]
    while waiting:
        found.append(waiting.pop())
        waiting += operands(found[-1])
    return found[::-1]
