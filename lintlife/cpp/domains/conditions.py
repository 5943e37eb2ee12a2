"""What a path knows of the conditions that a function tests more than once."""

from collections import Counter
from collections.abc import Callable

from lintlife.cpp.syntax.constructs import Call, Variable
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Graph, Kind

Known = frozenset[tuple[str, bool]]

_MOST_TRACKED = 6


class Conditions:
    """Follows only those that decide whether something which `matters` runs."""

    def __init__(self, graph: Graph[Node], matters: Callable[[Node], bool]) -> None:
        tests = dict.fromkeys(n.syntax for n in graph.nodes if n.kind is Kind.TEST and n.syntax)
        counts = Counter(_reading(test)[0] for test in tests)
        deciding = (_reading(test)[0] for test in tests if matters(decided_by(test)))
        tracked = [key for key in dict.fromkeys(deciding) if counts[key] > 1 or key.isidentifier()]
        self._words = {key: set(WORD.findall(key)) for key in tracked[:_MOST_TRACKED]}

    def assuming(self, known: Known, test: Node, outcome: bool) -> Known | None:
        """None if the path cannot go that way."""
        key, is_positive = _reading(test)
        if key not in self._words:
            return known
        return (
            None
            if (key, outcome != is_positive) in known
            else known | {(key, outcome == is_positive)}
        )

    def after(self, known: Known, node: Node, is_never_null: Callable[[Call], bool]) -> Known:
        """Once a node has been evaluated."""
        target: Node | None = node
        value = next(iter(node.arguments), None) if isinstance(node, Variable) else None
        if node.kind in ("assignment_expression", "update_expression") or node.operator == "&":
            target = node.child() if node.kind != "binary_expression" else None
            value = node.field("right") if node.operator == "=" else None
        elif not isinstance(node, Variable):
            return known
        if target is None or not self._words:
            return known
        word, key = target.last_name.text, _text(target)
        known = frozenset(fact for fact in known if word not in self._words[fact[0]])
        if value and key in self._words:
            if (number := value.bare.integer) is not None:
                return known | {(key, bool(number))}
            if isinstance(call := value.bare, Call) and is_never_null(call):
                return known | {(key, True)}
        return known


def _text(node: Node) -> str:
    return "".join(node.bare.text.split())


def _reading(test: Node) -> tuple[str, bool]:
    """`x != 0` and `x == NULL` both ask about `x`."""
    if test.kind == "binary_expression" and test.operator in ("==", "!="):
        left, right = test.children[0], test.children[-1]
        if 0 in (left.bare.integer, right.bare.integer):
            return _text(right if left.bare.integer == 0 else left), test.operator == "!="
        return f"{_text(left)}=={_text(right)}", test.operator == "=="
    return _text(test), True


def is_loop_test(test: Node) -> bool:
    return test.kind == "for_range_loop" or decided_by(test).kind in (
        "for_statement",
        "while_statement",
    )


def decided_by(test: Node) -> Node:
    around = (
        n
        for n in test.ancestors()
        if n.kind.endswith("statement") or n.kind == "conditional_expression"
    )
    return next(around, test)
