"""An exception that a variable of one of its own frames still leads to when the function ends."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.rule import Hazard
from lintlife.flow import graph as flow
from lintlife.flow.solver import solve
from lintlife.python.retention.escapes import is_receiver
from lintlife.python.retention.module import Module
from lintlife.python.retention.resources import clean_up, resource_in
from lintlife.python.retention.scripts import is_in_script_block
from lintlife.python.syntax import nodes
from lintlife.python.syntax.graph import graph_of
from lintlife.python.syntax.nodes import Assign, Block, Call, Caught, Expression, Node, Scope
from lintlife.python.values.changes import Kind
from lintlife.python.values.kinds import (
    Container,
    Derived,
    Item,
    Member,
    Operand,
    Receiver,
    Result,
    Value,
    root_of,
)

_EXCEPTION = "an exception whose traceback"
_OWN_FRAME = {"inspect.stack", "inspect.currentframe", "sys._getframe"}
_PLAIN_NUMBERS = ("os.open", "os.pipe")  # no collection closes a descriptor


class Kept(NamedTuple):
    store: Node
    place: Expression  # as spelled: `error`, `errors` or `self.error`
    trail: Trail
    is_entry: bool = False
    noun: str = _EXCEPTION


def kept_exceptions(module: Module, function: Scope) -> Iterator[Hazard]:
    for kept in (
        *_caught(module, function),
        *_raised(module, function),
        *_frames(module, function),
    ):
        if _is_kept_to_the_end(kept):
            on_instance = isinstance(kept.place, nodes.Attribute)
            harm = _harm(module, kept)
            delayed = _delayed_clean_up(module, function) if harm else None
            yield Hazard(
                f"`{kept.place}` keeps {kept.noun} leads back to it, so the "
                "frames and their variables wait for the cycle collector",
                at=kept.store,
                label="the traceback holds this frame"
                if kept.noun == _EXCEPTION
                else "holds this frame",
                trail=(*kept.trail, *filter(None, [delayed])),
                harm=harm,
                help="keep only the exception's text, or a `traceback.TracebackException`"
                if on_instance
                else f"set `{kept.place} = None` in a `finally` around the rest of the function",
                cause=function,
            )


def _caught(module: Module, function: Scope) -> Iterator[Kept]:
    frame = module.evaluator.root(function)

    def path(*operands: Operand | None) -> Trail | None:
        held = module.holding.strong_path(operands, lambda value: _is_exception(module, value))
        return held and held.trail

    for name, stores in reversed(function.bindings.items()):  # of `_, _, trace`, the last
        for store in (
            s for s in stores if _outlasts_handler(s, stores) and name not in function.declared
        ):
            if (trail := path(Operand(store.value, frame))) is not None:
                yield Kept(store, store.target, trail)
    for change in module.changes.written_in(frame):
        root, node = root_of(change.place), change.node
        is_own = isinstance(root, Receiver) or (
            isinstance(root, Container | Result) and root.frame is frame
        )
        if is_own and change.kind in (Kind.SET, Kind.ADD) and _handler_of(node):
            if (trail := path(change.value)) is not None:
                assert isinstance(node, Assign | Call)
                target = node.target if isinstance(node, Assign) else node.function
                is_entry = change.kind is Kind.ADD
                yield Kept(
                    node,
                    target.parts()[0] if is_entry and target.parts() else target,
                    trail,
                    is_entry,
                )


def _outlasts_handler(store: Assign, fellows: list[Assign]) -> bool:
    """Python itself deletes the name that a handler binds, whatever it holds by then."""
    bound_in = {other.block for other in fellows if isinstance(other.value, Caught)}
    return bool(store.value and _handler_of(store)) and bound_in.isdisjoint(store.block.chain())


def _raised(module: Module, function: Scope) -> Iterator[Kept]:
    """`raise error` puts the frame that holds `error` in its traceback."""
    for event in function.events:
        match event:
            case nodes.Raise(nodes.Name() as name):
                stores = function.bindings.get(name.key, ())
                if stores and all(_is_fetched(store.value) for store in stores):
                    yield Kept(event, name, (Step(stores[0], f"`{name}` stays in the frame"),))
            case nodes.Raise(nodes.Attribute(base, field) as stored) if is_receiver(base):
                cls = function.enclosing_class
                for store in module.objects.field_stores(cls, field)[:1] if cls else ():
                    yield Kept(event, stored, (Step(store, "the instance keeps it"),))


def _frames(module: Module, function: Scope) -> Iterator[Kept]:
    """A variable that has the very frame in which it lives, or the whole stack."""
    frame = module.evaluator.root(function)
    for store in (
        s for name, ss in function.bindings.items() if name not in function.declared for s in ss
    ):
        if isinstance(call := store.value, Call) and module.is_library_call(call):
            is_outer = call.name == "_getframe" and any(str(a.value) != "0" for a in call.arguments)
            if module.objects.makers(Result(call, frame)) & _OWN_FRAME and not is_outer:
                step = Step(call, "a frame holds its variables and its callers", Basis.DECLARED)
                yield Kept(store, store.target, (step,), noun="a frame that")


def shared_exceptions(module: Module, scope: Scope) -> Iterator[Hazard]:
    """A caught exception in a module's variable has the frames that were running at the time."""
    frame = module.evaluator.root(scope)
    for store in (e for e in scope.events if isinstance(e, Assign) and _handler_of(e)):
        name = store.target
        if not isinstance(name, nodes.Name) or scope.binder_of(name.key).kind != "module":
            continue
        fellows = scope.file.module.bindings.get(name.key, [])
        if not _outlasts_handler(store, fellows) or is_in_script_block(store):
            continue
        held = module.holding.strong_path(
            [Operand(store.value, frame)], partial(_is_exception, module)
        )
        if held and _is_kept_to_the_end(Kept(store, name, ())):
            is_at_import = scope.kind == "module"
            whose = "whoever first imports the module" if is_at_import else "the failed call"
            yield Hazard(
                f"`{name}` keeps an exception for good, and with it the variables of {whose}",
                at=store,
                label="the traceback holds this frame and its callers",
                trail=held.trail,
                harm=Harm.shown() if is_at_import else Harm.unseen("only the latest one is kept"),
                help="keep only the exception's text, or its `with_traceback(None)`",
            )


