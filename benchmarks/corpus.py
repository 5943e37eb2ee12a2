"""Runs lintlife over pinned public packages, and compares its findings with labels.tsv.

    python benchmarks/corpus.py DIR [PROJECT ...]

Downloads what DIR lacks. Prints each default finding that a change adds (+) or removes (-), then
the precision of each rule. Exits with 1 if the findings and the labels differ.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

import lintlife

HERE = Path(__file__).parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
Key = tuple[str, str, int, str]  # project, path, line, rule


def lay_out(folder: Path, recipe: dict[str, list[str] | str | bool]) -> None:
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
            pin = str(recipe["source"])
            options = ["--no-deps", "--no-binary", pin.partition("=")[0], "--dest", name]
            subprocess.run([*PIP, "download", *options, pin], check=True)
            with tarfile.open(next(scratch.glob("*.tar.gz"))) as archive:
                archive.extractall(scratch / "files", filter="data")
            (made,) = (scratch / "files").iterdir()
        made.rename(folder)


def findings_of(folder: Path) -> dict[Key, lintlife.Finding]:
    os.chdir(folder)
    result = lintlife.check(".")
    for error in result.internal_errors:
        print(f"internal error in {folder.name}: {error}")
    print(f"{folder.name}: {result.files} files, {len(result.not_checked)} not checked", flush=True)
    return {(folder.name, f.location.path, f.location.line, f.rule): f for f in result.findings}


def print_precision(found: dict[Key, lintlife.Finding], verdicts: dict[Key, str]) -> None:
    total, real, disputed = Counter[str](), Counter[str](), Counter[str]()
    for key, finding in found.items():
        for group in (finding.rule, f"all {finding.confidence}", "all") if key in verdicts else ():
            total[group] += 1
            real[group] += verdicts[key] == "real"
            disputed[group] += verdicts[key] == "disputed"
    for group in sorted(total, key=lambda name: (name.startswith("all"), name)):
        share = f"{real[group]:4} of {total[group]:3}  {real[group] / total[group]:4.0%}"
        print(f"{group:28}{share}  {disputed[group]} disputed")


def main() -> int:
    recipes = tomllib.loads((HERE / "corpus.toml").read_text())
    unseen = {pin.partition("=")[0]: {"wheels": [pin]} for pin in recipes.pop("unseen")["packages"]}
    recipes |= unseen
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("projects", nargs="*", default=list(recipes))
    options = parser.parse_args()
    corpus = options.folder.resolve()
    corpus.mkdir(parents=True, exist_ok=True)
    with (HERE / "labels.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))

    found: dict[Key, lintlife.Finding] = {}
    verdicts: dict[Key, str] = {}
    for project in options.projects:
        if not (corpus / project).exists():
            if not recipes.get(project):
                print(f"{project}: absent; see corpus.toml")
                continue
            lay_out(corpus / project, recipes[project])
        found |= findings_of(corpus / project)
        own = (row for row in rows if row["project"] == project)
        verdicts |= {(project, r["path"], int(r["line"]), r["rule"]): r["verdict"] for r in own}
    for key in sorted(found.keys() ^ verdicts.keys()):
        change = f"+ {found[key].message}" if key in found else f"- was {verdicts[key]}"
        print(*key, change, sep="\t")
    for title, is_unseen in (("Tuned on", False), ("Unseen", True)):
        print(f"\n{title}")
        print_precision({k: f for k, f in found.items() if (k[0] in unseen) == is_unseen}, verdicts)
    return int(found.keys() != verdicts.keys())


if __name__ == "__main__":
    sys.exit(main())
