"""Where the GIL is held or given up, and which code needs it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from lintlife.core.names import listed, words_in
from lintlife.cpp.domains import reach
from lintlife.cpp.domains.ownership import Owns
from lintlife.cpp.domains.reach import Reached
from lintlife.cpp.legacy.declarations import last_word
from lintlife.cpp.legacy.expressions import block_around, calls, lambdas
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Call, Variable

if TYPE_CHECKING:
    from lintlife.cpp.file import CppFile

_C_API = re.compile(r"\b_?Py(?:[A-Z][A-Za-z]*+)?_[A-Z]\w*+(?=\s*\()|\bPy_RETURN_\w+")
_LIBRARY_CALLS = {
    "cast",
    "print",
    "getattr",
    "setattr",
    "hasattr",
    "make_tuple",
    "len",
    "repr",
    "import",
    "import_",
    "eval",
    "exec",
    "reinterpret_borrow",
    "borrow",
}
_HANDLE_USE = re.compile(
    r"(?<![\w.>:])(?:this->)?([^\W\d]\w*+)\s*+(\(|\[|=(?!=)|(?:\.|->)\s*+(\w++))"
)
_MACRO_STATEMENT = re.compile(r"\b[A-Z][A-Z0-9_]{3,}+(?=\s*(?:\(\))?\s*;)")
# The type in `if (Guard guard{})`: a guard that can fail.
_GUARD = re.compile(r"(?:(?<=\bif \()|(?<=\bif\())[\w:]++(?=\s++\w++\s*+[{;])")
_HANDLE_METHODS = {
    "attr",
    "cast",
    "inc_ref",
    "dec_ref",
    "append",
    "contains",
    "request",
    "reset",
    "clear",
}
_CONTAINER_METHODS = {"clear", "reset", "erase", "pop_back", "pop_front", "pop"}
_FORWARDERS = ("make_unique", "make_shared")
_COPYING_METHODS = ("push_back", "emplace_back", "push", "insert", "emplace")
_SHUTDOWN_WORDS = {
    "finalizing",
    "finalized",
    "finalising",
    "shutdown",
    "shutting",
    "alive",
    "exiting",
    "initialized",
}


class Use(NamedTuple):
    found: Reached
    action: str


class Released(NamedTuple):
    region: Span
    cause: Span


def _attaches_thread(body: Span) -> bool:
    """The code names a call that takes the GIL, perhaps one behind a table of pointers."""
    names = (words_in(word) for word in body.words)
    return any(
        name & {"gil", "gilstate", "tstate"} and name & {"ensure", "acquire", "attach"}
        for name in names
    )


class Gil:
    def __init__(self, file: CppFile) -> None:
        self._file = file
        self._scope = file.scope
        self._facts = file.scope.facts

    def released_regions(self) -> Iterator[Released]:
        for function in self._scope.source.outline.functions:
            body = function.body
            for local in function.locals:
                if self._is_guard(local, self._facts.gil_releasers):
                    yield Released(block_around(local.name).part(local.name.stop), local.type)
            for word in body.find_all(_MACRO_STATEMENT):
                expansion = self._scope.expansion(word)
                declared = expansion.outline.variables if expansion else []
                if any(self._is_guard(v, self._facts.gil_releasers) for v in declared):
                    yield Released(block_around(word).part(word.stop), word)
            for start in body.find_all(r"\bPy_BEGIN_ALLOW_THREADS\b|\bPyEval_SaveThread\b"):
                rest = body.part(start.stop)
                end = rest.search(r"\bPy_END_ALLOW_THREADS\b|\bPyEval_RestoreThread\b")
                if end:
                    yield Released(rest.part(stop=end.start), start)

    def _is_guard(self, local: Variable, names: tuple[str, ...]) -> bool:
        """A guard from the table, or a class whose constructor makes a call from it."""
        word = last_word(local.type.code)
        if local.is_indirect or word in names:
            return not local.is_indirect
        if word == "auto":
            return local.initializer is not None and not set(names).isdisjoint(
                local.initializer.words[:2]
            )
        if any(last_word(alias.target.code) in names for alias in self._scope.aliases(word)):
            return True
        for record in self._scope.records_named(word, local.type):
            if any(last_word(field.type.code) in names for field in record.fields):
                return True
            bodies = (f.body for f in self._scope.methods(record, record.identifier))
            calls_only = reach.any_of(tuple(name for name in names if name.startswith("Py")))
            if f"~{record.identifier}" in record.body.code and any(
                body.search(calls_only) for body in bodies
            ):
                return not self._scope.is_library(record.name.source) or "gil" in words_in(word)
        return False

    def acquisitions(self, span: Span) -> list[Span]:
        """Each stretch in which code takes the GIL and holds it."""
        held = []
        for function in span.source.outline.functions_around(span)[-1:]:
            for local in function.locals:
                is_named_so = "gil" in words_in(last_word(local.type.code)) and not self._is_guard(
                    local, self._facts.gil_releasers
                )
                if (
                    local.name in span
                    and local.type.words != ["PyGILState_STATE"]
                    and (is_named_so or self._is_guard(local, self._facts.gil_acquirers))
                ):
                    held.append(block_around(local.name).part(local.type.start))
        for guard in span.find_all(_GUARD):
            records = self._scope.records_named(last_word(guard.code), guard)
            if any(_attaches_thread(record.body) for record in records):
                held.append(block_around(guard).part(guard.start))
        for start in span.find_all(reach.any_of((*self._facts.gil_acquirers, "Py_BLOCK_THREADS"))):
            rest = span.part(start.start)
            ends = list(rest.find_all(r"\bPyGILState_Release\b|\bPy_UNBLOCK_THREADS\b"))
            is_call = start.code.startswith("Py")
            held.append(
                rest.part(stop=ends[-1].start if ends else None)
                if is_call
                else block_around(start).part(start.start)
            )
        return sorted(held, key=lambda stretch: stretch.start)

    def first_acquisition(self, body: Span) -> Reached | None:
        for span, route in reach.bodies(self._scope, body, 2):
            inner = [function.body for function in lambdas(span.part(span.start + 1))]
            for held in self.acquisitions(span):
                if not any(held in other for other in inner):
                    name = held.search(r"[\w:]+")
                    return Reached(name or held, route)
        return None

    def checks_shutdown(self, body: Span, before: Reached) -> bool:
        """By one of the table's calls, or by testing a flag that is named for it."""
        checks = reach.any_of(self._facts.shutdown_checks)
        guards = self._scope.records_named(last_word(before.span.code), before.span)
        if any(_attaches_thread(guard.body) and guard.body.search(checks) for guard in guards):
            return True
        for point in (*before.calls, before.span):
            functions = point.source.outline.functions_around(point)
            earlier = (functions[0].body if functions else body).part(
                stop=point.written.start if not functions or point.source.anchor else point.start
            )
            if reach.find(self._scope, earlier, checks, depth=2):
                return True
            conditions = (
                point.source.inside(m.end() - 1)
                for m in earlier.matches(r"\bif\s*\(")
                if earlier.source is point.source
            )
            if any(
                words_in(word) & _SHUTDOWN_WORDS
                for condition in conditions
                for word in condition.words
            ):
                return True
        return False

    def first_use(self, region: Span, route: tuple[Span, ...] = ()) -> Use | None:
        """The first thing in a region, or in what it calls, that needs the GIL and lacks it."""
        if region.search(r"\bPyGILState_Check\b"):
            return None
        exempt = self.acquisitions(region) + [
            f.body for f in lambdas(region.part(region.start + 1))
        ]
        exempt += self._macros_that_acquire(region)
        uses = [
            use for use in self._uses(region) if not any(use[0] in stretch for stretch in exempt)
        ]
        own = min(uses, key=lambda use: use[0].start, default=None)
        for call in calls(region) if len(route) < 2 else ():
            if own and call.name.start >= own[0].start:
                break
            if not any(call.name in stretch for stretch in exempt):
                callees = self._scope.callees(call)
                found = [self.first_use(f.body, (*route, call.head)) for f in callees[:3]]
                if found and all(found):
                    return found[0]
        return Use(Reached(own[0], route), own[1]) if own else None

    def _macros_that_acquire(self, region: Span) -> Iterator[Span]:
        for word in region.find_all(r"\b[A-Z][A-Z0-9_]{3,}+\b"):
            expansion = self._scope.expansion(word)
            takes = reach.any_of(self._facts.gil_acquirers)
            if expansion.whole.search(takes) if expansion else "GIL" in word.code.split("_"):
                yield region.part(word.start)

    def _uses(self, region: Span) -> Iterator[tuple[Span, str]]:
        for name in region.find_all(_C_API):
            if (
                not listed(name.code, self._facts.gil_free_calls)
                and name.code not in region.source.outline.functions_by_name
            ):
                yield name, f"calls `{name}`"
        for function in region.source.outline.functions_around(region)[-1:]:
            for local in function.locals:
                if (
                    local.name in region
                    and not local.is_indirect
                    and not local.is_static
                    and self._file.is_handle(local)
                ):
                    yield local.name, f"makes and drops the Python object `{local.identifier}`"
        for call in calls(region):
            yield from self._uses_by_call(call)
        for match in region.matches(_HANDLE_USE):
            yield from self._uses_of_variable(
                Span(region.source, *match.span(1)), match[2], match[3]
            )
        for deleted in region.find_all(r"(?<=\bdelete\s)[^;]++"):
            written = self._scope.declared_type(deleted.stripped())
            pointee = (
                self._file.spelling.of(
                    written.part(stop=written.start + len(written.code.rstrip("* ")))
                )
                if written
                else None
            )
            if pointee and listed(pointee.name, self._facts.handle_types):
                yield deleted.stripped(), f"drops the Python object `{deleted}`"

    def _uses_by_call(self, call: Call) -> Iterator[tuple[Span, str]]:
        scope = self._scope
        if call.qualifier:
            name = scope.qualified_names(f"{call.qualifier}::{call.identifier}", call.name)[0]
            is_library = name.startswith(self._facts.binding_namespaces)
            if is_library and (
                call.identifier in _LIBRARY_CALLS or listed(name, self._facts.handle_types)
            ):
                yield call.span, f"calls `{call.qualifier}::{call.identifier}`"
        arguments = call.arguments
        for index, argument in enumerate(arguments):
            variable = (
                scope.variable(argument.code, argument) if argument.code.isidentifier() else None
            )
            if (
                variable is None
                or "*" in variable.type.code
                or not self._file.copies_handle(variable)
            ):
                continue
            callees = scope.callees(call) or list(filter(None, [scope.prototype(call)]))
            if call.identifier in _FORWARDERS and call.generics:
                callees = scope.constructors(call.generics[0], len(arguments))
            given = [f.parameters[index] for f in callees if index < len(f.parameters)]
            is_copied = given and all(
                not p.is_indirect and self._file.copies_handle(p) for p in given
            )
            if is_copied or (not callees and call.identifier in _COPYING_METHODS):
                yield call.span, f"copies the Python object `{argument}`"

    def _uses_of_variable(
        self, name: Span, operator: str, method: str | None
    ) -> Iterator[tuple[Span, str]]:
        if method and method not in _HANDLE_METHODS | _CONTAINER_METHODS:
            return
        variable = self._scope.variable(name.code, name)
        if variable is None or variable.name == name or ("*" in variable.type.code and not method):
            return
        if self._file.is_handle(variable, borrowed=operator != "="):
            yield name, f"uses the Python object `{name}`"
        elif method in _CONTAINER_METHODS and self._scope.setup.uses_python:
            owned = self._file.ownership.python(self._file.type_of(variable))
            if owned and owned.what is Owns.REFERENCE and not owned.parts:
                yield name, f"drops the Python objects in `{name}`"
