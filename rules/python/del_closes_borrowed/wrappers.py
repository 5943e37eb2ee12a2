"""A stream that wraps someone else's, and dies with the function that made it."""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import listed, words_in
from lintlife.core.rule import Hazard
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Scope, Use
from lintlife.python.values.changes import Kind
from lintlife.python.values.kinds import (
    External,
    Frame,
    Invocation,
    Literal,
    Member,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    root_of,
)

_STANDARD_STREAMS = ("sys.stdin", "sys.stdout", "sys.stderr", "sys.__std")
_STREAM_METHODS = ("seek", "tell", "read", "readline", "write", "flush", "getvalue")
_CONSUMING_WORDS = frozenset(
    {"load", "read", "readlines", "parse", "list", "tuple", "join", "next"}
)


def dropped_wrappers(module: Module, function: Scope) -> Iterator[Hazard]:
    frame = module.evaluator.root(function)
    for call in (call for call in function.calls if call.arguments and call.use is not Use.ENTERED):
        for maker in module.calls.invocations(call, frame):
            if listed(maker.name, module.facts.closing_wrappers):
                yield from filter(None, [_verdict(module, maker)])


def _verdict(module: Module, maker: Invocation) -> Hazard | None:
    call, frame, inner = maker.call, maker.frame, maker.operands[0]
    closes = maker.keywords.get("closefd")
    if closes and module.calls.literal(closes) != Literal(True):
        return None
    takes_number = not maker.name.startswith(("io.Text", "io.Buffered"))
    wrapped = module.values(inner)
    owners = [owner for value in wrapped for owner in _descriptor_owners(module, value)]
    if not owners and (not takes_number or maker.name == "os.fdopen"):
        owners = list(wrapped)
    owner = next(filter(_is_borrowed, owners), None)
    if owner is None:
        return None
    layers = _layers(module, Result(call, frame))
    if _is_settled(module, layers, frame) or _is_kept(module, layers, frame):
        return None
    return Hazard(
        f"dropping this `{call.name}` closes `{inner}`, which `{frame.scope.name}` does not own",
        at=call,
        label="closes what it wraps when it is collected",
        basis=Basis.DECLARED,
        harm=_harm(module, layers, owner, is_bare=takes_number and owner in wrapped),
        help="pass `closefd=False`"
        if takes_number
        else "call `detach()` on the wrapper in a `finally`; it flushes first",
    )


def _descriptor_owners(module: Module, value: Value) -> list[Value]:
    """The `x` of `x.fileno()`."""
    if not isinstance(value, Result) or value.call.name != "fileno":
        return []
    bases = value.call.function.parts()
    return [owner for base in bases for owner in module.evaluator.evaluate(base, value.frame)]


def _is_borrowed(stream: Value) -> bool:
    return is_standard_stream(stream) or isinstance(root_of(stream), Parameter | Receiver)


def is_standard_stream(value: Value) -> bool:
    return isinstance(value, External) and value.name.startswith(_STANDARD_STREAMS)


def _layers(module: Module, wrapper: Result) -> list[Result]:
    """The wrapper, and those that are put around it."""
    layers = [wrapper]
    for call in wrapper.frame.scope.calls:
        for maker in module.calls.invocations(call, wrapper.frame) if call.arguments else ():
            is_wrapper = listed(maker.name, module.facts.closing_wrappers)
            if is_wrapper and any(value in layers for value in module.values(maker.argument(0))):
                layers.append(Result(call, wrapper.frame))
    return layers


def _is_one_of(module: Module, expression: Expression, layers: list[Result]) -> bool:
    return any(value in layers for value in module.evaluator.where_written(expression))


def _is_settled(module: Module, layers: list[Result], frame: Frame) -> bool:
    """Detached, or closed on purpose."""
    for scope in frame.scope.descendants():
        uses = [use.base for name in ("detach", "close") for use in scope.attributes.get(name, ())]
        uses += (event.context for event in scope.events if isinstance(event, nodes.Enter))
        if any(_is_one_of(module, use, layers) for use in uses):
            return True
    return False


def _is_kept(module: Module, layers: list[Result], frame: Frame) -> bool:
    results = (e for e in frame.scope.events if isinstance(e, nodes.Return | nodes.Suspend))
    kept: list[Operand | None] = [Operand(result.value, frame) for result in results]
    kept += (c.value for c in module.changes.written_in(frame) if c.kind in (Kind.SET, Kind.ADD))

    def is_wrapper(value: Value) -> bool:
        return value in layers or (isinstance(value, Member) and value.base in layers)

    return module.holding.strong_path(kept, is_wrapper) is not None


def _harm(module: Module, layers: list[Result], owner: Value, is_bare: bool) -> Harm:
    function = layers[0].frame.scope
    if is_bare:
        return Harm.unseen("a bare descriptor is usually handed over for good")
    if keeper := _possible_keeper(module, layers):
        return Harm.unseen(f"`{keeper.function}` may keep the wrapper", Step(keeper, "gets it"))
    if isinstance(owner, External):
        is_last = "stdin" in owner.name or module.repetition.ends_process(function)
        return Harm.unseen("the stream may not be needed again") if is_last else Harm.shown()
    if isinstance(root_of(owner), Receiver) or function.is_local or function.name.startswith("_"):
        use = _later_use(module, function) if isinstance(owner, Parameter) else None
        if use is None:
            return Harm.unseen("the stream is not seen to be used afterwards")
        return Harm.shown(Step(use, "a caller goes on to use it", Basis.GUESSED))
    assert function.definition
    return Harm.shown(Step(function.definition, "its caller gets the stream back closed"))


def _later_use(module: Module, function: Scope) -> Expression | None:
    """Of a variable that a caller passes, as a stream."""
    for call in filter(None, (reference.call for reference in module.usage.references(function))):
        passed = {str(argument.value) for argument in call.arguments}
        uses = (use for name in _STREAM_METHODS for use in call.scope.attributes.get(name, ()))
        if use := next((u for u in uses if str(u.base) in passed and call.can_precede(u)), None):
            return use
    return None


def _possible_keeper(module: Module, layers: list[Result]) -> Call | None:
    """A call that is given the wrapper, and whose result leaves the function."""
    frame = layers[0].frame
    leaving = [
        Operand(event.value, frame)
        for event in frame.scope.events
        if isinstance(event, nodes.Return)
        or (isinstance(event, nodes.Assign) and not isinstance(event.target, nodes.Name))
    ]
    results = {value for operand in leaving for value in module.values(operand)}
    for call in frame.scope.calls:
        if Result(call, frame) in results and not words_in(call.name) & _CONSUMING_WORDS:
            if any(_is_one_of(module, argument.value, layers) for argument in call.arguments):
                return call
    return None
