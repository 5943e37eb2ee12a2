"""How a store, a constructor or a property is spelled."""

from functools import cache

from lintlife.core.names import words_in

ADDERS = {"append": 0, "appendleft": 0, "add": 0, "put": 0, "put_nowait": 0, "insert": 1}
KEYED_ADDERS = ("setdefault", "__setitem__")
MERGERS = ("update", "extend", "extendleft")
REMOVERS = ("pop", "popitem", "popleft", "remove", "discard", "__delitem__", "difference_update")
HEAP_FUNCTIONS = {"heappush": True, "insort": True, "heappop": False}  # whether each adds
ADDING_METHODS = frozenset((*ADDERS, *KEYED_ADDERS, *MERGERS, *HEAP_FUNCTIONS))
MUTATORS = frozenset((*ADDING_METHODS, *REMOVERS, "clear", "setLevel"))
REGISTERING = frozenset({"register", "subscribe"})
_ATTACHING = REGISTERING | {"connect", "add", "append", "bind", "listen", "attach", "observe"}
SHARED_BY_LIBRARIES = ("sys.", "os.environ", "gc.", "logging.root")
THREAD_MAKERS = ("threading.Thread", "threading.Timer", "concurrent.futures.ThreadPoolExecutor")
PLAIN_HELPER_CALLS = 1  # a function with no more than this only passes its work on
CALLS_OF_SHORT = 4
CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__")


def is_property(decorator: str) -> bool:
    return "property" in decorator.lower() or decorator in ("setter", "deleter", "reify")


def is_mutator(name: str, positional: int) -> bool:
    """`operator.add(a, b)` only shares a container method's name."""
    return name in MUTATORS and (name not in ("add", "append") or positional == 1)


@cache
def is_attaching_name(name: str) -> bool:
    return not _ATTACHING.isdisjoint(words_in(name))
