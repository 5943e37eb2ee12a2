"""What libclang makes of a file: its statics, the types of its sites, and what it could not see."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from lintlife.core.errors import CannotCheck
from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.cpp.build.parse_setup import setup_of
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Record
from lintlife.cpp.types import libclang
from lintlife.cpp.types.model import PLAIN, Part, Spelling, Type, is_listed, plain_name
from lintlife.cpp.types.scope import Scope

_real = lru_cache(maxsize=4096)(os.path.realpath)
_ERROR = 3
_KERNEL_LAUNCH = re.compile(r"<<<[^;]{0,500}?>>>")
_WANTED = ("VAR_DECL", "PARM_DECL", "FIELD_DECL", "CALL_EXPR", "CXX_NEW_EXPR")


class Problem(NamedTuple):
    message: str
    path: str
    line: int


class StaticDefinition(NamedTuple):
    identifier: str
    name: Span
    type: Type | None
    is_thread_local: bool


class Unit:
    def __init__(self, scope: Scope, spelling: Spelling) -> None:
        self._scope = scope
        self._source = scope.source
        self._spelling = spelling
        self._cindex = libclang.bindings()
        self._types: dict[str, Type] = {}
        path = self._source.path
        self._parsed, self.problems = self._parse(path)
        own_errors = sum(problem.path == path for problem in self.problems)
        if own_errors and suffix_of(path) in HEADER_SUFFIXES and (includer := self._includer()):
            # A header that is not self-contained makes sense only where it is included.
            parsed, problems = self._parse(includer)
            if sum(problem.path == path for problem in problems) < own_errors:
                self._parsed, self.problems = parsed, problems

    def _includer(self) -> str | None:
        project, path = self._scope.project, self._source.path
        users = project.mentioning(Language.CPP, os.path.basename(path))
        ordered = sorted(users, key=lambda user: suffix_of(user) in HEADER_SUFFIXES)
        includers = (u for u in ordered if u != path and path in setup_of(project, u).headers)
        includer = next(includers, None)
        if includer is None or len(setup_of(project, includer).headers) <= len(
            self._scope.setup.headers
        ):
            return None
        return includer

    def _parse(self, main: str) -> tuple[Any, list[Problem]]:
        project = self._scope.project
        setup = setup_of(project, main)
        if setup.irregular:
            name = os.path.basename(setup.irregular[0])
            raise CannotCheck(
                f"includes `{name}`, which is not a regular file", "remove the #include"
            )
        # One byte for each character, so that libclang's offsets are the outline's.
        text = _KERNEL_LAUNCH.sub(lambda m: re.sub(".", " ", m[0]), self._source.text)
        text = text if text.isascii() else re.sub(r"[^\0-\x7f]", "_", text)
        contents = [(self._source.path, text.encode())]
        for header in setup.headers:
            if b"\0" in _first_bytes(header):  # UTF-16
                contents.append((header, self._scope.files.covered(header).text.encode()))
        flags = [argument for flag, _ in setup.flags for argument in flag.arguments]
        is_own = main == self._source.path
        with project.parsing(self._source.path):
            parsed = libclang.parse(
                main, flags, contents, suffix_of(main) in HEADER_SUFFIXES, not is_own
            )
        known = {main, *setup.headers}
        for inclusion in parsed.get_includes():
            if (path := os.path.realpath(inclusion.include.name)) not in known:
                known.add(path)
                project.content(path)
        errors = (d for d in parsed.diagnostics if d.severity >= _ERROR)
        return parsed, [Problem(d.spelling, _path_of(d.location), d.location.line) for d in errors]

    @cached_property
    def missing_headers(self) -> list[str]:
        found = (re.match(r"'(.*)' file not found", problem.message) for problem in self.problems)
        return list(dict.fromkeys(match[1] for match in found if match))

    @cached_property
    def _inactive(self) -> list[range]:
        library = self._cindex.conf.lib
        skipped = library.clang_getSkippedRanges(
            self._parsed, self._parsed.get_file(self._source.path)
        )
        extents = skipped.contents.ranges[: skipped.contents.count]
        ranges = [range(extent.start.offset, extent.end.offset) for extent in extents]
        library.clang_disposeSourceRangeList(skipped)
        return ranges

    def inactive_from(self, span: Span) -> int | None:
        """The offset of the conditional that switches a place off."""
        return next((r.start for r in self._inactive if span.written.start in r), None)

    @cached_property
    def _cursors(self) -> dict[str, list[Any]]:
        cindex, found = self._cindex, {name: list[Any]() for name in _WANTED}
        wanted = {getattr(cindex.CursorKind, name).value: found[name] for name in _WANTED}

        def visit(cursor: Any, _parent: Any, _data: Any) -> int:
            if (cursors := wanted.get(cursor._kind_id)) is not None:
                cursor._tu = self._parsed
                cursors.append(cursor)
            return 2  # recurse

        callback = cindex.cursor_visit_callback(visit)
        directives = range(
            cindex.CursorKind.PREPROCESSING_DIRECTIVE.value,
            cindex.CursorKind.INCLUSION_DIRECTIVE.value + 1,
        )
        for top in self._parsed.cursor.get_children():
            if top._kind_id not in directives and self._may_hold_own_code(top):
                visit(top, None, None)
                cindex.conf.lib.clang_visitChildren(top, callback, [])
        return found

    def _may_hold_own_code(self, cursor: Any) -> bool:
        path = _path_of(cursor.location)
        return path == self._source.path or path == self._parsed.spelling

    def _own(self, kind: str) -> Iterator[Any]:
        return (c for c in self._cursors[kind] if _path_of(c.location) == self._source.path)

    @cached_property
    def statics(self) -> list[StaticDefinition]:
        """Each variable in static or thread storage that the file defines, through macros too."""
        is_global = self._cindex.conf.lib.clang_Cursor_hasVarDeclGlobalStorage
        found = {}
        for cursor in self._cursors["VAR_DECL"]:
            if (
                is_global(cursor) == 1
                and cursor.is_definition()
                and _path_of(cursor.location) == self._source.path
            ):
                offset = cursor.location.offset
                word = re.compile(r"\w*").match(self._source.text, offset)
                name = Span(self._source, offset, word.end() if word else offset)
                is_thread_local = cursor.tls_kind.value != 0
                found[offset, cursor.spelling] = StaticDefinition(
                    cursor.spelling, name, self._declared(cursor), is_thread_local
                )
        return list(found.values())

    @cached_property
    def _variables(self) -> dict[int, Any]:
        return {c.location.offset: c for kind in _WANTED[:3] for c in self._own(kind)}

    def variable_type(self, name: Span) -> Type | None:
        """Of a variable, or of what it refers to. None if libclang could not tell."""
        cursor = self._variables.get(name.start) if name.source is self._source else None
        return self._declared(cursor, through_reference=True) if cursor is not None else None

    def _declared(self, cursor: Any, through_reference: bool = False) -> Type | None:
        if self._cindex.conf.lib.clang_isInvalidDeclaration(cursor):
            return None
        canonical = cursor.type.get_canonical()
        if through_reference and canonical.kind.name.endswith("REFERENCE"):
            canonical = canonical.get_pointee()
        return self._convert(canonical)

    @cached_property
    def _expressions(self) -> dict[int, list[Any]]:
        ends: dict[int, list[Any]] = {}
        for cursor in (*self._cursors["CXX_NEW_EXPR"], *self._cursors["CALL_EXPR"]):
            if _path_of(end := cursor.extent.end) == self._source.path:
                ends.setdefault(end.offset, []).append(cursor)
        return ends

    def made_type(self, expression: Span, callee: str | None) -> Type | None:
        """What a `new` expression, or a call to a factory, points or refers to."""
        for cursor in self._expressions.get(expression.written.stop, ()):
            if cursor.spelling == callee if callee else cursor.kind.name == "CXX_NEW_EXPR":
                canonical = cursor.type.get_canonical()
                is_pointer = canonical.kind.name == "POINTER"
                return self._convert(canonical.get_pointee() if is_pointer else canonical)
        return None

    def _convert(self, written: Any) -> Type | None:
        """None for a type that depends on a template parameter, or on an error."""
        canonical = written.get_canonical()
        kind = canonical.kind.name
        if kind in ("CONSTANTARRAY", "INCOMPLETEARRAY", "DEPENDENTSIZEDARRAY"):
            return self._convert(canonical.element_type)
        if kind in ("UNEXPOSED", "DEPENDENT", "AUTO"):
            return None
        if kind != "RECORD":
            return PLAIN
        if canonical.spelling not in self._types:
            self._types[canonical.spelling] = self._class(canonical)
        return self._types[canonical.spelling]

    def _class(self, canonical: Any) -> Type:
        declaration = canonical.get_declaration()
        names, parent = [], declaration
        while parent is not None and parent.kind.name != "TRANSLATION_UNIT":
            names += (
                []
                if parent.is_anonymous() or parent.kind.name == "LINKAGE_SPEC"
                else [parent.spelling]
            )
            parent = parent.semantic_parent
        name = plain_name("::".join(reversed(names)))
        given = (
            canonical.get_template_argument_type(i)
            for i in range(canonical.get_num_template_arguments())
        )
        arguments = [self._convert(argument) or PLAIN for argument in given]
        if name.startswith("std::") or is_listed(name, self._scope.facts):
            return Type("class", name, arguments)
        record = self._record_of(declaration)
        return Type(
            "class",
            name,
            arguments,
            [record] if record else [],
            lambda: self._parts(canonical, record, arguments),
        )

    def _span_of(self, cursor: Any) -> Span | None:
        path = _path_of(cursor.location)
        return (
            self._scope.files.get(path).on_line(cursor.location.line, cursor.spelling)
            if path
            else None
        )

    def _record_of(self, declaration: Any) -> Record | None:
        definition = declaration.get_definition() or declaration
        if (span := self._span_of(definition)) is None:
            return None
        outline, line = span.source.outline, definition.location.line
        records = (*outline.records, *outline.local_records)
        named = [r for r in records if r.identifier == definition.spelling or not r.identifier]
        here = [
            r
            for r in named
            if 0 <= span.source.line_and_column(r.name.start)[0] - line <= (not r.identifier)
        ]
        return next(iter(here or self._scope.records(definition.spelling)), None)

    def _parts(self, canonical: Any, record: Record | None, arguments: list[Type]) -> list[Part]:
        if canonical.get_declaration().kind.name == "UNION_DECL":
            return []
        is_invalid = self._cindex.conf.lib.clang_isInvalidDeclaration
        parts = []
        for is_base, members in ((False, canonical.get_fields()), (True, canonical.get_bases())):
            for member in members:
                if not is_invalid(member) and (converted := self._convert(member.type)):
                    name = converted.short_name if is_base else member.spelling
                    written = (
                        (b for b in record.bases if name in b.words) if record and is_base else ()
                    )
                    site = next(iter(written), None) if is_base else self._span_of(member)
                    parts.append(Part(name, converted, site, is_base))
        # A specialisation that nothing instantiated has no members, and errors lose some silently.
        if record and (self.problems or canonical.get_size() < 0):
            known = {part.name for part in parts}
            spelled = self._spelling.parts_of(record, arguments)
            active = (
                p
                for p in spelled
                if not p.site
                or p.site.source is not self._source
                or self.inactive_from(p.site) is None
            )
            parts += [part for part in active if part.name not in known and part.name != "{"]
        return parts


def _path_of(location: Any) -> str:
    return _real(location.file.name) if location.file else ""


def _first_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(4)
    except OSError:
        return b""
