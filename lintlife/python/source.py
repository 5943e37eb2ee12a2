"""A parsed file. Positions are computed, by a second parse, only when a finding needs one."""

from __future__ import annotations

import re
from collections import OrderedDict
from functools import cached_property
from typing import TYPE_CHECKING

from lintlife.errors import CannotCheck
from lintlife.finding import Location
from lintlife.language import Language, decode
from lintlife.project import Project
from lintlife.python import lexical
from lintlife.python.syntax import Assign, Attribute, Import, Node, Scope

if TYPE_CHECKING:
    import libcst

_CHARACTERS_KEPT = 8_000_000
_LEADING_FORM_FEED = re.compile(r"^[ \t\f]*\f", re.MULTILINE)


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.module = Scope("module", "", None, self)
        self.attributes: dict[str, list[Attribute]] = {}
        self.attribute_stores: dict[str, list[Assign]] = {}
        self.global_stores: dict[str, list[Assign]] = {}
        self.star_imports: list[Import] = []

    def lower(self) -> tuple[libcst.Module, list[libcst.CSTNode]]:
        import libcst

        from lintlife.python.lowering import Lowering

        if "\0" in self.text:
            raise CannotCheck("is a binary file", "exclude it")
        # libcst miscounts columns after a form feed.
        text = _LEADING_FORM_FEED.sub("", self.text) if "\f" in self.text else self.text
        try:
            tree = libcst.parse_module(text.replace("\f", " "))
        except (libcst.ParserSyntaxError, libcst.CSTValidationError) as error:
            raise _syntax_error(text, error) from error
        lowering = Lowering(self)
        lowering.statements(tree.body)
        return tree, lowering.origins

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _positions(self) -> list[tuple[int, int, int, int]]:
        from libcst.metadata import MetadataWrapper, PositionProvider

        tree, origins = SourceFile(self.path, self.text).lower()
        ranges = MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)
        spans = (ranges[origin] for origin in origins)
        return [(s.start.line, s.start.column, s.end.line, s.end.column) for s in spans]

    def locate(self, node: Node) -> Location:
        def column(line: int, offset: int) -> int:
            dropped = _LEADING_FORM_FEED.match(self.lines[line - 1])
            return offset + 1 + (dropped.end() if dropped else 0)

        line, start, end_line, end = self._positions[node.order]
        return Location(self.path, line, column(line, start), end_line, column(end_line, end))

    def normalized(self, node: Node) -> str:
        at = self.locate(node)
        lines = self.lines[at.line - 1 : at.end_line]
        lines[-1] = lines[-1][: at.end_column - 1]
        return lexical.without_layout("\n".join(lines)[at.column - 1 :])

    def scopes_mentioning(self, name: str) -> list[Scope]:
        by_attribute = {attribute.scope for attribute in self.attributes.get(name, ())}
        return [
            scope
            for scope in self.module.descendants()
            if name in scope.reads or name in scope.bindings or scope in by_attribute
        ]


def _syntax_error(text: str, error: Exception) -> CannotCheck:
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, conflict.start()) + 1
        return CannotCheck("has merge-conflict markers", "resolve the conflict", line)
    detail = str(getattr(error, "message", error)).partition("\n")[0]
    detail = re.sub(r"^parser error: |error at \d+:\d+: ", "", detail)
    detail = "invalid syntax" if detail.startswith("expected one of") else detail[:100]
    line = min(getattr(error, "raw_line", 1), text.count("\n") + 1)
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
            file = SourceFile(path, decode(self._project.read(path), Language.PYTHON, strict=True))
            with self._project.parsing(path):
                file.lower()
        except CannotCheck as error:
            return error
        self._size += len(file.text)
        return file
