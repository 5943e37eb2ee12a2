"""Signs that a path cannot be taken, which the states along it were too coarse to show."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lintlife.core.names import words_in
from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.body import CHANGING, PLACES, Body, Step
from lintlife.cpp.domains.references.branches import (
    arms_of,
    if_around,
    leaves,
    plain,
    statements_of,
)
from lintlife.cpp.domains.references.terms import Op, Term
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import Move

Moves = Sequence[Move[Node, Any]]
_PURE = (*PLACES, Op.CONSTANT, Op.COMPARE, Op.NOT)
_EMPTYING = {Role.CLEARS, Role.REPLACES}
_RELEASING = {Role.RELEASES, Role.CLEARS, Role.RELEASES_BUFFER}


class Condition(NamedTuple):
    """What a test or an assignment shows."""

    subject: str
    is_true: bool
    names: frozenset[str]  # a change to one of them ends it


class Contradiction(NamedTuple):
    test: Node
    subject: str


class Conditions:
    """Carries them along a path."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._effects: dict[tuple[Term, Way], tuple[set[str], Condition | None]] = {}

    def after(
        self, known: frozenset[Condition], step: Step, way: Way
    ) -> frozenset[Condition] | None:
        """None if the step goes against one of them."""
        if (term := self._body.terms.get(step)) is None:
            return known
        changed, shown = self._effect(step, term, way)
        known = frozenset(each for each in known if changed.isdisjoint(each.names))
        if shown is None:
            return known
        if shown._replace(is_true=not shown.is_true) in known:
            return known if _is_loop(term) else None
        return known | {shown}

    def contradiction(self, moves: Moves) -> Contradiction | None:
        """A test that goes against an earlier test or assignment, with no change in between."""
        known: frozenset[Condition] | None = frozenset()
        for step, _, way in moves:
            if (known := self.after(known or frozenset(), step, way)) is None:
                term = self._body.terms[step]
                return Contradiction(term.node, plain(term, True)[0].spelling)
        return None

    def _effect(self, step: Step, term: Term, way: Way) -> tuple[set[str], Condition | None]:
        if (term, way) not in self._effects:
            self._effects[term, way] = _changed_by(self._body, term), self._shown(step, term, way)
        return self._effects[term, way]

    def _shown(self, step: Step, term: Term, way: Way) -> Condition | None:
        if step.kind is Kind.TEST and _is_pure(term):
            subject, is_true = plain(term, way is Way.TRUE)
            names = frozenset(inner.name for inner in subject.walk() if inner.op in PLACES)
            return Condition(subject.spelling, is_true, names)
        if term.op in (Op.ASSIGN, Op.DECLARE) and len(term.parts) == 2:
            target, value = term.parts
            is_followed = target.op is Op.LOCAL and target.name not in self._body.hidden
            if is_followed and value.op is Op.CONSTANT:
                return Condition(target.spelling, bool(value.number), frozenset({target.name}))
        return None


def ownership_test(body: Body, moves: Moves, name: str) -> Node | None:
    """A test that skips a release of the variable, and whose outcome the moves do not show."""
    steps = [(move, step) for move in moves if (step := body.terms.get(move.node))]
    changed, flags = {name}, set[str]()
    for index, (move, step) in enumerate(steps):
        (flags if _sets_to_unknown_constant(step) else changed).update(_changed_by(body, step))
        statement = if_around(step.node) if move.node.kind is Kind.TEST else None
        if statement is None or not _is_pure(step):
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


def is_commented(site: Node, words: set[str]) -> bool:
    """Whether a comment on its line, or on the two before, has one of the words."""
    text, masked = site.prepared.original, site.prepared.scanned.masked
    start, stop = site.extent
    for _ in range(3):
        start = max(text.rfind("\n", 0, start), 0)
    stop = max(text.find("\n", stop), stop)
    return bool(words & (words_in(text[start:stop]) - words_in(masked[start:stop])))


def _sets_to_unknown_constant(step: Term) -> bool:
    """`owned = LIB_TRUE`, whose value the states do not have."""
    return step.op is Op.ASSIGN and [part.op for part in step.parts] == [Op.LOCAL, Op.GLOBAL]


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


def _changed_by(body: Body, step: Term) -> set[str]:
    changed = set()
    for term in step.walk():
        if term.op in CHANGING:
            changed.add(term.parts[0].name)
        elif signature := body.signatures.get(term):
            is_emptying = _EMPTYING.intersection(signature.roles)
            changed |= {part.name for part in term.parts[:1] if is_emptying}
        elif term.op in (Op.CALL, Op.METHOD) and (term.name.isupper() or not body.around.is_c):
            # A macro, or a function that takes a reference.
            changed |= {part.name for part in term.parts if part.op is Op.LOCAL}
    return changed


def _is_pure(test: Term) -> bool:
    if test.op is Op.CALL and test.name.startswith("Py") and "Check" in test.name:
        return bool(test.parts) and _is_pure(test.parts[0])
    return test.op in _PURE and all(map(_is_pure, test.parts))


def _is_loop(test: Term) -> bool:
    statement = next((n for n in test.node.ancestors() if n.kind.endswith("_statement")), test.node)
    return statement.kind in ("while_statement", "for_statement", "do_statement")
