"""Arrays and memory views that wrap a pointer: where they go, and whether they get an owner."""

from lintlife.core.names import listed
from lintlife.cpp.domains.bindings import bindings, implementations
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.values import carriers, is_automatic, is_returned, named_variable, target_of
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import consumer, statement_around
from lintlife.cpp.syntax.nodes import Node

PASSING = (
    *("handle", "object", "reinterpret_steal", "reinterpret_borrow", "steal", "borrow"),
    *("make_tuple", "release", "Py_BuildValue", "PyTuple_Pack", "PyArray_Return"),
)
_STORING = (
    "Py*_SetItem*",
    "Py*_SET_ITEM",
    "Py*_Append",
    "Py*_SetAttr*",
    "Py*_AddObject*",
    "append",
    "setattr",
)
_OWNING_FIELDS = ("base", "obj", "flags")


def constructor_names(file: CppFile) -> dict[str, int]:
    """With the position of the pointer."""
    entries = (entry.rpartition(":") for entry in file.facts.view_constructors)
    return {name: int(index) for name, _, index in entries if index.isdigit()}


def escape_of(file: CppFile, view: Node) -> Node | None:
    """Where the view itself, rather than a copy or a result, is returned or stored."""
    for value in carriers(file, view, PASSING):
        taken, target = consumer(value), target_of(value)
        if taken and isinstance(taken[0], Call) and listed(taken[0].identifier, _STORING):
            return taken[0]
        if is_returned(value) or _is_cast_by_reference(value):
            return statement_around(value)
        if target and not isinstance(target, Variable):
            variable = named_variable(file, target)
            if variable is None or not is_automatic(variable):
                return statement_around(value)
    return None


def _is_cast_by_reference(value: Node) -> bool:
    """nanobind's `cast` copies only under the default policies."""
    call = (access := value.parent) and access.parent
    if not isinstance(call, Call) or call.receiver != value or call.identifier != "cast":
        return False
    return is_returned(call) and any(
        given.last_name.text == "reference" for given in call.arguments[:1]
    )


def is_anchored(file: CppFile, view: Node) -> bool:
    """Whether its function goes on to give the view an owner, or its memory."""
    if (function := function_around(view)) is None:
        return False
    if call_graph.find_call(file, function, file.facts.view_anchors, depth=2):
        return True
    fields = (a.field("left") for a in function.find("assignment_expression"))
    if any(field and _is_owning_field(file, field, view) for field in fields):
        return True
    return any(word.text.endswith("OWNDATA") for word in function.find("identifier"))


def _is_owning_field(file: CppFile, field: Node, view: Node) -> bool:
    """Of the view, or of a buffer's description. Any other structure may have one of that name."""
    if field.kind != "field_expression" or field.last_name.text not in _OWNING_FIELDS:
        return False
    holder = field.children[0]
    if file.types.object_type(holder).name == "Py_buffer":
        return True
    return any(carrier in holder for carrier in carriers(file, view))


def is_exported(file: CppFile, function: Function) -> bool:
    """By a binding, or from a table of methods, getters or slots."""
    bound = (f for binding in bindings(file) for f in implementations(file, binding))
    if function in file.calls.defined(bound):
        return True
    named = file.tree.mentions(function.identifier) if function.identifier.isidentifier() else ()
    return any(
        function_around(word) is None
        and any(n.kind == "initializer_list" for n in word.ancestors())
        for word in named
    )
