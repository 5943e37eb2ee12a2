"""From a rule's hazards to findings: located, weighed, and one for each cause."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from itertools import groupby

from lintlife.core.evidence import Harm, Site
from lintlife.core.finding import ALSO_HERE, Confidence, Finding, Location, TrailStep
from lintlife.core.names import is_test_code
from lintlife.core.rule import Hazard, Rule
from lintlife.engine.fingerprint import fingerprint
from lintlife.engine.outcome import Group
from lintlife.engine.registry import all_rules
from lintlife.project.files import relative_to

_IN_TESTS = Harm.unseen("it is in test code, which runs briefly")


def locate(site: Site, root: str) -> Location:
    location = site.locate()
    return replace(location, path=relative_to(location.path, root))


def groups_of(rule: Rule, hazards: Iterable[Hazard], root: str, checked: str) -> list[Group]:
    surest_first = sorted(
        ((_finding(rule, hazard, root, checked), hazard.cause) for hazard in hazards),
        key=lambda pair: (-pair[0].confidence.rank, pair[0].location),
    )
    by_place: dict[Location, tuple[Finding, Hashable]] = {}
    for finding, cause in surest_first:
        by_place.setdefault(finding.location, (finding, cause))
    by_cause: dict[Hashable, list[Finding]] = {}
    for place, (finding, cause) in by_place.items():
        by_cause.setdefault(place if cause is None else cause, []).append(finding)
    return list(map(tuple, by_cause.values()))


def most_specific(groups: list[Group]) -> list[Group]:
    """Where two rules describe one fault, the more specific speaks, unless it is less sure."""
    at = {(first.rule, first.location): first for first, *_ in groups}
    beaten = {
        other
        for first in at.values()
        for loser in all_rules()[first.rule].supersedes
        if (other := at.get((loser, first.location)))
        and first.confidence.rank >= other.confidence.rank
    }
    return [group for group in groups if group[0] not in beaten]


def proved_apart(group: Group) -> list[Group]:
    """A proved finding is the same whether or not the run has looked for its lesser twins."""
    return [tuple(part) for _, part in groupby(group, lambda f: f.confidence is Confidence.HIGH)]


def merged(group: Group) -> Finding:
    first, *others = group
    also = (TrailStep(other.location, ALSO_HERE) for other in others)
    return replace(
        first,
        trail=_distinct((*first.trail, *also), first.location),
        merged=tuple((other.symbol, other.fingerprint) for other in others),
    )


def _finding(rule: Rule, hazard: Hazard, root: str, checked: str) -> Finding:
    location = locate(hazard.at, root)
    if rule.low_in_tests and (is_test_code(location.path) or is_test_code(checked)):
        hazard = replace(hazard, harm=_IN_TESTS)
    confidence, missing = hazard.weighed()
    links = (*hazard.trail, *hazard.harm.steps)
    return Finding(
        rule=rule.name,
        message=hazard.message,
        location=location,
        label=hazard.label,
        trail=_distinct((TrailStep(locate(s.site, root), s.label) for s in links), location),
        help=hazard.help,
        confidence=confidence,
        symbol=hazard.at.symbol(),
        fingerprint=_fingerprint(rule, hazard.at, root),
        effect=rule.effect,
        missing_evidence=missing,
        proof=hazard.proof if confidence is Confidence.HIGH else None,
        cause=_fingerprint(rule, hazard.origin, root) if hazard.origin else "",
        minor=hazard.is_minor,
    )


def _fingerprint(rule: Rule, site: Site, root: str) -> str:
    return fingerprint(rule.name, locate(site, root).path, site.symbol(), site.normalized())


def _distinct(steps: Iterable[TrailStep], primary: Location) -> tuple[TrailStep, ...]:
    by_place: dict[Location, TrailStep] = {}
    for step in steps:
        if step.location != primary:
            by_place.setdefault(step.location, step)
    return tuple(by_place.values())
