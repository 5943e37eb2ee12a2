from example import size_of

data = bytearray(b"ab")
size_of(data)
try:
    data += b"c"
    print("resized")
except BufferError:
    print("BufferError")
