"""Whether a path leads to a piece of code, and whether it needs memory to run out.

    void flush(bool notify) {
      if (notify) callback();  // no path, for a caller that writes `flush(false)`
    }

Only constant arguments and repeated tests of a function's own variables rule a path out.
"""

from collections.abc import Iterator
from functools import cache

from lintlife.core.evidence import Harm, Step
from lintlife.core.names import listed
from lintlife.cpp.paths import lowered
from lintlife.cpp.paths.branches import plain
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Conditions, Constants, Known
from lintlife.cpp.paths.lowered import Lowered
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.paths.values import is_lent, uses
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.operands import evaluated
from lintlife.cpp.types.program import Program
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import Solution, every_way, solve

_State = tuple[Known, Node | None]  # with the test that found an allocation to have failed


class Resolved(Lowered):
    """With the declarations of its callees at hand."""

    def __init__(self, program: Program, function: Function) -> None:
        super().__init__(function, program.facts.never_returning_calls)
        self._program = program
        self.steps_of: dict[Node, list[lowered.Step]] = {}
        for step in self.graph.nodes:
            for node in evaluated(step.syntax) if step.syntax else ():
                self.steps_of.setdefault(node, []).append(step)

    def _changed_by_call(self, call: Term) -> set[str]:
        variables = (part for part in call.parts if part.op is Op.LOCAL)
        is_macro = call.name.isupper()
        return {v.name for v in variables if is_macro or is_lent(self._program, v.node)}


class Paths:
    """Of each function in a file's reach, worked out once."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.body = cache(lambda function: Resolved(program, function))
        self._conditions = cache(lambda function: Conditions(self.body(function)))
        self._solution = cache(self._solve)

    def to(self, node: Node, constants: Constants) -> Harm | None:
        function = function_around(node)
        if function is None or function.body is None or node not in function.body or function.error:
            return Harm.shown()
        if not (steps := self.body(function).steps_of.get(node)):
            return Harm.shown()
        watched = self._conditions(function).deciding(lambda decided: node in decided)
        solution = self._solution(function, constants, watched)
        failures = [failure for step in steps for _, failure in solution.states_at(step)]
        if not solution.is_complete or None in failures:
            return Harm.shown()
        if failures and failures[0]:
            return Harm.unseen(
                "it needs memory to run out", Step(failures[0], "an allocation fails")
            )
        return None

    def _solve(
        self, function: Function, constants: Constants, watched: frozenset[str]
    ) -> Solution[Node, _State]:
        body, conditions = self.body(function), self._conditions(function)
        entry = conditions.given(constants)
        watched |= {condition.subject for condition in entry}

        def transfer(step: lowered.Step, state: _State) -> Iterator[tuple[Way, _State]]:
            before, failure = state
            for way, _ in every_way(step, state):
                known, against = conditions.after(before, step, way) if watched else (before, None)
                if not (against and against.condition.is_local):
                    is_failure = step.kind is Kind.TEST and self._finds_no_memory(body, step, way)
                    known = frozenset(each for each in known if each.subject in watched)
                    yield way, (known, failure or (step.syntax if is_failure else None))

        initial: _State = entry, None
        return solve(body.graph, initial, transfer)

    def _finds_no_memory(self, body: Lowered, step: lowered.Step, way: Way) -> bool:
        test = body.terms[step]
        if test.node.kind == "catch_clause":
            caught = test.node.field("parameters")
            return way is Way.TRUE and caught is not None and "bad_alloc" in caught.words
        subject, is_filled = plain(test, way is Way.TRUE)
        if is_filled or way is Way.RAISE:
            return False
        given = subject.parts[-1:] if subject.op is Op.ASSIGN else (subject,)
        if subject.op in (Op.LOCAL, Op.GLOBAL, Op.MEMBER):
            copies = (t.parts for t in body.all_terms if t.op in (Op.ASSIGN, Op.DECLARE))
            given = tuple(c[-1] for c in copies if c[1:] and c[0].spelling == subject.spelling)
        values = [value.node for value in given if value.op is not Op.CONSTANT]
        return bool(values) and all(map(self._allocates, values))

    def _allocates(self, value: Node) -> bool:
        allocators = self._program.facts.raw_allocators
        return value.kind == "new_expression" or (
            isinstance(value, Call) and listed(value.identifier, allocators)
        )


def path_to(program: Program, node: Node, constants: Constants = NO_CONSTANTS) -> Harm | None:
    """From the entry of its function. None if there is none."""
    return program.once(Paths).to(node, constants)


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
    if parameter.is_reference or any(v.identifier == parameter.identifier for v in function.locals):
        return False
    return not any(is_lent(program, use) or _is_assigned(use) for use in uses(program, parameter))


def _is_assigned(use: Node) -> bool:
    outer = use.parent
    return outer is not None and (
        outer.kind == "update_expression"
        or (outer.kind == "assignment_expression" and outer.field("left") == use)
    )
