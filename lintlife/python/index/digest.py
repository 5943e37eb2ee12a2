"""What is known of a file without its bodies: plain data, from the interpreter's own parser.

A digest ignores control flow and goes by bare names, so whatever is concluded from it may be too
much, and is never too little.
"""

from __future__ import annotations

import marshal
from typing import NamedTuple

from lintlife.python.syntax.parts import Outline

# What a value may carry, or what a place may be part of. Beside these marks, `.name` is an
# attribute, `=name` a field and `name()` the result of a call: only the whole project can say more.
Marks = frozenset[str]
CALLABLE = "<callable>"  # a closure, a partial or a bound method
RECEIVER = "<self>"
ARGUMENT = "<argument>"
SHARED = "<shared>"  # reached through a module's or a class's variable
RAISED = "raise:"  # starts the word for a name that is raised and is no local variable
UNKNOWN_CALLEE = "<unknown>"  # the name of a callee that a local or another call gives


def through(callee: str, mark: str) -> str:
    """The mark of a call's result, which holds if the callee keeps its arguments in that result."""
    return f"{callee}/{mark.rpartition('/')[2]}"


class Code(NamedTuple):
    """An outermost function with all that is nested in it; or, with no name, the rest of a file."""

    name: str
    owner: str
    words: str  # names, attributes and what imported names stand for, between spaces
    stores: tuple[tuple[Marks, Marks], ...] = ()  # the place, and what goes into it
    # For each callee: what it is given, the place of its receiver, and those of its arguments.
    handovers: tuple[tuple[str, Marks, Marks, Marks], ...] = ()
    statements: tuple[str, ...] = ()  # a callee for each call whose result is not used
    own_calls: tuple[str, ...] = ()  # methods that it calls on its instance
    returns: Marks | None = None
    returned_place: Marks = frozenset()

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


class Binding(NamedTuple):
    """A variable of a module or a class, an imported name, or a field."""

    name: str
    is_attribute: bool
    words: str  # of the value
    alias_of: tuple[str, ...]
    place: Marks
    carries: Marks


class Digest(NamedTuple):
    is_parsed: bool  # if not, `code` has one entry with every word, and one for each definition
    code: list[Code]
    bindings: list[Binding]
    classes: list[tuple[str, tuple[str, ...]]]  # with the names of their bases
    outlines: list[Outline]
    imports: list[str]  # absolute ones, by their dotted names

    def pack(self) -> bytes:
        tables = (list(map(tuple, rows)) for rows in self[1:-1])
        return marshal.dumps((self.is_parsed, *tables, self.imports))

    @staticmethod
    def unpack(data: bytes) -> Digest:
        is_parsed, code, bindings, classes, outlines, imports = marshal.loads(data)
        return Digest(
            is_parsed,
            list(map(Code._make, code)),
            list(map(Binding._make, bindings)),
            classes,
            list(map(Outline._make, outlines)),
            imports,
        )
