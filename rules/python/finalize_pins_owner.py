"""A finalizer on a caller's object keeps the watcher alive.

## Why it matters

The finalizer registry holds the callback until the watched object dies. A callback that holds
`self` therefore ties the watcher, and all that it refers to, to an object that it does not own.
If any of that leads back to the watched object, neither is ever freed.

## Example

```python
import weakref


class Tracker:
    def __init__(self):
        self.notes = {}

    def track(self, tensor, note):
        self.notes[id(tensor)] = note
        weakref.finalize(tensor, self.forget, id(tensor))

    def forget(self, key):
        del self.notes[key]
```

## Use instead

```python
import weakref


def forget(owner, key):
    if tracker := owner():
        tracker.notes.pop(key, None)


class Tracker:
    def __init__(self):
        self.notes = {}

    def track(self, tensor, note):
        self.notes[id(tensor)] = note
        weakref.finalize(tensor, forget, weakref.ref(self), id(tensor))
```

## Confidence

- High: the callback is seen to hold the watcher.
- Low: its own module makes the watcher's class once; the finalizer is under a switch that is off;
  or the callback cannot be seen through.

## Not reported

- A callback that holds only an id, a class or a weak reference to the watcher.
- A handle that is detached, or returned to the caller.
"""

from lintlife.core.evidence import Harm
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.advice import for_weak_references
from lintlife.python.heap.finalizers import MAY_FINALIZE, Finalizer, judge_finalizers
from lintlife.python.heap.module import Module
from lintlife.python.values.kinds import Parameter, Receiver, describe, root_of


@rule(
    effect=Effect.LEAK,
    triggers=(MAY_FINALIZE,),
    low_in_tests=True,
)
def finalize_pins_owner(module: Module) -> Verdicts:
    return judge_finalizers(module, lambda finalizer: _verdict(module, finalizer))


def _verdict(module: Module, finalizer: Finalizer) -> Hazard | None:
    if not any(isinstance(root_of(value), Parameter) for value in finalizer.watched):
        return None
    path = finalizer.path_to(lambda value: isinstance(value, Receiver))
    is_opaque = any(isinstance(value, Parameter) for value in module.values(finalizer.callback))
    if not (path or is_opaque) or finalizer.may_be_detached:
        return None
    if path and isinstance(path.value, Receiver):
        owner = describe(path.value)
        message = f"`{owner}` lives as long as `{finalizer.name}`: the finalizer holds it"
        harm = module.bounds.switch(finalizer) and module.repetition.instances(path.value.cls)
    else:
        message = f"whatever `{finalizer.callback}` holds lives as long as `{finalizer.name}`"
        harm = Harm.unseen("what the callback holds cannot be seen")
    return Hazard(
        message,
        at=finalizer.site,
        label=f"kept until the caller's `{finalizer.name}` dies",
        trail=(*finalizer.route("registers the finalizer"), *(path.trail if path else ())),
        help="keep the handle and detach it, or give the callback a weak reference to its owner"
        + for_weak_references(module, module.objects.class_of(path.value) if path else None),
        harm=harm,
        proof=Proof.KNOWN_SHAPE,
        cause=finalizer.node,
        origin=finalizer.node,
    )
