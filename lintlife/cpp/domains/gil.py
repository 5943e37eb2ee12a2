"""Whether the GIL is held, at each point of a function and on each path to it."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from lintlife.cpp.domains.guards import Change, Guards
from lintlife.cpp.paths.branches import decided_by, is_loop_test
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Conditions, Constants, Known
from lintlife.cpp.paths.feasibility import Paths
from lintlife.cpp.paths.lowered import Lowered
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.paths.values import is_deduced
from lintlife.cpp.setup.parse_setup import is_c
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.operands import evaluated
from lintlife.cpp.types.model import pointee
from lintlife.cpp.types.program import Program
from lintlife.flow import graph as flow
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import every_way, solve

# CPython's calls that put back an earlier state, and its test for the present one.
ENSURE, RESTORE, CHECK = "PyGILState_Ensure", "PyGILState_Release", "PyGILState_Check"
CALL_DEPTH = 2
_MOST_NESTED = 4


class Hold(Enum):
    HELD = auto()
    UNKNOWN = auto()
    RELEASED = auto()


class Status(NamedTuple):
    hold: Hold
    cause: Node | None = None  # what gave it up, if that is in the function
    doubt: Node | None = None  # what may have taken it back


class State(NamedTuple):
    status: Status
    saved: tuple[tuple[Node | None, Status], ...] = ()  # for each live guard and open `ENSURE`
    known: Known = frozenset()


class Moment(NamedTuple):
    """A node that is evaluated, or a variable that dies, without the GIL."""

    node: Node
    is_leaving: bool
    status: Status
    is_certain: bool  # on every path, or on one with no branch but loops after the release


class Gil:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.guards = Guards(program, self._lasting_change)
        self.words = frozenset(
            (*program.facts.gil_acquirers, *program.facts.gil_releasers, RESTORE, CHECK)
        )
        self._traces: dict[tuple[Function, Hold, int, Constants], Trace] = {}

    def trace(
        self, function: Function, entry: Hold, depth: int = 0, constants: Constants = NO_CONSTANTS
    ) -> Trace:
        """At `CALL_DEPTH`, callees are taken to leave the GIL as they found it."""
        key = function, entry, depth, constants
        if key not in self._traces:
            self._traces[key] = Trace(self, *key)
        return self._traces[key]

    def may_release(self, function: Function) -> bool:
        """Cheap enough to ask of every function."""
        if any(
            call.identifier == CHECK or self.guards.of_call(call) is Change.GIVES_UP
            for call in function.calls
        ):
            return True
        if is_c(function.prepared.path):  # no constructor can do it
            return False
        types = (self.program.types.of_variable(v) for v in function.locals if not v.is_indirect)
        changes = (self.guards.of_type(pointee(found, self.program.facts)) for found in types)
        deduced = (self.guards.of_variable(v) for v in function.locals if is_deduced(v))
        return Change.GIVES_UP in changes or Change.GIVES_UP in deduced

    def _lasting_change(self, function: Function) -> Change | None:
        if Hold.RELEASED in {s.hold for s in self.trace(function, Hold.HELD, CALL_DEPTH).exits}:
            return Change.GIVES_UP
        exits = self.trace(function, Hold.RELEASED, CALL_DEPTH - 1).exits
        if any(status.hold is Hold.HELD for status in exits):
            return Change.TAKES
        return Change.MAY_TAKE if any(status.doubt for status in exits) else None


class _GuardConditions(Conditions):
    """Code that gives the GIL up under a condition takes it back under the same one."""

    def __init__(self, body: Lowered, guards: Guards) -> None:
        super().__init__(body)
        self._guards = guards

    def _is_repeatable(self, test: Term) -> bool:
        return all(term.name != CHECK and term.op is not Op.ASSIGN for term in test.walk())

    def _is_followed(self, target: Term) -> bool:
        return True

    def _is_never_null(self, value: Term) -> bool:
        return isinstance(value.node, Call) and self._guards.of_call(value.node) is Change.GIVES_UP


class Trace:
    """One function, from one state at its entry."""

    def __init__(
        self, gil: Gil, function: Function, entry: Hold, depth: int, constants: Constants
    ) -> None:
        self._gil = gil
        self._program = gil.program
        self._depth = depth
        body = gil.program.once(Paths).body(function)
        self._graph = body.graph
        self._conditions = _GuardConditions(body, gil.guards)
        known = self._conditions.given(constants)
        self._watched = self._conditions.deciding(self._mentions_gil) | {c.subject for c in known}
        self._evaluated: dict[Node, list[Node]] = {}
        self._solution = solve(self._graph, State(Status(entry), known=known), self._transfer)
        self.is_complete = self._solution.is_complete

    @property
    def exits(self) -> set[Status]:
        return {state.status for state in self._solution.states_at(self._graph.returned)}

    @cached_property
    def without_gil(self) -> list[Moment]:
        """In the order of the source, outer nodes first; then the variables that die."""
        arrivals: dict[tuple[Node, bool], list[tuple[Status, flow.Node[Node], State]]] = {}
        for step in self._graph.nodes:
            for state in self._solution.states_at(step):
                for node, before in self._replay(step, state):
                    key = node, step.kind is Kind.LEAVE
                    arrivals.setdefault(key, []).append((before, step, state))
        found = []
        for (node, is_leaving), ways in arrivals.items():
            released = [way for way in ways if way[0].hold is Hold.RELEASED]
            if released:
                direct = [
                    way for way in released if len(released) == len(ways) or self._is_direct(*way)
                ]
                status = min(
                    (way[0] for way in direct or released), key=lambda s: s.doubt is not None
                )
                found.append(Moment(node, is_leaving, status, bool(direct)))
        return sorted(found, key=lambda m: (m.is_leaving, m.node.start, -m.node.stop))

    def _is_direct(self, status: Status, step: flow.Node[Node], state: State) -> bool:
        for move in reversed(self._solution.path_to(step, state)):
            if move.state.status != status:
                break
            if (
                move.node.kind is Kind.TEST
                and move.node.syntax
                and not is_loop_test(move.node.syntax)
            ):
                return False
        return True

    def _mentions_gil(self, code: Node) -> bool:
        return not self._gil.words.isdisjoint(code.words)

    def _nodes_of(self, step: flow.Node[Node]) -> list[Node]:
        syntax = step.syntax
        if syntax is None or step.kind is Kind.LEAVE or syntax.kind == "declaration":
            return []
        if syntax not in self._evaluated:
            self._evaluated[syntax] = evaluated(syntax)
        return self._evaluated[syntax]

    def _replay(self, step: flow.Node[Node], state: State) -> Iterator[tuple[Node, Status]]:
        if step.kind is Kind.LEAVE and step.syntax:
            yield step.syntax, state.status
        for node in self._nodes_of(step):
            yield node, state.status
            state = self._after(node, state)

    def _transfer(self, step: flow.Node[Node], state: State) -> Iterator[tuple[Way, State]]:
        after = _restored(state, step.syntax) if step.kind is Kind.LEAVE else state
        for node in self._nodes_of(step):
            after = self._after(node, after)
        for way, _ in every_way(step, state):
            if way is Way.RAISE:
                yield way, state
            elif (known := self._known_after(step, way, after.known)) is not None:
                test = None if way is Way.NEXT else step.syntax
                status = _checked(test, way, state.status, after.status) if test else after.status
                if status:
                    yield way, after._replace(status=status, known=known)

    def _known_after(self, step: flow.Node[Node], way: Way, before: Known) -> Known | None:
        """None if the path cannot go that way."""
        if not self._watched:
            return before
        known, against = self._conditions.after(before, step, way)
        return None if against else frozenset(c for c in known if c.subject in self._watched)

    def _after(self, node: Node, state: State) -> State:
        guards = self._gil.guards
        if isinstance(node, Variable):
            change = None if node.is_static else guards.of_variable(node)
            return _changed(_saving(state, node), change, node) if change else state
        if isinstance(node, Call):
            return self._after_call(node, state)
        is_macro = (
            node.kind == "identifier" and node.text.isupper() and "GIL" in node.text.split("_")
        )
        return _changed(state, Change.MAY_TAKE, node) if is_macro else state

    def _after_call(self, call: Call, state: State) -> State:
        name, program = call.identifier, self._program
        if name == RESTORE:
            return _restored(state, None)
        if name == CHECK:  # an assertion, or a flag; a test is refined further
            return state._replace(status=Status(Hold.UNKNOWN))
        if change := self._gil.guards.of_call(call):
            return _changed(_saving(state, None) if name == ENSURE else state, change, call)
        if (
            name in ("emplace", "reset")
            and call.receiver
            and (holder := program.types.variable(call.receiver))
        ):
            if change := self._gil.guards.of_type(program.types.object_type(call.receiver)):
                if name == "reset" and not call.arguments:
                    return _restored(state, holder)
                return _changed(_saving(state, holder), change, call)
        if state.status.hold is not Hold.RELEASED:
            return state
        if reports_failure(call, state.status):
            return state._replace(status=Status(Hold.UNKNOWN))
        if self._depth >= CALL_DEPTH:
            return state
        callees = program.calls.defined(program.calls.overloads(call))
        exits = {
            s for f in callees for s in self._gil.trace(f, Hold.RELEASED, self._depth + 1).exits
        }
        if exits and all(status.hold is Hold.HELD for status in exits):
            return _changed(_saving(state, None), Change.TAKES, call)
        may_take = any(status.hold is not Hold.RELEASED or status.doubt for status in exits)
        return _changed(state, Change.MAY_TAKE, call) if may_take else state


def _changed(state: State, change: Change, node: Node) -> State:
    if change in (Change.MAY_TAKE, Change.UNSEEN):
        return (
            state._replace(status=state.status._replace(doubt=node))
            if state.status.hold is Hold.RELEASED
            else state
        )
    return state._replace(
        status=Status(Hold.HELD) if change is Change.TAKES else Status(Hold.RELEASED, node)
    )


def reports_failure(call: Call, status: Status) -> bool:
    """A statement in the branch for a failed `CHECK`: it is there to throw or abort."""
    if not (isinstance(check := status.cause, Call) and check.identifier == CHECK):
        return False
    is_statement = (outer := call.parent) is not None and outer.kind == "expression_statement"
    return is_statement and call in decided_by(check) and not call.identifier.startswith("Py")


def _saving(state: State, holder: Node | None) -> State:
    return state._replace(saved=(*state.saved, (holder, state.status))[-_MOST_NESTED:])


def _restored(state: State, holder: Node | None) -> State:
    for index in reversed(range(len(state.saved))):
        if state.saved[index][0] == holder:
            return State(state.saved[index][1], state.saved[:index], state.known)
    return state if holder else state._replace(status=Status(Hold.UNKNOWN))


def _checked(test: Node, way: Way, before: Status, after: Status) -> Status | None:
    """What a branch on `CHECK` teaches. None if it cannot be taken."""
    if not (isinstance(call := test.bare, Call) and call.identifier == CHECK):
        return after
    if way is Way.TRUE:
        return None if before.hold is Hold.RELEASED else Status(Hold.HELD)
    if before.hold is Hold.UNKNOWN:
        return Status(Hold.RELEASED, call)
    return before if before.hold is Hold.RELEASED else None
