"""Callables that the interpreter keeps and runs later, and the weak references among them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.calls import WEAK_REFERENCES
from lintlife.python.values.events import Event, Invoked
from lintlife.python.values.kinds import Frame, Function, Invocation, Method, Operand, Result, Value

EXIT_HOOKS = ("atexit.register", "os.register_at_fork")
COLLECTION_HOOKS = ("weakref.finalize", "weakref.proxy", *WEAK_REFERENCES)
_POSITIONS = {
    "atexit.register": 0,
    "threading._register_atexit": 0,
    "signal.signal": 1,
    **dict.fromkeys(COLLECTION_HOOKS, 1),
}


@dataclass(frozen=True, eq=False)
class Hook(Invoked):
    callback: Operand
    arguments: list[Operand]


def hooks(module: Module, scope: Scope, *registrars: str) -> Iterator[Hook]:
    return hooks_among(module.calls_to(scope, *registrars))


def hooks_among(calls: Iterable[Invoked]) -> Iterator[Hook]:
    for call in calls:
        invocation = call.invocation
        position = _POSITIONS.get(invocation.name)
        if position is None:
            found = [(callback, list[Operand]()) for callback in invocation.operands]
        else:
            operands = invocation.operands[position:]
            found = [(operands[0], operands[1:])] if operands else []
        for callback, arguments in found:
            yield Hook(call.node, call.frame, invocation, callback, arguments)


def frames_of(module: Module, hook: Hook) -> Iterator[Frame]:
    """The callback as it will run, seen as a call made where it is registered."""
    call = hook.invocation.call
    for value in module.values(hook.callback):
        later = Invocation(call, hook.frame, value, hook.arguments, {})
        for invocation in module.calls.unwrapped(later, value):
            if isinstance(invocation.callee, Function | Method):
                yield from filter(None, [module.calls.enter(invocation)])


def weak_reference(module: Module, value: Value) -> Invocation | None:
    """The call that made the value, if it is a weak reference."""
    for alias in module.objects.aliases(value):
        if isinstance(alias, Result):
            for maker in module.calls.invocations(alias.call, alias.frame):
                if maker.name in WEAK_REFERENCES:
                    return maker
    return None


def unchecked_dereferences(module: Module, frame: Frame) -> Iterator[tuple[Event, Invocation]]:
    """Each use of what a weak reference returned that no test for None protects."""
    scope = frame.scope
    attributes = (a for uses in scope.attributes.values() for a in uses)
    uses = [(a, a.base) for a in attributes] + [(call, call.function) for call in scope.calls]
    for use, subject in sorted(uses, key=lambda pair: pair[0].order):
        sources: list[nodes.Expression | None] = [subject]
        if isinstance(subject, nodes.Name):
            sources = [store.value for store in scope.bindings.get(subject.key, ())]
        if len(sources) != 1 or not isinstance(call := sources[0], nodes.Call) or call.arguments:
            continue
        makers = (
            weak_reference(module, v) for v in module.evaluator.evaluate(call.function, frame)
        )
        if maker := next(filter(None, makers), None):
            event = Event(use, frame)
            tests = (block.test for block in use.block.chain() if block.test)
            tested = {str(part) for test in tests for part in nodes.subexpressions(test)}
            own_event = Event(use, module.evaluator.root(scope))
            if tested.isdisjoint((str(subject), str(call))) and not own_event.is_caught(
                "TypeError", "AttributeError"
            ):
                yield event, maker
