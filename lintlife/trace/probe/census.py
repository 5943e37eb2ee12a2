"""Counts what is alive, and compares that with the count before.

A census has the length of every container and the number of objects of every type. It keeps
addresses and no objects, and leaves the collector as it was, so nothing lives longer for it.
"""

import gc
import os
import sys
from array import array
from collections import Counter, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, islice, pairwise, repeat
from operator import gt
from threading import RLock
from time import sleep
from types import ModuleType
from typing import Any

History = tuple[tuple[int, int], ...]  # rounds, each with a number that was greater than before
CONTAINERS = (dict, list, set, deque, bytearray)
_INTERVALS = 3  # in which a pile must have grown
_SECONDS_A_BLOCK = 2e-6  # more than any look at the heap takes
_lock = RLock()
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


@contextmanager
def standstill() -> Iterator[None]:
    """Other threads wait, since one that is filling a tuple fails if we refer to that too."""
    with _lock:
        was_collecting, interval = gc.isenabled(), sys.getswitchinterval()
        try:
            if len(sys._current_frames()) > 1:
                sys.setswitchinterval(0.05 + sys.getallocatedblocks() * _SECONDS_A_BLOCK)
                sleep(0.01)  # lets a worker finish with the job whose result it has handed over
            if was_collecting:
                gc.collect()
            gc.disable()
            yield
        finally:
            sys.setswitchinterval(interval + 1e-9)  # it is rounded down to microseconds
            if was_collecting:
                gc.enable()


def length_of(kind: type) -> Callable[[Any], int] | None:
    """That of the built-in base, whatever a subclass overrides."""
    base = next((base for base in CONTAINERS if issubclass(kind, base)), None)
    return len if base is kind else base and base.__len__


def newest(container: Any, count: int, old: Container[int] | None = None) -> list[Sequence[Any]]:
    """Its last entries, each as a key and a value or as one item. A set needs the `old` ones."""
    kind = type(container)
    if issubclass(kind, dict):
        return list(islice(reversed(dict.items(container)), count))
    items: Iterable[Any] = ()
    if issubclass(kind, (list, deque)):
        items = (list if issubclass(kind, list) else deque).__reversed__(container)
    elif issubclass(kind, set) and old is not None:
        items = (o for o in set.__iter__(container) if id(o) not in old)
    return [(item,) for item in islice(items, count)]


def referents(objects: Iterable[Any]) -> list[Any]:
    """Not of modules: asking for those of `_asyncio` corrupts the first releases of 3.12."""
    return gc.get_referents(*[o for o in objects if not issubclass(type(o), ModuleType)])


class Snapshot:
    """The objects themselves, for the length of a standstill."""

    @classmethod
    def take(cls) -> "Snapshot":
        return cls(gc.get_objects())  # before it exists, or it would lead to everything

    def __init__(self, objects: list[Any]) -> None:
        self.objects = objects
        self.kinds = kinds = list(map(id, map(type, objects)))
        self.counts = Counter(kinds)
        self.types = dict(zip(kinds, map(type, objects), strict=True))
        lengths = {key: found for key, kind in self.types.items() if (found := length_of(kind))}
        # The collector lists neither a dictionary of plain values nor a buffer.
        plain = {
            id(o): o
            for o in referents(objects)
            if type(o) is bytearray or (type(o) is dict and not gc.is_tracked(o))
        }
        exact = {key for key, length in lengths.items() if length is len}
        self.containers = [*compress(objects, map(exact.__contains__, kinds)), *plain.values()]
        self.lengths = array("q", map(len, self.containers))
        derived = list(compress(objects, map((lengths.keys() - exact).__contains__, kinds)))
        self.containers += derived
        self.lengths.extend(lengths[id(type(o))](o) for o in derived)


class Census:
    def __init__(self, turn: int, snapshot: Snapshot, former: "Census | None") -> None:
        self.turn = turn
        self.intervals: int = former.intervals + 1 if former else 0
        self.containers = _Tally(turn, map(id, snapshot.containers), snapshot.lengths)
        self.types = _Tally(turn, snapshot.counts, array("q", snapshot.counts.values()))
        if former:
            self.containers.follow(former.containers)
            self.types.follow(former.types)

    def growing(self, tally: "_Tally") -> dict[int, History]:
        """Those that grew in each of the last intervals, and are not levelling off."""
        needed = min(self.intervals, _INTERVALS)
        return {key: h for key, h in tally.grown.items() if len(h) > needed and is_steady(h)}


class _Tally:
    def __init__(self, turn: int, keys: Iterable[int], numbers: Sequence[int]) -> None:
        self._turn, self._keys, self._numbers = turn, array("Q", keys), numbers
        self.grown: dict[int, History] = {}

    def numbers(self) -> dict[int, int]:
        return dict(zip(self._keys, self._numbers, strict=True))

    def follow(self, former: "_Tally") -> None:
        before = former.numbers()
        has_grown = map(gt, self._numbers, map(before.get, self._keys, repeat(sys.maxsize)))
        for key, number in compress(zip(self._keys, self._numbers, strict=True), has_grown):
            history = former.grown.get(key, ((former._turn, before[key]),))
            self.grown[key] = (*history, (self._turn, number))


def rate(history: History) -> float:
    (first_turn, first), (last_turn, last) = history[0], history[-1]
    return (last - first) / (last_turn - first_turn)


def is_steady(history: History) -> bool:
    """A cache that is filling up gains less in each interval than in any before."""
    *earlier, last = map(rate, pairwise(history[-_INTERVALS - 1 :]))
    return last >= min(earlier, default=0) / 2
