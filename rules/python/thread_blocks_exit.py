"""A thread that is no daemon is told to stop only by code that runs after Python has waited for it.

## Why it matters

At exit, Python first waits for every thread that is not a daemon. Only then does it run `atexit`
hooks and finalizers, and collect what is left. A thread that relies on one of those to stop it is
never told, and the process hangs.

## Example

```python
import atexit
import queue
import threading

JOBS = queue.SimpleQueue()


def work():
    while job := JOBS.get():
        job()


@atexit.register
def stop():
    JOBS.put(None)
    WORKER.join()


WORKER = threading.Thread(target=work)
WORKER.start()
```

## Use instead

```python
import atexit
import queue
import threading

JOBS = queue.SimpleQueue()


def work():
    while job := JOBS.get():
        job()


@atexit.register
def stop():
    JOBS.put(None)
    WORKER.join()


WORKER = threading.Thread(target=work, daemon=True)
WORKER.start()
```

## Confidence

- High: only an exit hook, a finalizer or a `__del__` is seen to stop the thread.
- Medium: an exit hook calls a method that is only named like the one that stops it.
- Low: other code of its module stops it; it may also run out of work; or its `daemon` is decided
  at run time, or inherited from a daemon that makes it. Also a thread that only a method of its
  owner stops, which a user may forget to call.

## Not reported

- A daemon, and a thread that ends by itself or watches the main thread.
- A thread that the function which starts it also stops or joins.
- A thread that a hook of `threading._register_atexit` stops, which runs before the wait.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.names import last_part
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate, starts_thread
from lintlife.python.retention.hooks import Hook, frames_of, hooks
from lintlife.python.retention.module import Module
from lintlife.python.retention.stopping import Stoppers, loop_of
from lintlife.python.retention.threads import Launch, bodies, launches
from lintlife.python.syntax.nodes import Node, Scope
from lintlife.python.values.events import Event

_CALLERS = 3  # between a thread's target and the function that makes the next thread
_TOO_LATE = "runs only after Python has waited for the thread"


def _may_stop_too_late(code: Candidate) -> bool:
    if not (code.file_spells("atexit", "finalize") or code.has_clean_up()):
        return False
    is_started = starts_thread(code) or (code.spells("start") and code.hands_over_for_good())
    return is_started or code.leads_to_thread()


@rule(
    effect=Effect.HANG,
    triggers=(Candidate.hands_over, starts_thread),
    gate=(_may_stop_too_late,),
    low_in_tests=True,
)
def thread_blocks_exit(module: Module) -> Verdicts:
    return module.judge(
        lambda scope: launches(module, scope), lambda launch: _verdict(module, launch)
    )


def _verdict(module: Module, launch: Launch) -> Hazard | None:
    if launch.is_daemon or (loop := loop_of(module, launch)) is None:
        return None
    stoppers = Stoppers(module, loop, launch)
    if stoppers.by_starter():
        return None
    harm = loop.persists and _harm(module, launch, stoppers)
    if early := _exit_hooks(module, "threading._register_atexit"):
        if any(map(stoppers.is_told_by, early)):
            return None
        harm = Harm.unseen("a hook that runs before the wait may stop it")
    message = "the process hangs at exit: Python waits for this thread before it runs what stops it"
    if (late := next(_late_stoppers(module, launch, stoppers), None)) is None:
        cls = launch.site.scope.enclosing_class
        if not (harm and cls and (told := stoppers.method_of(cls))):
            return None
        name = told.site.scope.name
        message = (
            f"the process hangs at exit unless `{name}()` is called: Python waits for this thread"
        )
        late, harm = (
            Step(told.site, "stops it"),
            Harm.unseen("its users may always stop it in time"),
        )
    is_pool = getattr(launch.node, "name", "") == "submit"
    return Hazard(
        message,
        at=launch.origin,
        label="a pool's threads are no daemons" if is_pool else "this thread is no daemon",
        trail=(*launch.trail, loop.step, late),
        harm=harm,
        proof=Proof.DEFEATED_CLEAN_UP,
        origin=loop.node,
        help="run the loop in a `threading.Thread` with `daemon=True`, and join it where it is "
        "stopped if its work must finish",
    )


def _late_stoppers(module: Module, launch: Launch, stoppers: Stoppers) -> Iterator[Step]:
    cls = launch.site.scope.enclosing_class
    exit_hooks = _exit_hooks(module, "atexit.register", "weakref.finalize")
    yield from (Step(hook.site, _TOO_LATE) for hook in exit_hooks if stoppers.is_told_by(hook))
    if cls and (told := stoppers.when_collected(cls)):
        yield Step(told.site, f"for an instance that is still alive, {_TOO_LATE}")
    if cls and exit_hooks and (stopper := stoppers.method_of(cls)):
        for hook in exit_hooks:  # `for worker in WORKERS: worker.stop()`
            calls = (call for frame in frames_of(module, hook) for call in frame.scope.calls)
            if any(call.name == stopper.site.scope.name for call in calls):
                yield Step(hook.site, _TOO_LATE, Basis.GUESSED)


def _exit_hooks(module: Module, *registrars: str) -> list[Hook]:
    users = (s for name in registrars for s in module.file.scopes_mentioning(last_part(name)))
    return [hook for user in dict.fromkeys(users) for hook in hooks(module, user, *registrars)]


def _harm(module: Module, launch: Launch, stoppers: Stoppers) -> Harm:
    if launch.is_daemon is None:
        return Harm.unseen("whether the thread is a daemon is decided at run time")
    if launch.inherits_daemon and (maker := _daemon_that_runs(module, launch.origin.scope)):
        return Harm.unseen("a thread that a daemon makes is one too", Step(maker, "is a daemon"))
    if told := next(_ordinary_stoppers(module, launch, stoppers), None):
        return Harm.unseen("other code may always stop it in time", Step(told.site, "stops it"))
    return Harm.shown()


def _daemon_that_runs(module: Module, function: Scope, depth: int = _CALLERS) -> Node | None:
    """Where it is made, if the function's module runs the function on daemon threads alone."""
    if function.kind != "function" or not depth:
        return None
    starters = module.file.scopes_mentioning("start")
    running = [
        launch
        for scope in starters
        for launch in launches(module, scope)
        if any(body.scope is function for body in bodies(module, launch))
    ]
    targets = {launch.target.expression for launch in running if launch.target}
    makers: list[Node | None] = [launch.origin if launch.is_daemon else None for launch in running]
    for use, call in module.usage.own_references(function):
        if use not in targets:
            makers.append(_daemon_that_runs(module, use.scope, depth - 1) if call else None)
    return makers[0] if makers and all(makers) else None


def _ordinary_stoppers(module: Module, launch: Launch, stoppers: Stoppers) -> Iterator[Event]:
    """The module's own statements and its script's, or the end of the `with` that starts it."""
    starter = launch.site.scope
    scopes: list[Scope] = [module.file.module]
    if starter.owner and starter.name in ("__enter__", "__aenter__"):
        scopes += (m for m in starter.owner.children if m.name in ("__exit__", "__aexit__"))
    return filter(None, (stoppers.among(module.evaluator.root(scope)) for scope in scopes))
