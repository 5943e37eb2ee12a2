"""A cache that keeps what was used last, up to a total size."""

from collections.abc import Callable
from typing import TypeVar

from cachetools import LRUCache, cached

T = TypeVar("T")


def recent(make: Callable[..., T], size_of: Callable[[T], int], limit: int) -> Callable[..., T]:
    """A result that passes the limit by itself is kept too: it is the costliest to make again."""
    return cached(LRUCache(limit, lambda made: min(size_of(made), limit)))(make)
