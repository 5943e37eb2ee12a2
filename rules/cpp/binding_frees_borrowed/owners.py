"""What goes on owning the object to which a function returns a pointer or a reference."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.cpp.domains.deletions import container_of, deletion_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import (
    assigned_to,
    is_automatic,
    is_local,
    is_member,
    named_variable,
    only_value,
    uses,
)
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import returned, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.reader import element_of

_CALL_DEPTH = 3
_ELEMENTS = ("at", "front", "back", "top", "value")
_LISTS = ("std::vector", "std::list", "std::set", "std::deque")
_REMOVERS = ("pop", "pop_back", "pop_front", "erase", "remove", "extract", "clear")
_INSERTERS = ("push_back", "emplace_back", "insert")


class Owner(NamedTuple):
    trail: Trail
    is_static: bool = False
    harm: Harm = Harm.shown()
    variable: Variable | None = None


def pointer_in(result: Type) -> Type | None:
    """The element of a list of pointers, to each of which the binding's policy applies."""
    element = element_of(result.value) if result.value.name in _LISTS else None
    return element if element and element.form is Form.POINTER else None


def owner_of_result(file: CppFile, function: Function, depth: int = 0) -> Owner | None:
    search = _Search(file, depth)
    result = file.types.result_of(function)
    if pointer_in(result):
        return _likeliest(search.of_pointers, returned(function))
    is_pointer = result.form is Form.POINTER
    return _likeliest(search.of_pointer if is_pointer else search.of_object, returned(function))


def _likeliest(search: Callable[[Node], Owner | None], values: Iterable[Node]) -> Owner | None:
    for_each = (_led_by(value, search(value)) for value in values)
    return min(filter(None, for_each), key=lambda owner: not owner.harm, default=None)


def _led_by(value: Node, owner: Owner | None) -> Owner | None:
    return owner and owner._replace(trail=(Step(value, "is not a new object"), *owner.trail))


class _Search(NamedTuple):
    file: CppFile
    depth: int

    def of_pointer(self, expression: Node) -> Owner | None:
        file = self.file
        node = only_value(file, expression)
        if node.kind == "conditional_expression":
            return next(filter(None, map(self.of_pointer, node.children[1:])), None)
        if node.kind == "pointer_expression" and node.operator == "&":
            return self.of_object(node.children[0])
        if isinstance(node, Call):
            if node.identifier == "addressof" and node.arguments:
                return self.of_object(node.arguments[0])
            if node.receiver and node.identifier == "get" and not node.arguments:
                if file.types.of(node.receiver).is_among(file.facts.smart_pointers):
                    return self.of_object(node.receiver)
                if (held := self._container(node.receiver)) and self._has_owning_elements(held):
                    return _owned_by(held)
            if file.calls.overloads(node):
                return self._of_call(node)
        variable = self._container(node)
        return self._of_raw_pointer(variable, node) if variable else None

    def of_pointers(self, expression: Node) -> Owner | None:
        """For a container of them."""
        variable = named_variable(self.file, expression)
        if variable is None or not is_local(variable):
            return self.of_pointer(expression)
        filled = ((access := use.parent) and access.parent for use in uses(self.file, variable))
        calls = (c for c in filled if isinstance(c, Call) and c.identifier in _INSERTERS)
        return _likeliest(self.of_pointer, (a for call in calls for a in call.arguments[-1:]))

    def _container(self, element: Node) -> Variable | None:
        variable = container_of(self.file, element)
        return None if variable is None or is_automatic(variable) else variable

    def _has_owning_elements(self, container: Variable) -> bool:
        element = element_of(self.file.types.of_variable(container))
        return element.is_among(self.file.facts.smart_pointers)

    def of_object(self, expression: Node) -> Owner | None:
        file, node = self.file, unwrapped(expression)
        if node.kind == "pointer_expression" and node.operator == "*":
            inner = node.children[0]
            is_smart = file.types.of(inner).is_among(file.facts.smart_pointers)
            return self.of_object(inner) if is_smart else self.of_pointer(inner)
        if node.kind == "subscript_expression":
            return self.of_object(node.children[0])
        if isinstance(node, Call):
            if node.receiver and node.identifier in _ELEMENTS and not file.calls.definitions(node):
                return self.of_object(node.receiver)
            return self._of_call(node)
        variable = file.types.variable(node)
        if variable is None:
            is_entry = node.kind == "field_expression" and node.last_name.text == "second"
            return Owner((Step(node, "is an entry of a map", Basis.GUESSED),)) if is_entry else None
        if not is_automatic(variable):
            return self._of_lasting(variable, node)
        if is_local(variable) and variable.is_reference:
            source = variable.declaration.field("right") or next(iter(variable.arguments), None)
            return self.of_object(source) if source and node not in source else None
        return None

    def _of_lasting(self, variable: Variable, use: Node) -> Owner | None:
        """A member whose type is a template's parameter, or an alias, may be a reference."""
        types, is_access = self.file.types, use.kind == "field_expression"
        bindings = types.object_type(use.children[0]).bindings if is_access else None
        found = types.of_variable(variable, bindings)
        if found.form is Form.REFERENCE:
            return None
        unseen = Harm.unseen("the member may be a reference to an object that Python has")
        owner = _owned_by(variable)
        return owner._replace(harm=unseen) if found.form is Form.GENERIC else owner

    def _of_call(self, call: Call) -> Owner | None:
        file = self.file
        callees = file.calls.definitions(call) if self.depth < _CALL_DEPTH else []
        owners = [
            owner_of_result(file, callee, self.depth + 1)
            if (result := file.types.result_of(callee)).is_indirect or pointer_in(result)
            else None
            for callee in callees
        ]
        return owners[0] if owners and all(owners) else None

    def _of_raw_pointer(self, variable: Variable, use: Node) -> Owner | None:
        file, function = self.file, function_around(use)
        values = assigned_to(file, variable, function) if function else []
        if any(value.start > use.start for value in values):
            return None  # it is handed over
        removals = (c for c in (function.calls if function else ()) if c.identifier in _REMOVERS)
        if any(c.receiver and file.types.variable(c.receiver) == variable for c in removals):
            return None
        owner = _owned_by(variable)
        if is_member(variable):
            if deletion := deletion_of(file, variable):
                return owner._replace(harm=Harm.shown(Step(deletion, "deletes it too")))
        elif any(v.kind == "new_expression" for v in (*variable.arguments, *values)):
            return owner
        return owner._replace(harm=Harm.unseen("Python may already have a wrapper for the object"))


def _owned_by(variable: Variable) -> Owner:
    if is_member(variable):
        return Owner((Step(variable, "stays with its instance"),), variable=variable)
    return Owner(
        (Step(variable, "stays until the process ends"),), is_static=True, variable=variable
    )
