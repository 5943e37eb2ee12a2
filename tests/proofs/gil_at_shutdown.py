from example import hold
from probes import Thing, fate


def replaced():
    thing = Thing()
    hold(thing)
    hold(Thing())  # this one stays until the statics are destroyed
    return thing


assert fate(replaced) == "freed"
print("done")
