"""Lays pinned public packages and commits out as folders, and checks them."""

import contextlib
import csv
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

import lintlife

HERE = Path(__file__).parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
UNEARTH = [sys.executable, "-m", "unearth", "--no-binary"]
PYTHONS = ("3.12", "3.11", "3.13", "3.14")
Site = tuple[str, int, str]  # path, line, rule
Label = dict[str, str]
Recipe = dict[str, list[str] | str | bool]


def lay_out(folder: Path, recipe: Recipe) -> None:
    if "clone" in recipe:
        export(Path(str(recipe["clone"])), str(recipe["commit"]), folder)
        return
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        if isinstance(wheels := recipe.get("wheels"), list):
            made = scratch / "files"
            options = ["--no-deps", "--no-compile", "--target", str(made)]
            subprocess.run([*PIP, "install", *options, *wheels], check=True)
            if recipe.get("stdlib"):
                library = Path(sysconfig.get_path("stdlib"))
                skipped = {"test", "site-packages"}
                shutil.copytree(
                    library,
                    made / "stdlib",
                    ignore=lambda at, _: skipped if Path(at) == library else (),
                )
            for path in made.rglob("*"):
                if path.is_file() and (path.suffix != ".py" or path.parent == made / "bin"):
                    path.unlink()
        else:
            _download_source(str(recipe["source"]), name)
            with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
                archive.extractall(scratch / "files", filter="data")
            (made,) = (scratch / "files").iterdir()
        made.rename(folder)


def _download_source(pin: str, folder: str) -> None:
    """pip would run the project's build, and refuse one that is made for another Python."""
    for python in PYTHONS:
        command = [*UNEARTH, "--python-version", python, "--download", folder, pin]
        attempt = subprocess.run(command, capture_output=True, text=True, check=False)
        if attempt.returncode == 0:
            return
    sys.exit(f"cannot download the source of {pin}: {attempt.stderr.strip()}")


def export(clone: Path, revision: str, folder: Path) -> str:
    """Writes a commit's files, unless the folder is there, and returns the commit."""
    git = ["git", "-C", str(clone)]
    commit = subprocess.check_output([*git, "rev-parse", revision], text=True).strip()
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (made := Path(scratch, "files")).mkdir()
            git += ["--work-tree", str(made)]
            environment = {**os.environ, "GIT_INDEX_FILE": f"{scratch}/index"}
            subprocess.run([*git, "read-tree", commit], env=environment, check=True)
            # Unlike `git archive`, this goes on where a partial clone lacks a large file.
            subprocess.run([*git, "checkout-index", "--all"], env=environment, check=False)
            made.rename(folder)
    return commit


def findings_in(folder: Path, paths: list[str]) -> dict[Site, lintlife.Finding]:
    """Low ones too. A finding also stands at each site that was merged into it."""
    with contextlib.chdir(folder):  # a later `python -m` would import from it
        result = lintlife.check(paths, min_confidence="low", jobs=1)
    for error in result.internal_errors:
        print(f"internal error in {folder.name}: {error}", file=sys.stderr)
    return {
        (at.path, at.line, finding.rule): finding
        for finding in sorted(result.findings, key=lambda finding: finding.confidence.rank)
        for at in (finding.location, *finding.locations[::-1][: len(finding.merged)])
    }


def read_labels(path: Path) -> list[Label]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def site_of(label: Label) -> Site:
    return label["path"], int(label["line"]), label["rule"]


def language_of(label: Label) -> str:
    return "Python" if label["path"].endswith((".py", ".pyw")) else "C and C++"
