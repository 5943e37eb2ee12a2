from example import JOBS
from probes import start_watchdog

JOBS.put(lambda: print("sent"))
start_watchdog()
