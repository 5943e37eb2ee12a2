"""References that go to a helper as a non-owning handle, and cannot be followed to the end there.

Such a parameter borrows by convention. That is a guess, so it is made only if no readable code on
the way spends or stores the handle.
"""

from collections.abc import Iterator

from lintlife.core.signatures import Returns, Role, Signature
from lintlife.cpp.domains.references.diagnostics.faults import Found
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.refcounts import Fault
from lintlife.cpp.domains.references.execution.state import Source
from lintlife.cpp.domains.references.interprocedural.helpers import Helpers
from lintlife.cpp.domains.references.interprocedural.program import Definition
from lintlife.cpp.domains.references.model import References
from lintlife.cpp.paths.terms import Op, Term, type_name


def leaks_past_handles(references: References) -> Iterator[tuple[Found, Term, Term]]:
    """Each with the call that gives the reference, and the one that is taken to borrow it."""
    helpers, unit = references.helpers, references.unit
    for defined in references.functions if unit.library.has_handles else ():
        if defined.unit is not unit or defined.function.error:
            continue
        plain = helpers.analysis(defined)
        body = plain.body
        if not any(s and s.returns is Returns.NEW for s in body.signatures.values()):
            continue
        calls = (call for call in body.calls if call.op is Op.CALL and not body.signatures[call])
        presumed = {c.node: s for c in calls if (s := _lending(helpers, defined, body, c))}
        if not presumed:
            continue
        known = {w.event.cell.origin.node for w in plain.witnesses if w.event.cell.origin}
        analysis = helpers.presuming(defined, presumed)
        for witness in analysis.witnesses:
            cell, source = witness.event.cell, witness.event.cell.origin
            is_leak = witness.event.fault is Fault.LOST and cell.source is Source.NEW
            if is_leak and source and source.node not in known:
                found = Found(witness, analysis.body, helpers.contracts.runs_once(defined), None)
                passed = (term for term in found.terms_since(source) if term.node in presumed)
                if (borrower := next(passed, None)) and not found.is_on_error_exit:
                    yield found, source, borrower


def _lending(helpers: Helpers, caller: Definition, body: Body, call: Term) -> Signature | None:
    """For a helper that takes a handle, if its summary does not say what becomes of that."""
    callee = helpers.callee(caller, call)
    if callee is None or callee.function.error:
        return None
    wrappers = (callee.unit.library.wrapper(type_name(p)) for p in callee.function.parameters)
    handles = [index for index, found in enumerate(wrappers) if found and not found.owns]
    summary = body.around.summary(call) if handles else None
    lent = {
        index
        for index in handles
        if summary is None or any(o.effects[index].change is None for o in summary.outcomes)
        if not _may_take(helpers, callee, index, set())
    }
    roles = (Role.BORROWS if index in lent else Role.ESCAPES for index in range(len(call.parts)))
    return Signature(tuple(roles)) if lent else None


def _may_take(
    helpers: Helpers, defined: Definition, index: int, seen: set[tuple[Definition, int]]
) -> bool:
    """Whether it spends, stores or returns the parameter, itself or through its own helpers."""
    if (defined, index) in seen:
        return False
    seen.add((defined, index))
    if defined.function.error:
        return True
    body = helpers.analysis(defined).body
    names = {alias.name for alias in body.aliases(index)}

    def is_it(term: Term) -> bool:
        if (signature := body.signatures.get(term)) and signature.returns is Returns.ARGUMENT:
            return any(map(is_it, term.parts[:1]))
        return term.op is Op.LOCAL and term.name in names

    for term in body.all_terms:
        if term.op in (Op.ASSIGN, Op.DECLARE) and term.parts[0].op is Op.LOCAL:
            names |= {term.parts[0].name} if any(map(is_it, term.parts[1:])) else set()
    if any(not names.isdisjoint(inner.words) for inner in defined.function.lambdas):
        return True
    for term in body.all_terms:
        for position in (n for n, part in enumerate(term.parts) if is_it(part)):
            if signature := body.signatures.get(term):
                is_taken = signature.spends
            elif term.op is Op.CALL:
                callee = helpers.callee(defined, term)
                is_taken = callee is not None and _may_take(helpers, callee, position, seen)
            elif term.op in (Op.METHOD, Op.ASSIGN):
                is_taken = position > 0 and not (term.op is Op.ASSIGN and is_it(term.parts[0]))
            else:
                is_taken = term.op in (Op.ADDRESS, Op.HOLD, Op.NEW, Op.RETURN)
            if is_taken:
                return True
    return False
