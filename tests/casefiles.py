"""Reads tests/cases/<rule>.cases.

`=== title` starts a case and `--- path` a file in it; without one, the case is a single file.

A case announces all that a run at low confidence reports, for every rule. It does so in a comment
that ends a line (`# HIGH`, `// LOW, TRAIL`) or stands inside it (`/* HIGH */`), which is taken
out before the file is checked:

    HIGH, MEDIUM, LOW   the primary location of one finding, of that confidence, starts here
    UNCHECKED           this site is not checked; a whole file is marked on its first line
    SKIPPED             on its first line: this file is skipped by design
    TRAIL               a step of a finding's trail starts here; the only optional marker

A marker speaks of the file's rule unless it names another: `# MEDIUM del-takes-lock`. Words in
quotes come last, and must stand in a step's label or else in what is said of the line (message,
label, help, missing evidence, cause, remedy): `# LOW "in test code"`, `# TRAIL "for each request"`.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lintlife.engine.registry import all_rules

FOLDER = Path(__file__).parent / "cases"
_ONE = r'(HIGH|MEDIUM|LOW|UNCHECKED|SKIPPED|TRAIL)(?: ([a-z][a-z-]*))?(?: "([^"\n]*)")?'
_LIST = f"{_ONE}(?:, {_ONE})*"
MARKERS = re.compile(rf"[ \t]*(?:(?:#|//) {_LIST}$|/\* {_LIST} \*/)", re.MULTILINE)


class Mark(NamedTuple):
    path: str
    line: int
    kind: str
    rule: str
    words: str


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
        return {name: MARKERS.sub("", text).encode() for name, text in self.marked.items()}

    @property
    def marks(self):
        return [
            Mark(name, text.count("\n", 0, comment.start()) + 1, kind, rule or self.rule, words)
            for name, text in self.marked.items()
            for comment in MARKERS.finditer(text)
            for kind, rule, words in re.findall(_ONE, comment[0])
        ]

    @property
    def is_hazardous(self):
        """Whether its own rule reports it from medium confidence."""
        return any(m.kind in ("HIGH", "MEDIUM") and m.rule == self.rule for m in self.marks)

    def __str__(self):
        return f"{self.rule}: {self.title}"


def parse(rule, text):
    _, *sections = re.split(r"^=== (.*)\n", text, flags=re.MULTILINE)
    default = "main.py" if all_rules()[rule].language == "python" else "main.cc"
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        first, *rest = re.split(r"^--- (.*)\n", body, flags=re.MULTILINE)
        files = dict(zip(rest[::2], rest[1::2], strict=True))
        yield Case(rule, title, {default: first, **files} if first.strip() else files)


CASES = [
    case
    for path in sorted(FOLDER.glob("*.cases"))
    for case in parse(path.stem, path.read_text(encoding="utf-8"))
]
