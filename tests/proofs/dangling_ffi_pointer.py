import ctypes

import numpy
from example import play


class Library:
    def send(self, address, size):
        # NumPy hands out the small buffer that was freed last.
        self.scratch = numpy.full(size, 255, dtype=numpy.uint8)
        return ctypes.string_at(address, size)


every_other = numpy.arange(8, dtype=numpy.uint8)[::2]
print(list(play(Library(), every_other)))
