"""A finalizer keeps alive the object that it waits for.

## Why it matters

`weakref.finalize` holds its callback and arguments in a process-wide registry until the watched
object dies. If they lead back to that object, it never does: the object leaks, and the clean-up
runs only at exit.

## Example

```python
import weakref


class Spool:
    def __init__(self, file):
        self.file = file
        weakref.finalize(self, self.close)

    def close(self):
        self.file.close()
```

## Use instead

```python
import weakref


class Spool:
    def __init__(self, file):
        self.file = file
        self.close = weakref.finalize(self, file.close)
```

## Confidence

- High: the callback or an argument holds the watched object, or the owner whose field it is.
- Medium: the owner may let go of it, or the callback is a method only by the way it is used.
- Low: its own module makes the class once, so that a clean-up at exit is enough.

## Not reported

- Fields passed one by one, static and class methods, and methods of a resource that does not
  point back.
- A finalizer that the same function detaches or runs.
"""

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.changes import Kind
from lintlife.python.heap.finalizers import MAY_FINALIZE, Finalizer, judge_finalizers
from lintlife.python.heap.hooks import weak_reference
from lintlife.python.heap.module import Module
from lintlife.python.values.kinds import Literal, Member, Receiver, Value, describe, root_of

HELP = "use a plain function, and pass it only the fields that it needs"


@rule(
    effect=Effect.LEAK,
    triggers=(MAY_FINALIZE,),
    supersedes=("finalize-pins-owner", "finalizer-pileup"),
    low_in_tests=True,
)
def finalize_pins_referent(module: Module) -> Verdicts:
    return judge_finalizers(module, lambda finalizer: _verdict(module, finalizer))


def _verdict(module: Module, finalizer: Finalizer) -> Hazard | None:
    watched = {value for value in finalizer.watched if not isinstance(value, Literal)}
    owners = _owners(module, finalizer, watched)
    path = finalizer.path_to(watched.__contains__) or finalizer.path_to(owners.__contains__)
    if path is None or finalizer.is_detached_here:
        return None
    is_direct = path.value in watched
    if not is_direct and finalizer.may_be_detached:
        return None
    cls = path.value.cls if isinstance(path.value, Receiver) else None
    # An entry of the owner's container may be taken out again, as a field seldom is.
    is_field = all(isinstance(v, Member) and v.base == path.value for v in watched)
    held = "it" if is_direct else f"its owner `{describe(path.value)}`"
    return Hazard(
        f"`{finalizer.name}` can never be collected: its finalizer holds {held}",
        at=finalizer.site,
        label=f"waits for `{finalizer.name}` to die",
        trail=(
            *finalizer.route("registers the finalizer"),
            *path.trail,
            *owners.get(path.value, ()),
        ),
        help=HELP,
        harm=module.repetition.instances(cls) if cls else Harm.shown(),
        proof=Proof.DEFEATED_CLEAN_UP,
        basis=Basis.SEEN if is_direct or is_field else Basis.GUESSED,
        cause=finalizer.node,
        origin=finalizer.node,
    )


def _owners(module: Module, finalizer: Finalizer, watched: set[Value]) -> dict[Value, Trail]:
    owners: dict[Value, Trail] = {
        value.base: ()
        for value in watched
        if isinstance(value, Member) and isinstance(value.base, Receiver)
    }
    for change in module.changes.written_in(finalizer.frame.root):
        owner = root_of(change.place)
        if change.kind in (Kind.SET, Kind.ADD) and isinstance(owner, Receiver):
            is_strong = change.kind is Kind.SET or module.places.keeps_values(change.place)
            held = module.holding.held_by([change.value])
            is_strong = is_strong and not any(weak_reference(module, entry.value) for entry in held)
            if is_strong and module.holding.strong_path([change.value], watched.__contains__):
                owners[owner] = (
                    Step(change.node, f"`{describe(owner)}` keeps `{finalizer.name}`"),
                )
    return owners
