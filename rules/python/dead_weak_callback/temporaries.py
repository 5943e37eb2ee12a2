"""Weak references to objects that nothing else holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lintlife.core.evidence import Harm, Step
from lintlife.python.retention.escapes import Cargo
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Node, Scope
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import Function, Method, Operand, Result, Value

_TYPE_TESTS = {"ismethod", "MethodType", "__self__", "__func__", "isfunction", "im_self"}


@dataclass(frozen=True, eq=False)
class WeakTemporary(Event):
    subject: Operand
    noun: str
    origin: Node


def weak_temporaries(module: Module, scope: Scope) -> Iterator[WeakTemporary]:
    for event, operand in _weakly_held(module, scope):
        written = _as_written(operand)
        values = module.values(operand)
        if (
            len(values) != 1
            or _is_told_apart(event)
            or not (noun := _noun(module, values[0], written))
        ):
            continue
        if _is_kept(module, event, written, values[0]):
            continue
        if written.expression and _outlives_subject(module, event, written):
            yield WeakTemporary(event.node, event.frame, written, noun, written.expression)


def unless_shared(module: Module, weak: WeakTemporary) -> Harm:
    """A helper may also hand the callable to something that keeps it, and calls it from there."""
    subject = set(module.values(weak.subject))
    for node, frame in weak.levels[1:]:
        if not subject.isdisjoint(module.calls.returned(frame)):
            return Harm.unseen(f"`{frame.scope.name}` returns it too, and its caller may keep it")
        for call in (
            c for c in frame.scope.calls if c is not node and c.use is nodes.Use.DISCARDED
        ):
            given = (v for a in call.arguments for v in module.evaluator.evaluate(a.value, frame))
            if not subject.isdisjoint(given):
                return Harm.unseen(f"`{call.function}` gets it too", Step(call, "may keep it"))
    return Harm.shown()


def _weakly_held(module: Module, scope: Scope) -> Iterator[tuple[Event, Operand]]:
    for call in module.calls_to(scope, "weakref.ref", "weakref.proxy"):
        yield from ((call, operand) for operand in call.invocation.positional[:1])
    stores = (event for event in module.walk(scope) if module.changes.may_change(event.node))
    for change in module.changes.among(stores) if scope.kind == "function" else ():
        if change.kind is Kind.ADD and change.value and _is_handed_over(module, change.value):
            if module.places.weak_kinds(change.place) - {"weakref.WeakKeyDictionary"}:
                yield change, change.value


def _is_handed_over(module: Module, stored: Operand) -> bool:
    """A callable, or what a caller made. A function keeps what it makes itself in a variable."""
    written = stored.expression
    is_callable = written and module.escapes.cargo(written, stored.frame) is Cargo.CALLABLE
    return bool(is_callable or stored.frame.caller)


def _as_written(operand: Operand) -> Operand:
    """Through the parameters of helpers, back to the caller's expression."""
    while isinstance(operand.expression, nodes.Name):
        given = operand.frame.arguments.get(operand.expression.key)
        if given is None or given.expression is None:
            break
        operand = given
    return operand


def _outlives_subject(module: Module, weak: Event, subject: Operand) -> bool:
    """Can a use follow the death? An argument lives until the call that it was given to returns."""
    if isinstance(weak, Change) or not isinstance(weak.node, nodes.Call):
        return True
    if weak.node.use is nodes.Use.DISCARDED and len(weak.node.arguments) < 2:
        return False
    frames = [frame for _, frame in weak.levels]
    during = frames[frames.index(subject.frame) + 1 :] if subject.frame in frames else []
    if not during:
        return True
    reference = Result(weak.node, weak.frame)
    escaping = [Operand(None, during[0], value) for value in module.calls.returned(during[0])]
    for frame in during:
        changes = module.changes.written_in(frame)
        escaping += (part for change in changes for part in (change.value, change.key) if part)
        handed = (c for c in frame.scope.calls if c.use is nodes.Use.DISCARDED)
        escaping += (Operand(argument.value, frame) for c in handed for argument in c.arguments)
    return module.holding.strong_path(escaping, lambda value: value == reference) is not None


def _is_told_apart(event: Event) -> bool:
    """A helper that asks whether it was given a method has another branch for one."""
    scopes = [frame.scope for _, frame in event.levels[1:]]
    return any(
        name in scope.attributes or name in scope.reads
        for scope in scopes
        for name in (*_TYPE_TESTS, "WeakMethod")
    )


def _noun(module: Module, value: Value, written: Operand) -> str | None:
    expression = written.expression
    is_local = isinstance(expression, nodes.Name) and expression.key in expression.scope.bindings
    if isinstance(value, Method) and value.function:
        return "bound method" if isinstance(expression, nodes.Attribute) or is_local else None
    if isinstance(value, Function) and isinstance(expression, nodes.Definition):
        return "lambda" if value.scope.name == "lambda" else None
    if isinstance(value, Result) and value.call is expression:
        if "functools.partial" in module.objects.makers(value):
            return "partial"
        cls = module.objects.class_of(value)
        return (
            "object"
            if cls
            and (cls.children or not cls.is_local)
            and not module.objects.definer(cls, "__new__")
            and not _escapes(module, value)
            else None
        )
    return None


def _escapes(module: Module, made: Result) -> bool:
    """Whether its constructor, or a base's, hands the new object to anything."""
    cls = module.objects.class_of(made)
    lineage = module.objects.lineage(cls) if cls else []
    for constructor in (m for base in lineage for m in base.children if m.name == "__init__"):
        receiver = next(iter(constructor.formals), "")
        bases = {a.base for uses in constructor.attributes.values() for a in uses}
        if any(read not in bases for read in constructor.reads.get(receiver, ())):
            return True
    return False


def _is_kept(module: Module, weak: Event, written: Operand, value: Value) -> bool:
    """Each `x.method` is a new object, so only the very same expression or variable counts."""
    for _, frame in weak.levels:
        for change in module.changes.written_in(frame):
            if change.node is not weak.node and not module.places.weak_kinds(change.place):
                for held in module.holding.held_by([change.value]):
                    if held.value == value and getattr(held.value, "site", None) is getattr(
                        value, "site", None
                    ):
                        return True
    expression = written.expression
    return isinstance(expression, nodes.Name) and len(expression.scope.reads[expression.key]) > 1
