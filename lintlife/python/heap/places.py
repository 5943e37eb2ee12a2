"""How long a place lives, and whether anything takes entries out of it again."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from lintlife.core.evidence import Step, Trail
from lintlife.core.language import Language
from lintlife.core.names import is_test_code
from lintlife.python.heap.changes import Change, Changes, Kind
from lintlife.python.syntax import nodes
from lintlife.python.syntax.source import SourceFile
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    External,
    Function,
    Item,
    Literal,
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

_MOST_FILES_SEARCHED = 12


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
        """False for a weak or bounded container, and for one whose kind is a mystery."""
        for container in bases_of(place):
            if self.weak_kinds(container):
                return False
        for alias in self._objects.aliases(place):
            if isinstance(alias, Result):
                name, bounds = alias.call.name.lower(), {a.keyword for a in alias.call.arguments}
                if bounds & {"maxlen", "maxsize"} or any(
                    s in name for s in ("weak", "lru", "queue", "ttl")
                ):
                    return False
        return True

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

    def removals(self, change: Change, user: SourceFile) -> Iterator[Change]:
        """Whatever, in any function of the project, takes entries out of the changed place."""
        place = self.canonical(change.place)
        is_namespace = isinstance(place, Member) and place.name == "__dict__"
        name = "" if is_namespace else getattr(place, "name", "").rpartition(".")[2]
        home = next((v.scope.file for v in bases_of(place) if isinstance(v, Variable)), user)
        near = list(dict.fromkeys((change.node.scope.file, user, home)))
        for file in self._files(near, name if isinstance(place, Variable) else ""):
            scopes = (
                file.scopes_mentioning(name)
                if name
                else [
                    s
                    for word in ("delattr", "pop", "clear", "__dict__", "globals")
                    for s in file.scopes_mentioning(word)
                ]
            )
            scopes += [s for s in change.node.scope.descendants() if s.file is file]
            if change.node.scope.enclosing_class and change.node.scope.file is file:
                scopes += change.node.scope.enclosing_class.descendants()
            for scope in dict.fromkeys(s for s in scopes if s.kind == "function"):
                changes = self._changes.written_in(self._evaluator.root(scope))
                for other in changes:
                    if self._takes_out(other, place) and not self._only_moves(other, changes):
                        yield other

    def _files(self, near: list[SourceFile], word: str) -> Iterator[SourceFile]:
        yield from near
        paths = self._evaluator.project.mentioning(Language.PYTHON, word) if word else ()
        if len(paths) <= _MOST_FILES_SEARCHED:
            for path in paths:
                if all(path != file.path for file in near):
                    yield from filter(None, [self._evaluator.importer.load(path)])

    def _takes_out(self, change: Change, place: Value) -> bool:
        if change.kind is Kind.SET:
            is_creation = change.node.scope.name == "__init__" or any(
                Literal(None) in self._evaluator.evaluate(part, guard.test.frame)
                for guard in change.guards
                if guard.test.expression
                for part in guard.test.expression.parts()
                if isinstance(part, nodes.Constant)
            )
            return not is_creation and self.are_same(change.place, place)
        return change.kind in (Kind.REMOVE, Kind.EMPTY) and self.are_same(change.place, place)

    def _only_moves(self, removal: Change, neighbours: list[Change]) -> bool:
        """Taking an entry out and putting it in a sibling container frees nothing."""

        def is_taken(value: Value) -> bool:
            if isinstance(value, Container):
                return any(map(is_taken, self._evaluator.elements(value)))
            return any(isinstance(v, Result) and v.call is removal.node for v in bases_of(value))

        return any(
            other.kind is Kind.ADD
            and other.value
            and root_of(other.place) == root_of(removal.place)
            and any(map(is_taken, self._evaluator.of(other.value)))
            for other in neighbours
        )

    def is_looked_up(self, place: Value) -> bool:
        """Whether its own module reads a table by key."""
        place = self.canonical(place)
        home = next((v for v in bases_of(place) if isinstance(v, Variable)), None)
        name = re.escape(getattr(place, "name", ""))
        reads = rf" in [\w.]*\b{name}\b(?!:|\.)|\b{name}(?:\.get\(|\[[^\n]*\](?![ \t]*=[^=]))"
        return home is not None and re.search(reads, home.scope.file.text) is not None

    def can_run(self, removal: Change, through: Value) -> bool:
        """Whether the project refers to a removal's function, or calls it implicitly."""
        function = removal.node.scope.outermost_function
        project, name = self._evaluator.project, function.name
        if (
            name.startswith("__")
            or function.decorators[function.is_decorated("classmethod", "staticmethod") :]
        ):
            return True
        file = function.file
        if isinstance(through, Variable) and function.owner:  # a method of one known object
            uses = file.attributes(name)
            if any(
                isinstance(use.base, nodes.Name) and use.scope.owner is function.owner
                for use in uses
            ):
                return True
            # A reset that only tests call frees nothing in a real program.
            return any(
                removal.kind is not Kind.EMPTY
                or not is_test_code(os.path.relpath(path, project.root))
                for path in project.mentioning(Language.PYTHON, f"{through.name}.{name}")
            )
        if file.attributes(name) or any(name in s.reads for s in file.scopes_mentioning(name)):
            return True
        return any(p != file.path for p in project.mentioning(Language.PYTHON, name))
