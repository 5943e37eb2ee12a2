"""Analysis in processes that may crash, hang or run out of memory without ending the run."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from importlib import import_module
from typing import NamedTuple, TypeVar

import pebble

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import NotChecked
from lintlife.core.language import Language
from lintlife.engine import memory
from lintlife.engine.analysis import Plan, analyse, describe_bug
from lintlife.engine.outcome import Outcome
from lintlife.engine.session import Session, Target
from lintlife.project.files import MEGABYTE, relative_to

# As `jobs`: no worker, and so no limit and no defence against a crash. For tests and profiles.
IN_PROCESS = -1
# Parsers recurse once for each `elif` or operand of a chain. Windows refuses 256 MiB or more.
_STACK_SIZE = 255 * MEGABYTE
_RECURSION_LIMIT = 100_000
# A worker is replaced once it has passed both: what it has read is costly to read again.
SIZE_ALLOWED = 640 * MEGABYTE
_ROOM_FOR_A_UNIT = 80 * MEGABYTE  # libclang takes this at once, and more
GROWTH_ALLOWED = 80 * MEGABYTE
_IMPORTS_GIVEN_UP = 3
_TICK = 0.25
_START_METHOD = "fork" if "fork" in multiprocessing.get_all_start_methods() else "spawn"

A = TypeVar("A")
R = TypeVar("R")

_session: Session
_scratch: str
_resident_at_start: int
_thread: ThreadPoolExecutor


class Task(NamedTuple):
    target: Target
    plan: Plan
    fatal_imports: tuple[str, ...] = ()


class Report(NamedTuple):
    outcomes: list[Outcome]
    is_worn: bool  # the worker should be replaced


def run_tasks(
    session: Session, tasks: Sequence[Task], jobs: int, tick: Callable[[], None]
) -> Generator[tuple[Task, list[Outcome]], None, None]:
    """Yields outcomes as they come. Closing it stops the workers and removes their files."""
    if jobs == IN_PROCESS:
        yield from ((task, _analyse(session, task)) for task in tasks)
        return
    if _START_METHOD == "fork" and any(task.target.language is Language.PYTHON for task in tasks):
        import_module("lintlife.python.syntax.parser")  # once, rather than in each worker
    waiting = list(reversed(list(enumerate(tasks))))
    while waiting:
        with open_pool(session, min(jobs, len(waiting))) as (pool, scratch):
            yield from _feed(pool, session, scratch, waiting, 2 * jobs, tick)


@contextlib.contextmanager
def open_pool(session: Session, size: int) -> Iterator[tuple[pebble.ProcessPool, str]]:
    """Workers that share the session, and the folder for their files."""
    pebble.CONSTS.sleep_unit = 0.02
    pebble.CONSTS.term_timeout = 0.2
    with contextlib.ExitStack() as stack:
        stack.enter_context(_allowing_children())
        try:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="lintlife-"))
            pool = pebble.ProcessPool(
                max_workers=size,
                initializer=_start_worker,
                initargs=[session, scratch],
                context=multiprocessing.get_context(_START_METHOD),
            )
        except OSError as error:
            raise UsageError(
                f"cannot write temporary files ({error.strerror}); if the disk is full, "
                "free some space, or set TMPDIR to a folder on another"
            ) from error
        try:
            yield pool, scratch
        finally:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()


def call(function: Callable[[Session, A], R], argument: A) -> R:
    """In a worker: runs the function on a thread of its own, for the large stack."""
    return _thread.submit(function, _session, argument).result()


@contextlib.contextmanager
def _allowing_children() -> Iterator[None]:
    """A pool's worker may start no process, lest it leave orphans. Ours exit with their parent."""
    process = multiprocessing.current_process()
    was_daemon, process.daemon = process.daemon, False
    try:
        yield
    finally:
        process.daemon = was_daemon


