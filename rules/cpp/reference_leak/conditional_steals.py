"""Calls that take a reference over when they succeed, and leave it when they fail."""

from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.diagnostics.faults import Found
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.paths.terms import Op, Term


def conditional_steal(found: Found, source: Term) -> Term | None:
    """Such a call on the path of a leak, which is given the leaked value."""
    for call in (term for term in found.terms_since(source) if term.op is Op.CALL):
        for index, part in enumerate(call.parts):
            is_leaked = part is source or (part.op is Op.LOCAL and part.name == found.name)
            if is_leaked and _takes_on_success(found.body, call, index):
                return call
    return None


def _takes_on_success(body: Body, call: Term, index: int) -> bool:
    if signature := body.signatures.get(call):
        return signature.roles[index : index + 1] == (Role.STEALS_ON_SUCCESS,)
    summary = body.around.summary(call)
    takes = {
        (summary.is_failure(outcome), (effect.change or 0) < 0)
        for outcome in (summary.outcomes if summary else ())
        for effect in outcome.effects[index : index + 1]
        if summary
    }
    return {(False, True), (True, False)} <= takes
