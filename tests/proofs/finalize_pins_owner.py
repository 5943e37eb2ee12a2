from example import Tracker
from probes import Thing, fate

tensor = Thing()


def used():
    tracker = Tracker()
    tracker.track(tensor, "long-lived")
    tracker.track(Thing(), "short-lived")
    assert list(tracker.notes.values()) == ["long-lived"]
    return tracker


print(fate(used))
