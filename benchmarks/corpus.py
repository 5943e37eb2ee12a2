"""Shows what lintlife now makes of the labelled findings in the code that it was tuned on.

    python benchmarks/corpus.py DIR [PROJECT ...]

Downloads what DIR lacks. Prints each real finding that is not shown by default and each false one
that is, then the totals. Exits with 1 if a real finding is not reported even at low confidence.
"""

import argparse
import sys
import tomllib
from collections import Counter
from pathlib import Path

from trees import HERE, findings_in, lay_out, read_labels, site_of


def main() -> int:
    recipes = tomllib.loads((HERE / "corpus.toml").read_text())
    recipes |= {pin.partition("=")[0]: {"wheels": [pin]} for pin in recipes.pop("single")["wheels"]}
    labels = read_labels(HERE / "labels.tsv")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("projects", nargs="*", default=sorted({row["project"] for row in labels}))
    options = parser.parse_args()
    corpus = options.folder.resolve()
    corpus.mkdir(parents=True, exist_ok=True)

    totals = Counter[tuple[str, str]]()
    for project in options.projects:
        if not (corpus / project).exists():
            if not recipes.get(project):
                print(f"{project}: absent; see corpus.toml")
                continue
            lay_out(corpus / project, recipes[project])
        found = findings_in(corpus / project)
        for label in (row for row in labels if row["project"] == project):
            finding = found.get(site_of(label))
            state = "absent" if not finding else "low" if finding.confidence == "low" else "shown"
            totals[label["verdict"], state] += 1
            if (label["verdict"] == "real") != (state == "shown"):
                print(f"  {label['verdict']}, {state}:", *site_of(label))
    for verdict in sorted({verdict for verdict, _ in totals}):
        counts = (f"{totals[verdict, state]} {state}" for state in ("shown", "low", "absent"))
        print(f"{verdict}: {', '.join(counts)}")
    return int(totals["real", "absent"] > 0)


if __name__ == "__main__":
    sys.exit(main())
