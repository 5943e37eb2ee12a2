"""Decides after which turns of a loop to take a census.

Each comes after twice as many turns as the one before. A few are needed for any verdict; the others
are left out where they would cost much beside the program's own work.
"""

import os
import sys
from collections.abc import Iterator
from itertools import chain, compress, repeat
from operator import length_hint
from os import getpid
from time import process_time
from types import SimpleNamespace
from typing import Any

from .records import CLAIM_VARIABLE, FEWEST_TURNS, Place, frames, guarded
from .rounds import Rounds
from .threads import report_idle
from .watchpoint import Watchpoint

_SIZED = (range, list, tuple, dict, set, str)
_SECONDS_A_BLOCK = 2e-7  # of a first census, roughly
_FREE_SECONDS, _SHARE = 0.15, 0.1  # what censuses may cost, unless they are needed
_MOST_ENTRIES = 8  # a loop that is entered again and again is no outer one
_MOST_WATCHES = 2  # of one holder
_INERT: dict[str, object] = {"enter": int, "turn": int, "leave": int, "over": iter}
_INERT |= {"compress": compress, "ticks": range(1, sys.maxsize)}
_spent = [0.0]
_looping: set[int] = set()  # the frames whose loops are being counted
os.register_at_fork(after_in_child=_looping.clear)


class Loop:
    """A constant in the script's code, which draws one of its `ticks` for each turn."""

    compress = compress

    def __init__(self, at: Place) -> None:
        self._at, self._depth, self._entries = at, 0, 0
        self._is_busy = False
        self._rounds: Rounds | None = None
        self._watchpoint: Watchpoint | None = None
        self._process = self._turns = self._watch_end = 0
        self._wind()

    def _wind(self) -> None:
        """Between two marks a turn runs no Python code of ours. After an error, none at all."""
        self._stretch: Iterator[bool] = repeat(True, 0)
        self.ticks = chain(chain.from_iterable(iter(self._next_stretch, None)), repeat(True))
        self.turn = self.ticks.__next__

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that is pickled by value arrives with calls that do nothing."""
        return SimpleNamespace, (), _INERT

    @guarded
    def enter(self) -> None:
        if self._process != getpid():
            self._process, self._depth, self._entries = getpid(), 0, 0
        if not self._depth:
            running = list(map(id, frames(sys._getframe())))
            self._frame, self._entries = running[0], self._entries + 1
            if self._entries > _MOST_ENTRIES or not _looping.isdisjoint(running):
                vars(self).update(_INERT)  # an inner loop, which must cost next to nothing
                return
            os.environ[CLAIM_VARIABLE] = "1"
            self._rounds, self._turns, self._planned, self._mark = Rounds(self._at, "turn"), 0, 0, 1
            self._watches: list[str] = []
            self._cost = sys.getallocatedblocks() * _SECONDS_A_BLOCK
            self._wind()
        self._depth += 1

    def over(self, iterable: Any) -> Any:
        if self._rounds and not self._turns and any(type(iterable) is kind for kind in _SIZED):
            self._planned = len(iterable[: sys.maxsize] if type(iterable) is range else iterable)
        return iterable

    @guarded
    def leave(self) -> None:
        self._depth -= 1
        rounds = self._rounds
        if self._depth or not rounds or self._process != getpid():
            return
        self._rounds, turns = None, self._turns - length_hint(self._stretch)
        _looping.discard(self._frame)
        self._lift(rounds)
        if is_compared := turns >= FEWEST_TURNS and rounds.censuses[-1].intervals > 0:
            # Unless all turns were taken, the last may have ended before its work.
            rounds.count(turns, True, is_late=True, least=1 if turns == self._planned else 2)
        rounds.tell(turns, is_compared)
        report_idle()

    def _next_stretch(self) -> Iterator[bool]:
        """Called as a turn starts; says how many may start before the next call."""
        turns = 1 if self._is_busy else sys.maxsize  # several threads may run one loop
        if self._rounds and self._process == getpid() and not self._is_busy:
            self._is_busy = True
            try:
                turns = self._at_turn(self._rounds, self._turns) or sys.maxsize
            finally:
                self._is_busy = False
        self._turns += turns
        self._stretch = repeat(True, turns)
        return self._stretch

    @guarded
    def _at_turn(self, rounds: Rounds, done: int) -> int:
        if 0 < self._planned < FEWEST_TURNS:  # the loops within it count instead
            return sys.maxsize
        _looping.add(self._frame)
        if self._watchpoint and self._watchpoint.is_pending() and done < self._watch_end:
            return 1
        self._lift(rounds)
        if done >= self._mark:
            self._mark = self._after(done)
            if self._is_due(done):
                self._measure(rounds, done)
        return 1 if self._watchpoint else self._mark - done

    def _needed(self) -> set[int]:
        """The last is late, so that a pile which levels off is seen to."""
        planned = self._planned
        return {planned // 4, planned // 2, planned * 7 // 8} if planned else {1, 2, 4}

    def _after(self, done: int) -> int:
        if done >= self._planned:
            return done * 2
        marks = {self._planned >> shift for shift in range(64)} | self._needed()
        return min(mark for mark in marks if mark > done)

    def _is_due(self, done: int) -> bool:
        is_cheap = _spent[0] + self._cost < _FREE_SECONDS + process_time() * _SHARE
        return is_cheap or done in self._needed()

    def _measure(self, rounds: Rounds, done: int) -> None:
        start, is_compared = process_time(), rounds.censuses[-1].intervals > 0
        suspects = rounds.count(done, is_compared, is_late=done > self._planned / 2 > 0)
        rounds.tell(done, is_compared and done >= FEWEST_TURNS)
        self._cost = process_time() - start
        _spent[0] += self._cost
        unseen = [s for s in suspects if not (s.is_native and s.pile["doubt"])]
        unseen = [
            s
            for s in unseen
            if s.key not in rounds.stores and self._watches.count(s.key) < _MOST_WATCHES
        ]
        if unseen and not sys.gettrace():
            self._watches += [suspect.key for suspect in unseen]
            period = max(1 / suspect.pile["growth"] for suspect in unseen)
            self._watch_end = min(done + 2 + round(period), self._mark)
            self._watchpoint = Watchpoint(unseen, frames(sys._getframe())[:1])

    def _lift(self, rounds: Rounds) -> None:
        if self._watchpoint:
            rounds.stores.update(self._watchpoint.lift())
            self._watchpoint = None
            rounds.tell(self._turns, self._turns >= FEWEST_TURNS)
