"""Runs the rules on one file, inside a worker."""

import os
import traceback
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import Confidence, NotChecked
from lintlife.core.frontend import Focus
from lintlife.core.rule import Hazard, Unjudged
from lintlife.engine.findings import groups_of, locate
from lintlife.engine.languages import front_end
from lintlife.engine.outcome import Outcome
from lintlife.engine.passes import Depth, Pass, at_depth
from lintlife.engine.session import Target
from lintlife.project.files import relative_to
from lintlife.project.questions import Project


class Plan(NamedTuple):
    passes: dict[Pass, Focus]
    needs_screening: bool  # the parent has not done it
    is_cached: bool


def analyse(project: Project, target: Target, plan: Plan) -> list[Outcome]:
    """One outcome for each pass."""
    if plan.is_cached and project.essences is None:  # a worker that was not forked
        project.essences = {}
    analysis, outcomes = _Analysis(project, target), []
    rules = [rule for one in plan.passes for rule in one.at_depth]
    with project.recording() as asked:
        for one, focus in plan.passes.items():
            outcomes.append(outcome := Outcome(candidates=one.rules))
            try:
                if plan.needs_screening and len(outcomes) == 1:
                    rules = list(analysis.front.screen(target.path, rules))
                wanted = sorted(rule.name for rule in one.at_depth if rule in rules)
                outcome.candidates = tuple(n for n in wanted if focus is None or n in focus)
                analysis.run(one, focus, outcome)
            except CannotCheck as error:
                gap = NotChecked(analysis.path, error.line, error.cause, error.remedy)
                outcome.not_checked.append(gap)
            if plan.is_cached and not any(o.internal_errors for o in outcomes):
                grounds = project.grounds(asked)
                if not project.changed_underfoot:
                    outcome.grounds, outcome.derivations = grounds, project.take_new_derivations()
    return outcomes


def describe_bug(path: str, error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{path}: {error!r} at {os.path.basename(frame.filename)}:{frame.lineno}"


class _Analysis:
    def __init__(self, project: Project, target: Target) -> None:
        self.front = front_end(project, target.language)
        self.path = relative_to(target.path, project.root)
        self._root = project.root
        self._target = target
        self._model: object = None
        self._proved: dict[str, list[Hazard]] = {}  # at the gate, by rule

    def run(self, one: Pass, focus: Focus, outcome: Outcome) -> None:
        if outcome.candidates and self._model is None:
            self._model = self.front.model(self._target.path)
        for name in outcome.candidates:
            try:
                self._apply(name, one.depth, focus[name] if focus else None, outcome)
            except (CannotCheck, MemoryError, RecursionError):
                raise
            except Exception as error:  # the other rules still get their turn
                outcome.internal_errors.append(describe_bug(self.path, error))
                gap = NotChecked(self.path, None, "lintlife has a bug", "please report it", name)
                outcome.not_checked.append(gap)
        if outcome.candidates:
            outcome.not_checked += map(self._gap, self.front.cut_offs(self._model))

    def _apply(
        self, name: str, depth: Depth, functions: Collection[str] | None, outcome: Outcome
    ) -> None:
        rule = at_depth(name, depth)
        view = self.front.focused(self._model, rule, functions)
        verdicts = [*rule.run(view), *self.front.reached(self._model, rule)]
        hazards = [verdict for verdict in verdicts if isinstance(verdict, Hazard)]
        if depth is Depth.GATE:
            self._proved[name] = [h for h in hazards if h.weighed()[0] is Confidence.HIGH]
        else:  # only what the gate shows is high
            hazards = [*self._proved.get(name, ()), *(replace(h, proof=None) for h in hazards)]
        outcome.groups += groups_of(rule, hazards, self._root, self.path)
        outcome.not_checked += (
            self._gap(v, rule.name) for v in verdicts if isinstance(v, Unjudged)
        )

    def _gap(self, unjudged: Unjudged, rule: str | None = None) -> NotChecked:
        at = locate(unjudged.at, self._root)
        return NotChecked(at.path, at.line, unjudged.cause, unjudged.remedy, rule)
