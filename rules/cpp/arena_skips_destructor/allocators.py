"""Whether memory comes from an arena, judged by the allocator's body."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import listed, words_in
from lintlife.cpp.domains.deletions import destroyed_name, destructor_calls
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.values import (
    assigned_to,
    carriers,
    is_automatic,
    is_deduced,
    is_member,
    is_parameter,
    only_value,
    target_of,
)
from lintlife.cpp.syntax.constructs import Call, Function, Record, Variable, function_around
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.expressions import arguments_of, calls_in, consumer, object_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, pointee
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.spelling import is_name, whole_name

_ARENA_WORDS = {"arena", "bump", "zone", "pool", "slab", "region", "obstack", "allocator", "alloc"}
_HEAP = ("malloc", "calloc", "aligned_alloc", "operator new*", "Py*alloc")
_GROWING = ("push_back", "emplace_back", "push_front", "emplace_front", "resize")
_DEPTH = 4


class Arena(NamedTuple):
    name: str
    basis: Basis = Basis.SEEN
    record: Record | None = None
    harm: Harm = Harm.shown()


class Allocators:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._types = program.types
        self._facts = program.facts

    def behind(self, storage: Node, depth: int = 0) -> Arena | None:
        """The arena, if any, that a placement argument comes from and that destroys nothing."""
        expression = object_of(storage)
        if depth > _DEPTH:
            return None
        call = expression if isinstance(expression, Call) else None
        holder = (call and call.receiver) or expression
        if self._types.object_type(holder).is_among(self._facts.destroying_arenas):
            return None
        if found := self.described(holder, depth):
            return found
        callees = self._callees(call) if call else []
        if advancing := next(filter(self.advances, callees), None):
            return self._arena_of(advancing)
        sources = (*(result for f in callees for result in returned(f)), *self._sources(expression))
        if found := self._first_behind(sources, depth + 1) or self._placed_in(expression):
            return found
        if (function := function_around(storage)) and self._is_own_memory(function, expression):
            return self._arena_of(function)
        return self._of_unknown_shape(callees) if callees else self.by_name(holder, call)

    def _of_unknown_shape(self, callees: list[Function]) -> Arena | None:
        """A method that hands out raw memory, which is not seen to come from the heap."""
        for method in filter(self._gives_raw_memory, callees):
            record = self._program.names.class_of(method)
            if record and not any(map(self._is_from_heap, returned(method))):
                step = Step(method.name, "hands out raw memory")
                harm = Harm.unseen(f"`{record.identifier}` may be no arena", step)
                return (arena := self._arena(record)) and arena._replace(harm=harm)
        return None

    def _gives_raw_memory(self, code: Node) -> bool:
        if not isinstance(code, Function) or self._program.files.is_library(code):
            return False
        result = self._types.result_of(code)
        return result.form is Form.POINTER and result.arguments[0].form is Form.PLAIN

    def _callees(self, call: Call) -> list[Function]:
        """`allocator_traits<A>::allocate(a, n)` calls `a.allocate(n)`."""
        calls = self._program.calls
        if (
            call.identifier == "allocate"
            and call.qualifier
            and call.arguments
            and not calls.overloads(call)
        ):
            return calls.defined(calls.methods(self._types.of(call.arguments[0]), "allocate"))
        return calls.definitions(call)

    def described(self, holder: Node, depth: int = 0) -> Arena | None:
        """One of the facts' arenas, or a standard allocator that was set to one."""
        found = self._types.object_type(holder)
        if any(base.is_among(self._facts.arenas) for base in found.lineage()):
            return Arena(found.short_name, Basis.DECLARED)
        if not found.name.startswith("std::pmr::"):
            return None
        if variable := self._types.variable(holder):
            return self._first_behind(self._values_of(variable, holder), depth + 1)
        callees = self._program.calls.definitions(holder)
        given = (*(value for f in callees for value in returned(f)), *arguments_of(holder)[:1])
        return self._first_behind(given, depth + 1)

    def by_name(self, holder: Node, call: Call | None) -> Arena | None:
        """An allocator whose code is in a missing header, or nowhere."""
        found = self._types.object_type(holder)
        if call and self._program.calls.overloads(call):
            name = found.short_name if call.receiver else call.identifier
        elif found.form is Form.UNKNOWN and self._program.setup.missing:
            name = found.short_name or (holder.identifier if isinstance(holder, Call) else "")
        else:
            return None
        return Arena(name, Basis.GUESSED) if words_in(name) & _ARENA_WORDS else None

    def _first_behind(self, values: Iterable[Node], depth: int) -> Arena | None:
        return next(filter(None, (self.behind(value, depth) for value in values)), None)

    def _sources(self, expression: Node) -> list[Node]:
        """What a pointer was set to."""
        if expression.kind == "binary_expression":
            return expression.children[:1] if self._types.variable(expression.children[0]) else []
        variable = self._types.variable(expression)
        is_pointer = variable and (variable.is_indirect or is_deduced(variable))
        return self._values_of(variable, expression) if variable and is_pointer else []

    def _values_of(self, variable: Variable, use: Node) -> list[Node]:
        """In the function that uses it; for a member, in its class's methods too."""
        program = self._program
        record = program.names.class_of(variable) if is_member(variable) else None
        methods = program.calls.defined(program.calls.all_methods(record)) if record else []
        codes = dict.fromkeys(filter(None, (function_around(use), *methods)))
        initialisers = (n for code in codes for n in code.find("field_initializer"))
        first = [variable, *(n for n in initialisers if n.children[0].text == variable.identifier)]
        values = [given for each in first for given in arguments_of(each)[:1]]
        return values + [value for code in codes for value in assigned_to(program, variable, code)]

    def _placed_in(self, allocator: Node) -> Arena | None:
        """`new (allocator) T`, through an overload of `operator new` that takes it."""
        given, placed = self._types.object_type(allocator), allocator.ancestors()
        made = next(
            (n for n in placed if n.kind == "new_expression" or isinstance(n, Function)), None
        )
        if given.record is None or made is None or made.kind != "new_expression":
            return None
        names = {base.name for base in given.lineage()}
        for overload in self._program.calls.defined(self._operators(made)):
            taken = (
                pointee(self._types.of_variable(p), self._facts) for p in overload.parameters[1:2]
            )
            if any(parameter.name in names for parameter in taken) and self.draws_on_arena(
                overload
            ):
                return self._arena(given.record)
        return None

    def _operators(self, made: Node) -> list[Function]:
        program = self._program
        own = program.calls.methods(self._types.read(made.field("type")), "operator new")
        paths = program.files.naming(program.files.unit_of(made), "operator", "new")
        tables = (program.files.declarations(path).namespaces.get(()) for path in paths)
        named = (
            entity for table in tables if table for entity in table.names.get("operator new", ())
        )
        return own or [entity for entity in named if isinstance(entity, Function)]

    def draws_on_arena(self, operator: Function) -> Arena | None:
        found = self._first_behind(returned(operator), _DEPTH - 1)
        return found or (
            Arena(f"{operator.owner}::operator new") if self.advances(operator) else None
        )

    def _is_own_memory(self, function: Function, expression: Node) -> bool:
        """The function both moves a cursor and constructs."""
        variable = self._types.variable(expression)
        value = object_of(only_value(self._program, expression))
        is_supplied = isinstance(value, Call) and (
            self._program.calls.overloads(value) or not (value.receiver or value.qualifier == "std")
        )
        if is_supplied or expression.kind == "this" or (variable and is_parameter(variable)):
            return False
        is_sized = any(word == "sizeof" or word.startswith("align") for word in function.words)
        slots = (
            n
            for n in (value, *value.find("subscript_expression"))
            if n.kind == "subscript_expression"
        )
        is_sized |= any(self._is_lasting(slot.children[0]) for slot in slots)
        return is_sized and bool(function.owner or function.generics) and self.advances(function, 0)

    def advances(self, function: Function, depth: int = 2) -> bool:
        """Whether it hands out memory by moving a cursor, or by adding to a list of blocks."""
        if any(map(self._is_from_heap, returned(function))):
            return self._keeps_block(function)
        return any(
            self._moves_cursor(code)
            for code, _ in call_graph.bodies(self._program, function, depth)
        )

    def _keeps_block(self, function: Function) -> bool:
        """A method lists each block that it takes from the heap, for its destructor to free."""
        program = self._program
        record = program.names.class_of(function)
        blocks = (call for call in function.calls if _is_heap(call))
        for value in (value for block in blocks for value in carriers(program, block)):
            taken = consumer(value)
            holder = taken[0].receiver if taken and isinstance(taken[0], Call) else target_of(value)
            member = program.types.variable(holder) if holder else None
            if record and member in record.members:
                return True
        return False

    def _is_from_heap(self, result: Node, depth: int = _DEPTH) -> bool:
        """Also through wrappers, and past a header that one puts in front of the block."""
        value = object_of(result)
        if value.kind == "binary_expression" and value.children[-1].integer is not None:
            value = value.children[0]
        value = object_of(only_value(self._program, value))
        call = value if isinstance(value, Call) and depth and not value.receiver else None
        wrappers = self._program.calls.definitions(call) if call else []
        results = [inner for wrapper in wrappers for inner in returned(wrapper)]
        return _is_heap(value) or (
            bool(results) and all(self._is_from_heap(inner, depth - 1) for inner in results)
        )

    def _moves_cursor(self, code: Node) -> bool:
        calls = calls_in(code)
        if any(
            call.qualifier == "std" and call.identifier in ("exchange", "align") for call in calls
        ):
            return True
        changes = code.find("assignment_expression", "update_expression")
        targets = [change.children[0] for change in changes if _is_arithmetic(change)]
        is_heap = any(_is_heap(c) or c.identifier.startswith("make_unique") for c in calls)
        if is_heap or any(code.find("new_expression")) or self._gives_raw_memory(code):
            targets += [c.receiver for c in calls if c.receiver and c.identifier in _GROWING]
        return any(map(self._is_lasting, targets))

    def _is_lasting(self, target: Node) -> bool:
        if target.kind != "identifier":
            return target.kind == "field_expression" or any(target.find("field_expression"))
        variable = self._types.variable(target)
        return variable is None or not is_automatic(variable)

    def _arena_of(self, function: Function) -> Arena | None:
        record = self._program.names.class_of(function)
        return self._arena(record) if record else Arena(function.identifier)

    def _arena(self, record: Record) -> Arena | None:
        if self.is_container(record) or listed(record.qualified, self._facts.destroying_arenas):
            return None
        return Arena(record.identifier, record=record)

    def is_container(self, record: Record) -> bool:
        files = self._program.files
        return _destroys_elements(
            record, files.tree_at(record).functions, not files.is_library(record)
        )

    def registers_destructor(self, factory: Function) -> bool:
        """Whether it makes a lambda, or names a template, that runs a destructor."""
        program = self._program
        for code, _ in call_graph.bodies(program, factory, 2):
            deferred = (
                call for found in code.find("lambda_expression") for call in destructor_calls(found)
            )
            if any(deferred):
                return True
            addresses = (node.children[0] for node in code.find("pointer_expression"))
            for name in (*code.find("template_function", "template_type"), *addresses):
                named = program.names.find(whole_name(name)) if is_name(name) else []
                templates = [e for e in named if isinstance(e, Function | Record) and e.generics]
                if any(_can_destroy(t) for t in templates if factory not in t):
                    return True
        return False


