"""A `__del__` or finalizer that closes a field which a caller may have filled."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.rule import Hazard
from lintlife.python.effects.destructors import destructors
from lintlife.python.retention.hooks import frames_of, hooks
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Assign, Call, Expression, Node, Scope
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import (
    Frame,
    Item,
    Member,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    Values,
    describe,
    root_of,
)

from .wrappers import is_standard_stream

STREAM_BASES = ("IOBase", "RawIOBase", "BufferedIOBase", "TextIOBase")  # `__del__` calls `close`
_HELP = "note in the constructor whether the instance made the object, and close it only then"
_CLOSERS = frozenset(
    {"close", "aclose", "shutdown", "disconnect", "terminate", "quit", "dispose", "__exit__"}
)


class Closing(NamedTuple):
    site: Node
    trail: Trail
    closed: Operand
    event: Event
    is_destructor: bool = False


def closed_by_destructors(module: Module) -> Iterator[Hazard]:
    for destructor in destructors(module):
        for event in destructor.events:
            if closed := _closed_by(event):
                trail = (*destructor.heading(), *event.route(f"closes `{closed}`"))
                closing = Closing(destructor.site(event), trail, closed, event, True)
                yield from _verdicts(module, destructor.cls, closing)
    for method in module.functions:
        if cls := method.owner:
            for closing in (*_by_finalizers(module, method), *_by_stream(module, cls, method)):
                yield from _verdicts(module, cls, closing)


def _by_stream(module: Module, cls: Scope, method: Scope) -> Iterator[Closing]:
    bases = module.objects.foreign_bases(cls) if method.name == "close" else ()
    if any(base.endswith(STREAM_BASES) for base in bases) and method.definition:
        heading = Step(method.definition, "a stream's destructor calls this", Basis.DECLARED)
        for event in module.events.walk(method) if "__del__" not in cls.bindings else ():
            if closed := _closed_by(event):
                yield Closing(
                    event.site, (heading, *event.route(f"closes `{closed}`")), closed, event
                )


def _by_finalizers(module: Module, method: Scope) -> Iterator[Closing]:
    for hook in hooks(module, method, "weakref.finalize"):
        if not any(isinstance(v, Receiver) for v in module.values(hook.invocation.argument(0))):
            continue
        callback, frame, _ = hook.callback
        if isinstance(callback, nodes.Attribute) and callback.name in _CLOSERS:
            yield Closing(hook.site, (), Operand(callback.base, frame), hook)
        for event in (e for run in frames_of(module, hook) for e in module.events.walk(run)):
            if closed := _closed_by(event):
                yield Closing(hook.site, event.route(f"closes `{closed}`"), closed, event)


def _closed_by(event: Event) -> Operand | None:
    match event.node:
        case Call(nodes.Attribute(nodes.Name("os"), "close"), [descriptor]):
            return Operand(descriptor.value, event.frame)
        case Call(nodes.Attribute(base, name)) if name in _CLOSERS:
            return Operand(base, event.frame)
    return None


def _verdicts(module: Module, cls: Scope, closing: Closing) -> Iterator[Hazard]:
    values = module.values(closing.closed)
    sources = [alias for value in values for alias in module.objects.aliases(value)]
    yield from _of_standard_stream(cls, closing, sources)
    origins = ((source, _parameter_behind(module, source, cls, values)) for source in sources)
    given, parameter = next((pair for pair in origins if pair[1]), (None, None))
    if not (given and parameter) or _asks_who_made_it(module, cls, closing.event, sources):
        return
    basis = Basis.SEEN if root_of(given) == parameter else Basis.GUESSED
    if "__del__" not in cls.bindings and parameter.scope.owner is not cls:
        return  # the base class answers for it
    fields = (v.name for v in values if isinstance(v, Member) and v.base == Receiver(cls))
    stores = [store for name in fields for store in module.objects.field_stores(cls, name)]
    kept = (s for s in stores if s.value and given in module.evaluator.where_written(s.value))
    made = next(
        (s for s in sources if isinstance(s, Result) and _is_alternative(s, parameter)), None
    )
    if made is None and not closing.is_destructor:
        return  # the usual way to take an object over
    yield Hazard(
        f"collecting a `{cls.name}` closes `{closing.closed}`, "
        f"also when it is the caller's `{parameter.name}`",
        at=closing.site,
        label="runs when the collector chooses",
        trail=(
            *(Step(store, "keeps the caller's object", basis) for store in kept),
            *closing.trail,
        ),
        harm=_harm(cls, parameter, made),
        help=_HELP,
        cause=(cls, parameter),
    )


def _of_standard_stream(cls: Scope, closing: Closing, sources: list[Value]) -> Iterator[Hazard]:
    """A field that is either a file of its own or, say, `sys.stdout`."""
    stream = next(filter(is_standard_stream, sources), None)
    tests = (guard.test.expression for guard in closing.event.guards)
    is_asked = any(str(test) != str(closing.closed) for test in tests)
    if stream and "__del__" in cls.bindings and not is_asked:
        yield Hazard(
            f"collecting a `{cls.name}` closes `{closing.closed}`, "
            f"also when it is `{describe(stream)}`",
            at=closing.site,
            label="runs when the collector chooses",
            trail=closing.trail,
            help=_HELP,
        )


def _parameter_behind(
    module: Module, source: Value, cls: Scope, closed: Values
) -> Parameter | None:
    """The source is a parameter or a part of one; or a part of a field that is made from one."""
    inputs = [root_of(source)]
    match source:
        case Item(key=None):
            return None
        case Member(Member(Receiver(), name)) if source not in closed and name != source.name:
            stores = module.objects.field_stores(cls, name)
            given = (Operand(store.value, module.evaluator.root(store.scope)) for store in stores)
            is_made_inside = any(isinstance(o, Result) for o in module.objects.origins(source))
            inputs = (
                [] if is_made_inside else sorted(module.events.ingredients(*given), key=describe)
            )
    parameters = (value for value in inputs if isinstance(value, Parameter))
    return next((p for p in parameters if p.scope.owner in module.objects.lineage(cls)), None)


def _is_alternative(made: Result, parameter: Parameter) -> bool:
    """Made by the function that takes the parameter; or later, if the constructor got none."""
    maker = made.frame.root.scope
    is_lazy = parameter.scope.name == "__init__" and maker.name not in _CLOSERS
    blocks = (block.kind for block, _ in Event(made.call, made.frame).blocks())
    is_chosen = not {"if", "after", "try", "except"}.isdisjoint(blocks)
    return is_chosen and (maker is parameter.scope or is_lazy)


def _harm(cls: Scope, parameter: Parameter, made: Result | None) -> Harm:
    if made is None:
        return Harm.unseen("the object is always given, so it may be handed over for good")
    function = parameter.scope.name
    if cls.name.startswith("_") or cls.is_local or (function[0] == "_" and function != "__init__"):
        return Harm.unseen("only the project's own code can pass the object in")
    return Harm.shown(Step(made.call, "only this one is the instance's own"))


def _asks_who_made_it(module: Module, cls: Scope, closing: Event, sources: list[Value]) -> bool:
    """Under a test of something else that depends on what the caller gave."""
    for value in module.events.guard_ingredients(closing).difference(sources):
        if isinstance(value, Parameter):
            return True
        if isinstance(value, Member) and value.base == Receiver(cls):
            stores = module.objects.field_stores(cls, value.name)
            if any(_depends_on_caller(module, store) for store in stores):
                return True
    tests = (guard.test.expression for guard in closing.guards if guard.test.expression)
    return any(_compares_identity(part) for test in tests for part in nodes.subexpressions(test))


def _depends_on_caller(module: Module, store: Assign) -> bool:
    frame: Frame = module.evaluator.root(store.scope)
    inputs = module.events.ingredients(Operand(store.value, frame))
    is_conditional = any(block.kind in ("if", "except") for block in store.block.chain())
    is_chosen = is_conditional and store.scope.name == "__init__"
    deciding = inputs | module.events.guard_ingredients(Event(store, frame))
    return is_chosen or any(isinstance(value, Parameter) for value in deciding)


def _compares_identity(test: Expression) -> bool:
    """`self.stream is not self.given`"""
    is_identity = isinstance(test, nodes.Operation) and test.operator in ("Is", "IsNot")
    return is_identity and not any(isinstance(side, nodes.Constant) for side in test.parts())
