"""An exit or fork hook keeps an instance alive.

## Why it matters

`atexit` and `os.register_at_fork` hold their callables until the process ends, and a fork hook
can never be removed. Registering a bound method for each instance keeps every instance, with its
threads, sockets and buffers, and its `__del__` never runs.

## Example

```python
import atexit


class Producer:
    def __init__(self, socket):
        self.socket = socket
        atexit.register(self.close)

    def close(self):
        self.socket.close()
```

## Use instead

```python
import weakref


class Producer:
    def __init__(self, socket):
        self.socket = socket
        self.close = weakref.finalize(self, socket.close)
```

## Confidence

- High: the class has a `__del__` or a finalizer, which the hook defeats.
- Medium: it has neither. Whether that matters depends on how many instances a program makes.
- Low: its own module makes the class once; the hook is registered once, or under a switch; or it
  holds a factory's result whose class is out of sight.

## Not reported

- A hook that the class unregisters, or that holds the instance weakly.
"""

from lintlife.core.evidence import Harm
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.python.heap.advice import FINALIZER, for_weak_references
from lintlife.python.heap.hooks import EXIT_HOOKS, Hook, hooks
from lintlife.python.heap.module import Module
from lintlife.python.heap.resources import defeated_clean_up
from lintlife.python.index.candidates import hands_to
from lintlife.python.syntax.nodes import Call, Definition, Scope, Use
from lintlife.python.values.kinds import Receiver, Result, Value

_AT_EXIT = f"unregister the hook in `close()`, or replace it with {FINALIZER}"
_AT_FORK = "register a function that calls a `weakref.WeakMethod` if it is still alive"


@rule(
    effect=Effect.LEAK,
    triggers=(hands_to("atexit", "register_at_fork"),),
    supersedes=("closure-in-global",),
    low_in_tests=True,
)
def exit_hook_pins_instance(module: Module) -> Verdicts:
    return module.judge(
        lambda scope: hooks(module, scope, *EXIT_HOOKS), lambda h: _verdict(module, h)
    )


def _verdict(module: Module, hook: Hook) -> Hazard | None:
    root = hook.frame.root

    def is_instance(value: Value) -> bool:
        is_product = isinstance(value, Result) and value in module.calls.returned(root)
        return isinstance(value, Receiver) or (
            is_product and module.objects.class_of(value) is not None
        )

    path = module.holding.strong_path(hook.arguments, is_instance, hook.callback)
    cls = module.objects.class_of(path.value) if path else None
    if path is None or cls is None:
        return _of_library_object(module, hook)
    at_exit = hook.invocation.name == "atexit.register"
    if at_exit and _is_unregistered(module, hook, cls):
        return None
    defeated = defeated_clean_up(module, cls, hook.site)
    return Hazard(
        f"no `{cls.name}` can ever be collected: `{hook.invocation.name}` holds each one",
        at=hook.site,
        label="kept until the process ends",
        trail=(*hook.route("registers the hook"), *path.trail, *defeated),
        help=(_AT_EXIT if at_exit else _AT_FORK) + for_weak_references(module, cls),
        harm=module.repetition.pinning(hook, cls),
        proof=Proof.DEFEATED_CLEAN_UP if defeated else None,
        cause=cls,
        origin=hook.node,
    )


def _of_library_object(module: Module, hook: Hook) -> Hazard | None:
    """`atexit.register(session.close)`, where the function makes the session and returns it."""
    root = hook.frame.root
    made = [value for value in module.calls.returned(root) if isinstance(value, Result)]
    path = module.holding.strong_path(hook.arguments, made.__contains__, hook.callback)
    if path is None or not path.through_callable or root.scope.kind != "function":
        return None
    return Hazard(
        f"no result of `{root.scope.name}` can ever be collected: "
        f"`{hook.invocation.name}` holds each one",
        at=hook.site,
        label="kept until the process ends",
        trail=(*hook.route("registers the hook"), *path.trail),
        help="close it where it is last used, or from a `weakref.finalize` on its owner",
        harm=Harm.unseen("the class of the result is out of sight"),
    )


def _is_unregistered(module: Module, hook: Hook, cls: Scope) -> bool:
    written = hook.callback.expression
    is_anonymous = isinstance(written, Call) or (
        isinstance(written, Definition) and str(written) == "lambda"
    )
    if is_anonymous and hook.node.use is Use.DISCARDED:
        return False  # nothing can name it again
    homes = [*module.objects.lineage(cls), hook.site.scope.outermost_function]
    if hook.frame.caller:
        homes.append(hook.node.scope.file.module)
    # A `__del__` cannot unregister what keeps it from running.
    scopes = (scope for home in homes for scope in home.descendants() if scope.name != "__del__")
    return any(any(module.calls_to(scope, "atexit.unregister")) for scope in scopes)
