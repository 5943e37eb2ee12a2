"""A `__del__` or weak-reference callback takes a lock that is not reentrant.

## Why it matters

Any allocation can start a collection, also while the same thread holds the lock. The destructor
then waits for a lock that only its own thread can release, and the program hangs. A semaphore,
a `Condition` that is made from a `Lock`, and every method of a `queue.Queue` take such a lock. So
does a `ThreadPoolExecutor`'s `submit`.

## Example

```python
import threading

LOCK = threading.Lock()
OPEN = {}


def report(describe):
    with LOCK:
        return describe(OPEN)


class Ticket:
    def __del__(self):
        with LOCK:
            OPEN.pop(id(self), None)
```

## Use instead

```python
import collections
import threading

LOCK = threading.Lock()
OPEN = {}
CLOSED = collections.deque()


def report(describe):
    with LOCK:
        while CLOSED:
            OPEN.pop(CLOSED.popleft(), None)
        return describe(OPEN)


class Ticket:
    def __del__(self):
        CLOSED.append(id(self))
```

## Confidence

- Medium: it hangs only if an instance is collected while the lock is held.
- Low: an instance sets the finalizer on itself, and the lock is not global. Whoever holds such a
  lock usually keeps the instance alive too.

## Not reported

- An `RLock`, a `SimpleQueue`, or an acquisition that does not block or has a timeout.
- A lock that the dying instance made for itself, or that no other code takes.
"""

from collections.abc import Iterator
from dataclasses import replace

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.effects.destructors import destructors
from lintlife.python.index.triggers import has_destructor, uses
from lintlife.python.retention.hooks import COLLECTION_HOOKS, Hook, frames_of, hooks
from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import Node
from lintlife.python.values.kinds import Receiver, Result, bases_of

from .locks import Acquisition, acquisitions, other_taker


@rule(
    effect=Effect.HANG,
    triggers=(has_destructor, uses("finalize"), lambda code: code.spells("weakref")),
    gate=(),
    low_in_tests=True,
)
def del_takes_lock(module: Module) -> Verdicts:
    for destructor in destructors(module):
        for taken in acquisitions(module, destructor.events):
            if not _is_private(module, taken, Receiver(destructor.cls)):
                actor = f"collecting a `{destructor.cls.name}`"
                yield from _verdict(
                    module, taken, actor, destructor.site(taken), destructor.heading()
                )
    for scope in module.scopes:
        for hook in hooks(module, scope, *COLLECTION_HOOKS):
            for frame in frames_of(module, hook) if _can_fire(module, hook) else ():
                for taken in acquisitions(module, module.events.walk(frame)):
                    actor = f"the callback `{hook.callback}`"
                    for hazard in _verdict(module, taken, actor, hook.site, ()):
                        harm = hazard.harm & _can_die_under(module, hook, taken)
                        yield replace(hazard, harm=harm)


def _can_die_under(module: Module, hook: Hook, taken: Acquisition) -> Harm:
    watched = module.values(hook.invocation.argument(0))
    if any(isinstance(v, Receiver) for v in watched) and not module.places.is_shared(taken.lock):
        return Harm.unseen("whoever holds the lock may keep the watched instance alive")
    return Harm.shown()


def _can_fire(module: Module, hook: Hook) -> bool:
    """A finalizer that holds what it watches runs only at exit."""
    watched = set(module.values(hook.invocation.argument(0)))
    is_pinned = hook.invocation.name == "weakref.finalize" and module.holding.strong_path(
        hook.arguments, watched.__contains__, hook.callback
    )
    return hook.frame.caller is None and not is_pinned


def _is_private(module: Module, taken: Acquisition, instance: Receiver) -> bool:
    """Nobody can hold the lock of an object that nobody can reach."""
    _, *holders = bases_of(taken.lock)
    if not taken.is_certain or holders[-1:] != [instance] or module.places.is_shared(taken.lock):
        return False
    places = (taken.lock, *holders[:-1])
    return all(
        isinstance(origin, Result) for place in places for origin in module.objects.origins(place)
    )


def _verdict(
    module: Module, taken: Acquisition, actor: str, site: Node, heading: Trail
) -> Iterator[Hazard]:
    if (rival := other_taker(module, taken)) is None:
        return
    basis = Basis.DECLARED if taken.is_certain else Basis.GUESSED
    lock = f"the lock of `{taken.spelled}`" if taken.is_queue else f"`{taken.spelled}`"
    action = f"waits for `{taken.spelled}`"
    yield Hazard(
        f"{actor} takes {lock}, which the same thread may already hold",
        at=site,
        label=taken.label(action),
        trail=(
            *heading,
            *taken.route(action),
            Step(taken.creation, "this lock is not reentrant", basis),
            Step(rival, "a collection can start while it is held here"),
        ),
        help="use a `queue.SimpleQueue`, whose `put` is reentrant"
        if taken.is_queue and getattr(taken.node, "name", "") != "submit"
        else "append the work to a `collections.deque`, and do it in ordinary code under the lock",
        harm=module.bounds.once_guard(taken),
        cause=taken.node,
        origin=taken.node,
    )
