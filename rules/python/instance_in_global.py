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

## Not reported

- Weak or bounded containers, and entries that ordinary code removes.
- Interning tables, enumerations, and names or other plain data.
- At low confidence only: a table in which instances are looked up by a name of their own; a store
  that a setting or an argument turns on; one of the interpreter's own lists; and a class whose
  only instances are constants of its package.
"""

from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.changes import Change
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.retention import (
    has_one_slot,
    is_named_attribute,
    is_undone,
    shared_stores,
)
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
    triggers=(lambda code: code.defines(*CONSTRUCTORS) and code.keeps_object(),),
    supersedes=("id-key-outlives-object",),
    low_in_tests=True,
)
def instance_in_global(module: Module) -> Verdicts:
    def follows(call: Call, frame: Frame) -> bool:
        """Another constructor answers for itself."""
        return call.name not in CONSTRUCTORS and module.handover.involves_instance(call, frame)

    for constructor in module.functions:
        if constructor.owner and constructor.name in CONSTRUCTORS:
            events = module.events.walk(constructor, lambda c, f: f.depth < 3 and follows(c, f))
            stores = (e for e in events if not isinstance(e.node, Call) or follows(e.node, e.frame))
            for store in shared_stores(module, stores):
                if not has_one_slot(module, store) and not is_named_attribute(module, store):
                    yield from filter(None, [_verdict(module, store, constructor.owner)])


def _verdict(module: Module, store: Change, cls: Scope) -> Hazard | None:
    if any(frame.scope.name in CONSTRUCTORS for _, frame in store.levels[1:]):
        return None
    held = [h for h in module.holding.held_by([store.value, store.key]) if not h.through_callable]
    path = next((h for h in held if _is_instance(h, cls)), None)
    path = path or next((h for h in held if _is_given(module, h, store)), None)
    if path is None or module.instances.has_fixed_instances(cls) or _interns(module, store):
        return None
    is_instance = _is_instance(path, cls)
    if module.instances.is_metaclass(cls) or is_undone(module, store, cls if is_instance else None):
        return None
    confidence = Confidence.HIGH if is_instance else Confidence.MEDIUM
    if (
        module.instances.has_one_instance(cls)
        or _is_directory(module, store, cls)
        or not module.places.is_permanent(store.place)
        or module.lifespans.is_optional(store)
        or module.lifespans.is_on_request(store)
        or isinstance(store.place, External)  # such as an import hook that installs itself
        or module.instances.are_made_at_import(cls)
    ):
        confidence = Confidence.LOW
    subject = f"no `{cls.name}`" if is_instance else f"no `{store.value}` given to a `{cls.name}`"
    return Hazard(
        f"{subject} can ever be collected: `{describe(store.place)}` keeps each one",
        at=store.site,
        label="never taken out while the object is alive",
        trail=(*store.trail, *path.trail, *module.places.declaration(store.place)),
        help="use a `weakref.WeakSet` or `WeakValueDictionary`, or remove the entry in `close()`",
        confidence=confidence,
    )


def _is_instance(held: Held, cls: Scope) -> bool:
    made_by_new = getattr(getattr(held.value, "call", None), "name", "") == "__new__"
    return held.value == Receiver(cls) or made_by_new


def _is_given(module: Module, held: Held, store: Change) -> bool:
    """An argument, stored as it is: a key or a record's field may be any kind of data."""
    is_entry = (not held.trail and store.key is None) or held.value in module.values(store.value)
    aliases = module.objects.aliases(held.value) if is_entry else []
    given = (
        a for a in aliases if isinstance(a, Parameter | Item) and module.lifespans.is_object(a)
    )
    return any(getattr(root_of(alias), "scope", None) is store.frame.root.scope for alias in given)


def _interns(module: Module, store: Change) -> bool:
    """A `__new__` that can return an entry of the table instead of a new object."""
    root = store.frame.root
    returned = module.calls.returned(root) if root.scope.name == "__new__" else []
    return any(isinstance(value, Item) and value.base == store.place for value in returned)


def _is_directory(module: Module, store: Change, cls: Scope) -> bool:
    """Keyed by what the caller named it, so that others can look it up later."""
    parts = module.events.ingredients(store.key)
    if any(map(module.calls.id_subject, parts)) or module.objects.method(cls, "__del__"):
        return False
    aliases = (alias for part in parts for alias in module.objects.aliases(part))
    is_field = any(getattr(part, "name", "") in module.objects.fields(cls) for part in parts)
    is_given = is_field or any(isinstance(alias, Parameter) for alias in aliases)
    return is_given and module.places.is_looked_up(store.place)
