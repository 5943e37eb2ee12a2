"""A progress bar for runs that last, on a terminal."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY = 1.0
_INTERVAL = 0.1


class ProgressBar:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled and sys.stderr.isatty()
        self._next_paint = time.monotonic() + _DELAY
        self._bar: Progress | None = None

    def update(self, stage: str, done: int, total: int) -> None:
        if not self._enabled or time.monotonic() < self._next_paint:
            return
        self._next_paint = time.monotonic() + _INTERVAL
        bar = self._bar = self._bar or _start()
        bar.update(bar.task_ids[0], description=stage, completed=done, total=total, refresh=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _start() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    bar = Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # a painting thread could hold a lock while a worker is forked
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    return bar
