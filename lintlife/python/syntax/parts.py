"""Cuts a module into a skeleton and its outermost functions, so that each is parsed on demand.

libcst costs five times as much as the interpreter's own parser, which can say where functions
begin and end. A file whose syntax is newer than the interpreter stays in one piece.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

# Defaults are evaluated in the skeleton, after all of its own nodes as far as order can tell.
FIRST_ORDER_IN_FUNCTION = 1 << 30
_STUB = "_lintlife_function_"
_IDLE_LINE = re.compile(r"""[ \t]*+(?:#[^"'{}\\]*+)?""")
_NAME_START = re.compile(r"[ \t]*(?:async\s+)?def\s+")


@dataclass(eq=False)
class Part:
    """Text that parses alone. `lines` gives the file's line for each of its own."""

    text: str
    lines: list[int] | range
    name: str = ""
    name_column: int = 0
    positions: list[tuple[int, int, int, int]] = field(default_factory=list)

    def drop_idle_lines(self) -> None:
        """libcst makes four nodes for each empty line or comment. Inside a string, none matters."""
        rows = self.text.split("\n")
        kept = [
            index
            for index, row in enumerate(rows[:-1])
            if not _IDLE_LINE.fullmatch(row) or rows[index - 1].endswith("\\")
        ]
        self.text = "\n".join((*(rows[index] for index in kept), rows[-1]))
        self.lines = [*(self.lines[index] for index in kept), *self.lines[len(rows) - 1 :]]


def split(text: str) -> tuple[Part, list[Part]]:
    """The skeleton, with a numbered stub for each function; and the functions."""
    lines = text.split("\n")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Part(text, range(1, len(lines) + 2)), []
    kept: list[str] = []
    numbers: list[int] = []
    functions: list[Part] = []
    done = 0
    for node in _outermost_functions(tree):
        first, last = node.lineno, node.end_lineno or node.lineno
        header = _NAME_START.match(lines[first - 1])
        if header is None or lines[last - 1].endswith("\\"):
            continue
        indent, stub = lines[first - 1][: node.col_offset], f"{_STUB}{len(functions)}"
        kept += [
            *lines[done : first - 1],
            indent + (f"def {stub}():0" if node.decorator_list else stub),
        ]
        numbers += range(done + 1, first + 1)
        opening = ["if 1:"] if indent else []
        body = "\n".join((*opening, *lines[first - 1 : last], ""))
        functions.append(Part(body, range(first - len(opening), last + 2), node.name, header.end()))
        done = last
    numbers += range(done + 1, len(lines) + 2)
    return Part("\n".join(kept + lines[done:]), numbers), functions


def stubbed_part(name: object, functions: list[Part]) -> Part | None:
    """The function, if a libcst name is its stub."""
    text = getattr(name, "value", None)
    if isinstance(text, str) and text.startswith(_STUB) and text[len(_STUB) :].isdigit():
        return next(iter(functions[int(text[len(_STUB) :]) :][:1]), None)
    return None


def _outermost_functions(node: ast.AST) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for name in ("body", "handlers", "orelse", "finalbody", "cases"):
        for child in getattr(node, name, ()):
            if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
                yield child
            else:
                yield from _outermost_functions(child)
