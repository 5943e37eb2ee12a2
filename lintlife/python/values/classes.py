"""What a class inherits, defines and stores on its instances."""

from __future__ import annotations

from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Assign, Expression, Scope
from lintlife.python.values.kinds import ClassObject, External, Function, Value, Variable
from lintlife.python.values.namespaces import Namespaces

_QUALIFIERS = ("Optional", "Final", "ClassVar")


class Classes:
    def __init__(self, names: Namespaces) -> None:
        self._names = names
        self._stores: dict[tuple[Scope, str], list[Assign]] = {}
        self._lineages: dict[Scope, list[Scope]] = {}

    def lineage(self, cls: Scope) -> list[Scope]:
        """The class and its bases in the project, in the order in which methods are found."""
        if cls not in self._lineages:
            self._lineages[cls] = [cls]
            parents = (b for b in self._bases(cls) if isinstance(b, ClassObject))
            inherited = [scope for parent in parents for scope in self.lineage(parent.scope)]
            last_wins = reversed(dict.fromkeys(reversed(inherited)))
            self._lineages[cls] = [cls, *(scope for scope in last_wins if scope is not cls)]
        return self._lineages[cls]

    def _bases(self, cls: Scope) -> list[Value]:
        written = (base.value for base in cls.bases if base.keyword is None)
        plain = (b.base if isinstance(b, nodes.Subscript) else b for b in written)
        named = (value for base in plain for value in self._names.where_written(base))
        return list(self._names.with_installed(named))

    def foreign_bases(self, cls: Scope) -> list[str]:
        bases = (base for scope in self.lineage(cls) for base in self._bases(scope))
        return [base.name for base in bases if isinstance(base, External)]

    def definer(self, cls: Scope, name: str, after: Scope | None = None) -> Scope | None:
        if after is None and name in cls.bindings:
            return cls  # without reading the bases' files
        lineage = self.lineage(cls)
        start = lineage.index(after) + 1 if after in lineage else 0
        return next((scope for scope in lineage[start:] if name in scope.bindings), None)

    def method(self, cls: Scope, name: str) -> Function | None:
        definer = self.definer(cls, name)
        values = self._names.declared(definer, name) if definer else ()
        return next((value for value in values if isinstance(value, Function)), None)

    def _stores_in(self, cls: Scope, name: str) -> list[Assign]:
        """Each `self.name = value` in the methods of this very class."""
        if (cls, name) not in self._stores:
            self._stores[cls, name] = self._find_stores(cls, name)
        return self._stores[cls, name]

    def _find_stores(self, cls: Scope, name: str) -> list[Assign]:
        return [
            store
            for store in cls.file.attribute_stores(name)
            if store.scope.enclosing_class is cls
            and isinstance(store.target, nodes.Attribute)
            and isinstance(store.target.base, nodes.Name)
            and _is_first_parameter(store.target.base)
            and store.scope.binder_of(store.target.base.key).takes_instance
        ]

    def field_stores(self, cls: Scope, name: str) -> list[Assign]:
        """Each `self.name = value` in the class and its bases; for a mixin, in its subclasses."""
        stores = [store for scope in self.lineage(cls) for store in self._stores_in(scope, name)]
        if stores or not cls.file.attribute_stores(name):
            return stores
        family = dict.fromkeys(base for heir in self.heirs(cls) for base in self.lineage(heir))
        return [store for scope in family for store in self._stores_in(scope, name)]

    def heirs(self, cls: Scope) -> list[Scope]:
        """Its subclasses in its own file."""
        classes = (scope for scope in cls.file.always_parsed if scope.bases and scope is not cls)
        named = [cls]
        for other in classes:
            if any(
                heir.name in nodes.spelled_words(b.value) for b in other.bases for heir in named
            ):
                named.append(other)
        return [heir for heir in named[1:] if cls in self.lineage(heir)]

    def is_instance_field(self, cls: Scope, name: str) -> bool:
        return any(self._stores_in(s, name) for s in self.lineage(cls)) or name in self.fields(cls)

    def fields(self, cls: Scope) -> dict[str, nodes.Formal]:
        """Those of a dataclass or named tuple, in the order of its constructor."""
        fields: dict[str, nodes.Formal] = {}
        for scope in reversed(self.lineage(cls)):
            if scope.formals:
                marks = [d.function if isinstance(d, nodes.Call) else d for d in scope.decorators]
                values = [v for mark in marks for v in self._names.where_written(mark)]
                names = [v.name for v in (*values, *self._bases(scope)) if isinstance(v, External)]
                records = ("dataclasses.", "attr.", "attrs.", "pydantic.", "typing.NamedTuple")
                if any(name.startswith(records) for name in names):
                    fields |= scope.formals
        return fields

    def annotated_class(self, annotation: Expression | None) -> Scope | None:
        """The project's class in `C`, `"C"`, `C[T]`, `Optional[C]` or `C | None`."""
        named: tuple[Value, ...] = ()
        match annotation:
            case nodes.Name() | nodes.Attribute():
                named = self._names.where_written(annotation)
            case nodes.Constant(str() as name) if name.isidentifier():
                named = self._names.global_variable(annotation.scope.file.module, name)
            case nodes.Subscript(base, index):
                is_qualifier = nodes.final_name(base) in _QUALIFIERS
                return self.annotated_class(index if is_qualifier else base)
            case nodes.Operation("BitOr", [one, nodes.Constant(None)]):
                return self.annotated_class(one)
        classes = (v for v in self._names.with_installed(named) if isinstance(v, ClassObject))
        return next((cls.scope for cls in classes), None)

    def annotated_words(self, annotation: Expression | None) -> set[str]:
        """Its identifiers, and those behind the project's type aliases and type variables."""
        spellings = [annotation] if annotation else []
        for spelling in spellings:
            parts = nodes.subexpressions(spelling)
            named = (part for part in parts if isinstance(part, nodes.Name | nodes.Attribute))
            values = (value for part in named for value in self._names.where_written(part))
            for alias in (value for value in values if isinstance(value, Variable)):
                stores = alias.scope.bindings.get(alias.name, ())
                spellings += [s.value for s in stores if s.value and s.value not in spellings]
        return {word for spelling in spellings for word in nodes.spelled_words(spelling)}


def _is_first_parameter(name: nodes.Name) -> bool:
    return name.key == next(iter(name.scope.binder_of(name.key).formals), None)
