import io

from example import write_menu

stream = io.BytesIO()
write_menu(["soup", "pie"], stream)
print("closed" if stream.closed else stream.getvalue().decode())
