"""The types that a template's variable has, by the arguments that the project gives the template.

    template <class Grid> const Grid& Filter<Grid>::blank() { static Grid empty; ... }
    using Bound = Filter<ArrayGrid>;  // so one `empty` is an `ArrayGrid`

Only arguments that are written count, also where another template passes its own on.
"""

from collections.abc import Hashable, Iterator, Sequence

from lintlife.cpp.syntax.constructs import Function, Record, Variable
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Bindings, Type, bound
from lintlife.cpp.types.program import Program


def instantiations(program: Program, variable: Variable) -> Iterator[Type]:
    if program.types.of_variable(variable).is_dependent:
        for bindings in _bindings_around(program, variable):
            yield program.types.of_variable(variable, bindings)


def _bindings_around(program: Program, inner: Node) -> Iterator[Bindings]:
    known = program.once(_known_bindings)
    for head in (n for n in inner.ancestors() if n.kind == "template_declaration"):
        if head not in known:
            known[head] = []  # for a template that passes its arguments to itself
            generics = program.names.generics_of(head.children[-1])
            distinct = {_spelled(types): types for types in _given_to(program, head, inner)}
            known[head] = [bound(generics, types) for types in distinct.values()]
        yield from known[head]


def _known_bindings(_: Program) -> dict[Node, list[Bindings]]:
    return {}


def _given_to(program: Program, head: Node, inner: Node) -> Iterator[list[Type]]:
    name = _name_of(program, head.children[-1], inner)
    for given in _arguments(program, head, name) if name.isidentifier() else ():
        yield (types := [program.types.read(written) for written in given])
        if any(found.is_dependent for found in types):
            for outer in _bindings_around(program, given[0]):
                yield [program.types.read(written, outer) for written in given]


def _spelled(types: Sequence[Type]) -> Hashable:
    return tuple((found.form, found.name, _spelled(found.arguments)) for found in types)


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
