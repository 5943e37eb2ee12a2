"""A walk through a type's members and bases, to the one that makes its destruction matter."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from lintlife.core.evidence import Trail
from lintlife.cpp.domains.deletions import (
    container_of,
    deletes_itself,
    destroyed_name,
    destructor_calls,
    subject_of,
)
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.call_graph import Reached
from lintlife.cpp.paths.values import is_member
from lintlife.cpp.syntax.constructs import Record
from lintlife.cpp.syntax.expressions import calls_in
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
    PERHAPS = auto()  # it depends on a destructor that is out of reach, or unclear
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
        if (record := current.record) and (own := self._by_destructor(record)):
            yield Owned(own[0], current, parts, own[1])
        for part in (
            self._destroyed_by_hand(current) if record and self._is_worth_reading(record) else ()
        ):
            yield from self._walk(part.type, (*parts, part), seen)
        is_opaque = not current.record or current.is_among(
            self._facts.memory_owners, self._facts.smart_pointers, self._facts.inline_wrappers
        )
        for argument in current.arguments if is_opaque and not current.parts else ():
            yield from self._walk(argument, parts, seen)

    def _destroyed_by_hand(self, owner: Type) -> Iterator[Part]:
        """What its destructor deletes through a raw pointer, or destroys in a union or a buffer."""
        program = self._program
        calls, types = program.calls, program.types
        destructors = calls.defined([calls.destructor(owner.record)] if owner.record else [])
        for code, _ in (c for d in destructors for c in call_graph.bodies(program, d, depth=2)):
            deleted = [(None, deletion.children[-1]) for deletion in code.find("delete_expression")]
            for call, subject in (
                *deleted,
                *((c, c.receiver) for c in calls_in(code) if c.receiver),
            ):
                member = container_of(program, subject)
                if member and is_member(member) and (call is None or member.pointers):
                    target = types.substituted(types.object_type(subject), owner.bindings)
                    methods = calls.defined(calls.methods(target, call.identifier)) if call else []
                    if call is None or any(
                        call_graph.find(program, m, deletes_itself, 1) for m in methods
                    ):
                        pointer = Type(Form.CLASS, "std::unique_ptr", [target])  # it does the same
                        yield Part(member.identifier, pointer, member)
            for call in destructor_calls(code):
                if destroyed := subject_of(call):
                    found = types.substituted(types.object_type(destroyed), owner.bindings)
                    found = owner.bindings.get(destroyed_name(call), found)
                    yield Part(destroyed.last_name.text, found, call)

    def _is_worth_reading(self, record: Record) -> bool:
        """Whether its destructor is."""
        return True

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
