"""Variables in static or thread storage, as far as the text shows them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lintlife.cpp.legacy.declarations import BUILTIN_TYPES, last_word
from lintlife.cpp.legacy.source import Source, Span
from lintlife.cpp.legacy.syntax import Variable
from lintlife.cpp.types.model import Type
from lintlife.cpp.types.scope import Scope

STORAGE = re.compile(r"\b(?:static|thread_local)\b")
_MACRO_LIKE = re.compile(r"\b[A-Z]\w{2,}+")


@dataclass(frozen=True)
class Static:
    identifier: str
    name: Span
    type: Type
    variable: Variable | None  # None if only libclang sees it
    is_thread_local: bool
    is_resolved: bool  # by libclang


def stays_empty(scope: Scope, variable: Variable) -> bool:
    """A constant that nothing initialises, such as a stand-in for a missing entry."""
    records = scope.records_named(last_word(variable.type.code), variable.type)
    fields = (field for record in records for field in record.fields)
    is_filled = any(f.initializer and BUILTIN_TYPES.isdisjoint(f.type.words) for f in fields)
    return (
        "const" in variable.type.code.partition("<")[0].split()
        and not variable.initializer
        and not is_filled
        and not scope.constructors(variable.type, 0)
    )


def spelled_statics(scope: Scope) -> Iterator[Variable]:
    """The file's own, and those that its uses of macros declare."""
    source = scope.source
    yield from _declared_in(source)
    outside = {statement.start for statement in source.outline.macro_statements}
    declares: dict[str, bool] = {}
    for use in source.whole.find_all(_MACRO_LIKE):
        if use.code not in declares:
            declares[use.code] = _may_declare_static(scope, use.code, 0)
        if (declares[use.code] or use.start in outside) and (expansion := scope.expansion(use)):
            is_local = bool(source.outline.functions_around(use))
            yield from (
                v
                for v in _declared_in(expansion)
                if v.is_static or (not is_local and not source.outline.records_around(use))
            )


def local_statics(source: Source) -> Iterator[Variable]:
    outline = source.outline
    for function in (*outline.functions, *outline.lambdas_in(None)):
        if function.body.search(STORAGE):
            yield from (variable for variable in function.locals if variable.is_static)


def _declared_in(source: Source) -> Iterator[Variable]:
    for variable in source.outline.variables:
        words = variable.type.words
        is_declaration = ("extern" in words and not variable.initializer) or (
            "inline" not in words and any(variable.name in r.body for r in source.outline.records)
        )
        if not is_declaration and "constexpr" not in words:
            yield variable
    yield from (
        variable for variable in local_statics(source) if "constexpr" not in variable.type.words
    )


def _may_declare_static(scope: Scope, name: str, depth: int) -> bool:
    macro = scope.macro(name)
    if macro is None or depth > 3:
        return False
    inner = set(_MACRO_LIKE.findall(macro.body)) - {name, *(macro.parameters or ())}
    return STORAGE.search(macro.body) is not None or any(
        _may_declare_static(scope, n, depth + 1) for n in sorted(inner)
    )
