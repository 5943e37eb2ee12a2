"""The shape of an `if` statement."""

from lintlife.cpp.syntax.nodes import Node

_JUMPS = ("return", "goto", "throw", "break", "continue")


def if_around(test: Node) -> Node | None:
    """The one whose condition it is a part of."""
    statement = next((n for n in test.ancestors() if n.kind.endswith("_statement")), None)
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
