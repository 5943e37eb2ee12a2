"""A watched program reached its end, and Python then waited for a thread that did not.

## Why it matters

At exit, Python waits for every thread that is not a daemon, and only then runs exit hooks and
destructors. The process hangs without a message. `trace` says where the thread was started and
where it waits, and ends the run. An exit hook that waits is reported in the same way.

## Example

```python
import queue
import threading

JOBS = queue.Queue()


def work():
    while job := JOBS.get():
        job()


threading.Thread(target=work).start()
```

## Use instead

```python
import queue
import threading

JOBS = queue.Queue()


def work():
    while job := JOBS.get():
        job()


threading.Thread(target=work).start()
JOBS.put(None)
```

## Confidence

- High: every thread has waited for a second on a condition, an event or a queue, with no timeout.
- Medium: the process has been idle for `--exit-timeout`, six seconds by default; or you pressed
  Ctrl-C while the exit waited.

## Not reported

- A process that still computes, or whose children do. It is left to finish.
- A thread that native code started. If the shutdown hangs there, the run is ended and listed as not
  checked.
"""

from lintlife.core.finding import Effect
from lintlife.core.rule import watched_rule

RULE = watched_rule(__name__, Effect.HANG)
