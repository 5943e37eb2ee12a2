"""One run, from paths to a result."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lintlife.core.errors import BY_DESIGN, WITHOUT_HEADER, UsageError
from lintlife.core.finding import Confidence, Finding, NotChecked, Result, Skipped
from lintlife.core.language import Language, language_of
from lintlife.engine import baseline, suppressions
from lintlife.engine.baseline import Entry
from lintlife.engine.checker import Checker, available_cores
from lintlife.engine.discovery import Discovery, resolve
from lintlife.engine.introduced import blamed
from lintlife.engine.languages import front_end
from lintlife.engine.outcome import Outcome
from lintlife.engine.registry import all_rules, builtin_facts, selectors
from lintlife.engine.session import Session, Target
from lintlife.engine.set_up import absent_folders, missing_headers
from lintlife.engine.unused import unused_suppressions
from lintlife.project.files import is_within, refuse_link_out_of, relative_to
from lintlife.project.settings import Configuration, Flags, Settings
from lintlife.project.tree import find_root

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
        self._found = Discovery(self._session, self._paths)
        self._gaps = self._found.gaps
        self._targets = {
            path: target
            for target in self._found.targets
            if self._in_shard(path := self._relative(target.path))
        }

    @property
    def files(self) -> list[str]:
        """Those that it checks, relative to the root."""
        return list(self._targets)

    def execute(self) -> Result:
        options, targets = self._options, list(self._targets.values())
        # Whatever can be refused is refused before the work starts.
        baselines = self._read_baselines()
        changes = self._changes()
        fronts = dict.fromkeys(front_end(self._session.project_for(p), lang) for p, lang in targets)
        warnings = {warning for front in fronts for warning in front.warnings()}
        warnings.update(absent_folders(self._session, targets))
        if options.log:
            self._describe(targets, options.log)

        checker = self._check(self._session, targets)
        outcomes = [outcome for _, outcome in sorted(checker.outcomes.items())]
        gaps = {*self._gaps, *(gap for outcome in outcomes for gap in outcome.not_checked)}
        hampered = {gap for gap in gaps if gap.remedy == WITHOUT_HEADER}
        warnings.update(missing_headers(hampered))
        self._gaps = sorted(
            gaps - hampered, key=lambda gap: (gap.path, gap.line or 0, gap.rule or "", gap.cause)
        )

        raw = [finding for outcome in outcomes for finding in outcome.findings]
        comments = suppressions.Suppressions(self.root, self._comments_in)
        findings, suppressed = self._suppress(raw, comments, checker.with_suppressions)
        unjudged = [gap for gap in self._gaps if gap.remedy != BY_DESIGN]
        not_checked = tuple(gap for gap in unjudged if not comments.excuses(gap, _effect_of(gap)))
        new = self._beyond(baselines, findings)
        relevant = new
        if changes:
            relevant = blamed(new, checker.outcomes, changes, self._recheck, self._is_sure)
            warnings.update(
                f"--changed-since: the former {path} is not in this clone, so it was not compared"
                for path in changes.unread
            )
        shown = [self._with_standing(f) for f in relevant if self._is_sure(f)]
        hidden = Counter(f.confidence for f in relevant if not self._is_sure(f))
        skipped = {skip for skip in self._found.skipped if self._in_shard(skip.path)}
        skipped |= {Skipped(g.path, g.cause) for g in self._gaps if g.remedy == BY_DESIGN}
        if not self._found.targets and not self._found.is_all_forced_out:
            warnings.add("no Python, C or C++ file was found, so nothing was checked")
        return Result(
            root=Path(self.root),
            findings=tuple(sorted(shown, key=lambda f: (f.minor, f.location, f.rule, f.message))),
            not_checked=not_checked,
            files=len(targets),
            below_confidence=hidden.total(),
            suppressed=suppressed + len(unjudged) - len(not_checked),
            baselined=len(findings) - len(new),
            stale_baseline_entries=sum(
                count
                for entries in baselines.values()
                for entry, count in entries.items()
                if count and self._was_judged(entry)
            ),
            warnings=tuple(sorted({*warnings, *self._session.tree.warnings})),
            internal_errors=tuple(bug for outcome in outcomes for bug in outcome.internal_errors),
            skipped=tuple(sorted(skipped)),
            unchanged=sum(map(self._is_sure, new)) - len(shown),
            hidden_medium=hidden[Confidence.MEDIUM],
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

    def _describe(self, targets: list[Target], log: Callable[[str], None]) -> None:
        for path, language in targets:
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

    def _check(self, session: Session, targets: Sequence[Target]) -> Checker:
        options = self._options
        jobs = options.jobs or available_cores()
        checker = Checker(session, options.cache, jobs, options.screen, options.progress)
        checker.check(targets)
        return checker

    def _recheck(self, paths: Sequence[str], contents: dict[str, bytes]) -> dict[str, Outcome]:
        former = Session(self.root, self._session.flags, contents)
        former.digests |= self._session.digests
        return self._check(former, [self._targets[self._relative(p)] for p in paths]).outcomes

    def _changes(self) -> "Changes | None":
        if self._options.changed_since is None:
            return None
        from lintlife.engine.changes import changes_since

        return changes_since(self.root, self._options.changed_since)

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

    def _suppress(
        self, raw: list[Finding], comments: suppressions.Suppressions, commented: list[Target]
    ) -> tuple[list[Finding], int]:
        kept = [finding for finding in raw if not comments.hides(finding)]
        is_sharded = self._options.shard not in (None, (1, 1))
        checked = None if is_sharded else list(self._targets.values())
        unused = unused_suppressions(self._session, comments, commented, checked, self._gaps)
        return kept + [f for f in unused if not comments.hides(f)], len(raw) - len(kept)

    def _baseline_for(self, path: str) -> str | None:
        return self._options.write_baseline or self._session.configuration.for_file(path).baseline

    def _read_baselines(self) -> dict[str, Counter[Entry]]:
        if written := self._options.write_baseline:
            refuse_link_out_of(self.root, written)
            return {written: baseline.read(written) if os.path.lexists(written) else Counter()}
        paths = [target.path for target in self._targets.values()]
        files = set(map(self._baseline_for, paths or [os.path.join(self.root, "_")]))
        return {file: baseline.read(file) for file in sorted(filter(None, files))}

    def _beyond(
        self, baselines: dict[str, Counter[Entry]], findings: list[Finding]
    ) -> list[Finding]:
        """Those that no entry hides. Of twins, the surest is the one that was recorded."""
        findings = sorted(findings, key=lambda f: (-f.confidence.rank, f.location, f.rule))
        if written := self._options.write_baseline:
            baselines[written] = baseline.write(written, findings, self._is_sure, self._was_judged)

        def is_recorded(finding: Finding) -> bool:
            file = self._baseline_for(self._absolute(finding.location.path))
            return file in baselines and baseline.spend(baselines[file], finding)

        return [finding for finding in findings if not is_recorded(finding)]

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
