"""Counts what is alive, and compares that with the count before.

A census has the length of every container and the number of objects of every type. It keeps
addresses and no objects, and leaves the collector as it was, so nothing lives longer for it.
"""

import gc
import os
import sys
from array import array
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context
from functools import cached_property
from itertools import chain, compress, filterfalse, islice, pairwise, repeat
from operator import gt
from threading import RLock
from time import sleep
from types import ModuleType
from typing import Any, NamedTuple

History = tuple[tuple[int, int], ...]  # rounds, each with a number that was greater than before
CONTAINERS = (dict, list, set, deque, bytearray, Context)
_BATCH = 2000  # objects that stay in the processor's cache over several passes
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
            if was_collecting and gc.get_threshold()[0]:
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
        base: Any = list if issubclass(kind, list) else deque
        is_front = old is not None and id(next(base.__reversed__(container), None)) in old
        items = base.__iter__(container) if is_front else base.__reversed__(container)
    elif issubclass(kind, set) and old is not None:
        items = (o for o in set.__iter__(container) if id(o) not in old)
    elif kind is Context and old is not None:
        return list(islice((pair for pair in container.items() if id(pair[0]) not in old), count))
    return [(item,) for item in islice(items, count)]


def referents(objects: Iterable[Any]) -> list[Any]:
    """Asking for those of the module `_asyncio` corrupts the first releases of 3.12."""
    if sys.version_info[:2] == (3, 12):
        objects = [o for o in objects if not issubclass(type(o), ModuleType)]
    return gc.get_referents(*objects)


def all_types() -> dict[int, type]:
    found, waiting = {}, list[type]([object])
    for kind in waiting:
        if id(kind) not in found:
            found[id(kind)] = kind
            waiting += type.__subclasses__(kind)
    return found


class Addresses:
    """Of the objects at the first census. A set would take longer to make, and to walk past."""

    def __init__(self, objects: list[Any]) -> None:
        self._unsorted = array("Q", map(id, objects))

    def absent(self, objects: Iterable[Any]) -> set[int]:
        """Quicker than asking for each of many."""
        new = set(map(id, objects))
        new.difference_update(self._unsorted)
        return new

    @cached_property
    def _sorted(self) -> Sequence[int]:
        return array("Q", [*sorted(self._unsorted), 2**64 - 1])

    def __contains__(self, address: Any) -> bool:
        return bool(self._sorted[bisect_left(self._sorted, address)] == address)


class Tally(NamedTuple):
    """Numbers by address."""

    turn: int
    keys: Sequence[int]
    numbers: Sequence[int]
    grown: dict[int, History]

    def by_key(self) -> dict[int, int]:
        return dict(zip(self.keys, self.numbers, strict=True))

    def after(
        self, turn: int, keys: Sequence[int], numbers: Sequence[int], is_late: bool
    ) -> "Tally":
        before = {k: h[-1][1] for k, h in self.grown.items()} if is_late else self.by_key()
        grown = {}
        has_grown = map(gt, numbers, map(before.get, keys, repeat(sys.maxsize)))
        for key, number in compress(zip(keys, numbers, strict=True), has_grown):
            grown[key] = (*self.grown.get(key, ((self.turn, before[key]),)), (turn, number))
        return Tally(turn, keys, numbers, grown)


class Census(NamedTuple):
    intervals: int
    containers: Tally
    types: Tally

    @classmethod
    def blank(cls) -> "Census":
        return cls(-1, Tally(0, array("Q"), array("q"), {}), Tally(0, array("Q"), array("q"), {}))

    @property
    def turn(self) -> int:
        return self.types.turn

    def after(self, turn: int, objects: list[Any], is_late: bool = False) -> "Census":
        """Late in a run, only a container that has been growing can still prove to be a pile."""
        counts, keys, numbers = Counter(map(id, map(type, objects))), array("Q"), array("q")
        types, wanted = all_types(), self.containers.grown
        lengths = {key: own for key, kind in types.items() if (own := length_of(kind))}
        known = compress(objects, map(wanted.__contains__, map(id, objects)))
        found = list(known) if is_late and wanted else []
        is_enough = is_late and len(found) == len(wanted)
        starts = () if is_enough else range(0, len(objects), _BATCH)
        batches = (objects[start : start + _BATCH] for start in starts)
        for batch in chain([found], (_untracked(b) + ([] if is_late else b) for b in batches)):
            kinds = list(map(lengths.get, map(id, map(type, batch))))
            containers, measures = list(compress(batch, kinds)), list(filter(None, kinds))
            keys.fromlist(list(map(id, containers)))
            is_exact = measures.count(len) == len(measures)
            numbers.fromlist(
                list(map(len, containers) if is_exact else map(_call, measures, containers))
            )
        by_type = self.types.after(turn, array("Q", counts), array("q", counts.values()), False)
        return Census(
            self.intervals + 1, self.containers.after(turn, keys, numbers, is_late), by_type
        )

    def growing(self, tally: Tally) -> dict[int, History]:
        """Those that grew in each of the last intervals, and are not levelling off."""
        needed = min(self.intervals, _INTERVALS)
        return {key: h for key, h in tally.grown.items() if len(h) > needed and is_steady(h)}


def _call(measure: Any, container: Any) -> Any:
    return measure(container)


def _untracked(objects: list[Any]) -> list[Any]:
    """The collector lists neither a dictionary of plain values nor a buffer."""
    untracked = filterfalse(gc.is_tracked, referents(objects))
    return [o for o in untracked if type(o) is dict or type(o) is bytearray]


def rate(history: History) -> float:
    (first_turn, first), (last_turn, last) = history[0], history[-1]
    return (last - first) / (last_turn - first_turn)


def is_steady(history: History) -> bool:
    """A cache that is filling up gains less in each interval than in any before."""
    *earlier, last = map(rate, pairwise(history[-_INTERVALS - 1 :]))
    return last >= min(earlier, default=0) / 2
