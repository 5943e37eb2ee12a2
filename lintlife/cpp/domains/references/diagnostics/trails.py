"""The moves of a path, as the steps of a trail."""

from collections.abc import Sequence
from typing import Any

from lintlife.core.evidence import Step, Trail
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import Move

EXITS = {"return_statement": "returns", "throw_statement": "throws"}
_JUMPS = {
    "break_statement": "breaks out",
    "continue_statement": "skips the rest of the loop",
}
_LONGEST_PATH = 8


def branches_in(moves: Sequence[Move[Node, Any]]) -> Trail:
    return tuple(filter(None, map(_branch, moves)))[-_LONGEST_PATH:]


def _branch(move: Move[Node, Any]) -> Step | None:
    syntax = move.node.syntax
    if syntax is None or move.node.kind is Kind.LEAVE:
        return None
    if move.way is Way.RAISE:
        return None if syntax.kind in EXITS else Step(syntax, f"if `{syntax}` throws")
    if syntax.kind == "case_statement":
        is_taken = move.way is Way.TRUE
        value = syntax.field("value")
        label = f"takes the case `{value}`" if value else "takes the default case"
        return Step(value or syntax, label) if is_taken else None
    if syntax.kind in ("for_range_loop", "catch_clause", "function_definition"):
        return None
    if move.node.kind is Kind.TEST:
        return Step(syntax, _outcome(syntax, move.way))
    if syntax.kind == "goto_statement":
        return Step(syntax, f"jumps to `{syntax.field('label') or syntax}`")
    return Step(syntax, _JUMPS[syntax.kind]) if syntax.kind in _JUMPS else None


def _outcome(test: Node, way: Way) -> str:
    subject = f"`{test}`"
    if test.kind == "binary_expression" and test.operator[:1] in "=!<>":
        return f"{subject} is {way}"
    return f"{subject} is not zero" if way is Way.TRUE else f"{subject} is zero"
