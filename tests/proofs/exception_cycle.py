import contextlib

from example import reserve
from probes import Thing, fate


def refused():
    with contextlib.suppress(LookupError):
        reserve(order := Thing())
    return order


print(fate(refused))
