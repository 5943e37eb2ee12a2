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

## Not reported

- A task that is awaited, stored, returned or passed on, or that a task group starts.
- Lines marked `# noqa: RUF006`.
"""

from lintlife.finding import Confidence
from lintlife.python.module import Module
from lintlife.python.tasks import dropped_tasks
from lintlife.rule import Hazard, Verdicts, rule


@rule(
    triggers=("create_task", "ensure_future"),
    relays=("create_task", "ensure_future"),
    low_in_tests=True,
)
def dropped_task(module: Module) -> Verdicts:
    for scope in module.scopes:
        for task in dropped_tasks(module, scope):
            if not module.is_waived("RUF006", task.site):
                yield Hazard(
                    f"nothing keeps the task from `{task.site}`, so it can be collected unfinished",
                    at=task.site,
                    label="the event loop holds it only weakly",
                    trail=task.route("starts the task"),
                    help="await the task, start it in an `asyncio.TaskGroup`, or keep it in a set",
                    confidence=Confidence.MEDIUM,  # whatever it awaits may keep it, unseen
                )
