"""What is worth remembering after each step. Paths merge when they agree on that much."""

from bisect import bisect_left
from collections.abc import Iterator

from lintlife.core.signatures import Returns
from lintlife.cpp.domains.references.execution.body import POINTER_RESULTS, Body
from lintlife.cpp.paths.lowered import PLACES, Step
from lintlife.cpp.paths.terms import ELEMENTS, Op, Term, is_number
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind

_OBJECT_RESULTS = (*POINTER_RESULTS, Returns.ARGUMENT)
_JUMPS = (
    "return_statement",
    "goto_statement",
    "throw_statement",
    "break_statement",
    "continue_statement",
)
_COPIES = (Op.ASSIGN, Op.DECLARE)
_TRANSPARENT = (Op.COMPARE, Op.NOT, Op.SEQUENCE, Op.ADDRESS, Op.OFFSET, Op.RETURN)


class Relevance:
    """A name carries if it can hold an object, and steers if a count can depend on a test of it.

    With `flags_only`, a name steers only if the function itself gives it a constant or a result.
    """

    def __init__(self, body: Body, *, flags_only: bool) -> None:
        self._body = body
        self._copies = [
            (term.parts[0].name, term.parts[-1])
            for term in body.all_terms
            if term.op in _COPIES and len(term.parts) > 1
        ]
        self._counting = {call for call in body.calls if body.is_counting(call)}
        self.carriers = self._find_carriers()
        self._tests = self._find_steering_tests()
        self.flags_only = flags_only
        self.steering = self._find_steering_names()
        self.live = self._find_live()

    def _yields_object(self, term: Term) -> bool:
        signature = self._body.signatures.get(term)
        return term in self._counting or (
            signature is not None and signature.returns in _OBJECT_RESULTS
        )

    def _find_carriers(self) -> set[str]:
        body = self._body
        seeds = [part for call in filter(self._yields_object, body.calls) for part in call.parts]
        seeds += [p for p in body.parameters if p.variable and p.variable.pointers]
        seeds += [term for term in body.all_terms if term.op is Op.RETURN and body.returns_pointer]
        names = {
            place.name
            for seed in seeds
            for place in _values(seed)
            if place.op in PLACES and not (place.variable and is_number(place.variable))
        }
        links = [(name, list(_values(given))) for name, given in self._copies]
        names |= {
            name
            for name, given in links
            if any(self._yields_object(v) or v.op is Op.NEW for v in given)
        }
        names |= {"buf", "obj"} if self._counting else set()  # of a Py_buffer
        size = -1
        while size < len(names):
            size = len(names)
            for name, given in links:
                sources = {value.name for value in given if value.op in PLACES}
                if name in names or not sources.isdisjoint(names - {"*"}):
                    names |= {name, *sources}
        return names

    def _find_steering_tests(self) -> set[Step]:
        """Those whose statement holds a step that counts, moves an object, or jumps."""
        body = self._body
        if not (self._counting or body.contract.returns_new):
            return set()
        tests = {
            step: _statement_of(step.syntax)
            for step in body.terms
            if step.kind is Kind.TEST and step.syntax
        }
        found: set[Step] = set()
        names, size = set(self.carriers) - {"*"}, -1
        while size < len(found):
            size = len(found)
            starts = sorted(t.node.start for t in body.all_terms if self._matters(t, names))
            for step, statement in tests.items():
                if bisect_left(starts, statement.start) < bisect_left(starts, statement.stop):
                    found.add(step)
                    names |= {
                        v.name
                        for v in _values(body.terms[step])
                        if v.op is Op.LOCAL and self._is_flag(v.name)
                    }
        return found

    def _matters(self, term: Term, names: set[str]) -> bool:
        is_copy = term.op in _COPIES and term.parts[0].name in names
        return is_copy or term in self._counting or term.node.kind in _JUMPS

    def _is_flag(self, name: str) -> bool:
        given = self._body.assigned.get(name, [])
        return bool(given) and all(term.op is not Op.CHANGE for term in given)

    def _find_steering_names(self) -> set[str]:
        body = self._body
        deciding = [body.terms[step] for step in self._tests]
        deciding += [term for term in body.terms.values() if term.op is Op.RETURN]
        deciding += [
            t.parts[1] for t in body.all_terms if t.op is Op.ELEMENT and t.name in self.carriers
        ]
        names = {value.name for term in deciding for value in _values(term) if value.op in PLACES}
        size = -1
        while size < len(names):
            size = len(names)
            given = (term for name, term in self._copies if name in names)
            names |= {
                value.name for term in list(given) for value in _values(term) if value.op in PLACES
            }
        return set(filter(self._is_status, names)) if self.flags_only else names - {"*"}

    def _is_status(self, name: str) -> bool:
        given = self._body.assigned.get(name, [])
        is_plain = all(term.op in (Op.CONSTANT, Op.CALL, Op.COMPARE, Op.GLOBAL) for term in given)
        return bool(given) and (is_plain or name in self._body.returned)

    def _find_live(self) -> dict[Step, frozenset[str]]:
        steps = list(self._body.graph.reachable())
        before = {step: frozenset(self._reads(step)) for step in steps}
        after = {step: frozenset[str]() for step in steps}
        sources: dict[Step, list[Step]] = {step: [] for step in steps}
        for step in steps:
            for edge in step.edges:
                sources[edge.target].append(step)
        waiting = dict.fromkeys(steps)
        while waiting:
            step, _ = waiting.popitem()
            for source in sources[step]:
                if not before[step] <= after[source]:
                    after[source] |= before[step]
                    before[source] |= after[source] - self._kills(source)
                    waiting[source] = None
        return after

    def _kills(self, step: Step) -> set[str]:
        term = self._body.terms.get(step)
        is_set = term and term.op in _COPIES and term.parts[0].op is Op.LOCAL
        return {term.parts[0].name} if term and is_set else set()

    def _reads(self, step: Step) -> set[str]:
        body, names = self._body, set[str]()
        if (whole := body.terms.get(step)) is None:
            return names
        terms = list(whole.walk())
        targets = {t.parts[0] for t in terms if t.op in _COPIES and t.parts[0].op is Op.LOCAL}
        deciding = [
            t.parts[-1] for t in terms if t.op in _COPIES and t.parts[0].name in self.steering
        ]
        deciding += [t.parts[1] for t in terms if t.op is Op.ELEMENT and t.name in self.carriers]
        deciding += [whole] if step in self._tests or whole.op is Op.RETURN else []
        steered = {value for term in deciding for value in _values(term)}
        for term in terms:
            is_wanted = term.name in self.carriers or (
                term in steered and term.name in self.steering
            )
            if term.op in PLACES and is_wanted and term not in targets:
                names |= {ELEMENTS if t.op is Op.ELEMENT else t.name for t in _bases(term)}
            if term in body.conditions and deciding and not self.flags_only:
                names.add(body.conditions[term][0])
        return names


def _values(term: Term) -> Iterator[Term]:
    """The places, calls and constants whose values it passes on or compares."""
    if term.op in _TRANSPARENT or term.op in _COPIES:
        for part in term.parts[:1] if term.op is Op.OFFSET else term.parts:
            yield from _values(part)
    else:
        yield term


def _bases(place: Term) -> Iterator[Term]:
    yield place
    while place.op in (Op.MEMBER, Op.ELEMENT):
        yield (place := place.parts[0])


def _statement_of(test: Node) -> Node:
    kinds = ("statement", "declaration", "_loop", "function_definition")
    around = (node for node in (test, *test.ancestors()) if node.kind != "case_statement")
    return next(
        (
            n
            for n in around
            if n.kind.endswith(kinds) and (n is not test or n.kind != "declaration")
        ),
        test,
    )
