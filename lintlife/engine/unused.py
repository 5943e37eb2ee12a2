"""Decides which suppressions a run has seen enough to call unused."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from lintlife.core.finding import Finding, NotChecked
from lintlife.engine.discovery import Discovery
from lintlife.engine.languages import front_end
from lintlife.engine.registry import all_rules, selectors, watched_rules
from lintlife.engine.session import Session, Target
from lintlife.engine.suppressions import UNUSED_SUPPRESSION, Suppression, Suppressions, complaints
from lintlife.project.files import relative_to


def rules_in_doubt(
    session: Session,
    suppressions: Suppressions,
    commented: Sequence[Target],
    checked: Sequence[Target] | None,
    unsought: Mapping[str, frozenset[str]],
) -> set[str]:
    """Those of idle comments that may cover a finding of another file which was not looked for."""
    lacking = frozenset[str]().union(*set(unsought.values()))
    names: set[str] = set()
    for target, suppression in _judged(session, suppressions, commented) if lacking else ():
        for selector in set(suppression.rules) - suppression.used:
            if idle := lacking & selectors().get(selector, frozenset()):
                is_foreign = any(all_rules()[n].language is not target.language for n in idle)
                if is_foreign or _serves_others(session, target, suppression):
                    names |= idle
    return names if names and _covers_project(session, checked) else set()


def unused_suppressions(
    session: Session,
    suppressions: Suppressions,
    commented: Sequence[Target],
    checked: Sequence[Target] | None,
    gaps: Sequence[NotChecked],
) -> Iterator[Finding]:
    """`checked` is None in a sharded run."""
    covers_project = cache(partial(_covers_project, session, checked))

    def can_judge(target: Target, suppression: Suppression, selector: str) -> bool:
        if selector in watched_rules():  # only a run could tell
            return False
        return all(can_judge_rule(target, suppression, name) for name in selectors()[selector])

    def can_judge_rule(target: Target, suppression: Suppression, name: str) -> bool:
        project = session.project_for(target.path)
        if name not in project.settings.rules_for(target.path) or name == UNUSED_SUPPRESSION.name:
            return False
        blind = [gap for gap in gaps if gap.rule in (None, name)]
        # An unjudged site has no trail, so a comment anywhere in its file may be meant for it.
        if any(gap.path == suppression.location.path for gap in blind):
            return False
        if not blind and covers_project():
            return True
        is_own_language = all_rules()[name].language is target.language
        return is_own_language and not _serves_others(session, target, suppression)

    for target, suppression in _judged(session, suppressions, commented):
        known = [*selectors(), *watched_rules()]
        yield from complaints(suppression, known, partial(can_judge, target, suppression))


def _judged(
    session: Session, suppressions: Suppressions, commented: Sequence[Target]
) -> Iterator[tuple[Target, Suppression]]:
    for target in commented:
        settings = session.configuration.for_file(target.path)
        if UNUSED_SUPPRESSION.name in settings.rules_for(target.path):
            yield from (
                (target, s) for s in suppressions.of(relative_to(target.path, session.root))
            )


def _covers_project(session: Session, checked: Sequence[Target] | None) -> bool:
    return checked is not None and set(Discovery(session, [session.root]).targets) <= set(checked)


def _serves_others(session: Session, target: Target, suppression: Suppression) -> bool:
    front = front_end(session.project_for(target.path), target.language)
    return front.serves_others(target.path, suppression.lines[-1] if suppression.lines else 0)
