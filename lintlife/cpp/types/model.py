"""Types, in one shape whether libclang resolved them or only their spelling is known."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from lintlife.core.facts import Facts
from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Record
from lintlife.cpp.syntax.nodes import Node


class Form(Enum):
    PLAIN = auto()  # a number, an enumeration or a function
    POINTER = auto()  # to its one argument
    REFERENCE = auto()  # likewise
    CLASS = auto()
    GENERIC = auto()  # a template's parameter that nothing has bound
    UNKNOWN = auto()


class Part(NamedTuple):
    """A member or a base."""

    name: str
    type: Type
    site: Node | None
    is_base: bool = False


@dataclass(frozen=True, eq=False)
class Type:
    """An array counts as its element."""

    form: Form
    name: str = ""  # qualified, without template arguments
    arguments: Sequence[Type] = ()
    record: Record | None = None  # its definition, unless that is out of sight
    find_parts: Callable[[], list[Part]] = field(default=list, repr=False)
    written: Node | None = None  # of an unknown one: a place where its name is in scope

    @cached_property
    def parts(self) -> list[Part]:
        """Its members, then its bases. A union destroys none, and so lists none."""
        return self.find_parts()

    @property
    def short_name(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def is_indirect(self) -> bool:
        return self.form in (Form.POINTER, Form.REFERENCE)

    @property
    def value(self) -> Type:
        """What it refers to, if it is a reference."""
        return self.arguments[0] if self.form is Form.REFERENCE else self

    @property
    def bindings(self) -> Bindings:
        return bound(self.record.generics if self.record else (), self.arguments)

    @property
    def is_dependent(self) -> bool:
        """On a template's parameter, as a class that is nested in a template may be."""
        is_nested = self.record is not None and bool(self.record.generics) and not self.arguments
        return self.form is Form.GENERIC or is_nested or any(a.is_dependent for a in self.arguments)

    def is_among(self, *lists: tuple[str, ...]) -> bool:
        return any(listed(self.name, names) for names in lists)

    def lineage(self) -> Iterator[Type]:
        """Itself, then its bases."""
        found = [self]
        for current in found:
            yield current
            bases = (part.type for part in current.parts if part.is_base)
            found += [base for base in bases if all(base.name != t.name for t in found)]


Bindings = Mapping[str, Type]  # of a template's parameters

PLAIN = Type(Form.PLAIN)
UNKNOWN = Type(Form.UNKNOWN)


def bound(names: Sequence[str], given: Sequence[Type]) -> dict[str, Type]:
    """A parameter pack stands for a tuple of its arguments."""
    found = dict(zip(names, given, strict=False))
    if names and len(given) > len(names):
        found[names[-1]] = Type(Form.CLASS, "std::tuple", given[len(names) - 1 :])
    return found


def pointer_to(target: Type) -> Type:
    return Type(Form.POINTER, arguments=(target,))


def pointee(pointer: Type, facts: Facts) -> Type:
    """What `*` or `->` leads to. Any other type leads to itself."""
    pointer = pointer.value
    is_smart = pointer.is_among(facts.smart_pointers) or pointer.name == "std::optional"
    is_pointer = pointer.form is Form.POINTER or is_smart
    return pointer.arguments[0] if is_pointer and pointer.arguments else pointer


def is_described(name: str, facts: Facts) -> bool:
    """Whether the facts say what a type is, so that its insides need not be read."""
    lists = (
        *(facts.memory_owners, facts.inline_wrappers, facts.smart_pointers, facts.non_owners),
        *(facts.handle_types, facts.borrowed_handle_types, facts.callable_types),
        *(facts.immortal_handle_types, facts.erased_types),
        *(facts.exit_safe_types, facts.arenas, facts.destroying_arenas, facts.destroying_wrappers),
    )
    return any(listed(name, names) for names in lists)


def plain_name(name: str) -> str:
    """Without the standard library's inline namespaces."""
    return re.sub(r"\b(?:__\w+|_V2|cxx11)::", "", name)
