"""Variables in static or thread storage."""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Site
from lintlife.cpp.paths.values import is_member, is_same, uses
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around, variables_of
from lintlife.cpp.syntax.expressions import consumer, outermost, unwrapped
from lintlife.cpp.syntax.nodes import Node, Stretch
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.program import Program

STORAGE_WORDS = ("static", "thread_local", "__thread", "_Thread_local")
_READERS = ("has_value", "value", "defined", "get", "ptr", "size", "empty", "count", "attr")


def defined_statics(program: Program) -> list[Variable]:
    """Those that the file defines, through macros too. Constant expressions are left out."""
    tree = program.tree
    found = [
        v for d in tree.declarations if d.kind == "declaration" for v in _variables(program, d)
    ]
    for keyword in (k for word in STORAGE_WORDS if word in tree.words for k in tree.mentions(word)):
        declaration = (specifier := keyword.parent) and specifier.parent
        if declaration and declaration.kind in ("declaration", "field_declaration"):
            found += _variables(program, declaration)
    return sorted(filter(_is_definition, dict.fromkeys(found)), key=lambda v: v.start)


def _variables(program: Program, declaration: Node) -> Iterator[Variable]:
    """Only what `a` is tells `T x(a);` from a prototype."""
    for variable in variables_of(declaration, in_function=declaration.kind == "declaration"):
        is_ambiguous = variable.initializer and variable.initializer.kind == "parameter_list"
        if not is_ambiguous or function_around(variable) or _has_value(program, variable):
            yield variable


def _has_value(program: Program, variable: Variable) -> bool:
    return any(program.types.variable(given) for given in variable.arguments)


def _is_definition(variable: Variable) -> bool:
    specifiers = variable.specifiers
    if variable.declaration.kind == "field_declaration":
        return "inline" in specifiers and "constexpr" not in specifiers
    return "constexpr" not in specifiers and (
        "extern" not in specifiers or bool(variable.initializer)
    )


def definition_of(program: Program, static: Variable) -> Variable:
    """Of a static member or an `extern` variable, if the project has one."""
    if _is_definition(static):
        return static
    files, word = program.files, static.identifier
    for tree in (program.tree, *map(files.tree, files.anywhere(word))):
        for other in (v for v in tree.variables if v.identifier == word and _is_definition(v)):
            if is_same(program, other, static):
                return other
    return static


def is_thread_local(variable: Variable) -> bool:
    return not variable.specifiers.isdisjoint(STORAGE_WORDS[1:])


def has_static_storage(variable: Variable) -> bool:
    return variable.is_static or not (is_member(variable) or function_around(variable))


def doubt_about_storage(variable: Variable) -> Harm:
    """The block after an unknown `MACRO(...)` may be a namespace, or the body of a function."""
    block = next((n for n in variable.ancestors() if n.kind == "compound_statement"), None)
    if (
        block
        and not variable.is_static
        and variable.prepared.text[: block.start].rstrip()[-1:] == ")"
    ):
        return Harm.unseen("an unknown macro may make it a function's local")
    return Harm.shown()


def stored_type(program: Program, variable: Variable, declared: Type) -> Type:
    """A reference that is bound to a temporary keeps it, and destroys it in the end."""
    for given in variable.arguments[:1] if declared.form is Form.REFERENCE else ():
        if isinstance(call := unwrapped(given), Call) and program.types.constructed(call):
            return declared.value
    return declared


def site_of(variable: Variable) -> Site:
    """Its name, or the use of the macro that declares it."""
    prepared = variable.prepared
    use = prepared.use_at(variable.start)
    is_declared = use and (variable.macro or prepared.supplier(variable.declaration.start) is use)
    return Stretch(variable, use.start, use.stop) if use and is_declared else variable


def is_only_read(program: Program, variable: Variable) -> bool:
    """Whether it keeps its first value: nothing changes it, or gets the means to."""
    if "const" in variable.specifiers:
        return True
    is_shared = not function_around(variable) and any(
        path != variable.prepared.path for path in program.files.anywhere(variable.identifier)
    )
    return not is_shared and all(_is_read(program, use) for use in uses(program, variable))


def _is_read(program: Program, use: Node) -> bool:
    use = outermost(use)
    parent = use.parent
    if parent is None or consumer(use):
        return False
    if parent.kind == "field_expression" and isinstance(call := parent.parent, Call):
        declared = program.calls.overloads(call)
        return all(map(_is_const, declared)) if declared else call.identifier in _READERS
    if parent.kind == "pointer_expression" and parent.operator == "*":
        return _is_read(program, parent)
    if parent.kind == "return_statement" and (function := function_around(parent)):
        return not function.result or not program.types.result_of(function).is_indirect
    return parent.kind in (
        "call_expression",
        "condition_clause",
        "unary_expression",
        "binary_expression",
    )


def _is_const(method: Function) -> bool:
    signatures = method.find("function_declarator")
    return any(signature.child("type_qualifier") for signature in signatures)
