"""Chooses the likeliest of the paths that lead to a fault.

The analysis merges paths whose states are equal, and remembers only the shortest. This walks its
transitions again, with two things that states leave out: what occasion takes the path, and the
conditions that some path has been seen to go against. It runs only for a function with a fault.
"""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.error_paths import failing_ways
from lintlife.cpp.domains.references.execution.refcounts import Event
from lintlife.cpp.domains.references.execution.state import Sign, State
from lintlife.cpp.domains.references.execution.summaries import RESULT
from lintlife.cpp.paths.conditions import (
    Conditions,
    Contradiction,
    Known,
)
from lintlife.cpp.paths.lowered import Step
from lintlife.cpp.paths.ranges import NULL
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import Move, Solution, solve

_MOST_WATCHED = 8  # each can double the states

Transitions = Mapping[tuple[Step, State], Sequence[tuple[Way, State]]]


class Occasion(IntEnum):
    """What makes a program take a path. The likeliest first."""

    SUCCESS = 0
    BAD_VALUE = 1  # the function, or a helper, refuses its data
    BAD_OBJECT = 2  # it refuses a type, or the C API fails on an object
    FAILURE = 3  # of a call, or with an exception, that no input is seen to cause
    UNEXPLAINED = 4  # an exception is pending that nothing is seen to set, or a value is assumed


_BAD_INPUT = {Sign.REFUSED: Occasion.BAD_VALUE, Sign.FAILED: Occasion.BAD_OBJECT}


class Occurrence(NamedTuple):
    event: Event
    move: Move[Node, State]
    after: State


class Witness(NamedTuple):
    """A fault, and a path to it."""

    event: Event
    moves: list[Move[Node, State]]
    occasion: Occasion
    contradiction: Contradiction | None


class _Course(NamedTuple):
    """How a path has gone so far."""

    state: State
    occasion: Occasion = Occasion.SUCCESS
    known: Known = frozenset()
    is_doubtful: bool = False  # it has gone against a condition on a field or a global


def reports_failure(body: Body, state: State) -> bool:
    """Whether the result, by convention, says so."""
    values = state.cell(state.places.get(RESULT)).range
    return values.high < 0 or (values == NULL and body.returns_pointer)


class Witnesses:
    def __init__(self, body: Body, initial: State, transitions: Transitions) -> None:
        self._body, self._initial, self._transitions = body, initial, transitions
        self._conditions = Conditions(body)
        self._failing = failing_ways(body)
        self._watched: set[str] = set()
        self._solution = self._solve()

    def likeliest(
        self, occurrences: Sequence[Occurrence], shortest: list[Move[Node, State]]
    ) -> Witness | None:
        """None if every path goes against a condition on local variables."""
        while found := self._best(occurrences):
            event, moves, occasion = found
            against = list(self._conditions.contradictions(moves))
            subjects = {each.condition.subject for each in against} - self._watched
            if not subjects or len(self._watched) >= _MOST_WATCHED:
                return Witness(event, moves, occasion, next(iter(against), None))
            self._watched.add(min(subjects))
            self._solution = self._solve()
        if self._solution.is_complete:
            return None
        contradiction = next(self._conditions.contradictions(shortest), None)
        return Witness(occurrences[0].event, shortest, Occasion.UNEXPLAINED, contradiction)

    def _solve(self) -> Solution[Node, _Course]:
        return solve(self._body.graph, _Course(self._initial), self._transfer)

    def _best(
        self, occurrences: Sequence[Occurrence]
    ) -> tuple[Event, list[Move[Node, State]], Occasion] | None:
        arriving: dict[tuple[Step, State], list[_Course]] = {}
        for step in {occurrence.move.node for occurrence in occurrences}:
            for course in self._solution.states_at(step):
                arriving.setdefault((step, course.state), []).append(course)
        candidates = [
            ((end.is_doubtful, self._outcome(move, end)), event, move, course)
            for event, move, after in occurrences
            for course in arriving.get((move.node, move.state), ())
            if (end := self._after(course, move.node, move.way, after))
        ]
        if not candidates:
            return None
        (_, occasion), event, last, course = min(candidates, key=lambda each: each[0])
        path = self._solution.path_to(last.node, course)
        return event, [*(Move(m.node, m.state.state, m.way) for m in path), last], occasion

    def _outcome(self, move: Move[Node, State], end: _Course) -> Occasion:
        """A path on which nothing has gone wrong yet may still be bound for an error exit."""
        if end.occasion is not Occasion.SUCCESS:
            return end.occasion
        onward = [(edge.target, end.state) for edge in move.node.edges if edge.way is move.way]
        for occasion, points in self._continuations.items():
            if not points.isdisjoint(onward or [(move.node, move.state)]):
                return occasion
        return Occasion.FAILURE

    @cached_property
    def _continuations(self) -> dict[Occasion, set[tuple[Step, State]]]:
        """The points from which the function can go on to succeed, or to refuse its input."""
        sources: dict[tuple[Step, State], list[tuple[Step, State]]] = {}
        goals: dict[Occasion, list[tuple[Step, State]]] = {
            occasion: [] for occasion in (Occasion.SUCCESS, *_BAD_INPUT.values())
        }
        for point, ways in self._transitions.items():
            step, state = point
            if step.kind is Kind.RETURN and not (state.odds or reports_failure(self._body, state)):
                goals[Occasion.SUCCESS].append(point)
            for way, after in ways:
                occasion = self._occasion(Occasion.SUCCESS, step, way, after)
                if occasion in _BAD_INPUT.values() and not after.odds:
                    goals[occasion].append(point)
                elif occasion is Occasion.SUCCESS:
                    for target in (edge.target for edge in step.edges if edge.way is way):
                        sources.setdefault((target, after), []).append(point)
        found = {}
        for occasion, waiting in goals.items():
            found[occasion] = seen = set(waiting)
            while waiting:
                earlier = [point for point in sources.get(waiting.pop(), ()) if point not in seen]
                seen.update(earlier)
                waiting += earlier
        return found

    def _transfer(self, step: Step, course: _Course) -> Iterator[tuple[Way, _Course]]:
        for way, state in self._transitions.get((step, course.state), ()):
            if after := self._after(course, step, way, state):
                yield way, after

    def _after(self, course: _Course, step: Step, way: Way, state: State) -> _Course | None:
        known, is_doubtful = course.known, course.is_doubtful
        if self._watched:
            known, contradiction = self._conditions.after(known, step, way)
            if contradiction and contradiction.condition.is_local:
                return None
            known = frozenset(each for each in known if each.subject in self._watched)
            is_doubtful |= contradiction is not None
        return _Course(state, self._occasion(course.occasion, step, way, state), known, is_doubtful)

    def _occasion(self, before: Occasion, step: Step, way: Way, state: State) -> Occasion:
        # A step that evaluates nothing passes its state on, with the sign of an earlier one.
        sign = state.sign if step in self._body.terms else None
        if before is Occasion.UNEXPLAINED or sign is Sign.ASSUMED:
            return Occasion.UNEXPLAINED
        if sign and sign in _BAD_INPUT:
            return _BAD_INPUT[sign]
        if (step, way) in self._failing:
            return Occasion.FAILURE
        if before is Occasion.SUCCESS and sign:
            return Occasion.FAILURE if sign is Sign.RAISED else Occasion.UNEXPLAINED
        return before
