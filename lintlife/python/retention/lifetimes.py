"""How long a place lives.

    BUS = Bus()          # shared: it lives as long as the process, and so does `BUS.listeners`
    Bus().listeners      # not shared, unless the class gives the same object each time

An object lasts however it is reached: through a module or a class, a cached accessor, a default
argument, a closure that was made at import, or a field that was given any of these.
"""

from __future__ import annotations

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.names import any_listed, listed, words_in
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Scope
from lintlife.python.values.changes import Change, Changes, Kind
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    External,
    Frame,
    Function,
    Item,
    Literal,
    Member,
    ModuleObject,
    Native,
    Operand,
    Parameter,
    Receiver,
    Result,
    Value,
    Variable,
    bases_of,
    describe,
    root_of,
)

_FACTORIES = ("default_factory", "factory")
_BOUNDS = ("maxlen", "maxsize")
_PASSING_CONTAINERS = frozenset({"weak", "lru", "queue", "ttl"})


class Places:
    def __init__(self, evaluator: Evaluator, changes: Changes) -> None:
        self._evaluator = evaluator
        self._objects = evaluator.objects
        self._changes = changes
        self._facts = evaluator.facts
        self._shared: dict[Value, bool] = {}
        self._remembering: dict[Scope, bool] = {}

    def is_shared(self, place: Value) -> bool:
        """Whether it lives as long as the process, and every instance sees it."""
        if place in self._shared:
            return self._shared[place]
        return self._evaluator.circles.answer(
            place, lambda: self._is_shared(place), self._shared, False
        )

    def _is_shared(self, place: Value) -> bool:
        match place:
            case Variable(scope) | ClassObject(scope) | Function(scope):
                return not scope.is_local
            case External(name):
                return not name.startswith("builtins.") or name.count(".") == 1
            case ModuleObject() | Native():
                return True
            case Container(_, frame):
                return self._is_made_once(place, frame)
            case Result(call, frame):
                if any(given.keyword in _FACTORIES for given in call.arguments):
                    return False  # a field, which each instance gets anew
                is_listed = any_listed(
                    self._objects.makers(place), self._facts.process_wide_objects
                )
                return (
                    is_listed or self._is_made_once(place, frame) or self._is_only_instance(place)
                )
            case Member(base) | Item(base):
                if self.is_shared(base) or self.shares_its_fields(base):
                    return True
                origins = self._objects.origins(place) if isinstance(place, Member) else ()
                return bool(origins) and all(map(self.is_shared, origins))
        return False

    def _is_made_once(self, value: Value, frame: Frame) -> bool:
        """At import, or as the result of a cached function."""
        root = frame.root.scope
        if root.kind != "function" and not root.is_local:
            return True
        cached = (f for f in frame.stack if f.caller and f.scope.is_decorated("cache", "lru_cache"))
        return any(value in self._evaluator.calls.returned(accessor) for accessor in cached)

    def _is_only_instance(self, made: Result) -> bool:
        cls = self._objects.class_of(made)
        return cls is not None and self.remembers_instance(cls)

    def remembers_instance(self, cls: Scope) -> bool:
        """By its `__new__`, by its metaclass's `__call__`, or by a decorator's closure."""
        if cls not in self._remembering:
            self._remembering[cls] = False
            self._remembering[cls] = any(map(self._remembers, self._run_for_each_instance(cls)))
        return self._remembering[cls]

    def _run_for_each_instance(self, cls: Scope) -> Iterator[Scope]:
        objects, where_written = self._objects, self._evaluator.where_written
        yield from (method.scope for method in [objects.method(cls, "__new__")] if method)
        for base in objects.lineage(cls):
            named = (given.value for given in base.bases if given.keyword == "metaclass")
            for meta in (v for name in named for v in where_written(name)):
                call = (
                    objects.method(meta.scope, "__call__")
                    if isinstance(meta, ClassObject)
                    else None
                )
                yield from [call.scope] if call else ()
        for decorator in (v for written in cls.decorators for v in where_written(written)):
            yield from decorator.scope.children if isinstance(decorator, Function) else ()

    def _remembers(self, maker: Scope) -> bool:
        """It stores a new object under a test, and not under a key that its caller chooses."""
        for change in self._changes.written_in(self._evaluator.root(maker)):
            keys = self._evaluator.of(change.key) if change.key else ()
            is_fixed = all(getattr(key, "scope", None) is not maker for key in keys)
            made = self._evaluator.of(change.value) if change.value else ()
            if change.guards and is_fixed and any(isinstance(value, Result) for value in made):
                return True
        return False

    def shares_its_fields(self, instance: Value) -> bool:
        """`self.__dict__ = shared`"""
        cls = self._objects.class_of(instance) if isinstance(instance, Result | Member) else None
        stores = self._objects.field_stores(cls, "__dict__") if cls else ()
        given = (v for s in stores if s.value for v in self._evaluator.where_written(s.value))
        return any(isinstance(value, Variable) for value in given)

    def is_changed_for_all(self, change: Change) -> bool:
        """Assigning `self.name` changes the instance, even if it named something shared."""
        place = change.place
        if change.kind in (Kind.SET, Kind.COUNT) and isinstance(place, Member):
            return self.is_shared(place.base)
        return self.is_shared(place)

    def is_permanent(self, place: Value, way: tuple[Value, ...] = ()) -> bool:
        """Whether a shared container is seen to be the same one for the life of the process.

        One that hangs off a context object is usually replaced with it.
        """
        origins = self._objects.origins(place)
        if isinstance(place, Variable):
            rebound = (
                place.scope.file.global_stores(place.name) if place.scope.kind == "module" else []
            )
            is_replaced = any(
                store.block.parent is None
                and not isinstance(store.value, nodes.Operation | nodes.Display)
                and not _mentions(store.value, place.name)
                for store in rebound
            )
            return bool(origins) and not is_replaced
        if isinstance(place, Member | Item) and place not in way:
            way = (*way, place)
            if isinstance(place, Item) and getattr(place.base, "name", "") == "__dict__":
                return False
            if isinstance(place, Item) or place.name == "__dict__":
                return self.is_permanent(place.base, way) and place.base != External("sys.modules")
            named = [
                o
                for o in origins
                if not isinstance(o, Container | Result) or not self.is_shared(place.base)
            ]
            if (
                origins
                and named == list(origins)
                and all(self.is_shared(o) and self.is_permanent(o, way) for o in origins)
            ):
                return True
            is_own = all(isinstance(o, Container | Result) for o in origins)
            is_own = is_own and (bool(origins) or self._is_in_sight(place.base))
            is_lasting = self.is_permanent(place.base, way) or self.shares_its_fields(place.base)
            return is_own and is_lasting and not self._is_renewed_for_thread(place)
        return self.is_shared(place)

    def _is_in_sight(self, owner: Value) -> bool:
        """So that an attribute which nothing is seen to replace stays."""
        return isinstance(owner, Function) or self.shares_its_fields(owner)

    def _is_renewed_for_thread(self, field: Member) -> bool:
        """A thread-local's field lasts with the thread, if it is set only on first use."""
        if not isinstance(field.base, Variable) or "threading.local" not in self._objects.makers(
            field.base
        ):
            return False
        stores = field.base.scope.file.attribute_stores(field.name)
        return any(store.block.parent is None and store.scope.parent for store in stores)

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
        given = ((a, result.frame) for result in made for a in result.call.arguments)
        bounds = (Operand(a.value, frame) for a, frame in given if a.keyword in _BOUNDS)
        sizes = map(self._evaluator.calls.literal, bounds)
        is_bounded = any(size not in (Literal(None), Literal(0)) for size in sizes)
        return not is_bounded and not any(map(self.weak_kinds, bases_of(place)))

    def owners(self, place: Value | None) -> list[Value]:
        """The objects of which it is a part."""
        return bases_of(place)[1:] if place else []

    def lasts(self, place: Value) -> Harm:
        """Whether what goes into a shared container stays there."""
        if not self.is_permanent(place):
            return Harm.unseen(f"`{describe(place)}` may be replaced, with all that it holds")
        for made in (alias for alias in self._objects.aliases(place) if isinstance(alias, Result)):
            if words_in(made.call.name) & _PASSING_CONTAINERS and not self._is_plain(made):
                return Harm.unseen(f"by its name, `{made.call.name}` lets its entries go")
        return Harm.shown()

    def _is_plain(self, container: Result) -> bool:
        """A standard queue; or of the project's own class, which adds no method to a container."""
        cls = self._objects.class_of(container)
        if cls is None:
            makers = self._objects.makers(container)
            return bool(makers) and all(name.startswith(("queue.", "asyncio.")) for name in makers)
        if any(base.children for base in self._objects.lineage(cls)):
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


def _mentions(value: nodes.Expression | None, name: str) -> bool:
    return name in nodes.spelled_words(value)
