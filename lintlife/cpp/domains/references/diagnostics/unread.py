"""Whether a fault's path depends on code that does not parse."""

from collections.abc import Sequence
from typing import Any

from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.paths.terms import Op
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind
from lintlife.flow.solver import Move


def steering_unread(body: Body, moves: Sequence[Move[Node, Any]]) -> Node | None:
    """Unread code that the path tests, or that may have set a variable which it tests later."""
    setters: dict[str, Node] = {}
    for move in moves if body.function.unread else ():
        step = body.terms.get(move.node)
        terms = list(step.walk()) if step else []
        for part in (t for t in terms if t.op is Op.UNREAD and t.node in body.function.unread):
            if move.node.kind is Kind.TEST:
                return part.node
            assigned = (t.parts[0] for t in terms if t.op in (Op.ASSIGN, Op.DECLARE))
            setters |= {name.name: part.node for name in (*part.parts, *assigned)}
        tested = (t.name for t in terms if t.op in (Op.LOCAL, Op.GLOBAL) and t.name in setters)
        if move.node.kind is Kind.TEST and (name := next(tested, None)):
            return setters[name]
    return None
