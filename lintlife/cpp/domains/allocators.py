"""Whether memory comes from an arena, judged by the allocator's body."""

from __future__ import annotations

import re
from typing import NamedTuple

from lintlife.core.names import listed, words_in
from lintlife.cpp.domains import reach
from lintlife.cpp.legacy.declarations import last_word
from lintlife.cpp.legacy.expressions import (
    assignments,
    bare,
    calls,
    expression_start,
    last_call,
    returned,
)
from lintlife.cpp.legacy.source import WORD, Span
from lintlife.cpp.legacy.syntax import Call, Function, Record
from lintlife.cpp.types.model import Spelling
from lintlife.cpp.types.scope import Scope

DESTROYS = re.compile(r"(?:->|\.)\s*(?:\w+::)*~|\bdestroy_(?:at|n)\b|::destroy\s*\(")
_ADVANCES = re.compile(r"[+-]=|\+\+|--")
_ARENA_WORDS = {"arena", "bump", "zone", "pool", "slab", "region", "obstack", "allocator", "alloc"}
_HEAP = re.compile(r"(?:std::|::)?(?:[mc]alloc|aligned_alloc|operator\s+new|Py\w+alloc)\b")


class Arena(NamedTuple):
    name: str
    is_visible: bool = True  # False if only its name suggests an arena
    record: Record | None = None


