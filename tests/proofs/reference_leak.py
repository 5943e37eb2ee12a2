from types import SimpleNamespace

from example import names
from probes import Thing, fate

print(fate(lambda: names(SimpleNamespace(name=Thing()))[0]))
