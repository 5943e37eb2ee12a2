"""A memo for questions whose answers are sets, and may depend on one another in a circle."""

from collections.abc import Callable, Hashable, Set
from typing import Generic, TypeVar

Q = TypeVar("Q", bound=Hashable)
T = TypeVar("T")
_DEEPEST = 25  # questions inside questions; further ones wait, so that the stack stays short


class Fixpoint(Generic[Q, T]):
    """Inside a circle an answer may be partial. Whoever read it is asked again when it grows."""

    def __init__(self, compute: Callable[[Q], Set[T]], kept: int) -> None:
        """It forgets an answer some time after `kept` others have been asked for."""
        self._compute = compute
        self._final: dict[Q, frozenset[T]] = {}
        self._older: dict[Q, frozenset[T]] = {}
        self._circular: dict[Q, frozenset[T]] = {}  # too costly ever to forget
        self._kept = kept
        self._partial: dict[Q, frozenset[T]] = {}
        self._readers: dict[Q, set[Q]] = {}  # of partial answers
        self._partial_reads = 0
        self._asking: list[Q] = []
        self._waiting: dict[Q, None] = {}
        self._distinct: dict[frozenset[T], frozenset[T]] = {}  # equal answers are stored once

    def ask(self, question: Q) -> frozenset[T]:
        if (answer := self._final.get(question)) is not None:
            return answer
        if len(self._final) > self._kept and not self._asking:
            self._older, self._final, self._distinct = self._final, {}, {}
        if (answer := self._older.get(question, self._circular.get(question))) is not None:
            self._final[question] = answer
            return answer
        if question not in self._partial:
            self._partial[question] = frozenset()
            if len(self._asking) >= _DEEPEST:
                self._waiting[question] = None
            else:
                reads = self._partial_reads
                self._update(question)
                if reads == self._partial_reads:
                    answer = self._final[question] = self._partial.pop(question)
                    return answer
            if not self._asking:
                self._settle()
                return self._final[question]
        self._partial_reads += 1
        self._readers.setdefault(question, set()).add(self._asking[-1])
        return self._partial[question]

    def _settle(self) -> None:
        while self._waiting:
            self._update(self._waiting.popitem()[0])
        self._final |= self._partial
        self._circular |= self._partial
        self._partial.clear()
        self._readers.clear()

    def _update(self, question: Q) -> None:
        self._asking.append(question)
        try:
            found = self._compute(question)
        finally:
            self._asking.pop()
        if not found <= (known := self._partial[question]):
            grown = known.union(found)
            self._partial[question] = self._distinct.setdefault(grown, grown)
            if question in self._readers:
                self._waiting |= dict.fromkeys(self._readers.pop(question))
