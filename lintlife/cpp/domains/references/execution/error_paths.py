"""The branches into a function's error exits, and what it takes to get there."""

from collections.abc import Iterator

from lintlife.core.names import listed
from lintlife.core.signatures import Role, Trait
from lintlife.cpp.domains.references.declarations.families import family_served_by
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.call_outcomes import sign_of_raising
from lintlife.cpp.domains.references.execution.state import Odds, Sign
from lintlife.cpp.paths.branches import (
    arms_of,
    if_around,
    leaves,
    plain,
    statement_around,
    statements_of,
)
from lintlife.cpp.paths.lowered import Step
from lintlife.cpp.paths.terms import Op, Term, is_number, type_name
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way

_CALLS = (Op.CALL, Op.METHOD)
_BAILING = ("return_statement", "goto_statement", "throw_statement")


def unlikely_ways(body: Body) -> dict[tuple[Step, Way], Odds]:
    """Those that need an allocation or a call on its own data to fail, or a size of gigabytes."""
    exits = _Exits(body)
    tests = [step for step in body.terms if step.kind is Kind.TEST]
    starved = {way: Odds.NO_MEMORY for step in tests for way in exits.without_memory(step)}
    seldom = {way: Odds.SELDOM for step in tests for way in exits.seldom(step)}
    return seldom | starved | {way: Odds.BROKEN for step in tests for way in exits.after(step)}


def failing_ways(body: Body) -> set[tuple[Step, Way]]:
    """Those that are most likely taken when a call with no signature has failed."""
    exits = _Exits(body)
    return {way for step in body.terms if step.kind is Kind.TEST for way in exits.failing(step)}


