import example
from probes import start_watchdog

start_watchdog()
example.run(lambda: print("ran"))
