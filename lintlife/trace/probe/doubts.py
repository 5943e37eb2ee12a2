"""What speaks against a holder that has grown in every round. It lowers the finding."""

import functools
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

from .links import Step, is_a, namespace

_BOUNDS = ("maxsize", "maxlen", "maxcache", "maxentries", "maxitems", "cachesize", "capacity")
_LRU_CACHE: Any = type(functools.lru_cache(print))


def remains(holder: str, held: Sequence[Any]) -> str:
    """What says that the standard library has only not tidied up yet."""
    if holder.endswith("._scheduled"):
        timer = namespace(sys.modules.get("asyncio.events")).get("TimerHandle")
        timers: list[Any] = [o for o in held if type(o) is timer]
        if sum(one.cancelled() for one in timers) > len(timers) / 2:
            return "these are cancelled timers, which the event loop prunes in batches"
    if holder == "threading._shutdown_locks":
        return "each goes with a running thread, and those are a pile of their own"
    return ""


def bound(steps: Sequence[Step], holder: Any, length: int) -> str:
    """What says that it will level off. A mere name is enough to lower a finding."""
    if is_a(holder, deque) and vars(deque)["maxlen"].__get__(holder) is not None:
        return "the deque has a `maxlen`, which it has not reached yet"
    for owner in (holder, *(step.owner for step in steps[-2:])):
        if type(owner) is _LRU_CACHE and _LRU_CACHE.cache_info(owner).maxsize is not None:
            return "the cache has a `maxsize`, which it has not reached yet"
        for name, value in list(dict.items(namespace(owner))):
            if type(name) is str and type(value) is int and length <= value < sys.maxsize:
                if name.lower().replace("_", "").endswith(_BOUNDS):
                    return f"`{name}` may be a bound that it has not reached yet"
    return ""
