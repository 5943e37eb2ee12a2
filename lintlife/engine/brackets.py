"""Where the call that a line continues has started."""

import re
from itertools import takewhile

_BRACKET = re.compile(r"[()\[\]{}]")


class Brackets:
    """Reads a file once, so it must be asked about places in their order."""

    def __init__(self, text: str, masked: str) -> None:
        self._text = text
        self._masked = masked
        self._open: list[tuple[str, int]] = []  # each with its line
        self._offset, self._line = 0, 1
        self._lines = frozenset[int]()  # the last answer, for a second comment on its line

    def continued_from(self, offset: int) -> frozenset[int]:
        """The lines that open the parentheses which the code before `offset` closes or lies in.

        Braces are a boundary: a statement in a lambda does not continue the call around that.
        """
        start = self._text.rfind("\n", 0, offset) + 1
        if start >= self._offset:
            self._read_to(start)
            closed = self._read_to(offset)
            around = takewhile(lambda bracket: bracket[0] != "{", reversed(self._open))
            self._lines = frozenset(line for sign, line in (*closed, *around) if sign != "{")
        return self._lines

    def _read_to(self, stop: int) -> list[tuple[str, int]]:
        """Returns the brackets that were closed on the way."""
        closed = []
        for match in _BRACKET.finditer(self._masked, self._offset, stop):
            self._move_to(match.start())
            if match[0] in "([{":
                self._open.append((match[0], self._line))
            elif self._open:
                closed.append(self._open.pop())
        self._move_to(stop)
        return closed

    def _move_to(self, offset: int) -> None:
        self._line += self._text.count("\n", self._offset, offset)
        self._offset = offset
