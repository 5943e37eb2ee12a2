"""Tests by which a project may keep its own record of the interpreter's shutdown."""

from lintlife.cpp.domains.statics import has_static_storage
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.values import uses
from lintlife.cpp.syntax.constructs import Call, Variable
from lintlife.cpp.syntax.expressions import calls_in
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form
from lintlife.cpp.types.spelling import whole_name

_ATOMIC_WRITES = ("store", "exchange", "test_and_set")


def may_be_flag(file: CppFile, test: Node) -> bool:
    """It reads a static flag that the project sets, or asks a function that is out of sight."""
    if test.kind in ("case_statement", "for_range_loop", "catch_clause", "function_definition"):
        return False
    if any(_is_unread_question(file, call) for call in calls_in(test)):
        return True
    codes = (code for code, _ in call_graph.bodies(file, test, 2))
    names = (
        n for code in codes for n in (code, *code.find("identifier")) if n.kind == "identifier"
    )
    variables = dict.fromkeys(file.types.variable(whole_name(name)) for name in names)
    return any(found and _is_flag(file, found) and _is_set(file, found) for found in variables)


def _is_unread_question(file: CppFile, call: Call) -> bool:
    if call.arguments or call.receiver or call.identifier.lstrip("_").startswith("Py"):
        return False
    return call.identifier not in file.facts.shutdown_checks and not file.calls.definitions(call)


def _is_flag(file: CppFile, variable: Variable) -> bool:
    found = file.types.of_variable(variable)
    is_plain = found.form is Form.PLAIN or "atomic" in found.name
    return is_plain and has_static_storage(variable)


def _is_set(file: CppFile, flag: Variable) -> bool:
    trees, is_complete = file.files.nearest(flag, flag.identifier)
    return not is_complete or any(_is_write(u) for tree in trees for u in uses(file, flag, tree))


def _is_write(use: Node) -> bool:
    outer = use.parent
    if outer and outer.kind == "field_expression":
        return outer.last_name.text in _ATOMIC_WRITES
    return outer is not None and outer.operator == "=" and outer.field("left") == use
