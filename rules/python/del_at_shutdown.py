"""A `__del__` imports, or schedules work on an event loop.

## Why it matters

Objects that are still alive at exit are destroyed after the import system has been dismantled
and the event loop closed. The destructor then fails half way, prints "Exception ignored", and
leaves its clean-up undone.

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
  method that the class has also given to `atexit`.

## Not reported

- Code under a test of `sys.is_finalizing()`, or of whether the loop still runs.
- Code under a handler that covers the error.
"""

from lintlife.core.evidence import Harm
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.destructors import Destructor, destructors
from lintlife.python.heap.events import Event, Invoked
from lintlife.python.heap.module import Module
from lintlife.python.index.candidates import run_by
from lintlife.python.syntax import nodes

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


@rule(effect=Effect.CRASH, triggers=(run_by("__del__"),), low_in_tests=True)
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
