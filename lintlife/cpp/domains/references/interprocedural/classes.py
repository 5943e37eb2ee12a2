"""The class of a method, and the variables that a name in a function can mean."""

from lintlife.core.language import Language
from lintlife.cpp.domains.references.declarations.units import Unit
from lintlife.cpp.domains.references.interprocedural.program import Definition, Program
from lintlife.cpp.syntax.constructs import Function, Record, Variable, function_around
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.parsed import macro_context


def class_of(program: Program, defined: Definition) -> tuple[Unit, Record] | None:
    """In the method's own file or in a header that it includes, with that file."""
    unit, function = defined
    outermost = [function, *(n for n in function.ancestors() if isinstance(n, Function))]
    owner = next((each.owner for each in outermost if not each.is_lambda), "")

    def find() -> tuple[Unit, Record] | None:
        project = program.project
        included = macro_context(project, unit.tree.path).includes
        headers = (path for path in project.mentioning(Language.CPP, owner) if path in included)
        units = [unit] if owner in unit.records else map(program.unit, headers)
        found = [(u, r) for u in units for r in u.tree.records if r.identifier == owner and r.body]
        inside = [(u, record) for u, record in found if u is unit and function in record]
        return next(iter(inside), found[0] if len(found) == 1 else None)

    key = ("class", defined)
    return program.remembered(key, find) if owner and not unit.is_c else None


def variable_meant(program: Program, defined: Definition, name: Node) -> Variable | None:
    """A local, a parameter, a capture, or a member with or without `this->`."""
    is_own = name.kind == "field_expression" and name.children[0].kind == "this"
    if not (is_own or name.kind == "identifier"):
        return None
    word = name.last_name.text
    function = None if is_own else function_around(name)
    while function:
        for variable in reversed((*function.parameters, *function.locals)):
            if variable.identifier == word and variable.start <= name.start:
                return variable
        function = function_around(function)
    found = class_of(program, defined)
    return next((m for m in found[1].members if m.identifier == word), None) if found else None
