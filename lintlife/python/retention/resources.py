"""What an object owns that should not wait, and how its class means to release it."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.names import listed
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Node, Scope, Use
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import External, Frame, Parameter, Receiver, Result, Value

_BUFFERS = ("bytearray", "zeros", "ones", "empty", "full", "rand")
_SMALL = 10_000
_DIGITS = 20
_REPORTING = frozenset(
    {"warn", "_warn", "warning", "debug", "info", "error", "exception", "print", "log"}
)


def resource_in(module: Module, expression: Expression, frame: Frame) -> str | None:
    """The kind of handle or large buffer that the expression gives, by its maker or annotation."""
    names = (n for v in module.evaluator.evaluate(expression, frame) for n in _kinds(module, v))
    found = next((name for name in names if listed(name, module.facts.resources)), None)
    return found and found.removeprefix("builtins.")


def owned_resource(module: Module, cls: Scope) -> Step | None:
    """Where a constructor gives the instance one."""
    methods = (m for base in module.objects.lineage(cls) for m in base.children)
    for method in (m for m in methods if m.name in CONSTRUCTORS):
        frame = module.objects.frame_on(method, Receiver(cls))
        for store in (s for stores in method.attribute_stores.values() for s in stores):
            owners = module.evaluator.evaluate(store.target.parts()[0], frame)
            if store.value and Receiver(cls) in owners:
                if kind := resource_in(module, store.value, frame):
                    return Step(store, f"`{store.target}` (`{kind}`) waits with it", Basis.DECLARED)
    return None


def clean_up(module: Module, cls: Scope) -> Step | None:
    """Its own `__del__`, if that releases something, or a finalizer on it. A cycle delays them."""
    if "__del__" in cls.bindings and (destructor := module.objects.method(cls, "__del__")):
        frame = module.objects.frame_on(destructor.scope, Receiver(cls))
        if any(_releases(module, e) for e in module.events.walk(frame)):
            return Step(destructor.scope.definition or cls.events[0], "this clean-up waits with it")
    finalizers = (call for call in _finalizers(module, cls) if call.scope.name in CONSTRUCTORS)
    return next((Step(call, "this finalizer waits with it") for call in finalizers), None)


def defeated_clean_up(module: Module, cls: Scope | None, hold: Node) -> Trail:
    """The `__del__` or finalizer that shows that instances are meant to die, if there is one."""
    if cls is None:
        return ()
    if (destructor := module.objects.method(cls, "__del__")) and destructor.scope.definition:
        return (Step(destructor.scope.definition, "so this clean-up cannot run in time"),)
    for call in _finalizers(module, cls):
        # One branch may register a finalizer where the other falls back on the hold.
        if call.scope is not hold.scope or call.can_precede(hold) or hold.can_precede(call):
            return (Step(call, "so this finalizer cannot run in time"),)
    return ()


def _finalizers(module: Module, cls: Scope) -> Iterator[Node]:
    methods = [m for m in cls.children if m.name in CONSTRUCTORS]
    methods += (s for s in cls.file.scopes_mentioning("finalize") if s.owner is cls)
    for method in dict.fromkeys(methods):
        for call in module.calls_to(method, "weakref.finalize"):
            if Receiver(cls) in module.values(call.invocation.argument(0, "obj")):
                yield call.site


def _releases(module: Module, event: Event) -> bool:
    node = event.node
    if not isinstance(node, Call) or node.use is not Use.DISCARDED or node.name in _REPORTING:
        return False
    is_followed = any(module.calls.enter(c.invocation) for c in module.events.invoked(event))
    return not is_followed and not node.name.endswith(("__del__", "handler"))


def _kinds(module: Module, value: Value) -> list[str]:
    if isinstance(value, Parameter):
        annotation = value.scope.formals[value.name].annotation
        is_data = annotation and "Callable" not in nodes.spelled_words(annotation)
        parts = nodes.subexpressions(annotation) if annotation and is_data else ()
        named = (part for part in parts if isinstance(part, nodes.Name | nodes.Attribute))
        types = (t for part in named for t in module.evaluator.where_written(part))
        return [t.name for t in types if isinstance(t, External) and "builtins." not in t.name]
    is_made = isinstance(value, Result) and not _is_fixed(value.call)
    return sorted(module.objects.makers(value)) if is_made else []


def _is_fixed(expression: Expression) -> bool:
    """A buffer whose size is written out, such as `zeros(3)` or `bytearray()`, is a small one."""
    if not isinstance(expression, Call) or not expression.name.startswith(_BUFFERS):
        return False
    return all(0 <= _count(argument.value) < _SMALL for argument in expression.arguments[:1])


def _count(size: Expression) -> int:
    """Of the elements in a shape. Negative if it is not written out."""
    match size:
        case nodes.Constant(value):
            digits = str(value).replace("_", "")
            return int(digits) if digits.isdecimal() and len(digits) < _DIGITS else 0
        case nodes.Display(items=parts) | nodes.Operation("Multiply", parts):
            counts = list(map(_count, parts))
            return prod(counts) if min(counts, default=0) >= 0 else -1
    return -1
