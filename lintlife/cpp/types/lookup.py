"""What a name refers to, by C++'s rules of scope. It knows no types, and so no overloads."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from lintlife.core.facts import Facts
from lintlife.cpp.syntax.constructs import Function, Record, Variable
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.declarations import (
    Alias,
    Entity,
    Path,
    Table,
    namespace_words,
    qualifier_of,
)
from lintlife.cpp.types.model import is_described
from lintlife.cpp.types.spelling import words_of
from lintlife.cpp.types.visible import Visible

Wanted = Callable[[Entity], bool]

_SCOPES = frozenset(
    {
        *("compound_statement", "for_statement", "for_range_loop", "if_statement", "catch_clause"),
        *("while_statement", "switch_statement", "function_definition", "lambda_expression"),
        *("field_declaration_list", "template_declaration", "namespace_definition"),
    }
)
# For a checkout that lacks the header in which it defines them.
_CONVENTIONAL_ALIASES = {"py": ("pybind11",), "nb": ("nanobind",), "bp": ("boost", "python")}


def anything(_: Entity) -> bool:
    return True


def is_type(entity: Entity) -> bool:
    return not isinstance(entity, Function | Variable)


class Lookup:
    def __init__(self, visible: Visible, facts: Facts) -> None:
        self._visible = visible
        self._facts = facts
        self._scopes: dict[Node, tuple[Node, ...]] = {}
        self._found: dict[tuple[Node, Path, Wanted], list[Entity]] = {}
        self._namesakes: dict[tuple[str, Path], list[tuple[Path, Entity]]] = {}
        self._lineages: dict[Record, list[Record]] = {}

    def find(self, name: Node, wanted: Wanted = anything) -> list[Entity]:
        """Nothing, for a name of the system or of a library that the facts describe."""
        return self.find_words(words_of(name), name, wanted)

    def find_words(self, words: Path, at: Node, wanted: Wanted = anything) -> list[Entity]:
        key = at, words, wanted
        if key not in self._found:
            self._found[key] = []  # a name that leads back to itself
            if words and words[0] != "std":
                self._found[key] = self._resolve(words, at, wanted)
        return self._found[key]

    def meanings(self, words: Path, at: Node) -> list[str]:
        """The full names that a name which is declared out of sight may have."""
        words = self._without_alias(words, at)
        prefixes = dict.fromkeys([(), *self._open_namespaces(at), *self._used_by_headers(at)])
        return ["::".join(prefix + words) for prefix in prefixes]

    def full_name(self, name: Node) -> str:
        """As written, but for an alias of its namespace."""
        words = words_of(name)
        return "::".join(self._without_alias(words, name)) if words else ""

    def records(self, words: Path, at: Node) -> list[Record]:
        """The classes that a name stands for, through aliases."""
        found, records = list(self.find_words(words, at, is_type)), []
        for entity in found:
            if isinstance(entity, Record):
                records.append(entity)
            elif isinstance(entity, Alias) and (target := entity.target):
                named = [target] if isinstance(target, Record) and target.body else None
                found += [e for e in named or self.find(target, is_type) if e not in found]
        return sorted(records, key=is_specialisation)

    def lineage(self, record: Record) -> list[Record]:
        """A class and its bases, nearest first."""
        if record not in self._lineages:
            found = self._lineages[record] = [record]
            for current in found:
                for base in current.bases:
                    found += [r for r in self.records(words_of(base), base)[:1] if r not in found]
        return self._lineages[record]

    def members(self, record: Record, word: str, wanted: Wanted = anything) -> list[Entity]:
        """Its own, or else those of the nearest base that has any."""
        if found := self.own_members(record, word, wanted):
            return found
        inherited = (self.own_members(base, word, wanted) for base in self.lineage(record)[1:])
        return next(filter(None, inherited), [])

    def own_members(self, record: Record, word: str, wanted: Wanted = anything) -> list[Entity]:
        named = self._table(record.body).names.get(word, ()) if record.body else ()
        return [entity for entity in named if wanted(entity)]

    def class_of(self, member: Function | Variable) -> Record | None:
        if qualifier := qualifier_of(member):
            at = member.declaration if isinstance(member, Variable) else member
            return next(iter(self.records(qualifier, at)), None)
        around = (s for s in self.scopes_around(member) if s.kind != "template_declaration")
        record = (body := next(around, None)) and body.parent
        return record if isinstance(record, Record) and member.kind != "lambda_expression" else None

    def class_around(self, at: Node) -> Record | None:
        """The class that `this` points to."""
        return next(
            filter(None, (self._class_of_scope(s, at) for s in self.scopes_around(at))), None
        )

    def scopes_around(self, node: Node) -> tuple[Node, ...]:
        """Innermost first."""
        unknown: list[Node] = []
        outer = node.parent
        while outer and outer not in self._scopes:
            unknown.append(outer)
            outer = outer.parent
        scopes = self._scopes[outer] if outer else ()
        for inner in reversed(unknown):
            scopes = self._scopes[inner] = (inner, *scopes) if inner.kind in _SCOPES else scopes
        return scopes

    def generics_of(self, entity: Node) -> list[str]:
        """The parameters of the template that it is."""
        head = entity.parent
        return list(self._table(head).names) if head and head.kind == "template_declaration" else []

    def defined_outside(self, path: str, word: str) -> Iterator[Function | Variable | Record]:
        """What a file defines under a qualified name that ends in the word."""
        for table in self._visible.declarations(path).namespaces.values():
            yield from table.qualified.get(word, ())

    def definition_of(self, word: str, at: Node) -> Record | None:
        """Of a class that the scopes around a place only declare, in any file of the project."""
        visible, owner = self._visible, self.class_around(at)
        tables = [self._table(owner.body)] if owner and owner.body else []
        tables += visible.declarations(at.prepared.path).namespaces.values()
        declared = next((t.incomplete[word] for t in tables if word in t.incomplete), None)
        declared = declared or (at if isinstance(at, Record) else None)
        if declared is None or visible.is_library(declared):
            return None
        outer = owner.identifier if owner and declared in owner and declared != at else ""
        for path in visible.defining(declared, word, *filter(None, [outer])):
            for record in visible.tree(path).records:
                scopes = qualifier_of(record)[-1:] or record.qualified.split("::")[-2:-1]
                is_its = [*scopes] == [outer] if outer else record.namespace == declared.namespace
                if record.identifier == word and is_its:
                    return record
        return None

    def _resolve(self, words: Path, at: Node, wanted: Wanted) -> list[Entity]:
        near = self.nearby(words[0], at, wanted if len(words) == 1 else is_type)
        if len(words) == 1 and near:
            return near
        full = self._without_alias(words, at, is_thorough=False)
        if not near and (found := self._in_namespaces(full, at, wanted)):
            return found
        for record in self.records(words[:-1], at)[:1] if len(words) > 1 else ():
            if found := self.members(record, words[-1], wanted) or self._nested(record, words, at):
                return found
        if near or any(is_described(name, self._facts) for name in self.meanings(words, at)):
            return []
        # A header's using-directive, or a macro that opens a namespace, may have led here.
        full = self._without_alias(words, at)
        declared = self._declared(full, at, wanted)
        return [e for path, e in declared if (*path, full[-1])[-len(full) :] == full]

    def _nested(self, record: Record, words: Path, at: Node) -> list[Entity]:
        """A member class that is defined outside its class."""
        paths = self._visible.naming(self._visible.unit_of(at), words[-1], record.identifier)
        found = (e for path in paths for e in self.defined_outside(path, words[-1]))
        return [
            e for e in found if isinstance(e, Record) and qualifier_of(e)[-1] == record.identifier
        ]

    def nearby(self, word: str, at: Node, wanted: Wanted) -> list[Entity]:
        """Among the blocks, functions, templates and classes around a place."""
        for scope in self.scopes_around(at):
            found: list[Entity] = []
            if scope.kind not in ("field_declaration_list", "namespace_definition"):
                named = self._table(scope).names.get(word, ())
                is_head = scope.kind == "template_declaration"
                found = [e for e in named if wanted(e) and (is_head or e.start <= at.start)][-1:]
            if not found and (record := self._class_of_scope(scope, at)):
                if word == record.identifier:
                    return [record] if wanted(record) else []
                found = [e for e in self.members(record, word, wanted) if not _is_own_target(e, at)]
            if found and not _is_own_target(found[0], at):
                return found
        return []

    def _class_of_scope(self, scope: Node, at: Node) -> Record | None:
        if scope.kind == "field_declaration_list":
            return record if isinstance(record := scope.parent, Record) else None
        if isinstance(scope, Function) and at.start >= scope.name.stop and qualifier_of(scope):
            return self.class_of(scope)
        return None

    def _in_namespaces(self, words: Path, at: Node, wanted: Wanted) -> list[Entity]:
        declared = self._declared(words, at, wanted)
        for prefix in self._open_namespaces(at) if declared else ():
            if found := [entity for path, entity in declared if path == prefix + words[:-1]]:
                return found
        return []

    def _declared(self, words: Path, at: Node, wanted: Wanted) -> list[tuple[Path, Entity]]:
        """All at namespace scope that has the last word, with its namespace."""
        visible, word = self._visible, words[-1]
        if words[0] == "std":
            return []
        paths = visible.naming(unit := visible.unit_of(at), word, *words[-2:-1])
        if (key := (unit, words[-2:])) not in self._namesakes:
            self._namesakes[key] = [
                (namespace, entity)
                for path in paths
                for namespace, table in visible.declarations(path).namespaces.items()
                for entity in table.names.get(word, ())
            ]
        return [(n, e) for n, e in self._namesakes[key] if wanted(e) and not _is_own_target(e, at)]

    def prefix_for(self, namespace: str, at: Node) -> str:
        """What code at a place writes before a name from the namespace, such as `nb::`."""
        path = tuple(namespace.split("::"))
        tables = self._tables_around(at)
        own = (name for t in tables for name, meant in t.namespace_aliases.items() if meant == path)
        if alias := next(own, None):
            return f"{alias}::"
        if not namespace or path in self._open_namespaces(at):
            return ""
        # An alias from a header shows in how the file writes the library's names.
        written = (
            n.scopes[0]
            for n in self._visible.tree_at(at).root.find("qualified_identifier")
            if n.scopes and not n.macro
        )
        aliases = (
            w for w in dict.fromkeys(written) if self._without_alias((w, ""), at)[:-1] == path
        )
        return f"{next(aliases, namespace)}::"

    def _open_namespaces(self, at: Node) -> list[Path]:
        """Those around a place, innermost first, and then those that its file uses."""
        scopes = self.scopes_around(at)
        path: Path = ()
        for scope in reversed(scopes):
            if scope.kind == "namespace_definition":
                path += namespace_words(scope)
            elif isinstance(scope, Function):
                path += qualifier_of(scope)
        around = [path[:length] for length in range(len(path), -1, -1)]
        used = (n for table in self._tables_around(at) for n in table.used_namespaces)
        used = (self._without_alias((*n, ""), at, is_thorough=False)[:-1] for n in used)
        return around + [prefix + namespace for namespace in used for prefix in around[::-1]]

    def _used_by_headers(self, at: Node) -> Iterator[Path]:
        """Only a binding library's namespace matters, since the facts go by full names."""
        visible = self._visible
        for namespace in (tuple(name.split("::")) for name in self._facts.binding_namespaces):
            for path in visible.naming(visible.unit_of(at), namespace[-1], "using"):
                tables = visible.declarations(path).namespaces.values()
                if any(namespace in table.used_namespaces for table in tables):
                    yield namespace

    def _tables_around(self, at: Node) -> Iterator[Table]:
        yield from (
            self._table(s) for s in self.scopes_around(at) if s.kind == "compound_statement"
        )
        yield from self._visible.declarations(at.prepared.path).namespaces.values()

    def _without_alias(self, words: Path, at: Node, *, is_thorough: bool = True) -> Path:
        """Only a thorough search reads headers for the alias."""
        first, rest = words[0], words[1:]
        if not rest or first == "std":
            return words
        tables = list(self._tables_around(at))
        if is_thorough and not any(first in table.namespace_aliases for table in tables):
            paths = self._visible.naming(self._visible.unit_of(at), first, "namespace")
            tables = [t for p in paths for t in self._visible.declarations(p).namespaces.values()]
        aliased = next(filter(None, (table.namespace_aliases.get(first) for table in tables)), None)
        return (aliased or _CONVENTIONAL_ALIASES.get(first, (first,))) + rest

    def _table(self, scope: Node) -> Table:
        return self._visible.declarations(scope.prepared.path).inside(scope)


def _is_own_target(entity: Entity, at: Node) -> bool:
    """In `typedef struct X X`, the first `X` is not the alias."""
    return isinstance(entity, Alias) and at in entity


def is_specialisation(record: Record) -> bool:
    return (name := record.field("name")) is not None and name.kind == "template_type"
