import weakref

from example import LABELS, label_for
from probes import Thing

widget = Thing()
for _ in range(100):
    assert label_for(widget) == "widget 0"
print(f"finalizers: {weakref.getweakrefcount(widget)}")
del widget
assert not LABELS
