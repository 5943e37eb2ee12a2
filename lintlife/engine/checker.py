"""Takes each file through the cache, the screen and, if it must, a worker."""

import contextlib
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import NotChecked
from lintlife.core.frontend import Focus
from lintlife.core.language import Language, as_text
from lintlife.core.rule import Rule
from lintlife.engine.analysis import Plan, describe_bug
from lintlife.engine.cache import Cache
from lintlife.engine.cache_folder import CacheFolder
from lintlife.engine.digesting import Digester
from lintlife.engine.languages import front_end
from lintlife.engine.outcome import Outcome
from lintlife.engine.registry import all_rules
from lintlife.engine.session import Session, Target
from lintlife.engine.suppressions import MARKER
from lintlife.project.answers import Grounds, Question
from lintlife.project.files import relative_to
from lintlife.project.questions import Project, derived

MANY_FILES = 40  # for fewer, work that is shared among workers costs more than it saves


@derived
def focus_of(project: Project, path: str, language: str, rule_names: str) -> Focus:
    """An edit of any file in sight may change the screen's verdict on a file, and few do."""
    rules = [all_rules()[name] for name in rule_names.split()]
    return front_end(project, Language(language)).narrow(path, rules)


@dataclass
class Candidate:
    target: Target
    project: Project
    rules: Sequence[Rule]  # those that the screen kept
    variant: str
    asked: set[Question]
    is_screened: bool = False
    focus: Focus = None


@dataclass
class Checker:
    session: Session
    cached: bool
    jobs: int
    screened: bool
    progress: Callable[[str, int, int], None]
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    with_suppressions: list[Target] = field(default_factory=list)
    _caches: dict[Project, Cache] = field(default_factory=dict)

    def check(self, targets: Sequence[Target]) -> None:
        projects = {self.session.project_for(target.path) for target in targets}
        # Results for former contents would push out today's.
        folder = CacheFolder(self.session.root, is_read_only=bool(self.session.tree.stand_ins))
        if self.cached and folder.is_usable:
            self._caches = {project: Cache(folder, project) for project in projects}
        indexing = partial(self.progress, "Indexing")
        digesters = [
            Digester(self.session, project, self._caches.get(project), self.jobs, indexing)
            for project in projects
        ]
        try:
            outdated = self._outdated(targets)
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

    def _outdated(self, targets: Sequence[Target]) -> list[Candidate]:
        candidates: list[Candidate] = []
        for done, target in enumerate(targets):
            self.progress("Reading", done, len(targets))
            with self._failures_of(target):
                candidates += filter(None, [self._look_up(target)])
        return candidates

    def _screened(self, candidates: list[Candidate]) -> list[Candidate]:
        for project, language in dict.fromkeys((c.project, c.target.language) for c in candidates):
            own = [c.target.path for c in candidates if c.project is project]
            front_end(project, language).prepare(own)
        for done, candidate in enumerate(candidates):
            # The screen for C++ parses and follows calls, so it needs the workers' limits.
            if candidate.target.language is not Language.CPP or not self.screened:
                self.progress("Screening", done, len(candidates))
                with self._failures_of(candidate.target):
                    self._screen(candidate)
        return [c for c in candidates if c.target.path not in self.outcomes]

    @contextlib.contextmanager
    def _failures_of(self, target: Target) -> Iterator[None]:
        try:
            yield
        except CannotCheck as error:
            self._give_up(target, error.cause, error.remedy)
        except RecursionError:
            self._give_up(target, "is nested too deeply", "exclude the file")
        except Exception as error:
            self._give_up(target, "lintlife has a bug", "please report it")
            self.outcomes[target.path].internal_errors.append(describe_bug(target.path, error))

    def _look_up(self, target: Target) -> Candidate | None:
        project = self.session.project_for(target.path)
        rules = self.session.rules_for(target)
        with project.recording() as asked:
            text = as_text(project.read(target.path))
        if MARKER in text:
            self.with_suppressions.append(target)
        if not rules:
            return None
        if text.count("\0") > len(text) / 3:  # no word would be found in it
            raise CannotCheck("is binary, or UTF-16 without a byte order mark", "save it as UTF-8")
        variant = sys.intern(f"{self.screened} {_names(rules)}")
        if (cache := self._caches.get(project)) and (outcome := cache.load(target.path, variant)):
            self.outcomes[target.path] = outcome
            return None
        return Candidate(target, project, rules, variant, asked)

    def _screen(self, candidate: Candidate) -> None:
        (path, language), project = candidate.target, candidate.project
        with project.recording() as asked:
            candidate.rules = front_end(project, language).screen(path, candidate.rules)
        candidate.asked |= asked
        candidate.is_screened = True
        if self.screened and not (candidate.rules and self._narrow(candidate)):
            self._record(candidate, Outcome(grounds=Grounds((), ())))

    def _narrow(self, candidate: Candidate) -> bool:
        """False if the digests clear the file."""
        with candidate.project.recording() as asked:
            candidate.focus = focus_of(
                candidate.project, *candidate.target, _names(candidate.rules)
            )
        candidate.asked |= asked
        return candidate.focus != {}

    def _analyse(self, candidates: list[Candidate]) -> None:
        from lintlife.engine.workers import Task, run_tasks

        def task(candidate: Candidate) -> Task:
            rules = candidate.rules if self.screened else self.session.rules_for(candidate.target)
            is_cached = candidate.project in self._caches
            plan = Plan(not candidate.is_screened, candidate.focus, is_cached)
            return Task(candidate.target, tuple(rule.name for rule in rules), plan)

        # They stay in the order of their paths, since neighbours read the same modules and headers.
        by_target = {candidate.target: candidate for candidate in candidates}
        tasks = [task(candidate) for candidate in candidates]

        def tick() -> None:
            self.progress("Checking", len(tasks) - len(by_target), len(tasks))

        unread: list[tuple[Candidate, Outcome]] = []
        with contextlib.closing(run_tasks(self.session, tasks, self.jobs, tick)) as results:
            for finished, outcome in results:
                candidate = by_target.pop(finished.target)
                if not outcome.internal_errors:  # under --no-screen, rules run with no candidate
                    kept = {None, *(rule.name for rule in candidate.rules)}
                    outcome.not_checked = [g for g in outcome.not_checked if g.rule in kept]
                if any(gap.rule is None for gap in outcome.not_checked):
                    unread.append((candidate, outcome))
                else:
                    self._record(candidate, outcome)
        # Only a file with a candidate can be not checked, also under --no-screen.
        for candidate, outcome in unread:
            if not (candidate.rules and self._narrow(candidate)):
                outcome.not_checked = []
            self._record(candidate, outcome)

    def _record(self, candidate: Candidate, outcome: Outcome) -> None:
        path, project = candidate.target.path, candidate.project
        if cache := self._caches.get(project):
            cache.learn(outcome.derivations)
            if outcome.grounds is not None:
                grounds = outcome.grounds.joined(project.grounds(candidate.asked))
                cache.store(path, candidate.variant, outcome, grounds)
        self.outcomes[path] = Outcome(
            outcome.findings, outcome.not_checked, outcome.internal_errors
        )

    def _give_up(self, target: Target, cause: str, remedy: str) -> None:
        gap = NotChecked(relative_to(target.path, self.session.root), None, cause, remedy)
        self.outcomes[target.path] = Outcome(not_checked=[gap])


def _names(rules: Sequence[Rule]) -> str:
    return sys.intern(" ".join([rule.name for rule in rules]))


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
