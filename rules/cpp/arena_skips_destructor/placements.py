"""Objects that are constructed in memory which something else supplied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lintlife.cpp.syntax.constructs import Call, Function, Record, function_around
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.expressions import calls_in
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.visible import PLACEMENT_NEW

from .allocators import destroys_elements


class Placement(NamedTuple):
    node: Node  # a `new`, or a call of `construct_at`
    storage: Node
    written: Node | None  # the type, if it is spelled


def new_expressions(tree: Tree) -> Iterator[Node]:
    parents = (keyword.parent for keyword in tree.mentions("new"))
    return (node for node in parents if node and node.kind == "new_expression")


def placements(nodes: Iterable[Node]) -> Iterator[Placement]:
    for node in nodes:
        if isinstance(node, Call):
            if node.identifier == "construct_at" and node.arguments:
                yield Placement(node, node.arguments[0], next(iter(node.generics), None))
        elif (given := node.field("placement")) and (storage := given.child()):
            if storage.last_name.text != "nothrow":
                yield Placement(node, storage, node.field("type"))


def placements_in(function: Function) -> Iterator[Placement]:
    return placements((*function.find("new_expression"), *calls_in(function)))


def possible_factories(program: Program) -> dict[str, list[Function]]:
    """The templates in sight that construct their argument in place, or pass it to one that does.

    It goes by spelling alone, so that a file which calls none of them costs no look-up.
    """
    files, unit = program.files, program.tree.path
    found: dict[str, list[Function]] = defaultdict(list)
    waiting = ["new", "construct_at"]
    for word in waiting:
        headers = files.naming(unit, PLACEMENT_NEW if word == "new" else word, "template")
        own = [unit] if program.tree.words.issuperset((word, "template")) else []
        for path in dict.fromkeys((*own, *headers)):
            for function in _templates_using(files.tree(path), word):
                found[function.identifier].append(function)
                waiting += [function.identifier] * (function.identifier not in waiting)
    return found


_USING: WeakKeyDictionary[Tree, dict[str, list[Function]]] = WeakKeyDictionary()


def _templates_using(tree: Tree, word: str) -> list[Function]:
    known = _USING.setdefault(tree, {})
    if word not in known:
        uses = (
            [p.node for p in placements(new_expressions(tree))]
            if word == "new"
            else tree.calls_to(word)
        )
        functions = (f for use in uses if (f := function_around(use)) and _passes_generic(use, f))
        known[word] = [f for f in dict.fromkeys(functions) if _hands_out_raw(f, tree)]
    return known[word]


def _passes_generic(use: Node, function: Function) -> bool:
    if isinstance(use, Call) and use.identifier == "construct_at":
        return bool(function.generics)
    written = use.generics if isinstance(use, Call) else use.fields("type")
    return any(word in function.generics for node in written for word in WORD.findall(node.text))


def _hands_out_raw(function: Function, tree: Tree) -> bool:
    """A factory that returns a smart pointer or a handle leaves the destructor to that."""
    result, declarator = function.result, function.field("declarator")
    if result is None or declarator is None:
        return False
    is_raw = (
        function.result_pointers
        or declarator.kind == "reference_declarator"
        or result.text.endswith("&")
    )
    classes = (outer for outer in function.ancestors() if isinstance(outer, Record))
    if not is_raw and result.last_name.text not in ("auto", "pointer", "void"):
        return False
    return not any(destroys_elements(record, tree.functions) for record in classes)
