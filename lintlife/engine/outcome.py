"""What checking one file produced, as plain data."""

from dataclasses import astuple, dataclass, field, replace
from typing import Any

from lintlife.core.finding import (
    Confidence,
    Effect,
    Finding,
    Location,
    NotChecked,
    Proof,
    TrailStep,
)
from lintlife.project.answers import Derivation, Grounds, Question


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    internal_errors: list[str] = field(default_factory=list)
    grounds: Grounds | None = None  # None if it must not be cached
    derivations: dict[Question, Derivation] = field(default_factory=dict)  # new ones, of a worker

    def to_rows(self) -> tuple[Any, ...]:
        return _plain((tuple(map(astuple, self.findings)), tuple(map(astuple, self.not_checked))))

    @staticmethod
    def from_rows(rows: tuple[Any, ...]) -> "Outcome":
        findings, gaps = rows
        return Outcome([_finding(*row) for row in findings], [NotChecked(*row) for row in gaps])


def _plain(row: tuple[Any, ...]) -> tuple[Any, ...]:
    """With enumerations as strings."""
    return tuple(
        _plain(item) if isinstance(item, tuple) else str(item) if isinstance(item, str) else item
        for item in row
    )


def _finding(rule: str, message: str, at: Any, label: str, trail: Any, *rest: Any) -> Finding:
    steps = tuple(TrailStep(Location(*place), text) for place, text in trail)
    raw = Finding(rule, message, Location(*at), label, steps, *rest)
    return replace(
        raw,
        confidence=Confidence(raw.confidence),
        effect=raw.effect and Effect(raw.effect),
        proof=raw.proof and Proof(raw.proof),
    )
