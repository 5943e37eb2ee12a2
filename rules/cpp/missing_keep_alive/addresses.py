"""Which of a call's objects an expression lies in or points into."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple, Self

from lintlife.cpp.domains.deletions import deletion_of
from lintlife.cpp.domains.handles import Handles
from lintlife.cpp.domains.ownership import Owns
from lintlife.cpp.paths.frames import Frame
from lintlife.cpp.paths.values import assigned_to, is_local, is_member, named_variable, only_value
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import arguments_of, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.reader import element_of
from lintlife.cpp.types.spelling import is_name

DEPTH = 5
NEW = -1  # the position of an object that is being made
_POSITIONS = ("data", "mutable_data", "c_str", "begin", "cbegin", "end", "cend", "find")
_ELEMENTS = ("front", "back", "at")


class Place(NamedTuple):
    """One of the objects that Python passed, by its position in `keep_alive`'s numbering."""

    position: int
    member: Variable | None = None  # the part of it that is meant
    is_share: bool = False  # a `shared_ptr` to it, rather than its address
    is_element: bool = False  # an object in it, where it is a list


class Addresses(Frame):
    """With the objects that its parameters and `this` stand for."""

    def __init__(self, program: Program, function: Function) -> None:
        super().__init__(program, function)
        self.given: dict[Variable, Place] = {}
        self.instance: Place | None = None

    def with_new(self, variable: Variable) -> Self:
        """The same, for a local that holds the object which is being made."""
        other = copy(self)
        other.given = {**self.given, variable: Place(NEW)}
        return other

    def lies_in(self, expression: Node) -> Place | None:
        """For an object."""
        node, types = unwrapped(expression), self.program.types
        if node.kind == "pointer_expression":
            inner = node.children[0]
            return self.points_into(inner) or self._owner(inner) if node.operator == "*" else None
        if node.kind == "subscript_expression" or (
            isinstance(node, Call) and node.identifier in _ELEMENTS
        ):
            holder = node.receiver if isinstance(node, Call) else node.children[0]
            return self.lies_in(holder) if holder and not types.of(holder).is_indirect else None
        if isinstance(node, Call):
            return self._result_of(node, Form.REFERENCE)
        is_access = node.kind == "field_expression"
        variable = types.variable(node) if is_access or is_name(node) else None
        if variable is None:
            is_entry = is_access and node.last_name.text == "second"
            return self.either(node.children[0]) if is_entry else None
        if variable.pointers:
            return None
        if is_member(variable):
            return None if variable.is_reference else self._part(node, variable)
        if variable.is_reference and is_local(variable):
            source = variable.declaration.field("right") or next(iter(variable.arguments), None)
            return self.lies_in(source) if source and source.stop <= node.start else None
        place = self.given.get(variable)
        return None if place and place.is_share else place

    def points_into(self, expression: Node) -> Place | None:
        """For a pointer or an iterator."""
        node, file = unwrapped(expression), self.program
        if node.kind == "this":
            return self.instance
        if node.kind == "pointer_expression":
            return self.lies_in(node.children[0]) if node.operator == "&" else None
        if holder := _container_of(file, node):
            return self.listed_in(holder)
        if isinstance(node, Call):
            return self._of_call(node)
        is_access = node.kind == "field_expression"
        variable = file.types.variable(node) if is_access or is_name(node) else None
        if variable is None:
            return self._of_buffer(node) if is_access else None
        if variable in self.given:
            return self.given[variable] if variable.pointers else None
        if is_member(variable):
            part = self._part(node, variable) if variable.pointers else None
            return part if part and deletion_of(file, variable) else None
        if is_local(variable) and not file.types.of(node).record:
            return self._of_local(variable, node)
        return None

    def either(self, expression: Node) -> Place | None:
        return self.lies_in(expression) or self.points_into(expression)

    def share_of(self, expression: Node) -> Place | None:
        variable = named_variable(self.program, expression)
        place = self.given.get(variable) if variable else None
        return place if place and place.is_share else None

    def reaches(self, expression: Node) -> bool:
        if isinstance(closure := unwrapped(expression), Function):
            return any(self.captured_by(closure))
        return bool(self.either(expression) or self.share_of(expression))

    def captured_by(self, closure: Function) -> Iterator[tuple[Node, Place]]:
        """The addresses in a closure. One that also owns a Python object may keep its own alive."""
        program = self.program
        if (
            owned := program.once(Handles).of(program.types.of(closure))
        ) is None or owned.what is not Owns.REFERENCE:
            for name, value, is_copy in program.types.captures(closure):
                if place := self.points_into(value) if is_copy else self.lies_in(value):
                    yield name, place

    def listed_in(self, expression: Node) -> Place | None:
        """For a container of pointers, into which Python's list was converted."""
        variable = named_variable(self.program, only_value(self.program, expression))
        place = self.given.get(variable) if variable else None
        is_list = variable and place and pointers_in(self.program, self.type_of(variable))
        return place._replace(is_element=True) if place and is_list else None

    def enter(self, invocation: Node, callee: Function) -> Self | None:
        """None if the callee can reach none of the objects."""
        inner = super().enter(invocation, callee) if len(self.route) < DEPTH else None
        if inner is None:
            return None
        inner.given = dict(self._passed(invocation, callee))
        if isinstance(invocation, Call) and callee.identifier != callee.owner:
            if self.program.calls.has_instance(callee):
                receiver = invocation.receiver
                inner.instance = self.either(receiver) if receiver else self.instance
        return inner if inner.given or inner.instance else None

    def _passed(self, invocation: Node, callee: Function) -> Iterator[tuple[Variable, Place]]:
        for parameter, argument in zip(callee.parameters, arguments_of(invocation), strict=False):
            if is_shared_pointer(declared := self.program.types.of_variable(parameter)):
                place = self.share_of(argument)
            elif pointers_in(self.program, declared) and (listed := self.listed_in(argument)):
                place = listed._replace(is_element=False)
            elif parameter.pointers or is_iterator(parameter):
                place = self.points_into(argument) or self._held_iterator(argument)
            elif parameter.is_reference:
                place = self._without_conversion(parameter, argument)
            else:
                place = self.either(argument) if is_view(self.program, parameter) else None
            if place:
                yield parameter, place

    def _without_conversion(self, parameter: Variable, argument: Node) -> Place | None:
        """A reference to an iterator or a view stands for what that points into."""
        is_handle = is_iterator(parameter) or is_view(self.program, parameter)
        return self.either(argument) if is_handle else self.lies_in(argument)

    def _held_iterator(self, expression: Node) -> Place | None:
        variable = self.program.types.variable(expression) if is_name(expression) else None
        return self.given.get(variable) if variable and is_iterator(variable) else None

    def _part(self, access: Node, member: Variable) -> Place | None:
        is_own = access.kind != "field_expression"
        whole = self.instance if is_own else self.either(access.children[0])
        return Place(whole.position, whole.member or member) if whole else None

    def _owner(self, pointer: Node) -> Place | None:
        """Where a smart pointer lies, if it is the only owner of its object."""
        found = self.program.types.of(pointer)
        is_sole = found.is_among(self.program.facts.smart_pointers) and "shared" not in found.name
        return self.lies_in(pointer) if is_sole else None

    def _of_call(self, call: Call) -> Place | None:
        if call.identifier == "addressof" and call.arguments:
            return self.lies_in(call.arguments[0])
        if call.receiver and not self.program.calls.overloads(call):
            if call.identifier == "get":
                return self._owner(call.receiver)
            is_position = call.identifier in _POSITIONS
            return self.lies_in(call.receiver) if is_position else None
        return self._result_of(call, Form.POINTER)

    def _of_local(self, variable: Variable, use: Node) -> Place | None:
        """Only if all that it was given before points into one object."""
        values = [*variable.arguments, *assigned_to(self.program, variable, self.function)]
        earlier = (v for v in values if v.stop <= use.start and v.integer != 0)
        places = [self.points_into(value) for value in earlier]
        is_agreed = len({place and place.position for place in places}) == 1
        return places[0] if is_agreed else None

    def _of_buffer(self, access: Node) -> Place | None:
        """`array.request().ptr`"""
        request = only_value(self.program, access.children[0])
        if access.last_name.text == "ptr" and isinstance(request, Call) and request.receiver:
            return self.lies_in(request.receiver) if request.identifier == "request" else None
        return None

    def _result_of(self, call: Call, form: Form) -> Place | None:
        declared = self.program.calls.overloads(call)
        callees = self.program.calls.defined(declared)
        if (
            not callees
            and len(overrides := [f for m in declared[:1] for f in self.program.calls.overrides(m)])
            == 1
        ):
            callees = overrides
        for callee in callees[:1]:
            if self.program.types.result_of(callee).form is form and (
                inner := self.enter(call, callee)
            ):
                find = inner.points_into if form is Form.POINTER else inner.lies_in
                return next(filter(None, map(find, inner.results)), None)
        return None


def _container_of(program: Program, element: Node) -> Node | None:
    """Of `items[0]`, `items.at(0)`, or the variable of a loop over `items`."""
    if element.kind == "subscript_expression":
        return element.children[0]
    if isinstance(element, Call):
        is_access = element.identifier in _ELEMENTS and not program.calls.overloads(element)
        return element.receiver if is_access else None
    variable = named_variable(program, element)
    return variable.declaration.field("right") if variable and is_local(variable) else None


def is_iterator(variable: Variable) -> bool:
    """One of a container's own, such as `std::vector<T>::const_iterator`."""
    written = variable.type
    return written is not None and written.last_name.text in ("iterator", "const_iterator")


def pointers_in(program: Program, container: Type) -> Type | None:
    """The class, if it is a standard container of raw pointers to one."""
    if not container.value.is_among(program.facts.converted_types):
        return None
    element = element_of(container.value)
    is_instance = element.form is Form.POINTER and element.arguments[0].form is not Form.PLAIN
    return element if is_instance else None


def is_view(file: Program, variable: Variable) -> bool:
    return file.types.of_variable(variable).value.is_among(file.facts.view_types)


def is_shared_pointer(found: Type) -> bool:
    return found.value.name == "std::shared_ptr"
