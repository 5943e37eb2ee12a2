from example import crunch

print("calling")
crunch(print)
