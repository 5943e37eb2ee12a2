"""A node of the syntax tree. It serves as a site of evidence, in the file's own text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from lintlife.core.finding import Location
from lintlife.cpp.syntax.directives import WORD, without_layout, without_literals
from lintlife.cpp.syntax.grammar import UNREAD, Raw, constant
from lintlife.cpp.syntax.prepared import Prepared

FUNCTION_KINDS = ("function_definition", "lambda_expression")
RECORD_KINDS = ("class_specifier", "struct_specifier", "union_specifier")
CASTS = ("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast")
_LONGEST_QUOTATION = 60
_NODES_OF_LONG_CHAIN = 2000
_UNREAD = UNREAD.encode()


def _is_macro_loop(raw: Raw) -> bool:
    """An unknown `FOR_EACH(item, list) { ... }` reads as a function defined among statements."""
    if raw.type != "function_definition" or raw.child_by_field_name("type") is not None:
        return False
    declarator = raw.child_by_field_name("declarator")
    name = declarator and declarator.child_by_field_name("declarator")
    is_among_statements = raw.parent is not None and raw.parent.type.endswith("_statement")
    return is_among_statements and name is not None and name.type == "identifier"


def _is_long_chain(raw: Raw) -> bool:
    """Such as `.def(...).def(...)`. tree-sitter finds each parent by going down all of it."""
    return raw.descendant_count > _NODES_OF_LONG_CHAIN and raw.type.endswith("_expression")


class Node:
    __slots__ = ("_parent", "kind", "prepared", "raw")
    _classes: ClassVar[dict[str, type[Node]]] = {}

    def __init_subclass__(cls, kinds: tuple[str, ...] = ()) -> None:
        Node._classes |= dict.fromkeys(kinds, cls)

    def __init__(self, raw: Raw, prepared: Prepared) -> None:
        self.raw = raw
        self.prepared = prepared
        self.kind = raw.type
        self._parent: Node | None = None

    def wrap(self, raw: Raw) -> Node:
        """Always the same object, so that what it has worked out is kept."""
        node: Node | None = self.prepared.nodes.get(raw.id)
        if node is None:
            is_plain = (kind := raw.type) == "function_definition" and _is_macro_loop(raw)
            node = (Node if is_plain else self._classes.get(kind, Node))(raw, self.prepared)
            self.prepared.nodes[raw.id] = node
        return node

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.raw == other.raw

    def __hash__(self) -> int:
        return self.raw.id

    def __contains__(self, inner: Node) -> bool:
        is_here = inner.prepared is self.prepared
        return is_here and self.start <= inner.start and inner.stop <= self.stop

    def __str__(self) -> str:
        text = " ".join(
            (self.text if self.macro and not self._is_whole_use else self.written).split()
        )
        return text if len(text) <= _LONGEST_QUOTATION else text[: _LONGEST_QUOTATION - 3] + "..."

    def __repr__(self) -> str:
        return f"<{self.kind} {self}>"

    @property
    def _is_whole_use(self) -> bool:
        use, text = self.prepared.use_at(self.start), self.prepared.text
        before, after = self.start - 1, self.stop
        while before > 0 and text[before] in " (" and self.prepared.use_at(before) is use:
            before -= 1
        while after < len(text) and text[after] in " );" and self.prepared.use_at(after) is use:
            after += 1
        return self.prepared.use_at(before) is not use and self.prepared.use_at(after) is not use

    # ---- The tree ----

    @property
    def start(self) -> int:
        """In the prepared text: good for comparing the order of nodes."""
        return self.raw.start_byte

    @property
    def stop(self) -> int:
        return self.raw.end_byte

    def field(self, name: str) -> Node | None:
        raw = self.raw.child_by_field_name(name)
        return None if raw is None else self.wrap(raw)

    def fields(self, name: str) -> list[Node]:
        return [self.wrap(raw) for raw in self.raw.children_by_field_name(name)]

    @property
    def children(self) -> list[Node]:
        return [self.wrap(raw) for raw in self.raw.named_children]

    def child(self, *kinds: str) -> Node | None:
        """The first of one of the kinds, or of any."""
        found = (raw for raw in self.raw.named_children if not kinds or raw.type in kinds)
        return next(map(self.wrap, found), None)

    @property
    def parent(self) -> Node | None:
        if self._parent is None and (raw := self.raw.parent) is not None:
            self._parent = self.wrap(raw)
            if _is_long_chain(raw):
                self._parent._adopt_descendants()
        return self._parent

    def _adopt_descendants(self) -> None:
        waiting = [self]
        for outer in waiting:
            for inner in outer.children:
                if inner._parent is None or not _is_long_chain(inner.raw):
                    waiting.append(inner)
                inner._parent = outer

    def ancestors(self) -> Iterator[Node]:
        """Innermost first."""
        node = self.parent
        while node:
            yield node
            node = node.parent

    def find(self, *kinds: str, lambdas: bool = True) -> Iterator[Node]:
        """The descendants of these kinds, outermost first."""
        waiting = self.raw.named_children[::-1]
        while waiting:
            raw = waiting.pop()
            if raw.type in kinds:
                yield self.wrap(raw)
            if lambdas or raw.type not in FUNCTION_KINDS or _is_macro_loop(raw):
                waiting += raw.named_children[::-1]

    # ---- What it says ----

    @property
    def text(self) -> str:
        """With macros expanded."""
        return self.prepared.text[self.raw.start_byte : self.raw.end_byte]

    @property
    def words(self) -> list[str]:
        """Its names and keywords."""
        return WORD.findall(without_literals(self.text))

    @property
    def is_unread(self) -> bool:
        """Whether it is a name in place of code that does not parse: see `confinement`."""
        return self.kind.endswith("identifier") and not (self.raw.text or b"-").strip(_UNREAD)

    def unread_parts(self) -> Iterator[Node]:
        for run in re.finditer(re.escape(_UNREAD) + b"+", self.raw.text or b""):
            start, stop = self.start + run.start(), self.start + run.end()
            raw = self.raw.descendant_for_byte_range(start, stop)
            if raw is not None and (part := self.wrap(raw)).is_unread:
                yield part

    @property
    def operator(self) -> str:
        sign = self.raw.child_by_field_name("operator")
        # The grammar lends an assignment's operator to the parentheses around it.
        name = "" if sign is None or self.kind == "parenthesized_expression" else sign.type
        return {"and": "&&", "or": "||", "not": "!", "not_eq": "!="}.get(name, name)

    @property
    def integer(self) -> int | None:
        """The value of a constant; 0 for a null pointer."""
        return constant(self.raw)

    @property
    def string(self) -> str | None:
        """The content of a string literal, or of several side by side, with escapes as written."""
        if self.kind == "concatenated_string":
            parts = [child.string for child in self.children]
            return None if None in parts else "".join(filter(None, parts))
        if self.kind == "raw_string_literal":
            return content.text if (content := self.child("raw_string_content")) else ""
        return self.text.partition('"')[2][:-1] if self.kind == "string_literal" else None

    @property
    def bare(self) -> Node:
        """Without the parentheses and casts around it."""
        node = self
        while (inner := node._wrapped()) is not None:
            node = inner
        return node

    def _wrapped(self) -> Node | None:
        if self.kind == "parenthesized_expression":
            return self.child()
        if self.kind == "cast_expression":
            return self.field("value")
        if self.kind == "call_expression" and (callee := self.field("function")):
            if callee.kind == "template_function" and callee.text.split("<")[0].strip() in CASTS:
                return (given := self.field("arguments")) and given.child()
        return None

    @property
    def last_name(self) -> Node:
        """`c` of `a::b::c<T>`, `a.c` or `a->template c<T>`."""
        node = self
        while node.kind not in RECORD_KINDS or node is self:
            inner = node.field("name") or node.field("field")
            if inner is None and node.kind in (
                "dependent_name",
                "dependent_type",
                "type_descriptor",
            ):
                inner = node.field("type") or node.child()
            if inner is None:
                break
            node = inner
        return node.field("name") or node

    @property
    def scopes(self) -> list[str]:
        """`a` and `b` of `a::b<T>::c`."""
        names = []
        node: Node | None = self
        while node and node.kind == "qualified_identifier":
            if scope := node.field("scope"):
                names.append(scope.last_name.text)
            node = node.field("name")
        return names

    @property
    def namespace(self) -> str:
        names = (n.field("name") for n in self.ancestors() if n.kind == "namespace_definition")
        return "::".join(reversed(["".join(name.text.split()) for name in names if name]))

    # ---- Where it is written ----

    @property
    def extent(self) -> tuple[int, int]:
        return self.prepared.extent(self.start, self.stop)

    @property
    def written(self) -> str:
        return self.prepared.original[slice(*self.extent)]

    @property
    def macro(self) -> str:
        """The macro whose body supplied its first token."""
        return use.name if (use := self.prepared.supplier(self.start)) else ""

    def through(self, last: Node) -> Stretch:
        return Stretch(self, *self.prepared.extent(self.start, last.stop))

    def locate(self) -> Location:
        return self.prepared.locate(*self.extent)

    def normalized(self) -> str:
        return without_layout(self.written)

    def symbol(self) -> str:
        """A function or class counts only if its braces are written in the file."""
        around = (self, *self.ancestors())
        symbols = [(n.kind, s) for n in around if (s := n.symbol_for(self)) is not None]
        functions = [symbol for kind, symbol in symbols if kind in FUNCTION_KINDS]
        return functions[-1] if functions else next((symbol for _, symbol in symbols), "")

    def symbol_for(self, inner: Node) -> str | None:
        """The name that this node gives to the sites inside it."""
        return None


@dataclass(frozen=True)
class Stretch:
    """A site that is not one node. It belongs to the symbol of `anchor`."""

    anchor: Node
    start: int  # in the original text
    stop: int

    def locate(self) -> Location:
        return self.anchor.prepared.locate(self.start, self.stop)

    def symbol(self) -> str:
        return self.anchor.symbol()

    def normalized(self) -> str:
        return without_layout(self.anchor.prepared.original[self.start : self.stop])
