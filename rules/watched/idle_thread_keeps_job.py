"""A thread waits for its next job while its variables still hold the last one.

## Why it matters

A variable keeps its value until it is set again. In a worker's loop that happens when the next job
comes, which may be never. Until then each worker keeps the arguments and the result of one job.

## Example

```python
import queue
import threading

JOBS = queue.Queue()


def work():
    while True:
        image = JOBS.get()
        image.reverse()
        JOBS.task_done()


threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    JOBS.put(bytearray(1_000_000))
    JOBS.join()
```

## Use instead

```python
import queue
import threading

JOBS = queue.Queue()


def work():
    while True:
        image = JOBS.get()
        image.reverse()
        del image
        JOBS.task_done()


threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    JOBS.put(bytearray(1_000_000))
    JOBS.join()
```

## Confidence

- High: the variables alone keep 64 kB or more.
- Medium: they keep less, but with an object from outside the standard library, whose native memory
  cannot be measured.

## Not reported

- A variable that the loop reads again before it sets it, and what something else holds too.
- The standard library's own loops, and a thread that ends before the script's loop or the
  program does.
"""

from lintlife.core.finding import Effect
from lintlife.core.rule import watched_rule

RULE = watched_rule(__name__, Effect.LEAK)
