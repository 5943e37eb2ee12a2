"""The functions of a file that Python calls: those that its method and type tables name."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.facts import Facts
from lintlife.core.names import last_part
from lintlife.cpp.paths.terms import type_name
from lintlife.cpp.syntax.constructs import Call, Variable, variables_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree

SLOT_PREFIXES = ("tp_", "nb_", "sq_", "mp_", "am_", "bf_", "ml_")


class Slot(NamedTuple):
    name: str  # such as "tp_dealloc"; "" for a method, accessor, operator or capsule's destructor
    function: Node  # its name, in the table
    table: Node
    is_of_spec: bool = False  # a `PyType_Slot` names it, so its type is on the heap


def slots_in(tree: Tree, facts: Facts) -> Iterator[Slot]:
    for word in filter(tree.words.__contains__, facts.slot_tables):
        for mention in tree.mentions(word):
            declaration = next(
                (n for n in mention.ancestors() if n.kind.endswith("declaration")), None
            )
            for variable in variables_of(declaration) if declaration else ():
                if type_name(variable) == word and (table := variable.initializer):
                    yield from _in_table(table, facts.type_slots if word == "PyTypeObject" else ())
    for word in sorted(word for word in tree.words if word.startswith(SLOT_PREFIXES)):
        for mention in tree.mentions(word):
            member = mention.parent
            assignment = member.parent if member and member.kind == "field_expression" else None
            if assignment and assignment.kind == "assignment_expression":
                if function := _function_in(assignment.field("right")):
                    yield Slot(word, function, assignment)
    yield from _capsule_destructors(tree, facts)


def _capsule_destructors(tree: Tree, facts: Facts) -> Iterator[Slot]:
    """Python lends each the capsule that it is freeing."""
    names = sorted(tree.words.intersection(map(last_part, facts.capsule_constructors)))
    made: list[Call | Variable] = [*tree.calls_to(*names)]
    for function in tree.all_functions if names else ():
        made += [variable for variable in function.locals if type_name(variable) in names]
    for capsule in made:
        for last in capsule.arguments[1:][-1:]:
            if destructor := _function_in(last):
                yield Slot("", destructor, capsule)


def _in_table(table: Node, positions: tuple[str, ...]) -> Iterator[Slot]:
    entries = table.children if table.kind == "initializer_list" else []
    first = next((n for n, entry in enumerate(entries) if _is_text(entry)), 1)
    key = (
        entries[0].text.removeprefix("Py_") if entries and entries[0].text.startswith("Py_") else ""
    )
    for index, entry in enumerate(entries):
        name = positions[index - first] if 0 <= index - first < len(positions) else key
        value: Node | None = entry
        if entry.kind == "initializer_pair":
            designator = entry.field("designator")
            name, value = designator.text.lstrip(". ") if designator else "", entry.field("value")
        if value and value.kind == "initializer_list":
            yield from _in_table(value, ())
        elif function := _function_in(value):
            yield Slot(name, function, table, is_of_spec=bool(key))


def _is_text(entry: Node) -> bool:
    return entry.bare.kind in ("string_literal", "concatenated_string")


def _function_in(entry: Node | None) -> Node | None:
    """Past casts, also those that read as calls or as `a & b`."""
    while entry:
        entry = entry.bare
        if entry.kind in ("identifier", "qualified_identifier", "template_function"):
            return entry.last_name
        if entry.kind == "lambda_expression":
            return entry
        arguments = entry.field("arguments")
        is_cast = arguments is not None and len(arguments.children) == 1
        entry = (
            arguments.child()
            if arguments and is_cast
            else entry.field("argument") or entry.field("right")
        )
    return None
