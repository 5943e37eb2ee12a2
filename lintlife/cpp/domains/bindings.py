"""What a file exports to Python."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lintlife.cpp.legacy.expressions import bare, calls, last_call
from lintlife.cpp.legacy.source import Source, Span
from lintlife.cpp.legacy.syntax import Call, Function
from lintlife.cpp.types.scope import Scope

_DEFINERS = re.compile(r"\bdef(?:_\w+)?(?=\s*[(<])")
_TABLE_ROW = re.compile(r'\{\s*+(" *+")\s*+,(?=[^{};]*?\bMETH_)')
_CHAINED = re.compile(r"\s*+\.\s*+(\w++)\s*+(?:<[^;(]*>)?\s*\(")
_NOT_METHODS = ("def_static", "def_submodule", "def_buffer")


@dataclass(frozen=True)
class Binding:
    """`name` is empty for a constructor. `extras` are the policies and annotations."""

    name: str
    site: Span
    target: Span
    style: Literal["wrapper", "registry", "table"]
    extras: tuple[Span, ...] = ()
    call: Call | None = None

    @property
    def header(self) -> Span:
        """Its start, as far as the name: a lambda can be pages long."""
        stop = self.site.source.before(self.target.start) - 1 if self.name else self.target.stop
        return self.site.part(stop=min(stop, self.site.stop)) or self.site

    def has_extra(self, pattern: str) -> bool:
        return any(span.search(pattern) for span in (*self.extras, self.site))


def bindings(scope: Scope, source: Source) -> Iterator[Binding]:
    whole, facts = source.whole, scope.facts
    definers = sorted({match[0] for match in whole.matches(_DEFINERS)})
    for call in calls(whole, *definers) if definers else ():
        arguments = call.arguments
        name = arguments[0].string if arguments else None
        if name is not None and len(arguments) > 1:
            chain = call.receiver.part(stop=call.receiver.start + 200) if call.receiver else None
            is_registry = "." in name or (
                chain is not None and not set(facts.registries).isdisjoint(chain.words)
            )
            yield Binding(
                name,
                call.head,
                arguments[1],
                "registry" if is_registry else "wrapper",
                _spelled_out(scope, arguments[2:]),
                call,
            )
        elif arguments and arguments[0].search(r"\b(?:init|new_)\s*[<(]"):
            yield Binding(
                "", call.head, arguments[0], "wrapper", _spelled_out(scope, arguments[1:]), call
            )
    for call in calls(whole, *facts.registry_macros, *facts.registries):
        arguments, chained = call.arguments, _CHAINED.match(source.code, call.inside.stop + 1)
        if arguments and (name := arguments[0].string):
            given = arguments[1:] or (source.inside(chained.end() - 1).split() if chained else [])
            yield from (Binding(name, call.head, target, "registry") for target in given[:1])
    for row in whole.matches(_TABLE_ROW):
        cells = source.inside(row.start()).split()
        if len(cells) > 2 and (name := cells[0].string):
            yield Binding(
                name, source.inside(row.start()).stripped(), cells[1], "table", (cells[2],)
            )


def _spelled_out(scope: Scope, extras: list[Span]) -> tuple[Span, ...]:
    """With what each alias, variable or macro among them stands for."""
    found = list(extras)
    for extra in extras:
        if re.fullmatch(r"\w+(?:\(\)|\{\})?", extra.code) and (name := extra.search(r"\w+")):
            variable, expansion = scope.variable(name.code, name), scope.expansion(name)
            found += (alias.target for alias in scope.aliases(name.code))
            found += filter(None, (variable.type, variable.initializer)) if variable else ()
            found += [expansion.whole] if expansion else []
    return tuple(found)


def bound_class(scope: Scope, binding: Binding) -> Span | None:
    """The `T` of the `class_<T>` to which a method belongs."""
    call = binding.call
    if call is None or call.receiver is None or call.identifier in _NOT_METHODS:
        return None
    first = call.receiver.search(r"[\w:]+")
    variable = scope.variable(first.code, first) if first else None
    places = [call.receiver] if variable is None else [variable.type, variable.initializer]
    for place in filter(None, places):
        opening = place.part(stop=min(place.stop, place.start + 200)).search(r"\bclass[_h]\s*<")
        if opening and (closing := place.source.closing_angle(opening.stop - 1)):
            return next(iter(Span(place.source, opening.stop, closing).split()), None)
    return None


def implementations(scope: Scope, binding: Binding) -> list[Function]:
    """For `init<...>`, the constructors that it can reach."""
    call = last_call(bare(binding.target))
    if binding.name or call is None:
        return list(scope.callables(binding.target))
    if call.arguments:
        return list(scope.callables(call.arguments[0]))
    cls = bound_class(scope, binding)
    found = scope.constructors(cls, len(call.generics)) if cls else []

    def fits(function: Function) -> bool:
        pairs = zip(function.parameters, call.generics, strict=False)
        return all(set(given.words[-1:]) - {"const"} <= set(own.type.words) for own, given in pairs)

    return list(filter(fits, found)) or (found if len(found) == 1 else [])
