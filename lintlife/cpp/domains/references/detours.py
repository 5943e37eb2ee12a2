"""When the shortest path to a fault contradicts itself, another may not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from lintlife.cpp.domains.references.body import Body, Step
from lintlife.cpp.domains.references.doubts import Fact, Facts
from lintlife.cpp.domains.references.ledger import Event
from lintlife.cpp.domains.references.state import State
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Way
from lintlife.flow.solver import Move, Solution, solve

_MOST_WATCHED = 8  # each can double the states

Transitions = Mapping[tuple[Step, State], Sequence[tuple[Way, State]]]
Occurrence = tuple[Event, Move[Node, State]]
_Informed = tuple[State, frozenset[Fact]]


class Witness(NamedTuple):
    """A fault, and a path to it."""

    event: Event
    moves: list[Move[Node, State]]


class Detours:
    """Walks a finished analysis again, remembering only conditions that a path has gone against."""

    def __init__(self, body: Body, initial: State, transitions: Transitions) -> None:
        self._body, self._initial, self._transitions = body, initial, transitions
        self._facts = Facts(body)
        self._watched: set[str] = set()
        self._solution: Solution[Node, _Informed] | None = None

    def instead_of(self, shortest: Witness, occurrences: Sequence[Occurrence]) -> Witness:
        """A path to the same fault that has no contradiction, if one is found."""
        witness: Witness | None = shortest
        while witness and (found := self._facts.contradiction(witness.moves)):
            _, subject = found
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
                    yield Witness(event, [*(Move(m.node, m.state[0], m.way) for m in path), last])

    def _transfer(self, step: Step, informed: _Informed) -> Iterator[tuple[Way, _Informed]]:
        state, known = informed
        for way, following in self._transitions.get((step, state), ()):
            if (after := self._after(known, step, way)) is not None:
                yield way, (following, after)

    def _after(self, known: frozenset[Fact], step: Step, way: Way) -> frozenset[Fact] | None:
        after = self._facts.after(known, step, way)
        return after and frozenset(fact for fact in after if fact.subject in self._watched)
