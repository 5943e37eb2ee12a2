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
- Low: other code may remove the entry, or one call on the way cannot be read.

## Not reported

- A value that holds its key weakly, or only fields of it.
- An entry that the same function, or a method of its class, is seen to remove.
"""

from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.finding import Effect, Proof
from lintlife.core.holders import Holder
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate, uses
from lintlife.python.retention.entries import Entry
from lintlife.python.retention.holds import Hold, judge_holds
from lintlife.python.retention.module import Module
from lintlife.python.values.kinds import Literal, Member, Result, Value, describe

_LOOPS = {"asyncio.get_event_loop", "asyncio.get_running_loop"}
_PRIMITIVES = {f"asyncio.{n}" for n in ("Lock", "Event", "Condition", "Semaphore", "Queue")}
_TASKS = {
    f"asyncio.{n}" for n in ("current_task", "create_task", "ensure_future", "Future", "Task")
}


def _fills_weak_table(code: Candidate) -> bool:
    return code.leads_to("WeakKeyDictionary") or code.nearly_uses("WeakKeyDictionary")


@rule(
    effect=Effect.LEAK,
    triggers=(uses("WeakKeyDictionary"), Candidate.hands_over),
    supersedes=("closure-in-global", "instance-in-global"),
    gate=(_fills_weak_table,),
    low_in_tests=True,
)
def weak_key_pinned_by_value(module: Module) -> Verdicts:
    return judge_holds(module, _verdict, Holder.WEAK_KEY)


def _verdict(hold: Hold[Entry]) -> Hazard | None:
    module, entry = hold.module, hold.store
    keys = {value for value in module.values(entry.weak_key) if not isinstance(value, Literal)}
    last = () if hold.object in keys else _to_its_loop(module, hold.object, keys)
    if last is None:
        return None
    table = module.places.canonical(entry.place)
    return Hazard(
        f"`{entry.weak_key}` can never be collected: its value in `{describe(table)}` holds it",
        at=entry.site,
        label="the value is held strongly",
        trail=(*hold.path.trail, *last, *entry.trail),
        help="remove it before the loop closes, or store a `weakref.ref` to a task"
        if last
        else "let the value hold its key through `weakref.ref` or `weakref.proxy`",
        harm=hold.lasts,
        proof=Proof.DEFEATED_CLEAN_UP,
    )


def _to_its_loop(module: Module, value: Value, keys: set[Value]) -> Trail | None:
    """A task, a future or a lock holds its event loop."""
    if not isinstance(value, Result):
        return None
    is_running_loop = any(module.objects.makers(key) & _LOOPS for key in keys)
    if is_running_loop and module.objects.makers(value) & _PRIMITIVES:
        return (Step(value.call, "holds the loop once a task has waited on it", Basis.DECLARED),)
    callees = module.evaluator.evaluate(value.call.function, value.frame)
    is_made_by_key = value.call.name in ("create_task", "create_future") and any(
        isinstance(callee, Member) and callee.base in keys for callee in callees
    )
    is_task = is_made_by_key or (is_running_loop and module.objects.makers(value) & _TASKS)
    return (Step(value.call, "holds its loop", Basis.DECLARED),) if is_task else None
