"""Times lintlife beside ruff and clang-tidy, on copies of the trees that it is given.

    python benchmarks/speed.py TVM [--corpus FOLDER ...] [--history CLONE REV] [--only PART ...]

Ratios are of CPU time. A peer that is not on the PATH is left out.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from growth import growth
from replay import replay
from timing import Cost, Scratch, lintlife, measure, row

from lintlife.cpp.setup.header_search import bundled
from lintlife.cpp.setup.parse_setup import setup_of
from lintlife.engine.session import Session
from lintlife.project.settings import Flags

PARTS = ("python", "corpus", "tree", "hook", "growth", "cpp")
LOW = "--min-confidence=low"
EXAMPLES = Path(__file__).parent.parent / "examples"


class Benchmark:
    def __init__(self, scratch: Scratch, levels: list[str], earlier: str | None) -> None:
        self.scratch, self.levels, self.earlier = scratch, levels, earlier

    def cold(self, title: str, folder: Path) -> dict[str, tuple[Cost, Path]]:
        """By level, with the cache that it leaves."""
        ruff, runs = self.scratch.ruff(folder), {}
        for level in self.levels:
            cost = lintlife(folder, cache := self.scratch.fresh(), f"--min-confidence={level}")
            row(f"{title}, cold, at {level}", cost, ruff)
            runs[level] = cost, cache
        if self.earlier:
            cost = lintlife(folder, self.scratch.fresh(), LOW, program=[self.earlier])
            row("  the earlier release, at low", cost, ruff)
        reports = (json.loads(cost.output)["findings"] for cost, _ in runs.values())
        proved = [[f for f in report if f["confidence"] == "high"] for report in reports]
        if any(findings != proved[0] for findings in proved):
            sys.exit("the high findings differ between levels")
        return runs

    def package(self, folder: Path) -> None:
        self.cold("python/", folder)
        fresh, ruff = self.scratch.fresh, self.scratch.ruff(folder)
        row("  with --follow-imports", lintlife(folder, fresh(), "--follow-imports"), ruff)
        call = [sys.executable, "-P", "-c", "import lintlife; lintlife.check(['.'])"]
        if (cost := measure(call, folder, fresh())).status:
            sys.exit("lintlife.check() failed")
        row("  through lintlife.check()", cost, ruff)

    def corpus(self, folder: Path) -> None:
        lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))
        self.cold(f"{folder.name}, {lines:,} lines of Python", folder)

    def whole_tree(self, tree: Path) -> None:
        scratch = self.scratch
        runs = self.cold("The whole tree", folder := scratch.copy(tree))
        (level, (cold, cache)), ruff = next(iter(runs.items())), scratch.ruff(folder)

        def run(*more: str, folder: Path = folder, cache: Path = cache) -> Cost:
            return lintlife(folder, cache, f"--min-confidence={level}", *more)

        def unchanged(title: str, again: Callable[[], Cost]) -> None:
            row(title, cost := scratch.median(again), ruff)
            if cost.output != cold.output:
                sys.exit("the report differs from the cold run's")

        def commented(path: Path) -> Cost:
            with path.open("a") as file:
                file.write("// note\n")
            return run()

        unchanged("Nothing changed", run)
        row("A narrower --select", run("--select=crash,hang"), ruff)
        for _, fuller in list(runs.values())[1:]:
            unchanged("After a run at a lower level", lambda fuller=fuller: run(cache=fuller))
        unchanged(
            "The checkout and the cache copied elsewhere",
            lambda: run(folder=scratch.copy(folder), cache=scratch.copy(cache)),
        )
        header = most_included(folder)
        unchanged(f"A comment appended to {header.name}", lambda: commented(header))
        with header.open("a") as file:
            file.write("int declared_here();\n")
        row("A declaration added to it", run(), ruff)

    def cpp(self, tree: Path, size: int) -> None:
        own = lintlife(tree, self.scratch.fresh(), LOW, "src", "include")
        row("src include, cold, at low", own)
        if not shutil.which("clang-tidy"):
            return
        files, session = sorted((tree / "src").rglob("*.cc")), Session(str(tree), Flags())
        costs = []
        for path in map(str, sample(files, size)):
            setup = setup_of(session.project_for(path), path)
            flags = [argument for flag, _ in setup.flags for argument in flag.arguments]
            tidy = ["clang-tidy", "--checks=-*,bugprone-*", path, "--", *flags]
            costs.append(measure([*tidy, "-resource-dir", bundled("resource")], tree))
        # A file that does not compile ends early.
        if not (costs := [cost for cost in costs if not cost.status]):
            sys.exit("clang-tidy could compile none of the sample")
        cpu, wall = (statistics.mean(c[column] for c in costs) * len(files) for column in (0, 1))
        scaled = Cost(cpu, wall, max(cost.megabytes for cost in costs))
        row(f"  clang-tidy ({len(costs)} files, scaled)", scaled, own, "lintlife")


def sample(files: list[Path], size: int) -> list[Path]:
    step = max(1, len(files) // size)
    return files[step // 2 :: step][:size]


def most_included(folder: Path) -> Path:
    texts = (path.read_text(errors="replace") for path in folder.rglob("*.cc"))
    counts = Counter(
        name for text in texts for name in re.findall(r'#include [<"]([\w/]+\.h)', text)
    )
    headers = sorted(folder.rglob("*.h"))
    return next(h for name, _ in counts.most_common() for h in headers if h.match(name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--corpus", type=Path, nargs="+", default=[], help="folders of packages")
    parser.add_argument("--history", nargs=2, action="append", default=[], metavar=("CLONE", "REV"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--levels", nargs="+", default=["high", "low"], help="the highest first")
    parser.add_argument("--earlier", metavar="PROGRAM", help="another release's lintlife")
    parser.add_argument("--runs", type=int, default=3, help="for the short measurements")
    parser.add_argument("--commits", type=int, default=20, help="of each history")
    parser.add_argument("--sample", type=int, default=12, help="files for clang-tidy")
    parser.add_argument("--size", type=int, default=500, help="of the smaller input that grows")
    options = parser.parse_args()
    print(f"{'':72}{'CPU s':>9}{'wall s':>9}{'MB':>7}")
    with tempfile.TemporaryDirectory() as folder:
        scratch, tree = Scratch(Path(folder).resolve(), options.runs), options.tree.resolve()
        benchmark = Benchmark(scratch, options.levels, options.earlier)
        # As after an installation, lintlife's bytecode should be there already.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        lintlife(scratch.copy(EXAMPLES), scratch.fresh(), LOW)
        if options.earlier:
            lintlife(scratch.copy(EXAMPLES), scratch.fresh(), LOW, program=[options.earlier])
        parts: dict[str, Callable[[], object]] = {
            "python": lambda: benchmark.package(scratch.copy(tree / "python", "python")),
            "corpus": lambda: [benchmark.corpus(folder.resolve()) for folder in options.corpus],
            "tree": lambda: benchmark.whole_tree(tree),
            "hook": lambda: [replay(scratch, *each, options.commits) for each in options.history],
            "growth": lambda: growth(scratch, options.size),
            "cpp": lambda: benchmark.cpp(tree, options.sample),
        }
        for part in options.only:
            parts[part]()


if __name__ == "__main__":
    main()
