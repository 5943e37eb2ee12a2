"""Whether anything runs the destructor of an object that an arena holds."""

from __future__ import annotations

import re

from lintlife.core.language import Language
from lintlife.cpp.domains.allocators import DESTROYS
from lintlife.cpp.domains.arenas import Construction
from lintlife.cpp.legacy.declarations import last_word
from lintlife.cpp.legacy.expressions import assignments, calls, statement_around
from lintlife.cpp.legacy.source import Source, Span
from lintlife.cpp.types.model import Type
from lintlife.cpp.types.scope import Scope


def is_destroyed(scope: Scope, construction: Construction, made: Type) -> bool:
    names = {
        made.short_name,
        *(owner.identifier for r in made.records for owner in scope.lineage(r)),
    }
    names |= {last_word(construction.type.code)} if construction.type else set()
    names.discard("")
    uses = _uses(construction.span.written)
    return (
        any(_is_named_in_a_call(scope, name, made) for name in sorted(names))
        or any(_has_destroying_wrapper(scope, use) for use in uses)
        or _goes_to_a_destroyer(scope, names, construction)
    )


def _is_named_in_a_call(scope: Scope, name: str, made: Type) -> bool:
    """`p->~Name()`, in any file that can see the type."""
    call = re.compile(rf"(?:->|\.)\s*(?:\w+::)*~{name}\b")
    is_private = not made.records or not made.records[0].name.source.path.endswith(
        (".h", ".hh", ".hpp", ".hxx", ".cuh")
    )
    sources: list[Source] = [s for s in scope.mentioning(f"~{name}") if not scope.is_library(s)]
    if not is_private or name != made.short_name:
        sources += map(scope.files.get, scope.project.mentioning(Language.CPP, f"~{name}"))
    return any(source.whole.search(call) for source in sources)


def _uses(made: Span) -> list[Span]:
    """The statement, later ones that use its result, and the types of whatever receives it."""
    statement = statement_around(made)
    uses = [statement]
    for function in made.source.outline.functions_around(made)[:1]:
        targets = [a.target.code for a in assignments(statement) if made in a.value]
        for target in filter(str.isidentifier, targets):
            later = function.body.part(made.stop).find_all(rf"\b{target}\b(?!\s*(?:->|\.))")
            uses += map(statement_around, later)
        if function.result and any(use.search(r"\breturn\b") for use in uses):
            uses.append(function.result)
    return uses


def _has_destroying_wrapper(scope: Scope, use: Span, depth: int = 0) -> bool:
    if use.search(DESTROYS):
        return True
    for word in use.find_all(r"(?<![\w.>])[^\W\d]\w*+(?!\s*\*)") if depth < 3 else ():
        name = word.code
        if any(
            _has_destroying_wrapper(scope, alias.target, depth + 1) for alias in scope.aliases(name)
        ):
            return True
        for record in scope.records(name):
            methods = (*scope.methods(record, "operator()"), *scope.methods(record, f"~{name}"))
            if (record.generics or methods) and any(
                method.body.search(DESTROYS) for method in methods
            ):
                return True
        variable = scope.variable(name, word) if depth == 0 else None
        if variable and not variable.is_indirect and "<" in variable.type.code:
            if _has_destroying_wrapper(scope, variable.type, depth + 1):
                return True
        if (
            any(f.body.search(DESTROYS) for f in scope.callables(word))
            if depth == 0 and not variable
            else False
        ):
            return True
    return False


def _goes_to_a_destroyer(scope: Scope, names: set[str], construction: Construction) -> bool:
    """`destroy_at(p)`, `arena.destroy(p)` or `delete p`, with `p` of the type or a base of it."""
    templates = (
        f for s in scope.matching(DESTROYS) if not scope.is_library(s) for f in s.outline.functions
    )
    destroyers = {
        f.identifier for f in templates if f.generics and f.parameters and f.body.search(DESTROYS)
    }
    whole = scope.source.whole
    subjects = [
        a
        for c in calls(
            whole, "destroy_at", "destroy_n", "destroy", *sorted(destroyers - {"operator()"})
        )
        for a in (*c.arguments, *c.generics)
    ]
    subjects += (found.stripped() for found in whole.find_all(r"(?<=\bdelete\s)[^;]++"))
    written = (scope.declared_type(subject) or subject for subject in subjects)
    if any(names.intersection(span.words) for span in written):
        return True
    is_plain_new = construction.callee is None and not re.match(r"new\s*\(", construction.span.code)
    return is_plain_new and any(
        use.search(r"_ptr\b|\breset\s*\(") for use in _uses(construction.span.written)
    )
