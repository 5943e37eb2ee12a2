"""The integers that a value may be."""

from __future__ import annotations

from typing import NamedTuple

_FAR = 2**70


class Range(NamedTuple):
    """A null pointer is 0."""

    low: int = -_FAR
    high: int = _FAR
    gap: int | None = None  # one that it is not

    def has(self, number: int) -> bool:
        return self.low <= number <= self.high and number != self.gap

    @property
    def only(self) -> int | None:
        return self.low if self.low == self.high else None

    def is_failure_of(self, results: Range) -> bool:
        """By convention: a negative result, or else zero where none is negative."""
        return self.high < 0 or (self.only == 0 and results.low >= 0)

    def meet(self, other: Range) -> Range | None:
        low, high = max(self.low, other.low), min(self.high, other.high)
        gaps = [gap for gap in (self.gap, other.gap) if gap is not None]
        for gap in gaps * 2:
            low, high = low + (low == gap), high - (high == gap)
        inside = [gap for gap in gaps if low < gap < high]
        return Range(low, high, min(inside, key=abs, default=None)) if low <= high else None

    def join(self, other: Range) -> Range:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Range(low, high, 0 if low < 0 < high and not (self.has(0) or other.has(0)) else None)


NEGATED = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


def where(sign: str, number: int) -> Range:
    """The values `x` for which `x sign number` holds."""
    return {
        "==": Range(number, number),
        "!=": Range(gap=number),
        "<": Range(high=number - 1),
        "<=": Range(high=number),
        ">": Range(low=number + 1),
        ">=": Range(low=number),
    }[sign]


ANY, NULL, TRUE = Range(), Range(0, 0), Range(gap=0)
POINTER, NOT_NULL = Range(low=0), Range(low=1)
