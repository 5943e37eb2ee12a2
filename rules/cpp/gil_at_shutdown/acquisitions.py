"""Where a function takes the GIL on a path that has not asked whether Python is still there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Site, Step
from lintlife.core.finding import Location
from lintlife.core.names import listed
from lintlife.cpp.domains.guards import Change
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.call_graph import Reached
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Constants
from lintlife.cpp.paths.feasibility import constants_passed, path_to
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.graphs import graph_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.operands import evaluated
from lintlife.flow import graph as flow
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import every_way, solve

from .flags import may_be_flag

_CALL_DEPTH = 2


class Acquisition(NamedTuple):
    found: Reached
    site: Site
    basis: Basis
    harm: Harm


def first_unchecked(
    file: CppFile, function: Function, depth: int = 0, constants: Constants = NO_CONSTANTS
) -> Acquisition | None:
    """The first of the likeliest. A path's state is the test, if any, that may be the check."""
    graph = graph_of(function, file.facts.never_returning_calls)

    def transfer(step: flow.Node[Node], test: Node | None) -> Iterator[tuple[Way, Node | None]]:
        for way, _ in every_way(step, test):
            if step.syntax is None or step.kind is Kind.LEAVE:
                yield way, test
            elif not _has_checked(file, step, step.syntax, way):
                is_flag = step.kind is Kind.TEST and not test and may_be_flag(file, step.syntax)
                yield way, step.syntax if is_flag else test

    def acquisitions() -> Iterator[Acquisition]:
        solution = solve(graph, None, transfer)
        for step in graph.nodes:
            tests = solution.states_at(step)
            for node in (
                evaluated(step.syntax)
                if tests and step.syntax and step.kind is not Kind.LEAVE
                else ()
            ):
                found = _acquisition(file, function, node, depth, constants)
                if found and (path := path_to(file, node, constants)) is not None:
                    if None not in tests and tests[0]:
                        step_before = Step(tests[0], "tested first")
                        path = Harm.unseen("a flag may stand for the check", step_before)
                    yield found._replace(harm=found.harm & path)

    unlikely = None
    for acquisition in acquisitions():
        if acquisition.harm:
            return acquisition
        unlikely = unlikely or acquisition
    return unlikely


def _has_checked(file: CppFile, step: flow.Node[Node], syntax: Node, way: Way) -> bool:
    """Only a direct test says which branch is the safe one."""
    facts = file.facts
    if step.kind is Kind.TEST and isinstance(call := syntax.bare, Call):
        if listed(call.identifier, facts.true_while_alive):
            return way is Way.TRUE
        if listed(call.identifier, facts.true_at_shutdown):
            return way is Way.FALSE
    calls = (node for node in evaluated(syntax) if isinstance(node, Call))
    return any(
        call_graph.find_call(file, call, facts.shutdown_checks, _CALL_DEPTH) for call in calls
    )


def _acquisition(
    file: CppFile, function: Function, node: Node, depth: int, constants: Constants
) -> Acquisition | None:
    guards = file.gil.guards
    if isinstance(node, Variable) and node.type:
        change = guards.of_variable(node)
        if change in (Change.TAKES, Change.MAY_TAKE) and not _checks_itself(file, node):
            return Acquisition(
                Reached(node.type), _Guard(node, node.type), _basis(change), Harm.shown()
            )
    if not isinstance(node, Call):
        return None
    if change := guards.of_call(node):
        # After giving the GIL up, a function takes back what it had.
        earlier = (call for call in function.calls if call.start < node.start)
        if change is Change.GIVES_UP or any(guards.of_call(c) is Change.GIVES_UP for c in earlier):
            return None
        return Acquisition(Reached(node.name), node.name, _basis(change), Harm.shown())
    for callee in file.calls.definitions(node) if depth < _CALL_DEPTH else ():
        if inner := first_unchecked(
            file, callee, depth + 1, constants_passed(file, node, callee, constants)
        ):
            found = inner.found.via(node)
            return inner._replace(found=found, site=found.site)
    return None


def _basis(change: Change | None) -> Basis:
    return Basis.GUESSED if change is Change.MAY_TAKE else Basis.DECLARED


def _checks_itself(file: CppFile, guard: Variable) -> bool:
    record, checks = file.types.of_variable(guard).record, file.facts.shutdown_checks
    # By its words, since it may make the call through a macro or a table of pointers.
    if record and any(listed(word, checks) for word in record.words):
        return True
    return any(
        call_graph.find_call(file, made, checks, 1) for made in file.calls.definitions(guard)
    )


@dataclass(frozen=True)
class _Guard:
    """The type of a guard's declaration. Baselines know it by the declaration's first word."""

    variable: Variable
    type: Node

    def locate(self) -> Location:
        return self.type.locate()

    def symbol(self) -> str:
        return self.type.symbol()

    def normalized(self) -> str:
        return self.variable.declaration.children[0].normalized().partition("<")[0]
