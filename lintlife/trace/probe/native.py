"""Estimates the memory behind an extension's objects: a tensor's data, a compiler's context.

From an object it follows each word that points at a block of glibc's `malloc`, as a leak checker
does. Of three objects of a type, it takes the one that alone leads to least. So neither what they
share nor a stale pointer counts, and the result errs on the small side.

Memory is read through a file, where a bad address is an error and no crash.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from mmap import PAGESIZE
from types import BuiltinFunctionType
from typing import Any

from .links import inherited, is_a, is_standard_type

_HEADER = 16  # before a block: a word about the block before, and its own size with flags
_FORMER_IN_USE, _MAPPED, _FLAGS = 1, 2, 7
_SIZES, _ADDRESSES = range(32, 2**36, _HEADER), range(2**20, 2**48, _HEADER)
# Further on, stale pointers lead into the whole heap.
_DEPTH, _MOST_SCANNED, _MOST_TRIED = 6, 1024, 1000


def is_extension_type(kind: type) -> bool:
    makers = (value for name, value in inherited(kind) if name == "__new__")
    owners: Iterator[Any] = (new.__self__ for new in makers if type(new) is BuiltinFunctionType)
    return any(is_a(owner, type) and not is_standard_type(owner) for owner in owners)


def bytes_behind(alike: Sequence[Any]) -> int:
    """Neighbours may share one owner, as operations do a context, so it tries ever wider steps."""
    with suppress(OSError), open("/proc/self/mem", "rb", buffering=0) as memory:
        blocks = cache(lambda at: _blocks(memory.fileno(), alike[at]))
        steps = (2**power for power in range(((len(alike) - 1) // 2).bit_length()))
        sizes = (_least_own([blocks(n * s) for n in range(3)]) * len(alike) // s for s in steps)
        return max(sizes, default=0)
    return 0


def _least_own(reaches: Sequence[dict[int, int]]) -> int:
    owners = Counter(chain.from_iterable(reaches))
    return min(sum(size for at, size in one.items() if owners[at] == 1) for one in reaches)


def _blocks(memory: int, start: Any) -> dict[int, int]:
    """Their sizes by address, with 0 for a word that proved to be none."""
    sizes: dict[int, int] = {}
    waiting = [(id(start), object.__sizeof__(start), 0)]
    for address, length, depth in waiting:
        if depth == _DEPTH or len(sizes) > _MOST_TRIED:
            break
        for word in _words(memory, address, min(length, _MOST_SCANNED)):
            if word in _ADDRESSES and word not in sizes:
                sizes[word] = size = _block_size(memory, word)
                waiting += [(word, size - 8, depth + 1)] if size else []
    return sizes


def _block_size(memory: int, address: int) -> int:
    former, field = _words(memory, address - _HEADER, _HEADER) or (0, 0)
    if (size := field & ~_FLAGS) not in _SIZES:
        return 0
    if field & _MAPPED:  # it has whole pages of its own, and `former` is its offset in them
        return 0 if (address - _HEADER - former) % PAGESIZE or (former + size) % PAGESIZE else size
    (following,) = _words(memory, address + size - 8, 8) or (0,)
    return size if following & _FORMER_IN_USE and following & ~_FLAGS in _SIZES else 0


def _words(memory: int, address: int, length: int) -> Sequence[int]:
    try:
        return memoryview(os.pread(memory, length & ~7, address)).cast("Q")
    except OSError:
        return ()
