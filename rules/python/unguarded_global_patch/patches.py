"""Shared state that a function sets and later undoes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.names import listed
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Node, Scope, Use, spelled_words
from lintlife.python.values.changes import Change, Kind, is_mutation
from lintlife.python.values.events import Event, within
from lintlife.python.values.kinds import (
    Frame,
    Value,
)

from .undoing import is_alternative, is_wiped_finally, same_target, undoes

_DISTANCE = 2  # further away, a write is the bookkeeping of other code and no patch of this one


class Patch(NamedTuple):
    change: Change
    undo: Change  # the last one on the ordinary way
    others: list[Change]  # every other change to the same state


def patches(module: Module, function: Scope) -> Iterator[Patch]:
    changes = _shared_changes(module, function)
    reported: set[tuple[Value, str]] = set()  # one `finally` mends all changes to a place
    for change in changes:
        if (change.place, str(change.key)) in reported or not _is_direct(change):
            continue
        if is_clean_up(change.site) or _is_refill(module, change):
            continue
        others = [o for o in changes if o is not change and same_target(module, change, o)]
        later = [o for o in others if change.site.can_precede(o.site) and _is_direct(o)]
        undos = [
            o for o in later if undoes(module, change, o) and not is_clean_up(o.site, change.site)
        ]
        if not undos or is_alternative(change, undos[0]) or is_wiped_finally(change, changes):
            continue
        if not module.places.is_restored_around(change) and not _is_on_exit_stack(module, change):
            reported.add((change.place, str(change.key)))
            yield Patch(change, undos[0], others)


def is_clean_up(node: Node, of: Node | None = None) -> bool:
    """In a `finally`; or in a handler, if the node that it cleans up after is given."""
    own = (b for b in node.block.chain() if of is None or not of.block.is_inside(b))
    return any(b.kind == "finally" or (of is not None and b.kind == "except") for b in own)


def _is_direct(change: Change) -> bool:
    """A write that a helper makes only in some state of its own is neither a patch nor an undo."""
    frames = [frame for _, frame in change.levels[1:]]
    tests = (g.test for g in change.guards if g.test.frame in frames and g.test.expression)
    return not any(
        isinstance(part, Call | nodes.Attribute) and not _is_about(part, change)
        for test in tests
        if test.expression
        for part in nodes.subexpressions(test.expression)
    )


def _is_about(test: Expression, change: Change) -> bool:
    return getattr(change.place, "name", "").rpartition(".")[2] in spelled_words(test)


def _is_on_exit_stack(module: Module, change: Change) -> bool:
    frame = change.frame.root
    stacks = (
        value
        for use in frame.scope.attributes.get("callback", ())
        for value in module.evaluator.evaluate(use.base, frame)
    )
    return any(
        name.endswith("ExitStack") for stack in stacks for name in module.objects.makers(stack)
    )


def _shared_changes(module: Module, function: Scope) -> list[Change]:
    frame = module.evaluator.root(function)
    statements = [c for c in function.calls if c.use is Use.DISCARDED and not is_mutation(c)]
    switches = {*statements, *filter(module.is_library_call, function.calls)}
    direct = [c for c in module.changes.written_in(frame) if module.places.is_changed_for_all(c)]
    if len(direct) + len(switches) < 2:
        return []

    def follows(call: Call, at: Frame) -> bool:
        is_statement = call in switches or (at.depth > 0 and call.use is Use.DISCARDED)
        return is_statement and within(_DISTANCE, frame)(call, at)

    def may_change(event: Event) -> bool:
        """A call into C++ never counts: nothing says which other call would undo it."""
        if not isinstance(event.node, Call) or is_mutation(event.node):
            return True
        is_resolved = event.frame.caller or event.node in switches
        callees = module.events.invoked(event) if is_resolved else []
        return any(listed(c.invocation.name, module.facts.process_wide_calls) for c in callees)

    events = filter(may_change, module.events.walk(frame, follows))
    changes = [c for c in module.changes.among(events) if module.places.is_changed_for_all(c)]
    # A helper that changes a place twice, counts, or is a context manager does its own undoing.
    repeats = Counter((change.site, change.place) for change in changes)
    return [
        change
        for change in changes
        if change.frame.caller is None
        or (
            repeats[change.site, change.place] == 1
            and change.site.use is not Use.ENTERED
            and change.kind is not Kind.COUNT
        )
    ]


def _is_refill(module: Module, change: Change) -> bool:
    """`if not pool: pool.append(...)`, before taking one out."""
    block = change.node.block
    is_if_empty = (
        block.kind == "if" and block.holds and getattr(block.test, "operator", "") == "Not"
    )
    return (
        is_if_empty
        and change.kind is Kind.ADD
        and change.key is None
        and change.place in module.events.guard_ingredients(change)
    )
