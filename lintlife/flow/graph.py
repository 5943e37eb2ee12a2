"""A function's steps, and the ways between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")  # a language's syntax


class Kind(StrEnum):
    ENTRY = "entry"
    STEP = "step"  # evaluates its syntax
    TEST = "test"  # evaluates its syntax, and goes on by the TRUE or the FALSE way
    JOIN = "join"  # does nothing: a label, the head of a loop, the start of handlers
    LEAVE = "leave"  # the scope of its syntax ends: a destructor or an `__exit__` runs
    RETURN = "return"  # the function's one ordinary exit
    UNWIND = "unwind"  # its one exit by exception


class Way(StrEnum):
    NEXT = "next"
    TRUE = "true"
    FALSE = "false"
    RAISE = "raise"  # the node's own work may be unfinished


@dataclass(eq=False, slots=True)
class Node(Generic[T]):
    number: int
    kind: Kind
    syntax: T | None
    edges: "list[Edge[T]]" = field(default_factory=list, repr=False)


class Edge(NamedTuple, Generic[T]):
    way: Way
    target: Node[T]


class Graph(Generic[T]):
    """One piece of syntax can have several nodes: a `finally` has one for each way into it."""

    def __init__(self) -> None:
        self.nodes: list[Node[T]] = []
        self.entry = self.add(Kind.ENTRY)
        self.returned = self.add(Kind.RETURN)
        self.unwound = self.add(Kind.UNWIND)

    def add(self, kind: Kind, syntax: T | None = None) -> Node[T]:
        self.nodes.append(Node(len(self.nodes), kind, syntax))
        return self.nodes[-1]

    def reachable(self, start: Node[T] | None = None) -> Iterator[Node[T]]:
        """Depth first, from the entry or from `start`, which is included."""
        waiting, seen = [start or self.entry], set()
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                yield node
                waiting += [edge.target for edge in reversed(node.edges)]
