"""Gives Python files their digests as they are needed: from the cache, or else from a worker."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, as_completed
from functools import cached_property

from lintlife.core.language import Language
from lintlife.engine.cache import Cache
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session, Target
from lintlife.project.files import relative_to
from lintlife.project.questions import Project

_BATCH = 40


class Digester:
    def __init__(
        self,
        session: Session,
        project: Project,
        cache: Cache | None,
        jobs: int,
        progress: Callable[[int, int], None],
    ) -> None:
        self._session = session
        self._project = project
        self._cache = cache
        self._jobs = jobs
        self._progress = progress
        self._parent = os.getpid()
        self._made: dict[str, str] = {}  # the content of each path that the cache lacked
        project.fetch_digests = self._fetch

    @cached_property
    def _cached(self) -> dict[str, tuple[str, bytes]]:
        cached = self._cache.load_digests() if self._cache else {}
        self._session.digests |= dict(cached.values())
        return cached

    def _fetch(self, paths: Sequence[str]) -> None:
        _ = self._cached
        with self._project.recording():
            contents = {path: self._project.content(path) for path in paths}
        missing = {p: c for p, c in contents.items() if c not in self._session.digests}
        if missing and os.getpid() == self._parent:
            files = [Target(path, Language.PYTHON) for path in missing]
            _make(self._session, files, self._jobs, self._progress)
            self._made |= missing

    def finish(self) -> None:
        root, digests = self._project.root, self._session.digests
        if self._cache and self._made:
            kept = {p: d for p, d in self._cached.items() if os.path.lexists(os.path.join(root, p))}
            made = {
                relative_to(p, root): (c, digests[c]) for p, c in self._made.items() if c in digests
            }
            self._cache.store_digests(kept | made)


def _make(
    session: Session, files: Sequence[Target], jobs: int, progress: Callable[[int, int], None]
) -> None:
    from lintlife.engine import workers

    if jobs == workers.IN_PROCESS:
        session.digests |= _digests(session, files)
        return
    limit = session.configuration.for_file(files[0].path).max_seconds
    batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
    done = 0
    with workers.open_pool(session, min(jobs, len(batches))) as (pool, _):
        while batches:
            running: dict[Future[dict[str, bytes]], Sequence[Target]] = {
                pool.schedule(workers.call, [_digests, b], timeout=limit): b for b in batches
            }
            batches = []
            for future in as_completed(running):
                batch = running[future]
                if future.exception() is None:
                    session.digests |= future.result()
                    progress(done := done + len(batch), len(files))
                elif len(batch) > 1:  # one of them killed the parser
                    batches += [[file] for file in batch]
                else:
                    session.digests |= _digests(session, batch, parses=False)


def _digests(session: Session, files: Sequence[Target], parses: bool = True) -> dict[str, bytes]:
    made = {}
    for path, language in files:
        project = session.project_for(path)
        text = project.text(path, language)
        made[project.content(path)] = front_end(project, language).digest(text, parses)
    return made
