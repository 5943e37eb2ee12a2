"""A callable that holds an object is stored for the life of the process.

## Why it matters

A bound method, closure or partial keeps alive all that it refers to. In a module variable, a
class attribute or a native registry that nothing prunes, every call adds another object that can
never be freed, and whose `__del__` never runs.

## Example

```python
LISTENERS = []


class Chart:
    def __init__(self):
        LISTENERS.append(self.redraw)

    def redraw(self):
        return "redrawn"
```

## Use instead

```python
import weakref

LISTENERS = []


class Chart:
    def __init__(self):
        LISTENERS.append(weakref.WeakMethod(self.redraw, LISTENERS.remove))

    def redraw(self):
        return "redrawn"
```

## Not reported

- A callable that captures nothing, or only data, classes, functions and what its key is built from.
- Decorator tables, install-once patches, and one slot that the next call replaces.
- Weak or bounded containers, a kept removal handle, and an entry that other code removes.
- At low confidence only: an argument that nothing shows to be an object, a container that hangs
  off a context object or thread-local, and a class that enforces one instance.
"""

from collections.abc import Iterator

from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.changes import Change
from lintlife.python.heap.events import Invoked
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.retention import (
    has_one_slot,
    is_undone,
    looks_like_leak,
    pinned_object,
    shared_stores,
    wraps_previous,
)
from lintlife.python.index.candidates import Candidate
from lintlife.python.syntax.nodes import Scope, Use
from lintlife.python.values.kinds import Parameter, Receiver, describe

HELP = "hold the object through a weak reference, or remove the entry when its owner is closed"
REGISTERING_WORDS = {"register", "subscribe"}
UNDOING_PREFIXES = ("unregister", "deregister", "unsubscribe")


def _may_register(code: Candidate) -> bool:
    return code.gives_callable_to(*(f"*{word[1:]}*" for word in REGISTERING_WORDS))


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.keeps_callable, _may_register),
    supersedes=("instance-in-global", "id-key-outlives-object"),
    low_in_tests=True,
)
def closure_in_global(module: Module) -> Verdicts:
    yield from module.judge(lambda scope: _stores(module, scope), lambda s: _stored(module, s))
    yield from module.judge(lambda scope: _calls(module, scope), lambda c: _registered(module, c))


def _stores(module: Module, scope: Scope) -> Iterator[Change]:
    events = module.walk(scope) if scope.kind == "function" else []
    return shared_stores(module, filter(module.handover.stores, events))


def _stored(module: Module, store: Change) -> Hazard | None:
    place = describe(store.place)
    if has_one_slot(module, store):
        path = wraps_previous(module, store)
        message = f"each call wraps the previous `{place}`, so the chain only grows"
    else:
        path = pinned_object(module, store)
        held = describe(path.value) if path else ""
        message = f"`{held}` can never be collected: `{place}` keeps a callable that holds it"
    if path is None or module.lifespans.runs_once(store):
        return None
    owner = path.value.cls if isinstance(path.value, Receiver) else None
    if owner is None and module.lifespans.runs_at_import(store.site.scope):
        return None
    if is_undone(module, store, owner):
        return None
    return Hazard(
        message,
        at=store.site,
        label="kept for the life of the process",
        trail=(*path.trail, *store.trail, *module.places.declaration(store.place)),
        help=HELP,
        confidence=_confidence(module, path)
        if looks_like_leak(module, store, path)
        else Confidence.LOW,
    )


def _confidence(module: Module, path: Held) -> Confidence:
    if isinstance(path.value, Receiver):
        if module.instances.has_one_instance(path.value.cls):
            return Confidence.LOW
        return Confidence.HIGH if path.is_certain else Confidence.MEDIUM
    is_known = isinstance(path.value, Parameter) and module.objects.class_of(path.value)
    return Confidence.HIGH if is_known else Confidence.MEDIUM


def _calls(module: Module, scope: Scope) -> Iterator[Invoked]:
    return (call for call in module.handovers(scope) if call.node.use is Use.DISCARDED)


def _registered(module: Module, call: Invoked) -> Hazard | None:
    """A callee that cannot be read, and whose name or entry in the table says that it keeps."""
    invocation = call.invocation
    is_known = invocation.name in module.facts.keeping_calls
    callee = module.changes.native.unresolved(invocation)
    if not is_known and not (callee and callee.words & REGISTERING_WORDS):
        return None
    held = module.holding.held_by(invocation.operands)
    path = next((h for h in held if h.through_callable and isinstance(h.value, Receiver)), None)
    if path is None or not isinstance(path.value, Receiver) or module.lifespans.runs_once(call):
        return None
    names = (
        other.name.lstrip("_") for scope in path.value.cls.descendants() for other in scope.calls
    )
    if not is_known and any(name.startswith(UNDOING_PREFIXES) for name in names):
        return None
    name = callee.name if callee else invocation.name
    return Hazard(
        f"`{describe(path.value)}` may never be collected: `{name}` gets a callable that holds it",
        at=call.site,
        label="kept for the life of the process"
        if is_known
        else "looks like a lasting registration",
        trail=(*path.trail, *call.route(f"calls `{name}`")),
        help=HELP,
        confidence=_confidence(module, path).at_most(
            Confidence.HIGH if is_known else Confidence.MEDIUM
        ),
    )
