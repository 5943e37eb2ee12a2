"""A `__del__` changes state that other objects rely on.

## Why it matters

`__del__` runs whenever the collector gets to the object, which may be long after its last use
and in the middle of unrelated code. If it resets a module variable, empties a shared registry or
changes the process, it undoes what someone else has set up since. The failure looks random.

## Example

```python
HANDLERS = {}


class Plugin:
    def __init__(self, name):
        self.name = name
        HANDLERS[name] = str.upper

    def __del__(self):
        HANDLERS.clear()
```

## Use instead

```python
HANDLERS = {}


class Plugin:
    def __init__(self, name):
        self.name = name
        self.handler = HANDLERS[name] = lambda text: text.upper()

    def __del__(self):
        if HANDLERS.get(self.name) is self.handler:
            del HANDLERS[self.name]
```

The test matters: by the time an instance is collected, a newer one may have taken its key.

## Confidence

- High: the change is seen, or a function whose source is out of sight is named like a reset and
  takes nothing from the instance.
- Low: its own module makes the class once; a helper makes the state on first use, or sweeps it; the
  change is to an object that the instance was only handed, or to a ctypes prototype; or it puts
  back what was saved, and only if `__exit__` has not.

## Not reported

- Reads, warnings and logging; queueing work for later; a balanced counter.
- Removing the instance's own entry, and state that is put back at once.
- A release by the last user, or under a check that this instance is the owner.
- An effect behind a parameter that the destructor switches off.
"""

from lintlife.core.evidence import Basis, Harm
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.effects.destructors import Destructor, destructors
from lintlife.python.index.triggers import Candidate, has_destructor
from lintlife.python.retention.module import Module
from lintlife.python.values.changes import Change
from lintlife.python.values.events import Invoked

from .sharing import Sharing

HELP = (
    "move the reset to a `close()` that callers run, "
    "or undo only what is still this instance's own, by a test of identity"
)
WIPING_WORDS = {
    "clear",
    "reset",
    "shutdown",
    "teardown",
    "purge",
    "wipe",
    "deinit",
    "finalize",
    "uninitialize",
    "remove",
}


@rule(
    effect=Effect.WRONG_RESULT,
    triggers=(has_destructor,),
    gate=(Candidate.has_clean_up,),
    low_in_tests=True,
)
def del_mutates_global(module: Module) -> Verdicts:
    for destructor in destructors(module):
        sharing = Sharing(module, destructor)
        for change in sharing.changes:
            if not sharing.is_own_share(change):
                yield _certain(module, destructor, change, sharing.resets(change))
        for call in destructor.calls:
            callee = module.changes.native.unresolved(call.invocation)
            if callee and callee.words & WIPING_WORDS and not sharing.is_guarded(call):
                if not any(map(sharing.is_own, call.invocation.operands)):
                    yield _suspected(module, destructor, call, callee.name)


def _certain(module: Module, destructor: Destructor, change: Change, resets: Harm) -> Hazard:
    return Hazard(
        f"collecting any `{destructor.cls.name}` {change.action}, which others share",
        at=destructor.site(change),
        label="runs when the collector chooses"
        if change.native_trail
        else change.label(change.action),
        trail=(*destructor.heading(), *change.trail, *module.places.declaration(change.place)),
        help=HELP,
        harm=resets and module.repetition.instances(destructor.cls),
        proof=Proof.KNOWN_SHAPE,
        cause=change.node,
        origin=change.node,
    )


def _suspected(module: Module, destructor: Destructor, call: Invoked, name: str) -> Hazard:
    action = "takes nothing from this instance"
    return Hazard(
        f"collecting any `{destructor.cls.name}` calls `{name}`, which seems to reset shared state",
        at=destructor.site(call),
        label=call.label(action),
        trail=(*destructor.heading(), *call.route(action)),
        help=HELP,
        basis=Basis.GUESSED,
        harm=module.repetition.instances(destructor.cls),
        proof=Proof.KNOWN_SHAPE,
        cause=call.node,
        origin=call.node,
    )
