"""An import that gives up the GIL until a second thread has asked for it."""

import time

import example

while example.callers() < 2:
    time.sleep(0.001)
