"""Each place where a file constructs an object in an arena."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.core.names import last_part, listed, words_in
from lintlife.cpp.domains.allocators import DESTROYS, Allocators, Arena
from lintlife.cpp.legacy.declarations import last_word
from lintlife.cpp.legacy.expressions import calls
from lintlife.cpp.legacy.source import Source, Span
from lintlife.cpp.legacy.syntax import Call, Function
from lintlife.cpp.types.model import Spelling
from lintlife.cpp.types.scope import Scope

PLACEMENT = re.compile(r"\bnew\s*+\((?!\s*(?:std::)?nothrow)|\bconstruct_at\b")
_TYPE = re.compile(r"\s*+(?:typename\s+|const\s+)*+((?:::)?[^\W\d]\w*+(?:\s*::\s*\w++)*+)\s*+")
_OWN_OPERATOR = re.compile(r"\boperator\s+new\s*\([^,()]*\)")
_FACTORY_WORDS = {"make", "new", "create", "construct", "emplace"}


class Placement(NamedTuple):
    span: Span
    storage: Span
    type: Span | None
    callee: str | None  # None for a `new` expression


@dataclass(frozen=True)
class Construction:
    span: Span
    type: Span | None  # as spelled, if it is
    callee: str | None
    arena: Arena
    trail: Trail = ()

    @property
    def may_be_destroyed_unseen(self) -> bool:
        """An unseen factory may record the destructor; an allocator of raw bytes cannot."""
        is_raw = (
            self.callee in (None, "construct_at")
            and bool(self.trail)
            and not self.trail[-1].site.normalized().endswith("()")
        )
        return not self.arena.is_visible and not is_raw


class Factory(NamedTuple):
    arena: Arena
    generic: str  # the template parameter that it constructs
    trail: Trail


def placements(scope: Scope, span: Span) -> Iterator[Placement]:
    source = span.source
    for match in span.matches(PLACEMENT):
        if match[0] == "construct_at":
            for call in calls(span.part(match.start()), "construct_at"):
                if arguments := call.arguments:
                    written = next(iter(call.generics), None) or _pointee(
                        scope.declared_type(arguments[0])
                    )
                    yield Placement(call.span, arguments[0], written, call.identifier)
                break
        elif not source.code.endswith("operator", 0, source.before(match.start())):
            placed = source.inside(match.end() - 1)
            if (written := _type_at(source, placed.stop + 1)) and placed.split():
                yield Placement(
                    _through_initializer(match.start(), written),
                    placed.split()[0],
                    written,
                    None,
                )


def _pointee(written: Span | None) -> Span | None:
    return written and written.part(stop=written.start + len(written.code.rstrip("* ")))


def _type_at(source: Source, position: int) -> Span | None:
    name = _TYPE.match(source.code, position)
    if name is None:
        return None
    closing = (
        source.closing_angle(name.end())
        if source.code[name.end() : name.end() + 1] == "<"
        else None
    )
    return Span(source, name.start(1), closing + 1 if closing else name.end(1))


def _through_initializer(start: int, written: Span) -> Span:
    source, stop = written.source, written.stop
    while opening := re.compile(r"\s*+[(\[{]").match(source.code, stop):
        stop = source.partner(opening.end() - 1) + 1
        if opening[0][-1] != "[":
            break
    return Span(source, start, stop)


class Arenas:
    """Needs no parse, so the screen asks it too."""

    def __init__(self, scope: Scope, spelling: Spelling) -> None:
        self._scope = scope
        self._allocators = Allocators(scope, spelling)
        self._factories: dict[Function, Factory | None] = {}

    @cached_property
    def constructions(self) -> list[Construction]:
        scope, whole = self._scope, self._scope.source.whole
        found = list(self._in(whole))
        names = self._factory_names
        using = "|".join((PLACEMENT.pattern, *(rf"\b{re.escape(name)}\s*<" for name in names)))
        macros = scope.macro_names(re.compile(using))
        for use in whole.find_all(rf"\b(?:{'|'.join(sorted(macros))})\b") if macros else ():
            expansion = scope.expansion(use)
            found += self._in(expansion.whole) if expansion else ()
        return [c for c in (*found, *self._by_class_operator(whole)) if not _is_generic(c)]

    def _in(self, span: Span) -> Iterator[Construction]:
        for placement in placements(self._scope, span):
            functions = span.source.outline.functions_around(placement.span)
            arena = self._allocators.behind(placement.storage)
            if arena and not (
                functions
                and functions[0].generics
                and self._allocators.registers_destructor(functions[0])
            ):
                step = Step(
                    placement.storage, f"memory of `{arena.name}`, which runs no destructors"
                )
                yield Construction(placement.span, placement.type, placement.callee, arena, (step,))
        names = {*self._factory_names, *self._unseen_factory_names(span)}
        for call in calls(span, *sorted(names)) if names else ():
            if (
                call.receiver
                or span.source.outline.functions_around(call.name)
                or span.source.code[span.source.before(call.start) - 1] == "="
            ):
                yield from filter(None, [self._by_factory(call)])

    def _by_factory(self, call: Call) -> Construction | None:
        callees = self._scope.callees(call)
        if not callees and call.generics:
            if arena := self._unseen_arena(call):
                return Construction(call.span, call.generics[0], call.identifier, arena)
            # A template's base can hide the receiver's type; the name may still be unique.
            callees = (
                self._scope.functions(call.identifier)
                if call.receiver and not self._scope.records_of(call.receiver)
                else []
            )
            callees = callees if all(map(self._factory, callees)) else []
        for function in callees:
            if factory := self._factory(function):
                return Construction(
                    call.span,
                    self._argument_for(call, function, factory.generic),
                    call.identifier,
                    factory.arena,
                    factory.trail,
                )
        return None

    def _argument_for(self, call: Call, function: Function, generic: str) -> Span | None:
        index = function.generics.index(generic)
        if index < len(call.generics):
            return call.generics[index]
        for parameter, argument in zip(function.parameters, call.arguments, strict=False):
            if generic in parameter.type.words:
                return self._scope.declared_type(argument)
        holder = self._scope.declared_type(call.receiver) if call.receiver else None
        opening = holder.search("<") if holder else None
        return (
            next(
                iter(holder.part(opening.stop, holder.start + holder.code.rfind(">")).split()), None
            )
            if holder and opening
            else None
        )

    def _unseen_factory_names(self, span: Span) -> set[str]:
        """Template methods that may belong to an arena which the table, or nobody, describes."""
        scope = self._scope
        if not scope.setup.missing and not any(
            scope.mentioning(last_part(a)) for a in self._listed_arenas
        ):
            return set()
        names = {match[1] for match in span.matches(r"(?:\.|->)\s*(?:template\s+)?(\w+)\s*<")}
        return {
            n for n in names if n in scope.facts.arena_factories or words_in(n) & _FACTORY_WORDS
        }

    @cached_property
    def _listed_arenas(self) -> list[str]:
        return [name for name in self._scope.facts.arenas if "*" not in last_part(name)]

    def _unseen_arena(self, call: Call) -> Arena | None:
        if call.receiver is None:
            return None
        name = self._allocators.type_name(call.receiver)
        if listed(name, self._scope.facts.arenas):
            return Arena(last_word(name))
        if wrapped := self._allocators.wrapped_by(call.receiver, name):
            return wrapped
        return (
            None
            if listed(name, self._scope.facts.destroying_arenas)
            else self._allocators.by_name(call.receiver)
        )

    @cached_property
    def _factory_names(self) -> list[str]:
        """Function templates that construct their argument in an arena, directly or not."""
        scope = self._scope
        homes = [
            s
            for s in scope.matching(PLACEMENT)
            if not (scope.is_library(s) and scope.has(s, DESTROYS))
        ]
        templates = (
            f for s in homes for f in s.outline.functions if f.generics and f.body.search(PLACEMENT)
        )
        names = list(dict.fromkeys(f.identifier for f in templates if self._factory(f)))
        for name in names:
            use = re.compile(rf"\b{re.escape(name)}\s*<")
            wrappers = (
                f
                for s in scope.matching(use)
                for f in s.outline.functions
                if f.generics and f.body.search(use)
            )
            names += [
                n
                for n in dict.fromkeys(f.identifier for f in wrappers if self._factory(f))
                if n not in names
            ]
        return names

    def _factory(self, function: Function) -> Factory | None:
        if function not in self._factories:
            self._factories[function] = None
            found = (
                self._read_factory(function)
                if function.generics and _returns_raw(function)
                else None
            )
            if found and not self._allocators.registers_destructor(function):
                self._factories[function] = found
        return self._factories[function]

    def _read_factory(self, function: Function) -> Factory | None:
        for placement in placements(self._scope, function.body):
            generic = _generic_in(placement.type, function)
            if generic and (arena := self._allocators.behind(placement.storage)):
                return Factory(
                    arena, generic, (Step(placement.span, "no destructor is registered"),)
                )
        for call in calls(function.body):
            if (
                any(_generic_in(argument, function) for argument in call.generics)
                and call.qualifier != "std"
            ):
                if (inner := self._by_factory(call)) and (
                    generic := _generic_in(inner.type, function)
                ):
                    step = Step(call.head, f"passes the type on to `{call.identifier}`")
                    return Factory(inner.arena, generic, (step, *inner.trail))
        return None

    def _by_class_operator(self, span: Span) -> Iterator[Construction]:
        """A plain `new T`, where the class's own `operator new` draws on an arena."""
        scope = self._scope
        if not any(not scope.is_library(s) for s in scope.matching(_OWN_OPERATOR)):
            return
        for match in span.matches(r"(?<!operator )(?<!::)\bnew\s++(?=\w)"):
            written = _type_at(span.source, match.end())
            for record in scope.records_named(last_word(written.code), written) if written else ():
                for operator in scope.methods(record, "operator new"):
                    results = operator.body.find_all(r"(?<=\breturn\b)[^;]++")
                    arena = next(
                        filter(None, (self._allocators.behind(r.stripped()) for r in results)), None
                    )
                    if (
                        written
                        and len(operator.parameters) == 1
                        and (arena or self._allocators.advances(operator))
                    ):
                        step = Step(operator.name, "takes its memory from an arena")
                        arena = arena or Arena(f"{operator.owner}::operator new")
                        yield Construction(
                            _through_initializer(match.start(), written),
                            written,
                            None,
                            arena,
                            (step,),
                        )


def _returns_raw(function: Function) -> bool:
    """A factory that returns a smart pointer or handle leaves the destructor to that."""
    result = function.result
    if result is None or function.identifier == function.owner or "void" in result.words:
        return False
    return result.code.endswith(("*", "&")) or "auto" in result.words or "pointer" in result.words


def _generic_in(written: Span | None, function: Function) -> str | None:
    """The template parameter that a type is, perhaps decayed."""
    words = [
        w
        for w in (written.words if written else ())
        if not re.fullmatch(r"std|const|typename|type|decay.*|remove_.*", w)
    ]
    return words[0] if len(words) == 1 and words[0] in function.generics else None


def _is_generic(construction: Construction) -> bool:
    """A template's own parameter is judged where the template is used."""
    functions = construction.span.source.outline.functions_around(construction.span)
    return any(_generic_in(construction.type, function) for function in functions)
