import threading

import example
from probes import start_watchdog

# Whichever thread comes first stays in support/codec.py until the other has called too.
start_watchdog()
other = threading.Thread(target=example.codec)
other.start()
module = example.codec()
other.join()
print("imported", module.__name__)
