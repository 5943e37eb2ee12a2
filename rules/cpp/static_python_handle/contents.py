"""What a static is known to hold."""

from lintlife.core.names import listed
from lintlife.cpp.domains.statics import is_only_read
from lintlife.cpp.domains.values import assigned_to
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Call, Variable
from lintlife.cpp.syntax.expressions import calls_in, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type


def holds_nothing_mortal(file: CppFile, variable: Variable) -> bool:
    """It starts empty or with an immortal object, and stays so."""
    if variable.arguments:
        return all(_is_immortal(file, given) for given in variable.arguments) and is_only_read(
            file, variable
        )
    found = file.types.of_variable(variable)
    members = found.record.members if found.record else []
    is_filled = any(
        m.arguments and file.types.of_variable(m).form is not Form.PLAIN for m in members
    )
    return "const" in variable.specifiers and not is_filled and not file.calls.definitions(variable)


def _is_immortal(file: CppFile, value: Node) -> bool:
    value, facts = unwrapped(value), file.facts
    if not isinstance(value, Call):
        return listed(value.text, facts.immortal_objects)
    if file.types.of(value).is_among(facts.immortal_handle_types):
        return True
    only_wraps = (
        listed(value.identifier, facts.typed_by_argument) or value.identifier == "Py_NewRef"
    )
    return only_wraps and len(value.arguments) == 1 and _is_immortal(file, value.arguments[0])


def extra_reference(variable: Variable) -> Call | None:
    """A statement of its initialiser that takes a reference and keeps it nowhere."""
    calls = (call for given in variable.arguments for call in calls_in(given))
    alone = (
        call for call in calls if (outer := call.parent) and outer.kind == "expression_statement"
    )
    return next((call for call in alone if call.identifier == "inc_ref"), None)


def imported_class(variable: Variable) -> Node | None:
    """The name in `import("module").attr("Class")`. A class refers to itself, and so stays."""
    fetch = unwrapped(variable.arguments[0]) if len(variable.arguments) == 1 else None
    if not isinstance(fetch, Call) or fetch.identifier != "attr" or not fetch.arguments:
        return None
    name = fetch.arguments[0].string or ""
    is_imported = any("import" in call.identifier for call in calls_in(fetch))
    return fetch.arguments[0] if is_imported and name[:1].isupper() and not name.isupper() else None


def is_exception_class(file: CppFile, variable: Variable, held: Type) -> bool:
    if any(base.short_name == "exception" for base in held.lineage()):
        return True
    values = (*variable.arguments, *assigned_to(file, variable, file.tree.root))
    makers = (call.identifier for value in values for call in calls_in(value))
    return any(maker.startswith("PyErr_NewException") for maker in makers)
