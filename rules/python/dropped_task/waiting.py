"""What a coroutine waits on. A waiting task is kept alive by that alone."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Node
from lintlife.python.values.changes import Kind
from lintlife.python.values.kinds import (
    Frame,
    Invocation,
    Member,
    Parameter,
    Result,
    Value,
)

_LOOP_GETTERS = {"asyncio.get_event_loop", "asyncio.get_running_loop", "asyncio.new_event_loop"}
_LOOP_TYPES = {"AbstractEventLoop", "BaseEventLoop"}
_LOOP_METHODS = (
    *("call_soon", "call_soon_threadsafe", "call_later", "create_future", "run_in_executor"),
    *("run_forever", "run_until_complete"),
)
_WOKEN_BY_LOOP = ("asyncio.sleep", "asyncio.to_thread")
_PRIMITIVES = {f"asyncio.{name}" for name in ("Event", "Future", "Queue", "Condition")}
_WAITS = ("wait", "get", "join")


class Keeper(Enum):
    NOBODY = auto()  # the coroutine made it, and told no one
    DOUBTFUL = auto()  # a stream or a caller's coroutine, which nothing is seen to keep
    UNKNOWN = auto()  # what another coroutine waits on, out of sight
    SEEN = auto()


class Wait(NamedTuple):
    node: Node
    keeper: Keeper


def is_event_loop(module: Module, value: Value) -> bool:
    """By what made it, by a parameter's annotation, or by the methods that its file calls on it."""
    given = (alias for alias in module.objects.aliases(value) if isinstance(alias, Parameter))
    types = (nodes.spelled_words(p.scope.formals[p.name].annotation) for p in given)
    uses = (use for name in _LOOP_METHODS for use in module.file.attributes(name))
    return (
        bool(module.objects.makers(value) & _LOOP_GETTERS)
        or any(_LOOP_TYPES & words for words in types)
        or any(value in module.evaluator.where_written(use.base) for use in uses)
    )


def waits_of(module: Module, awaited: Expression, frame: Frame) -> Iterator[Wait]:
    """Each point at which awaiting this may pause, followed into the project's coroutines."""
    values = module.evaluator.evaluate(awaited, frame)
    made = [(awaited, frame)] if isinstance(awaited, Call) else []
    made = made or [(v.call, v.frame) for v in values if isinstance(v, Result)]
    invocations = [i for call, at in made for i in module.calls.invocations(call, at)]
    if not invocations:
        yield Wait(awaited, Keeper.UNKNOWN)
    for invocation in invocations:
        callee = module.calls.enter(invocation)
        if callee and callee.scope.is_async:
            yield from _waits_inside(module, callee)
        elif invocation.call is awaited:
            yield Wait(awaited, _keeper_of_call(module, invocation))
        else:
            yield Wait(awaited, _keeper_of(module, Result(invocation.call, invocation.frame)))


def _waits_inside(module: Module, frame: Frame) -> Iterator[Wait]:
    for event in frame.scope.events:
        if isinstance(event, nodes.Enter):
            yield Wait(event, Keeper.UNKNOWN)
        elif isinstance(event, nodes.Suspend) and module.evaluator.conditions.can_run(event, frame):
            values = module.evaluator.evaluate(event.value, frame)
            is_named = not isinstance(event.value, Call)
            keepers = {_keeper_of(module, value) for value in values} if is_named else set()
            if len(keepers) == 1 and keepers != {Keeper.UNKNOWN}:
                yield Wait(event, keepers.pop())
            else:
                yield from waits_of(module, event.value, frame)


def _keeper_of_call(module: Module, invocation: Invocation) -> Keeper:
    callee = invocation.callee
    if invocation.name in _WOKEN_BY_LOOP:
        return Keeper.SEEN
    if invocation.name in _PRIMITIVES or invocation.call.name == "create_future":
        return Keeper.NOBODY
    if isinstance(callee, Member) and is_event_loop(module, callee.base):
        return Keeper.SEEN
    if isinstance(callee, Member) and callee.name in _WAITS:
        return _keeper_of(module, callee.base)
    # The loop holds a stream's reader only weakly.
    return Keeper.DOUBTFUL if invocation.call.name.startswith("read") else Keeper.UNKNOWN


def _keeper_of(module: Module, awaitable: Value) -> Keeper:
    if not isinstance(awaitable, Result):
        return Keeper.SEEN  # by the object, the module or the caller that has it
    frame = awaitable.frame
    if awaitable in module.calls.returned(frame.root):
        return Keeper.SEEN
    if any(
        change.kind in (Kind.SET, Kind.ADD)
        and module.places.outlives_call(change.place)
        and module.places.keeps_values(change.place)
        and awaitable in module.values(change.value)
        for change in module.changes.written_in(frame)
    ):
        return Keeper.SEEN
    is_primitive = module.objects.makers(awaitable) & _PRIMITIVES
    is_new = is_primitive or awaitable.call.name == "create_future"
    if not is_new:
        return Keeper.UNKNOWN
    return Keeper.NOBODY if _is_private(awaitable) else Keeper.UNKNOWN  # whoever is to wake it


def _is_private(made: Result) -> bool:
    """Unnamed, or in a local that is read once."""
    scope = made.frame.scope
    stores = (e for e in scope.events if isinstance(e, nodes.Assign) and e.value is made.call)
    return all(
        isinstance(store.target, nodes.Name)
        and store.target.key not in scope.declared
        and sum(len(s.reads.get(store.target.key, ())) for s in scope.descendants()) == 1
        for store in stores
    )
