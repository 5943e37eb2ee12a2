"""The threads that code starts: what each runs, what it keeps, and whether it is a daemon."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.core.holders import Holder
from lintlife.core.names import last_part, listed
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope
from lintlife.python.values.changes import Kind
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import (
    Frame,
    Invocation,
    Item,
    Member,
    Method,
    Operand,
    Receiver,
    Result,
    Value,
)

THREAD, TIMER = "threading.Thread", "threading.Timer"
_PREPARERS = ("__init__", "start")
_POOLS = {"concurrent.futures.ThreadPoolExecutor", "concurrent.futures.thread.ThreadPoolExecutor"}


class Arguments(NamedTuple):
    positional: list[Operand]
    keywords: dict[str, Operand]

    def get(self, index: int, keyword: str) -> Operand | None:
        return next(iter(self.positional[index:]), self.keywords.get(keyword))


@dataclass(frozen=True, eq=False)
class Launch(Event):
    """The call that starts a thread."""

    thread: Result | Receiver
    target: Operand | None
    arguments: Arguments
    is_daemon: bool | None = False  # None if that is decided at run time
    is_timer: bool = False
    delay: Operand | None = None  # of a timer
    subclass: Scope | None = None
    inherits_daemon: bool = False  # nothing sets it, so it is that of the thread that makes it

    @property
    def origin(self) -> Node:
        """Where the thread is made, if that is in the checked file; else where it is started."""
        made = self.thread
        maker = Event(made.call, made.frame).site if isinstance(made, Result) else self.site
        return maker if maker.scope.file is self.site.scope.file else self.site

    @property
    def trail(self) -> Trail:
        return (*self.route("starts the thread"), Step(self.site, "starts the thread"))

    @property
    def kept(self) -> list[Operand]:
        """Beside its target, what the running thread refers to."""
        itself = [Operand(None, self.frame, self.thread)] if self.subclass else []
        return [*self.arguments.positional, *self.arguments.keywords.values(), *itself]


def launches(module: Module, scope: Scope) -> Iterator[Launch]:
    """In the scope, in a `start()` that it calls, or in a helper to which something escapes."""

    starters = (
        "start",
        "submit",
        *map(last_part, module.facts.holder_table.callees(Holder.THREAD)),
    )
    for event in module.walk(scope):
        if isinstance(call := event.node, Call) and call.name in starters:
            if call.arguments:
                yield from _without_thread_object(module, event)
            else:
                yield from threads_of(module, event)


def threads_of(module: Module, call: Event) -> Iterator[Launch]:
    """Those on which a method such as `start` or `join` is called."""
    if isinstance(call.node, Call) and isinstance(call.node.function, nodes.Attribute):
        for owner in module.evaluator.evaluate(call.node.function.base, call.frame):
            for thread in _objects_in(module, owner, call.frame):
                yield from filter(None, [_of_thread_object(module, call, thread)])


def bodies(module: Module, launch: Launch) -> Iterator[Frame]:
    """What the thread runs, seen as a call made where it is started."""
    assert isinstance(launch.node, Call)
    if launch.subclass and (run := module.objects.method(launch.subclass, "run")):
        yield module.objects.frame_on(run.scope, launch.thread)
    for target in module.values(launch.target):
        later = Invocation(launch.node, launch.frame, target, *launch.arguments)
        yield from filter(None, map(module.calls.enter, module.calls.unwrapped(later, target)))


def _objects_in(module: Module, place: Value, frame: Frame) -> list[Result | Receiver]:
    found = module.objects.aliases(place)
    if isinstance(place, Item):  # `for thread in threads: thread.start()`
        name, cls = getattr(place.base, "name", ""), frame.scope.owner
        users = (s for s in frame.scope.file.scopes_mentioning(name) if cls and s.owner is cls)
        for home in dict.fromkeys((frame, *map(module.evaluator.root, users))):
            for change in module.changes.written_in(home):
                if change.kind is Kind.ADD and change.place == place.base:
                    found += module.values(change.value)
    return [value for value in found if isinstance(value, Result | Receiver)]


def _without_thread_object(module: Module, event: Event) -> Iterator[Launch]:
    for call in module.events.invoked(event):
        start, callee = call.invocation, call.invocation.callee
        made, target = Result(start.call, event.frame), start.argument(0)
        if start.name == "_thread.start_new_thread":
            arguments = _unpacked(module, start.argument(1), start.argument(2))
            yield Launch(event.node, event.frame, made, target, arguments, is_daemon=True)
        elif listed(start.name, module.facts.holder_table.callees(Holder.THREAD)):
            arguments = Arguments(start.positional[1:], start.keywords)
            yield Launch(event.node, event.frame, made, target, arguments, is_daemon=None)
        elif isinstance(callee, Member) and module.objects.makers(callee.base) & _POOLS:
            arguments = Arguments(start.positional[1:], start.keywords)
            yield Launch(event.node, event.frame, made, target, arguments)


def _of_thread_object(module: Module, start: Event, thread: Result | Receiver) -> Launch | None:
    subclass = module.objects.class_of(thread)
    types = module.objects.foreign_bases(subclass) if subclass else module.objects.makers(thread)
    if THREAD not in types and TIMER not in types:
        return None
    given, is_timer = _constructor_arguments(module, thread), TIMER in types
    packed = given.get(3 - is_timer, "args"), given.get(4 - is_timer, "kwargs")
    settings = [given.keywords.get("daemon"), *_daemon_settings(module, start, thread)]
    return Launch(
        start.node,
        start.frame,
        thread,
        target=given.get(1, "function" if is_timer else "target"),
        arguments=_unpacked(module, *packed),
        is_daemon=_is_daemon(module, settings, given),
        inherits_daemon=not any(settings),
        is_timer=is_timer,
        delay=given.get(0, "interval") if is_timer else None,
        subclass=subclass,
    )


def _constructor_arguments(module: Module, thread: Result | Receiver) -> Arguments:
    """Those that reach the constructor of `Thread` itself."""
    if isinstance(thread, Receiver):
        own = module.objects.method(thread.cls, "__init__")
        constructor = own and module.objects.frame_on(own.scope, thread)
    elif not (constructor := module.calls.constructor(thread)):
        maker = module.calls.invocations(thread.call, thread.frame)[0]
        return Arguments(maker.positional, maker.keywords)
    for event in module.events.walk(constructor, _is_upward) if constructor else ():
        if isinstance(event.node, Call) and _is_upward(event.node, event.frame):
            for call in module.calls.invocations(event.node, event.frame):
                if call.name.startswith("threading."):
                    return Arguments(call.positional[1:], call.keywords)
                if isinstance(call.callee, Method) and call.callee.function is None:
                    return Arguments(call.positional, call.keywords)
    return Arguments([], {})


def _is_upward(call: Call, _frame: Frame) -> bool:
    return call.name == "__init__"


def _unpacked(module: Module, args: Operand | None, kwargs: Operand | None) -> Arguments:
    positional = module.calls.spread(args) if args else []
    named = module.calls.spread(kwargs) if kwargs else []
    keywords = {name or f"**{n}": operand for n, (name, operand) in enumerate(named)}
    return Arguments([operand for _, operand in positional], keywords)


def _is_daemon(module: Module, settings: list[Operand | None], given: Arguments) -> bool | None:
    literals = {module.calls.literal(setting) for setting in settings if setting}
    if None in literals or any(name.startswith("**") for name in given.keywords):
        return None
    return any(literal.value for literal in literals if literal)


def _daemon_settings(module: Module, start: Event, thread: Result | Receiver) -> Iterator[Operand]:
    """Where it is made or started, and in its own class."""
    frames = [frame for _, frame in start.levels]
    if isinstance(thread, Result):
        frames += (frame for _, frame in Event(thread.call, thread.frame).levels)
    subclass = module.objects.class_of(thread)
    for cls in module.objects.lineage(subclass) if subclass else ():
        home = module.evaluator.root(cls)
        yield from (Operand(store.value, home) for store in cls.bindings.get("daemon", ()))
        frames += (module.objects.frame_on(m, thread) for m in cls.children if m.name in _PREPARERS)
    for frame in dict.fromkeys(frames):
        setters = (c for c in frame.scope.calls if c.name == "setDaemon" and c.arguments)
        settings = [(s.target, s.value) for s in frame.scope.attribute_stores.get("daemon", ())]
        for attribute, value in (*settings, *((c.function, c.arguments[0].value) for c in setters)):
            for base in attribute.parts():
                owners = module.evaluator.evaluate(base, frame)
                if any(thread in _objects_in(module, owner, frame) for owner in owners):
                    yield Operand(value, frame)
