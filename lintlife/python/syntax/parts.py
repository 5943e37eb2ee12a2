"""Cuts a module into a skeleton and its outermost functions, so that each is parsed on demand.

libcst costs five times as much as the interpreter's own parser, from which a digest knows where
functions begin and end. A file that it cannot be made to parse stays in one piece.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

# Defaults are evaluated in the skeleton, after all of its own nodes as far as order can tell.
FIRST_ORDER_IN_FUNCTION = 1 << 30
_STUB = "_lintlife_function_"
_IDLE_LINE = re.compile(r"""[ \t]*+(?:#[^"'{}\\]*+)?""")
_NAME_START = re.compile(r"[ \t]*(?:async\s+)?def\s+")

Position = tuple[int, int, int, int]  # line and column of the start, and of the end


class Outline(NamedTuple):
    """An outermost function. Its lists of names have a space around each."""

    name: str
    first_line: int
    last_line: int
    indent: int
    is_decorated: bool
    words: str
    assigned_attributes: str
    declared_globals: str


class Snippet(NamedTuple):
    """Text that parses alone. `lines` gives the file's line for each of its own."""

    text: str
    lines: list[int]


@dataclass(eq=False, slots=True)
class Part:
    """A stretch of a file, or its skeleton. Most are never parsed, so none keeps a copy."""

    source: str
    start: int
    stop: int
    lines: Sequence[int]
    name: str = ""
    name_column: int = 0
    outline: Outline | None = None
    positions: Sequence[Position] = ()

    def snippet(self) -> Snippet:
        """libcst makes four nodes for each empty line or comment. Inside a string, none matters."""
        rows = self.source[self.start : self.stop].split("\n")
        if self.outline:
            rows = ["if 1:", *rows, ""] if self.outline.indent else [*rows, ""]
        kept = [
            index
            for index, row in enumerate(rows[:-1])
            if not _IDLE_LINE.fullmatch(row) or rows[index - 1].endswith("\\")
        ]
        return Snippet(
            "\n".join([*map(rows.__getitem__, kept), rows[-1]]),
            [*map(self.lines.__getitem__, kept), *self.lines[len(rows) - 1 :]],
        )


def split(text: str, outlines: Sequence[Outline]) -> tuple[Part, list[Part]]:
    """The skeleton, with a numbered stub for each function; and the functions."""
    lines = text.split("\n")
    lengths = [0, *accumulate(map(len, lines))]  # of the lines before each, without their ends
    kept: list[str] = []
    numbers = array("I")
    functions: list[Part] = []
    done = 0
    for outline in outlines:
        first, last = outline.first_line, outline.last_line
        header = _NAME_START.match(lines[first - 1])
        if header is None or lines[last - 1].endswith("\\"):
            continue
        indent, stub = lines[first - 1][: outline.indent], f"{_STUB}{len(functions)}"
        kept += lines[done : first - 1]
        kept.append(indent + (f"def {stub}():0" if outline.is_decorated else stub))
        numbers.extend(range(done + 1, first + 1))
        start, stop = lengths[first - 1] + first - 1, lengths[last] + last - 1
        numbered = range(first - bool(indent), last + 2)
        functions.append(Part(text, start, stop, numbered, outline.name, header.end(), outline))
        done = last
    numbers.extend(range(done + 1, len(lines) + 2))
    skeleton = "\n".join(kept + lines[done:])
    return Part(skeleton, 0, len(skeleton), numbers), functions


def stubbed_part(name: object, functions: list[Part]) -> Part | None:
    """The function, if a libcst name is its stub."""
    text = getattr(name, "value", None)
    if isinstance(text, str) and text.startswith(_STUB) and text[len(_STUB) :].isdigit():
        number = int(text[len(_STUB) :])
        return functions[number] if number < len(functions) else None
    return None
