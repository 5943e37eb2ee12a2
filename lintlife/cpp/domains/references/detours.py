"""When the shortest path to a fault contradicts itself, another may not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lintlife.cpp.domains.references.body import Body, Step
from lintlife.cpp.domains.references.doubts import Condition, Conditions, Contradiction
from lintlife.cpp.domains.references.ledger import Event
from lintlife.cpp.domains.references.state import State
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Way
from lintlife.flow.solver import Move, Solution, solve

_MOST_WATCHED = 8  # each can double the states

Transitions = Mapping[tuple[Step, State], Sequence[tuple[Way, State]]]
Occurrence = tuple[Event, Move[Node, State]]
_Informed = tuple[State, frozenset[Condition]]


class Witness(NamedTuple):
    """A fault, and a path to it."""

    event: Event
    moves: list[Move[Node, State]]
    contradiction: Contradiction | None


class Detours:
    """Walks a finished analysis again, remembering only conditions that a path has gone against."""

    def __init__(self, body: Body, initial: State, transitions: Transitions) -> None:
        self._body, self._initial, self._transitions = body, initial, transitions
        self._conditions = Conditions(body)
        self._watched: set[str] = set()
        self._solution: Solution[Node, _Informed] | None = None

    def witness(self, event: Event, moves: list[Move[Node, State]]) -> Witness:
        return Witness(event, moves, self._conditions.contradiction(moves))

    def instead_of(self, shortest: Witness, occurrences: Sequence[Occurrence]) -> Witness:
        """A path to the same fault that has no contradiction, if one is found."""
        witness: Witness | None = shortest
        while witness and witness.contradiction:
            subject = witness.contradiction.subject
            if subject not in self._watched:
                if len(self._watched) == _MOST_WATCHED:
                    return shortest
                self._watched.add(subject)
                self._solution = None
            elif witness is not shortest:
                return shortest
            witness = next(self._witnesses(occurrences), None)
        return witness or shortest

    def _witnesses(self, occurrences: Sequence[Occurrence]) -> Iterator[Witness]:
        if self._solution is None:
            self._solution = solve(self._body.graph, (self._initial, frozenset()), self._transfer)
        for event, last in occurrences:
            for state, known in self._solution.states_at(last.node):
                if state == last.state and self._after(known, last.node, last.way) is not None:
                    path = self._solution.path_to(last.node, (state, known))
                    moves = [Move(move.node, move.state[0], move.way) for move in path]
                    yield self.witness(event, [*moves, last])

    def _transfer(self, step: Step, informed: _Informed) -> Iterator[tuple[Way, _Informed]]:
        state, known = informed
        for way, following in self._transitions.get((step, state), ()):
            if (after := self._after(known, step, way)) is not None:
                yield way, (following, after)

    def _after(
        self, known: frozenset[Condition], step: Step, way: Way
    ) -> frozenset[Condition] | None:
        after = self._conditions.after(known, step, way)
        return after and frozenset(each for each in after if each.subject in self._watched)
