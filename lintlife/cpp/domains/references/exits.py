"""The error exits of a function that nothing a user supplies can lead to."""

from collections.abc import Iterator

from lintlife.core.names import words_in
from lintlife.core.signatures import Role, Trait
from lintlife.cpp.domains.references.body import Body, Step
from lintlife.cpp.domains.references.branches import (
    arms_of,
    if_around,
    leaves,
    plain,
    statement_around,
    statements_of,
)
from lintlife.cpp.domains.references.state import Odds
from lintlife.cpp.domains.references.terms import Op, Term, is_number, type_name
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way

_CALLS = (Op.CALL, Op.METHOD)
_ROUTINE_WORDS = {"create", "new", "init", "alloc", "gen", "clone", "copy", "map", "get", "set"}
_FALLIBLE_WORDS = {"open", "read", "write", "connect", "load", "parse", "file", "find", "from"}
# Calls that meet the outside world, or judge what they are given.
_EXPOSED_WORDS = _FALLIBLE_WORDS | {
    *("send", "recv", "receive", "accept", "bind", "listen", "fetch", "request", "query", "search"),
    *("lookup", "seek", "stat", "ioctl", "fopen", "fread", "fwrite", "save", "wait", "poll"),
    *("decode", "encode", "decompress", "inflate", "unpack", "deserialize", "decrypt", "convert"),
    *("compile", "exec", "execute", "eval", "run", "call", "callback", "scan", "match", "next"),
    *("check", "verify", "validate", "valid", "is", "has", "contains", "empty", "size", "length"),
}
_ERROR_WORDS = {"err", "error", "exception", "fail", "failed", "failure", "raise", "throw"}
# An exception of these kinds blames the input or the system, and so does occur.
_BLAMING_WORDS = {"errno", "os", "io", "windows", "value", "type", "key", "index", "invalid"}
_SIZE_TYPES = ("size_t", "ssize_t", "Py_ssize_t", "npy_intp")


def unlikely_ways(body: Body) -> dict[tuple[Step, Way], Odds]:
    """Those that need an allocation or a library call to fail, or a size of gigabytes."""
    exits = _Exits(body)
    tests = [step for step in body.terms if step.kind is Kind.TEST]
    starved = {way: Odds.NO_MEMORY for step in tests for way in exits.without_memory(step)}
    seldom = {way: Odds.SELDOM for step in tests for way in exits.seldom(step)}
    return seldom | starved | {way: Odds.BROKEN for step in tests for way in exits.after(step)}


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
        if self._is_negative_size(test):
            yield step, Way.TRUE
        is_huge = self._is_bounded_size(test)
        if is_huge or self._is_routine(test):
            yield from self._ways_out(step, is_any=is_huge)

    def seldom(self, step: Step) -> Iterator[tuple[Step, Way]]:
        test = self._body.terms[step]
        if self._ends_choice(test):
            yield step, Way.FALSE
        calls = [term for term in test.walk() if term.op in _CALLS]
        places = (term for term in test.walk() if term.op is Op.LOCAL)
        givers = [] if calls else [self._giver(place, test) for place in places]
        if all(giver and giver.op in _CALLS for giver in givers):
            calls += filter(None, givers)
            if calls and all(self._is_sheltered(c) or self._works_on_own(c) for c in calls):
                yield from self._ways_out(step, is_any=False)

    def _ways_out(self, step: Step, *, is_any: bool) -> Iterator[tuple[Step, Way]]:
        """Into an arm that leaves: any, or else one that fails without blaming the input."""
        statement = if_around(self._body.terms[step].node)
        arm = arms_of(statement)[0] if statement else None
        if arm and leaves(arm) and (is_any or self._is_blameless_error(arm)):
            for way, target in step.edges:
                if target.syntax and target.syntax in arm:
                    yield step, way

    def _is_sheltered(self, call: Term) -> bool:
        """Whether it is another library's, and does not sound like input, output or a check."""
        is_quiet = bool(call.name) and _EXPOSED_WORDS.isdisjoint(words_in(call.name))
        return is_quiet and self._is_foreign(call)

    def _works_on_own(self, call: Term) -> bool:
        """Whether the C API is given only numbers and a built-in object that was made here."""
        if not (self._body.signatures[call] and call.parts) or "Call" in call.name:
            return False
        subject, *others = call.parts
        maker = self._giver(subject, call) if subject.op is Op.LOCAL else None
        if maker is None or maker.op is not Op.CALL or not all(map(_is_inert, others)):
            return False
        if signature := self._body.signatures[maker]:
            is_made = Trait.ALLOCATES in signature.traits and Trait.SHARED not in signature.traits
            return is_made and not call.name.startswith(("PyLong_As", "PyUnicode_"))
        summary = self._body.around.summary(maker)
        families = {outcome.result.family for outcome in summary.outcomes} if summary else set()
        return call.name.partition("_")[0] in families - {"PyLong", "PyUnicode"}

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


def _is_named_case(test: Term) -> bool:
    is_equality = test.op is Op.COMPARE and test.name == "=="
    return is_equality and test.parts[1].op is Op.GLOBAL and test.parts[1].name.isupper()


def _is_inert(argument: Term) -> bool:
    """Whether it cannot be an object that a caller supplied."""
    if argument.variable:
        return is_number(argument.variable) or type_name(argument.variable) in _SIZE_TYPES
    return argument.op in (Op.CONSTANT, Op.ADDRESS) or argument.name.isupper()


def _returns_in(term: Term, arm: Node) -> bool:
    return term.op is Op.RETURN and bool(term.parts) and term.node in arm
