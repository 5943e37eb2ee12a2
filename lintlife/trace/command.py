"""Runs the user's command with the probe on its path, and gathers what the probe tells."""

import json
import os
import signal
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

from lintlife.core.errors import UsageError
from lintlife.trace.probe.records import CLAIM_VARIABLE, FOLDER_VARIABLE, PATIENCE_VARIABLE

_STARTUP = Path(__file__).parent / "probe" / "startup"
_POLL_SECONDS = 0.25
_FIRST_PROGRESS_SECONDS = 5.0
_SILENCE = 4  # times the exit timeout, after which an exit counts as hung in native code
# After Ctrl-C. A terminal has sent the command the first of these already.
_ESCALATION = ((2, signal.SIGINT), (10, signal.SIGKILL))


class Command:
    def __init__(self, words: Sequence[str], exit_timeout: float, say: Callable[[str], None]):
        self.words, self._timeout, self._say = words, exit_timeout, say
        self.status = self.process_id = 0
        self.was_interrupted = False
        self.hung: set[int] = set()  # the processes that no longer answered, and were killed
        self._records = defaultdict[tuple[str, int], dict[object, Any]](dict)
        self._read = defaultdict[int, int](int)  # bytes
        self._heard: dict[int, float] = {}

    def told(self, kind: str) -> list[tuple[int, Any]]:
        """The last records of a kind, each with its process."""
        found = ((pid, of) for (its, pid), of in self._records.items() if its == kind)
        return [(pid, value) for pid, records in found for value in records.values()]

    def has(self, process: int, kind: str) -> bool:
        return (kind, process) in self._records

    def run(self, stdout: int | None) -> None:
        if os.name != "posix":
            raise UsageError("`trace` needs Linux or macOS")
        with tempfile.TemporaryDirectory(prefix="lintlife-", ignore_cleanup_errors=True) as folder:
            path = os.pathsep.join(filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH"))))
            own = {FOLDER_VARIABLE: folder, PATIENCE_VARIABLE: str(self._timeout)}
            environment = {**os.environ, **own, "PYTHONPATH": path}
            environment.pop(CLAIM_VARIABLE, None)
            try:
                process = subprocess.Popen(
                    self.words, env=environment, stdout=stdout, close_fds=False
                )
            except OSError as error:
                raise UsageError(f"cannot run `{self.words[0]}`: {error.strerror}") from error
            try:
                self._follow(process, Path(folder))
            except KeyboardInterrupt:
                self.was_interrupted = True
                for seconds, number in _ESCALATION:
                    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                        process.wait(seconds)
                    process.send_signal(number)
            self.status, self.process_id = process.wait(), process.pid
            self._gather(Path(folder))

    def _follow(self, process: "subprocess.Popen[bytes]", folder: Path) -> None:
        start, next_progress = monotonic(), _FIRST_PROGRESS_SECONDS
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
                return
            self._gather(folder)
            exiting = [pid for pid, _ in self.told("exiting") if self._nudge(pid)]
            if (seconds := monotonic() - start) >= next_progress:
                next_progress += min(next_progress, 60)
                rounds = sum(series["rounds"] for _, series in self.told("series"))
                doing = "the exit waits" if exiting else f"{rounds} rounds compared"
                self._say(f"lintlife: {seconds:.0f} s, {doing}; Ctrl-C gives the report so far")

    def _nudge(self, process: int) -> bool:
        """Has an exiting process say what it waits for. False once it has gone."""
        is_hung = monotonic() - self._heard[process] > self._timeout * _SILENCE + 1
        try:
            if is_hung and process not in self.hung and _is_asleep(process):
                os.kill(process, signal.SIGKILL)
                self.hung.add(process)
            os.kill(process, signal.SIGURG)
        except OSError:
            del self._records["exiting", process]
            return False
        return True

    def _gather(self, folder: Path) -> None:
        for path in folder.iterdir():
            process = int(path.name)
            with path.open("rb") as file:
                file.seek(self._read[process])
                for line in (line for line in file if line.endswith(b"\n")):
                    self._read[process] += len(line)
                    self._heard[process] = monotonic()
                    kind, key, value = json.loads(line)
                    self._records[kind, process][key] = value


def _is_asleep(process: int) -> bool:
    """Neither at work nor a zombie."""
    command = ["ps", "-o", "state=", "-p", str(process)]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip().startswith("S")
