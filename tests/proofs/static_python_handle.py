from example import add_hook

add_hook(lambda: None)
print("done")
