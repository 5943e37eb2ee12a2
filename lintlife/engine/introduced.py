"""What a change is to blame for: the findings that touch it, and those that it brought about."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from lintlife.core.errors import BEYOND_LIMIT
from lintlife.core.finding import Confidence, Finding, NotChecked
from lintlife.engine.baseline import entry_of
from lintlife.engine.outcome import Outcome
from lintlife.project.tree import StandIns

if TYPE_CHECKING:
    from lintlife.engine.changes import Changes

# Checks files as they were, given the former content of all that differ.
Recheck = Callable[[Sequence[str], StandIns], dict[str, Outcome]]


def brought_about(
    doubtful: Collection[Finding | NotChecked],
    outcomes: dict[str, Outcome],
    changes: "Changes",
    recheck: Recheck,
    is_sure: Callable[[Finding], bool],
) -> set[Finding | NotChecked]:
    """Those that the former code lacked. `outcomes` are today's, by the file that was checked."""
    asked = {d for d in doubtful if isinstance(d, NotChecked) or _can_compare(d, changes)}
    owners = [
        p for p, now in outcomes.items() if not asked.isdisjoint([*now.sites, *now.not_checked])
    ]
    found: set[Finding | NotChecked] = set()
    if owners and (contents := changes.former_contents()):
        for path, before in recheck(owners, contents).items():
            found.update(_gained(outcomes[path], before, changes, is_sure))
            found.update(_newly_unjudged(outcomes[path], before))
    return found & asked


def _can_compare(finding: Finding, changes: "Changes") -> bool:
    """The former code knew a moved file by another name, so it would not lead there."""
    others = {at.path for at in finding.locations} - {finding.location.path}
    return not any(map(changes.is_moved, others))


def _newly_unjudged(now: Outcome, before: Outcome) -> list[NotChecked]:
    old, new = (Counter((g.rule, g.path) for g in set(o.not_checked)) for o in (before, now))
    return [gap for gap in now.not_checked if new[gap.rule, gap.path] > old[gap.rule, gap.path]]


def _gained(
    now: Outcome, before: Outcome, changes: "Changes", is_sure: Callable[[Finding], bool]
) -> list[Finding]:
    """A finding is old if one stood at its place, or else if one had its fingerprint."""

    def accounts_for(old: Finding, new: Finding) -> bool:
        was_shown = old.confidence is not Confidence.LOW and is_sure(old)
        return was_shown or old.confidence.rank >= new.confidence.rank

    def stood_there(old: Finding, new: Finding) -> bool:
        then, at = old.location, new.location
        place = new.rule, at.path, changes.former_line(at), at.column
        return (old.rule, then.path, then.line, then.column) == place

    def is_twin(old: Finding, new: Finding) -> bool:
        return entry_of(old) == entry_of(new)

    # What could not be judged then may well have been there.
    wide = (gap for gap in before.not_checked if gap.remedy != BEYOND_LIMIT)
    blind = {gap.rule for gap in wide if gap.line is None or gap.rule is None}
    gained = [] if None in blind else [f for f in now.sites if f.rule not in blind]
    unjudged = {(gap.rule, gap.path, gap.line) for gap in before.not_checked}
    gained = [
        f
        for f in gained
        if (f.rule, f.location.path, changes.former_line(f.location)) not in unjudged
    ]
    left = before.sites
    for is_same in (stood_there, is_twin):
        for new in list(gained):
            if old := next((f for f in left if is_same(f, new) and accounts_for(f, new)), None):
                left.remove(old)
                gained.remove(new)
    return gained
