from example import Route

stops = iter(Route())
print(list(stops))
