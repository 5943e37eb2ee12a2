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

## Confidence

- High: the callable holds the instance, or an argument that each call adds anew.
- Medium: it holds an argument, under a key that the caller gives and may use again.
- Low: the module shows a bound, such as a decorator's table, a patch that is installed once or a
  class that it makes once; or the container is a cache, or hangs off a context object or a
  thread-local.

## Not reported

- A callable that captures nothing, or only data, classes, functions and what its key is built from.
- One slot that the next call replaces.
- Weak or bounded containers, a kept removal handle, and an entry that ordinary code removes.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.advice import for_weak_references
from lintlife.python.heap.changes import Change, is_mutation
from lintlife.python.heap.events import Event, Invoked
from lintlife.python.heap.module import Module
from lintlife.python.heap.removal import is_undone, stays
from lintlife.python.heap.retention import has_one_slot, is_named_attribute, shared_stores
from lintlife.python.index.candidates import Candidate
from lintlife.python.syntax.nodes import Call, Scope, Use
from lintlife.python.values.kinds import Parameter, Receiver, describe, root_of

from .captures import accumulates, pinned_object, pins_argument, wraps_previous

HELP = "remove the entry when its owner is closed, or hold the object through a weak reference"
REGISTERING_WORDS = {"register", "subscribe"}
UNDOING_PREFIXES = ("unregister", "deregister", "unsubscribe")


def _may_register(code: Candidate) -> bool:
    return code.gives_callable_to(*(f"*{word[1:]}*" for word in REGISTERING_WORDS))


def _may_wrap_hook(code: Candidate) -> bool:
    return code.keeps_any_callable() and code.uses("*hook")


@rule(
    effect=Effect.LEAK,
    triggers=(Candidate.keeps_callable, _may_register, _may_wrap_hook),
    supersedes=("instance-in-global", "id-key-outlives-object"),
    low_in_tests=True,
)
def closure_in_global(module: Module) -> Verdicts:
    yield from module.judge(lambda scope: _stores(module, scope), lambda s: _stored(module, s))
    yield from module.judge(lambda scope: _calls(module, scope), lambda c: _registered(module, c))


def _stores(module: Module, scope: Scope) -> Iterator[Change]:
    events = module.walk(scope) if scope.kind == "function" else []
    stores = (e for e in events if module.handover.stores(e) and not _is_idle_native(module, e))
    return shared_stores(module, stores)


def _is_idle_native(module: Module, event: Event) -> bool:
    """A native call that is given no callable. Asking what it keeps would cost a parse of C++."""
    if not isinstance(event.node, Call) or is_mutation(event.node):
        return False
    invocations = module.calls.invocations(event.node, event.frame)
    if not all(module.changes.native.export_name(call.callee) for call in invocations):
        return False
    held = (module.holding.held_by([given]) for call in invocations for given in call.operands)
    return not any(h.through_callable for paths in held for h in paths)


def _stored(module: Module, store: Change) -> Hazard | None:
    is_slot = has_one_slot(module, store)
    path = wraps_previous(module, store) if is_slot else pinned_object(module, store)
    owner = path.value.cls if path and isinstance(path.value, Receiver) else None
    if path is None or is_undone(module, store, owner):
        return None
    place, held, lasts = describe(store.place), describe(path.value), stays(module, store)
    fate = "can never be collected" if lasts else "lives as long as its entry"
    harm = lasts and pins_argument(module, store, path)
    if is_named_attribute(module, store):
        harm = Harm.unseen("an attribute whose name is given is one of a few slots")
    is_argument = isinstance(root_of(path.value), Parameter)
    return Hazard(
        f"each call wraps the previous `{place}`, so the chain only grows"
        if is_slot
        else f"`{held}` {fate}: `{place}` keeps a callable that holds it",
        at=store.site,
        label="kept for the life of the process" if lasts else "kept after the call",
        trail=(*path.trail, *store.trail, *module.places.declaration(store.place)),
        help=HELP + for_weak_references(module, owner),
        harm=harm and _repeats(module, store, owner) & harm,
        proof=None if is_argument and not accumulates(module, store) else Proof.KNOWN_SHAPE,
        cause=store.node if store.frame.caller else (store.site.scope, store.place),
        origin=store.node,
    )


def _repeats(module: Module, event: Event, owner: Scope | None) -> Harm:
    """A class with one instance still adds an entry each time that it is called."""
    repetition = module.repetition
    if owner is None:
        return repetition.of(event)
    if event.site.scope.name == "__init__" and not module.bounds.fixed_instances(owner):
        return module.bounds.once_guard(event, per_instance=True) and repetition.calls_of(owner)
    return repetition.pinning(event, owner)


def _calls(module: Module, scope: Scope) -> Iterator[Invoked]:
    statements = (call for call in module.handovers(scope) if call.node.use is Use.DISCARDED)
    return (call for call in statements if not _is_idle_native(module, call))


def _registered(module: Module, call: Invoked) -> Hazard | None:
    """A callee that cannot be read, and whose name or entry in the table says that it keeps."""
    invocation = call.invocation
    is_known = invocation.name in module.facts.keeping_calls
    callee = module.changes.native.unresolved(invocation)
    if not is_known and not (callee and callee.words & REGISTERING_WORDS):
        return None
    held = module.holding.held_by(invocation.operands)
    path = next((h for h in held if h.through_callable and isinstance(h.value, Receiver)), None)
    if path is None or not isinstance(path.value, Receiver):
        return None
    names = (
        other.name.lstrip("_") for scope in path.value.cls.descendants() for other in scope.calls
    )
    harm = _repeats(module, call, path.value.cls)
    if any(name.startswith(UNDOING_PREFIXES) for name in names):
        harm = Harm.unseen("by its name, a call in the class undoes the registration")
    name = callee.name if callee else invocation.name
    return Hazard(
        f"`{describe(path.value)}` may never be collected: `{name}` gets a callable that holds it",
        at=call.site,
        label="kept for the life of the process"
        if is_known
        else "looks like a lasting registration",
        trail=(*path.trail, *call.route(f"calls `{name}`")),
        help=HELP + for_weak_references(module, module.objects.class_of(path.value)),
        harm=harm,
        proof=Proof.KNOWN_SHAPE,
        origin=call.node,
        basis=Basis.DECLARED if is_known else Basis.GUESSED,
        cause=call.node,
    )
