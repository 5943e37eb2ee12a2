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

- High: the callback is seen to hold the watcher. Also a finalizer on an object that never dies,
  which holds one that has a `__del__`.
- Medium: such a lasting finalizer holds any other object.
- Low: its own module makes the watcher's class once; the finalizer is under a switch that is off;
  other code may detach it; or the callback cannot be seen through.

## Not reported

- A callback that holds only an id, a class or a weak reference to the watcher.
- A handle that is seen to be detached.
"""

from lintlife.core.evidence import Harm
from lintlife.core.finding import Effect, Proof
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate, hands_over_to_finalizer, has_destructor
from lintlife.python.retention.advice import for_weak_references
from lintlife.python.retention.finalizers import Finalizer
from lintlife.python.retention.holds import Hold, judge_holds
from lintlife.python.retention.module import Module
from lintlife.python.retention.subjects import Origin
from lintlife.python.values.kinds import Parameter, root_of


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.hands_over, has_destructor),
    gate=(Candidate.lets_base_work, hands_over_to_finalizer),
    low_in_tests=True,
)
def finalize_pins_owner(module: Module) -> Verdicts:
    return judge_holds(module, _verdict, Holder.FINALIZER)


def _verdict(hold: Hold[Finalizer]) -> Hazard | None:
    module, finalizer, subject = hold.module, hold.store, hold.subject
    is_callers = any(isinstance(root_of(value), Parameter) for value in finalizer.watched)
    is_lasting = bool(finalizer.watched) and all(map(module.places.is_shared, finalizer.watched))
    if not (is_callers or is_lasting) or hold.object in finalizer.watched:
        return None
    proof, harm = hold.proof if is_lasting else None, hold.harm
    if (
        is_callers
        and isinstance(hold.object, Parameter)
        and hold.object in module.values(finalizer.callback)
    ):
        message = f"whatever `{finalizer.callback}` holds lives as long as `{finalizer.name}`"
        harm = Harm.unseen("what the callback holds cannot be seen")
    elif subject is None or hold.is_callers_affair or not (subject.cls or is_lasting):
        return None
    else:
        message = f"`{subject.name}` lives as long as `{finalizer.name}`: the finalizer holds it"
        if is_callers and subject.origin is Origin.INSTANCE and subject.cls:
            proof = Proof.KNOWN_SHAPE
            harm = (
                hold.lasts
                and module.bounds.switch(finalizer)
                and module.repetition.instances(subject.cls)
            )
        elif is_callers:
            harm = harm and Harm.unseen(f"`{subject.name}` may be meant to die with it")
    return Hazard(
        message,
        at=finalizer.site,
        label="kept for the life of the process"
        if is_lasting
        else f"kept until the caller's `{finalizer.name}` dies",
        trail=hold.trail,
        help="keep the handle and detach it, or give the callback a weak reference to its owner"
        + for_weak_references(module, hold.cls),
        harm=harm,
        proof=proof,
        cause=finalizer.node,
        origin=finalizer.node,
    )
