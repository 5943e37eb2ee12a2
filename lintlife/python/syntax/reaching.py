"""Which stores into a variable a use of it may see."""

from __future__ import annotations

from bisect import bisect_left

from lintlife.flow import graph as flow
from lintlife.flow.solver import Solution, solve
from lintlife.python.syntax.graph import graph_of
from lintlife.python.syntax.nodes import Assign, Node, Reach, Scope

State = Assign | None  # the latest store on a path


class ReachingStores:
    def __init__(self) -> None:
        self._solutions: dict[tuple[Scope, str], Solution[Node, State]] = {}
        self._ordered: dict[Scope, list[flow.Node[Node]]] = {}

    def at(self, scope: Scope, key: str, use: Node, *, at_exit: bool = False) -> Reach:
        """With `at_exit`, those that are still in the variable when a run through `use` ends."""
        stores = scope.bindings.get(key, [])
        if not stores or (
            len(stores) == 1 and scope.kind == "function" and key not in scope.formals
        ):
            return Reach(stores, not stores)
        if (question := (key, use, at_exit)) not in scope.reaches:  # other files ask it again
            scope.reaches[question] = self._work_out(scope, *question)
        return scope.reaches[question]

    def _work_out(self, scope: Scope, key: str, use: Node, at_exit: bool) -> Reach:
        stores = scope.bindings[key]
        if (scope, key) not in self._solutions:
            self._solutions[scope, key] = _solve(scope, key, None, None)
        solution, graph = self._solutions[scope, key], graph_of(scope)
        states = {
            (node, state)
            for node in self._nodes_of(scope, use)
            for state in solution.states_at(node)
        }
        seen = {state for _, state in states}
        if at_exit:
            onward = (_solve(scope, key, *start) for start in states)
            seen = {state for rest in onward for state in rest.states_at(graph.returned)} or seen
        if not solution.is_complete:
            seen = {*stores, None}
        return Reach([store for store in reversed(stores) if store in seen], None in seen)

    def _nodes_of(self, scope: Scope, use: Node) -> list[flow.Node[Node]]:
        """An operand is evaluated by the first step that follows it in the source."""
        graph = graph_of(scope)
        if scope not in self._ordered:
            steps = (n for n in graph.nodes if n.syntax and n.kind is not flow.Kind.LEAVE)
            self._ordered[scope] = sorted(steps, key=_order)
        ordered = self._ordered[scope]
        first = bisect_left(ordered, use.order, key=_order)
        if first == len(ordered):
            return [graph.returned]
        return ordered[first : bisect_left(ordered, _order(ordered[first]) + 1, key=_order)]


def _order(node: flow.Node[Node]) -> int:
    return node.syntax.order if node.syntax else 0


def _solve(
    scope: Scope, key: str, start: flow.Node[Node] | None, initial: State
) -> Solution[Node, State]:
    stores: dict[Node | None, Assign] = {store: store for store in scope.bindings[key]}

    def transfer(node: flow.Node[Node], latest: State) -> list[tuple[flow.Way, State]]:
        after = stores.get(node.syntax, latest)
        return [(way, latest if way is flow.Way.RAISE else after) for way, _ in node.edges]

    return solve(graph_of(scope), initial, transfer, start=start)
