"""Runs the rules on one file, inside a worker."""

import os
import traceback
from collections.abc import Sequence
from typing import NamedTuple

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import NotChecked
from lintlife.core.frontend import Focus, FrontEnd
from lintlife.core.rule import Hazard, Rule, Unjudged
from lintlife.engine.findings import findings_of, locate, most_specific
from lintlife.engine.languages import front_end
from lintlife.engine.outcome import Outcome
from lintlife.engine.session import Target
from lintlife.project.files import relative_to
from lintlife.project.questions import Project


class Plan(NamedTuple):
    needs_screening: bool  # the parent has not done it
    focus: Focus
    is_cached: bool


def analyse(project: Project, target: Target, rules: Sequence[Rule], plan: Plan) -> Outcome:
    outcome = Outcome()
    if plan.is_cached and project.essences is None:  # a worker that was not forked
        project.essences = {}
    path = relative_to(target.path, project.root)
    with project.recording() as asked:
        try:
            front = front_end(project, target.language)
            rules = front.screen(target.path, rules) if plan.needs_screening else rules
            model = front.model(target.path) if rules else None
            for rule in rules:
                if plan.focus is None or rule.name in plan.focus:
                    view = front.focused(model, plan.focus[rule.name]) if plan.focus else model
                    _apply(rule, front, view, project, path, outcome)
            outcome.not_checked += (
                (_gap(u, project) for u in front.cut_offs(model)) if rules else ()
            )
        except CannotCheck as error:
            outcome.not_checked.append(NotChecked(path, error.line, error.cause, error.remedy))
    outcome.findings = most_specific(outcome.findings, rules)
    if plan.is_cached and not outcome.internal_errors:
        grounds = project.grounds(asked)
        if not project.changed_underfoot:
            outcome.grounds, outcome.derivations = grounds, project.take_new_derivations()
    return outcome


def describe_bug(path: str, error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{path}: {error!r} at {os.path.basename(frame.filename)}:{frame.lineno}"


def _gap(unjudged: Unjudged, project: Project, rule: str | None = None) -> NotChecked:
    at = locate(unjudged.at, project.root)
    return NotChecked(at.path, at.line, unjudged.cause, unjudged.remedy, rule)


def _apply(
    rule: Rule, front: FrontEnd, model: object, project: Project, path: str, outcome: Outcome
) -> None:
    try:
        verdicts = [*rule.run(model), *front.reached(model, rule)]
        hazards = [verdict for verdict in verdicts if isinstance(verdict, Hazard)]
        outcome.findings += findings_of(rule, hazards, project.root)
        unjudged = (verdict for verdict in verdicts if isinstance(verdict, Unjudged))
        outcome.not_checked += (_gap(site, project, rule.name) for site in unjudged)
    except (CannotCheck, MemoryError, RecursionError):
        raise
    except Exception as error:  # the other rules still get their turn
        outcome.internal_errors.append(describe_bug(path, error))
        gap = NotChecked(path, None, "lintlife has a bug", "please report it", rule.name)
        outcome.not_checked.append(gap)
