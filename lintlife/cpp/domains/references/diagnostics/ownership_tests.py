"""Tests that may say whether a reference is owned, in a way that the states cannot follow."""

from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.paths.branches import arms_of, if_around, leaves, statements_of
from lintlife.cpp.paths.conditions import Moves, is_pure
from lintlife.cpp.paths.lowered import PLACES
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind

_RELEASING = {Role.RELEASES, Role.CLEARS, Role.RELEASES_BUFFER}


def ownership_test(body: Body, moves: Moves, name: str) -> Node | None:
    """A test that skips a release of the variable, and whose outcome the moves do not show."""
    steps = [(move, step) for move in moves if (step := body.terms.get(move.node))]
    changed, flags = {name}, set[str]()
    for index, (move, step) in enumerate(steps):
        (flags if _sets_to_unknown_constant(step) else changed).update(body.changed_by(step))
        statement = if_around(step.node) if move.node.kind is Kind.TEST else None
        if statement is None or not is_pure(step):
            continue
        condition = statement.field("condition") or statement
        read = {t.name for t in body.all_terms if t.op in PLACES and t.node in condition}
        if read & changed or any(_is_flag(body, other) for other in read):
            continue
        following = next((s for _, s in steps[index:] if s.node not in condition), None)
        skipped = (arm for arm in arms_of(statement) if not (following and following.node in arm))
        is_set_here = not read.isdisjoint(flags)
        if any((is_set_here or not leaves(arm)) and _releases(body, arm, name) for arm in skipped):
            return step.node
    return None


def _sets_to_unknown_constant(step: Term) -> bool:
    """`owned = LIB_TRUE`, whose value the states do not have."""
    is_copy = step.op in (Op.ASSIGN, Op.DECLARE)
    return is_copy and [part.op for part in step.parts] == [Op.LOCAL, Op.GLOBAL]


def _is_flag(body: Body, name: str) -> bool:
    """The states follow such a variable exactly."""
    given = body.assigned.get(name, [])
    return bool(given) and all(term.op is Op.CONSTANT for term in given)


def _releases(body: Body, arm: Node, name: str) -> bool:
    statements = statements_of(arm)
    return any(
        signature
        and _RELEASING.intersection(signature.roles)
        and call.node.parent in statements
        and any(term.name == name for term in call.walk())
        for call, signature in body.signatures.items()
    )
