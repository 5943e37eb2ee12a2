from example import first
from probes import Thing, show_fate_under_owner

items = [Thing()]
show_fate_under_owner(lambda: items[0], lambda: first(items))
