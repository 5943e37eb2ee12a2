"""What a path knows of conditions that are constant, or are tested more than once."""

from collections import Counter
from collections.abc import Callable

from lintlife.cpp.syntax.constructs import Call, Variable
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.grammar import BINARY
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Graph, Kind

Known = frozenset[tuple[str, bool]]
Constants = frozenset[tuple[str, int]]  # parameters, with the values that a call gives them

NO_CONSTANTS: Constants = frozenset()
_MOST_TRACKED = 6


class Conditions:
    """Follows only those that decide whether something which `matters` runs."""

    def __init__(
        self,
        graph: Graph[Node],
        matters: Callable[[Node], bool],
        constants: Constants = NO_CONSTANTS,
    ) -> None:
        self._constants = dict(constants)
        tests = dict.fromkeys(n.syntax for n in graph.nodes if n.kind is Kind.TEST and n.syntax)
        counts = Counter(_reading(test)[0] for test in tests)
        deciding = (_reading(test)[0] for test in tests if matters(decided_by(test)))
        tracked = [key for key in dict.fromkeys(deciding) if counts[key] > 1 or key.isidentifier()]
        self._words = {key: set(WORD.findall(key)) for key in tracked[:_MOST_TRACKED]}

    def assuming(self, known: Known, test: Node, outcome: bool) -> Known | None:
        """None if the path cannot go that way."""
        if self._constants and (value := self._value(test)) is not None:
            return known if bool(value) == outcome else None
        key, is_positive = _reading(test)
        if key not in self._words:
            return known
        return (
            None
            if (key, outcome != is_positive) in known
            else known | {(key, outcome == is_positive)}
        )

    def _value(self, expression: Node) -> int | None:
        node = expression.bare
        operands, sign = [node.field("left"), node.field("right")], node.operator
        if node.kind == "case_statement":
            switch = next((n for n in node.ancestors() if n.kind == "switch_statement"), node)
            clause = switch.field("condition")
            operands, sign = [clause and clause.field("value"), node.field("value")], "=="
        elif node.kind != "binary_expression":
            return self._constants.get(node.text, node.integer)
        left, right = (self._value(operand) if operand else None for operand in operands)
        if left is None or right is None or sign not in BINARY:
            return None
        return BINARY[sign](left, right)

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


def subject_of(test: Node) -> tuple[Node, bool]:
    """`x != 0` and `x == NULL` both ask about `x`. With whether a true test means a true `x`."""
    if test.kind == "binary_expression" and test.operator in ("==", "!="):
        left, right = test.children[0].bare, test.children[-1].bare
        if 0 in (left.integer, right.integer):
            return right if left.integer == 0 else left, test.operator == "!="
    return test.bare, True


def _reading(test: Node) -> tuple[str, bool]:
    subject, is_positive = subject_of(test)
    if subject == test and test.operator in ("==", "!="):
        return f"{_text(test.children[0])}=={_text(test.children[-1])}", test.operator == "=="
    return _text(subject), is_positive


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