class _Exits:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._facts = body.around.facts
        self._givers: dict[str, list[Term]] = {}  # by place: the values and calls that may fill it
        for term in body.all_terms:
            if term.op in (Op.ASSIGN, Op.DECLARE) and len(term.parts) == 2:
                self._givers.setdefault(term.parts[0].spelling, []).append(term.parts[1])
            for part in term.parts if term.op in _CALLS else ():
                if part.op is Op.ADDRESS:
                    self._givers.setdefault(part.parts[0].spelling, []).append(term)
                elif part.op is Op.LOCAL and term.op is Op.METHOD and not body.around.is_c:
                    self._givers.setdefault(part.spelling, []).append(term)  # by reference

    def after(self, step: Step) -> Iterator[tuple[Step, Way]]:
        test = self._body.terms[step]
        if self._is_negative_size(test):
            yield step, Way.TRUE
        if self._is_bounded_size(test):
            yield from self._ways_out(step, is_any=True)

    def seldom(self, step: Step) -> Iterator[tuple[Step, Way]]:
        test = self._body.terms[step]
        if self._ends_choice(test):
            yield step, Way.FALSE
        calls = [term for term in test.walk() if term.op in _CALLS]
        places = (term for term in test.walk() if term.op is Op.LOCAL)
        givers = [] if calls else [self._giver(place, test) for place in places]
        if all(giver and giver.op in _CALLS for giver in givers):
            calls += filter(None, givers)
            if calls and all(map(self._works_on_own, calls)):
                yield from self._ways_out(step, is_any=False)

    def failing(self, step: Step) -> Iterator[tuple[Step, Way]]:
        """Into an arm that bails out; or past a release, where no result can show a failure."""
        test = self._body.terms[step]
        statement = if_around(test.node)
        if statement is None or not self._asks_undeclared(test):
            return
        condition = statement.field("condition") or statement
        for arm in arms_of(statement):
            is_needed = not self._body.returns_pointer and self._spends_in(arm)
            for way, target in step.edges:
                if _lies_in(target, condition):
                    continue
                if self._bails_out(arm) if _lies_in(target, arm) else is_needed and not leaves(arm):
                    yield step, way

    def _asks_undeclared(self, test: Term) -> bool:
        terms = list(test.walk())
        if all(term.op not in _CALLS for term in terms):
            terms += filter(None, [self._giver(t, test) for t in terms if t.op is Op.LOCAL])
        return any(term.op in _CALLS and not self._body.signatures[term] for term in terms)

    def _spends_in(self, arm: Node) -> bool:
        """Whether it gives up a reference that was taken before it."""
        body = self._body
        calls = (c for c, s in body.signatures.items() if s and s.is_counting and c.node in arm)
        given = (
            part.parts[0] if part.op is Op.ADDRESS else part for c in calls for part in c.parts
        )
        return any(
            giver.node.stop <= arm.start and giver.op in _CALLS
            for variable in given
            if (giver := self._giver(variable, variable))
        )

    def _bails_out(self, arm: Node) -> bool:
        """Whether it leaves the function, with no object to show for it."""
        if not any(statement.kind in _BAILING for statement in statements_of(arm)):
            return False
        results = [t.parts[0] for t in self._body.terms.values() if _returns_in(t, arm)]
        is_object = (r.op is Op.LOCAL or self._body.signatures.get(r) for r in results)
        return not (self._body.returns_pointer and any(is_object))

    def _ways_out(self, step: Step, *, is_any: bool) -> Iterator[tuple[Step, Way]]:
        """Into an arm that leaves: any, or else one that fails without blaming the input."""
        statement = if_around(self._body.terms[step].node)
        arm = arms_of(statement)[0] if statement else None
        for way, target in step.edges if arm and leaves(arm) else ():
            if arm and _lies_in(target, arm):
                if is_any or self._is_blameless_error(arm, target):
                    yield step, way

    def _works_on_own(self, call: Term) -> bool:
        """Whether the C API is given only numbers and a built-in object that was made here."""
        called = self._body.signatures[call]
        if not (called and call.parts) or Trait.CALLS in called.traits:
            return False
        if listed(call.name, self._facts.value_refusing_calls):
            return False
        subject, *others = call.parts
        maker = self._giver(subject, call) if subject.op is Op.LOCAL else None
        if maker is None or maker.op is not Op.CALL or not all(map(self._is_inert, others)):
            return False
        if signature := self._body.signatures[maker]:
            return Trait.ALLOCATES in signature.traits and Trait.SHARED not in signature.traits
        summary = self._body.around.summary(maker)
        families = {outcome.result.family for outcome in summary.outcomes} if summary else set()
        return family_served_by(call.name, self._facts.built_in_types) in families - {""}

    def _is_inert(self, argument: Term) -> bool:
        """Whether it cannot be an object that a caller supplied."""
        if variable := argument.variable:
            return is_number(variable) or type_name(variable) in self._facts.size_types
        return argument.op in (Op.CONSTANT, Op.ADDRESS) or argument.name.isupper()

    def _is_negative_size(self, test: Term) -> bool:
        """Whether it asks if the size that came with a pointer is below zero."""
        if test.op is not Op.COMPARE or test.name != "<":
            return False
        size, bound = test.parts
        giver = self._giver(size, test) if bound.op is Op.CONSTANT and not bound.number else None
        signature = self._body.signatures.get(giver) if giver else None
        return signature is not None and Role.OUT_POINTER in signature.roles

    def _ends_choice(self, test: Term) -> bool:
        """Whether it is the last of `if (k == A) x = ...; else if (k == B) x = ...;`."""
        last = if_around(test.node) if _is_named_case(test) else None
        clause = last.parent if last and not last.field("alternative") else None
        if not (last and clause and clause.kind == "else_clause" and (first := clause.parent)):
            return False
        terms = self._body.terms.values()
        cases = (t for t in terms if _is_named_case(t) and if_around(t.node) == first)
        filled = [
            {t.parts[0].spelling for t in terms if t.op is Op.ASSIGN and t.node.parent in block}
            for block in (statements_of(arms_of(choice)[0]) for choice in (first, last))
        ]
        is_same = any(case.parts[0].spelling == test.parts[0].spelling for case in cases)
        return is_same and bool(filled[0] & filled[1])

    def without_memory(self, step: Step) -> Iterator[tuple[Step, Way]]:
        """The states know this too, but not of a pointer that a long function leaves out."""
        subject, is_filled = plain(self._body.terms[step], True)
        givers = self._givers.get(subject.spelling, []) if subject.op is Op.LOCAL else []
        given = [self._body.signatures.get(g) for g in givers if g.op is not Op.CONSTANT]
        is_allocated = given and all(s and Trait.ALLOCATES in s.traits for s in given)
        if is_allocated and (giver := self._giver(subject, subject)):
            statement, assignment = if_around(subject.node), statement_around(giver.node)
            if statement and assignment and assignment.raw.next_named_sibling == statement.raw:
                if giver.op is Op.CALL and subject.variable and subject.variable.pointers:
                    yield step, Way.FALSE if is_filled else Way.TRUE

    def _is_bounded_size(self, test: Term) -> bool:
        """Whether it is a part of a condition such as `size < 0 || size > INT_MAX`."""
        variable = test.parts[0].variable if test.op is Op.COMPARE else None
        if not variable or type_name(variable) not in self._facts.size_types:
            return False
        giver = self._giver(test.parts[0], test)
        if giver is None or not listed(giver.name, self._facts.size_calls):
            return False
        statement = if_around(test.node)
        condition = statement and statement.field("condition")
        words = condition.find("identifier") if condition else ()
        return any(listed(word.text, self._facts.integer_limits) for word in words)

    def _giver(self, place: Term, test: Term) -> Term | None:
        earlier = [
            t for t in self._givers.get(place.spelling, ()) if t.node.stop <= test.node.start
        ]
        return max(earlier, key=lambda term: term.node.start, default=None)

    def _is_blameless_error(self, arm: Node, start: Step) -> bool:
        """Whether it raises what does not blame the input, or can end only in a failing return."""
        body = self._body
        raising = [
            call
            for call, signature in body.signatures.items()
            if signature and Trait.RAISES in signature.traits and call.node in arm
        ]
        if raising:
            exceptions = (part.name for call in raising for part in call.parts[:1])
            return all(sign_of_raising(e, body.around.facts) is Sign.RAISED for e in exceptions)
        following = filter(None, map(body.terms.get, body.graph.reachable(start)))
        results = [term.parts[0] for term in following if term.op is Op.RETURN and term.parts]
        is_pointer = body.returns_pointer
        return bool(results) and all(
            result.op is Op.CONSTANT and (result.number < 0 or is_pointer) for result in results
        )


def _lies_in(step: Step, part: Node) -> bool:
    """The head of a macro's `do { } while (0)` stands for its first statement."""
    if step.kind is Kind.JOIN and step.syntax is None and step.edges:
        step = step.edges[0].target
    return step.syntax is not None and step.syntax in part


def _is_named_case(test: Term) -> bool:
    is_equality = test.op is Op.COMPARE and test.name == "=="
    return is_equality and test.parts[1].op is Op.GLOBAL and test.parts[1].name.isupper()


def _returns_in(term: Term, arm: Node) -> bool:
    return term.op is Op.RETURN and bool(term.parts) and term.node in arm
