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

## Confidence

- High: the value holds its key, or is a task, a future, a lock or a queue under its event loop.
- Low: ordinary code removes the entry.

## Not reported

- A value that holds its key weakly, or only fields of it.
- A value made by code outside the project, but for an asyncio object under its event loop.
"""

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.changes import Change
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.heap.removal import is_undone
from lintlife.python.index.candidates import gets_from
from lintlife.python.values.kinds import Item, Literal, Member, Result, Value, describe

_LOOPS = {"asyncio.get_event_loop", "asyncio.get_running_loop"}
_PRIMITIVES = {f"asyncio.{n}" for n in ("Lock", "Event", "Condition", "Semaphore", "Queue")}
_TASKS = {
    f"asyncio.{n}" for n in ("current_task", "create_task", "ensure_future", "Future", "Task")
}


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
            path = module.holding.strong_path([store.value], keys.__contains__)
            if path := path or _through_task(module, store, keys):
                yield Hazard(
                    f"`{key}` can never be collected: its value in `{describe(table)}` holds it",
                    at=store.site,
                    label="the value is held strongly",
                    trail=(*path.trail, *module.places.declaration(table)),
                    help="let the value hold its key through `weakref.ref` or `weakref.proxy`"
                    if path.value in keys
                    else "remove it before the loop closes, or store a `weakref.ref` to a task",
                    harm=Harm.unseen("ordinary code takes the entry out")
                    if is_undone(module, store, None)
                    else Harm.shown(),
                    proof=Proof.DEFEATED_CLEAN_UP,
                )


def _through_task(module: Module, store: Change, keys: set[Value]) -> Held | None:
    """A task, a future or a lock holds its event loop."""
    is_running_loop = any(module.objects.makers(key) & _LOOPS for key in keys)
    for value, trail, *_ in module.holding.held_by([store.value]):
        if isinstance(value, Result):
            callees = module.evaluator.evaluate(value.call.function, value.frame)
            is_made_by_key = value.call.name in ("create_task", "create_future") and any(
                isinstance(callee, Member) and callee.base in keys for callee in callees
            )
            if is_running_loop and module.objects.makers(value) & _PRIMITIVES:
                step = Step(
                    value.call, "holds the loop once a task has waited on it", Basis.DECLARED
                )
                return Held(value, (*trail, step))
            if is_made_by_key or (is_running_loop and module.objects.makers(value) & _TASKS):
                return Held(value, (*trail, Step(value.call, "holds its loop", Basis.DECLARED)))
    return None