class Allocators:
    def __init__(self, scope: Scope, spelling: Spelling) -> None:
        self._scope = scope
        self._spelling = spelling

    def behind(self, storage: Span, depth: int = 0) -> Arena | None:
        """The arena, if any, that a placement argument comes from and that destroys nothing."""
        scope, expression = self._scope, bare(storage)
        if depth > 4 or not expression:
            return None
        call = last_call(expression)
        variable = None if call else scope.variable_named_by(expression)
        holder = call.receiver if call and call.receiver else expression
        name = self.type_name(holder)
        if listed(name, scope.facts.destroying_arenas):
            return None
        if listed(name, scope.facts.arenas):
            return Arena(last_word(name))
        if found := self.wrapped_by(holder, name, depth):
            return found
        if call and (callees := scope.callees(call)):
            if advancing := next((f for f in callees if self.advances(f)), None):
                return self._arena_of(advancing)
            results = (result for function in callees for result in returned(function))
            if found := next(filter(None, (self.behind(r, depth + 1) for r in results)), None):
                return found
        functions = storage.source.outline.functions_around(storage)
        if (
            variable
            and any(variable in function.locals for function in functions)
            and (variable.is_indirect or "auto" in variable.type.words)
        ):
            given = (
                a.value
                for f in functions[:1]
                for a in assignments(f.body)
                if a.target.code == variable.identifier
            )
            values = filter(None, (variable.initializer, *given))
            if found := next(filter(None, (self.behind(v, depth + 1) for v in values)), None):
                return found
        if found := self._placed_in(expression, call):
            return found
        is_given = variable and any(variable in function.parameters for function in functions)
        if functions and not is_given and self._is_own_memory(functions[0], expression, call):
            return self._arena_of(functions[0])
        if call and not scope.callees(call) and scope.prototype(call):  # a body that is nowhere
            owner = next((r.identifier for r in scope.records_of(holder)), call.identifier)
            return Arena(owner, False) if words_in(owner) & _ARENA_WORDS else None
        return self.by_name(holder) if not call or not scope.callees(call) else None

    def wrapped_by(self, holder: Span, name: str, depth: int = 0) -> Arena | None:
        """The arena to which a standard allocator or resource pointer was set."""
        variable = self._scope.variable_named_by(holder) if name.startswith("std::pmr::") else None
        return (
            self.behind(variable.initializer, depth + 1)
            if variable and variable.initializer
            else None
        )

    def type_name(self, expression: Span) -> str:
        """Of the object, or of what it points to."""
        written = self._scope.declared_type(expression)
        if written is None:
            return ""
        pointee = written.part(
            stop=written.start + len(written.code.rstrip("*& ").removesuffix("const").rstrip("*& "))
        )
        found = self._spelling.of(pointee)
        is_pointer = listed(found.name, self._scope.facts.smart_pointers) and found.arguments
        return found.arguments[0].name if is_pointer else found.name

    def by_name(self, holder: Span) -> Arena | None:
        """An allocator whose definition is in a missing header."""
        scope = self._scope
        if not scope.setup.missing or scope.records_of(holder):
            return None
        name = self.type_name(holder)
        is_known = scope.declared_type(holder) is not None and (
            not name or name.startswith("std::")
        )
        words = words_in(last_word(name) if name else "".join(holder.words[-1:]))
        return (
            Arena(last_word(name) or str(holder), False)
            if words & _ARENA_WORDS and not is_known
            else None
        )

    def _placed_in(self, allocator: Span, call: Call | None) -> Arena | None:
        """`new (allocator) T`, through an overload of `operator new` that takes it."""
        records = self._scope.records_of(allocator)
        if not records or (call and call.generics) or "+" in allocator.code:
            return None
        names = {owner.identifier for owner in self._scope.lineage(records[0])}
        for overload in self._scope.functions("operator new"):
            if any(names.intersection(p.type.words) for p in overload.parameters[1:]):
                results = (self.behind(result, 3) for result in returned(overload))
                if self.advances(overload) or any(results):
                    return (
                        None
                        if self.destroys_all(records[0])
                        else Arena(records[0].identifier, True, records[0])
                    )
        return None

    def _is_own_memory(self, function: Function, expression: Span, call: Call | None) -> bool:
        is_heap = _HEAP.match(expression.code) or expression.code == "this"
        is_sized = function.body.search(r"\bsizeof\b|\balign") is not None
        return (
            not is_heap
            and is_sized
            and bool(function.owner or function.generics)
            and self.advances(function, 0)
        )

    def advances(self, function: Function, depth: int = 2) -> bool:
        """Whether it hands out memory by moving a cursor, or by adding to a list of blocks."""
        if any(_HEAP.match(bare(result).code) for result in returned(function)):
            return False
        for body, _ in reach.bodies(self._scope, function.body, depth):
            if body.search(r"\bstd::(?:exchange|align)\s*\("):
                return True
            targets = [
                body.part(expression_start(body.source, m.start()), m.start())
                for m in body.matches(_ADVANCES)
            ]
            targets += [
                a.target for a in assignments(body) if a.value.search(r"(?<![+-])[+-](?![>+-])")
            ]
            if body.search(r"\b(?:new|[mc]alloc|make_unique\w*)\b"):
                targets += [
                    c.receiver for c in calls(body, "push_back", "emplace_back") if c.receiver
                ]
            if any(map(self._is_lasting, targets)):
                return True
        return False

    def _is_lasting(self, target: Span) -> bool:
        if not target or not WORD.fullmatch(target.code):
            return bool(target.search(r"->|\."))
        functions = target.source.outline.functions_around(target)
        own = (v for f in functions for v in (*f.locals, *f.parameters) if not v.is_static)
        return not any(variable.identifier == target.code for variable in own)

    def _arena_of(self, function: Function) -> Arena | None:
        record = next(iter(self._scope.owners_at(function.body)), None)
        if record and (
            self.destroys_all(record)
            or listed(record.qualified, self._scope.facts.destroying_arenas)
        ):
            return None
        return Arena(record.identifier if record else function.identifier, True, record)

    def destroys_all(self, record: Record) -> bool:
        """A container or a pool of one type, which destroys its own elements."""
        generics = "|".join(record.generics)
        own = [f.body for f in record.name.source.outline.functions if f.owner == record.identifier]
        for body in (record.body, *own) if generics else ():
            if body.search(rf"~(?:{generics}|value_type)\b|\bdestroy_(?:at|n)\b|::destroy\s*\("):
                return True
        return False

    def registers_destructor(self, factory: Function) -> bool:
        """Whether a factory calls, or takes the address of, something that runs a destructor."""
        scope = self._scope
        for body, _ in reach.bodies(scope, factory.body, 2):
            if body.search(DESTROYS):
                return True
            mentioned = body.matches(r"(?<![\w.>])(\w+)\s*<|&\s*(?:\w+::)*(\w+)")
            for word in dict.fromkeys(match[1] or match[2] for match in mentioned):
                if word.endswith("_cast") or word in ("forward", "move"):
                    continue
                definitions = [
                    f.body for f in scope.functions(word) if f.generics and f is not factory
                ]
                definitions += [
                    r.body
                    for r in scope.records(word)
                    if r.generics and r.identifier != factory.owner
                ]
                if any(
                    d.search(DESTROYS) or d.search(r"\bvirtual\s+~|~\w+\s*\(\s*\)\s*override")
                    for d in definitions
                ):
                    return True
        return False
