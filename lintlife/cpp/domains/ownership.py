"""A walk through a type's members and bases, to the one that makes its destruction matter."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from lintlife.core.evidence import Trail
from lintlife.cpp.domains.deletions import deletion_of
from lintlife.cpp.paths.call_graph import Reached
from lintlife.cpp.syntax.constructs import Record
from lintlife.cpp.types.model import Form, Part, Type
from lintlife.cpp.types.program import Program

_DEEPEST = 25
# Of one template in one walk. One that holds itself with other arguments has no end of them.
_MOST_INSTANCES = 64

_Identity = tuple[object, ...]  # a type's name, its definition and its arguments


class Owns(IntEnum):
    """Surest first."""

    MEMORY = auto()
    REFERENCE = auto()  # to a Python object
    CALLABLE = auto()  # a reference, if Python fills it
    PERHAPS = auto()  # a destructor whose body is out of reach
    UNKNOWN = auto()
    NOTHING = auto()  # a destructor that is not trivial, and releases nothing


class Owned(NamedTuple):
    what: Owns
    type: Type  # the innermost
    parts: tuple[Part, ...] = ()  # the way down to it
    evidence: Trail = ()


class Ownership(ABC):
    """A subclass says what counts: memory, or references to Python objects."""

    _counts_generics = False  # whether a template's unbound parameter is unknown, or nothing

    def __init__(self, program: Program) -> None:
        self._program = program
        self._facts = program.facts
        self._owned: dict[Type, Owned | None] = {}

    def of(self, root: Type) -> Owned | None:
        """The surest reason why it needs its destructor."""
        if root not in self._owned:
            self._owned[root] = None
            self._owned[root] = surest(self._walk(root, (), set()))
        return self._owned[root]

    def own_parts(self, owned: Owned) -> list[Part]:
        """The way down, as far as it lies in the project's own types."""
        return [p for p in owned.parts if p.site and not self._program.files.is_library(p.site)]

    @abstractmethod
    def _as_a_whole(self, current: Type, parts: tuple[Part, ...]) -> list[Owned] | None:
        """None if its insides decide."""

    @abstractmethod
    def _by_destructor(self, record: Record) -> tuple[Owns, Trail] | None: ...

    def _walk(
        self, current: Type, parts: tuple[Part, ...], seen: set[_Identity]
    ) -> Iterator[Owned]:
        if current.form is Form.GENERIC and self._counts_generics:
            yield Owned(Owns.UNKNOWN, current, parts)
        if current.form is Form.UNKNOWN:
            current = self._program.types.completed(current)
        identity = current.name, current.record or current, *current.arguments
        if current.form not in (Form.CLASS, Form.UNKNOWN) or identity in seen:
            return
        if len(parts) > _DEEPEST or _instances(current, seen) > _MOST_INSTANCES:
            yield Owned(Owns.UNKNOWN, current, parts)
            return
        seen.add(identity)
        if (found := self._as_a_whole(current, parts)) is not None:
            yield from found
            return
        if current.name == "std::atomic" and all(a.form is Form.UNKNOWN for a in current.arguments):
            return  # it takes only what is trivially copyable, and the standard smart pointers
        if current.form is Form.UNKNOWN:
            yield Owned(Owns.UNKNOWN, current, parts)
        for part in current.parts:
            yield from self._walk(part.type, (*parts, part), seen)
            for target in self._deleted_through(current, part):
                yield from self._walk(target, (*parts, part), seen)
        if current.record and (own := self._by_destructor(current.record)):
            yield Owned(own[0], current, parts, own[1])
        is_opaque = not current.record or current.is_among(
            self._facts.memory_owners, self._facts.smart_pointers, self._facts.inline_wrappers
        )
        for argument in current.arguments if is_opaque and not current.parts else ():
            yield from self._walk(argument, parts, seen)

    def _deleted_through(self, owner: Type, part: Part) -> Iterator[Type]:
        """What a member points to, as a smart pointer would, if the destructor deletes that."""
        pointers = [t for t in (part.type, *part.type.arguments) if t.form is Form.POINTER]
        record, program = owner.record, self._program
        if pointers and record and not program.files.is_library(record):
            member = next((m for m in record.members if m.identifier == part.name), None)
            freed = member and self._may_delete(record) and deletion_of(program, member)
            if freed and freed.kind == "delete_expression":
                yield from (Type(Form.CLASS, "std::unique_ptr", p.arguments) for p in pointers)

    def _may_delete(self, record: Record) -> bool:
        """Whether its destructor is worth a search."""
        return False

    def _evidence(self, found: Reached, label: str) -> Trail:
        return () if self._program.files.is_library(found.node) else found.trail(label)


def _instances(template: Type, seen: set[_Identity]) -> int:
    if not (template.record and template.arguments):
        return 0
    return sum(identity[0] == template.name for identity in seen)


def surest(found: Iterator[Owned]) -> Owned | None:
    best = None
    for owned in found:
        if best is None or owned.what < best.what:
            best = owned
        if best.what <= Owns.REFERENCE:
            break
    return best
