"""What a `__del__` does, through its helpers and its bases."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from lintlife.core.evidence import Step, Trail
from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import Node, Scope
from lintlife.python.values.events import Event, Invoked
from lintlife.python.values.kinds import (
    Method,
    Receiver,
)


class Destructor:
    def __init__(self, module: Module, cls: Scope, method: Scope) -> None:
        self.cls = cls
        self._module = module
        self._method = method
        self._instance = Receiver(cls)
        self.is_inherited = "__del__" not in cls.bindings

    @cached_property
    def events(self) -> list[Event]:
        """For an inherited destructor, only those that pass through the subclass's own methods."""
        frame = self._module.objects.frame_on(self._method, self._instance)
        events = self._module.events.walk(frame)
        return [event for event in events if not self.is_inherited or self._own_level(event)]

    @property
    def calls(self) -> list[Invoked]:
        return [call for event in self.events for call in self._module.events.invoked(event)]

    def _own_level(self, event: Event) -> Node | None:
        return next((n for n, _ in event.levels if n.scope.enclosing_class is self.cls), None)

    def site(self, event: Event) -> Node:
        """A line of this class, even if the method was written elsewhere."""
        if event.site.scope.file is self.cls.file and not self.is_inherited:
            return event.site
        return self._own_level(event) or self.cls.bindings["__del__"][-1]

    def heading(self) -> Trail:
        declarer = self._module.objects.definer(self.cls, "__del__") or self.cls
        return (Step(declarer.bindings["__del__"][-1].target, "runs at any time, on any thread"),)

    def has_run_at_exit(self, event: Event) -> bool:
        """Under a condition in a method that the constructor registers with `atexit`."""
        module = self._module
        constructor = module.objects.method(self.cls, "__init__")
        calls = module.calls_to(constructor.scope, "atexit.register") if constructor else ()
        hooks = (hook for call in calls for hook in module.values(call.invocation.argument(0)))
        methods = {h.function.scope for h in hooks if isinstance(h, Method) and h.function}
        return any(guard.test.frame.scope in methods for guard in event.guards)


def destructors(module: Module) -> Iterator[Destructor]:
    for cls in module.classes:
        is_declared = "__del__" in cls.bindings
        if is_declared or (cls.bases and any(map(module.is_in_focus, cls.children))):
            if method := module.objects.method(cls, "__del__"):
                yield Destructor(module, cls, method.scope)
