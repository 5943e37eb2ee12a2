"""Runs the user's command with the probe on its path, and gathers what the probe tells."""

import json
import os
import signal
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import psutil

from lintlife.core.errors import UsageError
from lintlife.trace.probe.records import CLAIM_VARIABLE, FOLDER_VARIABLE

_STARTUP = Path(__file__).parent / "probe" / "startup"
_POLL_SECONDS = 0.25
_FIRST_PROGRESS_SECONDS = 5.0
_MOST_MISSED = 8  # signals, after which Python no longer runs handlers
_BUSY_SHARE = 0.1  # of a core


class Command:
    def __init__(self, words: Sequence[str], exit_timeout: float, say: Callable[[str], None]):
        self.words, self._timeout, self._say = words, exit_timeout, say
        self.status = self.process_id = 0
        self.was_interrupted = False
        self.ended: dict[int, bool] = {}  # those that hung, each with whether it still answered
        self._active: dict[int, tuple[float, float]] = {}  # when last, and the CPU time by then
        self._records = defaultdict[tuple[str, int], dict[object, Any]](dict)
        self._read = defaultdict[int, int](int)  # bytes
        self._unanswered = Counter[int]()  # signals since its last record

    def told(self, kind: str) -> list[tuple[int, Any]]:
        """The last records of a kind, each with its process."""
        found = ((pid, of) for (its, pid), of in self._records.items() if its == kind)
        return [(pid, value) for pid, records in found for value in records.values()]

    def has(self, process: int, kind: str) -> bool:
        return (kind, process) in self._records

    def is_stuck(self, process: int) -> bool:
        """Whether nothing is left that could wake what its exit waits for."""
        return any(w["is_stuck"] for pid, of in self.told("waiting") if pid == process for w in of)

    def run(self, stdout: int | None) -> None:
        with tempfile.TemporaryDirectory(prefix="lintlife-", ignore_cleanup_errors=True) as folder:
            path = os.pathsep.join(filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH"))))
            environment = {**os.environ, FOLDER_VARIABLE: folder, "PYTHONPATH": path}
            environment.pop(CLAIM_VARIABLE, None)
            try:
                process = subprocess.Popen(
                    self.words, env=environment, stdout=stdout, close_fds=False
                )
            except OSError as error:
                raise UsageError(f"cannot run `{self.words[0]}`: {error.strerror}") from error
            try:
                self._follow(process, Path(folder))
            except KeyboardInterrupt as interrupt:
                self.was_interrupted = True
                # A terminal has interrupted the command too; another sender has not.
                with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                    process.wait(2)
                process.send_signal(interrupt.args[0] if interrupt.args else signal.SIGINT)
                try:
                    process.wait(10)
                except (subprocess.TimeoutExpired, KeyboardInterrupt):
                    _kill(process.pid)
            self.status, self.process_id = process.wait(), process.pid
            self._gather(Path(folder))

    def _follow(self, process: "subprocess.Popen[bytes]", folder: Path) -> None:
        start, next_progress = monotonic(), _FIRST_PROGRESS_SECONDS
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
                return
            self._gather(folder)
            with suppress(psutil.Error, OSError):  # one has just gone
                for member in _family(process.pid) if self.told("exiting") else ():
                    if self.has(member.pid, "exiting") and member.status() != psutil.STATUS_ZOMBIE:
                        self._watch_exit(member.pid)
            exiting = self.has(process.pid, "exiting")
            if (seconds := monotonic() - start) >= next_progress:
                next_progress += min(next_progress, 60)
                rounds = max((series["rounds"] for _, series in self.told("series")), default=0)
                doing = "the exit waits" if exiting else f"past round {rounds}"
                self._say(f"lintlife: {seconds:.0f} s, {doing}; Ctrl-C gives the report so far")

    def _watch_exit(self, process: int) -> None:
        """Has the process say what it waits for, and ends it once it and its children are idle."""
        os.kill(process, signal.SIGURG)
        missed, self._unanswered[process] = self._unanswered[process], self._unanswered[process] + 1
        now, used = monotonic(), sum(sum(p.cpu_times()[:4]) for p in _family(process))
        since, before = self._active.setdefault(process, (now, used))
        if used - before > _BUSY_SHARE * max(1, now - since):
            self._active[process] = now, used
        elif now - since >= (min(1, self._timeout) if self.is_stuck(process) else self._timeout):
            if not 0 < missed < _MOST_MISSED:
                self.ended[process] = not missed
                _kill(process)

    def _gather(self, folder: Path) -> None:
        for path in folder.iterdir():
            process = int(path.name)
            with path.open("rb") as file:
                file.seek(self._read[process])
                for line in (line for line in file if line.endswith(b"\n")):
                    self._read[process] += len(line)
                    self._unanswered[process] = 0
                    kind, key, value = json.loads(line)
                    self._records[kind, process][key] = value


def _family(process: int) -> list[psutil.Process]:
    parent = psutil.Process(process)
    return [parent, *parent.children(True)]


def _kill(process: int) -> None:
    for member in _family(process):
        with suppress(psutil.Error):
            member.kill()
