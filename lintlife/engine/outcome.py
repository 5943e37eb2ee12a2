"""What checking one file produced, as plain data."""

from dataclasses import astuple, dataclass, field
from typing import Any

from lintlife.core.finding import Confidence, Effect, Finding, Location, NotChecked, TrailStep


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    internal_errors: list[str] = field(default_factory=list)
    # Each question about the project, then a digest of its answer. None if it must not be cached.
    dependencies: list[list[str]] | None = None

    def to_json(self) -> list[Any]:
        rows = [astuple(f) for f in self.findings], [astuple(gap) for gap in self.not_checked]
        return [*rows, self.dependencies]

    @staticmethod
    def from_json(data: list[Any]) -> "Outcome":
        findings, gaps, dependencies = data
        return Outcome(
            [_finding(row) for row in findings],
            [NotChecked(*row) for row in gaps],
            [],
            dependencies,
        )


def _finding(row: list[Any]) -> Finding:
    rule, message, location, label, trail, remedy, confidence, symbol, fingerprint = row[:9]
    effect, missing_evidence, merged = row[9:12]
    steps = tuple(TrailStep(Location(*place), text) for place, text in trail)
    return Finding(
        rule,
        message,
        Location(*location),
        label,
        steps,
        remedy,
        Confidence(confidence),
        symbol,
        fingerprint,
        effect and Effect(effect),
        missing_evidence,
        tuple(map(tuple, merged)),
    )
