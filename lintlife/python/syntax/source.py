"""A parsed file, and the scopes in it that use a name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import Location
from lintlife.python.syntax import lexical
from lintlife.python.syntax.nodes import Assign, Attribute, Import, Node, Scope
from lintlife.python.syntax.parts import FIRST_ORDER_IN_FUNCTION, Outline, Part, Position, split

_LEADING_FORM_FEED = re.compile(r"^[ \t\f]*\f", re.MULTILINE)


class Parser(Protocol):
    def fill(self, scope: Scope, part: Part) -> None: ...

    def positions(self, scratch: Scope, part: Part) -> list[Position]: ...


class SourceFile:
    def __init__(self, path: str, text: str, outlines: Sequence[Outline], parser: Parser) -> None:
        if "\0" in text:
            raise CannotCheck("is a binary file", "exclude it")
        self.path = path
        self.size = len(text)
        self.text = text
        self.module = Scope("module", "", None, self)
        self.star_imports: list[Import] = []
        self.outermost: list[tuple[Part, Scope]] = []  # each function that is parsed on demand
        self._mentions: dict[tuple[str, str], list[Scope]] = {}
        self._listings: dict[str, dict[str, list[Scope]]] = {}
        self._stores: dict[tuple[str, bool], list[Assign]] = {}
        if "\f" in text:  # libcst miscounts columns after a form feed
            text = _LEADING_FORM_FEED.sub("", text).replace("\f", " ")
        self._parser = parser
        skeleton, self.parts = split(text, outlines)
        self.load(self.module, skeleton)

    def load(self, scope: Scope, part: Part) -> None:
        self._parser.fill(scope, part)

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def locate(self, node: Node) -> Location:
        def column(line: int, offset: int) -> int:
            dropped = _LEADING_FORM_FEED.match(self._lines[line - 1])
            return offset + 1 + (dropped.end() if dropped else 0)

        line, start, end_line, end = self._position(node)
        return Location(self.path, line, column(line, start), end_line, column(end_line, end))

    def _position(self, node: Node) -> Position:
        part = node.part
        if not part.positions:
            copy = SourceFile(self.path, "", (), self._parser)
            copy.parts = self.parts
            scratch = Scope("function", "", copy.module, copy) if part.name else copy.module
            part.positions = self._parser.positions(scratch, part)
        return part.positions[node.order % FIRST_ORDER_IN_FUNCTION]

    def normalized(self, node: Node) -> str:
        at = self.locate(node)
        lines = self._lines[at.line - 1 : at.end_line]
        lines[-1] = lines[-1][: at.end_column - 1]
        return lexical.without_layout("\n".join(lines)[at.column - 1 :])

    @cached_property
    def always_parsed(self) -> list[Scope]:
        """The module, its classes, and whatever else is part of the skeleton."""
        lazy = {scope for _, scope in self.outermost}
        scopes = [self.module]
        for scope in scopes:
            scopes += (child for child in scope.children if child not in lazy)
        return scopes

    @cached_property
    def _always_parsed_by_name(self) -> dict[str, list[Scope]]:
        scopes = defaultdict(list)
        for scope in self.always_parsed:
            for name in {*scope.reads, *scope.bindings, *scope.attributes}:
                scopes[name].append(scope)
        return scopes

    def _functions_listing(self, name: str, listing: str) -> list[Scope]:
        if listing not in self._listings:
            functions = self._listings[listing] = defaultdict[str, list[Scope]](list)
            for part, function in self.outermost:
                for word in getattr(part.outline, listing).split():
                    functions[word].append(function)
        return self._listings[listing].get(name, [])

    def scopes_with(self, name: str, listing: str = "words") -> list[Scope]:
        """Those of the skeleton that have the name, and of each function whose outline lists it."""
        if (name, listing) not in self._mentions:
            having = self._functions_listing(name, listing)
            inner = (scope for function in having for scope in function.descendants())
            self._mentions[name, listing] = [*self._always_parsed_by_name.get(name, ()), *inner]
        return self._mentions[name, listing]

    def scopes_mentioning(self, name: str) -> list[Scope]:
        return [
            scope
            for scope in self.scopes_with(name)
            if name in scope.reads or name in scope.bindings or name in scope.attributes
        ]

    @cached_property
    def imported_as(self) -> dict[str, list[str]]:
        """For each `from module import name`, the module's variables that are bound to it."""
        aliases: dict[str, list[str]] = {}
        for alias, stores in self.module.bindings.items():
            for store in stores:
                if isinstance(store.value, Import) and store.value.member:
                    aliases.setdefault(store.value.member, []).append(alias)
        return aliases

    def has_method(self, name: str) -> bool:
        """In any of its outermost classes."""
        return name in self._methods

    @cached_property
    def _methods(self) -> set[str]:
        return {m.name for cls in self.always_parsed for m in cls.children if m.owner is cls}

    def attributes(self, name: str) -> list[Attribute]:
        """Each `x.name`."""
        return [use for scope in self.scopes_with(name) for use in scope.attributes.get(name, ())]

    def attribute_stores(self, name: str) -> list[Assign]:
        """Each `x.name = value`."""
        if (name, True) not in self._stores:
            scopes = self.scopes_with(name, "assigned_attributes")
            self._stores[name, True] = [
                store for scope in scopes for store in scope.attribute_stores.get(name, ())
            ]
        return self._stores[name, True]

    def global_stores(self, name: str) -> list[Assign]:
        """Each assignment that a function makes after `global name`."""
        if (name, False) not in self._stores:
            scopes = self.scopes_with(name, "declared_globals")
            declaring = (scope for scope in scopes if scope.declared.get(name) == "global")
            self._stores[name, False] = [
                store for scope in declaring for store in scope.bindings.get(name, ())
            ]
        return self._stores[name, False]

    @property
    def uses_ctypes(self) -> bool:
        return "ctypes" in self.text