def _is_fetched(value: Expression | None) -> bool:
    """Made, or taken from a field that is not named like a class."""
    is_field = isinstance(value, nodes.Attribute) and not value.name[:1].isupper()
    return is_field or isinstance(value, Call)


def passed_exceptions(function: Scope) -> Iterator[Hazard]:
    """A caught exception that leaves its handler as a value."""
    caught = {name for name, ss in function.bindings.items() if isinstance(ss[0].value, Caught)}
    for event in (e for e in function.events if caught and _handler_of(e)):
        match event:
            case nodes.Return(nodes.Name(key=name)) if name in caught:
                keeper = "the caller"
            case Call(nodes.Attribute(future, "set_exception"), [(nodes.Name(key=name), _, _)]):
                keeper = f"`{future}`"
            case _:
                continue
        if name in caught:
            yield Hazard(
                f"{keeper} keeps `{name}`, whose traceback leads back to it, so the frames and "
                "their variables wait for the cycle collector",
                at=event,
                label="the traceback holds this frame and its callers",
                harm=Harm.unseen("the frames are not seen to hold a resource"),
                help=f"pass on `{name}.with_traceback(None)` if nobody needs the traceback",
                cause=function,
            )


def _is_exception(module: Module, value: Value) -> bool:
    """Or its traceback, or the triple that has both."""
    match value:
        case Derived(Caught(), frame):
            return frame.caller is None  # a helper that hands one out is reported itself
        case Derived(nodes.Operation("Slice") as cut, frame):
            sliced = (e for e in frame.scope.calls if e.order < cut.order)
            last = next(reversed(list(sliced)), None)
            return last is not None and _is_exception(module, Result(last, frame))
        case Member(base, "__traceback__" | "tb_next" | "tb_frame"):
            return _is_exception(module, base)
        case Item(base, _, which) if not isinstance(base, Derived) or not isinstance(
            base.expression, Caught
        ):
            is_type = str(which) == "0" and isinstance(base, Result)
            return not is_type and _is_exception(module, base)
        case Result():
            return bool(module.objects.makers(value) & {"sys.exc_info", "sys.exception"})
    return False


