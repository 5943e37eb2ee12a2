"""Times lintlife beside ruff and clang-tidy, on copies of the trees that it is given.

    python benchmarks/speed.py TVM [--corpus FOLDER ...] [--only PART ...]

Ratios are of CPU time. A peer that is not on the PATH is left out.
"""

import argparse
import ast
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lintlife.cpp.setup.header_search import bundled
from lintlife.cpp.setup.parse_setup import setup_of
from lintlife.engine.session import Session
from lintlife.project.settings import Flags

LINTLIFE = [sys.executable, "-P", "-m", "lintlife", "check", "--exit-zero", "--quiet"]
LINTLIFE += ["--min-confidence=low", "--output-format=json", "--max-seconds=1500"]
RUFF = ["ruff", "check", "--isolated", "--no-cache", "--select", "ALL", "--preview"]
RUFF += ["--output-format", "concise"]
PARTS = ("python", "corpus", "tree", "growth", "cpp")
STATEMENT = "seen = sorted(locals())"
VISIBLE_STATEMENT = "import sys; sys.modules['seen'] = lambda: 0"
EXAMPLES = Path(__file__).parent.parent / "examples"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float  # of the largest process
    status: int = 0
    output: bytes = b""


def measure(command: list[str], folder: Path, cache: Path | None = None) -> Cost:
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


def lintlife(folder: Path, cache: Path, *paths: str) -> Cost:
    cost = measure([*LINTLIFE, *paths], folder, cache)
    if cost.status:
        sys.exit(f"lintlife exited with {cost.status} in {folder}")
    return cost


def row(title: str, cost: Cost, unit: Cost | None = None, of: str = "ruff") -> None:
    ratio = f"{cost.cpu / unit.cpu:.2f}x {of}" if unit else ""
    print(f"{title:72}{cost.cpu:9.2f}{cost.wall:9.2f}{cost.megabytes:7.0f}  {ratio}", flush=True)


