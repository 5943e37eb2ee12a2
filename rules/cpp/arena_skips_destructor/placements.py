"""Objects that are constructed in memory which something else supplied."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from lintlife.cpp.paths.values import is_returned
from lintlife.cpp.syntax.constructs import Call, Function, function_around
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.expressions import calls_in
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.model import Type, pointee
from lintlife.cpp.types.program import Program

_DECAYS = ("std::decay*", "std::remove_*")
_RAW_RESULTS = ("auto", "pointer", "void", "span", "ArrayRef", "MutableArrayRef")
# The standard library's ways to construct in place, each with the position of the memory.
CONSTRUCTING = {
    **dict.fromkeys(("construct_at", "construct", "uninitialized_fill", "uninitialized_fill_n"), 0),
    **{f"uninitialized_{how}_construct{n}": 0 for how in ("default", "value") for n in ("", "_n")},
    **{f"uninitialized_{how}{n}": 2 for how in ("copy", "move") for n in ("", "_n")},
}


class Placement(NamedTuple):
    node: Node  # a `new`, or a call that is `CONSTRUCTING`
    storage: Node
    written: Node | None  # the type, if it is spelled


def new_expressions(tree: Tree) -> Iterator[Node]:
    parents = (keyword.parent for keyword in tree.mentions("new"))
    return (node for node in parents if node and node.kind == "new_expression")


def placements(nodes: Iterable[Node]) -> Iterator[Placement]:
    for node in nodes:
        if isinstance(node, Call):
            index = CONSTRUCTING.get(node.identifier, len(node.arguments))
            if node.identifier == "construct" and not node.receiver:
                index = 1 if node.qualifier else len(node.arguments)  # after the allocator
            for memory in node.arguments[index:][:1]:
                written = node.generics[:1] if node.identifier == "construct_at" else []
                yield Placement(node, memory, next(iter(written), None))
        elif (given := node.field("placement")) and (storage := given.child()):
            if storage.last_name.text != "nothrow":
                yield Placement(node, storage, node.field("type"))


def placements_in(function: Function) -> Iterator[Placement]:
    return placements((*function.find("new_expression"), *calls_in(function)))


def type_placed(program: Program, placement: Placement) -> Type:
    types = program.types
    if placement.written:
        found = types.read(placement.written)
    else:
        found = pointee(types.of(placement.storage), program.facts)
    while found.is_among(_DECAYS) and found.arguments:
        found = found.arguments[0]
    return found


_USING: WeakKeyDictionary[Tree, dict[str, list[Function]]] = WeakKeyDictionary()


def templates_using(tree: Tree, word: str, is_own: bool) -> list[Function]:
    """Those that may pass their own parameter to `new` or to a call, by their spelling alone."""
    known = _USING.setdefault(tree, {})
    if word not in known:
        uses = (
            [p.node for p in placements(new_expressions(tree))]
            if word == "new"
            else tree.calls_to(word)
        )
        functions = (
            f for use in uses if (f := function_around(use)) and _passes_generic(use, f, is_own)
        )
        known[word] = [f for f in dict.fromkeys(functions) if _may_hand_out(f, is_own)]
    return known[word]


def _passes_generic(use: Node, function: Function, is_own: bool) -> bool:
    written = use.generics if isinstance(use, Call) else use.fields("type")
    if any(word in function.generics for node in written for word in WORD.findall(node.text)):
        return True
    if not isinstance(use, Call):  # a class that is nested in the template, or an alias
        return is_own and bool(function.generics)
    is_deduced = is_own and (is_returned(use) or (bool(function.owner) and not use.receiver))
    return bool(function.generics) and (use.identifier in CONSTRUCTING or is_deduced)


def _may_hand_out(function: Function, is_own: bool) -> bool:
    """A library's factory that returns a class of its own leaves the destructor to that."""
    result, declarator = function.result, function.field("declarator")
    if result is None or declarator is None:
        return False
    is_raw = (
        function.result_pointers
        or declarator.kind == "reference_declarator"
        or result.text.endswith("&")
    )
    return bool(is_raw or is_own or result.last_name.text in _RAW_RESULTS)
