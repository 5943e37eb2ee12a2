"""Carries states along every path of a graph. An analysis is a function from state to states."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from lintlife.flow.graph import Graph, Node, T, Way

S = TypeVar("S", bound=Hashable)

MOST_STATES = 20_000  # over all the nodes of one function

# For the state before a node, each way out that is feasible, with the state on it.
Transfer = Callable[[Node[T], S], Iterable[tuple[Way, S]]]


class Move(NamedTuple, Generic[T, S]):
    """A node that a path passes, the state before it, and the way taken out of it."""

    node: Node[T]
    state: S
    way: Way


@dataclass
class Solution(Generic[T, S]):
    arrivals: dict[Node[T], dict[S, Move[T, S] | None]]
    is_complete: bool  # False if the bound on states ended the search

    def states_at(self, node: Node[T]) -> list[S]:
        """Those in which it can be entered. None, if it cannot be reached."""
        return list(self.arrivals.get(node, ()))

    def path_to(self, node: Node[T], state: S) -> list[Move[T, S]]:
        """A shortest one, in order, without the node itself."""
        path = []
        while move := self.arrivals[node][state]:
            path.append(move)
            node, state, _ = move
        return path[::-1]


def solve(
    graph: Graph[T],
    initial: S,
    transfer: Transfer[T, S],
    *,
    start: Node[T] | None = None,
    most_states: int = MOST_STATES,
) -> Solution[T, S]:
    """Paths merge only where their states are equal, so a state should forget what is dead."""
    first = start or graph.entry
    arrivals: dict[Node[T], dict[S, Move[T, S] | None]] = {first: {initial: None}}
    waiting = deque([(first, initial)])
    for _ in range(most_states):
        if not waiting:
            break
        node, state = waiting.popleft()
        for way, after in transfer(node, state):
            for edge in node.edges:
                if edge.way is way and after not in (known := arrivals.setdefault(edge.target, {})):
                    known[after] = Move(node, state, way)
                    waiting.append((edge.target, after))
    return Solution(arrivals, is_complete=not waiting)


def every_way(node: Node[T], state: S) -> list[tuple[Way, S]]:
    """The transfer of a node that changes nothing."""
    return [(way, state) for way in dict.fromkeys(edge.way for edge in node.edges)]
