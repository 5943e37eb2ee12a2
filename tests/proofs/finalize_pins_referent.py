import io

from example import Spool
from probes import fate

file = io.BytesIO()
print(fate(lambda: Spool(file)), "and", "closed" if file.closed else "open")
