"""The parts of a name, as it is written."""

from typing import NamedTuple

from lintlife.cpp.syntax.nodes import Node

_WRAPPERS = ("dependent_type", "dependent_name")


class Segment(NamedTuple):
    """`b<T>` of `a::b<T>::c`."""

    word: str
    arguments: list[Node]


def segments(name: Node | None) -> list[Segment]:
    found: list[Segment] = []
    while name:
        if name.kind in _WRAPPERS:
            name = name.child()
        elif name.kind == "nested_namespace_specifier":
            return found + [segment for child in name.children for segment in segments(child)]
        elif name.kind == "qualified_identifier":
            found += segments(name.field("scope"))
            name = name.field("name")
        elif name.kind.endswith("_specifier") or name.kind == "type_descriptor":
            name = name.field("name") or name.field("type")
        else:
            given = name.field("arguments")
            word = (name.field("name") or name).text
            return [*found, Segment(word, given.children if given else [])]
    return found


def words_of(name: Node | None) -> tuple[str, ...]:
    return tuple(segment.word for segment in segments(name))


def is_name(node: Node) -> bool:
    return node.kind.endswith("identifier") or node.kind in ("template_function", "template_type")


def whole_name(word: Node) -> Node:
    """`a::b<T>` for its `b`."""
    while (outer := word.parent) and is_name(outer) and outer.field("name") == word:
        word = outer
    return word
