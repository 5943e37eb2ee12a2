"""Results of unreadable calls that the function itself treats as new references."""

from collections.abc import Iterator

from lintlife.core.signatures import Returns, Role, Signature
from lintlife.cpp.domains.references.diagnostics.faults import Found
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.refcounts import Fault
from lintlife.cpp.domains.references.model import References
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.syntax.nodes import Node


def presumed_leaks(references: References) -> Iterator[tuple[Found, Term]]:
    """Each with the call. One path releases its result, and one that succeeds does not."""
    helpers = references.helpers
    for defined in references.functions:
        if defined.unit is not references.unit or defined.function.error:
            continue
        if calls := _released_results(helpers.analysis(defined).body):
            analysis = helpers.presuming(
                defined, dict.fromkeys(calls, Signature(returns=Returns.NEW))
            )
            for witness in analysis.witnesses:
                event, call = witness.event, witness.event.cell.origin
                found = Found(witness, analysis.body, False, None)
                if event.fault is Fault.LOST and call and call.node in calls:
                    if not (event.odds or found.is_on_error_exit) and _reads(found, call):
                        yield found, call


def _released_results(body: Body) -> set[Node]:
    def given_to(*roles: Role) -> set[str]:
        return {
            call.parts[0].name
            for call, signature in body.signatures.items()
            if signature and call.parts and not set(roles).isdisjoint(signature.roles[:1])
        }

    calls: set[Node] = set()
    for name in given_to(Role.RELEASES, Role.CLEARS) - given_to(Role.RETAINS):
        values = [value for value in body.assigned.get(name, ()) if value.op is not Op.CONSTANT]
        if len(values) == 1 and (call := values[0]) in body.signatures:
            if not (body.signatures[call] or body.is_counting(call) or body.around.summary(call)):
                calls.add(call.node)
    return calls


def _reads(found: Found, call: Term) -> bool:
    """Whether the path passes the result on. If not, a test may have shown that there is none."""
    inner = (term for term in found.terms_since(call) if term.op is Op.CALL)
    return any(str(part.node) == found.name for term in inner for part in term.parts)
