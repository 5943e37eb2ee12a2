"""What running a piece of code leads to, through calls."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lintlife.core.evidence import Site, Step, Trail
from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Call, Variable, variables_of
from lintlife.cpp.syntax.expressions import calls_in, head
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.program import Program

CALL_DEPTH = 3
_MOST_BODIES = 60
_INVOCATIONS = ("call_expression", "compound_literal_expression", "new_expression")


class Reached(NamedTuple):
    node: Node
    route: tuple[Node, ...] = ()  # the invocations that lead to it

    @property
    def site(self) -> Site:
        """What stands for it in the code where the search began."""
        return head(self.route[0]) if self.route else self.node

    @property
    def origin(self) -> Node:
        return (*self.route, self.node)[0]

    def via(self, invocation: Node) -> "Reached":
        return Reached(self.node, (invocation, *self.route))

    def trail(self, label: str) -> Trail:
        return (*(Step(head(call), _label(call)) for call in self.route), Step(self.node, label))


def _label(invocation: Node) -> str:
    if isinstance(invocation, Call):
        return f"calls `{invocation.identifier}`"
    return (
        "runs a destructor" if invocation.kind == "delete_expression" else "runs code of its class"
    )


def invocations(code: Node) -> Iterator[Node]:
    """All that may run a function: calls, `new`, declarations and members' initialisers."""
    if isinstance(code, Variable):
        yield code
        yield from (found for given in code.arguments for found in invocations(given))
        return
    for node in (code, *code.find(*_INVOCATIONS, "field_initializer", "declaration")):
        if node.kind == "declaration":
            yield from (v for v in variables_of(node, in_function=True) if not v.is_indirect)
        elif node.kind in _INVOCATIONS or node.kind == "field_initializer":
            yield node


def bodies(program: Program, start: Node, depth: int = CALL_DEPTH) -> Iterator[Reached]:
    """The code itself, then the functions that it calls, nearest first."""
    found, seen = [Reached(start)], {start}
    for current in found:
        yield current
        if len(current.route) < depth and len(found) <= _MOST_BODIES:
            for invocation in invocations(current.node):
                for function in program.calls.definitions(invocation):
                    if function not in seen:
                        seen.add(function)
                        found.append(Reached(function, (*current.route, invocation)))


def find(
    program: Program, start: Node, search: Callable[[Node], Node | None], depth: int = CALL_DEPTH
) -> Reached | None:
    hits = ((search(code), route) for code, route in bodies(program, start, depth))
    return next((Reached(hit, route) for hit, route in hits if hit), None)


def find_call(
    program: Program, start: Node, names: tuple[str, ...], depth: int = CALL_DEPTH
) -> Reached | None:
    """It ends at the callee's name."""

    def search(code: Node) -> Node | None:
        return next((call.name for call in calls_in(code) if listed(call.identifier, names)), None)

    return find(program, start, search, depth)
