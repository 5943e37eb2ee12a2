"""Lays a graph down while a language walks its statements in order."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from lintlife.flow.graph import Edge, Graph, Kind, Node, T, Way

Ends = list[tuple[Node[T], Way]]  # ways that lead nowhere yet


@dataclass(eq=False)
class Scope(Generic[T]):
    """Leaving it by any way runs `clean_up`, which lays its steps down again for each target."""

    outer: "Scope[T] | None"
    clean_up: Callable[[], object]
    exits: dict[Node[T], Node[T]] = field(default_factory=dict)
    targets: "Targets[T] | None" = None  # those that hold around it


class Label(NamedTuple, Generic[T]):
    node: Node[T]
    scope: Scope[T] | None  # the innermost that is open there


class Targets(NamedTuple, Generic[T]):
    on_raise: Label[T]
    on_break: Label[T] | None = None
    on_continue: Label[T] | None = None


class Builder(Generic[T]):
    """`ends` are the ways into whatever comes next. With none, that code is unreachable."""

    def __init__(self) -> None:
        self.graph = Graph[T]()
        self.ends: Ends[T] = [(self.graph.entry, Way.NEXT)]
        self.scope: Scope[T] | None = None
        self.targets = Targets(Label(self.graph.unwound, None))

    def step(self, syntax: T, *, may_raise: bool = False, kind: Kind = Kind.STEP) -> Node[T]:
        node = self.graph.add(kind, syntax)
        self._connect(node)
        if may_raise:
            self.ends = [(node, Way.RAISE)]
            self.jump(self.targets.on_raise)
        self.ends = [(node, Way.NEXT)]
        return node

    def test(self, syntax: T, *, may_raise: bool = False) -> tuple[Ends[T], Ends[T]]:
        """The ends for true and for false. The caller says which comes next."""
        node = self.step(syntax, may_raise=may_raise, kind=Kind.TEST)
        self.ends = []
        return [(node, Way.TRUE)], [(node, Way.FALSE)]

    def label(self) -> Label[T]:
        """A place in the present scope, to be given its position by `place`."""
        return Label(self.graph.add(Kind.JOIN), self.scope)

    def place(self, label: Label[T]) -> None:
        self._connect(label.node)
        self.ends = [(label.node, Way.NEXT)]

    def jump(self, label: Label[T]) -> None:
        """Goes there through the clean-up of each scope that the label is not in."""
        kept = set(_enclosing(label.scope))
        scope, targets = self.scope, self.targets
        for left in _enclosing(scope):
            if left in kept or not self.ends:
                break
            if label.node in left.exits:
                self._connect(left.exits[label.node])
                break
            self.scope, self.targets = left.outer, left.targets or targets
            start = self.label()
            left.exits[label.node] = start.node
            self.place(start)
            left.clean_up()
        self._connect(label.node)
        self.scope, self.targets = scope, targets

    def return_(self) -> None:
        self.jump(Label(self.graph.returned, None))

    def raise_(self, syntax: T | None = None) -> None:
        """Without syntax, an exception that is under way goes on."""
        if syntax is not None:
            self.ends = [(self.step(syntax), Way.RAISE)]
        self.jump(self.targets.on_raise)

    def open_scope(self, clean_up: Callable[[], object]) -> None:
        self.scope = Scope(self.scope, clean_up, targets=self.targets)

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        """At its end, the scopes that were opened in it close, innermost first."""
        outer = self.scope
        yield
        while (scope := self.scope) is not outer and scope:
            self.scope = scope.outer
            if self.ends:
                scope.clean_up()

    @contextlib.contextmanager
    def aiming(self, **labels: Label[T]) -> Iterator[None]:
        """Sets `on_break`, `on_continue` or `on_raise` for the statements inside."""
        outer, self.targets = self.targets, self.targets._replace(**labels)
        yield
        self.targets = outer

    def finish(self) -> Graph[T]:
        self.return_()
        return self.graph

    def _connect(self, target: Node[T]) -> None:
        for node, way in self.ends:
            node.edges.append(Edge(way, target))
        self.ends = []


def _enclosing(scope: Scope[T] | None) -> Iterator[Scope[T]]:
    while scope:
        yield scope
        scope = scope.outer
