"""Shared state is changed and changed back, and an exception skips the second step.

## Why it matters

When the call in between raises, or a generator is abandoned or a task cancelled, the patch stays
for the rest of the process. Later code runs with the wrong setting, and whatever the patch holds
is never freed.

## Example

```python
DRY_RUN = False


def rehearse(job):
    global DRY_RUN
    before, DRY_RUN = DRY_RUN, True
    result = job()
    DRY_RUN = before
    return result
```

## Use instead

```python
DRY_RUN = False


def rehearse(job):
    global DRY_RUN
    before, DRY_RUN = DRY_RUN, True
    try:
        return job()
    finally:
        DRY_RUN = before
```

## Not reported

- An undo in `finally`, in a handler for `BaseException`, or on an `ExitStack`.
- A change that the function never undoes.
- At low confidence only: an undo that `except Exception` covers, and a patch in `main`, where an
  exception ends the process anyway.
"""

from lintlife.finding import Confidence
from lintlife.python.module import Module
from lintlife.python.patches import unguarded_patches
from lintlife.python.values import describe
from lintlife.rule import Hazard, Sign, Step, Verdicts, rule


@rule(triggers=(Sign.PATCHES_SHARED_STATE,), supersedes=("closure-in-global",), low_in_tests=True)
def unguarded_global_patch(module: Module) -> Verdicts:
    for function in module.functions:
        for change, undo, risk, is_partly_guarded in unguarded_patches(module, function):
            yield Hazard(
                f"an exception leaves the change to `{describe(change.place)}` in place",
                at=change.site,
                label=change.label(change.action),
                trail=(
                    *change.trail,
                    Step(risk, "if this raises"),
                    Step(undo.site, "this undo never runs"),
                ),
                help="undo the change in a `finally` block, or use a context manager",
                confidence=Confidence.LOW
                if is_partly_guarded or function.name == "main"
                else Confidence.HIGH,
            )