def _destroys_elements(record: Record, functions: list[Function], is_own: bool) -> bool:
    """A container, or a pool of one type whose own destructor destroys what is left in it."""
    methods = [f for f in functions if f.owner == record.identifier] if record.generics else []
    own = ("", "value_type", *record.generics)
    destroying = [f for f in methods if any(destroyed_name(c) in own for c in destructor_calls(f))]
    if not (destroying and is_own):
        return bool(destroying)
    reached = [f for f in methods if f.identifier.startswith("~")]
    for function in reached:
        called = {call.identifier for call in calls_in(function)}
        reached += [f for f in methods if f.identifier in called and f not in reached]
    return any(function in reached for function in destroying)


def _can_destroy(template: Function | Record) -> bool:
    """A holder with a virtual destructor destroys what it holds."""
    heads = (name.parent and name.parent.parent for name in template.find("destructor_name"))
    is_virtual = any(
        head and {"virtual", "override"} & set(WORD.findall(head.text)) for head in heads
    )
    return is_virtual or any(destructor_calls(template))


def _is_heap(expression: Node) -> bool:
    return (
        isinstance(expression, Call)
        and not expression.receiver
        and listed(expression.identifier, _HEAP)
    )


def _is_arithmetic(change: Node) -> bool:
    if change.operator != "=":
        return change.operator in ("+=", "-=", "++", "--")
    return any(part.operator in ("+", "-") for part in change.find("binary_expression"))
