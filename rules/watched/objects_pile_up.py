"""One holder gained objects in every round of a watched run.

## Why it matters

What grows with each request, export or test grows until the process is killed. The holder is often
a registry, a cache or a list of listeners that is far from the code which made the objects.

If only native code holds the objects, the finding is at the line that makes them. All packages
share the tables of `weakref.finalize` and `atexit`, so there each callback counts as a holder.

## Example

```python
LISTENERS = []


class View:
    def __init__(self):
        LISTENERS.append(self.redraw)

    def redraw(self):
        pass

    def close(self):
        pass


for _ in range(30):
    View().close()
```

## Use instead

```python
LISTENERS = []


class View:
    def __init__(self):
        LISTENERS.append(self.redraw)

    def redraw(self):
        pass

    def close(self):
        LISTENERS.remove(self.redraw)


for _ in range(30):
    View().close()
```

## Confidence

- High: the store was seen.
- Medium: the store was not seen, as when only native code holds the objects; the loop adds to the
  holder with its own hands; or the entries wait for the end of objects that something else keeps.
- Low: the holder seems to have a bound that it has not reached; its entries are dead weak
  references, or the locks of threads that pile up; it is a queue that was worked off by the end;
  native code holds them, and a pile of like size may own them; it grew in a loop that is not the
  script's main one; a test stores them itself, or none does so again when it is watched; or tests
  add to the tables of the import system.

## Not reported

- A pile that levels off. A cache with no visible bound looks like a leak until it is full.
- What pytest, its plug-ins, mocks and the modules of the tests hold.
- Cycles that the collector frees, and [what `trace` cannot see](trace.md#limits).
"""

from lintlife.core.finding import Effect
from lintlife.core.rule import watched_rule

RULE = watched_rule(__name__, Effect.LEAK)
