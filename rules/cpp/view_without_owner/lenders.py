"""Views that take no owner, over the memory of an object that Python may free."""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.names import words_in
from lintlife.cpp.domains.deletions import deletion_of
from lintlife.cpp.domains.views import is_anchored, is_exported
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.values import is_member, is_parameter, only_value
from lintlife.cpp.syntax.constructs import Call, Variable, function_around
from lintlife.cpp.syntax.expressions import assignments, object_of
from lintlife.cpp.syntax.nodes import Node

from .memory import buffer_contents

_ACCESSORS = ("data", "mutable_data", "c_str", "get", "front", "begin", "request")
_FREEING_WORDS = {"free", "dealloc", "destroy", "delete", "del", "release", "close", "munmap"}
_COUNTING_CALLS = ("Py_INCREF", "Py_XINCREF", "Py_NewRef", "inc_ref", "incref", "keep_alive_impl")


def lender_of(file: CppFile, data: Node) -> Node | None:
    """The parameter or member whose storage a pointer is read from."""
    node, is_part = object_of(data), False
    variable = file.types.variable(node)
    if variable and file.types.of_variable(variable).name == "Py_buffer":
        contents = buffer_contents(file, variable)
        return lender_of(file, contents[-1]) if contents and contents[-1] != data else None
    while True:
        node = object_of(only_value(file, node))
        if isinstance(node, Call):
            inner = node.receiver if _gives_storage(file, node) else None
        else:
            inner = node.field("argument")
        if inner is None:
            break
        node, is_part = object_of(inner), is_part or node.kind != "subscript_expression"
    variable = file.types.variable(node)
    if node.kind == "this" or (variable and is_member(variable)):
        return node
    return node if is_part and variable and is_parameter(variable) else None


def is_freed_with_lender(file: CppFile, data: Node) -> Harm:
    """Memory behind a raw pointer may be another's, unless something frees a pointer on the way."""
    pointers = [link for link in _members_on_the_way(file, data) if link.pointers]
    if not pointers or any(_is_freed(file, pointer) for pointer in pointers):
        return Harm.shown()
    step = Step(pointers[0], "may point to memory that outlives the object")
    return Harm.unseen("nothing is seen to free the memory with its owner", step)


def _members_on_the_way(file: CppFile, data: Node) -> Iterator[Variable]:
    node: Node | None = data
    while node:
        node = object_of(only_value(file, object_of(node)))
        if (variable := file.types.variable(node)) and is_member(variable):
            yield variable
        node = node.receiver if isinstance(node, Call) else node.field("argument")


def _is_freed(file: CppFile, pointer: Variable) -> bool:
    """By a destructor, or by a call that is named for freeing, or lies in a function that is."""
    for word in file.tree.mentions(pointer.identifier):
        call = next((n for n in word.ancestors() if isinstance(n, Call)), None)
        if call and (function := function_around(call)):
            is_freeing = _FREEING_WORDS & (
                words_in(call.identifier) | words_in(function.identifier)
            )
            if is_freeing and pointer in map(file.types.variable, call.arguments):
                return True
    return deletion_of(file, pointer) is not None


def _gives_storage(file: CppFile, call: Call) -> bool:
    """An accessor by its name, or a method that only returns a member."""
    if call.identifier in _ACCESSORS:
        return True
    methods = file.calls.definitions(call) if call.receiver else []
    bodies = [method.body.children for method in methods if method.body]
    return bool(bodies) and all(len(b) == 1 and _returns_member(file, b[0]) for b in bodies)


def _returns_member(file: CppFile, statement: Node) -> bool:
    if statement.kind != "return_statement" or not statement.children:
        return False
    node = object_of(statement.children[0])
    while isinstance(node, Call) and node.identifier in _ACCESSORS and node.receiver:
        node = object_of(node.receiver)
    variable = file.types.variable(node)
    return variable is not None and is_member(variable)


def stays_unowned(file: CppFile, view: Node) -> Harm | None:
    """None if the function goes on to give the view an owner, or its memory."""
    function = function_around(view)
    if function is None or is_anchored(file, view):
        return None
    if counted := call_graph.find_call(file, function, _COUNTING_CALLS, depth=0):
        return Harm.unseen("a count may keep the owner", Step(counted.node, "counts a reference"))
    cleared = (a.target for a in assignments(function) if a.value.integer == 0)
    if any(target.start > view.start and target.kind == "field_expression" for target in cleared):
        return Harm.unseen("the owner may hand its memory over")
    if not is_exported(file, function):
        return Harm.unseen("the function's caller may tie the view to its owner")
    return Harm.shown()
