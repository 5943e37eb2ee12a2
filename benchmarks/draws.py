"""Precision at first look: the labels of projects that were drawn before lintlife had seen them.

    python benchmarks/draws.py DRAW

These are the figures as they were measured, at the draw's commit. precision.py gives today's.
"""

import argparse
import sys
import tomllib
from collections import Counter, defaultdict

from trees import HERE, Label, language_of, read_labels


def print_precision(labels: list[Label]) -> None:
    groups = defaultdict[str, Counter[str]](Counter)
    for label in labels:
        language = language_of(label)
        for group in (label["rule"], f"all {label['confidence']}", f"all {language}", "all"):
            groups[group][label["verdict"]] += 1
    for group in sorted(groups, key=lambda name: (name.startswith("all"), name)):
        verdicts = groups[group]
        judged = verdicts.total() - verdicts["repeat"]
        rest = ", ".join(f"{n} {name}" for name, n in sorted(verdicts.items()) if name != "real")
        share = verdicts["real"] / (judged or 1)
        print(f"{group:28}{verdicts['real']:4} of {judged:3}  {share:4.0%}  {rest}")


def main() -> int:
    draws = tomllib.loads((HERE / "draws.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("draw", choices=draws)
    print_precision(read_labels(HERE / "draws" / f"{parser.parse_args().draw}.tsv"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
