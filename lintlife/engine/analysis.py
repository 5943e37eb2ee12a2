"""Runs the rules on one file, inside a worker."""

import os
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from lintlife.engine.fingerprint import fingerprint
from lintlife.engine.outcome import Outcome
from lintlife.engine.session import Target
from lintlife.errors import CannotCheck
from lintlife.files import relative_to
from lintlife.finding import Confidence, Finding, Location, NotChecked, TrailStep
from lintlife.frontend import Focus, front_end
from lintlife.names import is_test_code
from lintlife.project import Project, Question
from lintlife.rule import Hazard, Rule, Site


class Plan(NamedTuple):
    uses_screen: bool  # False under --no-screen
    needs_screening: bool  # the parent has not done it
    focus: Focus


def analyse(project: Project, target: Target, rules: Sequence[Rule], plan: Plan) -> Outcome:
    outcome = Outcome()
    path = relative_to(target.path, project.root)
    with project.recording() as asked:
        try:
            front = front_end(project, target.language)
            rules = front.screen(target.path, rules) if plan.needs_screening else rules
            model = front.model(target.path, plan.uses_screen) if rules else None
            for rule in rules:
                if plan.focus is None:
                    _apply(rule, model, project, path, outcome)
                elif rule.name in plan.focus:
                    _apply(
                        rule, front.focused(model, plan.focus[rule.name]), project, path, outcome
                    )
        except CannotCheck as error:
            outcome.not_checked.append(NotChecked(path, error.line, error.cause, error.remedy))
    outcome.findings = _most_specific(outcome.findings, rules)
    if not outcome.internal_errors:
        outcome.dependencies = dependencies(project, asked)
    return outcome


def dependencies(project: Project, asked: Iterable[Question]) -> list[list[str]] | None:
    if project.changed_underfoot:
        return None
    return [[*question, project.answer_digest(question)] for question in sorted(asked)]


def describe_bug(path: str, error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{path}: {error!r} at {os.path.basename(frame.filename)}:{frame.lineno}"


def _apply(rule: Rule, model: object, project: Project, path: str, outcome: Outcome) -> None:
    try:
        for verdict in rule.run(model):
            if isinstance(verdict, Hazard):
                outcome.findings.append(_finding(rule, verdict, project))
            else:
                at = _locate(verdict.at, project)
                gap = NotChecked(at.path, at.line, verdict.cause, verdict.remedy, rule.name)
                outcome.not_checked.append(gap)
    except (CannotCheck, MemoryError, RecursionError):
        raise
    except Exception as error:  # the other rules still get their turn
        outcome.internal_errors.append(describe_bug(path, error))
        gap = NotChecked(path, None, "lintlife has a bug", "please report it", rule.name)
        outcome.not_checked.append(gap)


def _locate(site: Site, project: Project) -> Location:
    location = site.locate()
    return replace(location, path=relative_to(location.path, project.root))


def _finding(rule: Rule, hazard: Hazard, project: Project) -> Finding:
    location = _locate(hazard.at, project)
    steps: dict[Location, TrailStep] = {}
    for site, label in hazard.trail:
        if (place := _locate(site, project)) != location:
            steps.setdefault(place, TrailStep(place, label))
    in_tests = rule.low_in_tests and is_test_code(location.path)
    symbol = hazard.at.symbol()
    return Finding(
        rule=rule.name,
        message=hazard.message,
        location=location,
        label=hazard.label,
        trail=tuple(steps.values()),
        help=hazard.help,
        confidence=Confidence.LOW if in_tests else hazard.confidence,
        symbol=symbol,
        fingerprint=fingerprint(rule.name, location.path, symbol, hazard.at.normalized()),
    )


def _most_specific(findings: list[Finding], rules: Sequence[Rule]) -> list[Finding]:
    """One fault gives one finding: the surest for each rule, from the most specific rule."""
    best: dict[tuple[str, Location], Finding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.confidence.rank):
        best.setdefault((finding.rule, finding.location), finding)
    supersedes = {rule.name: rule.supersedes for rule in rules}
    beaten = {
        (loser, finding.location)
        for finding in best.values()
        for loser in supersedes[finding.rule]
        if (other := best.get((loser, finding.location)))
        and (finding.confidence is not Confidence.LOW or other.confidence is Confidence.LOW)
    }
    return [finding for key, finding in best.items() if key not in beaten]
