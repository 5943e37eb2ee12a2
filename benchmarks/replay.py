"""The hook, on real commits: each is staged in turn on its parent, with the cache of the last."""

import re
import statistics
import subprocess
import sys
from pathlib import Path

import yaml
from timing import Cost, Scratch, lintlife, row

from lintlife.core.language import HEADER_SUFFIXES, Language, language_of, suffix_of

(HOOK,) = yaml.safe_load((Path(__file__).parent.parent / ".pre-commit-hooks.yaml").read_text())


def git(folder: Path, *arguments: str) -> list[str]:
    command = ["git", "-c", "core.quotePath=false", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).splitlines()


def staged(folder: Path, commit: str) -> list[str]:
    """The files that pre-commit would name."""
    paths = git(
        folder, "diff", "--name-only", "--no-renames", "--diff-filter=AM", f"{commit}^", commit
    )
    return [path for path in paths if re.search(HOOK["files"], path) and language_of(path)]


def kind_of(paths: list[str]) -> str:
    if any(suffix_of(path) in HEADER_SUFFIXES for path in paths):
        return "headers"
    return "C or C++" if Language.CPP in map(language_of, paths) else "Python"


def replay(scratch: Scratch, repository: str, revision: str, count: int) -> None:
    """The last commits up to the revision that change a source."""
    folder, cache = scratch.fresh(), scratch.fresh()
    git(Path(), "clone", "-q", "--shared", "--no-checkout", repository, str(folder))
    history = git(folder, "rev-list", "--first-parent", f"-{20 * count}", revision)
    commits = [commit for commit in history[:-1] if staged(folder, commit)][:count][::-1]
    git(folder, "checkout", "-q", f"{commits[0]}^")
    ruff = scratch.ruff(folder)
    row(f"The parent of {commits[0][:10]}, cold", lintlife(folder, cache), ruff)
    costs: list[tuple[str, Cost]] = []
    for commit in commits:
        git(folder, "checkout", "-qf", commit)
        git(folder, "reset", "-q", "--soft", f"{commit}^")
        paths = staged(folder, commit)
        cost = lintlife(folder, cache, *HOOK["entry"].split()[2:], *paths)
        row(f"  {commit[:10]}: {kind_of(paths)}, {len(paths)} files", cost, ruff)
        costs.append((kind_of(paths), cost))
    row(f"The hook, median of {len(costs)}", statistics.median_high(c for _, c in costs), ruff)
    for kind in sorted({kind for kind, _ in costs}):
        row(f"  the slowest for {kind}", max(c for own, c in costs if own == kind), ruff)
    row("  --changed-since, after the last", lintlife(folder, cache, "--changed-since=HEAD"), ruff)
    if lintlife(folder, cache).output != lintlife(folder, scratch.fresh()).output:
        sys.exit("after the commits, the report differs from a cold run's")
