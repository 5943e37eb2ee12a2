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
- A change that the function never undoes, or undoes only under a further test in an `else`.
- A second change to the same place in one function.
- At low confidence only: an undo that `except Exception` covers; a patch under a flag that starts
  off, such as one for debugging; and one in a script's entry point, where an exception ends the
  process anyway.
"""

from lintlife.core.evidence import Step
from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.module import Module
from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import describe

from .patches import Patch, unguarded_patches


@rule(
    effect=Effect.WRONG_RESULT,
    triggers=(lambda code: code.shared_changes() > 1,),
    supersedes=("closure-in-global",),
    low_in_tests=True,
)
def unguarded_global_patch(module: Module) -> Verdicts:
    for function in module.functions:
        for patch in unguarded_patches(module, function):
            change = patch.change
            yield Hazard(
                f"an exception leaves the change to `{describe(change.place)}` in place",
                at=change.site,
                label=change.label(change.action),
                trail=(
                    *change.trail,
                    Step(patch.risk, "if this raises"),
                    Step(patch.undo.site, "this undo never runs"),
                ),
                help="undo the change in a `finally` block, or use a context manager",
                confidence=_confidence(module, function, patch),
            )


def _confidence(module: Module, function: Scope, patch: Patch) -> Confidence:
    if patch.is_partly_guarded or module.lifespans.is_entry_point(function):
        return Confidence.LOW
    if module.lifespans.is_switched_off(patch.change):
        return Confidence.LOW
    return Confidence.MEDIUM if module.places.may_pass(patch.change.place) else Confidence.HIGH
