"""Who tells a thread to stop."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lintlife.python.retention.escapes import is_on_instance
from lintlife.python.retention.hooks import Hook, frames_of, hooks
from lintlife.python.retention.loops import (
    SERVING,
    TELLING,
    Endless,
    endless_loop,
    signals_in,
    tells,
)
from lintlife.python.retention.module import Module
from lintlife.python.retention.threads import Launch, bodies
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Scope
from lintlife.python.values.events import Event, within
from lintlife.python.values.kinds import Frame, Receiver

_IMPLICIT = ("__init__", "__del__")
_DISTANCE = 3  # of a stopper; a thread with none in sight is still reported


def loop_of(module: Module, launch: Launch) -> Endless | None:
    """What keeps the thread going: a loop, a server, or a timer that starts the next one."""
    target, frame, _ = launch.target or (None, launch.frame, None)
    if isinstance(target, nodes.Attribute) and target.name in SERVING:
        return Endless(target, frame, signals_in(module, [target.base], frame))
    for body in bodies(module, launch):
        loop = endless_loop(module, body)
        if loop := loop or (_restart(module, launch, body.scope) if launch.is_timer else None):
            return loop
    return None


def _restart(module: Module, timer: Launch, callback: Scope) -> Endless | None:
    """It is stopped by `cancel()`, or by a flag that the callback tests."""
    start = module.evaluator.root(callback)
    for event in module.events.walk(start, is_on_instance):
        if event.node is timer.node and isinstance(event.node, Call) and not _is_counted(event):
            tests = (guard.test.expression for guard in event.guards)
            flags = {word for test in tests for word in nodes.spelled_words(test)}
            itself = signals_in(module, event.node.function.parts(), timer.frame)
            return Endless(event.site, start, itself | flags)
    return None


def _is_counted(restart: Event) -> bool:
    """A timer that starts again only after a failure, or while some computed test holds."""
    tests = (guard.test.expression for guard in restart.guards)
    return any(block.kind == "except" for block, _ in restart.blocks()) or any(
        isinstance(test, nodes.Operation) and test.operator.startswith(("Less", "Greater"))
        for test in tests
    )


class Stoppers:
    def __init__(self, module: Module, loop: Endless, launch: Launch | None = None) -> None:
        self._module = module
        self._loop = loop
        self._launch = launch
        self._signals = loop.signals

    def among(self, frame: Frame) -> Event | None:
        """The first event of a run that tells the thread to stop, or waits for it to."""
        events = self._module.events.walk(frame, within(_DISTANCE, frame))
        return next(self._told(events), None)

    def _told(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if self._joins(event) or tells(self._module, event, self._signals):
                yield event

    def _joins(self, event: Event) -> bool:
        match event.node:
            case Call(nodes.Attribute(base, "join" | "result")):
                return self._is_thread(base, event.frame)
        return False

    def _is_thread(self, expression: Expression, frame: Frame) -> bool:
        values = self._module.evaluator.evaluate(expression, frame)
        aliases = (alias for value in values for alias in self._module.objects.aliases(value))
        return self._launch is not None and self._launch.thread in aliases

    def by_starter(self) -> Event | None:
        """Later in the function that starts it."""
        if self._launch is None:
            return None
        launch, root = self._launch, self._launch.frame.root

        def is_later(node: nodes.Node, frame: Frame) -> bool:
            return frame is not root or node.order > launch.site.order

        is_near = within(_DISTANCE - 1, root)
        events = self._module.events.walk(root, lambda c, at: is_later(c, at) and is_near(c, at))
        later = (event for event in events if is_later(event.site, root))
        is_outside = root.scope.kind != "function" or root.scope.name != "__init__"
        return next((e for e in self._told(later) if is_outside or self._joins(e)), None)

    def method_of(self, cls: Scope) -> Event | None:
        """One that a user can call."""
        objects = self._module.objects
        running = {frame.scope for _, frame in self._loop.levels}
        if self._launch:
            running.add(self._launch.site.scope)
        methods = (m for base in objects.lineage(cls) for m in base.children if m not in running)
        usable = (m for m in methods if m.kind == "function" and m.name not in _IMPLICIT)
        told = (self.among(objects.frame_on(method, Receiver(cls))) for method in usable)
        return next(filter(None, told), None) if self._signals else None

    def may_be_elsewhere(self) -> bool:
        """It waits for a signal that the class never gives."""
        return bool(self._signals)

    def when_collected(self, cls: Scope) -> Event | None:
        """In the class's `__del__`, or in a finalizer on its instance."""
        module = self._module
        if destructor := module.objects.method(cls, "__del__"):
            if told := self.among(module.objects.frame_on(destructor.scope, Receiver(cls))):
                return told
        users = (s for s in cls.file.scopes_mentioning("finalize") if s.enclosing_class is cls)
        finalizers = (hook for scope in users for hook in hooks(module, scope, "weakref.finalize"))
        return next((hook for hook in finalizers if self.is_told_by(hook)), None)

    def is_told_by(self, hook: Hook) -> bool:
        callback = hook.callback.expression
        if isinstance(callback, nodes.Attribute) and callback.name in (*TELLING, "join"):
            given = signals_in(self._module, [callback.base], hook.callback.frame)
            if given & self._signals or self._is_thread(callback.base, hook.callback.frame):
                return True
        return any(map(self.among, frames_of(self._module, hook)))
