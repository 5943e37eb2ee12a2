"""Takes each file through the cache, the screen and, if it must, a worker."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import NotChecked
from lintlife.core.frontend import Focus
from lintlife.core.language import Language, as_text
from lintlife.engine.analysis import Plan, describe_bug
from lintlife.engine.cache import Cache
from lintlife.engine.cache_folder import CacheFolder
from lintlife.engine.digesting import Digester
from lintlife.engine.findings import most_specific
from lintlife.engine.languages import front_end
from lintlife.engine.outcome import Outcome
from lintlife.engine.passes import Pass, Passes, at_depth, passes_for
from lintlife.engine.registry import all_rules
from lintlife.engine.session import Session, Target
from lintlife.engine.suppressions import MARKER
from lintlife.project.answers import Grounds, Question
from lintlife.project.files import relative_to
from lintlife.project.questions import Project, derived

MANY_FILES = 40  # for fewer, work that is shared among workers costs more than it saves


@derived
def focus_of(project: Project, path: str, language: str, depth: str, names: str) -> Focus:
    """An edit of any file in sight may change the screen's verdict on a file, and few do."""
    rules = [at_depth(name, depth) for name in names.split()]
    return front_end(project, Language(language)).narrow(path, rules)


@dataclass
class Candidate:
    target: Target
    project: Project
    passes: Passes
    asked: dict[Pass, set[Question]]
    focus: dict[Pass, Focus] = field(default_factory=dict)  # empty until it is screened


