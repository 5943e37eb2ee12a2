"""One run, from paths to a result."""

import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lintlife.core.errors import BY_DESIGN, WITHOUT_HEADER, UsageError
from lintlife.core.finding import Confidence, Finding, NotChecked, Result, Skipped
from lintlife.core.language import Language, language_of
from lintlife.engine import suppressions
from lintlife.engine.baseline import Entry
from lintlife.engine.baselines import Baselines
from lintlife.engine.cache_folder import CacheFolder
from lintlife.engine.checker import Checker, available_cores
from lintlife.engine.discovery import Discovery, resolve
from lintlife.engine.findings import merged, proved_apart
from lintlife.engine.introduced import brought_about
from lintlife.engine.languages import front_end
from lintlife.engine.outcome import Group, Outcome
from lintlife.engine.registry import all_rules, builtin_facts, selectors
from lintlife.engine.session import Session, Target
from lintlife.engine.set_up import missing_headers, set_up_warnings
from lintlife.engine.suppressions import Suppressions
from lintlife.engine.unused import rules_in_doubt, unused_suppressions
from lintlife.project.files import is_within, relative_to
from lintlife.project.settings import Configuration, Flags, Settings
from lintlife.project.tree import StandIns, find_root

if TYPE_CHECKING:
    from lintlife.engine.changes import Changes


@dataclass(frozen=True)
class Options:
    """How to run, as opposed to what to report, which settings files can also say."""

    jobs: int | None = None
    cache: bool = True
    screen: bool = True
    shard: tuple[int, int] | None = None
    changed_since: str | None = None
    affected: bool = False
    write_baseline: str | None = None
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    log: Callable[[str], None] | None = None


