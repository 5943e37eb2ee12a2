"""A constructor puts an object into a shared container that nothing prunes.

## Why it matters

A class or module container lives as long as the process, and so does every object that a
constructor adds to it. Removing the entry in `__del__` does not help: the entry itself keeps
`__del__` from running.

## Example

```python
class Session:
    active = set()

    def __init__(self):
        self.active.add(self)
```

## Use instead

```python
import weakref


class Session:
    active = weakref.WeakSet()

    def __init__(self):
        self.active.add(self)
```

## Confidence

- High: the class has a `__del__` or a finalizer, which the entry defeats.
- Medium: it has neither, or the entry is one of the constructor's arguments.
- Low: its own module makes the class once; instances are filed under names of their own; a switch
  turns the store on; or the container is a cache, or one of the interpreter's own lists.

## Not reported

- Weak or bounded containers, interning tables, and entries that ordinary code removes.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.advice import for_weak_references, is_hashable
from lintlife.python.heap.changes import Change, Kind
from lintlife.python.heap.events import Event
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.parameters import may_be_object
from lintlife.python.heap.removal import is_undone, stays
from lintlife.python.heap.resources import defeated_clean_up
from lintlife.python.heap.retention import (
    has_one_slot,
    is_named_attribute,
    shared_stores,
)
from lintlife.python.index.candidates import Candidate
from lintlife.python.index.spelling import CONSTRUCTORS
from lintlife.python.syntax.nodes import Call, Scope
from lintlife.python.values.kinds import (
    External,
    Frame,
    Item,
    Parameter,
    Receiver,
    describe,
    root_of,
)


@rule(
    effect=Effect.LEAK,
    triggers=(
        lambda code: code.defines(*CONSTRUCTORS) and code.keeps_object(),
        Candidate.keeps_instance,
    ),
    supersedes=("id-key-outlives-object",),
    low_in_tests=True,
)
def instance_in_global(module: Module) -> Verdicts:
    def follows(call: Call, frame: Frame) -> bool:
        """Another constructor answers for itself."""
        return call.name not in CONSTRUCTORS and module.handover.involves_instance(call, frame)

    for method in module.functions:
        if method.owner and method.name in CONSTRUCTORS:
            events = module.events.walk(method, lambda c, f: f.depth < 3 and follows(c, f))
            stores = [e for e in events if not isinstance(e.node, Call) or follows(e.node, e.frame)]
            for store in (*shared_stores(module, stores), *_strong_keys(module, stores)):
                if not has_one_slot(module, store) and not is_named_attribute(module, store):
                    yield from filter(None, [_verdict(module, store, method.owner)])
        elif method.owner:
            yield from _by_method(module, method, method.owner)


def _by_method(module: Module, method: Scope, cls: Scope) -> Iterator[Hazard]:
    """One that the constructor runs has been judged with it."""
    for store in shared_stores(module, module.entry_stores(method)):
        if Receiver(cls) in module.values(store.value) and not has_one_slot(module, store):
            makers = (m for m in cls.children if m.name in CONSTRUCTORS)
            if not any(
                method in module.reached(m, module.handover.involves_instance) for m in makers
            ):
                yield from filter(None, [_verdict(module, store, cls)])


def _strong_keys(module: Module, events: list[Event]) -> Iterator[Change]:
    """A `WeakValueDictionary` keeps a key while its value lives, which the key may see to."""
    for store in module.changes.among(events):
        is_weak = "weakref.WeakValueDictionary" in module.places.weak_kinds(store.place)
        if is_weak and store.kind is Kind.ADD and module.places.is_shared(store.place):
            if any(isinstance(root_of(value), Receiver) for value in module.values(store.value)):
                if module.holding.strong_path([store.key], lambda key: isinstance(key, Receiver)):
                    yield store


def _help(module: Module, store: Change, cls: Scope | None) -> str:
    if module.places.weak_kinds(store.place):
        return "keep the instance out of the key, which is held strongly"
    if (
        cls
        and (store.key is None or Receiver(cls) in module.values(store.key))
        and not is_hashable(module, cls)
    ):
        weak = "a `weakref.WeakValueDictionary` keyed by `id(self)`"
    elif store.key is None:
        weak = "a `weakref.WeakSet`"
    else:
        is_key = any(isinstance(key, Receiver) for key in module.values(store.key))
        weak = f"a `weakref.Weak{'Key' if is_key else 'Value'}Dictionary`"
    return f"remove the entry in `close()`, or use {weak}{for_weak_references(module, cls)}"


def _verdict(module: Module, store: Change, cls: Scope) -> Hazard | None:
    if any(frame.scope.name in CONSTRUCTORS for _, frame in store.levels[1:]):
        return None
    held = [h for h in module.holding.held_by([store.value, store.key]) if not h.through_callable]
    path = next((h for h in held if _is_instance(h, cls)), None)
    path = path or next((h for h in held if _is_given(module, h, store)), None)
    if path is None or _interns(module, store) or module.bounds.is_enumeration(cls):
        return None
    is_instance = _is_instance(path, cls)
    if is_undone(module, store, cls if is_instance else None):
        return None
    is_weak = bool(module.places.weak_kinds(store.place))
    lasts = Harm.shown() if is_weak else stays(module, store)
    subject = f"`{cls.name}`" if is_instance else f"`{store.value}` given to a `{cls.name}`"
    place = describe(store.place)
    defeated = defeated_clean_up(module, cls if is_instance else None, store.site)
    return Hazard(
        f"no {subject} can ever be collected: `{place}` keeps each one"
        if lasts
        else f"a {subject} lives as long as its entry in `{place}`",
        at=store.site,
        label="never taken out while the object is alive" if lasts else "kept after the call",
        trail=(*store.trail, *path.trail, *module.places.declaration(store.place), *defeated),
        help=_help(module, store, cls if is_instance else None),
        harm=lasts and _is_not_meant(module, store, cls) and module.repetition.pinning(store, cls),
        proof=Proof.DEFEATED_CLEAN_UP if defeated else None,
        basis=Basis.SEEN if is_instance else Basis.GUESSED,
        cause=(cls, store.place),
        origin=store.node,
    )


def _is_instance(held: Held, cls: Scope) -> bool:
    made_by_new = getattr(getattr(held.value, "call", None), "name", "") == "__new__"
    return held.value == Receiver(cls) or made_by_new


def _is_given(module: Module, held: Held, store: Change) -> bool:
    """An argument, stored as it is: a key or a record's field may be any kind of data."""
    if store.key is store.value:  # `update` copies such entries, and keeps no argument
        return False
    is_entry = (not held.trail and store.key is None) or held.value in module.values(store.value)
    aliases = module.objects.aliases(held.value) if is_entry else []
    given = (
        a for a in aliases if isinstance(a, Parameter | Item) and may_be_object(module.objects, a)
    )
    return any(getattr(root_of(alias), "scope", None) is store.frame.root.scope for alias in given)


def _interns(module: Module, store: Change) -> bool:
    """A `__new__` that can return an entry of the table instead of a new object."""
    root = store.frame.root
    returned = module.calls.returned(root) if root.scope.name == "__new__" else []
    return any(isinstance(value, Item) and value.base == store.place for value in returned)


def _is_not_meant(module: Module, store: Change, cls: Scope) -> Harm:
    """An import hook installs itself; a directory files objects under what callers name them."""
    if isinstance(store.place, External):
        return Harm.unseen("an object that adds itself to the interpreter's own list means to stay")
    parts = module.events.ingredients(store.key)
    if any(map(module.calls.id_subject, parts)) or module.objects.method(cls, "__del__"):
        return Harm.shown()
    aliases = (alias for part in parts for alias in module.objects.aliases(part))
    is_field = any(getattr(part, "name", "") in module.objects.fields(cls) for part in parts)
    if is_field or any(isinstance(alias, Parameter) for alias in aliases):
        return Harm.unseen("objects are filed under names of their own, to be looked up later")
    return Harm.shown()
