"""Answers that depend on one another in a circle, as a loop's variables do."""

import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Q = TypeVar("Q", bound=Hashable)
A = TypeVar("A")


class Circles:
    """Only the question by which a circle is entered gets a whole answer, so only that is kept.

    To keep the others would let a finding depend on which rule, or which function, asked first.
    """

    def __init__(self) -> None:
        # Each open question, with the earliest open one that it rests on, and its answer so far.
        self._open: dict[Hashable, tuple[int, Any]] = {}
        self._earliest = sys.maxsize

    def answer(self, question: Q, work_out: Callable[[], A], kept: dict[Q, A], meanwhile: A) -> A:
        """`kept` is the caller's memo, which lacks the question. A circle sees `meanwhile`."""
        key = id(kept), question
        if key in self._open:
            earliest, meanwhile = self._open[key]
            self._earliest = min(self._earliest, earliest)
            return meanwhile
        number, outer = len(self._open), self._earliest
        self._open[key], self._earliest = (number, meanwhile), sys.maxsize
        found = work_out()
        if self._earliest < number:
            self._open[key] = self._earliest, found
            self._earliest = min(outer, self._earliest)
            return found
        while len(self._open) > number:
            self._open.popitem()
        kept[question], self._earliest = found, outer
        return found
