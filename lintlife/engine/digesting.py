"""Gives every file of a language its digest: from the cache, or else from a worker."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, as_completed

from lintlife.core.language import Language
from lintlife.engine.cache import Cache
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session, Target
from lintlife.project.questions import Project

_BATCH = 40


def prepare_digests(
    session: Session,
    project: Project,
    language: Language,
    cache: Cache | None,
    jobs: int,
    progress: Callable[[int, int], None],
) -> None:
    front = front_end(project, language)
    by_content: dict[str, str] = {}
    is_outdated = False
    for files in (front.digested_files, front.followed_files):
        by_content |= {project.content(path): path for path in files()}
        if cache and not by_content.keys() <= session.digests.keys():
            session.digests |= cache.load_digests(language)
        if missing := [
            Target(p, language) for c, p in by_content.items() if c not in session.digests
        ]:
            _make(session, missing, jobs, progress)
            is_outdated = True
    if cache and is_outdated:
        kept = {c: session.digests[c] for c in by_content if c in session.digests}
        cache.store_digests(language, kept)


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
