"""What a `__del__` does, and how much of it concerns only the dying instance."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from lintlife.core.evidence import Step, Trail
from lintlife.python.heap.changes import Change, Kind
from lintlife.python.heap.events import Event, Invoked
from lintlife.python.heap.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Node, Scope
from lintlife.python.values.kinds import (
    Literal,
    Member,
    Method,
    Native,
    Operand,
    Receiver,
    Result,
    Value,
    bases_of,
)

_PROTOTYPE_FIELDS = ("restype", "argtypes", "errcheck")  # set before a call through ctypes
_COMPARISONS = ("Is", "IsNot", "Equal", "NotEqual")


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

    @cached_property
    def changes(self) -> list[Change]:
        changes = self._module.changes.among(self.events)
        return [change for change in changes if self._module.places.is_changed_for_all(change)]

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

    def is_own(self, operand: Operand | None) -> bool:
        """Whether it is computed from the dying instance."""
        return self._instance in self._module.events.ingredients(operand)

    def harms_others(self, change: Change) -> bool:
        is_attribute = isinstance(change.place, Member) and change.place.name == "__dict__"
        if change.kind is Kind.COUNT or self._is_recount(change):
            return False
        if getattr(change.place, "name", "") in _PROTOTYPE_FIELDS:
            return False
        if change.kind is Kind.ADD and (
            change.key is None or getattr(change.node, "name", "") == "setdefault"
        ):
            return False  # queued for later
        if change.kind is Kind.REMOVE and change.key is None:
            return False  # the other half of a push
        is_any_entry = change.place in self._module.events.ingredients(change.key)
        if change.kind is not Kind.EMPTY and self.is_own(change.key) and not is_any_entry:
            if not is_attribute or change.kind is Kind.REMOVE:
                return False
        if (
            self._is_own_entry(change.place)
            or self._initialises(change)
            or self._is_in_lazy_accessor(change)
            or self._is_put_back(change)
        ):
            return False
        return not self.is_guarded(change)

    def may_be_its_own(self, change: Change) -> bool:
        """It leaves a context that it entered, or changes an object that it was only handed."""
        if any(
            frame.scope.name == "__exit__"
            and frame.scope.owner not in self._module.objects.lineage(self.cls)
            for _, frame in change.levels
        ):
            return True
        function = change.frame.scope
        if function is not function.outermost_function and len(change.levels) > 3:
            return True  # a distant decorator's bookkeeping, which any call does
        holders = bases_of(change.place)[1:]
        through_instance = bool(holders) and holders[-1] == self._instance
        return through_instance and not any(
            map(self._module.places.is_permanent, (change.place, *holders))
        )

    def has_run_at_exit(self, event: Event) -> bool:
        """Under a condition in a method that the constructor registers with `atexit`."""
        module = self._module
        constructor = module.objects.method(self.cls, "__init__")
        calls = module.calls_to(constructor.scope, "atexit.register") if constructor else ()
        hooks = (hook for call in calls for hook in module.values(call.invocation.argument(0)))
        methods = {h.function.scope for h in hooks if isinstance(h, Method) and h.function}
        return any(guard.test.frame.scope in methods for guard in event.guards)

    def _is_recount(self, change: Change) -> bool:
        """`count = count - 1`"""
        value = change.value.expression if change.value else None
        return isinstance(value, nodes.Operation | nodes.Call | nodes.Display) and (
            change.place in self._module.events.ingredients(change.value)
        )

    def _is_put_back(self, change: Change) -> bool:
        """One function saves the old state, changes it, and restores what it saved."""
        same = [c for c in self.changes if c.frame is change.frame and c.place == change.place]
        first, last = same[0], same[-1]
        if first is last or last.kind is not Kind.SET:
            return False
        arguments = last.node.arguments if isinstance(last.node, nodes.Call) else ()
        given = (last.value, *(Operand(argument.value, last.frame) for argument in arguments))
        return any(
            value == change.place or (isinstance(value, Result) and value.call is first.node)
            for operand in given
            for value in self._module.values(operand)
        )

    def _is_own_entry(self, place: Value) -> bool:
        while hasattr(place, "base"):
            if self.is_own(getattr(place, "key", None)):
                return True
            place = place.base
        return False

    def _initialises(self, change: Change) -> bool:
        """A helper that fills a cache or makes a singleton on first use resets nothing."""
        if change.frame.caller is None or change.kind not in (Kind.SET, Kind.ADD):
            return False
        is_reset = self._module.calls.literal(change.value) is not None or self.is_own(change.value)
        on_first_use = any(b.kind in ("if", "after", "except") for b in change.node.block.chain())
        tested = self._module.events.guard_ingredients(change)
        after_miss = any(b.kind == "except" for b in change.node.block.chain()) or (
            Literal(getattr(change.place, "name", ...)) in tested  # `hasattr`
        )
        is_memo = change.place in tested or change.kind is Kind.ADD or after_miss
        return not is_reset and on_first_use and is_memo and not isinstance(change.place, Native)

    def _is_in_lazy_accessor(self, change: Change) -> bool:
        """A helper that makes a shared object on first use, or notes that it has tried."""
        module, frame = self._module, change.frame
        if frame.caller is None or not any(
            map(module.places.is_shared, module.calls.returned(frame))
        ):
            return False
        return any(
            module.calls.literal(other.value) in (None, Literal(True))
            and other.place in module.events.guard_ingredients(other)
            for other in self.changes
            if other.frame is frame and other.kind is Kind.SET
        )

    def is_guarded(self, event: Event) -> bool:
        """By a check that this instance is the owner, or the last user."""
        ingredients = self._module.events.ingredients
        counted = {
            change.place
            for change in self.changes
            if change.kind in (Kind.COUNT, Kind.REMOVE) or self._is_recount(change)
            if change.site.order <= event.site.order and change.node is not event.node
        }
        if not counted.isdisjoint(self._module.events.guard_ingredients(event)):
            return True
        for test, _ in event.guards:
            for part in nodes.subexpressions(test.expression) if test.expression else ():
                if isinstance(part, nodes.Operation) and part.operator in _COMPARISONS:
                    sides = [Operand(operand, test.frame) for operand in part.operands]
                    for one, other in (sides[:2], sides[1::-1]):
                        if self.is_own(one) and self._reads_shared(other, ingredients(other)):
                            return True
        return False

    def _reads_shared(self, side: Operand, ingredients: set[Value]) -> bool:
        if isinstance(side.expression, nodes.Constant):
            return False
        if isinstance(side.expression, nodes.Call) and not self.is_own(side):
            return True  # `os.getcwd() == self.folder`
        changed = {change.place for change in self.changes}
        slots = self._module.changes.slots(side.expression, side.frame) if side.expression else []
        return not changed.isdisjoint((*ingredients, *slots))


def destructors(module: Module) -> Iterator[Destructor]:
    for cls in module.classes:
        is_declared = "__del__" in cls.bindings
        if is_declared or (cls.bases and any(map(module.is_in_focus, cls.children))):
            if method := module.objects.method(cls, "__del__"):
                yield Destructor(module, cls, method.scope)
