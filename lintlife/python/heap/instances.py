"""How many instances a class has, and how much it matters if they stay."""

from __future__ import annotations

import os
import re

from lintlife.core.language import Language
from lintlife.core.names import words_in
from lintlife.python.heap.changes import Changes, Kind
from lintlife.python.index.imports import is_package
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Scope, spelled_words
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import Result, Variable

_MOST_FILES_SEARCHED = 4


class Instances:
    def __init__(self, evaluator: Evaluator, changes: Changes) -> None:
        self._evaluator = evaluator
        self._objects = evaluator.objects
        self._changes = changes

    def is_enumeration(self, cls: Scope) -> bool:
        return any(base.startswith("enum.") for base in self._objects.foreign_bases(cls))

    def is_metaclass(self, cls: Scope) -> bool:
        makers = (method for method in cls.children if method.name in ("__new__", "__init__"))
        return "builtins.type" in self._objects.foreign_bases(cls) or (
            bool(cls.bases) and any(list(maker.formals)[2:3] == ["bases"] for maker in makers)
        )

    def has_one_instance(self, cls: Scope) -> bool:
        """By `__new__`, a metaclass, or an accessor that remembers what it made."""
        lineage = self._objects.lineage(cls)
        marks = [base.value for scope in lineage for base in scope.bases] + cls.decorators
        if any("singleton" in words_in(word) for mark in marks for word in spelled_words(mark)):
            return True
        makers = [scope for base in lineage for scope in base.children]
        for scope in (*makers, *cls.file.scopes_mentioning(cls.name)):
            if scope.kind != "function":
                continue
            frame = self._evaluator.root(scope)
            is_cached = scope.is_decorated("cache", "lru_cache") and len(scope.formals) <= bool(
                scope.owner
            )
            kept = self._evaluator.calls.returned(frame) if is_cached else []
            for change in self._changes.written_in(frame):
                if change.kind is Kind.SET and isinstance(change.place, Variable) and change.guards:
                    kept += self._evaluator.of(change.value) if change.value else ()
            made = (alias for value in kept for alias in self._objects.aliases(value))
            if any(
                isinstance(value, Result)
                and (value.call.name == "__new__" or self._objects.class_of(value) in lineage)
                for value in made
            ):
                return True
        return False

    def has_fixed_instances(self, cls: Scope) -> bool:
        """Its module makes several named instances when imported, like an enumeration's members."""
        made = [call for call in cls.file.module.calls if call.name == cls.name]
        named = {id(e.value) for e in cls.file.module.events if isinstance(e, nodes.Assign)}
        return self.is_enumeration(cls) or sum(id(call) in named for call in made) > 1

    def are_made_seldom(self, cls: Scope) -> bool:
        """Only one module of a package calls the class, or none does and a framework makes it."""
        callers = self._files_calling(cls)
        if callers:
            return len(callers) == 1 and self._is_in_package(callers[0])
        return len(self._evaluator.project.mentioning(Language.PYTHON, cls.name)) > 1

    def _is_in_package(self, path: str) -> bool:
        return is_package(self._evaluator.project, os.path.dirname(path))

    def _files_calling(self, cls: Scope) -> list[str]:
        project = self._evaluator.project
        call = re.compile(rf"(?<!class )(?<![\w`]){cls.name}\(")
        callers = project.mentioning(Language.PYTHON, f"{cls.name}(")
        return [path for path in callers if call.search(project.text(path))]

    def _has_subclass(self, cls: Scope) -> bool:
        project = self._evaluator.project
        header = re.compile(rf"class \w+(?:\[.*\])?\([^:]*\b{cls.name}\b")
        users = project.mentioning(Language.PYTHON, cls.name)
        return any(header.search(project.text(path)) for path in users)

    def are_made_at_import(self, cls: Scope, depth: int = 0) -> bool:
        """Each is a constant of a package's module, or a part of one. Tests count as makers."""
        paths = self._files_calling(cls)
        if len(paths) > _MOST_FILES_SEARCHED or depth > 1:
            return False
        files = filter(None, map(self._evaluator.importer.load, paths))
        scopes = (scope for file in files for scope in file.scopes_mentioning(cls.name))
        made = [call for scope in scopes for call in scope.calls if call.name == cls.name]
        are_constant = all(
            self.are_made_at_import(call.scope.owner, depth + 1)
            if call.scope.owner and call.scope.name == "__init__"
            else self._is_constant(call)
            for call in made
        )
        return bool(made) and are_constant and not self._has_subclass(cls)

    def _is_constant(self, call: Call) -> bool:
        return (
            call.scope.kind == "module"
            and call.block.parent is None
            and any([s.value for s in stores] == [call] for stores in call.scope.bindings.values())
            and self._is_in_package(call.scope.file.path)
        )

    def are_memoised(self, cls: Scope) -> bool:
        """Its module makes them only in a function that files one for each key and returns it."""
        users = cls.file.scopes_mentioning(cls.name)
        made = [call for user in users for call in user.calls if call.name == cls.name]
        return bool(made) and all(map(_fills_missing_entry, made))

    def is_scope_guard(self, cls: Scope) -> bool:
        """A function's own class that has nothing but a destructor."""
        return cls.is_local and [method.name for method in cls.children] == ["__del__"]

    def is_slim(self, cls: Scope) -> bool:
        """Declared to hold a field or two."""
        lineage = self._objects.lineage(cls)
        slots = [store.value for base in lineage for store in base.bindings.get("__slots__", ())]
        return bool(slots) and sum(len(value.parts()) for value in slots if value) <= 2


def _fills_missing_entry(call: Call) -> bool:
    """`if key not in table: table[key] = Class()`, in a function that returns the entry."""
    events, test = call.scope.events, call.block.test
    stores = (e for e in events if isinstance(e, nodes.Assign) and e.value is call)
    entries = {str(store.target) for store in stores if isinstance(store.target, nodes.Subscript)}
    return (
        call.scope.owner is None
        and getattr(test, "operator", "") == "NotIn"
        and any(isinstance(e, nodes.Return) and str(e.value) in entries for e in events)
    )
