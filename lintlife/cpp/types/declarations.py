"""What each scope of one file declares. It depends on that file's tree alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from lintlife.cpp.syntax.constructs import (
    Function,
    Record,
    Variable,
    declarator_chain,
    variables_of,
)
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.spelling import words_of

Path = tuple[str, ...]

_VARIABLE_KINDS = ("declaration", "field_declaration")
# What holds declarations without opening a scope for them.
_TRANSPARENT = (
    *("template_declaration", "linkage_specification", "declaration_list", "ERROR"),
    *("labeled_statement", "case_statement", "init_statement", "condition_clause"),
    *("attributed_statement", "parameter_list"),
)


class Alias(Node):
    """A typedef, an alias or a using-declaration. As a site it is the declaration."""

    def __init__(self, declaration: Node, target: Node | None, chain: Iterable[Node] = ()) -> None:
        super().__init__(declaration.raw, declaration.prepared)
        self.target = target
        self.chain = list(chain)  # the declarators that a typedef adds to its target


class Generic(Node):
    """The name of a template's parameter."""


class Enumeration(Node):
    """An enumeration's declaration."""


Entity = Record | Function | Variable | Alias | Generic | Enumeration


class Table:
    """One scope. A function that is only declared is a `Function` without a body."""

    def __init__(self, nodes: Iterable[Node] = (), *, in_function: bool = False) -> None:
        self.names: dict[str, list[Entity]] = defaultdict(list)
        self.qualified: dict[str, list[Function | Variable | Record]] = defaultdict(list)
        self.incomplete: dict[str, Record] = {}  # classes that it declares without a body
        self.used_namespaces: list[Path] = []
        self.namespace_aliases: dict[str, Path] = {}
        self.in_function = in_function
        for node in nodes:
            self.add(node)

    def add(self, node: Node) -> None:
        kind = node.kind
        if kind in _TRANSPARENT:
            for child in node.children:
                self.add(child)
        elif isinstance(node, Function):
            self._enter(node.identifier, node, _declared_name(node.field("declarator")))
        elif kind in (*_VARIABLE_KINDS, "parameter_declaration", "type_definition"):
            self._add_type(node.field("type"))
            self._add_declarators(node)
        elif kind == "alias_declaration" and (name := node.field("name")):
            self.names[name.text].append(Alias(node, node.field("type")))
        elif kind == "namespace_alias_definition" and len(parts := node.children) == 2:
            self.namespace_aliases[parts[0].text] = words_of(parts[1])
        elif kind == "using_declaration" and (words := words_of(target := node.child())):
            if any(token.type == "namespace" for token in node.raw.children):
                self.used_namespaces.append(words)
            else:
                self.names[words[-1]].append(Alias(node, target))
        else:
            self._add_type(node)

    def _add_type(self, node: Node | None) -> None:
        if isinstance(node, Record) and node.body:
            if node.identifier:
                self._enter(node.identifier, node, node.field("name"))
            elif (outer := node.parent) and not outer.field("declarator"):
                for child in node.body.children:  # an anonymous union's members are the outer's
                    self.add(child)
        elif isinstance(node, Record):
            self.incomplete[node.identifier] = node
        elif node and node.kind == "enum_specifier" and (name := node.field("name")):
            self.names[name.last_name.text].append(Enumeration(node.raw, node.prepared))

    def _add_declarators(self, node: Node) -> None:
        if node.kind == "type_definition":
            for chain in map(declarator_chain, node.fields("declarator")):
                self.names[chain[-1].text].append(Alias(node, node.field("type"), chain))
        elif variables := variables_of(node, in_function=self.in_function):
            for variable in variables:
                self._enter(variable.identifier, variable, next(reversed(variable.chain), None))
        elif declarator := node.field("declarator"):
            prototype = Function(node.raw, node.prepared)
            self._enter(prototype.identifier, prototype, _declared_name(declarator))

    def _enter(self, word: str, entity: Function | Variable | Record, name: Node | None) -> None:
        if name and name.scopes:
            self.qualified[word].append(entity)
        else:
            self.names[word].append(entity)


def _declared_name(declarator: Node | None) -> Node | None:
    return next(reversed(declarator_chain(declarator)), None)


def qualifier_of(entity: Function | Variable | Record) -> Path:
    """`A` and `B` of a definition `A::B::name`."""
    if isinstance(entity, Variable):
        name = next(reversed(entity.chain), None)
    else:
        name = entity.field("name") or _declared_name(entity.field("declarator"))
    return tuple(name.scopes) if name else ()


@dataclass(eq=False)
class Declarations:
    """A file's tables, each made when it is first asked for."""

    root: Node

    def __post_init__(self) -> None:
        self._inner: dict[Node, Table] = {}

    @cached_property
    def namespaces(self) -> dict[Path, Table]:
        tables: dict[Path, Table] = defaultdict(Table)
        for path, node in _at_namespace_scope(self.root, ()):
            tables[path].add(node)
        return dict(tables)

    def inside(self, scope: Node) -> Table:
        """Of a class's body, a block, a statement, a function's head or a template's."""
        if scope not in self._inner:
            self._inner[scope] = _table_of(scope)
        return self._inner[scope]


_DECLARATIONS: WeakKeyDictionary[Tree, Declarations] = WeakKeyDictionary()


def declarations_of(tree: Tree) -> Declarations:
    if tree not in _DECLARATIONS:
        _DECLARATIONS[tree] = Declarations(tree.root)
    return _DECLARATIONS[tree]


def namespace_words(definition: Node) -> Path:
    """An inline or unnamed namespace adds none."""
    is_inline = definition.raw.children[0].type == "inline"
    return () if is_inline else words_of(definition.field("name"))


def _at_namespace_scope(container: Node, path: Path) -> Iterator[tuple[Path, Node]]:
    for node in container.children:
        if node.kind == "namespace_definition":
            yield from _at_namespace_scope(node.children[-1], path + namespace_words(node))
        elif node.kind in (
            "linkage_specification",
            "declaration_list",
            "compound_statement",
            "ERROR",
        ):
            yield from _at_namespace_scope(node, path)
        else:
            yield path, node


def _table_of(scope: Node) -> Table:
    table = Table(in_function=scope.kind != "field_declaration_list")
    if isinstance(scope, Function):
        for parameter in scope.parameters:
            table.names[parameter.identifier].append(parameter)
    elif scope.kind == "template_declaration":
        listed = scope.field("parameters")
        for declared in listed.children if listed else ():
            name = _declared_name(declared.field("declarator")) or declared.child("type_identifier")
            if name:
                table.names[name.text].append(Generic(name.raw, name.prepared))
    elif scope.kind == "for_range_loop":
        for variable in variables_of(scope, in_function=True):
            table.names[variable.identifier].append(variable)
    else:
        for child in scope.children:
            table.add(child)
    return table