class Benchmark:
    def __init__(self, tree: Path, scratch: Path, runs: int) -> None:
        self.tree, self.scratch, self.runs = tree, scratch, runs

    def fresh(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch)) / "new"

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

    def python(self) -> None:
        folder = self.copy(self.tree / "python", "python")
        cost = self.median(lambda: lintlife(folder, self.fresh()))
        row("A copy of python/, cold", cost, self.ruff(folder))

    def corpus(self, folder: Path) -> None:
        lines = sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))
        cost = lintlife(folder, self.fresh())
        row(f"{folder.name}, {lines:,} lines of Python, cold", cost, self.ruff(folder))

    def whole_tree(self) -> None:
        folder, cache = self.copy(self.tree), self.fresh()
        ruff = self.ruff(folder)
        row("The whole tree, cold", cold := lintlife(folder, cache), ruff)

        def unchanged(title: str, run: Callable[[], Cost]) -> None:
            row(title, cost := self.median(run), ruff)
            if cost.output != cold.output:
                sys.exit("the report differs from the cold run's")

        def commented(path: Path) -> Cost:
            with path.open("a") as file:
                file.write("# note\n" if path.suffix == ".py" else "// note\n")
            return lintlife(folder, cache)

        def extended(path: Path, statement: str = STATEMENT) -> Cost:
            path.write_text(with_statement(path, statement))
            return lintlife(folder, cache)

        unchanged("Nothing changed", lambda: lintlife(folder, cache))
        unchanged(
            "The checkout and the cache copied elsewhere",
            lambda: lintlife(self.copy(folder), self.copy(cache)),
        )
        sources = {suffix: sorted(folder.rglob(f"*{suffix}")) for suffix in (".py", ".cc")}
        reported = [
            [p for p in paths if f'"{p.relative_to(folder)}"'.encode() in cold.output][:1]
            for paths in sources.values()
        ]
        for path in (*(path for paths in reported for path in paths), most_included(folder)):
            unchanged(f"A comment appended to {path.name}", lambda path=path: commented(path))
        for suffix, paths in sources.items():
            editable = [path for path in paths if with_statement(path)]
            costs = sorted(map(extended, sample(editable, 3 * self.runs)))
            if costs:
                title = f"A statement added to a {suffix} file, of {len(costs)} files the"
                row(f"{title} median", costs[len(costs) // 2], ruff)
                row(f"{title} slowest", costs[-1], ruff)
            for path in sample(editable, 1) if suffix == ".py" else ():
                row("One that its callers can see", extended(path, VISIBLE_STATEMENT), ruff)
        if lintlife(folder, cache).output != lintlife(folder, self.fresh()).output:
            sys.exit("after the edits, the report differs from a cold run's")

    def growth(self, count: int) -> None:
        def cost(functions: int) -> Cost:
            (folder := self.fresh()).mkdir()
            store = "def add{0}(key):\n    data = [key]\n    HOOKS[key] = lambda: data\n"
            stores = "".join(map(store.format, range(functions)))
            (folder / "hooks.py").write_text(f"HOOKS = {{}}\n{stores}")
            return lintlife(folder, self.fresh())

        row(f"{count} functions that store into one global", few := cost(count))
        row(f"{10 * count} of them", cost(10 * count), few, "that")

    def cpp(self, size: int) -> None:
        own = lintlife(self.tree, self.fresh(), "src", "include")
        row("src include, cold", own)
        if not shutil.which("clang-tidy"):
            return
        files, session = sorted((self.tree / "src").rglob("*.cc")), Session(str(self.tree), Flags())
        costs = []
        for path in map(str, sample(files, size)):
            setup = setup_of(session.project_for(path), path)
            flags = [argument for flag, _ in setup.flags for argument in flag.arguments]
            tidy = ["clang-tidy", "--checks=-*,bugprone-*", path, "--", *flags]
            costs.append(measure([*tidy, "-resource-dir", bundled("resource")], self.tree))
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


def with_statement(path: Path, statement: str = STATEMENT) -> str:
    """Its text with one more statement in its last function. Empty if it has none."""
    text = path.read_text(errors="replace")
    if path.suffix != ".py":
        head, found, tail = text.rpartition(") {\n  ")
        return found and f"{head}{found}(void)0;\n  {tail}"
    try:
        nodes = ast.parse(text).body
    except SyntaxError:
        return ""
    nodes += [member for node in nodes if isinstance(node, ast.ClassDef) for member in node.body]
    last = max(
        (n for n in nodes if isinstance(n, ast.FunctionDef)), key=lambda n: n.lineno, default=None
    )
    if last is None or last.body[0].lineno == last.lineno:
        return ""
    lines = text.split("\n")
    lines.insert(last.end_lineno or 0, " " * last.body[0].col_offset + statement)
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--corpus", type=Path, nargs="+", default=[], help="folders of packages")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=3, help="for the short measurements")
    parser.add_argument("--sample", type=int, default=12, help="files for clang-tidy")
    parser.add_argument("--functions", type=int, default=300, help="in the smaller file of stores")
    options = parser.parse_args()
    print(f"{'':72}{'CPU s':>9}{'wall s':>9}{'MB':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options.tree.resolve(), Path(scratch).resolve(), options.runs)
        # As after an installation, lintlife's bytecode should be there already.
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(benchmark.fresh()))
        lintlife(benchmark.copy(EXAMPLES), benchmark.fresh())
        parts: dict[str, Callable[[], object]] = {
            "python": benchmark.python,
            "corpus": lambda: [benchmark.corpus(folder.resolve()) for folder in options.corpus],
            "tree": benchmark.whole_tree,
            "growth": lambda: benchmark.growth(options.functions),
            "cpp": lambda: benchmark.cpp(options.sample),
        }
        for part in options.only:
            parts[part]()


if __name__ == "__main__":
    main()
