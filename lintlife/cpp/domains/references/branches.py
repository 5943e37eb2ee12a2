"""The shape of an `if` statement and its tests."""

from lintlife.cpp.domains.references.terms import Op, Term
from lintlife.cpp.syntax.nodes import Node

_JUMPS = ("return", "goto", "throw", "break", "continue")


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
