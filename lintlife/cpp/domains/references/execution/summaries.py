"""What a helper does to its arguments and returns, read from the states in which it ends."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import NamedTuple

from lintlife.cpp.domains.references.execution.state import (
    Cell,
    Life,
    Odds,
    Sign,
    Source,
    State,
    Value,
)
from lintlife.cpp.paths.ranges import ANY, NULL, Range
from lintlife.cpp.paths.terms import Term

RESULT = (None, "return")
TOUCHED, READ, WRITTEN = "*touched", 1, 2  # a mark on a pointer: what first befell its pointee
_MOST_OUTCOMES = 8


def argument_place(index: int) -> tuple[None, str]:
    """Where a helper's argument stays, whatever is assigned to the parameter."""
    return None, f"#{index}"


class Given(NamedTuple):
    """A value that the caller receives."""

    source: Source = Source.UNKNOWN
    range: Range = ANY
    life: Life = Life.FRESH
    argument: int | None = None  # the one that it is, or else lives in
    failure: tuple[int, Odds] | None = None
    family: str = ""

    @property
    def kind(self) -> tuple[Source, int | None]:
        return self.source, self.argument


class Effect(NamedTuple):
    """On one argument."""

    change: int | None = 0  # in the caller's count; None if it cannot be followed
    is_held: bool = False
    is_stored: bool = False
    output: Given | None = None  # what is written through it
    needs: Range = ANY
    reads_through: bool = False  # it looks at what the argument points to, and may take that over


class Outcome(NamedTuple):
    result: Given
    effects: tuple[Effect, ...]
    odds: Odds


@dataclass(frozen=True)
class Summary:
    outcomes: tuple[Outcome, ...]  # none if it never returns
    writes: frozenset[str] = frozenset()  # fields and globals
    parameters: tuple[Term, ...] = ()
    raises: bool = True  # it may refuse its arguments with an exception of its own
    on_failure: Sign | None = None  # how bad input is seen to make it fail

    def is_failure(self, outcome: Outcome) -> bool:
        """By convention: a negative result, or else zero where others are positive."""
        results = [other.result.range for other in self.outcomes]
        is_false = outcome.result.range == NULL and all(r.low >= 0 for r in results)
        return len(results) > 1 and (outcome.result.range.high < 0 or is_false)

    @cached_property
    def is_counting(self) -> bool:
        effects = [effect for outcome in self.outcomes for effect in outcome.effects]
        given = [o.result for o in self.outcomes] + [e.output for e in effects if e.output]
        return any(e.change for e in effects) or any(g.source is not Source.UNKNOWN for g in given)


def outcome_of(state: State, arity: int, *, lends_fields: bool) -> tuple[Outcome, list[Value]]:
    """And the values whose references go to the caller.

    `lends_fields`: no increment could have been meant for a field's value, under another symbol.
    """
    arguments = [state.places.get(argument_place(index)) for index in range(arity)]
    # A caller tells its outputs apart by this status, whose value is out of sight.
    is_opaque = state.cell(state.places.get(RESULT)).source is Source.CONSTANT
    handed: list[Value] = []

    def given(value: Value) -> Given:
        cell = state.cell(value)
        if isinstance(value, tuple) and value in arguments:
            return Given(Source.PARAMETER, cell.range, argument=arguments.index(value))
        is_lent = lends_fields and cell.source is Source.FIELD
        source = _passed_as(cell._replace(source=Source.BORROWED) if is_lent else cell)
        handed.extend([value] * (cell.owned > 0))
        parent = arguments.index(cell.parent) if cell.parent and cell.parent in arguments else None
        life = max(cell.life, Life(cell.is_held or cell.source is not source))
        return Given(source, cell.range, life, parent, cell.failure, cell.family)

    def effect(value: Value) -> Effect:
        cell = state.cell(value)
        if not isinstance(value, tuple) or cell.is_escaped:
            return Effect(None, output=Given(), needs=cell.range)
        is_touched = (value, TOUCHED) in state.places
        output = given(state.places.get((value, "*"))) if is_touched else None
        output = Given() if output and is_opaque else output
        is_read = state.places.get((value, TOUCHED)) == READ
        return Effect(cell.owned, cell.is_held, cell.is_stored, output, cell.range, is_read)

    result = given(state.places.get(RESULT))
    effects = tuple(map(effect, arguments))
    return Outcome(result, effects, state.odds), handed


def _passed_as(cell: Cell) -> Source:
    if cell.owned > 0:
        return cell.source if cell.source in (Source.BUFFER, Source.ALLOCATION) else Source.NEW
    is_plain = not (cell.is_escaped or cell.is_stored or cell.owned)
    return (
        cell.source
        if is_plain and cell.source in (Source.BORROWED, Source.INTERIOR)
        else Source.UNKNOWN
    )


def merged(outcomes: Iterable[Outcome]) -> tuple[Outcome, ...] | None:
    """Few enough to branch on at each call, and each one a case that a caller can tell apart."""
    found = list(dict.fromkeys(outcomes))
    found = _joined(found)
    for first, second in combinations(list(found), 2):
        if not _can_tell(first, second):
            found = [_blurred(outcome, first, second) for outcome in found]
    found = _joined(found)
    found = _as_one(found)
    return tuple(found) if len(found) <= _MOST_OUTCOMES else None


