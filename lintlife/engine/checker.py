"""Takes each file through the cache, the screen and, if it must, a worker."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import NotChecked
from lintlife.core.frontend import Focus
from lintlife.core.language import Language, decode
from lintlife.core.rule import Rule
from lintlife.engine.analysis import Plan, dependencies, describe_bug
from lintlife.engine.cache import Cache
from lintlife.engine.digesting import prepare_digests
from lintlife.engine.languages import front_end
from lintlife.engine.outcome import Outcome
from lintlife.engine.session import Session, Target
from lintlife.engine.suppressions import MARKER
from lintlife.project.files import relative_to
from lintlife.project.questions import Question

# For fewer, screening in workers costs more than it saves.
MANY_FILES = 40


@dataclass
class Candidate:
    target: Target
    rules: Sequence[Rule]  # those that the screen kept
    asked: set[Question]
    size: int
    is_screened: bool = False
    focus: Focus = None


@dataclass
class Checker:
    session: Session
    cache: Cache
    jobs: int
    screened: bool
    progress: Callable[[str, int, int], None]
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    with_suppressions: list[Target] = field(default_factory=list)

    def check(self, targets: Sequence[Target]) -> None:
        candidates: list[Candidate] = []
        for done, target in enumerate(targets):
            self.progress("Screening", done, len(targets))
            with self._failures_of(target):
                candidates += filter(None, [self._look_up(target)])
        unscreened = [c for c in candidates if not c.is_screened]
        if not self.screened or len(unscreened) < MANY_FILES:
            for candidate in unscreened:
                with self._failures_of(candidate.target):
                    self._screen(candidate)
        candidates = [c for c in candidates if c.target.path not in self.outcomes]
        self._prepare_digests(candidates)
        if self.screened:
            candidates = [c for c in candidates if self._narrow(c) and not self._is_cached(c)]
        if candidates:
            self._analyse(candidates)
        self.cache.trim()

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
            text = decode(project.read(target.path), target.language)
        if MARKER in text:
            self.with_suppressions.append(target)
        if not rules:
            return None
        if cached := self.cache.load(project, target.path, self._variant(target)):
            self.outcomes[target.path] = cached
            return None
        candidate = Candidate(target, rules, asked, len(text))
        # The screen for C++ reads headers, so a large run leaves it to the workers.
        if target.language is not Language.CPP:
            self._screen(candidate)
        return candidate

    def _prepare_digests(self, candidates: list[Candidate]) -> None:
        needing = {
            (self.session.project_for(p), lang) for p, lang in (c.target for c in candidates)
        }
        for project, language in needing:
            progress = partial(self.progress, "Indexing")
            prepare_digests(self.session, project, language, self.cache, self.jobs, progress)

    def _screen(self, candidate: Candidate) -> None:
        path, language = candidate.target
        project = self.session.project_for(path)
        with project.recording() as asked:
            candidate.rules = front_end(project, language).screen(path, candidate.rules)
        candidate.asked |= asked
        candidate.is_screened = True
        if self.screened and not candidate.rules:
            # A verdict from the file's own text is as quick to reach again.
            self._record(candidate, Outcome(dependencies=[] if len(candidate.asked) > 1 else None))

    def _narrow(self, candidate: Candidate) -> bool:
        """False if the digests clear the file."""
        path, language = candidate.target
        project = self.session.project_for(path)
        with project.recording() as asked:
            candidate.focus = front_end(project, language).narrow(path, candidate.rules)
        candidate.asked |= asked
        if candidate.focus == {}:
            self._record(candidate, Outcome(dependencies=[]))
        return candidate.focus != {}

    def _is_cached(self, candidate: Candidate) -> bool:
        """Any edit outdates the screen, but seldom what the analysis of a file rests on."""
        path = candidate.target.path
        variant = self._variant(candidate.target, candidate.focus)
        cached = self.cache.load(self.session.project_for(path), path, variant)
        if cached:
            self._record(candidate, cached)
        return cached is not None

    def _analyse(self, candidates: list[Candidate]) -> None:
        from lintlife.engine.workers import Task, run_tasks

        def task(candidate: Candidate) -> Task:
            rules = candidate.rules if self.screened else self.session.rules_for(candidate.target)
            plan = Plan(self.screened, not candidate.is_screened, candidate.focus)
            return Task(candidate.target, tuple(rule.name for rule in rules), plan)

        # Long C++ files go first. Python goes by path, since neighbours import the same modules.
        candidates.sort(key=lambda c: -c.size if c.target.language is Language.CPP else 0)
        by_target = {candidate.target: candidate for candidate in candidates}
        tasks = [task(candidate) for candidate in candidates]

        def tick() -> None:
            self.progress("Checking", len(tasks) - len(by_target), len(tasks))

        with contextlib.closing(run_tasks(self.session, tasks, self.jobs, tick)) as results:
            for finished, outcome in results:
                candidate = by_target.pop(finished.target)
                # Only a file with a candidate can be not checked.
                if any(gap.rule is None for gap in outcome.not_checked):
                    if not candidate.rules:
                        outcome.not_checked = []
                    elif candidate.focus is None and not self._narrow(candidate):
                        self.outcomes[candidate.target.path].findings = outcome.findings
                        continue
                if candidate.focus:
                    path, variant = (
                        finished.target.path,
                        self._variant(finished.target, candidate.focus),
                    )
                    self.cache.store(self.session.project_for(path), path, variant, outcome)
                self._record(candidate, outcome)

    def _record(self, candidate: Candidate, outcome: Outcome) -> None:
        path = candidate.target.path
        project = self.session.project_for(path)
        of_screen = dependencies(project, candidate.asked)
        if outcome.dependencies is not None and of_screen is not None:
            outcome.dependencies += of_screen
            self.cache.store(project, path, self._variant(candidate.target), outcome)
        outcome.dependencies = None
        self.outcomes[path] = outcome

    def _variant(self, target: Target, focus: Focus = None) -> str:
        return f"{self.screened} {focus} {[rule.name for rule in self.session.rules_for(target)]}"

    def _give_up(self, target: Target, cause: str, remedy: str) -> None:
        gap = NotChecked(relative_to(target.path, self.session.root), None, cause, remedy)
        self.outcomes[target.path] = Outcome(not_checked=[gap])


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
