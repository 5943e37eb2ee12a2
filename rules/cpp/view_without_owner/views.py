"""Arrays and memory views over memory that nothing owns, and where they leave their function."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Harm, Site
from lintlife.cpp.domains.statics import has_static_storage
from lintlife.cpp.domains.views import PASSING, constructor_names
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import (
    carriers,
    is_local,
    is_returned,
    named_variable,
    only_value,
    uses,
)
from lintlife.cpp.syntax.constructs import Call, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of, consumer, object_of
from lintlife.cpp.syntax.nodes import Node

from .lenders import is_freed_with_lender, lender_of
from .memory import local_memory


class View(NamedTuple):
    node: Call | Variable
    local: Variable | None  # the memory, if it dies with the function
    empty_base: Node | None  # a base that keeps nothing
    base_name: str = "None"
    lender: Node | None = None  # the memory's owner, for a view that takes none
    harm: Harm = Harm.shown()

    @property
    def site(self) -> Site:
        node = self.node
        return node.through(node.initializer or node) if isinstance(node, Variable) else node


def views(file: CppFile) -> list[View]:
    positions = constructor_names(file)
    if not file.uses_interpreter and not file.has_word("PyArray_*"):
        return []
    found = []
    for node, name in _constructions(file, {*positions, *file.facts.copying_arrays}):
        given = arguments_of(node)
        base = given[-1] if len(given) > 1 else None
        if name in positions:
            for data in given[positions[name] :][:1]:
                if local := local_memory(file, data):
                    found.append(View(node, local, None))
                elif base and _is_none(file, base) and not _is_static(file, data):
                    found.append(View(node, None, base))
                elif name in file.facts.ownerless_views and (lender := lender_of(file, data)):
                    harm = is_freed_with_lender(file, data)
                    found.append(View(node, None, None, lender=lender, harm=harm))
        elif (
            base and (data_pointer := _data_of_array(given)) and not _is_static(file, data_pointer)
        ):
            found += _of_array(file, node, data_pointer, base)
    return found


def _data_of_array(given: list[Node]) -> Node | None:
    """It comes before the base, by itself or first in a description of the buffer."""
    if (
        isinstance(buffer := given[0], Call)
        and buffer.identifier == "buffer_info"
        and len(given) == 2
    ):
        return next(iter(buffer.arguments), None)
    return given[-2] if len(given) > 2 else None


def _of_array(file: CppFile, node: Call | Variable, data: Node, base: Node) -> Iterator[View]:
    is_none, found = _is_none(file, base), file.types.of(base)
    is_object = found.is_among(file.facts.handle_types)
    if (is_none or is_object) and (local := local_memory(file, data)):
        yield View(node, local, None)
    elif is_none:
        yield View(node, None, base)
    elif is_object and (_is_placeholder(file, base) or _frees_nothing(file, base)):
        unseen = Harm.unseen("the memory's owner is out of sight")
        harm = is_freed_with_lender(file, data) if lender_of(file, data) else unseen
        yield View(node, None, base, str(base), harm=harm)


def _constructions(file: CppFile, names: set[str]) -> Iterator[tuple[Call | Variable, str]]:
    """`T(...)`, `Alias(...)` and `T name(...)`, with the type's name."""
    tree = file.tree
    if not any(file.files.naming(tree.path, name) for name in sorted(names)):
        return
    for function in file.functions:
        nodes: list[Call | Variable] = [*function.calls, *function.locals]
        for node in nodes:
            if not arguments_of(node) or (isinstance(node, Variable) and not _is_constructed(node)):
                continue
            written = node.callee if isinstance(node, Call) else node.type
            name = written.last_name.text if written else ""
            made = (
                file.types.constructed(node)
                if name in names or name in file.once(_alias_names)
                else None
            )
            if (
                made
                and (made.record or made.name.startswith("std::"))
                and not made.name.startswith(file.facts.binding_namespaces)
            ):
                continue
            if name not in names and written and name in file.once(_alias_names):
                name = file.types.read(written).short_name
            if name in names and written and "std" not in written.scopes:
                yield node, name


def _alias_names(file: CppFile) -> set[str]:
    """Those in sight whose target names a view's class."""
    names = {*constructor_names(file), *file.facts.copying_arrays}
    found = set()
    for name in names:
        for path in file.files.naming(file.tree.path, name):
            for word in file.files.tree(path).mentions(name):
                around = (
                    n
                    for n in word.ancestors()
                    if n.kind in ("alias_declaration", "type_definition")
                )
                if alias := next(around, None):
                    found.add((alias.field("name") or alias.field("declarator") or alias).text)
    return found


def _is_constructed(variable: Variable) -> bool:
    given = variable.initializer
    return given is not None and given.kind.endswith("_list") and not variable.is_indirect


def _is_none(file: CppFile, base: Node) -> bool:
    value = only_value(file, base)
    found = file.types.of(value)
    is_default = isinstance(value, Call) and not value.arguments and value.identifier == "object"
    if is_default and found.name.startswith("boost::python"):
        return True
    return value.text == "Py_None" or found.short_name == "none"


def _frees_nothing(file: CppFile, base: Node) -> bool:
    """A capsule whose destructor is empty."""
    variable = named_variable(file, base)
    given = variable.arguments if variable and is_local(variable) else [base]
    if len(given) == 1 and isinstance(made := given[0], Call):
        given = made.arguments
    if file.types.of(base).short_name != "capsule" or not given:
        return False
    destructors = file.calls.defined(file.calls.callables(given[-1]))
    return any(found.body and not found.body.children for found in destructors)


def _is_placeholder(file: CppFile, base: Node) -> bool:
    """A fresh, empty object that serves nothing else."""
    variable = named_variable(file, base)
    if isinstance(base, Call) and not base.arguments and file.types.constructed(base):
        return file.types.of(base).short_name != "object"
    if (
        variable is None
        or not is_local(variable)
        or variable.arguments
        or not all(map(_is_last_argument, uses(file, variable)))
    ):
        return False
    return file.types.of(base).short_name != "object"  # that one is null, so the data is copied


def _is_last_argument(use: Node) -> bool:
    taken = consumer(use)
    return taken is not None and taken[1] == len(arguments_of(taken[0])) - 1 > 0


def _is_static(file: CppFile, data: Node) -> bool:
    root = object_of(data)
    while inner := root.receiver if isinstance(root, Call) else root.field("argument"):
        root = object_of(inner)
    variable = file.types.variable(root)
    return root.integer == 0 or (
        variable is not None and has_static_storage(variable) and not variable.is_indirect
    )


def outlives(file: CppFile, memory: Variable, escape: Node) -> bool:
    """Not surely, if the view only goes into a local, such as the arguments of a call."""
    if function_around(escape) != function_around(memory):
        return False
    if not isinstance(escape, Call):
        return True
    container = named_variable(file, escape.receiver or escape.arguments[0])
    if container is None or not is_local(container):
        return container is not None
    return any(map(is_returned, carriers(file, container, PASSING)))
