from example import pack
from probes import Thing, fate


def packed():
    label = Thing()
    pack(label)
    return label


print(fate(packed))
