"""What checking one file produced, as plain data."""

from collections.abc import Collection, Iterable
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

# The sites of one cause in one file, the surest first. Those that pass the filters are merged.
Group = tuple[Finding, ...]


@dataclass
class Outcome:
    groups: list[Group] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    internal_errors: list[str] = field(default_factory=list)
    candidates: tuple[str, ...] = ()  # the rules that had one
    grounds: Grounds | None = None  # None if it must not be cached
    derivations: dict[Question, Derivation] = field(default_factory=dict)  # new ones, of a worker
    has_timed_out: bool = False

    @property
    def sites(self) -> list[Finding]:
        return [site for group in self.groups for site in group]

    def of_rules(self, names: Collection[str]) -> "Outcome":
        """As if no others had run. Only a file with a candidate can be not checked."""
        candidates = tuple(name for name in self.candidates if name in names)
        return Outcome(
            [group for group in self.groups if group[0].rule in names],
            [g for g in self.not_checked if (g.rule in names if g.rule else candidates)],
            self.internal_errors,
            candidates,
        )

    @staticmethod
    def joined(parts: Iterable["Outcome"]) -> "Outcome":
        whole = Outcome()
        for part in parts:
            whole.groups += part.groups
            whole.not_checked += part.not_checked
            whole.internal_errors += (
                e for e in part.internal_errors if e not in whole.internal_errors
            )
        return whole

    def to_rows(self) -> tuple[Any, ...]:
        groups = tuple(tuple(map(astuple, group)) for group in self.groups)
        return _plain((groups, tuple(map(astuple, self.not_checked)), self.candidates))

    @staticmethod
    def from_rows(rows: tuple[Any, ...]) -> "Outcome":
        groups, gaps, candidates = rows
        return Outcome(
            [tuple(_finding(*row) for row in group) for group in groups],
            [NotChecked(*row) for row in gaps],
            candidates=candidates,
        )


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
