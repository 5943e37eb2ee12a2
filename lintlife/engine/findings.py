"""From a rule's hazards to findings: located, weighed, and one for each cause."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from lintlife.core.evidence import Harm, Site
from lintlife.core.finding import ALSO_HERE, Confidence, Finding, Location, TrailStep
from lintlife.core.names import is_test_code
from lintlife.core.rule import Hazard, Rule
from lintlife.engine.fingerprint import fingerprint
from lintlife.project.files import relative_to

_IN_TESTS = Harm.unseen("it is in test code, which runs briefly")


def locate(site: Site, root: str) -> Location:
    location = site.locate()
    return replace(location, path=relative_to(location.path, root))


def findings_of(rule: Rule, hazards: Iterable[Hazard], root: str) -> list[Finding]:
    surest_first = sorted(
        ((_finding(rule, hazard, root), hazard.cause) for hazard in hazards),
        key=lambda pair: (-pair[0].confidence.rank, pair[0].location),
    )
    by_place: dict[Location, tuple[Finding, Hashable]] = {}
    for finding, cause in surest_first:
        by_place.setdefault(finding.location, (finding, cause))
    by_cause: dict[Hashable, list[Finding]] = {}
    for place, (finding, cause) in by_place.items():
        by_cause.setdefault(place if cause is None else cause, []).append(finding)
    return [_merge(*findings) for findings in by_cause.values()]


def most_specific(findings: list[Finding], rules: Sequence[Rule]) -> list[Finding]:
    """Where two rules describe one fault, the more specific speaks, unless it is less sure."""
    supersedes = {rule.name: rule.supersedes for rule in rules}
    at = {(finding.rule, finding.location): finding for finding in findings}
    beaten = {
        other
        for finding in findings
        for loser in supersedes[finding.rule]
        if (other := at.get((loser, finding.location)))
        and finding.confidence.rank >= other.confidence.rank
    }
    return [finding for finding in findings if finding not in beaten]


def _finding(rule: Rule, hazard: Hazard, root: str) -> Finding:
    location = locate(hazard.at, root)
    if rule.low_in_tests and is_test_code(location.path):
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


def _merge(first: Finding, *others: Finding) -> Finding:
    also = (TrailStep(other.location, ALSO_HERE) for other in others)
    return replace(
        first,
        trail=_distinct((*first.trail, *also), first.location),
        merged=tuple((other.symbol, other.fingerprint) for other in others),
    )


def _distinct(steps: Iterable[TrailStep], primary: Location) -> tuple[TrailStep, ...]:
    by_place: dict[Location, TrailStep] = {}
    for step in steps:
        if step.location != primary:
            by_place.setdefault(step.location, step)
    return tuple(by_place.values())
