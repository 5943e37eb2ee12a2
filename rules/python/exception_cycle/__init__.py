"""An exception is kept where its own traceback leads, or one exception object is raised many times.

## Why it matters

An exception holds its traceback, and so the frames that it passed through, their callers, and all
their variables. Stored in a variable of one of those frames, it forms a cycle, and none of them is
freed until the cycle collector runs. An exception object that lives in a module is worse: each
`raise` adds more frames to its traceback, for good. An `ImportError` that a module keeps holds the
variables of whoever first imported it. The result of `inspect.stack()` or `inspect.currentframe()`
makes the same cycle as an exception, if it stays in a local variable.

## Example

```python
OUT_OF_STOCK = LookupError("out of stock")


def reserve(order):
    raise OUT_OF_STOCK
```

## Use instead

```python
def reserve(order):
    raise LookupError("out of stock")
```

## Confidence

- High: one shared exception object is raised again and again.
- Medium: the cycle delays a `__del__` or finalizer of the instance that keeps the exception; a
  local variable keeps it, in a frame that has a handle or a large buffer; or a module keeps one
  that it caught while it was imported.
- Low: nothing of the kind is in sight. The frames of a caller's code that failed may hold
  anything, so look at these when memory is slow to come back.

## Not reported

- A variable that is deleted, emptied or set to `None` on every way out, and the name that
  `except ... as` binds, which Python deletes itself.
- Only the exception's type or text is kept.
"""

from lintlife.core.finding import Effect
from lintlife.core.rule import Verdicts, rule
from lintlife.python.index.triggers import Candidate
from lintlife.python.retention.module import Module

from .kept import kept_exceptions, passed_exceptions, shared_exceptions
from .raised import raised_objects


def _may_keep_exception(code: Candidate) -> bool:
    return (
        any(map(code.spells, ("except", "raise", "set_exception", "__traceback__")))
        or code.uses("exc_info", "currentframe", "_getframe")
        or (any(map(code.spells, ("exception", "stack"))) and code.uses("sys", "inspect"))
    )


@rule(
    effect=Effect.LEAK,
    triggers=(_may_keep_exception,),
    gate=(lambda code: code.spells("raise"),),
    low_in_tests=True,
)
def exception_cycle(module: Module) -> Verdicts:
    for function in module.functions:
        yield from raised_objects(module, function)
        yield from kept_exceptions(module, function)
        yield from passed_exceptions(function)
    for scope in module.scopes:
        yield from shared_exceptions(module, scope)
