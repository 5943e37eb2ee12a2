"""A worker's memory: its limit, its size, and when cycles are collected."""

import contextlib
import gc
import mmap
import sys

_GC_THRESHOLD = 500_000
_GARBAGE_ALLOWED = 1_500_000  # objects; with so high a threshold, old cycles would wait too long

_objects_at_rest = 0


def limit(size: int) -> None:
    with contextlib.suppress(ImportError, OSError, ValueError):
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (size, ceiling))


def resident() -> int:
    """In bytes; zero where the system does not say."""
    try:
        with open("/proc/self/statm", "rb") as file:
            return int(file.read().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def collect_seldom() -> None:
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    collect()


def collect() -> None:
    global _objects_at_rest
    gc.collect()
    _objects_at_rest = sys.getallocatedblocks()


def has_much_garbage() -> bool:
    return sys.getallocatedblocks() > _objects_at_rest + _GARBAGE_ALLOWED
