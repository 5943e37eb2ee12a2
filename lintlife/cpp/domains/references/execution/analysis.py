"""Follows every path of one function."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.call_outcomes import sign_of_raising
from lintlife.cpp.domains.references.execution.calls import invoke, may_leave
from lintlife.cpp.domains.references.execution.error_paths import unlikely_ways
from lintlife.cpp.domains.references.execution.evaluation import Evaluation, Infeasible
from lintlife.cpp.domains.references.execution.liveness import Relevance
from lintlife.cpp.domains.references.execution.state import Cell, Odds, Sign, Source, State
from lintlife.cpp.domains.references.execution.summaries import (
    RESULT,
    Outcome,
    argument_place,
    outcome_of,
)
from lintlife.cpp.domains.references.execution.witnesses import (
    Occurrence,
    Witness,
    Witnesses,
    reports_failure,
)
from lintlife.cpp.paths.lowered import Step
from lintlife.cpp.paths.ranges import POINTER
from lintlife.cpp.paths.terms import Op, Term, is_number, type_name
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import Move, Solution, every_way, solve

_MOST_STATES, _STATES_A_STEP = 1_500, 6
_MANY_NUMBERS = 20  # with more, a function that needs many states will not finish with all of them
_MOST_CELLS = 100_000  # in all the states of a run
_MOST_RUNS = 16  # with more groups of pointers, several share a run
_MOST_FORKS = 64  # of one step on one path


@dataclass
class Analysis:
    body: Body
    witnesses: list[Witness] = field(default_factory=list)
    outcomes: list[Outcome] | None = None  # None unless all paths were followed at once
    filled: dict[Term, Source] = field(default_factory=dict)  # fields given something to own
    is_complete: bool = True
    signs: set[Sign | None] = field(default_factory=set)  # of the steps of its ordinary paths


def analyse(body: Body) -> Analysis:
    """Past the bound on states it forgets all numbers but flags, and then follows each group of
    related pointers by itself."""
    unlikely, tried = unlikely_ways(body), None
    for flags_only in (False, True):
        relevance = Relevance(body, flags_only=flags_only)
        if (known := (relevance.live, _is_crowded(relevance))) != tried:
            whole, tried = _Run(body, relevance, unlikely), known
        if whole.is_complete:
            witnesses = list(whole.witnesses())
            return Analysis(body, witnesses, whole.outcomes, whole.filled, signs=whole.signs)
    analysis = Analysis(body, filled=whole.filled)
    pointers = relevance.carriers - body.returned
    others = pointers | {name for name in relevance.steering if not _is_constant(body, name)}
    groups = _related_pointers(body, pointers)
    size = 1 + len(groups) // _MOST_RUNS
    batches = deque(groups[start : start + size] for start in range(0, len(groups), size))
    while batches and analysis.is_complete:
        batch = batches.popleft()
        run = _Run(body, relevance, unlikely, (others - body.returned).difference(*batch))
        if run.is_complete or len(batch) == 1:
            analysis.witnesses += run.witnesses()
            analysis.is_complete = run.is_complete
        else:
            batches.extendleft((batch[len(batch) // 2 :], batch[: len(batch) // 2]))
    return analysis


def _is_crowded(relevance: Relevance) -> bool:
    return not relevance.flags_only and len(relevance.steering) > _MANY_NUMBERS


def _is_constant(body: Body, name: str) -> bool:
    return all(term.op is Op.CONSTANT for term in body.assigned.get(name, ()))


def _related_pointers(body: Body, pointers: set[str]) -> list[set[str]]:
    """The variables that are copied to one another."""
    groups = {name: {name} for name in sorted(pointers & body.lowering.names)}
    for name, given in body.assigned.items():
        for other in (term.name for term in given if term.op is Op.LOCAL):
            if name in groups or other in groups:
                joined = groups.get(name, {name}) | groups.get(other, {other})
                groups |= dict.fromkeys(sorted(joined), joined)
    return list({min(group): group for group in groups.values()}.values())


class _Run:
    def __init__(
        self,
        body: Body,
        relevance: Relevance,
        unlikely: dict[tuple[Step, Way], Odds],
        ignored: set[str] | None = None,
    ) -> None:
        self._body = body
        self._ignored = ignored or set()
        self._unlikely = unlikely
        self._untracked = body.hidden | (self._ignored & body.lowering.names)
        self._live = relevance.live
        self._events: dict[object, list[Occurrence]] = {}
        self._transitions: dict[tuple[Step, State], list[tuple[Way, State]]] = {}
        self._best_odds: dict[object, Odds] = {}
        self._is_cut = False
        self._cells = 0
        self.signs: set[Sign | None] = set()
        self.filled: dict[Term, Source] = {}
        self.outcomes: list[Outcome] = []
        is_crowded = _is_crowded(relevance)
        self._solution: Solution[Node, State] = solve(
            body.graph,
            self._initial(),
            self._recorded_transfer,
            most_states=_MOST_STATES + (0 if is_crowded else len(body.terms) * _STATES_A_STEP),
        )
        self.is_complete = self._solution.is_complete and not self._is_cut

    def witnesses(self) -> Iterator[Witness]:
        if not self._events:
            return
        witnesses = Witnesses(self._body, self._initial(), self._transitions)
        for occurrences in self._events.values():
            last = occurrences[0].move
            shortest = [*self._solution.path_to(last.node, last.state), last]
            if witness := witnesses.likeliest(occurrences, shortest):
                yield witness

    def _initial(self) -> State:
        body, state = self._body, State()
        for index, parameter in enumerate(body.parameters):
            variable = parameter.variable
            wrapper = body.wrapper_of(parameter)
            is_pointer = variable and (variable.pointers or variable.is_array or body.around.is_c)
            if not variable or is_number(variable) or parameter.name in self._untracked:
                continue
            if is_pointer or (wrapper and not wrapper.owns):
                is_lent = (
                    body.contract.is_entry
                    and variable.pointers == 1
                    and type_name(variable) != "void"
                )
                cell = (
                    Cell(Source.BORROWED, POINTER, origin=parameter)
                    if is_lent
                    else Cell(Source.PARAMETER, origin=parameter)
                )
                symbol = state.add(parameter, cell)
                state.places[None, parameter.name] = state.places[argument_place(index)] = symbol
        return state

    def _recorded_transfer(self, step: Step, state: State) -> list[tuple[Way, State]]:
        ways = self._transitions[step, state] = list(self._transfer(step, state))
        return ways

    def _transfer(self, step: Step, state: State) -> Iterator[tuple[Way, State]]:
        body = self._body
        if step.kind in (Kind.RETURN, Kind.UNWIND):
            self._finish(step, state)
            return
        self._cells += len(state.cells)
        if self._cells > _MOST_CELLS:
            self._is_cut = True
            return
        if (term := body.terms.get(step)) is None:
            yield from every_way(step, state)
            return
        if self._best_odds.setdefault((step, state.key), state.odds) < state.odds:
            return  # a likelier path has been here in the same state
        self._best_odds[step, state.key] = state.odds
        ways = {edge.way for edge in step.edges}
        if Way.RAISE in ways and len(ways) > 1 and self._may_throw(term):
            thrown = state.copy()
            thrown.odds = Odds.BROKEN
            yield Way.RAISE, thrown
        waiting: list[tuple[int, ...]] = [()]
        for choices in waiting:
            path = Evaluation(body, state.copy(), self._untracked, choices, invoke)
            try:
                way = self._evaluate(path, step, term)
            except Infeasible:
                way = None
            waiting += path.alternatives
            if len(waiting) > _MOST_FORKS:
                self._is_cut = True
                return
            if way is not None:
                way = Way.RAISE if ways == {Way.RAISE} else way
                live = self._live[step]
                path.tidy(live - self._ignored if self._ignored else live, term)
                path.state.error = path.state.error if body.tests_error else None
                self._note(path, Move(step, state, way))
                self.signs.add(None if path.state.odds else path.state.sign)
                self.filled |= path.filled
                yield way, path.state

    def _may_throw(self, term: Term) -> bool:
        """The C API does not, and a step that spends a reference may have done so already."""
        calls = [inner for inner in term.walk() if inner.op in (Op.CALL, Op.METHOD)]
        signatures = self._body.signatures
        return not any(signatures[call] or self._body.is_counting(call) for call in calls)

    def _evaluate(self, path: Evaluation, step: Step, term: Term) -> Way:
        if step.kind is Kind.STEP:
            if term.op is Op.GLOBAL and may_leave(term):
                path.raise_odds(Odds.BROKEN)
            path.value(term)
            if term.node.kind == "throw_statement":
                thrown = term.parts[0].name if term.parts else ""
                path.state.sign = sign_of_raising(thrown, self._body.around.facts)
            return Way.NEXT
        is_true = path.truth(term)
        way = Way.TRUE if is_true else Way.FALSE
        path.raise_odds(self._unlikely.get((step, way), Odds.ORDINARY))
        if not is_true and step in self._body.last_cases:
            path.raise_odds(Odds.BROKEN)
        if step.syntax and (decider := self._body.lowering.deciders.get(step.syntax)):
            path.state.places[None, decider[0].name] = int(is_true != decider[1])
        return way

    def _finish(self, step: Step, state: State) -> None:
        body = self._body
        path = Evaluation(body, state.copy(), self._untracked, (), invoke)
        result = state.places.get(RESULT)
        if reports_failure(body, state):
            for symbol, cell in state.cells.items():  # failing, it owes its caller no increment
                if cell.source is Source.PARAMETER and cell.owned > 0:
                    path.settle(symbol, None)
        lent = state.cell(result)
        if body.contract.lends_field and lent.source is Source.NEW and lent.is_stored:
            if isinstance(result, tuple):
                path.settle(result, None)  # the field has its reference, and the caller wants none
        outcome, handed = outcome_of(
            path.state, len(body.parameters), lends_fields=not body.retains_fields
        )
        if step.kind is Kind.RETURN:
            self.outcomes.append(outcome)
            for value in (*handed, result):
                path.escape(value)
        for symbol, cell in state.cells.items():
            if cell.source is not Source.PARAMETER:
                path.settle(symbol, None)
        self._note(path, Move(step, state, Way.NEXT))

    def _note(self, path: Evaluation, move: Move[Node, State]) -> None:
        """Groups them by fault and odds, the one with the shortest path first."""
        for event in path.events:
            key = (
                event.fault,
                event.at,
                event.cell.taken,
                event.cell.origin,
                event.cell.life,
                event.odds,
                move.node.kind is Kind.RETURN and not reports_failure(self._body, move.state),
            )
            self._events.setdefault(key, []).append(Occurrence(event, move, path.state))
