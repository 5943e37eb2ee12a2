"""What counts as a store, a constructor or a factory. The screen and the model must agree on it."""

ADDERS = {"append": 0, "appendleft": 0, "add": 0, "put": 0, "put_nowait": 0, "insert": 1}
KEYED_ADDERS = ("setdefault", "__setitem__")
MERGERS = ("update", "extend", "extendleft")
REMOVERS = ("pop", "popitem", "popleft", "remove", "discard", "__delitem__", "difference_update")
ADDING_METHODS = frozenset((*ADDERS, *KEYED_ADDERS, *MERGERS, "addHandler"))
LOGGER_METHODS = ("addHandler", "removeHandler", "setLevel")
MUTATORS = frozenset((*ADDERS, *KEYED_ADDERS, *MERGERS, *REMOVERS, *LOGGER_METHODS, "clear"))
CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")
# The result of a longer function is not looked into, unless it makes a closure.
FACTORY_RETURNS = 3
FACTORY_CALLS = 24
# The helpers through which a value is followed to a native function. In a project that wraps its
# native code, nearly every longer chain of calls ends in one, and each costs a parse of C++.
NATIVE_DEPTH = 1


def is_mutator(name: str, positional: int) -> bool:
    """`operator.add(a, b)` only shares a container method's name."""
    return name in MUTATORS and (name not in ("add", "append") or positional == 1)
