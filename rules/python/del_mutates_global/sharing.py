"""Is this state someone else's? What a destructor may do to a shared place, and what it may not."""

from __future__ import annotations

from lintlife.core.evidence import Harm, Step
from lintlife.core.holders import Holder
from lintlife.python.effects.destructors import Destructor
from lintlife.python.retention.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import (
    Literal,
    Member,
    Native,
    Operand,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    describe,
)

_PROTOTYPE_FIELDS = ("restype", "argtypes", "errcheck")  # set before a call through ctypes
_COMPARISONS = ("Is", "IsNot", "Equal", "NotEqual")


class Sharing:
    def __init__(self, module: Module, destructor: Destructor) -> None:
        self._module = module
        self._cls = destructor.cls
        self._instance = Receiver(destructor.cls)
        changes = module.changes.among(destructor.events)
        self.changes = [change for change in changes if module.places.is_changed_for_all(change)]

    def is_own(self, operand: Operand | None) -> bool:
        """Whether it is computed from the dying instance."""
        return self._instance in self._module.events.ingredients(operand)

    def is_own_share(self, change: Change) -> bool:
        """It counts itself out, queues work, takes its own entry, or leaves all as it was."""
        if change.kind is Kind.COUNT or self._is_recount(change):
            return True
        if change.key is None and change.kind in (Kind.ADD, Kind.REMOVE):
            return True
        if getattr(change.node, "name", "") == "setdefault":
            return True
        is_attribute = isinstance(change.place, Member) and change.place.name == "__dict__"
        is_any_entry = change.place in self._module.events.ingredients(change.key)
        if change.kind is not Kind.EMPTY and self.is_own(change.key) and not is_any_entry:
            if not is_attribute or change.kind is Kind.REMOVE:
                return True
        return (
            getattr(change.place, "name", "") in _PROTOTYPE_FIELDS
            or self._is_own_entry(change.place)
            or self._is_put_back(change)
            or self._module.places.is_restored_around(change)
            or self.is_guarded(change)
        )

    def resets(self, change: Change) -> Harm:
        """Whether the change takes from others something that they have set up."""
        module = self._module
        helpers = [frame for _, frame in change.levels[1:]]
        foreign = [
            f for f in helpers if f.scope.enclosing_class not in module.objects.lineage(self._cls)
        ]
        if change.row and change.row.holder is Holder.EXIT_HOOK and change.kind is Kind.REMOVE:
            return Harm.unseen("it takes back one hook, which its own class may have registered")
        if describe(change.place).rpartition(".")[2] in _PROTOTYPE_FIELDS:
            return Harm.unseen("it declares a foreign function's prototype, as any caller would")
        if self._cls.is_local and len(self._cls.children) == 1:
            return Harm.unseen("a class with only a destructor guards its function's own change")
        if helpers and self._makes_on_first_use(change):
            return Harm.unseen("a helper makes that state on first use")
        is_decided = any(guard.test.frame in foreign for guard in change.guards)
        if len(foreign) > 1 and (is_decided or change.key) and change.kind is not Kind.EMPTY:
            return Harm.unseen("the state's own keeper decides what to change")
        if change.frame in foreign and change.frame.scope.is_local and len(helpers) > 2:
            return Harm.unseen("a distant decorator keeps its books, as on any call")
        if any(frame.scope.name == "__exit__" for frame in foreign):
            return Harm.unseen("it leaves a context that the instance entered")
        if cleared := self._undone_on_exit(change):
            return Harm.unseen("leaving a `with` block has done it before", cleared)
        holders = bases_of(change.place)[1:]
        if holders[-1:] == [self._instance]:
            if not any(map(module.places.is_permanent, (change.place, *holders))):
                return Harm.unseen("the object may be this instance's own")
        return Harm.shown()

    def _undone_on_exit(self, change: Change) -> Step | None:
        """It puts back what the instance saved, under a flag that `__exit__` resets."""
        module = self._module
        leave = module.objects.method(self._cls, "__exit__")
        if not (leave and change.guards and self.is_own(change.value)):
            return None
        tested = module.events.guard_ingredients(change)
        events = module.events.walk(module.objects.frame_on(leave.scope, self._instance))
        for reset in module.changes.among(events):
            if reset.place in tested and module.calls.literal(reset.value):
                return Step(reset.node, "switches the destructor off")
        return None

    def _makes_on_first_use(self, change: Change) -> bool:
        module = self._module
        literal = module.calls.literal(change.value)
        is_reset = literal not in (None, Literal(True)) or self.is_own(change.value)
        if change.kind not in (Kind.SET, Kind.ADD) or is_reset or isinstance(change.place, Native):
            return False
        tested = module.events.guard_ingredients(change)
        is_state = (module.places.is_shared(v) for v in tested if isinstance(v, Variable | Member))
        return (
            any(is_state)
            or Literal(getattr(change.place, "name", ...)) in tested  # `hasattr`
            or any(block.kind == "except" for block, _ in change.blocks())
        )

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
