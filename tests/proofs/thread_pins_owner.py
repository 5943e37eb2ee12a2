import threading

from example import Cache
from probes import fate

outcome = fate(Cache)
for thread in set(threading.enumerate()) - {threading.main_thread()}:
    thread.join(30 if outcome == "freed" else 0.1)
print(f"{outcome}, threads: {threading.active_count()}")
