"""What `lintlife trace` costs, beside the same command alone.

python benchmarks/trace_cost.py [--python PATH] [--suite FOLDER]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import PYTHON, measure, row

LIBRARY = '''
import argparse, ast, inspect

SOURCE, KEPT = inspect.getsource(argparse.HelpFormatter), []

class Record:
    def __init__(self, number):
        self.number, self.name = number, str(number)

def load(count):
    """Half are instances, and half lists."""
    return {number: [Record(number)] for number in range(count // 2)}

def work(leaks):
    tree = ast.parse(SOURCE)
    if leaks:
        KEPT.append(tree.body[0].body[1])
    return len(ast.unparse(tree))
'''
SCRIPT = "import library\nDATA = library.load({live})\nfor _ in range({turns}):\n    {work}\n"
SUITE = """
import library, pytest
library.DATA = library.load({live})

@pytest.mark.parametrize("number", range({turns}))
def test_it(number):
    assert {work}
"""
MILLION = 1_000_000
# A title, the live objects, the turns or tests, and the work of each.
SCRIPTS = (
    ("a script", 0, 500, "library.work(False)"),
    ("that leaks", 0, 500, "library.work(True)"),
    ("with a million live objects", MILLION, 500, "library.work(False)"),
    ("with both", MILLION, 500, "library.work(True)"),
    ("a script of ten long turns, that leaks", 0, 10, "[library.work(n == 25) for n in range(50)]"),
    ("a script of 30 million short turns", 0, 30 * MILLION, "total = _ * 3 % 7"),
)
SUITES = tuple((title.replace("script", "suite"), *rest) for title, *rest in SCRIPTS[:4])


def compare(title: str, command: list[str], folder: Path, runs: int) -> None:
    """The two take turns, since a machine's speed drifts by more than the difference."""
    watched = [*PYTHON, "trace", "--", *command]
    pairs = [(measure(command, folder), measure(watched, folder)) for _ in range(runs)]
    alone, traced = sorted(pairs, key=lambda pair: pair[1].cpu / pair[0].cpu)[runs // 2]
    if traced.status > 1:
        sys.exit(f"lintlife exited with {traced.status} for {title}")
    row(
        f"{title} ({alone.cpu:.1f} s alone, {'a' if traced.status else 'no'} finding)",
        traced,
        alone,
        "alone",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="one that has pytest")
    parser.add_argument("--suite", type=Path, help="time this folder's tests instead")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="of the turns and the live objects")
    args = parser.parse_args()
    pytest = [args.python, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if args.suite:
            return compare(args.suite.name, pytest, args.suite, args.runs)
        (folder / "library.py").write_text(LIBRARY)
        for file, template, cases, command in (
            ("main.py", SCRIPT, SCRIPTS, [args.python, "main.py"]),
            ("test_it.py", SUITE, SUITES, pytest),
        ):
            for title, live, turns, work in cases:
                sizes = {"live": int(live * args.scale), "turns": max(4, int(turns * args.scale))}
                (folder / file).write_text(template.format(work=work, **sizes))
                compare(title, command, folder, args.runs)
    return None


if __name__ == "__main__":
    main()
