"""The threads that code starts: what each runs, what it keeps, and whether it is a daemon."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from lintlife.core.evidence import Step, Trail
from lintlife.python.heap.changes import Kind
from lintlife.python.heap.events import Event
from lintlife.python.heap.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope
from lintlife.python.values.kinds import (
    ClassObject,
    Frame,
    Invocation,
    Item,
    Literal,
    Member,
    Method,
    Operand,
    Result,
    Value,
)

STARTING_WORDS = ("start()", "start_new_thread", "ThreadPoolExecutor")  # for the screen
THREAD, TIMER = "threading.Thread", "threading.Timer"
_STARTERS = ("start", "start_new_thread", "submit")
_PREPARERS = ("__init__", "start")
_POOLS = {"concurrent.futures.ThreadPoolExecutor", "concurrent.futures.thread.ThreadPoolExecutor"}


@dataclass(frozen=True, eq=False)
class Launch(Event):
    """The call that starts a thread."""

    made: Result
    target: Operand | None
    arguments: list[Operand] = field(default_factory=list)
    keywords: dict[str, Operand] = field(default_factory=dict)
    is_daemon: bool | None = False  # None if that is decided at run time
    is_timer: bool = False
    subclass: Scope | None = None

    @property
    def origin(self) -> Node:
        """Where the thread is made, if that is in the checked file; else where it is started."""
        maker = Event(self.made.call, self.made.frame).site
        return maker if maker.scope.file is self.site.scope.file else self.site

    @property
    def trail(self) -> Trail:
        return (*self.route("starts the thread"), Step(self.site, "starts the thread"))

    @property
    def kept(self) -> list[Operand]:
        """Beside its target, what the running thread refers to."""
        itself = [Operand(None, self.frame, self.made)] if self.subclass else []
        return [*self.arguments, *self.keywords.values(), *itself]


def launches(module: Module, scope: Scope) -> Iterator[Launch]:
    """In the scope, or in a helper to which it hands a callable or its instance."""
    for event in module.walk(scope):
        if isinstance(call := event.node, Call) and call.name in _STARTERS:
            if call.arguments:
                yield from _without_thread_object(module, event)
            elif isinstance(call.function, nodes.Attribute):
                for started in module.evaluator.evaluate(call.function.base, event.frame):
                    for made in _objects_in(module, started, event.frame):
                        yield from _of_thread_object(module, event, made)


def bodies(module: Module, launch: Launch) -> Iterator[Frame]:
    """What the thread runs, seen as a call made where it is started."""
    run = module.objects.method(launch.subclass, "run") if launch.subclass else None
    if run:
        yield module.objects.frame_on(run.scope, launch.made)
    for target in module.values(launch.target):
        later = Invocation(
            launch.made.call, launch.made.frame, target, launch.arguments, launch.keywords
        )
        yield from filter(None, map(module.calls.enter, module.calls.unwrapped(later, target)))


def _objects_in(module: Module, place: Value, frame: Frame) -> list[Result]:
    found = module.objects.aliases(place)
    if isinstance(place, Item):  # `for thread in threads: thread.start()`
        scopes = frame.scope.owner.children if frame.scope.owner else []
        users = (s for s in scopes if s in s.file.scopes_mentioning(_field_name(place)))
        for home in dict.fromkeys((frame, *map(module.evaluator.root, users))):
            for change in module.changes.written_in(home):
                if change.kind is Kind.ADD and change.place == place.base:
                    found += module.values(change.value)
    return [value for value in found if isinstance(value, Result)]


def _field_name(entry: Item) -> str:
    return entry.base.name if isinstance(entry.base, Member) else ""


def _without_thread_object(module: Module, event: Event) -> Iterator[Launch]:
    for call in module.events.invoked(event):
        invocation, callee = call.invocation, call.invocation.callee
        made = Result(invocation.call, event.frame)
        target, given = invocation.argument(0), invocation.positional[1:]
        if invocation.name == "_thread.start_new_thread":
            arguments, keywords = _unpacked(module, invocation.argument(1), invocation.argument(2))
            yield Launch(event.node, event.frame, made, target, arguments, keywords, True)
        elif isinstance(callee, Member) and module.objects.makers(callee.base) & _POOLS:
            yield Launch(event.node, event.frame, made, target, given, invocation.keywords)


def _of_thread_object(module: Module, start: Event, made: Result) -> Iterator[Launch]:
    for maker in module.calls.invocations(made.call, made.frame):
        subclass = maker.callee.scope if isinstance(maker.callee, ClassObject) else None
        types = module.objects.foreign_bases(subclass) if subclass else [maker.name]
        if THREAD not in types and TIMER not in types:
            continue
        setup = _setup(module, maker)
        target = setup.argument(1, "function" if TIMER in types else "target")
        first = 2 if TIMER in types else 3
        packed = setup.argument(first, "args"), setup.argument(first + 1, "kwargs")
        yield Launch(
            start.node,
            start.frame,
            made,
            target,
            *_unpacked(module, *packed),
            is_daemon=_is_daemon(module, start, made, setup, subclass),
            is_timer=TIMER in types,
            subclass=subclass,
        )


def _setup(module: Module, maker: Invocation) -> Invocation:
    """The arguments that reach the constructor of `Thread` itself."""
    constructor = module.calls.enter(maker)
    if constructor is None:
        return maker
    for event in module.events.walk(constructor, lambda call, _: call.name == "__init__"):
        is_upward = isinstance(event.node, Call) and event.node.name == "__init__"
        for call in module.events.invoked(event) if is_upward else ():
            found, callee = call.invocation, call.invocation.callee
            if found.name.startswith("threading."):
                return Invocation(
                    found.call, found.frame, callee, found.positional[1:], found.keywords
                )
            if isinstance(callee, Method) and callee.function is None:
                return found
    return Invocation(maker.call, maker.frame, maker.callee, [], {})


def _unpacked(
    module: Module, args: Operand | None, kwargs: Operand | None
) -> tuple[list[Operand], dict[str, Operand]]:
    named = module.calls.spread(kwargs) if kwargs else []
    keywords = {name or f"**{n}": operand for n, (name, operand) in enumerate(named)}
    return [operand for _, operand in module.calls.spread(args)] if args else [], keywords


def _is_daemon(
    module: Module, start: Event, made: Result, setup: Invocation, subclass: Scope | None
) -> bool | None:
    given = [operand for name, operand in setup.keywords.items() if name == "daemon"]
    if any(name.startswith("**") for name in setup.keywords):
        return None
    frames = [frame for _, frame in (*start.levels, *Event(made.call, made.frame).levels)]
    for cls in module.objects.lineage(subclass) if subclass else ():
        given += (
            Operand(s.value, module.evaluator.root(cls)) for s in cls.bindings.get("daemon", ())
        )
        frames += (module.objects.frame_on(m, made) for m in cls.children if m.name in _PREPARERS)
    for frame in dict.fromkeys(frames):
        scope = frame.scope
        settings = [(s.target, s.value) for s in scope.attribute_stores.get("daemon", ())]
        setters = (call for call in scope.calls if call.name == "setDaemon" and call.arguments)
        settings += [(call.function, call.arguments[0].value) for call in setters]
        for attribute, value in settings:
            owners = (
                o for base in attribute.parts() for o in module.evaluator.evaluate(base, frame)
            )
            if any(made in _objects_in(module, owner, frame) for owner in owners):
                given.append(Operand(value, frame))
    literals = {module.calls.literal(operand) for operand in given}
    return (
        False if literals <= {Literal(False), Literal(None)} else None if None in literals else True
    )
