from types import SimpleNamespace

from example import boxed
from probes import Thing, show_fate_under_owner

item = SimpleNamespace(name=Thing())
show_fate_under_owner(lambda: item.name, lambda: boxed(item))
