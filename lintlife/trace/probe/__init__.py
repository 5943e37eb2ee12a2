"""Runs in the user's interpreter: CPython 3.10 and later, with the standard library alone.

It is loaded under another name, so its imports are relative. Nothing here may run the program's
code: no `isinstance`, `len`, `hash`, `==` or attribute of an object whose type is not known.
"""
