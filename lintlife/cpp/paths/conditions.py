"""What the tests and assignments on a path show, for every domain.

A domain's own states know little of numbers, named constants and types. So they let through a path
such as this one, whose second test cannot hold:

    if (kind == LIST) items = PyList_New(0);
    if (kind == DICT) return NULL;

A condition on local variables lasts until one of them changes, and rules such a path out. One on a
field or a global only makes it doubtful, since any call may have changed that.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from lintlife.cpp.paths.branches import decided_by, is_loop_test, plain
from lintlife.cpp.paths.lowered import PLACES, Lowered, Step
from lintlife.cpp.paths.ranges import ANY, NEGATED, NULL, TRUE, Range, where
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import Move

Moves = Sequence[Move[Node, Any]]
Constants = frozenset[tuple[str, int]]  # parameters, with the values that a call gives them

NO_CONSTANTS: Constants = frozenset()
_PURE = (*PLACES, Op.CONSTANT, Op.COMPARE, Op.NOT)
_MOST_WATCHED = 6  # each can double the states


class Condition(NamedTuple):
    subject: str
    names: frozenset[str]  # a change to one of them ends it
    is_local: bool
    values: Range = ANY
    choice: str = ""  # one of several that exclude each other: a named constant, a built-in type


Known = frozenset[Condition]


class Contradiction(NamedTuple):
    test: Node
    condition: Condition


class Conditions:
    """Carries them along a path."""

    def __init__(self, body: Lowered) -> None:
        self._body = body
        self._effects: dict[tuple[Term, Way], tuple[set[str], list[Condition]]] = {}

    def after(self, known: Known, step: Step, way: Way) -> tuple[Known, Contradiction | None]:
        if (term := self._body.terms.get(step)) is None:
            return known, None
        if (term, way) not in self._effects:
            shown = list(self._shown(step, term, way))
            self._effects[term, way] = self._body.changed_by(term), shown
        changed, shown = self._effects[term, way]
        kept = {each.subject: each for each in known if changed.isdisjoint(each.names)}
        contradiction = None
        for new in shown:
            old = kept.get(new.subject, new)
            values = old.values.meet(new.values) if old.choice == new.choice else None
            kept[new.subject] = new._replace(values=values or new.values)
            if values is None and not is_loop_test(term.node):
                contradiction = Contradiction(term.node, new)
        return frozenset(kept.values()), contradiction

    def given(self, constants: Constants) -> Known:
        """At the function's entry."""
        values = dict(constants)
        known = (p for p in self._body.parameters if p.name in values)
        return frozenset(self._about(p)._replace(values=where("==", values[p.name])) for p in known)

    def deciding(self, matters: Callable[[Node], bool]) -> frozenset[str]:
        """The subjects of the tests whose statements matter. Only these are worth carrying."""
        subjects = (
            condition.subject
            for step, term in self._body.terms.items()
            if step.kind is Kind.TEST and step.syntax and matters(decided_by(step.syntax))
            for condition in self._shown(step, term, Way.TRUE)
        )
        return frozenset(list(dict.fromkeys(subjects))[:_MOST_WATCHED])

    def contradictions(self, moves: Moves) -> Iterator[Contradiction]:
        """The tests that go against an earlier test or assignment, with no change in between."""
        known: Known = frozenset()
        for step, _, way in moves:
            known, contradiction = self.after(known, step, way)
            if contradiction:
                yield contradiction

    def _shown(self, step: Step, term: Term, way: Way) -> Iterator[Condition]:
        if step.kind is Kind.TEST and self._is_repeatable(term):
            yield from self._tested(*plain(term, way is Way.TRUE))
        elif term.op in (Op.ASSIGN, Op.DECLARE) and len(term.parts) == 2:
            target, value = term.parts
            if self._is_followed(target) and value.op is Op.CONSTANT:
                yield self._about(target)._replace(values=where("==", value.number))
            elif self._is_followed(target) and self._is_never_null(value):
                yield self._about(target)._replace(values=TRUE)
        elif term.op is Op.CHANGE and self._is_local(target := term.parts[0]):
            if target.variable and target.variable.pointers:
                yield self._about(target)._replace(values=TRUE)

    def _is_repeatable(self, test: Term) -> bool:
        return is_pure(test)

    def _is_followed(self, target: Term) -> bool:
        return self._is_local(target)

    def _is_never_null(self, value: Term) -> bool:
        return value.op is Op.ADDRESS

    def _tested(self, test: Term, is_true: bool) -> Iterator[Condition]:
        if test.op is Op.COMPARE and test.parts[1].op is Op.CONSTANT:
            values = where(test.name if is_true else NEGATED[test.name], test.parts[1].number)
            yield self._about(test.parts[0])._replace(values=values)
            return
        key, is_negated = condition_key(test)
        holds = is_true != is_negated
        yield self._about(test)._replace(subject=key, values=TRUE if holds else NULL)
        is_equality = test.op is Op.COMPARE and test.name in ("==", "!=")
        if holds and is_equality and _is_named_constant(test.parts[1]):
            yield self._choice("value", test.parts[0], test.parts[1].name)
        elif holds and (family := self._body.type_shown_by(test)):
            yield self._choice("type", test.parts[0], family)

    def _choice(self, aspect: str, subject: Term, choice: str) -> Condition:
        return self._about(subject)._replace(subject=f"{aspect} {subject.spelling}", choice=choice)

    def _about(self, subject: Term) -> Condition:
        places = [t for t in subject.walk() if t.op in PLACES and not _is_named_constant(t)]
        names = frozenset(term.name for term in subject.walk() if term.op in PLACES)
        return Condition(subject.spelling, names, all(map(self._is_local, places)))

    def _is_local(self, place: Term) -> bool:
        return place.op is Op.LOCAL and place.name not in self._body.hidden


def condition_key(test: Term) -> tuple[str, bool]:
    opposite = {"!=": "==", ">=": "<", "<=": ">"}.get(test.name) if test.op is Op.COMPARE else None
    plain = Term(test.op, test.node, test.parts, opposite) if opposite else test
    return plain.spelling, bool(opposite)


def is_pure(test: Term) -> bool:
    if test.op is Op.CALL and test.name.startswith("Py") and "Check" in test.name:
        return bool(test.parts) and is_pure(test.parts[0])
    return test.op in _PURE and all(map(is_pure, test.parts))


def _is_named_constant(term: Term) -> bool:
    return term.op is Op.GLOBAL and term.name.isupper()
