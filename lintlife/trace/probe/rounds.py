"""Compares the rounds of one loop or test suite, and tells what piles up as soon as it is known."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from time import monotonic
from typing import Literal

from .census import Addresses, Census, standstill
from .links import spelled
from .piles import Shares, Survey, Suspect
from .records import Place, Series, tell

_numbers = count()
_with_queues: list["Rounds"] = []


class Rounds:
    def __init__(self, loop: Place, unit: Literal["turn", "run"]) -> None:
        self.stores: dict[str, list[Place]] = {}
        self.censuses = [Census.blank(), Census.blank()]  # always two, or they would grow too
        self._series = Series(
            loop=loop, unit=unit, rounds=0, is_compared=False, seconds=0, piles=[]
        )
        self._number, self._start = next(_numbers), monotonic()
        self._old = Addresses([])
        self._shares: Shares = {}
        self._confirmed: list[Suspect] = []

    def count(
        self, turn: int, surveys: bool, is_late: bool = False, least: int = 1
    ) -> list[Suspect]:
        start = monotonic()
        # Too short an interval would pass for one in which a pile has stopped growing.
        former = [c for c in self.censuses if c.turn <= min(turn * 0.9, turn - least)][-1]
        earlier = {k: tuple(p for p in h if p[0] <= former.turn) for k, h in self._shares.items()}
        is_late = is_late and former.intervals > 0
        if is_late and not (former.containers.grown or former.types.grown):
            self._confirmed = []
            return []
        with standstill():
            objects = gc.get_objects()
            census = former.after(turn, objects, is_late)
            if not census.intervals:
                self._old = Addresses(objects)
            survey = Survey(census, self._old, earlier)
            found = list(survey.suspects(objects)) if surveys else []
            self._shares = survey.shares
            del objects, survey
            spelled.cache_clear()
        self.censuses = [former, census]
        self._confirmed = [replace(s, container=None, slots=[]) for s in found if s.is_confirmed]
        if any(suspect.is_queue for suspect in self._confirmed) and self not in _with_queues:
            _with_queues.append(self)
        self._start += monotonic() - start
        return found

    def tell(self, rounds: int, is_compared: bool) -> None:
        for suspect in self._confirmed:
            suspect.pile["store"] = suspect.pile["store"] or self.stores.get(suspect.key, [])
        piles = [suspect.pile for suspect in self._confirmed if is_compared]
        self._series["seconds"] = monotonic() - self._start
        self._series.update({"rounds": rounds, "is_compared": is_compared, "piles": piles})
        tell("series", self._number, self._series)


def excuse_backlogs(all_rounds: Sequence[Rounds] = _with_queues) -> None:
    """A queue that is empty by the end was only behind."""
    if not all_rounds:
        return
    with standstill():
        census = Census.blank().after(0, gc.get_objects())
    left = census.containers.by_key() | census.types.by_key()
    for rounds in all_rounds:
        for suspect in rounds._confirmed:
            (_, first), *_, (_, last) = suspect.history
            if suspect.is_queue and left.get(suspect.address, 0) <= (first + last) / 2:
                suspect.pile["doubt"] = "it is a queue, and was worked off by the end"
        tell("series", rounds._number, rounds._series)
