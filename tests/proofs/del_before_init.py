import contextlib
import os
import sys

from example import Journal


def first_free_descriptor():
    os.close(descriptor := os.dup(1))
    return descriptor


sys.unraisablehook = lambda event: print(event.exc_type.__name__, end=", ")
before = first_free_descriptor()
with contextlib.suppress(FileNotFoundError):
    Journal(".", "absent.txt")
print("released" if first_free_descriptor() == before else "left open")
