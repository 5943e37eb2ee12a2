"""Objects and attributes: what `x.name` is, and what else a value is another name for."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from lintlife.python.index.imports import stem_of
from lintlife.python.index.spelling import is_property
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Assign, Node, Scope
from lintlife.python.values.classes import Classes
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    External,
    Frame,
    Function,
    Item,
    Literal,
    Member,
    Method,
    ModuleObject,
    Operand,
    Parameter,
    Receiver,
    Result,
    Super,
    Unknown,
    Value,
    Values,
    Variable,
    bases_of,
    root_of,
)
from lintlife.python.values.limits import ALIASES

if TYPE_CHECKING:
    from lintlife.python.values.evaluator import Evaluator

_STANDARD = sys.stdlib_module_names
_NAMESPACES = ("types.SimpleNamespace", "argparse.Namespace")


class Objects(Classes):
    def __init__(self, evaluator: Evaluator) -> None:
        super().__init__(evaluator)
        self._evaluator = evaluator
        self._makers: dict[Value, set[str]] = {}
        self._aliases: dict[Value, Sequence[Value]] = {}  # without the value itself
        self._origins: dict[Value, Values] = {}
        self._classes: dict[Value, Scope | None] = {}
        self._frames: dict[tuple[Scope, Value], Frame] = {}

    def module_of(self, scope: Scope) -> ModuleObject:
        return ModuleObject(stem_of(scope.file.path))

    def frame_on(self, method: Scope, receiver: Value) -> Frame:
        """A method running on a given object, with its other parameters unknown."""
        root = self._evaluator.root(method)
        if not method.formals or (method.owner and receiver == Receiver(method.owner)):
            return root
        if (method, receiver) not in self._frames:
            arguments = {next(iter(method.formals)): Operand(None, root, receiver)}
            self._frames[method, receiver] = Frame(method, root.outer, arguments, receiver=receiver)
        return self._frames[method, receiver]

    def class_of(self, value: Value) -> Scope | None:
        def work_out() -> Scope | None:
            return next(filter(None, map(self._own_class, self.aliases(value))), None)

        if value in self._classes:
            return self._classes[value]
        return self._evaluator.circles.answer(value, work_out, self._classes, None)

    def _own_class(self, value: Value) -> Scope | None:
        candidates: Values = ()
        if isinstance(value, Receiver):
            return value.cls
        if isinstance(value, Result):
            candidates = self._evaluator.evaluate(value.call.function, value.frame)
            if value.call.name == "__new__" and value.call.arguments:
                candidates = self._evaluator.evaluate(value.call.arguments[0].value, value.frame)
            if len(candidates) == 1 and isinstance(candidates[0], Item):
                return self._common_base(candidates[0].base)
            factories = (a.value for a in value.call.arguments if a.keyword == "default_factory")
            candidates += tuple(
                v for made in factories for v in self._evaluator.where_written(made)
            )
        elif isinstance(value, Parameter):
            formal = value.scope.formals[value.name]
            if "*" in formal.kind:
                return None
            return self.annotated_class(formal.annotation) or self._class_passed_for(value)
        elif isinstance(value, Member) and isinstance(value.base, Receiver):
            declared = value.base.cls.formals.get(value.name)
            if declared and not self.origins(value):
                return self.annotated_class(declared.annotation)
        elif isinstance(value, Item) and isinstance(root_of(value), Variable):
            candidates = tuple(self._makers_of_entries(value.base))
        candidates = self._evaluator.with_installed(candidates)
        return next((c.scope for c in candidates if isinstance(c, ClassObject)), None)

    def _common_base(self, table: Value) -> Scope | None:
        """Of the classes in a table that is written out: `KINDS[name](...)`."""
        written = (alias for alias in self.aliases(table) if isinstance(alias, Container))
        lineages = []
        for entry in (entry for display in written for entry in self._evaluator.elements(display)):
            if not isinstance(entry, ClassObject):
                return None
            lineages.append(self.lineage(entry.scope))
        shared = (
            cls
            for first in lineages[:1]
            for cls in first
            if all(cls in other for other in lineages)
        )
        return next(shared, None)

    def _makers_of_entries(self, table: Value) -> Iterator[Value]:
        """What its own file calls to fill a table: `TABLE[key] = Bus()`, `defaultdict(Bus)`."""
        where_written, made = self._evaluator.where_written, self.aliases(table)
        for call in (alias.call for alias in made if isinstance(alias, Result)):
            if call.name == "defaultdict" and call.arguments:
                yield from where_written(call.arguments[0].value)
        for display in (alias.display for alias in made if isinstance(alias, Container)):
            new = (item for item in display.items if isinstance(item, nodes.Call))
            yield from (maker for call in new for maker in where_written(call.function))
        home = self.class_of(table.base) if isinstance(table, Member) else None
        if isinstance(table, Variable | Member) and (home := getattr(table, "scope", home)):
            for scope in home.file.scopes_mentioning(table.name):
                for entry in _entries_stored(scope, table.name):
                    results = (v for v in where_written(entry) if isinstance(v, Result))
                    yield from (
                        m for result in results for m in where_written(result.call.function)
                    )

    def _class_passed_for(self, parameter: Parameter) -> Scope | None:
        """What its own file gives a class with a destructor, which often calls its maker back."""
        cls, evaluator = parameter.scope.owner, self._evaluator
        if parameter.scope.name != "__init__" or cls is None or "__del__" not in cls.bindings:
            return None
        calls = (c for user in cls.file.scopes_mentioning(cls.name) for c in user.calls)
        made = (Result(call, evaluator.root(call.scope)) for call in calls if call.name == cls.name)
        frames = filter(None, map(evaluator.calls.constructor, made))
        given = (f.arguments[parameter.name] for f in frames if f.scope is parameter.scope)
        classes = {self.class_of(value) for operand in given for value in evaluator.of(operand)}
        return classes.pop() if len(classes) == 1 else None

    def attribute(self, base: Value, name: str, site: Node | None) -> Values:
        if name == "__dict__":
            return (Member(base, name),)
        match base:
            case External():
                return (External(f"{base.name}.{name}"),)
            case ModuleObject():
                return self._evaluator.module_member(base, name)
            case Literal(None):
                return ()
            case Unknown():
                return (base,)
            case Method(receiver) if name == "__self__":
                return (receiver,)
            case Method(function=Function() as function) if name == "__func__":
                return (function,)
            case ClassObject(cls):
                definer = self.definer(cls, name)
                return self._bound(definer, name, base, site) if definer else (Variable(cls, name),)
            case Super(after, receiver):
                own = (
                    receiver.scope if isinstance(receiver, ClassObject) else self.class_of(receiver)
                )
                definer = self.definer(own or after, name, after)
                inherited = Method(receiver, name, None, site)
                return self._bound(definer, name, receiver, site) if definer else (inherited,)
        if again := _same_step(base, name):
            return (again,)
        if referents := self._evaluator.calls.first_arguments(base, "weakref.proxy"):
            # A method that is fetched through a proxy is bound to the object itself.
            referents = [referent for referent in referents if referent != base]
            return tuple(v for referent in referents for v in self.attribute(referent, name, site))
        if own := self.class_of(base):
            if name == "__class__":
                return (ClassObject(own),)
            if not self._stores_in(own, name) and (definer := self.definer(own, name)):
                is_method = self.method(definer, name) is not None
                if is_method or not self.is_instance_field(own, name):
                    return self._bound(definer, name, base, site)
            if modules := self._evaluator.modules_stored_by(self.field_stores(own, name)):
                return modules
            if isinstance(base, Receiver) and (heir := self._heir_with_method(own, name)):
                return self._bound(heir, name, base, site)
        return (Member(base, name, site),)

    def _heir_with_method(self, mixin: Scope, name: str) -> Scope | None:
        """The subclass that defines what a mixin uses, and does not have."""
        if not mixin.file.has_method(name) or self.is_instance_field(mixin, name):
            return None
        definers = (self.definer(heir, name) for heir in self.heirs(mixin))
        return next((cls for cls in definers if cls and self.method(cls, name)), None)

    def _bound(self, definer: Scope, name: str, through: Value, site: Node | None) -> Values:
        values: list[Value] = []
        for value in self._evaluator.declared(definer, name):
            if not isinstance(through, ClassObject) and self._is_descriptor(value):
                values.append(Member(through, name, site))
            elif not isinstance(value, Function) or self._is_never_bound(value.scope):
                values.append(value)
            elif value.scope.is_decorated("classmethod"):
                cls = through.scope if isinstance(through, ClassObject) else self.class_of(through)
                values.append(Method(ClassObject(cls or definer), name, value, site))
            elif isinstance(through, ClassObject):
                values.append(value)
            elif _is_property(value.scope):
                values.append(Member(through, name, site))
            else:
                values.append(Method(through, name, value, site))
        return tuple(values)

    def _is_never_bound(self, method: Scope) -> bool:
        """A static method, or one that a prototype has made into a C callback."""
        named = (d for d in method.decorators if isinstance(d, nodes.Name))
        prototypes = (value for name in named for value in self._evaluator.where_written(name))
        makers = (maker for prototype in prototypes for maker in self.makers(prototype))
        return method.is_decorated("staticmethod") or any(m.endswith("FUNCTYPE") for m in makers)

    def _is_descriptor(self, value: Value) -> bool:
        """A class attribute that gives each instance a value of its own."""
        if not isinstance(value, Variable) or value.scope.kind != "class":
            return False
        made = (store.value for store in value.scope.bindings.get(value.name, ()))
        if any(isinstance(c, nodes.Call) and c.name.lower().endswith("field") for c in made):
            return True
        if cls := self.class_of(value):
            return self.definer(cls, "__get__") is not None
        # What a framework makes, in a class that may derive from its own, is taken for one.
        packages = {name.partition(".")[0] for name in self.makers(value)}
        return bool(value.scope.bases and packages - _STANDARD)

    def aliases(self, value: Value) -> list[Value]:
        """The value, and everything that may have been stored in the place that it names."""
        if not isinstance(value, Variable | Member | Item):
            return [value]
        if (known := self._aliases.get(value)) is not None:
            return [value, *self._evaluator.cut_offs.reused(tuple(known))]
        found: list[Value] = []  # a circle sees those so far

        def work_out() -> Values:
            cut_offs, seen = self._evaluator.cut_offs, set[Value]([value])
            for place in chain([value], found):
                if found and (unknown := cut_offs.beyond(ALIASES, len(seen)) or cut_offs.spend()):
                    return (*found, unknown)
                new = [origin for origin in self.origins(place) if origin not in seen]
                seen.update(new)
                found.extend(new)
            return tuple(found)

        return [value, *self._evaluator.circles.answer(value, work_out, self._aliases, found)]

    def origins(self, value: Value) -> Values:
        if not isinstance(value, Variable | Member | Item):
            return ()
        if isinstance(value, Item):  # `rows = rows[mask]` makes many, and all have one answer
            value = Item(value.base)
        if (known := self._origins.get(value)) is not None:
            return self._evaluator.cut_offs.reused(known)
        if unknown := self._evaluator.cut_offs.spend():
            return (unknown,)
        found = (v for v in self._stored_in(value) if v != Literal(None))
        return self._evaluator.circles.answer(
            value, lambda: tuple(dict.fromkeys(found)), self._origins, ()
        )

    def _stored_in(self, place: Value) -> Iterator[Value]:
        evaluator = self._evaluator
        match place:
            case Variable(scope, name):
                later = scope.file.global_stores(name) if scope.kind == "module" else []
                if scope.kind == "class":
                    stores = scope.file.attribute_stores(name)
                    later = [store for store in stores if self._is_stored_on(store, scope)]
                for store in (*scope.bindings.get(name, ()), *later):
                    yield from evaluator.where_written(store.value) if store.value else ()
            case Item(base):
                for alias in self.aliases(base)[1:]:
                    if not isinstance(alias, Container) or alias.display.kind != "dict":
                        yield from evaluator.elements(alias)
            case Member(base, name):
                yield from self._stored_on(base, name)
                yield from self._stored_by_maker(base, name)

    def _is_stored_on(self, store: Assign, cls: Scope) -> bool:
        base = store.target.parts()[0]
        return ClassObject(cls) in self._evaluator.where_written(base)

    def _stored_on(self, base: Value, name: str) -> Iterator[Value]:
        evaluator = self._evaluator
        if (cls := self.class_of(base)) is None or _is_repeated(base):
            return
        made = next((alias for alias in self.aliases(base) if isinstance(alias, Result)), None)
        constructor = made and evaluator.calls.constructor(made)
        receiver = self._eldest_like(base, cls)

        def frame_of(store: Assign) -> Frame:
            if constructor and store.scope is constructor.scope:
                return constructor
            is_method = store.scope.owner is not None
            return (
                self.frame_on(store.scope, receiver) if is_method else evaluator.root(store.scope)
            )

        for store in () if self.setter(Member(base, name)) else self.field_stores(cls, name):
            # In a setter, it stores what the class assigns to the property.
            is_setter = store.scope.is_decorated("setter")
            assigned = self.field_stores(cls, store.scope.name) if is_setter else []
            runs = [run for a in assigned for run in evaluator.calls.setters(a, frame_of(a))]
            for frame in [run for run in runs if run.scope is store.scope] or [frame_of(store)]:
                if store.value and evaluator.conditions.can_run(store, frame):
                    yield from evaluator.evaluate(store.value, frame)
        if not self.field_stores(cls, name):  # `cls._instance.name = value`, in `__new__`
            stores = (
                s for s in cls.file.attribute_stores(name) if s.scope.owner is cls and s.value
            )
            yield from (
                v
                for s in stores
                if s.scope.takes_class and s.value
                for v in evaluator.where_written(s.value)
            )
        if made and (given := evaluator.calls.field_arguments(made).get(name)):
            yield from evaluator.of(given)
        elif (field := self.fields(cls).get(name)) and field.default:
            yield from evaluator.where_written(field.default)
        elif getter := self.getter(cls, name):
            yield from evaluator.calls.returned(self.frame_on(getter, base))
        elif definer := self.definer(cls, name):
            defaults = (store.value for store in definer.bindings[name])
            yield from (Literal(d.value) for d in defaults if isinstance(d, nodes.Constant))
            if self.method(definer, name):  # until the instance's own attribute hides it
                yield from self._bound(definer, name, base, None)

    def _eldest_like(self, value: Value, cls: Scope) -> Value:
        """A new object stands for those of its class that its own methods make.

        To run each method on each of them would try the methods in every order.
        """
        while isinstance(value, Result) and isinstance(maker := value.frame.root.receiver, Result):
            if self.class_of(maker) is not cls:
                break
            value = maker
        return value

    def getter(self, cls: Scope, name: str) -> Scope | None:
        """The function behind a property."""
        definer = self.definer(cls, name)
        methods = definer.children if definer else ()
        return next((m for m in methods if m.name == name and _is_property(m)), None)

    def setter(self, field: Value) -> Function | None:
        """The function that runs in place of a store, if the field is a property."""
        cls = self.class_of(field.base) if isinstance(field, Member) else None
        name = getattr(field, "name", "")
        if cls is None or (definer := self.definer(cls, name)) is None:
            return None
        for method in definer.children:
            if method.name == name and method.is_decorated("setter"):
                return Function(method, self._evaluator.root(definer))
        made = definer.bindings[name][-1].value
        if not (isinstance(made, nodes.Call) and made.name == "property"):
            return None
        given = (a.value for n, a in enumerate(made.arguments) if (a.keyword or n) in (1, "fset"))
        functions = (value for written in given for value in self._evaluator.where_written(written))
        return next((value for value in functions if isinstance(value, Function)), None)

    def _stored_by_maker(self, base: Value, name: str) -> Iterator[Value]:
        """`made.name = value` in its maker or a caller of that, and the fields of a namespace."""
        evaluator = self._evaluator
        for made in (alias for alias in self.aliases(base) if isinstance(alias, Result)):
            for frame in made.frame.stack:
                for store in frame.scope.attribute_stores.get(name, ()):
                    owners = evaluator.evaluate(store.target.parts()[0], frame)
                    if store.value and not store.operator and (made in owners or base in owners):
                        yield from evaluator.evaluate(store.value, frame)
            for maker in evaluator.calls.invocations(made.call, made.frame):
                if maker.name == "threading.local" and isinstance(base, Variable):
                    stores = base.scope.file.attribute_stores(name)
                    own = (
                        s for s in stores if base in evaluator.where_written(s.target.parts()[0])
                    )
                    yield from (v for s in own if s.value for v in evaluator.where_written(s.value))
                elif maker.name in _NAMESPACES and name in maker.keywords:
                    yield from evaluator.of(maker.keywords[name])

    def makers(self, value: Value) -> set[str]:
        """The dotted names of the outside calls that may have made the value."""
        if (known := self._makers.get(value)) is not None:
            return known
        return self._evaluator.circles.answer(
            value, lambda: self._made_by(value), self._makers, set()
        )

    def _made_by(self, value: Value) -> set[str]:
        names = set()
        for alias in self.aliases(value):
            if isinstance(alias, Result):
                for invocation in self._evaluator.calls.invocations(alias.call, alias.frame):
                    names.add(invocation.name)
                    if isinstance(invocation.callee, ClassObject):
                        names.update(self.foreign_bases(invocation.callee.scope))
                    factory = invocation.keywords.get("default_factory")
                    made_by = self._evaluator.of(factory) if factory else ()
                    names.update(v.name for v in made_by if isinstance(v, External))
        return names - {""}


def _entries_stored(scope: Scope, table: str) -> Iterator[nodes.Expression]:
    for event in scope.events:
        match event:
            case Assign(nodes.Subscript(base), value) if value and nodes.final_name(base) == table:
                yield value
            case nodes.Call(nodes.Attribute(base, "setdefault" | "append"), [*_, last]):
                yield from [last.value] * (nodes.final_name(base) == table)


def _is_property(scope: Scope) -> bool:
    called = (d.function if isinstance(d, nodes.Call) else d for d in scope.decorators)
    return any(is_property(nodes.final_name(decorator)) for decorator in called)


def _same_step(base: Value, name: str) -> Value | None:
    """`node.parent.parent.parent` stands for all further ancestors, so that a chain has an end."""
    steps = [step for step in bases_of(base) if isinstance(step, Member) and step.name == name]
    return steps[0] if len(steps) > 1 else None


def _is_repeated(value: Value) -> bool:
    """A field may hold a new object of its own class, without end. One round shows all."""
    makers: list[Scope] = []
    while isinstance(made := root_of(value), Result):
        makers += (f.scope for f in made.frame.stack if f.scope.name == "__init__" or f.receiver)
        if (receiver := made.frame.root.receiver) is None:
            break
        value = receiver
    return len(set(makers)) < len(makers)
