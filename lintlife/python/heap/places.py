"""How long a place lives, and whether anything takes entries out of it again."""

from __future__ import annotations

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.names import listed, words_in
from lintlife.python.heap.changes import Change, Changes, Kind
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    External,
    Function,
    Item,
    Member,
    ModuleObject,
    Native,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    describe,
    root_of,
)

_BOUNDS = ("maxlen", "maxsize")
_PASSING_CONTAINERS = frozenset({"weak", "lru", "queue", "ttl"})


class Places:
    def __init__(self, evaluator: Evaluator, changes: Changes) -> None:
        self._evaluator = evaluator
        self._objects = evaluator.objects
        self._changes = changes
        self._facts = evaluator.facts

    def is_shared(self, place: Value, depth: int = 0) -> bool:
        """Whether it lives as long as the process, and every instance sees it."""
        match place:
            case Variable(scope) | ClassObject(scope) | Function(scope):
                return not scope.is_local
            case External(name):
                return not name.startswith("builtins.") or name.count(".") == 1
            case ModuleObject() | Native():
                return True
            case Result():
                return not self._objects.makers(place).isdisjoint(self._facts.process_wide_objects)
            case Member(base) | Item(base) if depth < 8:
                if self.is_shared(base, depth + 1):
                    return True
                origins = self._objects.origins(place) if isinstance(place, Member) else ()
                return bool(origins) and all(self.is_shared(o, depth + 1) for o in origins)
        return False

    def is_changed_for_all(self, change: Change) -> bool:
        """Assigning `self.name` changes the instance, even if it named something shared."""
        place = change.place
        if change.kind in (Kind.SET, Kind.COUNT) and isinstance(place, Member):
            return self.is_shared(place.base)
        return self.is_shared(place)

    def is_permanent(self, place: Value, depth: int = 0) -> bool:
        """Whether a shared container is seen to be the same one for the life of the process.

        One that hangs off a context object or a thread-local is usually replaced with it.
        """
        origins = self._objects.origins(place)
        if isinstance(place, Variable):
            rebound = (
                place.scope.file.global_stores(place.name) if place.scope.kind == "module" else []
            )
            is_replaced = any(
                store.block.parent is None
                and not isinstance(store.value, nodes.Operation | nodes.Display)
                for store in rebound
            )
            return (
                bool(origins)
                and not is_replaced
                and "threading.local" not in self._objects.makers(place)
            )
        if isinstance(place, Member | Item) and depth < 8:
            if isinstance(place, Item) and getattr(place.base, "name", "") == "__dict__":
                return False
            if isinstance(place, Item) or place.name == "__dict__":
                return self.is_permanent(place.base, depth + 1) and place.base != External(
                    "sys.modules"
                )
            if origins and all(
                self.is_shared(o) and self.is_permanent(o, depth + 1) for o in origins
            ):
                return True
            is_own = bool(origins) and all(isinstance(o, Container | Result) for o in origins)
            return is_own and self.is_permanent(place.base, depth + 1)
        return self.is_shared(place)

    def may_pass(self, place: Value) -> bool:
        """A field of a thread-local or a context object, which may be gone or replaced soon."""
        return (isinstance(place, Member) and not self.is_permanent(place.base)) or any(
            "threading.local" in self._objects.makers(base) for base in bases_of(place)
        )

    def outlives_call(self, place: Value) -> bool:
        return isinstance(root_of(place), Receiver) or self.is_shared(place)

    def is_memo(self, change: Change) -> bool:
        """A mutable default, or a variable that a returned closure keeps between its calls."""
        root, function = root_of(change.place), change.frame.scope
        if isinstance(root, Parameter):
            default = root.scope.formals[root.name].default
            return isinstance(default, nodes.Display) and default.kind != "tuple"
        if not isinstance(root, Container | Result) or root.frame.scope is function:
            return False
        returned = (
            self._evaluator.calls.returned(root.frame)
            if root.frame.scope.kind == "function"
            else []
        )
        return any(isinstance(value, Function) and value.scope is function for value in returned)

    def weak_kinds(self, place: Value) -> set[str]:
        return self._objects.makers(place).intersection(self._facts.weak_containers)

    def keeps_values(self, place: Value) -> bool:
        """False for a weak or a bounded container."""
        made = (alias for alias in self._objects.aliases(place) if isinstance(alias, Result))
        keywords = {argument.keyword for result in made for argument in result.call.arguments}
        return not any(map(self.weak_kinds, bases_of(place))) and keywords.isdisjoint(_BOUNDS)

    def lasts(self, place: Value) -> Harm:
        """Whether what goes into a shared container stays there."""
        if not self.is_permanent(place):
            return Harm.unseen(f"`{describe(place)}` may be replaced, with all that it holds")
        for made in (alias for alias in self._objects.aliases(place) if isinstance(alias, Result)):
            if words_in(made.call.name) & _PASSING_CONTAINERS and not self._is_plain(made):
                return Harm.unseen(f"by its name, `{made.call.name}` lets its entries go")
        return Harm.shown()

    def _is_plain(self, container: Result) -> bool:
        """Of the project's own class, which adds no method to a built-in container."""
        cls = self._objects.class_of(container)
        if cls is None or any(base.children for base in self._objects.lineage(cls)):
            return False
        return all(base.startswith("builtins.") for base in self._objects.foreign_bases(cls))

    def is_restored_around(self, change: Change) -> bool:
        """By a library's context manager or decorator, which saves the state and puts it back."""
        name = getattr(change.place, "name", "")
        for node, frame in change.levels:
            contexts = [block.test for block in node.block.chain() if block.kind == "with"]
            for context in (*contexts, *frame.scope.decorators):
                at = self._evaluator.root(context.scope) if context else frame
                made = (
                    self._evaluator.calls.invocations(context, at)
                    if isinstance(context, Call)
                    else []
                )
                for maker in made:
                    given = (
                        v for operand in maker.positional[:1] for v in self._evaluator.of(operand)
                    )
                    if listed(f"{maker.name}:{name}", self._facts.restoring_contexts) or (
                        f"{maker.name}:" in self._facts.restoring_contexts and change.place in given
                    ):
                        return True
        return False

    def canonical(self, place: Value) -> Value:
        """One name for a container, however it was reached."""
        while isinstance(place, Item):
            place = place.base
        if isinstance(root_of(place), Receiver):
            aliases = self._objects.aliases(place)
            return next((alias for alias in aliases if isinstance(alias, Variable)), place)
        return place

    def are_same(self, one: Value, other: Value) -> bool:
        one, other = self.canonical(one), self.canonical(other)
        if isinstance(one, Member) and isinstance(other, Member) and one.name == other.name:
            classes = [self._objects.class_of(member.base) for member in (one, other)]
            if classes[0] and classes[1]:
                return not set(self._objects.lineage(classes[0])).isdisjoint(
                    self._objects.lineage(classes[1])
                )
        return one == other

    def declaration(self, place: Value) -> Trail:
        """Where a shared container comes from."""
        for value in bases_of(self.canonical(place)):
            if isinstance(value, Variable) and (stores := value.scope.bindings.get(value.name)):
                owner = "the class" if value.scope.kind == "class" else "the module"
                return (Step(stores[0].target, f"`{describe(value)}` lives as long as {owner}"),)
        return ()

    def initial_values(self, place: Value) -> list[Value]:
        stores = place.scope.bindings.get(place.name, ()) if isinstance(place, Variable) else ()
        return [
            v for store in stores if store.value for v in self._evaluator.where_written(store.value)
        ]
