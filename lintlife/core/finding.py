"""What a run returns. These types are public, and plain enough to cross processes."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

ALSO_HERE = "the same happens here"  # labels a further site of one cause


class Confidence(StrEnum):
    """High if the code itself proves the harm, medium if that depends on use, else low."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return list(Confidence).index(self)

    def at_most(self, ceiling: "Confidence") -> "Confidence":
        return self if self.rank <= ceiling.rank else ceiling


class Proof(StrEnum):
    """What shows a hazard's harm in the code itself, whoever calls it."""

    DEFEATED_CLEAN_UP = "defeated-clean-up"  # a destructor, finalizer or weak entry cannot work
    GROWTH = "growth"  # it grows by itself
    BROKEN_CONTRACT = "broken-contract"  # a documented one, on a path of success or bad input
    KNOWN_SHAPE = "known-shape"  # one of the five that lintlife was made for


class Effect(StrEnum):
    """What a user sees happen."""

    LEAK = "leak"
    CRASH = "crash"
    HANG = "hang"
    WRONG_RESULT = "wrong-result"


@dataclass(frozen=True, order=True)
class Location:
    """A stretch of source. Lines and columns count characters from 1; `end_column` is exclusive.

    `path` has forward slashes and is relative to the project root, or absolute outside it.
    """

    path: str
    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class TrailStep:
    """One link in the mechanism of a finding."""

    location: Location
    label: str


@dataclass(frozen=True)
class Finding:
    """A hazard. `symbol` encloses it; `fingerprint` survives moved lines and reformatting.

    `missing_evidence` says why a finding's confidence is low. `merged` has the symbol and the
    fingerprint of each further site in the trail that has the same cause. An `advisory`
    finding is a warning, which does not fail the run. A high finding has a `proof`. Findings
    with the same `cause`, if it is not empty, go back to one faulty line and have one fix.
    A `minor` one is a cycle in which nothing is seen to be at stake.
    """

    rule: str
    message: str
    location: Location
    label: str
    trail: tuple[TrailStep, ...]
    help: str
    confidence: Confidence
    symbol: str
    fingerprint: str
    effect: Effect | None = None
    missing_evidence: str = ""
    merged: tuple[tuple[str, str], ...] = ()
    advisory: bool = False
    proof: Proof | None = None
    cause: str = ""
    minor: bool = False

    @property
    def locations(self) -> tuple[Location, ...]:
        """The primary location, then those of the trail."""
        return (self.location, *(step.location for step in self.trail))


@dataclass(frozen=True)
class NotChecked:
    """A file, or one site in it, that could not be judged. No `rule` means every rule."""

    path: str
    line: int | None
    cause: str
    remedy: str
    rule: str | None = None


@dataclass(frozen=True, order=True)
class Skipped:
    """A file or folder that some or all rules pass over by design. It fails no run."""

    path: str
    reason: str


@dataclass(frozen=True)
class Result:
    """Everything that a run found. Findings are sorted by place, the minor ones last."""

    root: Path
    findings: tuple[Finding, ...]
    not_checked: tuple[NotChecked, ...]
    files: int
    below_confidence: int
    suppressed: int
    baselined: int
    stale_baseline_entries: int
    warnings: tuple[str, ...]
    internal_errors: tuple[str, ...]
    skipped: tuple[Skipped, ...] = ()
    unchanged: int = 0  # findings that only `changed_since` hides
    hidden_medium: int = 0  # of those below the confidence; the others are low
    is_exhaustive: bool = True  # if not, `below_confidence` counts only those that the run met
