"""A weakly held callback is dead from the start, is never called, or is called once dead.

## Why it matters

A bound method is a new object on each access, so a plain weak reference to it dies at once.
Calling a `WeakMethod` only returns the method, so as a callback it does nothing. And a hook that
outlives its owner gets `None` from the reference, and raises if it does not test for that.

## Example

```python
import weakref


class Chart:
    def __init__(self):
        self.on_change = weakref.ref(self.redraw)

    def redraw(self):
        return "redrawn"
```

## Use instead

```python
import weakref


class Chart:
    def __init__(self):
        self.on_change = weakref.WeakMethod(self.redraw)

    def redraw(self):
        return "redrawn"
```

## Confidence

- Medium: code out of sight may keep the object, or the reference may be meant to be dead.
- Low: a helper also returns the callable, or hands it to something else.

## Not reported

- A wrapper that tests the reference and then calls it, or that handles the error.
- A bound method or function that something else keeps.
- A weak reference that is thrown away, or that does not outlive the call whose argument it watches.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.index.triggers import Candidate, uses
from lintlife.python.retention.hooks import (
    COLLECTION_HOOKS,
    EXIT_HOOKS,
    Hook,
    frames_of,
    hooks,
    unchecked_dereferences,
    weak_reference,
)
from lintlife.python.retention.module import Module
from lintlife.python.syntax.nodes import Scope

from .temporaries import WeakTemporary, unless_shared, weak_temporaries


@rule(
    effect=Effect.WRONG_RESULT,
    triggers=(Candidate.hands_over, uses("weakref")),
    gate=(),
    low_in_tests=True,
)
def dead_weak_callback(module: Module) -> Verdicts:
    def lasting_hooks(scope: Scope) -> Iterator[Hook]:
        return hooks(module, scope, *EXIT_HOOKS, *COLLECTION_HOOKS, "signal.signal")

    yield from module.judge(
        lambda scope: weak_temporaries(module, scope), lambda weak: _dead_at_once(module, weak)
    )
    yield from module.judge(lasting_hooks, lambda hook: _never_called(module, hook))
    yield from module.judge(lasting_hooks, lambda hook: _called_when_dead(module, hook))


def _dead_at_once(module: Module, weak: WeakTemporary) -> Hazard:
    return Hazard(
        f"the weak reference to `{weak.subject}` is dead at once: "
        f"nothing else holds that {weak.noun}",
        at=weak.site,
        label=weak.label("holds it only weakly"),
        trail=(*weak.route("holds it only weakly"), Step(weak.origin, f"a new {weak.noun}")),
        help="use `weakref.WeakMethod`"
        if weak.noun == "bound method"
        else "keep a strong reference too",
        harm=unless_shared(module, weak),
        cause=weak.node,
        origin=weak.node,
    )


def _never_called(module: Module, hook: Hook) -> Hazard | None:
    makers = (weak_reference(module, value) for value in module.values(hook.callback))
    if (maker := next(filter(None, makers), None)) is None:
        return None
    return Hazard(
        f"the callback `{hook.callback}` does nothing: "
        "calling a weak reference only returns its target",
        at=hook.site,
        label="the target is never called",
        trail=(*hook.route("registers the callback"), Step(maker.call, "a weak reference")),
        help="register a plain function, and pass it what the clean-up needs",
    )


def _called_when_dead(module: Module, hook: Hook) -> Hazard | None:
    for frame in frames_of(module, hook):
        for use, maker in unchecked_dereferences(module, frame):
            return Hazard(
                f"this hook outlives `{maker.argument(0)}` and then uses `None` in its place",
                at=hook.site,
                label="still runs after the owner has died",
                trail=(Step(use.node, "no test for `None`"), Step(maker.call, "a weak reference")),
                help="store what the reference returns, and use it only if it is not `None`",
            )
    return None
