from example import HANDLERS, Plugin

old, replaced, new = Plugin("old"), Plugin("new"), Plugin("new")
del old, replaced
print(list(HANDLERS))
