import io

from example import Producer
from probes import fate

socket = io.BytesIO()
print(fate(lambda: Producer(socket)), "and", "closed" if socket.closed else "open")
