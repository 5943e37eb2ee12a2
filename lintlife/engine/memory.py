"""A worker's memory: its limit, its size, and when cycles are collected."""

import contextlib
import gc
import mmap
import sys

from lintlife.project.files import MEGABYTE

_GC_THRESHOLD = 500_000
_YOUNG_ALLOWED = 50_000  # containers; a file's analysis is garbage once it is done
# Objects. Where a worker's size is known it is replaced before this, which frees them for nothing.
_OLD_ALLOWED = 6_000_000
_ROOMY = 300 * MEGABYTE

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
    _collect()


def _collect() -> None:
    global _objects_at_rest
    gc.collect()
    _objects_at_rest = sys.getallocatedblocks()


def ignore_garbage_while_small() -> None:
    """Between files, for garbage that holds nothing large. Most workers end before it matters."""
    if 0 < resident() < _ROOMY:
        gc.freeze()


def tidy(is_urgent: bool) -> None:
    """Between files. Going through all that the worker has read is costly, so it seldom does."""
    if is_urgent or gc.get_count()[0] > _YOUNG_ALLOWED or gc.get_count()[1]:
        gc.collect(1)
        if sys.getallocatedblocks() > _objects_at_rest + _OLD_ALLOWED:
            _collect()
