"""Precision at first look: on repositories that lintlife has never been run on.

    python benchmarks/first_look.py draw POOL CLONES DIR   # check them, and write the blind sheets
    python benchmarks/first_look.py rate [LABELS]          # the figures, from the labels

POOL has one `owner/name` a line, in an order that is fixed before any run. CLONES has a git clone
of each as `owner+name`; those that are absent are passed over. They are checked in that order until
the sample is large enough, so that no result decides which ones count.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from trees import HERE, export, language_of, read_labels

Finding = dict[str, Any]
SEED = 0
# Above what is wanted, 80 and 25, since the findings that are labelled `repeat` drop out.
ENOUGH, ENOUGH_IN_A_LANGUAGE = 90, 28
MOST_OF_A_RULE = 4  # in one repository, so that no single habit makes the figure
MEDIUM_FINDINGS, MEDIUM_IN_EVERY = 30, 3  # every third repository is also checked at medium


def check(tree: Path, level: str) -> list[Finding]:
    report = tree.with_name(f"{tree.name}.json")
    if not report.exists():
        command = ["lintlife", "check", "--min-confidence", level, "--output-format", "json"]
        run = subprocess.run(command, cwd=tree, stdout=subprocess.PIPE, check=False)
        if not run.stdout:
            sys.exit(f"{tree.name}: lintlife ended with {run.returncode}, and no report")
        report.write_bytes(run.stdout)
    findings = json.loads(report.read_text())["findings"]
    return [{**f, **f["location"], "project": tree.name} for f in findings]


def thinned(findings: list[Finding]) -> list[Finding]:
    """One finding for each cause, as the text report has them, and few of any rule."""
    shuffled = random.Random(SEED).sample(findings, len(findings))
    by_cause = {f["cause"] or f["fingerprint"]: f for f in shuffled}
    by_rule = defaultdict[str, list[Finding]](list)
    for finding in by_cause.values():
        by_rule[finding["rule"]].append(finding)
    return [finding for group in by_rule.values() for finding in group[:MOST_OF_A_RULE]]


def is_enough(sample: list[Finding]) -> bool:
    languages = Counter(map(language_of, sample))
    return (
        len(sample) >= ENOUGH
        and len(languages) == 2
        and min(languages.values()) >= ENOUGH_IN_A_LANGUAGE
    )


def draw(pool: Path, clones: Path, folder: Path) -> int:
    names = [name.replace("/", "+") for name in pool.read_text().split()]
    high: list[Finding] = []
    medium: list[Finding] = []
    folder.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(name for name in names if (clones / name).exists()):
        commit = export(clones / name, "HEAD", folder / name)
        found = check(folder / name, "high" if number % MEDIUM_IN_EVERY else "medium")
        shown = [f for f in found if f["confidence"] == "high"]
        high += thinned(shown)
        medium += thinned([f for f in found if f["confidence"] == "medium"])
        print(name, commit[:12], len(shown), sep="\t", flush=True)
        if is_enough(high):
            write_sheets(high + random.Random(SEED).sample(medium, MEDIUM_FINDINGS), folder)
            return 0
    print(f"the pool ran out at {dict(Counter(map(language_of, high)))}", file=sys.stderr)
    return 1


def write_sheets(sample: list[Finding], folder: Path) -> None:
    """A sheet for each repository, with nothing that tells a finding's level, and the key."""
    sample.sort(key=lambda f: (f["project"], f["path"], f["line"]))
    (folder / "sheets").mkdir(exist_ok=True)
    sheets = defaultdict[str, list[str]](list)
    for number, f in enumerate(sample):
        sheets[f["project"]] += [
            f"## {number}: {f['message']}",
            f"{f['path']}:{f['line']}: {f['label']}",
            *(f"{s['location']['path']}:{s['location']['line']}: {s['label']}" for s in f["trail"]),
        ]
    for name, lines in sheets.items():
        (folder / "sheets" / f"{name}.md").write_text("\n".join(lines) + "\n")
    with (folder / "key.tsv").open("w") as file:
        columns = ["project", "path", "line", "rule", "confidence"]
        key = csv.DictWriter(file, columns, extrasaction="ignore", dialect="excel-tab")
        key.writeheader()
        key.writerows(sample)


def rate(labels: Path) -> int:
    groups = defaultdict[tuple[str, str], Counter[str]](Counter)
    for label in read_labels(labels):
        for group in (" all", f" in {language_of(label)}", label["rule"]):
            groups[label["confidence"], group][label["verdict"]] += 1
    for (level, group), verdicts in sorted(groups.items()):
        judged = verdicts.total() - verdicts["repeat"]
        share = verdicts["real"] / (judged or 1)
        rest = ", ".join(f"{n} {name}" for name, n in sorted(verdicts.items()) if name != "real")
        print(f"{level:7}{group:29}{verdicts['real']:4} of {judged:3} real {share:4.0%}  {rest}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    drawing = commands.add_parser("draw")
    for name in ("pool", "clones", "folder"):
        drawing.add_argument(name, type=lambda text: Path(text).resolve())
    rating = commands.add_parser("rate")
    rating.add_argument("labels", type=Path, nargs="?", default=HERE / "first-look" / "labels.tsv")
    options = parser.parse_args()
    if options.command == "draw":
        return draw(options.pool, options.clones, options.folder)
    return rate(options.labels)


if __name__ == "__main__":
    sys.exit(main())
