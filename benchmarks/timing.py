"""What a command costs, and how the benchmarks print that."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

PYTHON = (sys.executable, "-P", "-m", "lintlife")
CHECK = ("check", "--exit-zero", "--quiet", "--output-format=json", "--max-seconds=1500")
RUFF = ("ruff", "check", "--isolated", "--no-cache", "--select", "ALL", "--preview")
RUFF += ("--output-format", "concise")


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float  # of the largest process
    status: int = 0
    output: bytes = b""


def measure(command: Sequence[str], folder: Path, cache: Path | None = None) -> Cost:
    environment = {**os.environ, "LINTLIFE_CACHE_DIR": str(cache or "")}
    start = time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        output.seek(0)
        return Cost(cpu, wall, usage.ru_maxrss / 1024, process.returncode, output.read())


def lintlife(folder: Path, cache: Path, *arguments: str, program: Sequence[str] = PYTHON) -> Cost:
    cost = measure([*program, *CHECK, *arguments], folder, cache)
    if cost.status:
        sys.exit(f"lintlife exited with {cost.status} in {folder}")
    return cost


def row(title: str, cost: Cost, unit: Cost | None = None, of: str = "ruff") -> None:
    ratio = f"{cost.cpu / unit.cpu:.2f}x {of}" if unit else ""
    print(f"{title:72}{cost.cpu:9.2f}{cost.wall:9.2f}{cost.megabytes:7.0f}  {ratio}", flush=True)


class Scratch:
    def __init__(self, folder: Path, runs: int) -> None:
        self._folder, self.runs = folder, runs

    def fresh(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder)) / "new"

    def copy(self, folder: Path, name: str = "") -> Path:
        """As an archive restores it: with new inodes and times."""
        skipped, target = shutil.ignore_patterns(".git", ".lintlife_cache"), self.fresh()
        shutil.copytree(folder, target / name, True, skipped, shutil.copyfile)
        return target

    def median(self, run: Callable[[], Cost]) -> Cost:
        costs = sorted(run() for _ in range(self.runs))
        return costs[len(costs) // 2]

    def ruff(self, folder: Path) -> Cost | None:
        if not shutil.which("ruff"):
            return None
        row("  ruff", cost := self.median(lambda: measure(RUFF, folder)))
        return cost
