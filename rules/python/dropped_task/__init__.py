"""An asyncio task is started and nothing keeps it.

## Why it matters

The event loop holds tasks only weakly. A task that waits on something that nobody else refers to
can be collected before it finishes, and its work silently never happens.

## Example

```python
import asyncio


def notify(work):
    asyncio.create_task(work)
```

## Use instead

```python
import asyncio

RUNNING = set()


def notify(work):
    task = asyncio.create_task(work)
    RUNNING.add(task)
    task.add_done_callback(RUNNING.discard)
```

## Confidence

- Medium: the task runs a caller's coroutine, or is seen to wait on a stream, or on a future, event
  or queue that it has made and given to nobody.
- Low: any other coroutine of the project; an optional callback's; and a `create_task` of an object
  that is not seen to be an event loop.

## Not reported

- A task that is awaited, stored, returned or passed on, or that a task group starts.
- Lines marked `# noqa: RUF006`.
"""

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate
from lintlife.python.retention.module import Module
from lintlife.python.values.events import Event

from .tasks import STARTERS, doubt, dropped_tasks, waits_of_task
from .waiting import Keeper, Wait


def _may_start_task(code: Candidate) -> bool:
    """Other libraries have a `Task` and a `gather` too."""
    return code.uses("create_task", "ensure_future") or (
        code.uses(*STARTERS) and code.uses("asyncio")
    )


@rule(
    effect=Effect.WRONG_RESULT,
    triggers=(_may_start_task,),
    gate=(),
    low_in_tests=True,
)
def dropped_task(module: Module) -> Verdicts:
    for scope in module.scopes:
        for task in dropped_tasks(module, scope):
            if not module.is_waived("RUF006", task.site):
                yield _hazard(task, waits_of_task(module, task), doubt(module, task))


def _hazard(task: Event, waits: list[Wait], is_unkept: Harm) -> Hazard:
    keepers = {wait.keeper: wait.node for wait in reversed(waits)}
    if lost := keepers.get(Keeper.NOBODY):
        harm = Harm.shown(Step(lost, "waits on something that only the task refers to"))
    elif getattr(task.node, "name", "") == "run_coroutine_threadsafe":
        harm = Harm.unseen("work that is posted from another thread is usually brief")
    elif doubtful := keepers.get(Keeper.DOUBTFUL):
        harm = Harm.shown(Step(doubtful, "nothing is seen to keep what it waits on", Basis.GUESSED))
    else:
        harm = Harm.unseen("whatever the task waits on seems to keep it")
    return Hazard(
        f"nothing keeps the task from `{task.site}`, so it can be collected unfinished",
        at=task.site,
        label="the event loop holds it only weakly",
        trail=task.route("starts the task"),
        help="await it, or keep it in a set until it is done",
        harm=is_unkept and harm,
        cause=task.node,
        origin=task.node,
    )
