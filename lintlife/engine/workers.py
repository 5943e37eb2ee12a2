"""Analysis in processes that may crash, hang or run out of memory without ending the run."""

import contextlib
import gc
import multiprocessing
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from importlib import import_module
from typing import NamedTuple

import pebble

from lintlife.engine.analysis import Plan, analyse, describe_bug
from lintlife.engine.outcome import Outcome
from lintlife.engine.registry import all_rules
from lintlife.engine.session import Session, Target
from lintlife.errors import CannotCheck
from lintlife.files import MEGABYTE, relative_to
from lintlife.finding import NotChecked
from lintlife.language import Language

# Parsers recurse once for each `elif` or operand of a chain.
_STACK_SIZE = 256 * MEGABYTE
_RECURSION_LIMIT = 100_000
_GC_THRESHOLD = 500_000
_GARBAGE_ALLOWED = 1_500_000  # objects; with so high a threshold, old cycles would wait too long
_IMPORTS_GIVEN_UP = 3
_TICK = 0.25

_session: Session
_scratch: str
_objects_at_rest: int


class Task(NamedTuple):
    target: Target
    rules: tuple[str, ...]
    plan: Plan
    fatal_imports: tuple[str, ...] = ()


def run_tasks(
    session: Session, tasks: Sequence[Task], jobs: int, tick: Callable[[], None]
) -> Generator[tuple[Task, Outcome], None, None]:
    """Yields outcomes as they come. Closing it stops the workers and removes their files."""
    pebble.CONSTS.sleep_unit = 0.05
    pebble.CONSTS.term_timeout = 0.2
    method = "fork" if "fork" in multiprocessing.get_all_start_methods() else "spawn"
    if method == "fork" and any(task.target.language is Language.PYTHON for task in tasks):
        import_module("lintlife.python.lowering")  # once, rather than in each worker
    with tempfile.TemporaryDirectory(prefix="lintlife-") as scratch:
        pool = pebble.ProcessPool(
            max_workers=min(jobs, len(tasks)),
            initializer=_start_worker,
            initargs=[session, scratch],
            context=multiprocessing.get_context(method),
        )
        waiting = list(reversed(list(enumerate(tasks))))
        running: dict[Future[Outcome], tuple[int, Task]] = {}
        try:
            while waiting or running:
                while waiting and len(running) < 4 * jobs:
                    number, task = waiting.pop()
                    limit = session.configuration.for_file(task.target.path).max_seconds
                    running[pool.schedule(_work, [number, task], timeout=limit)] = number, task
                tick()
                for future in wait(running, _TICK, FIRST_COMPLETED).done:
                    number, task = running.pop(future)
                    if (error := future.exception()) is None:
                        yield task, future.result()
                    elif retry := _without_fatal_import(task, os.path.join(scratch, str(number))):
                        waiting.append((number, retry))
                    else:
                        yield task, _failure(session, task.target, error)
        finally:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()


def _without_fatal_import(task: Task, breadcrumb: str) -> Task | None:
    """If another file killed the parser, only that file should be lost."""
    try:
        with open(breadcrumb, "rb") as file:
            culprit = os.fsdecode(file.read())
    except OSError:
        return None
    known = (task.target.path, *task.fatal_imports)
    if culprit in known or len(task.fatal_imports) >= _IMPORTS_GIVEN_UP:
        return None
    return task._replace(fatal_imports=(*task.fatal_imports, culprit))


def _failure(session: Session, target: Target, error: BaseException) -> Outcome:
    settings = session.configuration.for_file(target.path)
    path = relative_to(target.path, session.root)
    bugs = []
    if isinstance(error, TimeoutError):
        cause = f"took longer than the limit of {settings.max_seconds:g} seconds"
        remedy = "raise `max-seconds`, or exclude the file"
    elif isinstance(error, MemoryError):
        cause = f"needs more memory than the limit of {settings.max_memory:g} MB"
        remedy = "raise `max-memory`, or exclude the file"
    elif isinstance(error, RecursionError):
        cause, remedy = "is nested too deeply", "exclude the file"
    elif isinstance(error, pebble.ProcessExpired):
        cause = f"crashed the parser, or exhausted the limit of {settings.max_memory:g} MB"
        remedy = "exclude the file, or raise `max-memory`"
    else:
        cause, remedy = "lintlife has a bug", "please report it"
        bugs.append(describe_bug(path, error) if error.__traceback__ else f"{path}: {error!r}")
    return Outcome(not_checked=[NotChecked(path, None, cause, remedy)], internal_errors=bugs)


def _start_worker(session: Session, scratch: str) -> None:
    global _session, _scratch
    _session, _scratch = session, scratch
    os.environ.update(TMPDIR=scratch, TEMP=scratch, TMP=scratch)  # libclang's preambles
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a dying parser's last words
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.setrecursionlimit(_RECURSION_LIMIT)
    threading.stack_size(_STACK_SIZE)
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    _collect_garbage()


def _collect_garbage() -> None:
    global _objects_at_rest
    gc.collect()
    _objects_at_rest = sys.getallocatedblocks()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        while os.getppid() == parent.pid and parent.is_alive():
            parent.join(0.5)
        os._exit(1)


def _limit_memory(megabytes: float) -> None:
    with contextlib.suppress(ImportError, OSError, ValueError):
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (int(megabytes * MEGABYTE) + _STACK_SIZE, ceiling))


def _work(number: int, task: Task) -> Outcome:
    @contextlib.contextmanager
    def parsing(path: str) -> Iterator[None]:
        if path in task.fatal_imports:
            raise CannotCheck("crashed the parser", "exclude the file")
        has_parsed.set()
        breadcrumb = os.path.join(_scratch, str(number))
        with open(breadcrumb, "wb") as file:
            file.write(os.fsencode(path))
        try:
            yield
        finally:
            os.unlink(breadcrumb)

    def work() -> None:
        try:
            rules = [all_rules()[name] for name in task.rules]
            outcomes.append(analyse(project, task.target, rules, task.plan))
        except Exception as error:
            outcomes.append(_failure(_session, task.target, error))

    has_parsed = threading.Event()
    outcomes: list[Outcome] = []
    project = _session.project_for(task.target.path)
    project.parsing = parsing
    _limit_memory(project.settings.max_memory)
    thread = threading.Thread(target=work)  # for its large stack
    try:
        thread.start()
    except RuntimeError as error:
        raise MemoryError from error
    thread.join()
    # A translation unit is huge, and counts as one object.
    has_unit = has_parsed.is_set() and task.target.language is Language.CPP
    if has_unit or sys.getallocatedblocks() > _objects_at_rest + _GARBAGE_ALLOWED:
        _collect_garbage()
    if task.fatal_imports:
        outcomes[0].dependencies = None
    return outcomes[0]
