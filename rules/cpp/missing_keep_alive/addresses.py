"""Which of a call's objects an expression lies in or points into, and who keeps that address."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.core.names import words_in
from lintlife.cpp.domains.values import is_local, is_member, only_value
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import (
    arguments_of,
    assignments,
    head,
    object_of,
    returned,
    unwrapped,
)
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type, pointee
from lintlife.cpp.types.spelling import is_name

_DEPTH = 3
_INSERTERS = ("push_back", "emplace_back", "insert", "emplace", "push", "push_front")
_POSITIONS = ("data", "c_str")
_ELEMENTS = ("front", "back", "at")
_COUNTING_WORDS = (
    {"incref"},
    {"inc", "ref"},
    {"add", "ref"},
    {"addref"},
    {"retain"},
    {"shared", "from", "this"},
)


class Place(NamedTuple):
    """One of the objects that Python passed, by its position in `keep_alive`'s numbering."""

    position: int
    member: Variable | None = None  # the part of it that is meant


class Kept(NamedTuple):
    place: Place
    trail: Trail
    counted_at: Node | None = None  # a call that may keep the object alive after all


@dataclass
class Frame:
    """One function, with what its parameters and `this` stand for."""

    file: CppFile
    function: Function
    given: dict[Variable, Place]
    instance: Place | None
    depth: int = 0

    # ---- Where an expression is ----

    def lies_in(self, expression: Node) -> Place | None:
        """For an object."""
        node, types = unwrapped(expression), self.file.types
        if node.kind == "pointer_expression":
            return self.points_into(node.children[0]) if node.operator == "*" else None
        if node.kind == "subscript_expression" or (
            isinstance(node, Call) and node.identifier in _ELEMENTS
        ):
            holder = node.receiver if isinstance(node, Call) else node.children[0]
            return self.lies_in(holder) if holder and not types.of(holder).is_indirect else None
        if isinstance(node, Call):
            return self._result_of(node, Form.REFERENCE)
        variable = (
            types.variable(node) if is_name(node) or node.kind == "field_expression" else None
        )
        if variable is None or variable.pointers:
            return None
        if is_member(variable):
            whole = (
                self.either(node.children[0]) if node.kind == "field_expression" else self.instance
            )
            return (
                Place(whole.position, whole.member or variable)
                if whole and not variable.is_reference
                else None
            )
        if variable.is_reference and is_local(variable) and variable.arguments:
            return (
                self.lies_in(variable.arguments[0])
                if variable.arguments[0].stop <= node.start
                else None
            )
        return self.given.get(variable) if variable.is_reference else None

    def points_into(self, expression: Node) -> Place | None:
        """For a pointer."""
        node = unwrapped(expression)
        variable = self.file.types.variable(node) if is_name(node) else None
        if variable and variable.pointers and variable in self.given:
            return self.given[variable]
        if variable and is_local(variable) and self.file.types.of(node).form is Form.POINTER:
            node = only_value(self.file, node)
        if node.kind == "this":
            return self.instance
        if node.kind == "pointer_expression" and node.operator == "&":
            return self.lies_in(node.children[0])
        if not isinstance(node, Call):
            return None
        if node.identifier == "addressof" and node.arguments:
            return self.lies_in(node.arguments[0])
        if node.identifier in _POSITIONS and node.receiver and not self.file.calls.overloads(node):
            return self.lies_in(node.receiver)
        return self._result_of(node, Form.POINTER)

    def either(self, expression: Node) -> Place | None:
        return self.lies_in(expression) or self.points_into(expression)

    def _result_of(self, call: Call, form: Form) -> Place | None:
        for callee in self.file.calls.defined(self.file.calls.overloads(call))[:1]:
            if self.file.types.result_of(callee).form is form and (
                inner := self.enter(call, callee)
            ):
                find = inner.points_into if form is Form.POINTER else inner.lies_in
                return next(filter(None, map(find, returned(callee))), None)
        return None

    def enter(self, invocation: Node, callee: Function) -> Frame | None:
        """None if the callee can reach none of the objects."""
        pairs = zip(callee.parameters, arguments_of(invocation), strict=False)
        places = (
            (p, self.points_into(a) if p.pointers else self.lies_in(a))
            for p, a in pairs
            if p.is_indirect
        )
        given = (
            {parameter: place for parameter, place in places if place}
            if self.depth < _DEPTH
            else {}
        )
        instance = None
        if (
            isinstance(invocation, Call)
            and callee.identifier != callee.owner
            and not callee.is_static
        ):
            instance = self.either(invocation.receiver) if invocation.receiver else self.instance
        is_reached = self.depth < _DEPTH and (given or instance)
        return Frame(self.file, callee, given, instance, self.depth + 1) if is_reached else None

    # ---- Who keeps an address ----

    def kept_by_instance(self, nurse: int | None) -> Iterator[Kept]:
        """What is stored in the object at a position; with None, in the one under construction."""
        counted = next(
            (
                call
                for call in self.function.calls
                if words_in(call.identifier) in _COUNTING_WORDS or _is_incref(call)
            ),
            None,
        )
        for kept in self._stores(nurse):
            if kept.place.position != nurse:
                yield kept._replace(counted_at=kept.counted_at or counted)

    def _stores(self, nurse: int | None) -> Iterator[Kept]:
        file, types = self.file, self.file.types
        for initialiser in self.function.find("field_initializer", lambdas=False):
            yield from self._by_initialiser(initialiser)
        for site, target, value in assignments(self.function, lambdas=False):
            if (place := self.points_into(value)) and (field := self._field_of(target, nurse)):
                if _holds_addresses(types.of_variable(field)):
                    yield _kept(place, site, value, field)
        for call in self.function.calls:
            if call.identifier in _INSERTERS and call.receiver and not file.calls.overloads(call):
                field = self._field_of(call.receiver, nurse)
                for value in (
                    call.arguments if field and _holds_addresses(types.of_variable(field)) else ()
                ):
                    if field and (place := self.points_into(value)):
                        yield _kept(place, call, value, field)
            elif self._is_on(call.receiver, nurse) and any(map(self.either, call.arguments)):
                for callee in file.calls.defined(file.calls.overloads(call)):
                    if file.names.class_of(callee) and (inner := self.enter(call, callee)):
                        yield from _passed_on(call, inner.kept_by_instance(nurse))

    def _is_on(self, holder: Node | None, nurse: int | None) -> bool:
        if holder is None or unwrapped(holder).kind == "this":
            return (self.instance and self.instance.position) == nurse
        return (
            nurse is not None
            and (place := self.either(holder)) is not None
            and place.position == nurse
        )

    def _field_of(self, target: Node, nurse: int | None) -> Variable | None:
        while (target := unwrapped(target)).kind == "subscript_expression":
            target = target.children[0]
        is_access = target.kind == "field_expression"
        field = self.file.types.variable(target) if is_access or is_name(target) else None
        return (
            field
            if field
            and is_member(field)
            and self._is_on(target.children[0] if is_access else None, nurse)
            else None
        )

    def _by_initialiser(self, initialiser: Node) -> Iterator[Kept]:
        file, given = self.file, arguments_of(initialiser)
        owner = file.names.class_of(self.function)
        named = file.names.own_members(owner, initialiser.children[0].text) if owner else []
        field = next((entity for entity in named if isinstance(entity, Variable)), None)
        if field is None:
            yield from self.kept_by_new(initialiser)
        elif given and (place := self._bound_to(field, given[0])):
            yield _kept(place, initialiser, given[0], field)

    def _bound_to(self, field: Variable, value: Node) -> Place | None:
        declared = self.file.types.of_variable(field)
        if declared.form is Form.REFERENCE or declared.name == "std::reference_wrapper":
            return self.lies_in(value)
        return self.points_into(value) if declared.form is Form.POINTER else None

    def kept_by_new(self, made: Node, expected: Type | None = None) -> Iterator[Kept]:
        """What the object that an expression constructs points to."""
        file = self.file
        found = expected if made.kind == "initializer_list" else file.types.constructed(made)
        given = arguments_of(made)
        if found is None or found.record is None or not any(map(self.either, given)):
            return
        types = [file.types.of(argument) for argument in given]
        if file.files.is_library(found.record) or [t.name for t in types] == [found.name]:
            return  # a library's own types are told of their owners in their own ways; or a copy
        if file.calls.methods(found, found.record.identifier):
            for constructor in file.calls.defined(file.calls.constructors(found, types)):
                if inner := self.enter(made, constructor):
                    inner.instance = None
                    yield from _passed_on(made, inner.kept_by_instance(None))
            return
        fields = (member for member in found.record.members if not member.is_static)
        for field, value in zip(fields, given, strict=False):
            if place := self._bound_to(field, value):
                yield _kept(place, made, value, field)


def shares_ownership(file: CppFile, found: Type) -> bool:
    """Whether it has a member that can keep the other object alive."""
    members = (part.type for part in pointee(found, file.facts).parts)
    return any(m.name.endswith("shared_ptr") or file.handles.is_handle(m) for m in members)


def _is_incref(call: Call) -> bool:
    return call.identifier in ("Py_INCREF", "Py_XINCREF", "Py_IncRef", "ref")


def _holds_addresses(field: Type) -> bool:
    return field.form is Form.POINTER or (
        not field.record and any(map(_holds_addresses, field.arguments))
    )


def _kept(place: Place, site: Node, value: Node, field: Variable) -> Kept:
    return Kept(
        place,
        (Step(site, f"keeps the address of `{object_of(value)}`"), Step(field, "does not own it")),
    )


def _passed_on(invocation: Node, found: Iterator[Kept]) -> Iterator[Kept]:
    return (
        kept._replace(trail=(Step(head(invocation), "passes it on"), *kept.trail)) for kept in found
    )
