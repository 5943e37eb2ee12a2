"""The paths that leave a function between a patch and its undo."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.flow import graph as flow
from lintlife.flow.solver import solve
from lintlife.python.effects.ways_out import WaysOut
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.graph import graph_of
from lintlife.python.syntax.nodes import Node, spelled_words
from lintlife.python.values.changes import Kind
from lintlife.python.values.events import CATCH_ALL

from .patches import Patch, is_clean_up
from .undoing import is_saved_original, shape_of


class Skip(NamedTuple):
    node: Node
    harm: Harm


class Leaving(NamedTuple):
    """The state on a path along which the patch is in place."""

    by: Node | None = None
    is_interrupt: bool = False  # it has got past `except Exception`


def way_past_undo(module: Module, patch: Patch) -> Skip | None:
    """The surest one."""
    site = patch.change.site
    graph = graph_of(site.scope)
    paths = _Paths(patch)
    skips = []
    for start in (node for node in graph.nodes if node.syntax is site):
        solution = solve(graph, Leaving(), paths.transfer, start=start)
        for state in (*solution.states_at(graph.unwound), *solution.states_at(graph.returned)):
            if state.by:
                skips.append((state.by, state.is_interrupt))
    best, ways_out = None, WaysOut(module.evaluator)
    for node, is_interrupt in sorted(set(skips), key=lambda skip: (skip[1], skip[0].order)):
        skip = Skip(node, _harm(module, ways_out, patch, node, is_interrupt))
        if best is None or _rank(skip) > _rank(best):
            best = skip
        if _rank(best) == (True, True):
            break
    return best


def _rank(skip: Skip) -> tuple[bool, bool]:
    return bool(skip.harm), bool(skip.harm) and skip.harm.steps[0].basis is not Basis.GUESSED


def _harm(module: Module, ways_out: WaysOut, patch: Patch, node: Node, is_interrupt: bool) -> Harm:
    if is_interrupt:
        return Harm.unseen("only an interrupt gets past the handler", Step(node, "if interrupted"))
    if node.order < patch.change.site.order:
        return Harm.unseen("only a loop's next round leads there", Step(node, "if this leaves"))
    if not isinstance(node, nodes.Return):
        step = None if _is_foreseen(node, patch) else ways_out.at(node, patch.change.frame.root)
        unlikely = Harm.unseen(
            "nothing in between fails in ordinary use", Step(node, "if this raises")
        )
        return Harm.shown(step) if step else unlikely
    step = Step(node, "returns before the undo")
    if patch.change.kind is Kind.COUNT or is_saved_original(module, patch.change, patch.undo.value):
        return Harm.shown(step)
    return Harm.unseen("the `return` may mean to keep the change", step)


def _is_foreseen(node: Node, patch: Patch) -> bool:
    """It only reports another failure, or awaits under a handler for being cancelled."""
    own = [block for block in node.block.chain() if not patch.change.site.block.is_inside(block)]
    if isinstance(node, nodes.Suspend) or node.use is nodes.Use.AWAITED:
        handlers = (other for block in own if block.kind == "try" for other in block.siblings)
        return any("CancelledError" in spelled_words(handler.test) for handler in handlers)
    return isinstance(node, nodes.Call) and any(block.kind == "except" for block in own)


class _Paths:
    def __init__(self, patch: Patch) -> None:
        self._site, self._undo = patch.change.site, patch.undo.site
        self._others = {other.site for other in patch.others}
        # Clean-up code may test or loop before it restores, so entering it is enough.
        self._restoring = {
            block
            for other in self._others
            for block in other.block.chain()
            if block.kind in ("finally", "except") and not self._site.block.is_inside(block)
        }
        blocks = (block for block in self._site.block.chain() if block.kind in ("if", "after"))
        self._known = {shape_of(block.test): block.holds for block in blocks if block.test}
        exits = (call for call in self._site.scope.calls if call.name == "_exit")
        forked = {block for call in exits for block in call.block.chain() if block.kind == "if"}
        self._doomed = forked.difference(self._undo.block.chain())

    def transfer(self, node: flow.Node[Node], state: Leaving) -> Iterator[tuple[flow.Way, Leaving]]:
        step = node.syntax
        if step is None or node.kind is flow.Kind.LEAVE or (step is self._site and not state.by):
            yield flow.Way.NEXT, state
        elif node.kind is flow.Kind.TEST and isinstance(step, nodes.Caught | nodes.Enter):
            names = step.names if isinstance(step, nodes.Caught) else spelled_words(step)
            if "BaseException" not in names:
                yield (
                    flow.Way.FALSE,
                    Leaving(state.by, state.is_interrupt or bool(names & CATCH_ALL)),
                )
            if step.block not in self._restoring:
                yield flow.Way.TRUE, Leaving()
        elif not self._ends_patch(step):
            yield from self._ordinary(node, step, state)

    def _ends_patch(self, step: Node) -> bool:
        blocks = set(step.block.chain())
        if not blocks.isdisjoint(self._restoring | self._doomed):
            return True
        is_restoring = step in self._others and (
            step.order >= self._undo.order or not step.can_precede(self._undo)
        )
        return is_restoring or (step.order > self._undo.order and not is_clean_up(step, self._site))

    def _ordinary(
        self, node: flow.Node[Node], step: Node, state: Leaving
    ) -> Iterator[tuple[flow.Way, Leaving]]:
        if isinstance(step, nodes.Return):
            yield flow.Way.NEXT, Leaving(step)
        elif isinstance(step, nodes.Raise):
            yield flow.Way.RAISE, Leaving(step)
        elif node.kind is flow.Kind.TEST and isinstance(step, nodes.Expression):
            holds = self._known.get(shape_of(step))
            yield from ((way, state) for way in _WAYS[holds])
        else:
            yield flow.Way.NEXT, state
            if not state.by and isinstance(step, nodes.Call | nodes.Suspend | nodes.Import):
                if step not in self._others and not _is_operand(step, self._undo):
                    yield flow.Way.RAISE, Leaving(step)


_WAYS = {True: [flow.Way.TRUE], False: [flow.Way.FALSE], None: [flow.Way.TRUE, flow.Way.FALSE]}


def _is_operand(event: Node, statement: Node) -> bool:
    parts = (
        [statement.value, statement.target] if isinstance(statement, nodes.Assign) else [statement]
    )
    return any(isinstance(part, nodes.Expression) and part.contains(event) for part in parts)
