"""Pointers that are the only way to a new object."""

from typing import NamedTuple

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.cpp.domains.bindings import registrations
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_local, is_parameter, named_variable, only_value, uses
from lintlife.cpp.syntax.constructs import Call, Function, function_around
from lintlife.cpp.syntax.expressions import returned, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type

_CALL_DEPTH = 2
_MOST_CALLING_FILES = 4


class Allocation(NamedTuple):
    type: Type
    trail: Trail

    def via(self, site: Node, label: str) -> "Allocation":
        return self._replace(trail=(Step(site, label), *self.trail))

    def harm(self, file: CppFile) -> Harm:
        """Whether no other code can come to own the object."""
        for base in self.type.lineage():
            if base.record is None and not base.is_among(file.facts.memory_owners):
                where = "a template's parameter" if base.form is Form.GENERIC else "out of sight"
                what = "its class" if base == self.type else f"its base `{base.short_name}`"
                return Harm.unseen(f"{what} is {where}, and may count its own references")
            if base.record and (escape := _escape_of_this(file, base)):
                return Harm.unseen("the object may give itself an owner", Step(escape, "here"))
        registration = next(registrations(file, self.type), None)
        if registration is None:
            is_special = bool(file.files.anywhere("PYBIND11_DECLARE_HOLDER_TYPE"))
        else:
            words = {word.text for word in registration.options}
            is_special = registration.own_holder is not None or "intrusive_ptr" in words
        return Harm.unseen("its holder may count references") if is_special else Harm.shown()


def _escape_of_this(file: CppFile, made: Type) -> Node | None:
    """A `this` that one of its methods passes on or stores, or a constructor out of sight."""
    for constructor in file.calls.methods(made, made.short_name):
        defined = file.calls.defined([constructor])
        if not defined and not constructor.child("default_method_clause"):
            return constructor.name
    methods = file.calls.defined(file.calls.methods(made, made.short_name))
    for code in filter(None, (made.record, *methods)):
        for word in code.find("this"):
            if (outer := word.parent) and outer.kind in ("argument_list", "assignment_expression"):
                return word
    return None


def allocation_in(file: CppFile, pointer: Node, depth: int = 0) -> Allocation | None:
    variable = named_variable(file, pointer)
    if variable and is_local(variable):
        others = (use for use in uses(file, variable) if use not in pointer)
        if not all((outer := use.parent) and outer.kind == "field_expression" for use in others):
            return None
    node = only_value(file, pointer)
    if node.kind == "new_expression" and not node.field("placement"):
        return Allocation(file.types.read(node.field("type")), (Step(node, "makes the object"),))
    if not isinstance(node, Call):
        return None
    if node.identifier == "release" and node.receiver:
        holder = file.types.of(node.receiver)
        if holder.name == "std::unique_ptr" and holder.arguments:
            return Allocation(holder.arguments[0], (Step(node, "gives the object up"),))
    callees = file.calls.definitions(node) if depth < _CALL_DEPTH else []
    found = [result_of(file, callee, depth + 1) for callee in callees]
    return found[0].via(node, "returns a new object") if all(found) and found and found[0] else None


def result_of(file: CppFile, function: Function, depth: int = 0) -> Allocation | None:
    if file.types.result_of(function).form is not Form.POINTER:
        return None
    values = (value for value in returned(function) if unwrapped(value).integer != 0)
    return next(filter(None, (allocation_in(file, value, depth) for value in values)), None)


def given_by_caller(file: CppFile, pointer: Node) -> Allocation | None:
    """For the parameter of a helper that does nothing else with it."""
    parameter, helper = named_variable(file, pointer), function_around(pointer)
    if not (parameter and parameter.pointers and is_parameter(parameter) and helper):
        return None
    if helper.is_lambda or not helper.body or len(helper.body.children) > 1:
        return None
    if parameter not in helper.parameters or len(list(uses(file, parameter))) > 1:
        return None
    index, name = helper.parameters.index(parameter), helper.identifier
    for path in file.files.anywhere(name, "new")[:_MOST_CALLING_FILES]:
        for call in file.files.tree(path).calls_to(name):
            for argument in call.arguments[index : index + 1]:
                found = allocation_in(file, argument, _CALL_DEPTH)
                if found and helper.locate() in (f.locate() for f in file.calls.definitions(call)):
                    return found.via(call.name, "passes a new object")
    return None
