"""The values that a static, or a member of one, is given."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_lent, is_member, uses
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import (
    arguments_of,
    consumer,
    outermost,
    returned,
    statement_around,
)
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree

_STORING_METHODS = (
    *("push_back", "emplace_back", "push", "insert", "insert_or_assign", "emplace"),
    *("try_emplace", "assign", "reset", "store", "set"),
)
_COUNTING_CALLS = ("inc_ref", "Py_INCREF", "Py_XINCREF", "Py_IncRef")


class Slot(NamedTuple):
    """A variable or member, with all that is seen done to it."""

    values: list[Node]
    is_open: bool  # code that was not read may store others
    leak: Node | None  # takes an extra reference after a store


def slot_of(file: CppFile, variable: Variable) -> Slot:
    constructors = _constructors(file, variable)
    values = [*variable.arguments, *_initial_values(variable, constructors)]
    trees, is_open = _trees(file, variable, constructors)
    if (outer := variable.declaration.parent) and outer.kind == "template_declaration":
        is_open = True  # the uses of a variable template are not resolved
    is_handle = _is_library_handle(file, variable)
    leak = _leak_in_initialiser(variable)
    for use in (use for tree in trees for use in uses(file, variable, tree)):
        if stored := _stored_through(use, is_handle):
            values += stored
        elif is_handle and (count := _extra_reference(use, values)):
            leak = count
        else:
            is_open = is_open or _lends(file, use, is_handle)
    return Slot(values, is_open and "const" not in variable.specifiers, leak)


def _is_library_handle(file: CppFile, variable: Variable) -> bool:
    found = file.types.of_variable(variable).value
    return any(base.is_among(file.facts.handle_types) for base in found.lineage())


def _constructors(file: CppFile, variable: Variable) -> list[Function]:
    record = file.names.class_of(variable) if is_member(variable) else None
    if record is None:
        return []
    return file.calls.defined(file.calls.methods(file.types.of_record(record), record.identifier))


def _initial_values(member: Variable, constructors: list[Function]) -> Iterator[Node]:
    for initialiser in (n for f in constructors for n in f.find("field_initializer")):
        if initialiser.children[0].text == member.identifier:
            yield from arguments_of(initialiser)


def _trees(
    file: CppFile, variable: Variable, constructors: list[Function]
) -> tuple[list[Tree], bool]:
    """Those that can name it, and whether there are too many to read."""
    near = [file.tree, *map(file.files.tree_at, (variable, *constructors))]
    is_private = function_around(variable) or (
        "static" in variable.specifiers and not file.is_header
    )
    far, is_complete = (
        ([], True) if is_private else file.files.nearest(variable, variable.identifier)
    )
    return list(dict.fromkeys((*near, *far))), not is_complete


def _stored_through(use: Node, is_handle: bool) -> list[Node]:
    """A subscript or method of a handle changes the Python object, and not the handle."""
    outer = use.parent
    while outer and not is_handle and outer.kind in ("subscript_expression", "pointer_expression"):
        use, outer = outer, outer.parent
    if outer and outer.operator == "=" and outer.field("left") == use:
        return outer.fields("right")
    call = outer and outer.parent
    if not isinstance(call, Call) or is_handle:
        return []
    if call.receiver == use and call.identifier in _STORING_METHODS:
        return call.arguments[-1:]
    is_replaced = call.identifier in ("Py_SETREF", "Py_XSETREF") and call.arguments[:1] == [use]
    return call.arguments[1:] if is_replaced else []


def _extra_reference(use: Node, stored: list[Node]) -> Node | None:
    """A statement that only counts, after a store in a function that hands no pointer out."""
    statement, function = statement_around(use), function_around(use)
    call = statement.child()
    if function is None or statement.kind != "expression_statement" or not isinstance(call, Call):
        return None
    is_after_store = any(value in function and value.start < use.start for value in stored)
    is_handed_out = function.result_pointers and any(
        use.last_name.text in value.words for value in returned(function)
    )
    is_count = call.identifier in _COUNTING_CALLS
    return call if is_count and is_after_store and not is_handed_out else None


def _leak_in_initialiser(variable: Variable) -> Node | None:
    statements = (s for given in variable.arguments for s in given.find("expression_statement"))
    calls = (statement.child() for statement in statements)
    return next((c for c in calls if isinstance(c, Call) and c.identifier == "inc_ref"), None)


def _lends(file: CppFile, use: Node, is_handle: bool) -> bool:
    """Whether it gives other code the means to store into the variable."""
    use = outermost(use)
    if (outer := use.parent) is None:
        return False
    if outer.kind == "conditional_expression":
        return _lends(file, outer, is_handle)
    if outer.kind == "return_statement" and (function := function_around(outer)):
        qualifiers = (*function.children, *(function.result or function).children)
        is_constant = any(qualifier.text == "const" for qualifier in qualifiers)
        return file.types.result_of(function).is_indirect and not is_constant
    is_read = outer.kind in ("condition_clause", "unary_expression", "binary_expression")
    return is_lent(file, use) or not (is_handle or is_read or consumer(use))
