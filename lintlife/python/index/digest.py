"""What is known of a file without libcst: plain data, from the interpreter's own parser.

A digest ignores control flow, and takes a function and all that is nested in it as one. So what is
concluded from it may be too much, and should never be too little.

It spells a value as *terms*, between spaces, and the value may be any of them. A term is a root
and then steps, with dots between: `self.hooks.[]`, `#2.close`. A root is a name, or starts with
one of the signs below. A step is an attribute, or one of the steps below.
"""

from __future__ import annotations

import marshal
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lintlife.python.syntax.parts import Outline

Terms = str

PARAMETER = "$"  # then its name
RESULT = "#"  # then the number of the call
MODULE = "@"  # then the level of the import and the module's path, with slashes between
CLASS = "="  # then the name of a class in the same file
TEXT = "'"  # then the last part of a string by which something may be looked up
RECEIVER = "$0"  # a method's instance, whatever it is called
RETURNED = "$<returned>"  # is among the terms of a variable that its function returns
ANY_ARGUMENT = "$*"  # `*args`, `**kwargs`, and each parameter of a nested function

ELEMENT = "[]"  # the step to what a container holds
INSIDE = "&"  # to a container or an object that holds the value
INSTANCE = "~"  # from a class

CLOSURE = "<closure>"  # the callee of a call that stands for a nested definition and its captures
SPREAD = "*"  # the keyword of arguments whose parameter is not known
RAISED = "raise:"  # starts the word for a name that is raised and is no local variable

# The callee, the two kinds of arguments, and the last name in a string that is given first.
Call = tuple[Terms, Sequence[Terms], Mapping[str, Terms], str]
Store = tuple[Terms, Terms, bool]  # what is changed, what goes in, and whether entries may pile up


class Body(NamedTuple):
    parameters: list[str]  # those that can be given by position, without the receiver
    variables: dict[str, Terms]  # also each `variable.attribute` that it assigns
    calls: list[Call]
    statements: list[int]  # the calls whose result is not used
    stores: list[Store]
    returns: Terms  # empty if the function is too long to be a factory

    def pack(self) -> bytes:
        return marshal.dumps(tuple(self))

    @staticmethod
    def unpack(data: bytes) -> Body:
        return Body._make(marshal.loads(data))


class Code(NamedTuple):
    """An outermost function with all that is nested in it; or, with no name, the rest of a file."""

    name: str
    owner: str
    words: str  # names, attributes and what imported names stand for, between spaces
    kind: str = "function"  # or "method", "classmethod" or "property"
    packed_body: bytes = Body([], {}, [], [], [], "").pack()

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


class Binding(NamedTuple):
    """A value that is given to a variable of a module or a class, or to a field."""

    owner: str  # the class, if any
    name: str  # `*` for a base class, and for a module that is imported with a star
    code: int  # the number of the code whose terms these are
    value: Terms
    words: str  # of the value
    is_field: bool


class Digest(NamedTuple):
    is_parsed: bool  # if not, `code` has one entry with every word, and one for each definition
    code: list[Code]
    bindings: list[Binding]
    outlines: list[Outline]
    imports: list[str]  # absolute ones, by their dotted names

    def pack(self) -> bytes:
        """Compressed, since every worker starts with all of a project's digests in its memory."""
        tables = (list(map(tuple, rows)) for rows in self[1:-1])
        return zlib.compress(marshal.dumps((self.is_parsed, *tables, self.imports)), level=1)

    @staticmethod
    def unpack(data: bytes) -> Digest:
        is_parsed, code, bindings, outlines, imports = marshal.loads(zlib.decompress(data))
        return Digest(
            is_parsed,
            list(map(Code._make, code)),
            list(map(Binding._make, bindings)),
            list(map(Outline._make, outlines)),
            imports,
        )


def step(terms: Terms, name: str) -> Terms:
    if " " not in terms:
        return terms and f"{terms}.{name}"
    return " ".join([f"{term}.{name}" for term in terms.split()])


def last_name(term: str) -> str:
    """The name by which the source refers to it, if it has one."""
    for part in reversed(term.split(".")):
        if part not in (ELEMENT, INSIDE, INSTANCE):
            return part.rpartition("/")[2].lstrip(TEXT + CLASS)
    return ""


def is_whole(term: str) -> bool:
    """Whether it is its root, perhaps inside something, rather than one of its attributes."""
    return not any(map(str.isidentifier, term.split(".")[1:]))


def ingredients(terms: Terms, variables: Mapping[str, Terms], calls: Sequence[Call]) -> set[str]:
    """The terms, and those that go whole into their variables, containers and calls."""
    found: set[str] = set()
    roots: set[str] = set()
    waiting = terms.split()
    while waiting:
        found.add(term := waiting.pop())
        if (root := term.partition(".")[0]) not in roots and is_whole(term):
            roots.add(root)
            if root[0] == RESULT:
                callee, positional, keywords, _ = calls[int(root[1:])]
                waiting += " ".join((callee, *positional, *keywords.values())).split()
            else:
                waiting += variables.get(root, "").split()
    return found
