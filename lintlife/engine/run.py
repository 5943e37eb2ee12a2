"""One run, from paths to a result."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lintlife.core.finding import Finding, NotChecked, Result
from lintlife.core.language import Language, language_of
from lintlife.engine import baseline, suppressions
from lintlife.engine.baseline import Entry
from lintlife.engine.cache import Cache
from lintlife.engine.checker import Checker, available_cores
from lintlife.engine.discovery import discover, resolve
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session, Target
from lintlife.engine.unused import unused_suppressions
from lintlife.project.files import is_within, relative_to
from lintlife.project.settings import Flags
from lintlife.project.tree import find_root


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
        self._paths = resolve(paths or ["."])
        self._root = find_root(self._paths)
        self._session = Session(self._root, flags)
        found, self._gaps = discover(self._session, self._paths)
        self._targets = {self._relative(t.path): t for t in found if self._in_shard(t.path)}

    def execute(self) -> Result:
        options, targets = self._options, list(self._targets.values())
        # Whatever can be refused is refused before the work starts.
        baselines = self._read_baselines()
        is_wanted = self._change_filter()
        fronts = dict.fromkeys(front_end(self._session.project_for(p), lang) for p, lang in targets)
        warnings = {warning for front in fronts for warning in front.warnings()}
        if options.log:
            self._describe(targets, options.log)

        cache = Cache(self._root, options.cache)
        jobs = options.jobs or available_cores()
        checker = Checker(self._session, cache, jobs, options.screen, options.progress)
        checker.check(targets)
        outcomes = [outcome for _, outcome in sorted(checker.outcomes.items())]
        gaps = {*self._gaps, *(gap for outcome in outcomes for gap in outcome.not_checked)}
        self._gaps = sorted(
            gaps, key=lambda gap: (gap.path, gap.line or 0, gap.rule or "", gap.cause)
        )

        raw = [finding for outcome in outcomes for finding in outcome.findings]
        findings, suppressed = self._suppress(raw, checker.with_suppressions)
        findings.sort(key=lambda finding: (finding.location, finding.rule, finding.message))
        if options.write_baseline:
            previous = baselines[options.write_baseline]
            wanted = [f for f in findings if self._is_sure(f) or Entry.of(f) in previous]
            baseline.write(options.write_baseline, previous, wanted, self._was_judged)
            baselines[options.write_baseline] = baseline.read(options.write_baseline)
        new = [finding for finding in findings if not self._spend(baselines, finding)]
        relevant = list(filter(is_wanted, new))
        shown = tuple(filter(self._is_sure, relevant))
        return Result(
            root=Path(self._root),
            findings=shown,
            not_checked=tuple(self._gaps),
            files=len(targets),
            below_confidence=len(relevant) - len(shown),
            suppressed=suppressed,
            baselined=len(findings) - len(new),
            stale_baseline_entries=sum(
                count
                for entries in baselines.values()
                for entry, count in entries.items()
                if count and self._was_judged(entry)
            ),
            warnings=tuple(sorted(warnings)),
            internal_errors=tuple(bug for outcome in outcomes for bug in outcome.internal_errors),
        )

    def fails_strictly(self, gap: NotChecked) -> bool:
        return self._session.configuration.for_file(self._absolute(gap.path)).strict

    def _relative(self, path: str) -> str:
        return relative_to(path, self._root)

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._root, path))

    def _in_shard(self, path: str) -> bool:
        number, count = self._options.shard or (1, 1)
        return zlib.crc32(os.fsencode(self._relative(path))) % count == number - 1

    def _describe(self, targets: list[Target], log: Callable[[str], None]) -> None:
        for path, language in targets:
            if lines := front_end(self._session.project_for(path), language).describe(path):
                for line in (f"{os.path.relpath(path)}:", *(f"    {line}" for line in lines)):
                    log(line)

    def _is_sure(self, finding: Finding) -> bool:
        settings = self._session.configuration.for_file(self._absolute(finding.location.path))
        return finding.confidence.rank >= settings.min_confidence.rank

    def _change_filter(self) -> Callable[[Finding], bool]:
        if self._options.changed_since is None:
            return lambda _: True
        from lintlife.engine.changes import Changes

        changes = Changes(self._root, self._options.changed_since)
        return lambda finding: any(map(changes.touch, finding.locations))

    def _suppress(self, raw: list[Finding], commented: list[Target]) -> tuple[list[Finding], int]:
        def load(path: str) -> list[suppressions.Suppression]:
            target = self._targets.get(self._relative(path))
            language = target.language if target else language_of(path) or Language.CPP
            project = self._session.project_for(path if is_within(path, self._root) else self._root)
            text = project.text(path, language)
            if suppressions.MARKER not in text:
                return []
            comments = front_end(project, language).comments(text)
            return suppressions.parse(self._relative(path), text, comments)

        comments = suppressions.Suppressions(self._root, load)
        kept = [finding for finding in raw if not comments.hides(finding)]
        is_sharded = self._options.shard not in (None, (1, 1))
        checked = None if is_sharded else list(self._targets.values())
        unused = unused_suppressions(self._session, comments, commented, checked, self._gaps)
        return kept + [f for f in unused if not comments.hides(f)], len(raw) - len(kept)

    def _baseline_for(self, path: str) -> str | None:
        return self._options.write_baseline or self._session.configuration.for_file(path).baseline

    def _read_baselines(self) -> dict[str, Counter[Entry]]:
        if written := self._options.write_baseline:
            return {written: baseline.read(written) if os.path.lexists(written) else Counter()}
        paths = [target.path for target in self._targets.values()]
        files = set(map(self._baseline_for, paths or [os.path.join(self._root, "_")]))
        return {file: baseline.read(file) for file in sorted(filter(None, files))}

    def _spend(self, baselines: dict[str, Counter[Entry]], finding: Finding) -> bool:
        """Use up one matching entry, so that a new twin is still reported."""
        entries = baselines.get(self._baseline_for(self._absolute(finding.location.path)) or "")
        if not entries or not entries[entry := Entry.of(finding)]:
            return False
        entries[entry] -= 1
        return True

    def _was_judged(self, entry: Entry) -> bool:
        """Whether this run would have found the entry's finding, if it were still there."""
        path = self._absolute(entry.path)
        if entry.path not in self._targets:
            named = any(is_within(path, top) for top in self._paths) and self._in_shard(path)
            return named and not os.path.lexists(path)
        selected = entry.rule in self._session.configuration.for_file(path).rules_for(path)
        blind = any(g.path == entry.path and g.rule in (None, entry.rule) for g in self._gaps)
        return selected and not blind
