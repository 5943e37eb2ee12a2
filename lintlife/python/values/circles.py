"""Answers that depend on one another in a circle, as a loop's variables do."""

import sys
from collections.abc import Callable, Hashable
from typing import TypeVar

from lintlife.python.values.kinds import Values

K = TypeVar("K", bound=Hashable)


class Circles:
    """Only the question by which a circle is entered gets a whole answer, so only that is kept.

    To keep the others would let a finding depend on which rule, or which function, asked first.
    """

    def __init__(self) -> None:
        # Each open question, with the earliest open one that it rests on, and its answer so far.
        self._open: dict[Hashable, tuple[int, Values]] = {}
        self._earliest = sys.maxsize

    def answer(self, question: K, work_out: Callable[[], Values], kept: dict[K, Values]) -> Values:
        if question in self._open:
            earliest, values = self._open[question]
            self._earliest = min(self._earliest, earliest)
            return values
        number, outer = len(self._open), self._earliest
        self._open[question], self._earliest = (number, ()), sys.maxsize
        values = work_out()
        if self._earliest < number:
            self._open[question] = self._earliest, values
            self._earliest = min(outer, self._earliest)
            return values
        while len(self._open) > number:
            self._open.popitem()
        kept[question], self._earliest = values, outer
        return values
