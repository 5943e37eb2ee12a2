"""A lasting table is keyed by the `id` of an object that it does not keep.

## Why it matters

An `id` is unique only while its object lives, and CPython reuses addresses at once. After the
object dies, the next one to get its address finds the stale entry and takes it for its own.

## Example

```python
SIZES = {}


def size_of(document):
    if id(document) not in SIZES:
        SIZES[id(document)] = len(document.text)
    return SIZES[id(document)]
```

## Use instead

```python
import weakref

SIZES = {}


def size_of(document):
    if id(document) not in SIZES:
        SIZES[id(document)] = len(document.text)
        weakref.finalize(document, SIZES.pop, id(document))
    return SIZES[id(document)]
```

This also works for arrays and tensors, which a `WeakKeyDictionary` cannot take as keys. A list,
dict or tuple has no weak references: store it in the entry, so that its id stays taken.

## Confidence

- Medium: it goes wrong only if an object dies while the table is still in use.
- Low: the table is not read as a cache of an argument; it is an instance's, and the project's own
  code fills it, which usually keeps the objects; the key has two other parts; or something outside
  the project made the entry from the object. Also if other code may remove the entry, or the table
  holds its values weakly.

## Not reported

- An entry that holds the object, or a weak reference to it, and a sibling table that does.
- An entry that a finalizer, the object's or the table's class, or the rest of the function removes.
- A memo in a local variable, and a table keyed by classes or functions.
"""

from lintlife.core.evidence import Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.digest import ID
from lintlife.python.index.triggers import uses
from lintlife.python.retention.module import Module
from lintlife.python.values.changes import Change

from .keys import IdKey, id_keys


@rule(
    effect=Effect.WRONG_RESULT,
    triggers=(uses(ID),),
    gate=(),
    low_in_tests=True,
)
def id_key_outlives_object(module: Module) -> Verdicts:
    for function in module.functions:
        for key in id_keys(module, function):
            if not (key.is_kept or key.is_watched or (key.eviction and key.eviction.is_seen)):
                yield _hazard(module, key, key.store)


def _hazard(module: Module, key: IdKey, store: Change) -> Hazard:
    return Hazard(
        f"`{key.table}` is keyed by `id({key.subject})`, which another object can reuse",
        at=store.site,
        label=f"outlives `{key.subject}`",
        trail=(
            Step(key.call, "unique only while the object lives"),
            *(store.trail if store.frame.caller else ()),
            *module.places.declaration(store.place),
        ),
        help="remove the entry from a `weakref.finalize` on the object; "
        "for a list, dict or tuple, keep the object in the entry",
        harm=key.can_be_reused,
        cause=store.place,
    )
