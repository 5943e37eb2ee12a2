"""Types, in one shape whether libclang resolved them or only their spelling is known."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from lintlife.core.facts import Facts
from lintlife.core.names import listed
from lintlife.cpp.legacy.declarations import BUILTIN_TYPES, SPECIFIERS, last_word
from lintlife.cpp.legacy.expressions import bare, last_call, returned
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Record, Variable
from lintlife.cpp.types.scope import Scope

_NAME = re.compile(r"(?:::)?\w++(?:\s*+::\s*+\w++)*+")
_IGNORED = SPECIFIERS | {"public", "private", "protected", "virtual", "explicit", "template"}
_DEPTH = 12


class Part(NamedTuple):
    """A member or a base."""

    name: str
    type: Type
    site: Span | None
    is_base: bool = False


@dataclass(frozen=True, eq=False)
class Type:
    kind: Literal["plain", "class", "unknown"]  # pointers and references are plain
    name: str = ""  # qualified, without template arguments
    arguments: Sequence[Type] = ()
    records: Sequence[Record] = ()  # its definition; several if only its name is known
    find_parts: Callable[[], list[Part]] = field(default=list, repr=False)
    is_spelled: bool = False

    @cached_property
    def parts(self) -> list[Part]:
        return self.find_parts()

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]


PLAIN = Type("plain")
Bindings = Mapping[str, Type]


def is_listed(name: str, facts: Facts) -> bool:
    """Whether the table describes a type, so that its insides need not be read."""
    lists = (facts.memory_owners, facts.inline_wrappers, facts.smart_pointers, facts.non_owners)
    more = (
        facts.handle_types,
        facts.borrowed_handle_types,
        facts.callable_types,
        facts.exit_safe_types,
    )
    return any(
        listed(name, names) for names in (*lists, *more, facts.arenas, facts.destroying_arenas)
    )


def plain_name(name: str) -> str:
    """Without inline namespaces, and with `pmr` containers as the templates that they alias."""
    return re.sub(r"\b(?:__\w+|_V2|cxx11)::", "", name)


class Spelling:
    """Types by their spelling alone."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._types: dict[tuple[Span, tuple[tuple[str, Type], ...]], Type] = {}

    def of_variable(
        self, variable: Variable, bindings: Bindings | None = None, depth: int = 0
    ) -> Type:
        if variable.is_indirect:
            return PLAIN
        if variable.record:
            return self.of_records([variable.record], (), bindings)
        words = variable.type.words
        if "auto" in words:
            return self._of_value(variable.initializer, depth) if variable.initializer else PLAIN
        found = self.of(variable.type, bindings, depth)
        if variable.initializer and not found.arguments and listed(found.name, self._templates):
            return replace(found, arguments=[self._of_value(variable.initializer, depth)])
        return found

    @cached_property
    def _templates(self) -> tuple[str, ...]:
        facts = self._scope.facts
        return tuple(n for n in facts.inline_wrappers + facts.smart_pointers + ("std::vector",))

    def _of_value(self, value: Span, depth: int) -> Type:
        code = value.code.strip()
        if depth > _DEPTH or re.match(
            r"""new\b|[&"'\d+-]|true\b|false\b|nullptr\b|\[\s*\].*\}$""", code, re.DOTALL
        ):
            return PLAIN
        call = last_call(bare(value.stripped()))
        if call is None:
            variable = self._scope.variable_named_by(value.stripped())
            if variable and variable.initializer != value:
                return self.of_variable(
                    replace(variable, is_indirect="*" in variable.type.code), None, depth + 1
                )
            return Type("unknown", str(value))
        if call.identifier in ("make_unique", "make_shared") and call.generics:
            pointer = f"std::{call.identifier.removeprefix('make_')}_ptr"
            return Type("class", pointer, [self.of(call.generics[0])], is_spelled=True)
        if call.identifier in ("release", "ptr", "get") and call.receiver:
            return PLAIN
        if call.identifier in ("import", "import_") and call.qualifier:
            return self.of(call.span.part(stop=call.name.start - 2), None, depth + 1)
        for function in self._scope.callees(call):
            if function.result and {"auto", *function.generics}.isdisjoint(function.result.words):
                return self.of(
                    function.result.part(
                        stop=function.result.stop - function.result.code.endswith("&")
                    ),
                    None,
                    depth + 1,
                )
            if function.identifier != function.owner and not function.generics:
                return next((self._of_value(r, depth + 1) for r in returned(function)), PLAIN)
        if (
            call.receiver is None
            and (made := self.of(call.span.part(stop=call.inside.start - 1), None, depth + 1)).kind
            == "class"
        ):
            return made
        declared = self._scope.prototype(call)
        return (
            self.of(declared.result, None, depth + 1)
            if declared and declared.result
            else Type("unknown", call.identifier)
        )

    def of(self, span: Span, bindings: Bindings | None = None, depth: int = 0) -> Type:
        key = span, tuple((bindings or {}).items())
        if key not in self._types:
            self._types[key] = PLAIN
            self._types[key] = self._read(span, bindings or {}, depth) if depth < _DEPTH else PLAIN
        return self._types[key]

    def _read(self, span: Span, bindings: Bindings, depth: int) -> Type:
        source, position, name, arguments = span.source, span.start, "", list[Span]()
        piece = re.compile(rf"\s*+(?:({_NAME.pattern})|(\S))")
        while match := piece.match(source.code, position, span.stop):
            position = match.end()
            if match[2] in ("*", "&"):
                return PLAIN
            if match[2] == "<" and (closing := source.closing_angle(match.start(2))):
                arguments, position = Span(source, position, closing).split(), closing + 1
            elif match[2] in ("(", "["):
                if name == "decltype":
                    return self._of_value(source.inside(match.start(2)), depth + 1)
                position = source.partner(match.start(2)) + 1
                if match[2] == "(" and name and not name.isupper() and name != "alignas":
                    return PLAIN  # a function type
            elif (
                match[1]
                and match[1] not in _IGNORED
                and not (name and self._is_decoration(match[1]))
            ):
                name, arguments = "".join(match[1].split()), []
        return self._named(
            name, [self.of(a, bindings, depth + 1) for a in arguments], span, bindings, depth
        )

    def _is_decoration(self, word: str) -> bool:
        return word.isupper() and len(word) > 3 and self._scope.macro(word) is not None

    def _named(
        self, name: str, arguments: list[Type], at: Span, bindings: Bindings, depth: int
    ) -> Type:
        scope, word = self._scope, last_word(name)
        if not word or word in BUILTIN_TYPES or name[0].isdigit() or word in ("true", "false"):
            return PLAIN
        if name.partition("::")[0] in bindings:
            return bindings.get(name, PLAIN)
        if any(
            name.partition("::")[0] in given for _, given in at.source.outline.templates_around(at)
        ):
            return PLAIN  # a template's parameter is judged where it is given
        meanings = [plain_name(meaning) for meaning in scope.qualified_names(name, at)]
        is_container = listed(f"std::{word}", scope.facts.memory_owners)
        if (
            meanings[0].startswith("std::pmr::")
            and is_container
            and not is_listed(meanings[0], scope.facts)
        ):
            return Type(
                "class",
                f"std::{word}",
                [*arguments, Type("class", "std::pmr::polymorphic_allocator")],
            )
        known = next((meaning for meaning in meanings if is_listed(meaning, scope.facts)), None)
        records = (
            []
            if meanings[0].startswith("std::")
            else _nearest(scope.records(word), name, meanings, at)
        )
        is_shadowed = "::" not in name and any(
            not scope.is_library(r.name.source) and r.qualified != known for r in records
        )
        if (known and not is_shadowed) or meanings[0].startswith("std::"):
            return Type("class", known or meanings[0], arguments, is_spelled=True)
        aliases = [alias for alias in scope.aliases(word) if at not in alias.target]
        if "::" in name and records:  # two `using X = Outer::X` would lead to each other
            aliases = [alias for alias in aliases if last_word(alias.target.code) != word]
        aliases.sort(key=lambda alias: alias.target.source is not at.written.source)
        if aliases and (
            not records
            or (aliases[0].target.source is at.source and records[0].name.source is not at.source)
        ):
            alias = aliases[0]
            target = self.of(
                alias.target,
                {**bindings, **dict(zip(alias.generics, arguments, strict=False))},
                depth + 1,
            )
            return (
                replace(target, arguments=arguments) if arguments and not alias.generics else target
            )
        if records:
            return self.of_records(records, arguments)
        if scope.is_enum(word):
            return PLAIN
        if (
            (use := at.search(rf"\b{word}\b"))
            and at.source.anchor is None
            and (expansion := scope.expansion(use))
        ):
            return self.of(expansion.whole.part(stop=len(expansion.text) - 1), bindings, depth + 1)
        return Type("unknown", name, arguments, is_spelled=True)

    def of_records(
        self, records: Sequence[Record], arguments: Sequence[Type], outer: Bindings | None = None
    ) -> Type:
        def parts() -> list[Part]:
            return [part for record in records for part in self.parts_of(record, arguments, outer)]

        return Type("class", records[0].qualified, arguments, records, parts, is_spelled=True)

    def parts_of(
        self, record: Record, arguments: Sequence[Type], outer: Bindings | None = None
    ) -> list[Part]:
        if record.is_union:
            return []  # the members of a union are not destroyed
        bindings = {**(outer or {}), **dict(zip(record.generics, arguments, strict=False))}
        bases = [
            Part(last_word(base.code), self.of(base, bindings), base, True) for base in record.bases
        ]
        fields = [Part(f.identifier, self.of_variable(f, bindings), f.name) for f in record.fields]
        return fields + bases


def _nearest(records: list[Record], name: str, meanings: list[str], at: Span) -> list[Record]:
    """The best matches for a name; all of them when nothing tells them apart."""
    tests: tuple[Callable[[Record], bool], ...] = (
        lambda r: r.name.source is at.written.source and r.qualified.endswith(name),
        lambda r: r.qualified in meanings,
        lambda r: r.qualified.endswith(name),
    )
    return next(filter(None, ([r for r in records if test(r)] for test in tests)), records)
