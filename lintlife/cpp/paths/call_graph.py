"""What running a piece of code leads to, through calls."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from lintlife.core.evidence import Harm, Site, Step, Trail
from lintlife.core.names import listed
from lintlife.cpp.paths.conditions import NO_CONSTANTS
from lintlife.cpp.paths.feasibility import constants_passed, path_to
from lintlife.cpp.syntax.constructs import Call, Variable, function_around, variables_of
from lintlife.cpp.syntax.expressions import arguments_of, calls_in, head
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
    return _bodies(program, start, depth, lambda _: ())


def _bodies(
    program: Program, start: Node, depth: int, variant: Callable[[Node], Hashable]
) -> Iterator[Reached]:
    """A function comes once for each variant of the invocations that lead to it."""
    found = [Reached(start)]
    seen: set[tuple[Node, Hashable]] = set()
    for current in found:
        yield current
        if len(current.route) < depth and len(found) <= _MOST_BODIES:
            for invocation in invocations(current.node):
                for function in program.calls.definitions(invocation):
                    if function != start and (key := (function, variant(invocation))) not in seen:
                        seen.add(key)
                        found.append(Reached(function, (*current.route, invocation)))


def likeliest(
    program: Program, start: Node, search: Callable[[Node], Iterable[Node]]
) -> tuple[Reached, Harm] | None:
    """The nearest of what a search finds that can run; if any can, with memory to spare."""

    def literals(invocation: Node) -> Hashable:
        return tuple(given.bare.integer for given in arguments_of(invocation))

    unlikely = None
    for code, route in _bodies(program, start, CALL_DEPTH, literals):
        for hit in (Reached(node, route) for node in search(code)):
            if path := _path_along(program, hit):
                return hit, path
            if path is not None:
                unlikely = unlikely or (hit, path)
    return unlikely


def _path_along(program: Program, found: Reached) -> Harm | None:
    harm, constants = Harm.shown(), NO_CONSTANTS
    for invocation, node in zip((None, *found.route), (*found.route, found.node), strict=True):
        if invocation and (callee := function_around(node)):
            is_called = callee in program.calls.definitions(invocation)  # else it is a lambda there
            passed = constants_passed(program, invocation, callee, constants)
            constants = passed if is_called else NO_CONSTANTS
        if (path := path_to(program, node, constants)) is None:
            return None
        harm &= path
    return harm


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
