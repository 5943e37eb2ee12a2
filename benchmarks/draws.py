"""Precision at first look: the labels of projects that were drawn before lintlife had seen them.

    python benchmarks/draws.py DRAW          the figures as they were measured
    python benchmarks/draws.py DRAW DIR      the same findings, as far as they are still shown

The second form downloads what DIR lacks. To repeat a first look, run it at the draw's commit.
"""

import argparse
import sys
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

from trees import HERE, findings_in, lay_out, read_labels, site_of

Label = dict[str, str]


def print_precision(labels: list[Label]) -> None:
    groups = defaultdict[str, Counter[str]](Counter)
    for label in labels:
        language = "Python" if label["path"].endswith(".py") else "C and C++"
        for group in (label["rule"], f"all {label['confidence']}", f"all {language}", "all"):
            groups[group][label["verdict"]] += 1
    for group in sorted(groups, key=lambda name: (name.startswith("all"), name)):
        verdicts = groups[group]
        judged = verdicts.total() - verdicts["repeat"]
        rest = ", ".join(f"{n} {name}" for name, n in sorted(verdicts.items()) if name != "real")
        share = verdicts["real"] / (judged or 1)
        print(f"{group:28}{verdicts['real']:4} of {judged:3}  {share:4.0%}  {rest}")


def still_shown(labels: list[Label], pins: list[str], folder: Path) -> list[Label]:
    folder.mkdir(parents=True, exist_ok=True)
    shown = []
    for pin in pins:
        project = pin.partition("=")[0]
        if not (folder / project).exists():
            lay_out(folder / project, {"source": pin})
        found = findings_in(folder / project)
        for label in (row for row in labels if row["project"] == project):
            if (finding := found.get(site_of(label))) and finding.confidence != "low":
                shown.append({**label, "confidence": finding.confidence})
    return shown


def main() -> int:
    draws = tomllib.loads((HERE / "draws.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draw", choices=draws)
    parser.add_argument("folder", type=Path, nargs="?")
    options = parser.parse_args()
    labels = read_labels(HERE / "draws" / f"{options.draw}.tsv")
    if options.folder:
        if "sources" not in draws[options.draw]:
            parser.error(f"`{options.draw}` is not on an index; see draws.toml")
        labels = still_shown(labels, draws[options.draw]["sources"], options.folder.resolve())
    print_precision(labels)
    return 0


if __name__ == "__main__":
    sys.exit(main())
