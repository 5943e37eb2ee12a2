"""The links of a finding, what each rests on, and the confidence that follows from them.

A hazard has a mechanism, whose links are seen, declared or guessed, and may have a proof: something
in the function, its class or their callees that shows the harm without a word about callers.

    class Pool:
        def __init__(self):
            atexit.register(self.close)  # the mechanism: medium, since there may be only one pool
        def __del__(self): ...           # the proof: high, since this can never run in time

Anything that speaks against a hazard, or an unknown link, makes it low whatever its proof.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

from lintlife.core.finding import Confidence, Location, Proof


class Site(Protocol):
    """A piece of syntax. Positions are costly, so they are computed only for findings."""

    def locate(self) -> Location:
        """Where it is, with an absolute path."""

    def symbol(self) -> str:
        """The function or class that encloses it."""

    def normalized(self) -> str:
        """Its text, independent of layout. Baselines store a digest of this and of the symbol."""


class Basis(Enum):
    SEEN = auto()  # in the source
    DECLARED = auto()  # in the facts
    GUESSED = auto()  # from a name or a convention


class Step(NamedTuple):
    site: Site
    label: str
    basis: Basis = Basis.SEEN


Trail = tuple[Step, ...]


@dataclass(frozen=True)
class Harm:
    """How a mechanism does its harm here, or else what is unknown or speaks against it."""

    steps: Trail = ()
    missing: str = ""

    @staticmethod
    def shown(*steps: Step) -> "Harm":
        """With no steps, the mechanism is itself the harm: a crash on a feasible path."""
        return Harm(steps)

    @staticmethod
    def unseen(missing: str, *against: Step) -> "Harm":
        """`missing` completes the sentence "Low confidence, because ..."."""
        return Harm(against, missing)

    def __bool__(self) -> bool:
        return not self.missing

    def __and__(self, other: "Harm") -> "Harm":
        """Harm that needs both."""
        if self and other:
            return Harm(self.steps + other.steps)
        return other if self else self


def weigh(mechanism: Sequence[Step], harm: Harm, proof: Proof | None) -> tuple[Confidence, str]:
    """A finding's confidence and, if it is low, the reason."""
    if not harm:
        return Confidence.LOW, harm.missing
    guesses = sum(link.basis is Basis.GUESSED for link in (*mechanism, *harm.steps))
    if guesses > 1:
        return Confidence.LOW, "more than one link rests on a name or a convention"
    is_proved = proof is Proof.KNOWN_SHAPE or (proof is not None and not guesses)
    return Confidence.HIGH if is_proved else Confidence.MEDIUM, ""
