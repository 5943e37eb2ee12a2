"""A parsed file. Positions are computed, by a second parse, only when a finding needs one."""

from __future__ import annotations

import re
from collections import OrderedDict
from functools import cached_property
from typing import TYPE_CHECKING

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import Location
from lintlife.core.language import Language, decode
from lintlife.project.questions import Project
from lintlife.python.syntax import lexical
from lintlife.python.syntax.nodes import Assign, Attribute, Import, Node, Scope
from lintlife.python.syntax.parts import FIRST_ORDER_IN_FUNCTION, Part, split, stubbed_part

if TYPE_CHECKING:
    import libcst

_CHARACTERS_KEPT = 7_000_000
_LEADING_FORM_FEED = re.compile(r"^[ \t\f]*\f", re.MULTILINE)


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        if "\0" in text:
            raise CannotCheck("is a binary file", "exclude it")
        self.path = path
        self.text = text
        self.module = Scope("module", "", None, self)
        self.star_imports: list[Import] = []
        self.outermost: list[tuple[Part, Scope]] = []  # each function that is parsed on demand
        self._mentions: dict[tuple[str, str], list[Scope]] = {}
        self._stores: dict[tuple[str, bool], list[Assign]] = {}
        if "\f" in text:  # libcst miscounts columns after a form feed
            text = _LEADING_FORM_FEED.sub("", text).replace("\f", " ")
        self._skeleton, self.parts = split(text)
        self._lower(self._skeleton, self.module)

    def _lower(self, part: Part, scope: Scope) -> tuple[libcst.Module, list[libcst.CSTNode]]:
        import libcst

        from lintlife.python.syntax.lowering import Lowering

        part.drop_idle_lines()
        try:
            tree = libcst.parse_module(part.text)
        except (libcst.ParserSyntaxError, libcst.CSTValidationError) as error:
            raise _syntax_error(part, error) from error
        lowering = Lowering(part, scope)
        lowering.lower(tree)
        return tree, lowering.origins

    def load(self, function: Scope, part: Part) -> None:
        self._lower(part, function)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def locate(self, node: Node) -> Location:
        def column(line: int, offset: int) -> int:
            dropped = _LEADING_FORM_FEED.match(self.lines[line - 1])
            return offset + 1 + (dropped.end() if dropped else 0)

        line, start, end_line, end = self._position(node)
        return Location(self.path, line, column(line, start), end_line, column(end_line, end))

    def _position(self, node: Node) -> tuple[int, int, int, int]:
        from libcst.metadata import MetadataWrapper, PositionProvider

        from lintlife.python.syntax.chains import balance_chains

        part = node.part
        if not part.positions:
            copy = SourceFile(self.path, "")
            copy.parts = self.parts
            scope = Scope("function", "", copy.module, copy) if part.name else copy.module
            tree, origins = copy._lower(part, scope)
            balance_chains(origins)
            ranges = MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)
            for origin in origins:
                start, end = ranges[origin].start, ranges[origin].end
                first, last = part.lines[start.line - 1], part.lines[end.line - 1]
                stubbed = stubbed_part(origin, self.parts)
                left = stubbed.name_column if stubbed else start.column
                part.positions.append(
                    (first, left, last, left + len(stubbed.name) if stubbed else end.column)
                )
        return part.positions[node.order % FIRST_ORDER_IN_FUNCTION]

    def normalized(self, node: Node) -> str:
        at = self.locate(node)
        lines = self.lines[at.line - 1 : at.end_line]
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

    def _scopes_with(self, word: str, pattern: str) -> list[Scope]:
        """The skeleton's scopes, and those of each function whose text matches."""
        if (word, pattern) not in self._mentions:
            having = (pair for pair in self.outermost if word in pair[0].text)
            matching = (scope for part, scope in having if re.search(pattern, part.text))
            inner = (scope for function in matching for scope in function.descendants())
            self._mentions[word, pattern] = (
                [*self.always_parsed, *inner] if word in self.text else []
            )
        return self._mentions[word, pattern]

    def scopes_mentioning(self, name: str) -> list[Scope]:
        return [
            scope
            for scope in self._scopes_with(name, rf"{re.escape(name)}\b")
            if name in scope.reads or name in scope.bindings or name in scope.attributes
        ]

    def attributes(self, name: str) -> list[Attribute]:
        """Each `x.name`."""
        scopes = self._scopes_with(name, rf"\.\s*{re.escape(name)}\b")
        return [use for scope in scopes for use in scope.attributes.get(name, ())]

    def attribute_stores(self, name: str) -> list[Assign]:
        """Each `x.name = value`."""
        if (name, True) not in self._stores:
            assigned = (
                rf"\.{re.escape(name)}\b(?: *(?:=[^=]|:|in\b)|[^\n(=]*,[^\n(]*=|\s*[,)]\s*\)? *=)"
            )
            scopes = self._scopes_with("." + name, assigned)
            self._stores[name, True] = [
                s for scope in scopes for s in scope.attribute_stores.get(name, ())
            ]
        return self._stores[name, True]

    def global_stores(self, name: str) -> list[Assign]:
        """Each assignment that a function makes after `global name`."""
        if (name, False) not in self._stores:
            scopes = (
                self._scopes_with("global", rf"global\s[\w\s,\\]*?\b{re.escape(name)}\b")
                if name in self._declared_global
                else []
            )
            declaring = (scope for scope in scopes if scope.declared.get(name) == "global")
            self._stores[name, False] = [
                s for scope in declaring for s in scope.bindings.get(name, ())
            ]
        return self._stores[name, False]

    @cached_property
    def uses_ctypes(self) -> bool:
        return "ctypes" in self.text

    @cached_property
    def _declared_global(self) -> set[str]:
        return set(
            re.findall(r"\w+", " ".join(re.findall(r"global ((?:[\w, ]|\\\n)+)", self.text)))
        )


def _syntax_error(part: Part, error: Exception) -> CannotCheck:
    text = part.text
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        line = part.lines[text.count("\n", 0, conflict.start())]
        return CannotCheck("has merge-conflict markers", "resolve the conflict", line)
    detail = str(getattr(error, "message", error)).partition("\n")[0]
    detail = re.sub(r"^parser error: |error at \d+:\d+: ", "", detail)
    detail = re.sub(r" at byte range .*", "", detail)
    detail = "invalid syntax" if detail.startswith("expected one of") else detail[:100]
    line = part.lines[min(getattr(error, "raw_line", 1) - 1, text.count("\n"))]
    remedy = "fix the syntax, or exclude the file"
    return CannotCheck(f"does not parse as Python 3 ({detail})", remedy, line)


class SourceFiles:
    """The files that a worker has parsed lately. Each depends on its own content alone."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._parsed: OrderedDict[str, SourceFile | CannotCheck] = OrderedDict()
        self._size = 0

    def get(self, path: str) -> SourceFile:
        self._project.content(path)
        if path not in self._parsed:
            self._parsed[path] = self._parse(path)
        self._parsed.move_to_end(path)
        file = self._parsed[path]
        if isinstance(file, CannotCheck):
            raise file
        return file

    def _parse(self, path: str) -> SourceFile | CannotCheck:
        while self._size > _CHARACTERS_KEPT:
            _, oldest = self._parsed.popitem(last=False)
            self._size -= len(oldest.text) if isinstance(oldest, SourceFile) else 0
        try:
            text = decode(self._project.read(path), Language.PYTHON, strict=True)
            with self._project.parsing(path):
                file = SourceFile(path, text)
        except CannotCheck as error:
            return error
        self._size += len(file.text)
        return file
