"""Whether a fault is seen in full, on a path on which nothing goes wrong."""

from lintlife.core.evidence import Basis
from lintlife.core.signatures import Trait
from lintlife.cpp.domains.references.branches import arms_of, if_around, statements_of
from lintlife.cpp.domains.references.faults import Found
from lintlife.cpp.domains.references.terms import Op, Term
from lintlife.flow.graph import Kind


def basis_of(found: Found, *, is_sure: bool = True) -> Basis:
    """`is_sure`: the rule has no doubt of its own."""
    if not is_sure or found.event.odds or found.is_on_error_exit:
        return Basis.GUESSED
    cell = found.event.cell
    moves = found.since(cell.origin or cell.taken)
    steps = [step for move in moves if (step := found.body.terms.get(move.node))]
    has_jump = any(
        move.node.kind is Kind.UNWIND
        or (move.node.syntax and move.node.syntax.kind == "goto_statement")
        for move in moves
    )
    is_plain = all(_is_plain(found, term) for step in steps for term in step.walk())
    is_failing = has_jump or any(_is_in_error_arm(found, step) for step in steps)
    return Basis.SEEN if is_plain and not is_failing else Basis.GUESSED


def _is_plain(found: Found, term: Term) -> bool:
    """Whether it raises nothing, and rests on no summary, unknown callee or project's macro."""
    if (macro := term.node.macro) and not macro.startswith(("Py", "_Py", "NULL")):
        return False
    if term.op not in (Op.CALL, Op.METHOD):
        return True
    signature = found.body.signatures.get(term)
    return signature is not None and Trait.RAISES not in signature.traits


def _is_in_error_arm(found: Found, step: Term) -> bool:
    body = found.body
    statement = next((n for n in step.node.ancestors() if n.kind == "if_statement"), None)
    if statement is None or if_around(step.node) == statement:
        return False
    arms = (arm for arm in arms_of(statement) if step.node in arm)
    ends = [last for arm in arms for last in statements_of(arm)[-1:]]
    results = (
        t.parts[0] for t in body.terms.values() if t.op is Op.RETURN and t.node in ends and t.parts
    )
    return any(end.kind in ("goto_statement", "throw_statement") for end in ends) or any(
        result.op is Op.CONSTANT and (result.number < 0 or body.function.result_pointers)
        for result in results
    )