def _handler_of(node: Node) -> Block | None:
    return next((block for block in node.block.chain() if block.kind == "except"), None)


def _is_kept_to_the_end(kept: Kept) -> bool:
    """By `return` or `raise`. A call that merely happens to fail is not counted."""
    graph = graph_of(kept.store.scope)

    def transfer(node: flow.Node[Node], state: None) -> list[tuple[flow.Way, None]]:
        ways = {way for way, _ in node.edges}
        if _lets_go(node.syntax, kept):
            return []
        if node.kind is flow.Kind.STEP and len(ways) > 1:
            ways.discard(flow.Way.RAISE)
        return [(way, state) for way in sorted(ways)]

    starts = (node for node in graph.nodes if node.syntax is kept.store)
    solutions = [solve(graph, None, transfer, start=start) for start in starts]
    ends = (graph.returned, graph.unwound)
    return any(solution.states_at(end) for solution in solutions for end in ends)


def _lets_go(node: Node | None, kept: Kept) -> bool:
    spelled = str(kept.place)
    match node:
        case Assign(nodes.Subscript(base, nodes.Operation("Slice"))):
            return str(base) == spelled
        case Assign(target, value) if str(target) == spelled and node is not kept.store:
            return isinstance(value, nodes.Constant | None) or not _handler_of(node)
        case Assign(nodes.Attribute(_, "__traceback__"), nodes.Constant(None)):
            return True
        case Call(nodes.Attribute(base, "clear" | "pop")):
            return str(base) == spelled
    return False


def _harm(module: Module, kept: Kept) -> Harm:
    """Most such cycles hold little, and go at the next collection."""
    cls = kept.store.scope.owner
    if isinstance(kept.store, nodes.Raise):
        resource = None
    elif not isinstance(kept.place, nodes.Attribute):
        resource = _local_resource(module, kept.store)
    elif cls and not _is_cleared(module, cls, kept.place.name):
        resource = clean_up(module, cls)
    else:
        return Harm.unseen("another method lets go of the exception")
    if resource is None:
        return Harm.unseen("the frames are not seen to hold a resource")
    return Harm.shown(resource)


def _delayed_clean_up(module: Module, function: Scope) -> Step | None:
    """A method's frame holds its instance."""
    cls = function.owner
    return clean_up(module, cls) if cls and function.takes_instance else None


def _is_cleared(module: Module, cls: Scope, field: str) -> bool:
    stores = module.objects.field_stores(cls, field)
    return any(isinstance(s.value, nodes.Constant) and s.scope.name != "__init__" for s in stores)


def _local_resource(module: Module, keeping: Node) -> Step | None:
    """One that is neither closed nor returned, and is not itself what failed."""
    function, handler = keeping.scope, _handler_of(keeping)
    tried = handler.siblings[:1] if handler else []
    frame = module.evaluator.root(function)
    closed = {str(use.base) for use in function.attributes.get("close", ())}
    closed |= {str(event.value) for event in function.events if isinstance(event, nodes.Return)}
    for store in (s for name, ss in function.bindings.items() if name not in closed for s in ss):
        if any(map(store.block.is_inside, tried)):
            continue
        kind = resource_in(module, store.value, frame) if isinstance(store.value, Call) else None
        if kind and kind not in _PLAIN_NUMBERS:
            return Step(store, f"`{store.target}` (`{kind}`) waits with the frame", Basis.DECLARED)
    return None
