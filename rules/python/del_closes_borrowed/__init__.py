"""Collecting an object closes something that belongs to the caller.

## Why it matters

A class that either opens its own stream or connection or takes the caller's must close only its
own. If `__del__` closes both, the caller's stops working whenever the collector gets to the
object. `io.TextIOWrapper`, the buffered streams and `os.fdopen` have such a destructor built in:
dropping one closes what it wraps.

## Example

```python
import io


def write_menu(dishes, stream):
    text = io.TextIOWrapper(stream, encoding="utf-8")
    text.write(", ".join(dishes))
    text.flush()
```

## Use instead

```python
import io


def write_menu(dishes, stream):
    text = io.TextIOWrapper(stream, encoding="utf-8")
    try:
        text.write(", ".join(dishes))
    finally:
        text.detach()
```

## Confidence

- Medium: whether it matters depends on whether the caller uses the object again.
- Low: a class is always given the object, or it is a bare descriptor, since these are usually
  handed over for good; only the project's own code passes it in; or the wrapper goes to a call
  that may keep it.

## Not reported

- A release under a test of who made the object.
- A wrapper that is detached, closed on purpose, returned or stored, or has `closefd=False`.
"""

from lintlife.core.finding import Effect
from lintlife.core.rule import Verdicts, rule
from lintlife.python.index.triggers import Candidate, has_destructor, uses
from lintlife.python.retention.module import Module

from .destructors import STREAM_BASES, closed_by_destructors
from .wrappers import dropped_wrappers


def _wraps_stream(candidate: Candidate) -> bool:
    wrappers = {name.rpartition(".")[2] for name in candidate.facts.closing_wrappers} - {"open"}
    return candidate.uses(*sorted(wrappers)) or (
        candidate.uses("open") and candidate.uses("fileno")
    )


def _closes_stream(candidate: Candidate) -> bool:
    return candidate.name == "close" and candidate.inherits(*STREAM_BASES)


@rule(
    effect=Effect.WRONG_RESULT,
    triggers=(has_destructor, uses("finalize"), _closes_stream, _wraps_stream),
    gate=(),
    low_in_tests=True,
)
def del_closes_borrowed(module: Module) -> Verdicts:
    yield from closed_by_destructors(module)
    for function in module.functions:
        yield from dropped_wrappers(module, function)
