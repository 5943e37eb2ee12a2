"""Decides which suppressions a run has seen enough to call unused."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from lintlife.core.finding import Finding, NotChecked
from lintlife.engine.discovery import Discovery
from lintlife.engine.languages import front_end
from lintlife.engine.registry import all_rules, selectors
from lintlife.engine.session import Session, Target
from lintlife.engine.suppressions import UNUSED_SUPPRESSION, Suppression, Suppressions, complaints
from lintlife.project.files import relative_to


def unused_suppressions(
    session: Session,
    suppressions: Suppressions,
    commented: Sequence[Target],
    checked: Sequence[Target] | None,
    gaps: Sequence[NotChecked],
) -> Iterator[Finding]:
    """`checked` is None in a sharded run."""

    @cache
    def covers_project() -> bool:
        return checked is not None and set(Discovery(session, [session.root]).targets) <= set(
            checked
        )

    def can_judge(target: Target, suppression: Suppression, selector: str) -> bool:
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
        front = front_end(project, target.language)
        is_own_language = all_rules()[name].language is target.language
        line = suppression.lines[-1] if suppression.lines else 0
        return is_own_language and not front.serves_others(target.path, line)

    for target in commented:
        settings = session.configuration.for_file(target.path)
        if UNUSED_SUPPRESSION.name in settings.rules_for(target.path):
            for suppression in suppressions.of(relative_to(target.path, session.root)):
                yield from complaints(
                    suppression, selectors(), partial(can_judge, target, suppression)
                )
