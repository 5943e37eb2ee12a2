"""A `__del__` imports, joins a thread, or schedules work on an event loop.

## Why it matters

Objects that are still alive at exit are destroyed after the import system has been dismantled
and the event loop closed. The destructor then fails half way, prints "Exception ignored", and
leaves its clean-up undone. Daemon threads no longer run by then, so joining one hangs on Python
3.13 and raises from 3.14.

## Example

```python
class Scratch:
    def __init__(self, folder):
        self.folder = folder

    def __del__(self):
        import shutil

        shutil.rmtree(self.folder)
```

## Use instead

```python
import shutil
import weakref


class Scratch:
    def __init__(self, folder):
        self.folder = folder
        weakref.finalize(self, shutil.rmtree, folder)
```

## Confidence

- Medium: it fails only if an instance is still alive at exit.
- Low: the import is on a helper's error path, far from the destructor behind conditions, or in a
  method that the class has also given to `atexit`; or what is joined is not seen to be a daemon
  thread.

## Not reported

- Code under a test of `sys.is_finalizing()`, or of whether the loop still runs.
- Code under a handler that covers the error.
"""

from dataclasses import replace

from lintlife.core.evidence import Harm
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.effects.destructors import Destructor, destructors
from lintlife.python.index.triggers import has_destructor
from lintlife.python.retention.module import Module
from lintlife.python.retention.threads import threads_of
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Use
from lintlife.python.values.events import Event, Invoked
from lintlife.python.values.kinds import Member, describe

IMPORTERS = ("importlib.import_module", "builtins.__import__")
SCHEDULERS = (
    "asyncio.run",
    "asyncio.create_task",
    "asyncio.ensure_future",
    "asyncio.run_coroutine_threadsafe",
)
LOOP_METHODS = (
    "create_task",
    "run_until_complete",
    "call_soon",
    "call_soon_threadsafe",
    "call_later",
    "call_at",
)
UNLIKELY = "the way there has conditions that seldom hold at exit"
TRUE_AT_EXIT = ("is_finalizing", "is_closed")


@rule(effect=Effect.CRASH, triggers=(has_destructor,), gate=(), low_in_tests=True)
def del_at_shutdown(module: Module) -> Verdicts:
    for destructor in destructors(module):
        imports = [e for e in destructor.events if isinstance(e.node, nodes.Import)]
        imports += [call for call in destructor.calls if call.invocation.name in IMPORTERS]
        for event in imports:
            if not event.is_caught("ImportError") and not _is_guarded(module, event):
                remedy = "import at the top of the module"
                yield _hazard(module, destructor, event, "imports a module", remedy)
        for call in filter(_schedules, destructor.calls):
            if not call.is_caught("RuntimeError") and not _is_guarded(module, call):
                remedy = "close it explicitly, as with `async with`, and only warn in `__del__`"
                yield _hazard(module, destructor, call, "needs the event loop", remedy)
        for event in destructor.events:
            if (harm := _joins_daemon(module, event)) is not None and not _is_guarded(
                module, event
            ):
                remedy = "skip the `join` if `sys.is_finalizing()`"
                hazard = _hazard(module, destructor, event, "joins a thread", remedy)
                yield replace(hazard, harm=harm and hazard.harm)


def _joins_daemon(module: Module, event: Event) -> Harm | None:
    """Python has waited for any other thread before it destroys what is left."""
    call = event.node
    if not isinstance(call, nodes.Call) or call.name != "join" or call.use is not Use.DISCARDED:
        return None
    if threads := list(threads_of(module, event)):
        kinds = {thread.is_daemon for thread in threads}
        undecided = Harm.unseen("whether the thread is a daemon is decided at run time")
        return Harm.shown() if True in kinds else undecided if None in kinds else None
    for invoked in module.events.invoked(event):
        callee = invoked.invocation.callee
        if isinstance(callee, Member) and not module.objects.makers(callee.base):
            return Harm.unseen(f"`{describe(callee.base)}` may be no daemon thread")
    return None


def _schedules(call: Invoked) -> bool:
    return call.invocation.name in SCHEDULERS or call.invocation.call.name in LOOP_METHODS


def _is_guarded(module: Module, event: Event) -> bool:
    safe_sides = (
        g.test
        for g in event.guards
        if not (g.holds and getattr(g.test.expression, "name", "") in TRUE_AT_EXIT)
    )
    tested = module.events.ingredients(*safe_sides)
    names = {getattr(value, "name", "").rpartition(".")[2] for value in tested}
    return not names.isdisjoint((*TRUE_AT_EXIT, "meta_path", "is_running"))


def _is_optional(module: Module, event: Event) -> bool:
    """Under a switch that is off, or an entry of a table of options."""
    tests = ((test.expression, test.frame) for test, holds in event.guards if holds)
    parts = ((p, frame) for test, frame in tests if test for p in nodes.subexpressions(test))
    entries = ((p.base, frame) for p, frame in parts if isinstance(p, nodes.Subscript))
    tables = (table for entry in entries for table in module.evaluator.evaluate(*entry))
    return any(map(module.places.is_shared, tables)) or not module.bounds.switch(event)


def _hazard(
    module: Module, destructor: Destructor, event: Event, action: str, remedy: str
) -> Hazard:
    blocks = [block for block, frame in event.blocks() if frame.caller]
    on_error_path = any(block.kind == "except" for block in blocks)
    is_remote = event.frame.depth > 1 and any(block.kind == "if" for block in blocks)
    is_unlikely = (
        on_error_path
        or is_remote
        or destructor.has_run_at_exit(event)
        or _is_optional(module, event)
    )
    return Hazard(
        f"collecting a `{destructor.cls.name}` {action}, which fails at interpreter exit",
        at=destructor.site(event),
        label=event.label(action),
        trail=(*destructor.heading(), *event.route(action)),
        help=remedy,
        harm=Harm.unseen(UNLIKELY) if is_unlikely else Harm.shown(),
        cause=event.node,
        origin=event.node,
    )
