"""Which of a call's objects an expression lies in or points into."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lintlife.cpp.domains.deletions import deletion_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Constants
from lintlife.cpp.paths.feasibility import constants_passed, path_to
from lintlife.cpp.paths.values import assigned_to, is_local, is_member, named_variable, only_value
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import arguments_of, returned, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.spelling import is_name

DEPTH = 3
NEW = -1  # the position of an object that is being made
_POSITIONS = ("data", "mutable_data", "c_str", "begin", "cbegin", "end", "cend", "find")
_ELEMENTS = ("front", "back", "at")


class Place(NamedTuple):
    """One of the objects that Python passed, by its position in `keep_alive`'s numbering."""

    position: int
    member: Variable | None = None  # the part of it that is meant
    is_share: bool = False  # a `shared_ptr` to it, rather than its address


@dataclass
class Frame:
    """One function, with what its variables and `this` stand for."""

    file: CppFile
    function: Function
    given: dict[Variable, Place]
    instance: Place | None
    depth: int = 0
    constants: Constants = NO_CONSTANTS

    def can_run(self, node: Node) -> bool:
        return not self.constants or path_to(self.file, node, self.constants) is not None

    def lies_in(self, expression: Node) -> Place | None:
        """For an object."""
        node, types = unwrapped(expression), self.file.types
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
        node, file = unwrapped(expression), self.file
        if node.kind == "this":
            return self.instance
        if node.kind == "pointer_expression":
            return self.lies_in(node.children[0]) if node.operator == "&" else None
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
        variable = named_variable(self.file, expression)
        place = self.given.get(variable) if variable else None
        return place if place and place.is_share else None

    def reaches(self, expression: Node) -> bool:
        return bool(self.either(expression) or self.share_of(expression))

    def enter(self, invocation: Node, callee: Function) -> Frame | None:
        """None if the callee can reach none of the objects."""
        if self.depth >= DEPTH:
            return None
        given = dict(self._passed(invocation, callee))
        instance = None
        if isinstance(invocation, Call) and callee.identifier != callee.owner:
            if self.file.calls.has_instance(callee):
                receiver = invocation.receiver
                instance = self.either(receiver) if receiver else self.instance
        if not (given or instance):
            return None
        constants = constants_passed(self.file, invocation, callee, self.constants)
        return Frame(self.file, callee, given, instance, self.depth + 1, constants)

    def _passed(self, invocation: Node, callee: Function) -> Iterator[tuple[Variable, Place]]:
        for parameter, argument in zip(callee.parameters, arguments_of(invocation), strict=False):
            if is_shared_pointer(self.file.types.of_variable(parameter)):
                place = self.share_of(argument)
            elif parameter.pointers or is_iterator(parameter):
                place = self.points_into(argument) or self._held_iterator(argument)
            elif parameter.is_reference:
                place = self._without_conversion(parameter, argument)
            else:
                place = self.either(argument) if is_view(self.file, parameter) else None
            if place:
                yield parameter, place

    def _without_conversion(self, parameter: Variable, argument: Node) -> Place | None:
        """A reference to an iterator or a view stands for what that points into."""
        is_handle = is_iterator(parameter) or is_view(self.file, parameter)
        return self.either(argument) if is_handle else self.lies_in(argument)

    def _held_iterator(self, expression: Node) -> Place | None:
        variable = self.file.types.variable(expression) if is_name(expression) else None
        return self.given.get(variable) if variable and is_iterator(variable) else None

    def _part(self, access: Node, member: Variable) -> Place | None:
        is_own = access.kind != "field_expression"
        whole = self.instance if is_own else self.either(access.children[0])
        return Place(whole.position, whole.member or member) if whole else None

    def _owner(self, pointer: Node) -> Place | None:
        """Where a smart pointer lies, if it is the only owner of its object."""
        found = self.file.types.of(pointer)
        is_sole = found.is_among(self.file.facts.smart_pointers) and "shared" not in found.name
        return self.lies_in(pointer) if is_sole else None

    def _of_call(self, call: Call) -> Place | None:
        if call.identifier == "addressof" and call.arguments:
            return self.lies_in(call.arguments[0])
        if call.receiver and not self.file.calls.overloads(call):
            if call.identifier == "get":
                return self._owner(call.receiver)
            is_position = call.identifier in _POSITIONS
            return self.lies_in(call.receiver) if is_position else None
        return self._result_of(call, Form.POINTER)

    def _of_local(self, variable: Variable, use: Node) -> Place | None:
        """Only if all that it was given before points into one object."""
        values = [*variable.arguments, *assigned_to(self.file, variable, self.function)]
        earlier = (v for v in values if v.stop <= use.start and v.integer != 0)
        places = [self.points_into(value) for value in earlier]
        is_agreed = len({place and place.position for place in places}) == 1
        return places[0] if is_agreed else None

    def _of_buffer(self, access: Node) -> Place | None:
        """`array.request().ptr`"""
        request = only_value(self.file, access.children[0])
        if access.last_name.text == "ptr" and isinstance(request, Call) and request.receiver:
            return self.lies_in(request.receiver) if request.identifier == "request" else None
        return None

    def _result_of(self, call: Call, form: Form) -> Place | None:
        declared = self.file.calls.overloads(call)
        for callee in (self.file.calls.defined(declared) or _overrides(self.file, declared))[:1]:
            if self.file.types.result_of(callee).form is form and (
                inner := self.enter(call, callee)
            ):
                find = inner.points_into if form is Form.POINTER else inner.lies_in
                return next(filter(None, map(find, filter(inner.can_run, returned(callee)))), None)
        return None


def _overrides(file: CppFile, declared: list[Function]) -> list[Function]:
    """Of a method with no body: the one implementation in its file, if there is just one."""
    found = []
    for method in declared[:1]:
        if base := file.names.class_of(method):
            for other in file.files.tree_at(method).functions:
                is_alike = other.identifier == method.identifier
                if is_alike and (record := file.names.class_of(other)) and record != base:
                    if any(t.record == base for t in file.types.of_record(record).lineage()):
                        found += file.calls.defined([other])
    return found if len(found) == 1 else []


def is_iterator(variable: Variable) -> bool:
    """One of a container's own, such as `std::vector<T>::const_iterator`."""
    written = variable.type
    return written is not None and written.last_name.text in ("iterator", "const_iterator")


def is_view(file: CppFile, variable: Variable) -> bool:
    return file.types.of_variable(variable).value.is_among(file.facts.view_types)


def is_shared_pointer(found: Type) -> bool:
    return found.value.name == "std::shared_ptr"
