"""What destroying a value releases, and which member is to blame."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.core.names import listed, words_in
from lintlife.cpp.domains import reach
from lintlife.cpp.legacy.expressions import calls
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Function, Record
from lintlife.cpp.types.model import Part, Spelling, Type
from lintlife.cpp.types.scope import Scope

DECREF = re.compile(r"\b(?:Py_X?DECREF|Py_CLEAR|Py_DecRef|Py_X?SETREF|PyBuffer_Release|dec_ref)\b")
_FREEING_WORDS = {
    *(
        "free",
        "close",
        "fclose",
        "release",
        "destroy",
        "delete",
        "deleter",
        "dealloc",
        "deallocate",
    ),
    *("munmap", "unref", "dec", "decref", "xdecref", "dispose", "reset", "clear", "join"),
}
_DEEPEST = 25


class Owns(Enum):
    MEMORY = auto()
    REFERENCE = auto()  # to a Python object
    CALLABLE = auto()  # a reference, if Python fills it
    PERHAPS = auto()  # a destructor whose body is out of reach
    NOTHING = auto()  # a destructor that is not trivial, and releases nothing
    UNKNOWN = auto()


class Owned(NamedTuple):
    what: Owns
    type: Type  # the innermost
    parts: tuple[Part, ...] = ()
    evidence: Trail = ()

    @property
    def is_spelled(self) -> bool:
        return self.type.is_spelled


class Ownership:
    def __init__(self, scope: Scope, spelling: Spelling) -> None:
        self._scope = scope
        self._facts = scope.facts
        self._spelling = spelling

    def memory(self, root: Type) -> Owned | None:
        """The surest reason why a type needs its destructor."""
        return _best(self._walk(root, (), set(), python=False))

    def python(self, root: Type, initializer: Span | None = None) -> Owned | None:
        """The surest way in which destroying a value may release a Python object."""
        if initializer and listed(root.name, self._facts.smart_pointers):
            for deleter in self._deleters_in(initializer):
                return self._through_deleter(deleter, root, (), set())
        return _best(self._walk(root, (), set(), python=True))

    def own_parts(self, owned: Owned) -> list[Part]:
        """The way down, as far as it lies in the project's own types."""
        return [p for p in owned.parts if p.site and not self._scope.is_library(p.site.source)]

    def destructor(self, record: Record) -> Function | None:
        found = self._scope.methods(record, f"~{record.identifier}") if record.identifier else []
        return next(iter(found), None)

    def destructors(self, root: Type, depth: int = 0) -> Iterator[Function]:
        """Every user-written destructor that destroying a value runs."""
        yield from filter(None, map(self.destructor, root.records))
        if depth < 4 and not listed(root.name, self._facts.exit_safe_types):
            for inner in [p.type for p in root.parts] if root.records else root.arguments:
                yield from self.destructors(inner, depth + 1)

    def _walk(
        self, current: Type, parts: tuple[Part, ...], seen: set[object], python: bool
    ) -> Iterator[Owned]:
        identity = current.name, tuple(current.records) or current, *current.arguments
        if current.kind == "plain" or identity in seen or len(parts) > _DEEPEST:
            return
        seen.add(identity)
        found = self._of_python(current, parts, seen) if python else self._of_memory(current, parts)
        if found is not None:
            yield from found
            return
        if current.kind == "unknown":
            yield Owned(Owns.UNKNOWN, current, parts)
        for part in current.parts:
            yield from self._walk(part.type, (*parts, part), seen, python)
        for record in current.records:
            own = self._python_destructor(record) if python else self._memory_destructor(record)
            if own:
                yield Owned(own[0], current, parts, own[1])
        for argument in () if current.records or current.parts else current.arguments:
            yield from self._walk(argument, parts, seen, python)

    def _of_memory(self, current: Type, parts: tuple[Part, ...]) -> list[Owned] | None:
        """None if the type's insides decide."""
        facts, name = self._facts, current.name
        if listed(name, facts.non_owners) or listed(name, facts.borrowed_handle_types):
            return []
        if listed(name, facts.memory_owners):
            allocators = [a for a in current.arguments if "alloc" in a.short_name.lower()]
            if any(allocator.name != "std::allocator" for allocator in allocators):
                # Its memory may come from the same arena, but that of its elements need not.
                elements = (a for a in current.arguments if a not in allocators)
                inner = [o for a in elements for o in self._walk(a, parts, set(), python=False)]
                return [*inner, Owned(Owns.NOTHING, current, parts)]
        owners = (
            facts.memory_owners,
            facts.smart_pointers,
            facts.handle_types,
            facts.callable_types,
        )
        return (
            [Owned(Owns.MEMORY, current, parts)]
            if any(listed(name, names) for names in owners)
            else None
        )

    def _memory_destructor(self, record: Record) -> tuple[Owns, Trail] | None:
        if (destructor := self.destructor(record)) is None:
            if f"~{record.identifier}" in record.declared:
                return Owns.PERHAPS, ()
            return (Owns.NOTHING, ()) if record.body.search(r"\bvirtual\s+~") else None
        for body, route in reach.bodies(self._scope, destructor.body):
            opaque = (
                c.head
                for c in calls(body)
                if words_in(c.identifier) & _FREEING_WORDS and not self._scope.callees(c)
            )
            if found := body.search(r"(?<!= )\bdelete\b|(?:->|\.)\s*~") or next(opaque, None):
                return Owns.MEMORY, self._evidence(
                    reach.Reached(found, route), "what the destructor would release"
                )
        return Owns.NOTHING, ()

    def _of_python(
        self, current: Type, parts: tuple[Part, ...], seen: set[object]
    ) -> list[Owned] | None:
        facts, name = self._facts, current.name
        if any(
            listed(name, names)
            for names in (facts.exit_safe_types, facts.non_owners, facts.borrowed_handle_types)
        ):
            return []
        if listed(name, facts.handle_types):
            return [Owned(Owns.REFERENCE, current, parts)]
        if listed(name, facts.callable_types):
            return [Owned(Owns.CALLABLE, current, parts)]
        if listed(name, facts.smart_pointers) and len(current.arguments) > 1:
            deleter = current.arguments[1]
            if deleter.name != "std::default_delete":
                methods = [f for r in deleter.records for f in self._scope.methods(r, "operator()")]
                return list(
                    filter(None, (self._through_deleter(f, current, parts, seen) for f in methods))
                )
        return [] if any(map(self._is_careful, current.records)) else None

    def _is_careful(self, record: Record) -> bool:
        """Its destructor lets go of its references, or asks whether the interpreter is there."""
        destructor = self.destructor(record)
        careful = reach.any_of(self._facts.shutdown_checks) + r"|\.\s*release\s*\(\s*\)\s*;"
        if destructor is None or self._scope.is_library(record.name.source):
            return False
        return reach.find(self._scope, destructor.body, careful, depth=2) is not None

    def _python_destructor(self, record: Record) -> tuple[Owns, Trail] | None:
        if (destructor := self.destructor(record)) is None or not self._may_touch_python(record):
            return None
        if found := reach.find(self._scope, destructor.body, DECREF):
            return Owns.REFERENCE, self._evidence(found, "the destructor drops a reference")
        for match in destructor.body.matches(r"\bdelete\s+(\w+)"):
            field = self._scope.member(record, match[1])
            pointee = (
                self._spelling.of(field.type.part(stop=field.type.stop - 1))
                if field and field.is_indirect
                else None
            )
            if pointee and listed(pointee.name, self._facts.handle_types):
                return Owns.REFERENCE, (Step(destructor.name, "the destructor deletes the handle"),)
        return None

    def _may_touch_python(self, record: Record) -> bool:
        return any(
            word in record.name.source.text
            for word in ("Py", "py::", "nb::", "pybind11", "nanobind", "_object")
        )

    def _deleters_in(self, initializer: Span) -> Iterator[Function | Span]:
        arguments = initializer.split()
        if len(arguments) == 1:
            made = next((c for c in calls(initializer) if c.identifier.endswith("_ptr")), None)
            arguments = made.arguments if made else []
        for argument in arguments[1:2]:
            functions = list(self._scope.callables(argument))
            yield from functions if functions else [argument]

    def _through_deleter(
        self, deleter: Function | Span, pointer: Type, parts: tuple[Part, ...], seen: set[object]
    ) -> Owned | None:
        body = deleter if isinstance(deleter, Span) else deleter.body
        if reach.find(
            self._scope, body, reach.any_of(self._facts.shutdown_checks) + r"|\brelease\s*\(\s*\)"
        ):
            return None
        if found := reach.find(self._scope, body, DECREF):
            return Owned(
                Owns.REFERENCE,
                pointer,
                parts,
                self._evidence(found, "the deleter drops a reference"),
            )
        if pointer.arguments and body.search(r"\bdelete\b|default_delete"):
            return _best(self._walk(pointer.arguments[0], parts, seen, python=True))
        return None

    def _evidence(self, found: reach.Reached, label: str) -> Trail:
        return () if self._scope.is_library(found.span.source) else found.trail(label)


def _best(found: Iterator[Owned]) -> Owned | None:
    order = (Owns.MEMORY, Owns.REFERENCE, Owns.CALLABLE, Owns.PERHAPS, Owns.UNKNOWN, Owns.NOTHING)
    best = None
    for owned in found:
        if best is None or order.index(owned.what) < order.index(best.what):
            best = owned
        if best.what in order[:2]:
            break
    return best
