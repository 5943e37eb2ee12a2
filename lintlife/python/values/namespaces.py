"""What the variables of modules and classes are, through imports and aliases."""

from __future__ import annotations

import builtins
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable

from lintlife.python.index.imports import Importer
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Assign, Expression, Node, Scope, constant_in
from lintlife.python.values.kinds import (
    ClassObject,
    External,
    Function,
    Member,
    ModuleObject,
    Value,
    Values,
    Variable,
)
from lintlife.python.values.limits import VALUES, CutOffs

_ALIASING = (nodes.Name, nodes.Attribute, nodes.Import, nodes.Definition)


class Namespaces(ABC):
    def __init__(self, importer: Importer) -> None:
        self.importer = importer
        self.cut_offs = CutOffs()
        self._members: dict[tuple[str, str], Values] = {}

    def distinct(self, values: Iterable[Value]) -> Values:
        found = tuple(values)
        found = tuple(dict.fromkeys(found)) if len(found) > 1 else found
        unknown = self.cut_offs.beyond(VALUES, len(found))
        return (*found[: VALUES.size], unknown) if unknown else found

    @abstractmethod
    def where_written(self, expression: Expression) -> Values:
        """Its values with nothing known of its function's caller."""

    @abstractmethod
    def installed(self, value: Value) -> Values: ...

    def with_installed(self, values: Iterable[Value]) -> Values:
        """A library's object keeps its dotted name, by which the facts know it."""
        return self.distinct(v for value in values for v in (value, *self.installed(value)))

    def declared(self, scope: Scope, name: str) -> Values:
        """A module's or class's variable, or what it is merely another name for."""
        stores = []
        for store in reversed(scope.bindings.get(name, ())):
            if store.value and not isinstance(store.value, nodes.Constant):
                stores.append(store)
                if store.block.parent is None:
                    break
        later = scope.file.global_stores(name) if scope.kind == "module" else []
        if modules := self.modules_stored_by([*stores, *later]):
            return modules
        if stores and not later and all(isinstance(s.value, _ALIASING) for s in stores):
            values = [v for store in stores if store.value for v in self.where_written(store.value)]
            return self.distinct(values) or (Variable(scope, name),)
        return (Variable(scope, name),)

    def modules_stored_by(self, stores: list[Assign]) -> Values:
        """The modules, if these store nothing else, as code that imports on first use does."""
        given = [s.value for s in stores if s.value and not isinstance(s.value, nodes.Constant)]
        if not all(map(_is_spelled_as_module, given)):
            return ()
        values = self.distinct(value for module in given for value in self.where_written(module))
        return values if all(isinstance(v, ModuleObject | External) for v in values) else ()

    def global_variable(self, module: Scope, name: str) -> Values:
        file = module.file
        if name in module.bindings or file.global_stores(name):
            return self.declared(module, name)
        return () if hasattr(builtins, name) else self._starred(file.star_imports, name)

    def _starred(self, stars: list[nodes.Import], name: str) -> Values:
        """Of modules that cannot be read, any may be the one that has the name."""
        sources = [source for star in reversed(stars) for source in self.where_written(star)]
        for source in sources:
            if isinstance(source, ModuleObject) and self._exports(source, name):
                if found := self._own(source.stem, name):
                    return found
        unread = (s.name for s in sources if isinstance(s, External) and s.name[0] != ".")
        return () if name[0] == "_" else self.distinct(External(f"{u}.{name}") for u in unread)

    def _exports(self, module: ModuleObject, name: str) -> bool:
        file = self.importer.file_of(module.stem)
        lists = (store.value for store in file.module.bindings.get("__all__", ())) if file else ()
        return name[0] != "_" or any(name in map(constant_in, v.parts()) for v in lists if v)

    def module_member(self, module: ModuleObject, name: str) -> Values:
        below = os.path.join(module.stem, name)
        found = self._own(module.stem, name)
        if self.importer.exists(below) and not any(
            isinstance(v, Function | ClassObject) for v in found
        ):
            return (ModuleObject(below),)
        return found or (Member(module, name),)

    def submodule(self, package: ModuleObject, name: str) -> Values:
        """What a package imports from itself. An extension module has no source."""
        below = os.path.join(package.stem, name)
        return (ModuleObject(below) if self.importer.exists(below) else Member(package, name),)

    def _own(self, stem: str, name: str) -> Values:
        key = stem, name
        if key not in self._members:
            self._members[key] = ()  # what an import cycle sees
            if file := self.importer.file_of(stem):
                self._members[key] = self.global_variable(file.module, name)
        return self._members[key]

    def module_named(self, dotted: str, user: Node, level: int = 0) -> Value:
        stem = self.importer.find(user.scope.file.path, dotted, level)
        return ModuleObject(stem) if stem else External("." * bool(level) + dotted)


def _is_spelled_as_module(expression: Expression | None) -> bool:
    if isinstance(expression, nodes.Name):
        stores = expression.scope.binder_of(expression.key).bindings.get(expression.key, ())
        return any(isinstance(s.value, nodes.Import) and not s.value.member for s in stores)
    if isinstance(expression, nodes.Call):
        return expression.name in ("import_module", "__import__")
    return isinstance(expression, nodes.Import)