def _feed(
    pool: pebble.ProcessPool,
    session: Session,
    scratch: str,
    waiting: list[tuple[int, Task]],
    backlog: int,
    tick: Callable[[], None],
) -> Iterator[tuple[Task, list[Outcome]]]:
    """Until all is done, or a worker has grown so much that a fresh pool should take over."""
    running: dict[Future[Report], tuple[int, Task]] = {}
    is_worn = False
    while running or (waiting and not is_worn):
        while waiting and not is_worn and len(running) < backlog:
            number, task = waiting.pop()
            limit = session.configuration.for_file(task.target.path).max_seconds
            running[pool.schedule(_work, [number, task], timeout=limit)] = number, task
        tick()
        for future in wait(running, _TICK, FIRST_COMPLETED).done:
            number, task = running.pop(future)
            if (error := future.exception()) is None:
                is_worn |= future.result().is_worn
                yield task, future.result().outcomes
            elif retry := _without_fatal_import(task, scratch, number):
                waiting.append((number, retry))
            else:
                yield task, _failure(session, task, error)


def _without_fatal_import(task: Task, scratch: str, number: int) -> Task | None:
    """If another file killed the parser, only that file should be lost."""
    try:
        with open(os.path.join(scratch, str(number)), "rb") as file:
            culprit = os.fsdecode(file.read())
    except OSError:
        return None
    known = ("", task.target.path, *task.fatal_imports)
    if culprit in known or len(task.fatal_imports) >= _IMPORTS_GIVEN_UP:
        return None
    return task._replace(fatal_imports=(*task.fatal_imports, culprit))


def _failure(session: Session, task: Task, error: BaseException) -> list[Outcome]:
    settings = session.configuration.for_file(task.target.path)
    path = relative_to(task.target.path, session.root)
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
    gaps, is_late = [NotChecked(path, None, cause, remedy)], isinstance(error, TimeoutError)
    return [Outcome([], gaps, bugs, one.rules, has_timed_out=is_late) for one in task.plan.passes]


def _start_worker(session: Session, scratch: str) -> None:
    global _session, _scratch, _resident_at_start, _thread
    _session, _scratch, _resident_at_start = session, scratch, memory.resident()
    os.environ.update(TMPDIR=scratch, TEMP=scratch, TMP=scratch)  # libclang's preambles
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a dying parser's last words
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    sys.setrecursionlimit(_RECURSION_LIMIT)
    threading.stack_size(_STACK_SIZE)
    _thread = ThreadPoolExecutor(1)
    memory.collect_seldom()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        while os.getppid() == parent.pid and parent.is_alive():
            parent.join(0.5)
        os._exit(1)


def _analyse(session: Session, task: Task) -> list[Outcome]:
    return analyse(session.project_for(task.target.path), task.target, task.plan)


def _work(number: int, task: Task) -> Report:
    @contextlib.contextmanager
    def parsing(path: str) -> Iterator[None]:
        if path in task.fatal_imports:
            raise CannotCheck("crashed the parser", "exclude the file")
        has_parsed.set()
        breadcrumb = os.path.join(_scratch, str(number))
        with contextlib.suppress(OSError), open(breadcrumb, "wb") as file:  # the disk may be full
            file.write(os.fsencode(path))
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                os.unlink(breadcrumb)

    def work() -> list[Outcome]:
        try:
            return _analyse(_session, task)
        except Exception as error:
            return _failure(_session, task, error)

    has_parsed = threading.Event()
    project = _session.project_for(task.target.path)
    project.parsing = parsing
    memory.limit(int(project.settings.max_memory * MEGABYTE) + _STACK_SIZE)
    try:
        running = _thread.submit(work)  # for its large stack
    except RuntimeError as error:
        raise MemoryError from error
    outcomes = running.result()
    if task.target.language is Language.PYTHON:
        memory.ignore_garbage_while_small()
    # A translation unit is huge, and counts as one object.
    memory.tidy(is_urgent=has_parsed.is_set() and task.target.language is Language.CPP)
    for outcome in outcomes if task.fatal_imports else ():
        outcome.grounds = None
    room = _ROOM_FOR_A_UNIT if task.target.language is Language.CPP else 0
    limit = max(SIZE_ALLOWED - room, _resident_at_start + GROWTH_ALLOWED)
    return Report(outcomes, memory.resident() > limit)
