"""Reads tokens and brackets around a place in prepared text, where there is no tree to go by."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.cpp.syntax.directives import TOKEN

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
_LAST_TOKEN = re.compile(r"(?:\w++|->|::|\S)\Z")
_LONGEST_LOOK_BACK = 40


class Item(NamedTuple):
    """A token, or a pair of brackets with all that is inside. That has the opening as its text."""

    text: str
    start: int
    stop: int


def items(code: str, start: int, stop: int | None = None) -> Iterator[Item]:
    """Up to the bracket that closes the place, which is the last."""
    depth, opening = 0, Item("", start, start)
    for match in TOKEN.finditer(code, start, len(code) if stop is None else stop):
        token = Item(match["token"], *match.span("token"))
        opening = opening if depth else token
        depth += (token.text in OPENING) - (token.text in CLOSING)
        if depth <= 0 and not token.text.isspace():
            yield opening._replace(stop=token.stop)
        if depth < 0:
            return


def end_of_code(code: str, offset: int) -> int:
    """Before any blanks, which is what comments have become."""
    while offset and code[offset - 1].isspace():
        offset -= 1
    return offset


def token_before(code: str, offset: int) -> str:
    stop = end_of_code(code, offset)
    match = _LAST_TOKEN.search(code[max(0, stop - _LONGEST_LOOK_BACK) : stop])
    return match[0] if match else ""


def overwritten(code: str, edits: list[tuple[int, str]]) -> str:
    """An edit replaces as many characters as it has. Of two that overlap, the first is made."""
    pieces, position = [], 0
    for start, text in sorted(edits, key=lambda edit: (edit[0], -len(edit[1]))):
        if start >= position:
            pieces += [code[position:start], text]
            position = start + len(text)
    return "".join((*pieces, code[position:]))
