"""A cache that keeps what was used last, up to a total size."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    def __init__(self, make: Callable[..., T], size_of: Callable[[T], int], limit: int) -> None:
        self._make = make
        self._size_of = size_of
        self._room = limit
        self._kept: OrderedDict[Hashable, T] = OrderedDict()

    def __call__(self, *key: Hashable) -> T:
        if key not in self._kept:
            made = self._make(*key)
            while self._room < 0:
                self._room += self._size_of(self._kept.popitem(last=False)[1])
            self._kept[key] = made
            self._room -= self._size_of(made)
        self._kept.move_to_end(key)
        return self._kept[key]
