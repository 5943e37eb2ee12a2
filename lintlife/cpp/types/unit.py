"""What libclang makes of a file: its types, its overloads, its active branches and its errors."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from lintlife.core.errors import CannotCheck
from lintlife.core.language import HEADER_SUFFIXES, suffix_of
from lintlife.cpp.setup.parse_setup import Sources, code_in_sight, includer_of, setup_of
from lintlife.cpp.syntax.directives import masked
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.parsed import Lines
from lintlife.cpp.types import libclang
from lintlife.cpp.types.libclang import path_of
from lintlife.project.questions import Project

_ERROR = 3
_KERNEL_LAUNCH = re.compile(r"<<<[^;]*?>>>")
_DECLARATIONS = ("VAR_DECL", "PARM_DECL", "FIELD_DECL")
_EXPRESSIONS = ("CALL_EXPR", "CXX_NEW_EXPR")
_REFERENCES = ("DECL_REF_EXPR", "MEMBER_REF_EXPR")


class Problem(NamedTuple):
    message: str
    path: str
    line: int


class Unit:
    """It takes a second or two to make. Its cursors stay inside this folder."""

    def __init__(self, project: Project, path: str) -> None:
        self._project = project
        self._path = path
        self._cindex = libclang.bindings()
        self._parsed, self.problems = self._parse(path)
        own_errors = sum(problem.path == path for problem in self.problems)
        if (
            own_errors
            and suffix_of(path) in HEADER_SUFFIXES
            and (includer := includer_of(project, path))
        ):
            # A header that is not self-contained makes sense only where it is included.
            parsed, problems = self._parse(includer)
            if sum(problem.path == path for problem in problems) < own_errors:
                self._parsed, self.problems = parsed, problems

    def _parse(self, main: str) -> tuple[Any, list[Problem]]:
        project, sources = self._project, self._project.service(Sources)
        setup = setup_of(project, main)
        code_in_sight(project, main)
        if setup.irregular:
            name = os.path.basename(setup.irregular[0])
            cause = f"includes `{name}`, which is not a regular file"
            raise CannotCheck(cause, "remove the #include")
        # One byte for each character, so that libclang's offsets are the tree's.
        text = _without_kernel_launches(sources.covered(self._path))
        text = text if text.isascii() else re.sub(r"[^\0-\x7f]", "_", text)
        contents = [(self._path, text.encode())]
        for header in dict.fromkeys((main, *setup.headers)):
            is_utf16 = b"\0" in _first_bytes(header)
            if header != self._path and (is_utf16 or header in project.tree.stand_ins):
                contents.append((header, sources.covered(header).encode()))
        flags = [argument for flag, _ in setup.flags for argument in flag.arguments]
        is_header = suffix_of(main) in HEADER_SUFFIXES
        with project.parsing(self._path):
            parsed = libclang.parse(main, flags, contents, is_header, main != self._path)
        known = {main, *setup.headers}
        for inclusion in parsed.get_includes():
            if (path := os.path.realpath(inclusion.include.name)) not in known:
                known.add(path)
                project.content(path)
        errors = (d for d in parsed.diagnostics if d.severity >= _ERROR)
        return parsed, [Problem(d.spelling, path_of(d.location), d.location.line) for d in errors]

    @cached_property
    def missing_headers(self) -> list[str]:
        found = (re.match(r"'(.*)' file not found", problem.message) for problem in self.problems)
        return list(dict.fromkeys(match[1] for match in found if match))

    @cached_property
    def skipped(self) -> Lines:
        """From the directive that opens each inactive branch to the one that closes it."""
        library = self._cindex.conf.lib
        skipped = library.clang_getSkippedRanges(self._parsed, self._parsed.get_file(self._path))
        extents = skipped.contents.ranges[: skipped.contents.count]
        lines = tuple((extent.start.line, extent.end.line) for extent in extents)
        library.clang_disposeSourceRangeList(skipped)
        return lines

    def has_error(self, node: Node) -> bool:
        """To recover from one, libclang puts `int` in place of a type."""
        at = node.locate()
        return any(p.path == at.path and at.line <= p.line <= at.end_line for p in self.problems)

    def declaration(self, name: Node) -> Any:
        """The cursor of a variable, or None."""
        found = self._named_at(name, _DECLARATIONS)
        is_invalid = self._cindex.conf.lib.clang_isInvalidDeclaration
        return next((cursor for cursor in found if not is_invalid(cursor)), None)

    def referenced(self, name: Node) -> tuple[str, int] | None:
        """The path and line of a declaration of what a name was resolved to."""
        targets = (cursor.referenced for cursor in self._named_at(name, _REFERENCES))
        target = next((found for found in targets if found is not None), None)
        return None if target is None else (path_of(target.location), target.location.line)

    def expression(self, node: Node, callee: str | None) -> Any:
        """The cursor of a `new`, or of a call to a function or constructor of that name."""
        use = node.prepared.use_at(node.stop - 1)
        for cursor in self._ends.get(use.stop if node.macro and use else node.extent[1], ()):
            if cursor.spelling == callee if callee else cursor.kind.name == "CXX_NEW_EXPR":
                return cursor
        return None

    def _named_at(self, name: Node, kinds: tuple[str, ...]) -> Iterator[Any]:
        """Within a macro's use, libclang places everything at its start."""
        use = name.prepared.use_at(name.start)
        if name.prepared.path == self._path:
            found = self._starts.get(use.start if use else name.extent[0], ())
            yield from (c for c in found if c.kind.name in kinds and c.spelling == name.text)

    @cached_property
    def _starts(self) -> dict[int, list[Any]]:
        found: dict[int, list[Any]] = {}
        for cursor in (c for kind in (*_DECLARATIONS, *_REFERENCES) for c in self._cursors[kind]):
            if path_of(location := cursor.location) == self._path:
                found.setdefault(location.offset, []).append(cursor)
        return found

    @cached_property
    def _ends(self) -> dict[int, list[Any]]:
        found: dict[int, list[Any]] = {}
        for cursor in (c for kind in _EXPRESSIONS for c in self._cursors[kind]):
            if path_of(end := cursor.extent.end) == self._path:
                found.setdefault(end.offset, []).append(cursor)
        return found

    @cached_property
    def _cursors(self) -> dict[str, list[Any]]:
        cindex, kinds = self._cindex, self._cindex.CursorKind
        found = {name: list[Any]() for name in (*_DECLARATIONS, *_EXPRESSIONS, *_REFERENCES)}
        wanted = {getattr(kinds, name).value: cursors for name, cursors in found.items()}

        def visit(cursor: Any, _parent: Any, _data: Any) -> int:
            if (cursors := wanted.get(cursor._kind_id)) is not None:
                cursor._tu = self._parsed
                cursors.append(cursor)
            return 2  # recurse

        callback = cindex.cursor_visit_callback(visit)
        directives = range(kinds.PREPROCESSING_DIRECTIVE.value, kinds.INCLUSION_DIRECTIVE.value + 1)
        own = (self._path, self._parsed.spelling)
        for top in self._parsed.cursor.get_children():
            if top._kind_id not in directives and path_of(top.location) in own:
                visit(top, None, None)
                cindex.conf.lib.clang_visitChildren(top, callback, [])
        return found


def _without_kernel_launches(text: str) -> str:
    for launch in _KERNEL_LAUNCH.finditer(masked(text)) if "<<<" in text else ():
        start, stop = launch.span()
        text = text[:start] + re.sub(".", " ", text[start:stop]) + text[stop:]
    return text


def _first_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(4)
    except OSError:
        return b""
