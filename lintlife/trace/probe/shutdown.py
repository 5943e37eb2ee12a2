"""Says what the exit waits for.

No thread can be started this late, so lintlife sends a signal every so often, and the main thread
looks around in the handler.
"""

import signal
import sys
import threading
from contextlib import suppress
from types import FrameType
from typing import Any

from .heap import variables_of
from .records import Waiter, frames, guarded, stack, tell
from .threads import by_identity, callers


@guarded
def report_waiters(_signal: int, main: FrameType | None) -> None:
    running = sys._current_frames()
    del running[threading.get_ident()]
    threads = {id(t): (t, running[i]) for i, t in by_identity().items() if i in running}
    awaited: list[Any] = [pair for pair in threads.values() if not vars(pair[0])["_daemonic"]]
    for frame in frames(main):  # an exit hook may wait for a daemon, or for a child process
        if frame.f_code.co_name == "join" and callers(one := variables_of(frame).get("self")):
            awaited = [threads.get(id(one), (one, main))]
    is_stuck = any(id(one) in threads for one, _ in awaited)
    is_stuck = is_stuck and all(map(_waits_for_good, running.values()))
    is_stuck = is_stuck and not signal.getitimer(signal.ITIMER_REAL)[0]  # its handler may wake them
    waiters = [
        Waiter(
            made=callers(one, "__init__"), start=callers(one), stack=stack(at), is_stuck=is_stuck
        )
        for one, at in awaited or [(None, main)]
    ]
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):  # the process may be killed next
        with suppress(Exception):
            stream.flush()
    tell("waiting", value=waiters)


def _waits_for_good(frame: FrameType) -> bool:
    """On a condition or an event, which only another thread of this process can signal."""
    is_wait = frame.f_code is threading.Condition.wait.__code__
    return is_wait and variables_of(frame).get("timeout") is None
