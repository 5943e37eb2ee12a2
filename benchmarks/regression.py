"""What lintlife makes of every labelled finding today: precision by rule, by proof and by level.

    python benchmarks/regression.py DIR [--clones CLONES]

Each project is laid out in DIR: downloaded, or exported from its git clone `owner+name` in CLONES.
The rules were tuned on all of them, so these figures are a floor for a change, and no forecast.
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

LEVELS = ("high", "medium", "low")
LEFT_OUT = ("repeat", "disputed")


class Project(NamedTuple):
    folder: Path
    recipe: Recipe | None  # None if its clone is absent
    labels: list[Label]


class Outcome(NamedTuple):
    label: Label
    level: str  # "absent" if it is not reported
    proof: str | None


def recipes(clones: Path) -> Iterator[tuple[str, Recipe]]:
    pins = tomllib.loads((HERE / "regression" / "projects.toml").read_text())
    yield "popular", {"wheels": pins["popular"], "stdlib": True}
    yield from ((pin.partition("=")[0], {"wheels": [pin]}) for pin in pins["wheels"])
    yield from ((pin.partition("=")[0], {"source": pin}) for pin in pins["sources"])
    for pin in pins["repositories"]:
        repository, _, commit = pin.partition("@")
        if (clone := clones / repository.replace("/", "+")).exists():
            yield repository.partition("/")[2], {"clone": str(clone), "commit": commit}


def projects(folder: Path, clones: Path) -> Iterator[Project]:
    known = dict(recipes(clones))
    labels = defaultdict[str, list[Label]](list)
    for label in read_labels(HERE / "regression" / "labels.tsv"):
        labels[label["project"]].append(label)
    return (Project(folder / name, known.get(name), own) for name, own in labels.items())


def outcomes(project: Project) -> list[Outcome]:
    folder, recipe, labels = project
    if not folder.exists():
        if not recipe:
            print(f"{folder.name}: left out, since --clones has no clone of it", file=sys.stderr)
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
    parser.add_argument("--clones", type=Path, default=Path())
    parser.add_argument("--only", metavar="PROJECT", help="check this one alone")
    parser.add_argument("--list", action="store_true", help="print each label with its level")
    options = parser.parse_args()
    chosen = projects(options.folder.resolve(), options.clones.resolve())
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
