"""Spellings that change or read a container. The digests and the heap model must agree on them."""

ADDERS = {"append": 0, "appendleft": 0, "add": 0, "put": 0, "put_nowait": 0, "insert": 1}
KEYED_ADDERS = ("setdefault", "__setitem__")
MERGERS = ("update", "extend", "extendleft")
REMOVERS = ("pop", "popitem", "popleft", "remove", "discard", "__delitem__", "difference_update")
LOGGER_METHODS = ("addHandler", "removeHandler", "setLevel")
MUTATORS = frozenset((*ADDERS, *KEYED_ADDERS, *MERGERS, *REMOVERS, *LOGGER_METHODS, "clear"))
CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")


def is_mutator(name: str, positional: int) -> bool:
    """`operator.add(a, b)` only shares a container method's name."""
    return name in MUTATORS and (name not in ("add", "append") or positional == 1)
