"""Whether one change to shared state takes back another."""

from __future__ import annotations

from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.kinds import (
    External,
    Frame,
    Literal,
    Member,
    Operand,
    Value,
    bases_of,
)

_OPPOSITE_CALLS = {"gc.disable": "gc.enable", "gc.enable": "gc.disable"}


def same_target(module: Module, one: Change, other: Change) -> bool:
    places = one.place, other.place
    if isinstance(one.place, External) and _OPPOSITE_CALLS.get(one.place.name) == getattr(
        other.place, "name", 0
    ):
        return True
    keys = module.calls.literal(one.key), module.calls.literal(other.key)
    return places[0] == places[1] and (
        None in keys or keys[0] == keys[1] or (other.kind is Kind.REMOVE and one.key is None)
    )


def undoes(module: Module, change: Change, other: Change) -> bool:
    if other.site is change.site:
        return False
    if change.kind is Kind.COUNT:
        operators = {getattr(c.node, "operator", None) for c in (change, other)}
        return operators == {"Add", "Subtract"} and getattr(change.node, "operator", None) == "Add"
    if change.kind not in (Kind.SET, Kind.ADD) or (
        change.value is None and change.place == other.place
    ):
        return False
    is_decided = is_conditional(change, other)
    if other.kind is Kind.REMOVE:
        is_exact = other.frame.caller is None and other.key and not module.calls.literal(other.key)
        return (
            (
                bool(is_exact)
                or not is_decided
                or (change.key is not None and other.frame.caller is None)
            )
            and change.kind is Kind.ADD
            and _is_same_entry(module, change, other)
        )
    if other.kind is not change.kind or (other.kind is Kind.ADD and other.key is None):
        return False
    if other.value is None:  # `del`, or the opposite call
        return True
    if is_saved_original(module, change, other.value):
        return not is_saved_original(module, change, change.value)
    if is_decided:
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


def is_conditional(change: Change, later: Change) -> bool:
    """Whether the later change depends on a test that the first does not."""
    tested = {shape_of(block.test) for block, _ in change.blocks() if block.test}
    return any(
        b.kind == "if" and b.test and shape_of(b.test) not in tested
        for b in later.site.block.chain()
    )


def is_alternative(change: Change, undo: Change) -> bool:
    """The undo lies deep in an `else`, so most ways through the function keep the change."""
    own = [block for block in undo.site.block.chain() if not change.site.block.is_inside(block)]
    tests = [block for block in own if block.kind == "if"]
    return len(tests) > 1 and any(not block.holds for block in tests[1:])


def is_wiped_finally(change: Change, changes: list[Change]) -> bool:
    """A `finally` around it empties the whole object that holds the place."""
    holders = bases_of(change.place)[1:]
    wiped = (*holders, *(Member(holder, "__dict__") for holder in holders))
    tries = (block for block in change.site.block.chain() if block.kind == "try")
    finals = [part for block in tries for part in block.siblings if part.kind == "finally"]
    emptied = (c.place for c in changes if c.kind is Kind.EMPTY and c.site.block in finals)
    return any(place in wiped for place in emptied)


def shape_of(test: Expression) -> tuple[str, ...]:
    return tuple(map(str, nodes.subexpressions(test)))


def _is_standard_stream(module: Module, operand: Operand) -> bool:
    return any(
        isinstance(v, External) and v.name.startswith("sys.__") for v in module.values(operand)
    )


def _is_same_entry(module: Module, added: Change, removed: Change) -> bool:
    entry = added.key or added.value
    takes_first = getattr(removed.node, "name", "") == "popleft" or (
        module.calls.literal(removed.key) == Literal(0)
    )
    if takes_first and getattr(added.node, "name", "") == "append":
        return False  # a queue
    if removed.key is None or (added.key is None and module.calls.literal(removed.key)):
        return added.key is None  # a stack
    if not set(module.values(entry)).isdisjoint(module.values(removed.key)):
        return True
    # A variable that has been assigned again names another entry.
    return str(entry) == str(removed.key) and not isinstance(removed.key.expression, nodes.Name)


def is_saved_original(module: Module, change: Change, operand: Operand | None) -> bool:
    """Whether the operand was read from the changed place before the change."""
    root = change.frame.root
    while operand and operand.frame.caller and isinstance(operand.expression, nodes.Name):
        operand = operand.frame.arguments.get(operand.expression.key)
    if operand is None or operand.expression is None:
        return False
    saved = _unpacked(operand.expression)
    spelled = str(saved.source if isinstance(saved, nodes.Element) else saved)
    stores = (event for event in root.scope.events if isinstance(event, nodes.Assign))
    reads = (_unpacked(s.value) for s in stores if s.value and str(s.target) == spelled)
    return any(
        read.order <= change.site.order and _reads(module, read, root, change.place)
        for read in reads
    )


def _unpacked(value: Expression) -> Expression:
    """`b`, for the second target of `x, y = a, b`."""
    if isinstance(value, nodes.Element) and isinstance(value.source, nodes.Display):
        if value.index is not None and 0 <= value.index < len(value.source.items):
            return value.source.items[value.index]
    return value


def _reads(module: Module, expression: Expression, frame: Frame, place: Value) -> bool:
    if isinstance(place, External) and isinstance(expression, Call):
        # A process-wide setter returns the old value, or has a getter beside it.
        library = place.name.partition(".")[0]
        callees = module.calls.invocations(expression, frame)
        if any(i.name.partition(".")[0] in (library, "pathlib") for i in callees):
            return True
    parts = nodes.subexpressions(expression)
    slots = (slot for part in parts for slot in module.changes.slots(part, frame))
    return place in slots or place in module.events.ingredients(Operand(expression, frame))
