"""Declarations and calls, as they are spelled."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from lintlife.cpp.legacy.source import Span


@dataclass(eq=False)
class Variable:
    name: Span
    type: Span  # with its specifiers
    initializer: Span | None = None
    owner: str = ""  # the class of a field or static member
    record: Record | None = None  # its type, if that is defined in the same declaration
    is_indirect: bool = False  # a pointer or reference

    @property
    def identifier(self) -> str:
        return self.name.code

    @property
    def is_static(self) -> bool:
        """By its own specifiers; a variable at namespace scope needs none."""
        return not {"static", "thread_local"}.isdisjoint(self.type.words)


@dataclass(eq=False)
class Function:
    """A definition: of a function, a lambda, or a macro."""

    name: Span
    identifier: str
    parameter_list: Span
    body: Span  # from the member initialisers on
    owner: str = ""
    result: Span | None = None
    generics: tuple[str, ...] = ()

    @property
    def is_lambda(self) -> bool:
        return self.identifier == "lambda"

    @cached_property
    def parameters(self) -> list[Variable]:
        from lintlife.cpp.legacy.declarations import parameter

        parts = self.parameter_list.split()
        return [parameter(part) for part in parts if part.code != "void"]

    @cached_property
    def locals(self) -> list[Variable]:
        """Those of the lambdas inside it too."""
        from lintlife.cpp.legacy.declarations import local_variables

        return list(local_variables(self.body))


@dataclass(eq=False)
class Record:
    name: Span
    identifier: str
    qualified: str
    body: Span
    bases: list[Span]
    generics: tuple[str, ...]
    is_union: bool
    fields: list[Variable] = field(default_factory=list)
    declared: set[str] = field(default_factory=set)  # methods whose bodies are elsewhere


@dataclass(eq=False)
class Alias:
    identifier: str
    target: Span
    generics: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    """`receiver.qualifier::name<generics>(arguments)`; or the same with braces."""

    name: Span
    qualifier: str
    receiver: Span | None
    generics: list[Span]
    inside: Span
    start: int

    @property
    def identifier(self) -> str:
        return self.name.code

    @property
    def arguments(self) -> list[Span]:
        return self.inside.split()

    @property
    def span(self) -> Span:
        return Span(self.name.source, self.start, self.inside.stop + 1)

    @property
    def head(self) -> Span:
        """From the name on: a chain of calls can be pages long."""
        return Span(self.name.source, self.name.start, self.inside.stop + 1)
