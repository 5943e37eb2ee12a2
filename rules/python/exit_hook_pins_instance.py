"""An exit or fork hook keeps an instance alive.

## Why it matters

`atexit` and `os.register_at_fork` hold their callables until the process ends, and a fork hook
can never be removed. Registering a bound method for each instance keeps every instance, with its
threads, sockets and buffers, and its `__del__` never runs.

## Example

```python
import atexit


class Producer:
    def __init__(self, socket):
        self.socket = socket
        atexit.register(self.close)

    def close(self):
        self.socket.close()
```

## Use instead

```python
import weakref


class Producer:
    def __init__(self, socket):
        self.socket = socket
        self.close = weakref.finalize(self, socket.close)
```

## Confidence

- High: the object's class has a `__del__` or a finalizer, which the hook defeats. The object may be
  the instance, a local variable or an argument.
- Medium: it has neither. Whether that matters depends on how many instances a program makes.
- Low: its own module makes the class once; the hook is registered once, or under a switch; it holds
  only a part of the instance, or an object whose class is out of sight; or other code may
  unregister it.

## Not reported

- A hook that holds the object weakly, or that the same function or class is seen to unregister.
"""

from lintlife.core.evidence import Harm
from lintlife.core.finding import Effect
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import DEFEATS_CLEAN_UP, Candidate, has_destructor
from lintlife.python.retention.advice import FINALIZER, for_weak_references
from lintlife.python.retention.entries import Entry
from lintlife.python.retention.holds import Hold, judge_holds
from lintlife.python.retention.module import Module
from lintlife.python.retention.subjects import Origin

_REMOVABLE = f"unregister the hook in `close()`, or replace it with {FINALIZER}"
_FOR_GOOD = "register a function that calls a `weakref.WeakMethod` if it is still alive"
_OF_LIBRARY = "close it where it is last used, or from a `weakref.finalize` on its owner"
_FOR_THE_HOOK = Harm.unseen("a part may be given to the hook so that its owner is not")


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.hands_over, has_destructor),
    supersedes=("closure-in-global",),
    gate=DEFEATS_CLEAN_UP,
    low_in_tests=True,
)
def exit_hook_pins_instance(module: Module) -> Verdicts:
    return judge_holds(module, _verdict, Holder.EXIT_HOOK)


def _verdict(hold: Hold[Entry]) -> Hazard | None:
    hook, subject = hold.store, hold.subject
    if subject is None or hold.is_callers_affair:
        return None
    if subject.cls:
        is_removable = hook.change.row and hook.change.row.releaser
        noun, remedy = f"`{subject.cls.name}`", _REMOVABLE if is_removable else _FOR_GOOD
    elif subject.origin is Origin.ARGUMENT:
        noun, remedy = f"`{subject.name}`", _OF_LIBRARY
    elif subject.is_returned:
        noun, remedy = f"result of `{hook.site.scope.name}`", _OF_LIBRARY
    else:
        return None  # a library's object that is made only to be closed at exit
    is_for_hook = subject.origin is Origin.PART and not hold.defeated
    return Hazard(
        f"no {noun} can ever be collected: `{hook.name}` holds each one",
        at=hook.site,
        label="kept until the process ends",
        trail=hold.trail,
        help=remedy + for_weak_references(hold.module, subject.cls),
        harm=hold.harm and (_FOR_THE_HOOK if is_for_hook else Harm.shown()),
        proof=hold.proof,
        cause=hold.culprit,
        origin=hook.node,
    )
