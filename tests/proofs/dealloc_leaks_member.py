from example import box_type
from probes import Thing, fate


def boxed_once():
    item = Thing()
    box_type()(item)
    return item


print(fate(boxed_once))
