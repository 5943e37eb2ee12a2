"""The error exits of a function that nothing a user supplies can lead to."""

from collections.abc import Iterator

from lintlife.core.names import words_in
from lintlife.core.signatures import Trait
from lintlife.cpp.domains.references.body import Body, Step
from lintlife.cpp.domains.references.branches import (
    arms_of,
    if_around,
    leaves,
    plain,
    statement_around,
)
from lintlife.cpp.domains.references.state import Odds
from lintlife.cpp.domains.references.terms import Op, Term, type_name
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way

_CALLS = (Op.CALL, Op.METHOD)
_ROUTINE_WORDS = {"create", "new", "init", "alloc", "gen", "clone", "copy", "map", "get", "set"}
_FALLIBLE_WORDS = {"open", "read", "write", "connect", "load", "parse", "file", "find", "from"}
_ERROR_WORDS = {"err", "error", "exception", "fail", "failed", "failure", "raise", "throw"}
# An exception of these kinds blames the input or the system, and so does occur.
_BLAMING_WORDS = {"errno", "os", "io", "windows", "value", "type", "key", "index", "invalid"}
_SIZE_TYPES = ("size_t", "ssize_t", "Py_ssize_t", "npy_intp")


def unlikely_ways(body: Body) -> dict[tuple[Step, Way], Odds]:
    """Those that need an allocation or a routine library call to fail, or a size of gigabytes."""
    exits = _Exits(body)
    tests = [step for step in body.terms if step.kind is Kind.TEST]
    starved = {way: Odds.NO_MEMORY for step in tests for way in exits.without_memory(step)}
    return starved | {way: Odds.BROKEN for step in tests for way in exits.after(step)}


class _Exits:
    def __init__(self, body: Body) -> None:
        self._body = body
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
        is_huge = self._is_bounded_size(test)
        if not (is_huge or self._is_routine(test)) or not (statement := if_around(test.node)):
            return
        arm = arms_of(statement)[0]
        if leaves(arm) and (is_huge or self._is_blameless_error(arm)):
            for way, target in step.edges:
                if target.syntax and target.syntax in arm:
                    yield step, way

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
        if not variable or type_name(variable) not in _SIZE_TYPES:
            return False
        giver = self._giver(test.parts[0], test)
        if giver is None or not {"size", "length", "strlen"} & words_in(giver.name):
            return False
        statement = if_around(test.node)
        condition = statement and statement.field("condition")
        words = WORD.findall(condition.text) if condition else []
        return any("INT" in word and word.endswith("_MAX") for word in words)

    def _giver(self, place: Term, test: Term) -> Term | None:
        earlier = [
            t for t in self._givers.get(place.spelling, ()) if t.node.stop <= test.node.start
        ]
        return max(earlier, key=lambda term: term.node.start, default=None)

    def _is_routine(self, test: Term) -> bool:
        terms = list(test.walk())
        places = [term for term in terms if term.op in (Op.LOCAL, Op.MEMBER)]
        is_direct = any(term.op is Op.ASSIGN or self._sounds_routine(term) for term in terms)
        terms += [] if is_direct else filter(None, (self._giver(p, test) for p in places))
        calls = [term for term in terms if term.op in _CALLS]
        return any(map(self._sounds_routine, calls)) and all(map(self._is_foreign, calls))

    def _sounds_routine(self, term: Term) -> bool:
        words = words_in(term.name) if term.op in _CALLS else set()
        return bool(words & _ROUTINE_WORDS) and not words & _FALLIBLE_WORDS

    def _is_foreign(self, call: Term) -> bool:
        """Whether its code is out of sight, and it is given no Python object."""
        if "Py" in call.name or self._body.signatures[call] or self._body.around.summary(call):
            return False
        given = (part.variable for part in call.parts)
        return not any(variable and "Py" in type_name(variable) for variable in given)

    def _is_blameless_error(self, arm: Node) -> bool:
        calls = [call for call in self._body.calls if call.node in arm]
        raising = [
            call
            for call in calls
            if words_in(call.name) & _ERROR_WORDS
            or ((signature := self._body.signatures[call]) and Trait.RAISES in signature.traits)
        ]
        named = (term for call in raising for term in (call, *call.parts[:1]))
        if any(t.op is not Op.STRING and words_in(t.name) & _BLAMING_WORDS for t in named):
            return False
        results = [t.parts[0] for t in self._body.terms.values() if _returns_in(t, arm)]
        is_pointer = self._body.function.result_pointers > 0
        labels = (word for jump in arm.find("goto_statement") for word in words_in(jump.text))
        return (
            bool(raising)
            or not _ERROR_WORDS.isdisjoint(labels)
            or any(r.op is Op.CONSTANT and (r.number < 0 or is_pointer) for r in results)
        )


def _returns_in(term: Term, arm: Node) -> bool:
    return term.op is Op.RETURN and bool(term.parts) and term.node in arm