class Run:
    def __init__(self, paths: Sequence[str], flags: Flags, options: Options) -> None:
        self._options = options
        if paths and flags.packages:
            raise UsageError("name either paths or --package, not both")
        named = resolve(paths or ["."])
        self.root = find_root(named)
        self._session = Session(self.root, flags)
        self._paths = self._session.tree.packages or named
        self._found = Discovery(self._session, self._paths, with_headers=not options.affected)
        self._gaps = self._found.gaps
        self._targets = self._in_this_shard(self._found.targets)
        # Any file may call a named one, or be called by it, so the cache must vouch for each.
        self._others: dict[str, Target] = {}
        if options.affected and self._found.targets and self.root not in named and paths:
            everything = self._in_this_shard(Discovery(self._session, [self.root]).targets)
            self._others = {p: t for p, t in everything.items() if p not in self._targets}
        self._folder = CacheFolder(self.root)
        self._thorough = defaultdict[str, set[str]](set)
        self._warnings: set[str] = set()

    @property
    def files(self) -> list[str]:
        """Those that it checks, relative to the root."""
        return list(self._targets)

    def execute(self) -> Result:
        targets = sorted((*self._targets.values(), *self._others.values()))
        # Whatever can be refused is refused before the work starts.
        baselines = Baselines(self._session, targets, self._options.write_baseline)
        changes = self._changes(self._options.changed_since)
        self._warnings.update(set_up_warnings(self._session, targets, self._targets.values()))
        if self._options.log:
            self._describe(self._options.log)
        for entry in baselines.unspent():
            self._thorough[self._absolute(entry.path)].add(entry.rule)

        checker, comments = self._check_with_comments(targets)
        outcomes = dict(sorted(checker.outcomes.items()))
        whole = Outcome.joined(outcomes.values())
        self._gaps = sorted(
            {*self._gaps, *whole.not_checked},
            key=lambda gap: (gap.path, gap.line or 0, gap.rule or "", gap.cause),
        )
        hampered = [gap for gap in self._gaps if gap.remedy == WITHOUT_HEADER]
        self._gaps = [gap for gap in self._gaps if gap.remedy != WITHOUT_HEADER]
        kept = [group for group in whole.groups if not comments.hides(merged(group))]
        suppressed = len(whole.groups) - len(kept)
        groups = [part for group in kept for part in proved_apart(group)]
        groups += [(f,) for f in self._unused(checker, comments) if not comments.hides(f)]
        new = baselines.beyond(groups, self._is_sure, self._was_judged)
        baselined = len(groups) - len(new)

        unjudged = [gap for gap in self._gaps if gap.remedy != BY_DESIGN]
        not_checked = [gap for gap in unjudged if not comments.excuses(gap, _effect_of(gap))]
        suppressed += len(unjudged) - len(not_checked)
        if self._others:
            new, not_checked = self._affected(new, not_checked, outcomes)
        relevant = self._due_to(changes, new, outcomes) if changes else new
        findings = list(map(merged, relevant))
        shown = [self._with_standing(f) for f in findings if self._is_sure(f)]
        hidden = Counter(f.confidence for f in findings if not self._is_sure(f))
        skipped = {skip for skip in self._found.skipped if self._in_shard(skip.path)}
        skipped |= {Skipped(g.path, g.cause) for g in self._gaps if g.remedy == BY_DESIGN}
        self._warnings.update(missing_headers([g for g in hampered if g.path not in self._others]))
        if not self._found.targets and not self._found.is_all_forced_out:
            self._warnings.add("no Python, C or C++ file was found, so nothing was checked")
        return Result(
            root=Path(self.root),
            findings=tuple(sorted(shown, key=lambda f: (f.minor, f.location, f.rule, f.message))),
            not_checked=tuple(not_checked),
            files=len(self._targets),
            below_confidence=hidden.total(),
            suppressed=suppressed,
            baselined=baselined,
            stale_baseline_entries=sum(map(self._was_judged, baselines.unspent())),
            warnings=tuple(sorted({*self._warnings, *self._session.tree.warnings})),
            internal_errors=tuple(whole.internal_errors),
            skipped=tuple(sorted(skip for skip in skipped if skip.path not in self._others)),
            unchanged=sum(self._is_sure(group[0]) for group in new) - len(shown),
            hidden_medium=hidden[Confidence.MEDIUM],
            is_exhaustive=not any(checker.unsought.values()),
        )

    def is_baseline(self, file: str) -> bool:
        """Whether the settings name it."""
        configuration = Configuration(
            self.root, Flags(config=self._session.flags.config), selectors(), builtin_facts()
        )
        paths = [target.path for target in self._targets.values()] or [self._absolute("_")]
        named = {configuration.for_file(path).baseline for path in paths}
        return os.path.realpath(file) in {os.path.realpath(name) for name in named if name}

    def fails_strictly(self, gap: NotChecked) -> bool:
        return self._settings(gap.path).strict

    def _settings(self, relative: str) -> Settings:
        return self._session.configuration.for_file(self._absolute(relative))

    def _relative(self, path: str) -> str:
        return relative_to(path, self.root)

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.root, path))

    def _in_shard(self, relative: str) -> bool:
        number, count = self._options.shard or (1, 1)
        return zlib.crc32(os.fsencode(relative)) % count == number - 1

    def _in_this_shard(self, targets: Sequence[Target]) -> dict[str, Target]:
        return {p: target for target in targets if self._in_shard(p := self._relative(target.path))}

    def _describe(self, log: Callable[[str], None]) -> None:
        for path, language in self._targets.values():
            if lines := front_end(self._session.project_for(path), language).describe(path):
                for line in (f"{os.path.relpath(path)}:", *(f"    {line}" for line in lines)):
                    log(line)

    def _is_sure(self, finding: Finding) -> bool:
        level = self._settings(finding.location.path).level_of(finding.rule)
        return finding.confidence.rank >= level.rank

    def _with_standing(self, finding: Finding) -> Finding:
        settings = self._settings(finding.location.path)
        is_advisory = finding.rule in settings.warn or (finding.advisory and not settings.strict)
        return replace(finding, advisory=is_advisory)

    def _check(self, session: Session, folder: CacheFolder, targets: Sequence[Target]) -> Checker:
        options = self._options
        cache = folder if options.cache and folder.is_usable else None
        jobs = options.jobs or available_cores()
        checker = Checker(session, cache, jobs, options.screen, options.progress)
        checker.check(targets, self._thorough)
        return checker

    def _check_with_comments(self, targets: Sequence[Target]) -> tuple[Checker, Suppressions]:
        """Again and deeper, if a comment may be meant for another file's lesser finding."""
        while True:
            checker = self._check(self._session, self._folder, targets)
            comments = Suppressions(self.root, self._comments_in)
            for group in Outcome.joined(checker.outcomes.values()).groups:
                comments.hides(merged(group))
            named = self._with_comments(checker)
            idle = rules_in_doubt(self._session, comments, named, self._whole(), checker.unsought)
            if not idle:
                return checker, comments
            for target in targets:
                self._thorough[target.path] |= idle

    def _with_comments(self, checker: Checker) -> list[Target]:
        return [t for t in checker.with_suppressions if self._relative(t.path) in self._targets]

    def _whole(self) -> list[Target] | None:
        return list(self._targets.values()) if self._options.shard in (None, (1, 1)) else None

    def _unused(self, checker: Checker, comments: Suppressions) -> Iterator[Finding]:
        named = self._with_comments(checker)
        return unused_suppressions(self._session, comments, named, self._whole(), self._gaps)

    def _changes(self, revision: str | None, only: Collection[str] = ()) -> "Changes | None":
        if revision is None:
            return None
        from lintlife.engine.changes import changes_since

        return changes_since(self.root, revision, only)

    def _due_to(
        self, changes: "Changes", groups: list[Group], outcomes: dict[str, Outcome]
    ) -> list[Group]:
        sites = (site for group in groups for site in group)
        doubtful = {site for site in sites if not any(map(changes.touch, site.locations))}
        return _without(groups, doubtful - self._brought_about(doubtful, outcomes, changes))

    def _affected(
        self, groups: list[Group], gaps: list[NotChecked], outcomes: dict[str, Outcome]
    ) -> tuple[list[Group], list[NotChecked]]:
        """Of the other files' findings, those that a named file takes part in or brought about."""
        named = {self._relative(target.path) for target in self._found.targets}
        own = {
            site
            for t in self._targets.values()
            if t.path in outcomes
            for site in outcomes[t.path].sites
        }
        sites = (site for group in groups for site in group if site not in own)
        apart: set[Finding | NotChecked] = {
            *(site for site in sites if named.isdisjoint(at.path for at in site.locations)),
            *(gap for gap in gaps if gap.path in self._others),
        }
        doubtful = {item for item in apart if isinstance(item, NotChecked) or self._is_sure(item)}
        if doubtful and os.path.lexists(os.path.join(self.root, ".git")):
            # pre-commit sets this when it checks commits that are already made.
            base = self._options.changed_since or os.environ.get("PRE_COMMIT_FROM_REF") or "HEAD"
            try:
                if changes := self._changes(base, named):
                    apart -= self._brought_about(doubtful, outcomes, changes)
            except UsageError as error:
                self._warnings.add(f"the former code was not compared, since {error}")
        return _without(groups, apart), [gap for gap in gaps if gap not in apart]

    def _brought_about(
        self,
        doubtful: Collection[Finding | NotChecked],
        outcomes: dict[str, Outcome],
        changes: "Changes",
    ) -> set[Finding | NotChecked]:
        found = brought_about(doubtful, outcomes, changes, self._recheck, self._is_sure)
        self._warnings.update(
            f"the former {path} is not in this clone, so it was not compared"
            for path in changes.unread
        )
        return found

    def _recheck(self, paths: Sequence[str], contents: StandIns) -> dict[str, Outcome]:
        former, known = self._session.former(contents, paths), self._targets | self._others
        targets = [known[self._relative(path)] for path in paths]
        return self._check(former, self._folder.as_it_was(), targets).outcomes

    def _comments_in(self, path: str) -> list[suppressions.Suppression]:
        target = self._targets.get(self._relative(path))
        language = target.language if target else language_of(path) or Language.CPP
        project = self._session.project_for(path if is_within(path, self.root) else self.root)
        text = project.text(path, language)
        if suppressions.MARKER not in text:
            return []
        front = front_end(project, language)
        return suppressions.parse(
            self._relative(path), text, front.comments(text), front.masked(text)
        )

    def _was_judged(self, entry: Entry) -> bool:
        """Whether this run would have found the entry's finding, if it were still there."""
        path = self._absolute(entry.path)
        if entry.path not in self._targets:
            named = any(is_within(path, top) for top in self._paths)
            return named and self._in_shard(entry.path) and not os.path.lexists(path)
        selected = entry.rule in self._session.configuration.for_file(path).rules_for(path)
        blind = any(g.path == entry.path and g.rule in (None, entry.rule) for g in self._gaps)
        return selected and not blind


def _effect_of(gap: NotChecked) -> str | None:
    return gap.rule and all_rules()[gap.rule].effect


def _without(groups: list[Group], dropped: Collection[object]) -> list[Group]:
    return [left for group in groups if (left := tuple(s for s in group if s not in dropped))]