def _as_one(outcomes: list[Outcome]) -> list[Outcome]:
    """Outcomes that differ only in their result need no branch until that is tested."""
    deeds = {tuple((e.change, e.output, e.needs) for e in outcome.effects) for outcome in outcomes}
    kinds = {outcome.result.kind for outcome in outcomes if outcome.result.range != NULL}
    unlikely = [outcome for outcome in outcomes if outcome.odds]
    values = {outcome.result.range.only for outcome in unlikely}
    if len(outcomes) < 2 or len(deeds) > 1 or len(kinds) != 1 or len(values) > 1 or None in values:
        return outcomes
    if any(source is Source.PARAMETER for source, _ in kinds):
        return outcomes
    outcomes = sorted(outcomes, key=lambda outcome: outcome.result.range == NULL)
    whole = reduce(_join, outcomes)
    value = next(iter(values), 0) or 0
    odds = [
        max(o.odds, o.result.failure[1] if o.result.failure else o.odds)
        for o in outcomes
        if o.result.range.has(value)
    ]
    life = min(outcome.result.life for outcome in outcomes if outcome.result.range != NULL)
    likeliest = min(odds, default=Odds.ORDINARY)
    failure = (value, likeliest) if likeliest else None
    return [whole._replace(result=whole.result._replace(life=life, failure=failure))]


def _joined(outcomes: list[Outcome]) -> list[Outcome]:
    groups: list[Outcome] = []
    for outcome in outcomes:
        index = next((n for n, group in enumerate(groups) if _is_alike(group, outcome)), None)
        if index is None:
            groups.append(outcome)
        else:
            groups[index] = _join(groups[index], outcome)
    return groups


def _is_alike(first: Outcome, second: Outcome) -> bool:
    """Success and failure stay apart, with what each needs of the arguments."""
    pairs = list(zip(first.effects, second.effects, strict=True))
    is_failure = first.result.range == NULL or first.result.range.high < 0
    if is_failure and first.odds != second.odds:
        if any((a.needs == NULL) != (b.needs == NULL) for a, b in pairs):
            return False  # refusing a null argument says nothing of how often it fails on others
    return _is_same_kind(first.result, second.result) and all(
        (NULL in (a.needs, b.needs) and not first.result.range.has(0)) or _does_same(a, b)
        for a, b in pairs
    )


def _does_same(a: Effect, b: Effect) -> bool:
    if a.output and b.output:
        return a.change == b.change and _is_same_kind(a.output, b.output)
    return (a.change, a.output) == (b.change, b.output)


def _is_same_kind(first: Given, second: Given) -> bool:
    def signs(given: Given) -> tuple[bool, bool, bool]:
        return given.range.low < 0, given.range.has(0), given.range.high > 0

    return first.kind == second.kind and signs(first) == signs(second)


def _join(first: Outcome, second: Outcome) -> Outcome:
    def either(a: Given, b: Given) -> Given:
        failure = min(a.failure, b.failure) if a.failure and b.failure else None
        family = a.family if a.family == b.family or b.range == NULL else ""
        life = min(a.life, b.life)
        return Given(a.source, a.range.join(b.range), life, a.argument, failure, family)

    def effect(a: Effect, b: Effect) -> Effect:
        a, b = (b, a) if a.needs == NULL else (a, b)
        is_same = b.needs != NULL and a.output and b.output
        output = either(a.output, b.output) if is_same and a.output and b.output else a.output
        held, stored = a.is_held or b.is_held, a.is_stored or b.is_stored
        return Effect(
            a.change,
            held,
            stored,
            output,
            a.needs.join(b.needs),
            a.reads_through or b.reads_through,
        )

    effects = tuple(map(effect, first.effects, second.effects))
    return Outcome(either(first.result, second.result), effects, min(first.odds, second.odds))


def _can_tell(first: Outcome, second: Outcome) -> bool:
    ranges = [(first.result.range, second.result.range)]
    for a, b in zip(first.effects, second.effects, strict=True):
        ranges += [(a.needs, b.needs)]
        ranges += [(a.output.range, b.output.range)] if a.output and b.output else []
    return any(a.meet(b) is None for a, b in ranges)


def _blurred(outcome: Outcome, first: Outcome, second: Outcome) -> Outcome:
    """Gives up whatever differs between two outcomes that look the same to a caller."""

    def differs(a: Given | None, b: Given | None) -> bool:
        if NULL in (a and a.range, b and b.range):
            return False
        return (a and a.kind) != (b and b.kind)

    is_unclear = differs(first.result, second.result)
    returned = {o.result.argument for o in (first, second) if o.result.source is Source.PARAMETER}
    # A helper may return its argument with a reference added, or else a new object.
    is_new = all(
        o.result.source is Source.NEW
        or (o.result.source is Source.PARAMETER and o.effects[o.result.argument or 0].change == 1)
        for o in (first, second)
    )
    result, effects = outcome.result, list(outcome.effects)
    if is_unclear and is_new:
        if result.source is Source.PARAMETER and effects[index := result.argument or 0].change == 1:
            result = Given(Source.NEW, result.range, Life.SHARED)
            effects[index] = effects[index]._replace(change=0, is_held=True)
        return Outcome(result, tuple(effects), outcome.odds)
    for index, (a, b) in enumerate(zip(first.effects, second.effects, strict=True)):
        if a.change != b.change or (is_unclear and index in returned):
            effects[index] = effects[index]._replace(change=None)
        if differs(a.output, b.output):
            effects[index] = effects[index]._replace(output=Given())
    return Outcome(
        Given(range=result.range) if is_unclear else result, tuple(effects), outcome.odds
    )