@dataclass
class Checker:
    session: Session
    folder: CacheFolder | None
    jobs: int
    screened: bool
    progress: Callable[[str, int, int], None]
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    unsought: dict[str, frozenset[str]] = field(default_factory=dict)  # see `Passes`
    with_suppressions: list[Target] = field(default_factory=list)
    _caches: dict[Project, Cache] = field(default_factory=dict)

    def check(self, targets: Sequence[Target], thorough: Mapping[str, Collection[str]]) -> None:
        """`thorough` has, by path, rules that must look below the level that is shown."""
        projects = {self.session.project_for(target.path) for target in targets}
        if self.folder:
            self._caches = {project: Cache(self.folder, project) for project in projects}
        indexing = partial(self.progress, "Indexing")
        digesters = [
            Digester(self.session, project, self._caches.get(project), self.jobs, indexing)
            for project in projects
        ]
        try:
            outdated = self._outdated(targets, thorough)
            groups = Counter((c.project, c.target.language) for c in outdated)
            for (project, language), count in groups.items():
                if count >= MANY_FILES and project in self._caches:
                    project.own_code(language)  # once, rather than in each worker
            # libclang needs most memory, and is forked before Python's screen takes any.
            for language in (Language.CPP, Language.PYTHON):
                if kept := self._screened([c for c in outdated if c.target.language is language]):
                    self._analyse(kept)
        finally:  # an interrupted run keeps what it has learnt
            for digester in digesters:
                digester.finish()
            for cache in self._caches.values():
                cache.save()

    def _outdated(
        self, targets: Sequence[Target], thorough: Mapping[str, Collection[str]]
    ) -> list[Candidate]:
        wanted: dict[Target, Passes] = {}
        for done, target in enumerate(targets):  # all first, so that none is read twice
            self.progress("Reading", done, len(targets))
            with self._failures_of(target):
                wanted[target] = self._passes(target, thorough.get(target.path, ()))
        candidates: list[Candidate] = []
        for target, passes in wanted.items():
            if passes.to_run:
                with self._failures_of(target):
                    candidates += filter(None, [self._look_up(target, passes)])
        return candidates

    def _screened(self, candidates: list[Candidate]) -> list[Candidate]:
        groups = dict.fromkeys((c.project, c.target.language) for c in candidates)
        for project, language in groups:
            own = [c.target.path for c in candidates if c.project is project]
            front_end(project, language).prepare(own)
        for done, candidate in enumerate(candidates):
            # The screen for C++ parses and follows calls, so it needs the workers' limits.
            if candidate.target.language is not Language.CPP or not self.screened:
                self.progress("Screening", done, len(candidates))
                with self._failures_of(candidate.target):
                    self._screen(candidate)
        for project, language in groups:
            front_end(project, language).rest()
        return [c for c in candidates if c.target.path not in self.outcomes]

    @contextlib.contextmanager
    def _failures_of(self, target: Target) -> Iterator[None]:
        try:
            yield
        except CannotCheck as error:
            self._give_up(target, error.cause, error.remedy)
        except RecursionError:
            self._give_up(target, "is nested too deeply", "exclude the file")
        except UsageError:
            raise
        except Exception as error:
            self._give_up(target, "lintlife has a bug", "please report it")
            self.outcomes[target.path].internal_errors.append(describe_bug(target.path, error))

    def _passes(self, target: Target, thorough: Collection[str]) -> Passes:
        project = self.session.project_for(target.path)
        data = project.read(target.path)
        if project in self._caches:
            self._caches[project].note(target.path)
        text = as_text(data) if b"\0" in data else ""
        if MARKER.encode() in data or MARKER in text:  # it may cover a finding of any confidence
            self.with_suppressions.append(target)
            thorough = all_rules()
        passes = passes_for(self.session, target, thorough)
        self.unsought[target.path] = passes.unsought
        if passes.to_run and text.count("\0") > len(text) / 3:  # no word would be found in it
            raise CannotCheck("is binary, or UTF-16 without a byte order mark", "save it as UTF-8")
        return passes

    def _look_up(self, target: Target, passes: Passes) -> Candidate | None:
        project = self.session.project_for(target.path)
        with project.recording() as asked:
            project.content(target.path)
        candidate = Candidate(target, project, passes, {one: set(asked) for one in passes.to_run})
        if cache := self._caches.get(project):
            load = partial(cache.load, target.path)
            parts = [load(self._kind(one), one.rules) for one in passes.to_report]
            if not all(parts):
                parts = [load(self._kind_of_time_out(candidate), ())]
            if all(parts):
                self._conclude(target, list(filter(None, parts)))
                return None
        return candidate

    def _kind(self, one: Pass) -> str:
        return one.depth.value if self.screened else f"{one.depth} unscreened"

    def _kind_of_time_out(self, candidate: Candidate) -> str:
        """With less to do, or more time, it may finish."""
        passes = [(self._kind(one), one.rules) for one in candidate.passes.to_run]
        return candidate.project.portable_digest((passes, candidate.project.settings.max_seconds))

    def _screen(self, candidate: Candidate) -> None:
        (path, language), project = candidate.target, candidate.project
        for one in candidate.passes.to_run:
            with project.recording() as asked:
                rules = front_end(project, language).screen(path, one.at_depth)
                names = [rule.name for rule in rules]
                focus = focus_of(project, path, language, one.depth, " ".join(names))
            candidate.asked[one] |= asked
            candidate.focus[one] = dict.fromkeys(names) if focus is None else focus
        if self.screened and not any(candidate.focus.values()):
            self._record(candidate, [Outcome(grounds=Grounds((), ())) for _ in candidate.focus])

    def _analyse(self, candidates: list[Candidate]) -> None:
        from lintlife.engine.workers import Task, run_tasks

        def task(candidate: Candidate) -> Task:
            passes, is_cached = candidate.passes.to_run, candidate.project in self._caches
            focus = (self.screened and candidate.focus) or dict.fromkeys(passes)
            return Task(candidate.target, Plan(focus, not candidate.focus, is_cached))

        # They stay in the order of their paths, since neighbours read the same modules and headers.
        by_target = {candidate.target: candidate for candidate in candidates}
        tasks = [task(candidate) for candidate in candidates]

        def tick() -> None:
            self.progress("Checking", len(tasks) - len(by_target), len(tasks))

        with contextlib.closing(run_tasks(self.session, tasks, self.jobs, tick)) as results:
            for finished, outcomes in results:
                candidate = by_target.pop(finished.target)
                # Under --no-screen, rules run with no candidate, but only one can be not checked.
                for focus, outcome in zip(candidate.focus.values(), outcomes, strict=False):
                    if not self.screened and not outcome.internal_errors:
                        outcome.not_checked = outcome.of_rules(focus or ()).not_checked
                self._record(candidate, outcomes)

    def _record(self, candidate: Candidate, outcomes: list[Outcome]) -> None:
        path, project = candidate.target.path, candidate.project
        by_pass = dict(zip(candidate.passes.to_run, outcomes, strict=True))
        for one, outcome in by_pass.items() if project in self._caches else ():
            cache = self._caches[project]
            cache.learn(outcome.derivations)
            own = project.grounds(candidate.asked[one])
            if outcome.has_timed_out:  # what the worker had read died with it
                cache.store(path, self._kind_of_time_out(candidate), (), outcome, own)
            elif outcome.grounds is not None:
                cache.store(path, self._kind(one), one.rules, outcome, outcome.grounds.joined(own))
        by_depth = {one.depth: outcome for one, outcome in by_pass.items()}
        parts = [by_depth[one.depth].of_rules(one.rules) for one in candidate.passes.to_report]
        self._conclude(candidate.target, parts)

    def _conclude(self, target: Target, parts: list[Outcome]) -> None:
        outcome = self.outcomes[target.path] = Outcome.joined(parts)
        outcome.groups = most_specific(outcome.groups)

    def _give_up(self, target: Target, cause: str, remedy: str) -> None:
        gap = NotChecked(relative_to(target.path, self.session.root), None, cause, remedy)
        self.outcomes[target.path] = Outcome(not_checked=[gap])


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
