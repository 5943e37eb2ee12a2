"""What lintlife makes of every labelled finding today: precision by rule, by proof and by level.

    python benchmarks/precision.py DIR [SET ...]

The sets are `draws`, `extensions` and `corpus`, each in a folder of that name under DIR. What is on
a package index is downloaded. The rules were tuned on all of them, so these figures are a floor.
Exits with 1 if a real finding is not reported even at low confidence.
"""

import argparse
import sys
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from trees import HERE, Label, Recipe, findings_in, language_of, lay_out, read_labels, site_of

SETS = ("draws", "extensions", "corpus")
LEVELS = ("high", "medium", "low")
LEFT_OUT = ("repeat", "disputed")


class Project(NamedTuple):
    folder: Path
    recipe: Recipe
    labels: list[Label]


class Outcome(NamedTuple):
    label: Label
    level: str  # "absent" if it is not reported
    proof: str | None


def projects(name: str, folder: Path) -> Iterator[Project]:
    recipes: dict[str, Recipe] = {}
    if name == "corpus":
        recipes = tomllib.loads((HERE / "corpus.toml").read_text())
        singles = recipes.pop("single")["wheels"]
        recipes |= {pin.partition("=")[0]: {"wheels": [pin]} for pin in singles}
        files = [HERE / "labels.tsv"]
    elif name == "draws":
        draws = tomllib.loads((HERE / "draws.toml").read_text())
        pins = (pin for draw in draws.values() for pin in draw.get("sources", ()))
        recipes = {pin.partition("=")[0]: {"source": pin} for pin in pins}
        files = [HERE / "draws" / f"{key}.tsv" for key in draws if "sources" in draws[key]]
    else:
        files = [HERE / "draws" / f"{name}.tsv"]
    labels = defaultdict[str, list[Label]](list)
    for label in (label for file in files for label in read_labels(file)):
        labels[label["project"]].append(label)
    return (Project(folder / name / p, recipes.get(p, {}), own) for p, own in labels.items())


def outcomes(project: Project) -> list[Outcome]:
    folder, recipe, labels = project
    if not folder.exists():
        if not recipe:
            print(f"{folder}: absent; export it yourself", file=sys.stderr)
            return []
        folder.parent.mkdir(parents=True, exist_ok=True)
        lay_out(folder, recipe)
    found = findings_in(folder, sorted({label["path"] for label in labels}))
    pairs = ((label, found.get(site_of(label))) for label in labels)
    return [Outcome(label, f.confidence if f else "absent", f and f.proof) for label, f in pairs]


def cell(group: list[Outcome], level: str) -> str:
    verdicts = Counter(o.label["verdict"] for o in group if o.level == level)
    real, judged = verdicts["real"], verdicts.total()
    return (
        f"{real:3} of {judged:3} {real / judged:4.0%} {verdicts['wrong']:2} wrong" if judged else ""
    )


def print_table(title: str, groups: dict[str, list[Outcome]]) -> None:
    print(f"\n{title:28}" + "".join(f"{'real at ' + level:27}" for level in LEVELS).rstrip())
    for name, group in sorted(groups.items()):
        print(f"{name:28}" + "".join(f"{cell(group, level):27}" for level in LEVELS).rstrip())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", metavar="set")
    parser.add_argument("--only", metavar="PROJECT", help="check this one alone")
    parser.add_argument("--list", action="store_true", help="print each label with its level")
    options = parser.parse_args()
    if unknown := set(options.sets).difference(SETS):
        parser.error(f"no such set: {', '.join(sorted(unknown))}")
    chosen = (p for name in options.sets or SETS for p in projects(name, options.folder.resolve()))
    with ProcessPoolExecutor() as pool:
        batches = pool.map(outcomes, [p for p in chosen if options.only in (None, p.folder.name)])
        judged = [o for batch in batches for o in batch if o.label["verdict"] not in LEFT_OUT]

    by_rule, by_proof, totals = (defaultdict[str, list[Outcome]](list) for _ in range(3))
    for outcome in judged:
        by_rule[outcome.label["rule"]].append(outcome)
        by_proof[outcome.proof or "none"].append(outcome)
        totals[language_of(outcome.label)].append(outcome)
        totals["all"].append(outcome)
    for title, groups in (("rule", by_rule), ("proof", by_proof), ("total", totals)):
        print_table(title, groups)
    print()
    lost = [o for o in judged if o.level == "absent" and o.label["verdict"] == "real"]
    for label, level, _ in judged if options.list else lost:
        print(label["verdict"], level, label["project"], *site_of(label))
    return int(bool(lost))


if __name__ == "__main__":
    sys.exit(main())
