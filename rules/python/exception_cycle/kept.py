"""An exception that a variable of one of its own frames still leads to when the function ends."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.rule import Hazard
from lintlife.flow import graph as flow
from lintlife.flow.solver import solve
from lintlife.python.heap.changes import Kind
from lintlife.python.heap.events import CATCH_ALL, Event
from lintlife.python.heap.module import Module
from lintlife.python.heap.resources import clean_up, resource_in
from lintlife.python.syntax import nodes
from lintlife.python.syntax.graph import graph_of
from lintlife.python.syntax.nodes import Assign, Block, Call, Caught, Expression, Node, Scope
from lintlife.python.values.kinds import (
    Container,
    Derived,
    Item,
    Member,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    bases_of,
    root_of,
)


class Kept(NamedTuple):
    store: Node
    place: Expression  # as spelled: `error`, `errors` or `self.error`
    trail: Trail
    is_entry: bool = False


def kept_exceptions(module: Module, function: Scope) -> Iterator[Hazard]:
    for kept in (*_caught(module, function), *_raised(module, function)):
        if exits := _exits_while_kept(module, kept):
            on_instance = isinstance(kept.place, nodes.Attribute)
            yield Hazard(
                f"`{kept.place}` keeps an exception whose traceback leads back to it, so the "
                "frames and their variables wait for the cycle collector",
                at=kept.store,
                label="the traceback holds this frame",
                trail=kept.trail,
                basis=Basis.SEEN if on_instance else Basis.GUESSED,  # what the frames hold
                harm=_harm(module, kept, flow.Kind.RETURN in exits),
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
        if isinstance(event, nodes.Raise) and isinstance(name := event.exception, nodes.Name):
            stores = function.bindings.get(name.key, ())
            if stores and all(isinstance(store.value, Call) for store in stores):
                yield Kept(event, name, (Step(stores[0], f"`{name}` stays in the frame"),))


def _is_exception(module: Module, value: Value) -> bool:
    """Or its traceback, or the triple that has both."""
    match value:
        case Derived(Caught()):
            return True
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


def _exits_while_kept(module: Module, kept: Kept) -> set[flow.Kind]:
    """By `return` or `raise`. A call that merely happens to fail is not counted."""
    graph = graph_of(kept.store.scope)

    def transfer(node: flow.Node[Node], state: None) -> list[tuple[flow.Way, None]]:
        ways = {way for way, _ in node.edges}
        if _lets_go(node.syntax, kept):
            return []
        if isinstance(node.syntax, Call) and _reraises(module, node.syntax, kept):
            ways = {flow.Way.RAISE}
        elif node.kind is flow.Kind.STEP and len(ways) > 1:
            ways.discard(flow.Way.RAISE)
        return [(way, state) for way in sorted(ways)]

    starts = (node for node in graph.nodes if node.syntax is kept.store)
    solutions = [solve(graph, None, transfer, start=start) for start in starts]
    ends = (graph.returned, graph.unwound)
    return {end.kind for end in ends if any(solution.states_at(end) for solution in solutions)}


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


def _reraises(module: Module, call: Call, kept: Kept) -> bool:
    """A helper that is given the exception, and never returns."""
    if not any(str(kept.place) in nodes.spelled_words(a.value) for a in call.arguments):
        return False
    invocations = module.calls.invocations(call, module.evaluator.root(call.scope))
    graphs = [graph_of(f.scope) for f in map(module.calls.enter, invocations) if f]
    return call.name == "reraise" or any(g.returned not in g.reachable() for g in graphs)


def _harm(module: Module, kept: Kept, returns: bool) -> Harm:
    function, handler = kept.store.scope, _handler_of(kept.store)
    evidence = None
    if isinstance(kept.place, nodes.Attribute):
        cls = function.owner
        stores = module.objects.field_stores(cls, kept.place.name) if cls else []
        if any(isinstance(s.value, nodes.Constant) and s.scope.name != "__init__" for s in stores):
            return Harm.unseen("another method lets go of the exception")
        evidence = clean_up(module, cls) if cls else None
    elif handler and returns:
        if _is_passed_on(module, kept):
            return Harm.unseen(
                "the exception is passed on, so its frames are meant to stay a while"
            )
        if handler.test is None or nodes.spelled_words(handler.test) & CATCH_ALL:
            evidence = _callers_code(module, function, handler.siblings[0])
        evidence = evidence or _local_resource(module, function)
        if evidence is None and kept.is_entry and _ends_on_success(function, handler):
            evidence = Step(kept.store, "also a call that succeeds leaves the cycle")
    if evidence is None:
        return Harm.unseen("the frames are not seen to hold a resource or a caller's code")
    repeats = module.repetition.of(Event(kept.store, module.evaluator.root(function)))
    return Harm.shown(evidence) & repeats


def _is_passed_on(module: Module, kept: Kept) -> bool:
    frame = module.evaluator.root(kept.store.scope)
    place = kept.place if kept.is_entry else getattr(kept.store, "value", None)
    own = module.values(Operand(place, frame))
    leaving: list[Operand | None] = [
        Operand(event.exception if isinstance(event, nodes.Raise) else event.value, frame)
        for event in frame.scope.events
        if isinstance(event, nodes.Return | nodes.Raise | nodes.Suspend)
    ]
    changes = module.changes.written_in(frame)
    leaving += (change.value for change in changes if module.places.outlives_call(change.place))
    held = module.holding.held_by(leaving)
    return any(base in own for entry in held for base in bases_of(entry.value))


def _local_resource(module: Module, function: Scope) -> Step | None:
    """One that nothing closes."""
    frame = module.evaluator.root(function)
    closed = {str(use.base) for use in function.attributes.get("close", ())}
    for store in (s for name, ss in function.bindings.items() if name not in closed for s in ss):
        if isinstance(store.value, Call) and (kind := resource_in(module, store.value, frame)):
            return Step(store, f"`{store.target}` (`{kind}`) waits with the frame", Basis.DECLARED)
    return None


def _callers_code(module: Module, function: Scope, tried: Block) -> Step | None:
    """A callable that was passed in, or a field of an argument that is called with its fellows."""
    for call in (call for call in function.calls if call.block.is_inside(tried)):
        is_passed_on = any(argument.star for argument in call.arguments)
        for callee in module.evaluator.where_written(call.function):
            is_given = isinstance(root_of(callee), Parameter)
            if is_given and (is_passed_on or not isinstance(callee, Member)):
                return Step(call, "the variables of the caller's code that failed here are kept")
    return None


def _ends_on_success(function: Scope, handler: Block) -> bool:
    """One alternative after another is tried, until one works."""
    tried, *others = handler.siblings
    parts = [tried, *(block for block in others if block.kind == "else")]
    is_looped = any(block.kind == "loop" for block in handler.chain())
    returns = (event for event in function.events if isinstance(event, nodes.Return))
    return is_looped and any(event.block in parts for event in returns)
