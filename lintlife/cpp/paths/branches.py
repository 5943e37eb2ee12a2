"""The shape of an `if` statement and its tests."""

from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.syntax.nodes import Node

_JUMPS = ("return", "goto", "throw", "break", "continue")
_CHOICES = ("case_statement", "if_statement")


def plain(test: Term, is_true: bool) -> tuple[Term, bool]:
    """`p`, `!p`, `p == 0` and `p != 0` all ask about `p`."""
    if test.op is Op.NOT:
        return plain(test.parts[0], not is_true)
    if test.op is Op.COMPARE and test.name in ("==", "!="):
        for subject, other in (test.parts, test.parts[::-1]):
            if other.op is Op.CONSTANT and not other.number:
                return plain(subject, is_true == (test.name == "!="))
    return test, is_true


def statement_around(node: Node) -> Node | None:
    return next(
        (n for n in node.ancestors() if n.kind.endswith(("_statement", "declaration"))), None
    )


def if_around(test: Node) -> Node | None:
    """The one whose condition it is a part of."""
    statement = statement_around(test)
    return statement if statement and statement.kind == "if_statement" else None


def is_past_named_cases(node: Node) -> bool:
    """Whether it is the default of a switch over named values, which no input need reach."""
    case = next((n for n in node.ancestors() if n.kind in _CHOICES), None)
    if not (case and case.kind == "case_statement" and case.parent) or case.field("value"):
        return False
    values = filter(None, (other.field("value") for other in case.parent.children))
    return all(value.kind.endswith("identifier") for value in values)


def ends_block(term: Term) -> bool:
    """Whether it is a statement of its own, and the last."""
    statement = term.node.parent if term.is_discarded else None
    return statement is not None and statement.raw.next_named_sibling is None


def arms_of(statement: Node) -> list[Node]:
    otherwise = statement.field("alternative")
    arms = (statement.field("consequence"), otherwise and otherwise.child())
    return list(filter(None, arms)) or [statement]


def statements_of(arm: Node) -> list[Node]:
    """Those that always run, through nested blocks and a macro's `do { } while (0)`."""
    if arm.kind == "do_statement" and (block := arm.field("body")):
        return statements_of(block)
    if arm.kind == "compound_statement":
        return [inner for child in arm.children for inner in statements_of(child)]
    return [arm]


def leaves(arm: Node) -> bool:
    return any(statement.kind.startswith(_JUMPS) for statement in statements_of(arm))


def decided_by(test: Node) -> Node:
    """The statement or conditional expression whose course it decides."""
    kinds = ("statement", "conditional_expression")
    return next((outer for outer in test.ancestors() if outer.kind.endswith(kinds)), test)


def is_loop_test(test: Node) -> bool:
    loops = ("for_statement", "while_statement", "do_statement")
    return test.kind == "for_range_loop" or decided_by(test).kind in loops
