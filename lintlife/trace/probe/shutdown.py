"""Tells a blocked exit from a slow one.

No thread can be started this late, so lintlife sends a signal every so often, and the main thread
looks around in the handler. A process that still computes is never ended.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from time import monotonic, process_time
from types import FrameType
from typing import Any

from .heap import variables_of
from .records import PATIENCE_VARIABLE, Waiter, frames, guarded, stack, tell
from .threads import by_identity, callers

_STUCK_SECONDS = 1.0
_BUSY_SHARE = 0.1  # of a core
_PATIENCE = float(os.environ.get(PATIENCE_VARIABLE) or "inf")


class Shutdown:
    def __init__(self) -> None:
        self._idle_since = self._looked = monotonic()
        self._used = process_time()
        signal.signal(signal.SIGURG, self._look)
        signal.siginterrupt(signal.SIGURG, True)

    @guarded
    def _look(self, _signal: int, main: FrameType | None) -> None:
        now, used = monotonic(), process_time()
        running = sys._current_frames()
        del running[threading.get_ident()]
        is_busy = used - self._used > (now - self._looked) * _BUSY_SHARE
        self._idle_since = now if is_busy else self._idle_since
        threads = {id(t): (t, running[i]) for i, t in by_identity().items() if i in running}
        awaited: list[Any] = [pair for pair in threads.values() if not vars(pair[0])["_daemonic"]]
        for frame in frames(main):  # an exit hook may wait for a daemon, or for a child process
            if frame.f_code.co_name == "join" and callers(one := variables_of(frame).get("self")):
                awaited = [threads.get(id(one), (one, main))]
        is_stuck = any(id(t) in threads for t, _ in awaited)
        is_stuck = is_stuck and all(map(_waits_for_good, running.values()))
        waiters = [
            Waiter(made=callers(one, "__init__"), start=callers(one), stack=stack(frame))
            for one, frame in awaited or [(None, main)]
        ]
        tell("waiting", value=waiters)
        if now - self._idle_since >= (min(_STUCK_SECONDS, _PATIENCE) if is_stuck else _PATIENCE):
            _end(is_stuck)
        self._looked, self._used = monotonic(), process_time()


def _waits_for_good(frame: FrameType) -> bool:
    """On a condition or an event, which only another thread of this process can signal."""
    if frame.f_code is not threading.Condition.wait.__code__:
        return False
    return variables_of(frame).get("timeout") is None


def _end(is_stuck: bool) -> None:
    tell("ended", value=is_stuck)
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    if multiprocessing := sys.modules.get("multiprocessing"):
        for child in multiprocessing.active_children():
            child.terminate()
    os._exit(1)
