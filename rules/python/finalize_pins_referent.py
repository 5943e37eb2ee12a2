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
- Low: its own module makes the class once, so that a clean-up at exit is enough; the owner may keep
  it only weakly; or one call on the way cannot be read.

## Not reported

- Fields passed one by one, static and class methods, and methods of a resource that does not
  point back.
- A finalizer that the same function detaches or runs.
"""

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.holders import Holder
from lintlife.core.names import last_part
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate, hands_over_to_finalizer
from lintlife.python.retention.entries import Entry
from lintlife.python.retention.finalizers import Finalizer
from lintlife.python.retention.holds import Hold, judge_holds, stores
from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import subexpressions
from lintlife.python.values.kinds import (
    Literal,
    Member,
    Operand,
    Receiver,
    Result,
    describe,
    root_of,
)

HELP = "use a plain function, and pass it only the fields that it needs"


def _makes_finalizer(code: Candidate) -> bool:
    """Also on a module's own object, which nothing hands over."""
    return code.uses(*map(last_part, code.facts.holder_table.callees(Holder.FINALIZER)))


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.hands_over, _makes_finalizer),
    supersedes=("finalize-pins-owner", "finalizer-pileup"),
    gate=(hands_over_to_finalizer,),
    low_in_tests=True,
)
def finalize_pins_referent(module: Module) -> Verdicts:
    return judge_holds(module, _verdict, Holder.FINALIZER)


def _verdict(hold: Hold[Finalizer]) -> Hazard | None:
    finalizer, held = hold.store, hold.object
    is_direct = held in finalizer.watched and not isinstance(held, Literal)
    ownership = Harm.shown() if is_direct else _ownership(hold)
    if ownership is None:
        return None
    # An entry of the owner's container may be taken out again, as a field seldom is.
    is_field = all(isinstance(v, Member) and v.base == held for v in finalizer.watched)
    instances = (
        hold.module.repetition.instances(held.cls) if isinstance(held, Receiver) else Harm.shown()
    )
    return Hazard(
        f"`{finalizer.name}` can never be collected: its finalizer holds "
        + ("it" if is_direct else f"its owner `{describe(held)}`"),
        at=finalizer.site,
        label=f"waits for `{finalizer.name}` to die",
        trail=(*finalizer.trail, *hold.path.trail, *ownership.steps),
        help=HELP,
        harm=hold.lasts and ownership and instances,
        proof=Proof.DEFEATED_CLEAN_UP,
        basis=Basis.SEEN if is_direct or is_field else Basis.GUESSED,
        cause=finalizer.node,
        origin=finalizer.node,
    )


def _ownership(hold: Hold[Finalizer]) -> Harm | None:
    """How the held instance keeps the watched object, if it does."""
    finalizer, owner = hold.store, hold.object
    if not isinstance(owner, Receiver):
        return None
    watched = {value for value in finalizer.watched if not isinstance(value, Literal)}
    doubt = None
    for field in stores(hold.module, finalizer.site.scope, Holder.FIELD):
        if isinstance(field, Entry) and root_of(field.place) == owner and not field.is_guessed:
            if any(held.value in watched and not held.unknown for held in field.held()):
                step = Step(field.node, f"`{describe(owner)}` keeps `{finalizer.name}`")
                if not _may_be_weak(field):
                    return Harm.shown(step)
                doubt = Harm.unseen(f"`{describe(owner)}` may keep it only weakly", step)
    is_field = any(isinstance(v, Member) and v.base == owner for v in watched)
    return Harm.shown() if is_field else doubt


def _may_be_weak(field: Entry) -> bool:
    """A variable that it stores is a call's result on one path, as in `self.x = ref(x) if weak`."""
    written = field.change.value.expression if field.change.value else None
    parts = (Operand(part, field.frame) for part in subexpressions(written)) if written else ()
    kinds = ({isinstance(value, Result) for value in field.module.values(part)} for part in parts)
    return {True, False} in kinds
