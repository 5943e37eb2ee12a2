"""The types that a template's variable has, by the arguments that the project gives the template.

    template <class Grid> const Grid& Filter<Grid>::blank() { static Grid empty; ... }
    using Bound = Filter<ArrayGrid>;  // so one `empty` is an `ArrayGrid`

Only arguments that are written count, also where another template passes its own on.
"""

from collections.abc import Iterator

from lintlife.cpp.syntax.constructs import Function, Record, Variable
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Bindings, Type, bound
from lintlife.cpp.types.program import Program

_DEEPEST = 2


def instantiations(program: Program, variable: Variable) -> Iterator[Type]:
    if program.types.of_variable(variable).is_dependent:
        for bindings in _bindings_around(program, variable, 0):
            yield program.types.of_variable(variable, bindings)


def _bindings_around(program: Program, inner: Node, depth: int) -> Iterator[Bindings]:
    heads = [n for n in inner.ancestors() if n.kind == "template_declaration"]
    for head in heads:
        template = head.children[-1]
        generics = program.names.generics_of(template)
        name = _name_of(program, template, inner)
        for given in _arguments(program, head, name) if name.isidentifier() else ():
            types = [program.types.read(written) for written in given]
            yield bound(generics, types)
            if depth < _DEEPEST and any(found.is_dependent for found in types):
                for outer in _bindings_around(program, given[0], depth + 1):
                    passed = (program.types.read(written, outer) for written in given)
                    yield bound(generics, list(passed))


def _name_of(program: Program, template: Node, inner: Node) -> str:
    """A member that is defined outside its class has the class's parameters."""
    if isinstance(template, Function):
        record = program.names.class_of(template)
        is_outside = record is not None and record.generics and template not in record
        is_outermost = (head := template.parent) and (head.parent or head).kind != head.kind
        return template.owner if is_outside and is_outermost else template.identifier
    if isinstance(template, Record):
        return template.identifier
    return (inner.owner or inner.identifier) if isinstance(inner, Variable) else ""


def _arguments(program: Program, head: Node, name: str) -> Iterator[list[Node]]:
    files = program.files
    paths = dict.fromkeys((head.prepared.path, *files.anywhere(name)))
    for tree in (files.tree(path) for path in paths if program.knows_python(path)):
        for word in tree.mentions(name):
            listed = word.parent and word.parent.field("arguments")
            if listed and listed.kind == "template_argument_list" and listed.children:
                yield from [listed.children] if word not in head else []
