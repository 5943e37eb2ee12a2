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


def show_fate_under_owner(find, call):
    """Whether a call frees an object that its owner still holds. Then exits without touching it."""
    probe = weakref.ref(find())
    call()
    print("freed under its owner" if probe() is None else "alive")
    os._exit(0)


def start_watchdog():
    """Print every stack and exit if the program stalls. This needs no GIL."""
    faulthandler.dump_traceback_later(float(os.environ["WATCHDOG_SECONDS"]), exit=True)
