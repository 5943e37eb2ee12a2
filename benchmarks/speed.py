"""Times lintlife beside ruff, pylint and clang-tidy on an export of TVM.

    python benchmarks/speed.py TVM

A peer that is not on the PATH is left out. pylint and clang-tidy are timed on a fixed sample of
the files, and scaled.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from lintlife.cpp.build.parse_setup import setup_of
from lintlife.cpp.types.libclang import bundled
from lintlife.engine.session import Session
from lintlife.project.settings import Flags

LINTLIFE = [sys.executable, "-P", "-m", "lintlife", "check", "--exit-zero", "--quiet"]
COLD = [*LINTLIFE, "--no-cache"]
RUFF = ["ruff", "check", "--select", "ALL", "--preview", "--no-cache", "--exit-zero"]
# Runs lintlife, and reports the peak memory of the parent process alone.
PARENT_MEMORY = (
    "import atexit, resource, sys; from lintlife.cli import main; atexit.register(lambda: "
    "open(sys.orig_argv[-1] + '.kb', 'w').write(str(resource.getrusage(0).ru_maxrss))); main()"
)


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float  # of the largest process
    status: float = 0


def measure(command: list[str], folder: Path, runs: int = 1, cores: int | None = None) -> Cost:
    """The median of several runs."""

    def pin() -> None:
        if cores:
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet, preexec_fn=pin)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and "lintlife" in " ".join(command[:5]):
            sys.exit(f"{' '.join(command)} exited with {process.returncode}")
        cpu = usage.ru_utime + usage.ru_stime
        wall = time.perf_counter() - start
        costs.append(Cost(cpu, wall, usage.ru_maxrss / 1024, process.returncode))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def row(title: str, cost: Cost, ratio: str = "") -> None:
    print(f"{title:44}{cost.cpu:9.2f}{cost.wall:9.2f}{cost.megabytes:7.0f}  {ratio}", flush=True)


def scaled(costs: list[Cost], factor: float) -> Cost:
    cpu, wall, memory, _ = zip(*costs, strict=True)
    return Cost(sum(cpu) * factor, sum(wall) * factor, max(memory))


def sample(files: list[Path], size: int) -> list[Path]:
    step = max(1, len(files) // size)
    return sorted(files)[step // 2 :: step][:size]


def python_alone(tree: Path, scratch: Path, runs: int, size: int) -> None:
    one, ten = scratch / "one", scratch / "ten"
    shutil.copytree(tree / "python", one / "python")
    for number in range(10):
        copy = shutil.copytree(tree / "python", ten / f"copy{number}" / "python")
        for path in Path(copy).rglob("*.py"):  # so that nothing is shared by content
            path.write_bytes(path.read_bytes() + b"\n# %d\n" % number)

    def with_parent(folder: Path, count: int) -> tuple[Cost, str]:
        command = [sys.executable, "-P", "-c", PARENT_MEMORY, *COLD[4:], str(folder)]
        cost = measure(command, folder, count)
        return cost, f"parent {int(folder.with_suffix('.kb').read_text()) // 1024} MB"

    own, parent = with_parent(one, runs)
    row("python/ alone, cold", own, parent)
    if shutil.which("ruff"):
        ruff = measure([*RUFF, "python"], one, runs)
        row("  ruff", ruff, f"lintlife takes {own.cpu / ruff.cpu:.1f}x the CPU time")
    if shutil.which("pylint"):
        files = list(one.rglob("*.py"))
        chosen = sample(files, size)
        factor = sum(p.stat().st_size for p in files) / sum(p.stat().st_size for p in chosen)
        pylint = scaled([measure(["pylint", *map(str, chosen)], one)], factor)
        row(
            f"  pylint ({len(chosen)} files, scaled)",
            pylint,
            f"{pylint.cpu / own.cpu:.0f}x lintlife",
        )
    many, parent = with_parent(ten, 1)
    row("ten copies of python/, cold", many, f"{many.cpu / own.cpu:.1f}x one copy; {parent}")


def cpp(tree: Path, size: int) -> None:
    own = measure([*COLD, "src", "include"], tree, cores=2)
    single = measure([*COLD, "src", "include"], tree, cores=1)
    row("src include, cold, two cores", own, f"{single.wall / own.wall:.2f}x as fast as one")
    row("src include, cold, one core", single)
    if shutil.which("clang-tidy"):
        tidy, count = clang_tidy(tree, size)
        row(f"  clang-tidy ({count} files, scaled)", tidy, f"{tidy.cpu / own.cpu:.0f}x lintlife")


def clang_tidy(tree: Path, size: int) -> tuple[Cost, int]:
    """A file that does not compile ends early, so it is left out of the sample."""
    files, session = list((tree / "src").rglob("*.cc")), Session(str(tree), Flags())
    costs = []
    for path in map(str, sample(files, size)):
        setup = setup_of(session.project_for(path), path)
        flags = [argument for flag, _ in setup.flags for argument in flag.arguments]
        flags += ["-resource-dir", bundled("resource")]
        costs.append(measure(["clang-tidy", "--checks=clang-analyzer-*", path, "--", *flags], tree))
    if not (costs := [cost for cost in costs if not cost.status]):
        sys.exit("clang-tidy could compile none of the sample")
    return scaled(costs, len(files) / len(costs)), len(costs)


def warm(tree: Path, runs: int) -> None:
    row("whole tree, cold", measure(LINTLIFE, tree))
    own = measure(LINTLIFE, tree, runs)
    row("whole tree, nothing changed", own)
    if shutil.which("ruff"):
        ruff = measure(RUFF, tree, runs)
        row("  ruff", ruff, f"lintlife takes {own.cpu / ruff.cpu:.2f}x the CPU time")


def single_files(tree: Path, names: list[str], runs: int) -> None:
    floor = measure([sys.executable, "-c", "import libcst"], tree, 3 * runs)
    row("import libcst", floor)
    for name in names:
        cost = measure([*COLD, name], tree, 3 * runs)
        row(f"{name}, cold", cost, f"{cost.cpu / floor.cpu:.1f}x that import")


def main() -> None:
    plain_files = ["python/tvm/relax/op/binary.py", "src/relax/op/tensor/unary.cc"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="for the short measurements")
    parser.add_argument("--sample", type=int, default=12, help="files for pylint and clang-tidy")
    parser.add_argument("--single", nargs="+", default=plain_files, help="files with no candidate")
    options = parser.parse_args()
    tree = options.tree.resolve()
    print(f"{'':44}{'CPU s':>9}{'wall s':>9}{'MB':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LINTLIFE_CACHE_DIR"] = os.path.join(scratch, "cache")
        single_files(tree, options.single, options.runs)
        python_alone(tree, Path(scratch).resolve(), options.runs, options.sample)
        warm(tree, options.runs)
        cpp(tree, options.sample)


if __name__ == "__main__":
    main()
