"""What is known of a file without libcst: the names that it defines, and those that each mentions.

    def keep(hook):          # the symbol `keep` calls `.append` on `HOOKS`, with an argument
        HOOKS.append(hook)

An attribute's name has a dot before it, or `&` where it may be a bound method of the instance, or
`^` of another object, or `+` where it is assigned, which may run a setter. One that is reached from
an imported name is spelled in full. A local variable is replaced by the names in whatever is
assigned to it, whatever the order. So a digest may say too much of a symbol, and should never say
too little.
"""

from __future__ import annotations

import marshal
import zlib
from typing import NamedTuple

from lintlife.python.syntax.parts import Outline

Names = tuple[str, ...]

# Names for what has none in the source.
ARGUMENT = "<argument>"
PART = "<part>"  # an attribute of an argument
INSTANCE = "<instance>"  # that of the method
FIELD = "<field>"  # of that instance
MADE = "<made>"  # the result of a call
FETCHED = "<fetched>"  # that of a call with a name in a string, which may be any function
CLOSURE = "<closure>"
CALLABLE = "<callable>"  # an object with `__call__`, a generator or a coroutine
SHARED = "<shared>"  # the value of a module's or a class's variable
MEMOISED = "<memoised>"  # the result of a cached function; as a callee, the cache
ID = "<id>"  # the result of `id()`
HOLDER = "<holder>"  # a library's call that keeps its arguments
FINALIZER = "<finalizer>"  # a holder that waits for its first argument to die
SWITCH = "<switch>"  # one that changes the whole process
ASSIGN = "<assign>"  # stands for the callee of a statement that replaces or deletes
ADD = "<add>"  # and of one that may add an entry


class Site(NamedTuple):
    """A call, or a statement that changes a place."""

    callees: Names
    places: Names  # what it is called on, and the variables of a module among its arguments
    given: Names  # of the names from `ARGUMENT` to `CLOSURE`
    is_statement: bool
    sources: Names = ()  # all that its arguments are made from


class Symbol(NamedTuple):
    """A variable, a field, a class or an outermost function; or the rest of a file."""

    names: Names  # by which other code uses it
    gives: Names  # what its value, or its result, is made from
    sites: tuple[Site, ...] = ()
    title: str | None = None  # of code: `Class.method`, or nothing for the rest of the file
    words: str = ""  # every identifier of that code, with a space around each
    reads: Names = ()
    stored: Names = ()  # what goes into the fields of its instance and of its locals


class Digest(NamedTuple):
    is_parsed: bool  # by the interpreter; if not, each name in it may stand for all of its words
    words: str
    imports: list[tuple[int, str]]  # the level and the dotted name of each that may be a module
    aliases: dict[
        str, list[tuple[int, str]]
    ]  # the same for each name that is imported, and for `*`
    defined: str  # the other names of the module, with a space around each
    outlines: list[Outline]
    packed_symbols: bytes

    @property
    def symbols(self) -> list[Symbol]:
        rows = marshal.loads(self.packed_symbols)
        return [Symbol(a, b, tuple(map(Site._make, sites)), *rest) for a, b, sites, *rest in rows]

    @staticmethod
    def packed(symbols: list[Symbol]) -> bytes:
        return marshal.dumps(
            [(a, b, [*map(tuple, sites)], *rest) for a, b, sites, *rest in symbols]
        )

    def pack(self) -> bytes:
        """Compressed, since every worker starts with the run's digests in its memory."""
        fields = (*self[:5], list(map(tuple, self.outlines)), self.packed_symbols)
        return zlib.compress(marshal.dumps(fields), level=1)

    @staticmethod
    def unpack(data: bytes) -> Digest:
        *first, outlines, symbols = marshal.loads(zlib.decompress(data))
        return Digest._make((*first, list(map(Outline._make, outlines)), symbols))


def joined(words: set[str]) -> str:
    return f" {' '.join(sorted(words))} "
