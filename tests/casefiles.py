"""Reads tests/cases/<rule>.cases.

`=== title` starts a case and `--- path` a file in it; without one, the case is a single file.
A line that ends in `HAZARD` must be touched by a default finding of the rule, and one that ends in
`LOW` by a finding of low confidence. A default finding that touches no marked line is an error.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from lintlife.engine.registry import all_rules

FOLDER = Path(__file__).parent / "cases"
MARKER = re.compile(r"[ \t]*(?:#|//) (HAZARD|LOW)$", re.MULTILINE)


@dataclass(frozen=True)
class Case:
    rule: str
    title: str
    marked: dict[str, str]

    @property
    def language(self):
        return all_rules()[self.rule].language

    @property
    def files(self):
        return {name: MARKER.sub("", text).encode() for name, text in self.marked.items()}

    def lines_marked(self, marker):
        return {
            (name, text.count("\n", 0, match.start()) + 1)
            for name, text in self.marked.items()
            for match in MARKER.finditer(text)
            if match[1] == marker
        }

    def __str__(self):
        return f"{self.rule}: {self.title}"


def load():
    for path in sorted(FOLDER.glob("*.cases")):
        _, *sections = re.split(
            r"^=== (.*)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE
        )
        default = "main.py" if all_rules()[path.stem].language == "python" else "main.cc"
        for title, body in zip(sections[::2], sections[1::2], strict=True):
            first, *rest = re.split(r"^--- (.*)\n", body, flags=re.MULTILINE)
            files = dict(zip(rest[::2], rest[1::2], strict=True))
            yield Case(path.stem, title, {default: first, **files} if first.strip() else files)


CASES = list(load())
