from example import HANDLERS, Plugin

old, new = Plugin("old"), Plugin("new")
del old
print(list(HANDLERS))
