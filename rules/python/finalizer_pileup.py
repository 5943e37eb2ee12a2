"""A get-or-create helper adds another finalizer on every call.

## Why it matters

Each `weakref.finalize` call stays in a registry until its object dies. Outside the branch that
sees an object for the first time, every look-up of a long-lived object adds one more, so memory
grows with the number of calls.

## Example

```python
import weakref

LABELS = {}


def label_for(widget):
    key = id(widget)
    if key not in LABELS:
        LABELS[key] = f"widget {len(LABELS)}"
    weakref.finalize(widget, LABELS.pop, key, None)
    return LABELS[key]
```

## Use instead

```python
import weakref

LABELS = {}


def label_for(widget):
    key = id(widget)
    if key not in LABELS:
        LABELS[key] = f"widget {len(LABELS)}"
        weakref.finalize(widget, LABELS.pop, key, None)
    return LABELS[key]
```

## Confidence

- Medium: the harm depends on how often one long-lived object is looked up.
- Low: the finalizer is under a once-guard, or a switch that is off.

## Not reported

- A finalizer under any test of the table, or after an early return for a known object.
- A finalizer on an object that the function has just made.
"""

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate
from lintlife.python.retention.finalizers import Finalizer, finalizers
from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import Call
from lintlife.python.values.changes import Change, Kind
from lintlife.python.values.events import Event
from lintlife.python.values.kinds import Item, Operand, Parameter, describe, root_of


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.hands_over,),
    supersedes=("finalize-pins-owner",),
    gate=(),
    low_in_tests=True,
)
def finalizer_pileup(module: Module) -> Verdicts:
    return module.judge(
        lambda scope: module.found(finalizers, scope), lambda f: _verdict(module, f)
    )


def _verdict(module: Module, finalizer: Finalizer) -> Hazard | None:
    given = {root for root in map(root_of, finalizer.watched) if isinstance(root, Parameter)}
    tables = {value.base for value in finalizer.watched if isinstance(value, Item)}
    for store in module.changes.written_in(finalizer.frame.root):
        if store.kind is not Kind.ADD or not module.places.outlives_call(store.place):
            continue
        is_about_it = store.place in tables or not given.isdisjoint(
            module.events.ingredients(store.key or store.value)
        )
        is_first_sight = (
            _tests_table(module, store, store) or getattr(store.node, "name", "") == "setdefault"
        )
        if not is_about_it or not is_first_sight:
            continue
        # A default that goes unused is thrown away, so nobody can detach it.
        is_default = isinstance(store.node, Call) and store.node.contains(finalizer.site)
        release = None if is_default else finalizer.release()
        if _tests_table(module, finalizer, store) or (release and release.is_seen):
            return None
        return Hazard(
            f"every call adds another finalizer to `{finalizer.name}`",
            at=finalizer.site,
            label="runs for known objects too",
            trail=(
                *finalizer.route("registers the finalizer"),
                Step(store.node, f"`{describe(store.place)}` is filled only the first time"),
            ),
            help="register the finalizer in the branch that first stores the entry",
            harm=(release.doubt if release else Harm.shown())
            and module.repetition.unbounded(finalizer),
            cause=finalizer.node,
            origin=finalizer.node,
        )
    return None


def _tests_table(module: Module, event: Event, store: Change) -> bool:
    """Under a condition that reads the table, or after a look-up or a search that failed."""
    blocks = [block for block, _ in event.blocks()]
    searched = (Operand(b.test, frame) for b, frame in event.blocks() if b.kind == "else")
    if store.place in module.events.ingredients(*searched):
        return True
    after_hit = any(
        block.kind == "try" and block.exits
        for other in store.node.block.chain()
        for block in other.siblings
    )
    if any(block.kind == "except" for block in blocks) or (
        after_hit and event.site.order > store.node.order
    ):
        return True
    return store.place in module.events.guard_ingredients(event)
