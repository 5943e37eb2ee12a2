"""asyncio tasks whose last strong reference is thrown away."""

from __future__ import annotations

from collections.abc import Iterator

from lintlife.core.evidence import Harm
from lintlife.core.names import last_part
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Scope, Use
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import (
    Container,
    Frame,
    Item,
    Member,
    Parameter,
    Result,
    Value,
    describe,
)

from .waiting import Keeper, Wait, is_event_loop, waits_of

STARTERS = ("create_task", "ensure_future", "Task", "gather", "run_coroutine_threadsafe")
_SCHEDULERS = ("add_signal_handler", "call_soon", "call_soon_threadsafe", "call_later", "call_at")
_RUNNERS = ("run_forever", "run_until_complete", "run")
_NOT_KEEPING = ("add_done_callback", "set_name")


def dropped_tasks(module: Module, scope: Scope) -> Iterator[Event]:
    frame = module.evaluator.root(scope)
    for expression in _thrown_away(scope):
        values = module.evaluator.evaluate(expression, frame)
        inside = (
            e for v in values if isinstance(v, Container) for e in module.evaluator.elements(v)
        )
        for value in (*values, *inside):
            if isinstance(value, Result) and value.frame.root is frame:
                if _starts_task(module, value) and not _is_kept_on_the_way(module, value):
                    yield Event(value.call, value.frame)


def doubt(module: Module, task: Event) -> Harm:
    """Task groups and frameworks have a `create_task` too, and keep what it starts."""
    for callee in (call.invocation.callee for call in module.events.invoked(task)):
        if isinstance(callee, Member) and not is_event_loop(module, callee.base):
            return Harm.unseen(f"`{describe(callee.base)}` is not seen to be an event loop")
    return Harm.shown()


def _is_entered(method: Member) -> bool:
    """Of an object that a `with` gave, as a task group's is."""
    return isinstance(method.base, Result) and method.base.call.use is Use.ENTERED


def waits_of_task(module: Module, task: Event) -> list[Wait]:
    makers = [call.invocation for call in module.events.invoked(task)]
    started = [maker.argument(0, "coro") for maker in makers]
    started += (o for maker in makers if maker.name == "asyncio.gather" for o in maker.positional)
    given = [(o.expression, o.frame) for o in started if o and o.expression]
    waits = [wait for expression, at in given for wait in waits_of(module, expression, at)]
    # A caller's coroutine may wait on anything.
    is_callers = any(_is_callers(module, expression, at) for expression, at in given)
    return [*waits, Wait(task.node, Keeper.DOUBTFUL)] if is_callers else waits


def _is_callers(module: Module, coroutine: Expression, frame: Frame) -> bool:
    values = module.evaluator.evaluate(coroutine, frame)
    makers = (v for v in values if isinstance(v, Result))
    callees = [c for v in makers for c in module.evaluator.evaluate(v.call.function, v.frame)]
    origins = (v.base if isinstance(v, Item) else v for v in (*values, *callees))
    return any(isinstance(origin, Parameter) and not _is_optional(origin) for origin in origins)


def _is_optional(given: Parameter) -> bool:
    """Such a callback is a notification, and seldom waits."""
    default = given.scope.formals[given.name].default
    return isinstance(default, nodes.Constant) and default.value is None


def _thrown_away(scope: Scope) -> Iterator[Expression]:
    """Calls whose result is discarded, or bound to a local that is never used."""
    for event in scope.events:
        if isinstance(event, Call) and event.use is Use.DISCARDED:
            is_chained = (
                event.name in _NOT_KEEPING and isinstance(event.function.parts()[0], Call)
                if isinstance(event.function, nodes.Attribute)
                else False
            )
            yield event.function.parts()[0] if is_chained else event
        elif isinstance(event, nodes.Return) and _is_loop_callback(scope):
            yield event.value
        elif isinstance(event, nodes.Assign) and isinstance(event.target, nodes.Name):
            key = event.target.key
            if (
                isinstance(event.value, Call | nodes.Choice)
                and scope.kind == "function"
                and key not in scope.declared
            ):
                if not _uses(scope, key) and not _waits_afterwards(scope, event):
                    yield event.value


def _is_loop_callback(scope: Scope) -> bool:
    """A lambda whose result the event loop throws away."""
    calls = scope.parent.calls if scope.parent and scope.name == "lambda" else []
    given = (a.value for call in calls if call.name in _SCHEDULERS for a in call.arguments)
    return any(value is scope.definition for value in given)


def _uses(scope: Scope, key: str) -> list[nodes.Name]:
    harmless = {a.base for name in _NOT_KEEPING for a in scope.attributes.get(name, ())}
    reads = (read for inner in scope.descendants() for read in inner.reads.get(key, ()))
    return [read for read in reads if read not in harmless]


def _waits_afterwards(scope: Scope, binding: nodes.Assign) -> bool:
    """A variable keeps its task while the function goes on, unless a loop overwrites it."""
    if any(block.kind == "loop" for block in binding.block.chain()):
        return False
    later = (event for event in scope.events if event.order > binding.order)
    return any(isinstance(e, nodes.Suspend) or getattr(e, "name", "") in _RUNNERS for e in later)


def _starts_task(module: Module, result: Result) -> bool:
    for invocation in module.calls.invocations(result.call, result.frame):
        callee = invocation.callee
        if invocation.name.startswith("asyncio.") and last_part(invocation.name) in STARTERS:
            return True
        if isinstance(callee, Member) and callee.name == "create_task":
            makers = module.objects.makers(callee.base)
            if is_event_loop(module, callee.base) or not (makers or _is_entered(callee)):
                return True
    return False


def _is_kept_on_the_way(module: Module, task: Result) -> bool:
    frame: Frame | None = task.frame
    while frame and frame.caller:
        operands = [a.value for call in frame.scope.calls for a in call.arguments]
        operands += [
            e.value
            for e in frame.scope.events
            if isinstance(e, nodes.Assign) and e.value and not isinstance(e.target, nodes.Name)
        ]
        operands += [e.value for e in frame.scope.events if isinstance(e, nodes.Suspend)]
        operands += [
            e.target.index
            for e in frame.scope.events
            if isinstance(e, nodes.Assign) and isinstance(e.target, nodes.Subscript)
        ]
        parts = (part for operand in operands for part in nodes.subexpressions(operand))
        if any(_is(module, part, frame, task) for part in parts):
            return True
        frame = frame.caller
    return False


def _is(module: Module, expression: Expression, frame: Frame, task: Value) -> bool:
    is_reference = isinstance(expression, nodes.Name) or expression is getattr(task, "call", None)
    return is_reference and task in module.evaluator.evaluate(expression, frame)
