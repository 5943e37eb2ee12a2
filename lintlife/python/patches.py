"""Shared state that a function sets and later undoes, and the exceptions that skip the undo."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.python import syntax
from lintlife.python.changes import Change, Kind, is_mutation
from lintlife.python.effects import CATCH_ALL
from lintlife.python.module import Module
from lintlife.python.screen import is_switch_name
from lintlife.python.syntax import Block, Call, Expression, Node, Scope, Use, spelled_words
from lintlife.python.values import (
    External,
    Frame,
    Literal,
    Member,
    Operand,
    Value,
    Variable,
    bases_of,
)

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
_OPPOSITE_CALLS = {"gc.disable": "gc.enable", "gc.enable": "gc.disable"}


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
        same = [other for other in changes if _same_target(module, change, other)]
        if _is_cleanup(change.site.block) or _is_deferred(function):
            continue
        if _is_scratch(change.place, function) or _is_refill(module, change):
            continue
        later = [o for o in changes[index + 1 :] if o in same and change.site.can_precede(o.site)]
        undos = [other for other in later if _undoes(module, change, other)]
        undo = next((u for u in undos if not _is_cleanup(u.site.block, change.site.block)), None)
        if undo is None or any(u.site.order < undo.site.order and _is_final(u) for u in undos):
            continue
        if _is_alternative(change, undo) or _is_wiped_finally(change, changes):
            continue
        busy = {other.site for other in changes}
        for risk in function.events:
            if risk in busy or not _can_raise(risk) or _is_part_of(risk, undo.site):
                continue
            if _ends_process(risk, undo.site):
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
        e for e in function.events if isinstance(e, syntax.Assign) and _may_be_shared(e.target)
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

    effects = (
        effect
        for effect in module.effects.walk(frame, follows)
        if not isinstance(effect.node, Call)
        or is_mutation(effect.node)
        or follows(effect.node, effect.frame)
        or effect.frame.caller
    )
    changes = [c for c in module.changes.among(effects) if module.places.is_changed_for_all(c)]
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
        and change.place in module.effects.guard_ingredients(change)
    )


def _is_switch(call: Call) -> bool:
    return call.use is Use.DISCARDED and is_switch_name(call.name) and not is_mutation(call)


def _may_be_shared(target: Expression) -> bool:
    if isinstance(target, syntax.Name):
        return target.scope.binder_of(target.key).kind == "module"
    return True


def _same_target(module: Module, one: Change, other: Change) -> bool:
    places = one.place, other.place
    if isinstance(one.place, External) and _OPPOSITE_CALLS.get(one.place.name) == getattr(
        other.place, "name", 0
    ):
        return True
    keys = module.calls.literal(one.key), module.calls.literal(other.key)
    return places[0] == places[1] and (
        None in keys or keys[0] == keys[1] or (other.kind is Kind.REMOVE and one.key is None)
    )


def _undoes(module: Module, change: Change, other: Change) -> bool:
    if other.site is change.site:
        return False
    if change.kind is Kind.COUNT:
        operators = {getattr(c.node, "operator", None) for c in (change, other)}
        return operators == {"Add", "Subtract"} and getattr(change.node, "operator", None) == "Add"
    if change.kind not in (Kind.SET, Kind.ADD) or (
        change.value is None and change.place == other.place
    ):
        return False
    is_conditional = _is_conditional(change, other)
    if other.kind is Kind.REMOVE:
        is_exact = other.frame.caller is None and other.key and not module.calls.literal(other.key)
        return (
            (
                bool(is_exact)
                or not is_conditional
                or (change.key is not None and other.frame.caller is None)
            )
            and change.kind is Kind.ADD
            and _is_same_entry(module, change, other)
        )
    if other.kind is not change.kind or (other.kind is Kind.ADD and other.key is None):
        return False
    if other.value is None:  # `del`, or the opposite call
        return True
    if _is_saved_original(module, change, other.value):
        return not _is_saved_original(module, change, change.value)
    if is_conditional:
        return False  # a decision, rather than an undo
    before, after = module.calls.literal(change.value), module.calls.literal(other.value)
    if after is None or before == after:
        return _is_standard_stream(module, other.value)
    initial = module.places.initial_values(change.place)
    if initial:
        return after in initial
    return (before is not None and {before.value, after.value} == {True, False}) or (
        before is not None and after == Literal(None)
    )


def _is_conditional(change: Change, later: Change) -> bool:
    """Whether the later change depends on a test that the first does not."""
    tested = {_shape(block.test) for block, _ in change.blocks() if block.test}
    return any(
        b.kind == "if" and b.test and _shape(b.test) not in tested for b in later.site.block.chain()
    )


def _is_alternative(change: Change, undo: Change) -> bool:
    """The undo lies deep in an `else`, so most ways through the function keep the change."""
    own = [block for block in undo.site.block.chain() if not change.site.block.is_inside(block)]
    tests = [block for block in own if block.kind == "if"]
    return len(tests) > 1 and any(not block.holds for block in tests[1:])


def _is_wiped_finally(change: Change, changes: list[Change]) -> bool:
    """A `finally` around it empties the whole object that holds the place."""
    holders = bases_of(change.place)[1:]
    wiped = (*holders, *(Member(holder, "__dict__") for holder in holders))
    tries = (block for block in change.site.block.chain() if block.kind == "try")
    finals = [part for block in tries for part in block.siblings if part.kind == "finally"]
    emptied = (c.place for c in changes if c.kind is Kind.EMPTY and c.site.block in finals)
    return any(place in wiped for place in emptied)


def _shape(test: Expression) -> tuple[str, ...]:
    return tuple(map(str, syntax.subexpressions(test)))


def _is_standard_stream(module: Module, operand: Operand) -> bool:
    return any(
        isinstance(v, External) and v.name.startswith("sys.__") for v in module.values(operand)
    )


def _is_same_entry(module: Module, added: Change, removed: Change) -> bool:
    entry = added.key or added.value
    if (
        module.calls.literal(removed.key) == Literal(0)
        and getattr(added.node, "name", "") == "append"
    ):
        return False  # a queue
    if removed.key is None or (added.key is None and module.calls.literal(removed.key)):
        return added.key is None  # a stack
    return str(entry) == str(removed.key) or not set(module.values(entry)).isdisjoint(
        module.values(removed.key)
    )


def _is_saved_original(module: Module, change: Change, operand: Operand | None) -> bool:
    """Whether the operand was read from the changed place before the change."""
    root = change.frame.root
    while operand and operand.frame.caller and isinstance(operand.expression, syntax.Name):
        operand = operand.frame.arguments.get(operand.expression.key)
    if operand is None or operand.expression is None:
        return False
    spelled = str(operand.expression)
    for store in root.scope.events:
        if isinstance(store, syntax.Assign) and store.value and str(store.target) == spelled:
            read = store.value
            if (
                isinstance(read, syntax.Element)
                and isinstance(read.source, syntax.Display)
                and read.index is not None
            ):
                read = (
                    read.source.items[min(read.index, len(read.source.items) - 1)]
                    if read.source.items
                    else read
                )
            if read.order <= change.site.order and _reads(module, read, root, change.place):
                return True
    return False


def _reads(module: Module, expression: Expression, frame: Frame, place: Value) -> bool:
    if isinstance(place, External) and isinstance(expression, Call):
        # A process-wide setter returns the old value, or has a getter beside it.
        library = place.name.partition(".")[0]
        callees = module.calls.invocations(expression, frame)
        if any(i.name.partition(".")[0] in (library, "pathlib") for i in callees):
            return True
    parts = syntax.subexpressions(expression)
    slots = (slot for part in parts for slot in module.changes.slots(part, frame))
    return place in slots or place in module.effects.ingredients(Operand(expression, frame))


def _can_raise(event: Node) -> bool:
    if isinstance(event, Call):
        return (
            event.name not in _CANNOT_FAIL
            and not is_mutation(event)
            and not any(
                isinstance(a.value, syntax.Definition) and a.value.defined.decorators
                for a in event.arguments
            )
        )
    return isinstance(event, syntax.Suspend)


def _ends_process(event: Node, undo: Node) -> bool:
    """It lies in a branch that leaves by `os._exit`, as a forked child does."""
    exits = (call for call in event.scope.calls if call.name == "_exit")
    branches = {b for call in exits for b in call.block.chain() if b.kind == "if"}
    return any(event.block.is_inside(b) and not undo.block.is_inside(b) for b in branches)


def _is_part_of(event: Node, statement: Node) -> bool:
    top = statement.value if isinstance(statement, syntax.Assign) else statement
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
