"""Whether a path leads to a piece of code, and whether it needs memory to run out.

    void flush(bool notify) {
      if (notify) callback();  // no path, for a caller that writes `flush(false)`
    }

Only constant arguments and repeated tests of a function's own variables rule a path out.
"""

from collections.abc import Iterator
from functools import cache, partial

from lintlife.core.evidence import Harm, Step
from lintlife.core.names import listed
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Conditions, Constants, Known, subject_of
from lintlife.cpp.paths.values import assigned_to, is_automatic, is_lent, named_variable, uses
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of
from lintlife.cpp.syntax.graphs import graph_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.operands import evaluated
from lintlife.cpp.types.program import Program
from lintlife.flow import graph as flow
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import every_way, solve

_State = tuple[Known, Node | None]  # with the test that found an allocation to have failed


def constants_passed(
    program: Program, invocation: Node, callee: Function, outer: Constants = NO_CONSTANTS
) -> Constants:
    """The parameters that keep a constant value throughout one call. `outer` are the caller's."""
    found, known, given = set(), dict(outer), arguments_of(invocation)
    defaults = [p.declaration.field("default_value") for p in callee.parameters[len(given) :]]
    for parameter, argument in zip(callee.parameters, (*given, *defaults), strict=False):
        if argument is not None and parameter.identifier:
            value = known.get(argument.bare.text, argument.bare.integer)
            if value is not None and _stays_constant(program, parameter, callee):
                found.add((parameter.identifier, value))
    return frozenset(found)


def _stays_constant(program: Program, parameter: Variable, function: Function) -> bool:
    if any(local.identifier == parameter.identifier for local in function.locals):
        return False
    return _is_private(program, parameter) and not any(map(_is_assigned, uses(program, parameter)))


def _is_assigned(use: Node) -> bool:
    outer = use.parent
    return outer is not None and (
        outer.kind == "update_expression"
        or (outer.kind == "assignment_expression" and outer.field("left") == use)
    )


def _is_private(program: Program, variable: Variable) -> bool:
    """Only the statements of its own function can change it."""
    if not is_automatic(variable) or variable.is_reference:
        return False
    for use in uses(program, variable):
        if is_lent(program, use):
            return False
        if _is_assigned(use) and function_around(use) != function_around(variable):
            return False
    return True


def path_to(program: Program, node: Node, constants: Constants = NO_CONSTANTS) -> Harm | None:
    """From the entry of its function. None if there is none."""
    function = function_around(node)
    if function is None or function.body is None or node not in function.body:
        return Harm.shown()
    graph = graph_of(function, program.facts.never_returning_calls)
    conditions = Conditions(graph, lambda decided: node in decided, constants)
    is_stable = cache(partial(_is_stable, program))
    finds_no_memory = cache(partial(_finds_no_memory, program, function))

    def transfer(step: flow.Node[Node], state: _State) -> Iterator[tuple[Way, _State]]:
        (known, failure), syntax = state, step.syntax
        for part in evaluated(syntax) if syntax and step.kind is not Kind.LEAVE else ():
            known = conditions.after(known, part, lambda _: False)
        for way, _ in every_way(step, state):
            if syntax is None or way not in (Way.TRUE, Way.FALSE):
                yield way, (known, failure)
                continue
            relevant = known if is_stable(syntax) else frozenset()
            if (after := conditions.assuming(relevant, syntax, way is Way.TRUE)) is not None:
                is_failure = finds_no_memory(syntax, way is Way.TRUE)
                after = after if is_stable(syntax) else known
                yield way, (after, failure or (syntax if is_failure else None))

    steps = [s for s in graph.nodes if s.syntax and node in evaluated(s.syntax)]
    if not steps or function.error:
        return Harm.shown()
    entry: _State = frozenset(), None
    solution = solve(graph, entry, transfer)
    failures = [failure for step in steps for _, failure in solution.states_at(step)]
    if not solution.is_complete or None in failures:
        return Harm.shown()
    if failures and failures[0]:
        return Harm.unseen("it needs memory to run out", Step(failures[0], "an allocation fails"))
    return None


def _is_stable(program: Program, test: Node) -> bool:
    """Neither a callee nor another thread can change its outcome."""
    for part in evaluated(test):
        if part.kind == "identifier":
            if (variable := program.types.variable(part)) and not _is_private(program, variable):
                return False
        elif isinstance(part, Call) or part.kind.startswith(("field_", "pointer_", "subscript_")):
            return False
    return True


def _finds_no_memory(program: Program, function: Function, test: Node, outcome: bool) -> bool:
    if test.kind == "catch_clause":
        caught = test.field("parameters")
        return outcome and caught is not None and "bad_alloc" in caught.words
    subject, is_positive = subject_of(test)
    if outcome == is_positive:
        return False
    values = [subject.field("right") or subject]
    if variable := named_variable(program, subject):
        values = [*variable.arguments, *assigned_to(program, variable, function)]
    values = [value.bare for value in values if value.bare.integer != 0]
    return bool(values) and all(_allocates(program, value) for value in values)


def _allocates(program: Program, value: Node) -> bool:
    return value.kind == "new_expression" or (
        isinstance(value, Call) and listed(value.identifier, program.facts.raw_allocators)
    )
