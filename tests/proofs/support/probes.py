"""Instruments that the drivers share."""

import faulthandler
import gc
import os
import weakref


class Thing:
    """Unlike `object`, it takes attributes and weak references."""


def fate(make):
    """What becomes of a new object once its only user has dropped it."""
    probe = weakref.ref(make())
    gc.collect()
    return "freed" if probe() is None else "leaked"


def start_watchdog():
    """Print every stack and exit if the program stalls. This needs no GIL."""
    faulthandler.dump_traceback_later(float(os.environ["WATCHDOG_SECONDS"]), exit=True)
