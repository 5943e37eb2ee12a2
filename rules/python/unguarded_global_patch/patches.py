"""Shared state that a function sets and later undoes, and the exceptions that skip the undo."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.python.heap.changes import Change, Kind, is_mutation
from lintlife.python.heap.events import CATCH_ALL
from lintlife.python.heap.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Block, Call, Expression, Node, Scope, Use, spelled_words
from lintlife.python.values.kinds import (
    Frame,
    Value,
    Variable,
)

from .undoing import is_alternative, is_wiped_finally, same_target, undoes

_CANNOT_FAIL = frozenset(
    {
        *("len", "isinstance", "id", "type", "hasattr", "getattr", "globals", "vars", "print"),
        *("str", "repr", "list", "dict", "set", "tuple", "bool", "range", "enumerate", "zip"),
        *("get", "items", "keys", "values", "copy", "format", "join", "startswith", "endswith"),
        *("debug", "info", "warning", "time", "perf_counter", "monotonic", "hex", "exc_info"),
        *("StringIO", "BytesIO", "getvalue"),
    }
)
_DEFERRING = frozenset({"callback", "addCleanup", "addfinalizer"})


class Patch(NamedTuple):
    change: Change
    undo: Change
    risk: Node  # what may raise between the two
    is_partly_guarded: bool  # by `except Exception`, which only an interrupt gets past


def unguarded_patches(module: Module, function: Scope) -> Iterator[Patch]:
    if function.is_generator and function.is_decorated("fixture"):
        return  # pytest resumes a fixture whatever the test does
    changes = _shared_changes(module, function)
    reported: set[tuple[Value, str]] = set()  # one `finally` mends all changes to a place
    for index, change in enumerate(changes):
        if (change.place, str(change.key)) in reported:
            continue
        same = [other for other in changes if same_target(module, change, other)]
        if _is_cleanup(change.site.block) or _is_deferred(function):
            continue
        if _is_scratch(change.place, function) or _is_refill(module, change):
            continue
        later = [o for o in changes[index + 1 :] if o in same and change.site.can_precede(o.site)]
        undos = [other for other in later if undoes(module, change, other)]
        undo = next((u for u in undos if not _is_cleanup(u.site.block, change.site.block)), None)
        if undo is None or any(u.site.order < undo.site.order and _is_final(u) for u in undos):
            continue
        if is_alternative(change, undo) or is_wiped_finally(change, changes):
            continue
        busy = {other.site for other in changes}
        doomed = _exiting_branches(undo.site)
        for risk in function.events:
            if risk in busy or not _can_raise(risk) or _is_part_of(risk, undo.site):
                continue
            if not doomed.isdisjoint(risk.block.chain()):
                continue
            if change.site.can_precede(risk) and risk.can_precede(undo.site):
                caught = _protection(risk, undo, same)
                if "BaseException" not in caught:
                    reported.add((change.place, str(change.key)))
                    yield Patch(change, undo, risk, "Exception" in caught)
                    break


def _shared_changes(module: Module, function: Scope) -> list[Change]:
    frame = module.evaluator.root(function)
    statements = [call for call in function.calls if call.use is Use.DISCARDED]
    stores = [
        e for e in function.events if isinstance(e, nodes.Assign) and _may_be_shared(e.target)
    ]
    switches = [c for c in function.calls if module.may_be_library_call(c) or _is_switch(c)]
    mutations = [c for c in function.calls if is_mutation(c) and _may_be_shared(c.function)]
    if not (stores or mutations or len(switches) > 1):
        return []
    direct = [c for c in module.changes.written_in(frame) if module.places.is_changed_for_all(c)]
    if not direct and len(switches) < 2:
        return []

    def follows(call: Call, at: Frame) -> bool:
        is_candidate = at.caller is not None or call in switches or (direct and call in statements)
        return bool(is_candidate) and at.depth < 2

    events = (
        event
        for event in module.events.walk(frame, follows)
        if not isinstance(event.node, Call)
        or is_mutation(event.node)
        or follows(event.node, event.frame)
        or event.frame.caller
    )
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


def _is_scratch(place: Value, function: Scope) -> bool:
    """A global that the enclosing function sets afresh on each call."""
    return isinstance(place, Variable) and any(
        store.scope is function.parent and store.scope.kind == "function"
        for store in function.file.global_stores(place.name)
    )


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


def _is_switch(call: Call) -> bool:
    return call.use is Use.DISCARDED and not is_mutation(call)


def _may_be_shared(target: Expression) -> bool:
    if isinstance(target, nodes.Name):
        return target.scope.binder_of(target.key).kind == "module"
    return True


def _can_raise(event: Node) -> bool:
    if isinstance(event, Call):
        return (
            event.name not in _CANNOT_FAIL
            and not is_mutation(event)
            and not any(
                isinstance(a.value, nodes.Definition) and a.value.defined.decorators
                for a in event.arguments
            )
        )
    return isinstance(event, nodes.Suspend)


def _exiting_branches(undo: Node) -> set[Block]:
    """Those that leave by `os._exit`, as a forked child does, and do not hold the undo."""
    exits = (call for call in undo.scope.calls if call.name == "_exit")
    branches = {b for call in exits for b in call.block.chain() if b.kind == "if"}
    return branches.difference(undo.block.chain())


def _is_part_of(event: Node, statement: Node) -> bool:
    top = statement.value if isinstance(statement, nodes.Assign) else statement
    return isinstance(top, Expression) and top.contains(event)


def _is_cleanup(block: Block, outside: Block | None = None) -> bool:
    own = (b for b in block.chain() if outside is None or not outside.is_inside(b))
    return any(b.kind == "finally" or (outside is not None and b.kind == "except") for b in own)


def _is_final(undo: Change) -> bool:
    return any(block.kind == "finally" for block in undo.site.block.chain())


def _is_deferred(function: Scope) -> bool:
    """An exit stack or a test's clean-up list may hold the undo."""
    return any(call.name in _DEFERRING for call in function.calls)


def _protection(risk: Node, undo: Change, same: list[Change]) -> set[str]:
    """The catch-all exceptions for which the state is put back when `risk` raises."""
    covered: set[str] = set()
    for block in risk.block.chain():
        if block.kind == "with" and "suppress" in (words := spelled_words(block.test)):
            covered |= words & CATCH_ALL if not undo.site.block.is_inside(block) else set()
        for part in block.siblings if block.kind in ("try", "except", "else") else ():
            restores = any(other.site.block.is_inside(part) for other in same)
            if part.kind == "finally" and restores:
                covered.add("BaseException")
            elif part.kind == "except" and block.kind == "try":
                falls_to_undo = not part.exits and not any(
                    undo.site.block.is_inside(s) for s in block.siblings
                )
                if restores or falls_to_undo:
                    covered |= (
                        spelled_words(part.test) & CATCH_ALL if part.test else {"BaseException"}
                    )
    return covered
