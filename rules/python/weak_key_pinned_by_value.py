"""A value in a `WeakKeyDictionary` keeps its own key alive.

## Why it matters

The dictionary holds its keys weakly but its values strongly. A value that leads back to its key
keeps the key alive, so the entry never goes and the dictionary is weak in name only.

## Example

```python
import weakref

VIEWS = weakref.WeakKeyDictionary()


class View:
    def __init__(self, model):
        self.model = model


def view_of(model):
    if model not in VIEWS:
        VIEWS[model] = View(model)
    return VIEWS[model]
```

## Use instead

```python
import weakref

VIEWS = weakref.WeakKeyDictionary()


class View:
    def __init__(self, model):
        self.model = weakref.proxy(model)


def view_of(model):
    if model not in VIEWS:
        VIEWS[model] = View(model)
    return VIEWS[model]
```

## Not reported

- A value that holds its key weakly, or only fields of it.
- A value made by code outside the project.
- At low confidence only: an entry that ordinary code removes.
"""

from lintlife.core.evidence import Harm
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.module import Module
from lintlife.python.heap.removal import is_undone
from lintlife.python.index.candidates import gets_from
from lintlife.python.values.kinds import Item, Literal, describe


@rule(
    effect=Effect.LEAK,
    triggers=(gets_from("WeakKeyDictionary"),),
    supersedes=("closure-in-global", "instance-in-global"),
    low_in_tests=True,
)
def weak_key_pinned_by_value(module: Module) -> Verdicts:
    for function in module.functions:
        for store in module.entry_stores(function):
            table, key = store.place, store.key
            if isinstance(table, Item):  # `table[key].append(value)`
                key, table = table.key, table.base
            if key is None or "weakref.WeakKeyDictionary" not in module.objects.makers(table):
                continue
            keys = {value for value in module.values(key) if not isinstance(value, Literal)}
            if path := module.holding.strong_path([store.value], keys.__contains__):
                yield Hazard(
                    f"`{key}` can never be collected: its value in `{describe(table)}` holds it",
                    at=store.site,
                    label="the value is held strongly",
                    trail=(*path.trail, *module.places.declaration(table)),
                    help="let the value hold its key through `weakref.ref` or `weakref.proxy`",
                    harm=Harm.unseen("ordinary code takes the entry out")
                    if is_undone(module, store, None)
                    else Harm.shown(),
                )
