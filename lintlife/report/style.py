"""Text that is safe to show, and colour."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from lintlife.core.finding import Confidence, Finding

_LEVELS = {Confidence.HIGH: "error", Confidence.MEDIUM: "warning", Confidence.LOW: "note"}
_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36", "frame": "1;34", "bold": "1"}
# Controls, line separators, direction overrides, and the bytes of an undecodable file name.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def level(finding: Finding) -> str:
    """What cannot fail the run is no error."""
    name = _LEVELS[finding.confidence]
    return "warning" if finding.advisory and name == "error" else name


def doubt(finding: Finding) -> str:
    """Why its confidence is low, if it is."""
    return finding.missing_evidence and f"low confidence, because {finding.missing_evidence}"


def in_one_line(finding: Finding) -> str:
    return printable(f"{finding.message} ({why})" if (why := doubt(finding)) else finding.message)


def printable(text: str) -> str:
    """One line that cannot restyle a terminal, or be taken for a CI runner's command."""
    text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return text.replace("##[", "##\\[").replace("##vso[", "##vso\\[")


def shown_path(root: Path, path: str) -> str:
    """Relative to the working directory, unless it lies outside the project."""
    try:
        shown = path if os.path.isabs(path) else os.path.relpath(root / path)
    except ValueError:  # on another drive
        shown = str(root / path)
    shown = printable(shown)
    return f".{os.sep}{shown}" if shown.lstrip().startswith("::") else shown


def plural(count: int, noun: str) -> str:
    if count != 1:
        noun = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count} {noun}"


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Those that one fix mends stand together, the surest first."""
    groups: dict[object, list[Finding]] = {}
    for number, finding in enumerate(findings):
        groups.setdefault(finding.cause or number, []).append(finding)
    return [sorted(g, key=lambda f: (f.advisory, -f.confidence.rank)) for g in groups.values()]


def with_unique_fingerprints(findings: Iterable[Finding]) -> Iterator[tuple[Finding, str]]:
    """Services merge equal fingerprints, so twins are numbered."""
    seen: Counter[str] = Counter()
    for finding in findings:
        seen[finding.fingerprint] += 1
        yield finding, f"{finding.fingerprint}:{seen[finding.fingerprint]}"


@dataclass(frozen=True)
class Paint:
    enabled: bool = False

    @staticmethod
    def for_stream(stream: TextIO) -> "Paint":
        if os.environ.get("NO_COLOR"):
            return Paint()
        on_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        return Paint(on_terminal or bool(os.environ.get("FORCE_COLOR")))

    def __call__(self, text: str, role: str) -> str:
        return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if self.enabled and text else text
