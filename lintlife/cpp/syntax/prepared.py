"""A file in one configuration with its macros expanded, and the way back to its own text."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from lintlife.core.finding import Location
from lintlife.cpp.syntax.directives import (
    Scanned,
    blanked,
    occurrences_of_all,
    without_splices,
    words_of_code,
)
from lintlife.cpp.syntax.expansion import Macro, Token, Unexpandable, definition, expand_use
from lintlife.cpp.syntax.preprocessor import Configuration, Preprocessor, macro_at


class Use(NamedTuple):
    """Of a macro, in the original text."""

    name: str
    start: int
    stop: int


class Piece(NamedTuple):
    """A stretch of the prepared text, up to the next."""

    origin: int  # where it is copied from; -1 if a macro's body supplied it
    use: Use | None


class Prepared:
    def __init__(self, path: str, scanned: Scanned, configuration: Configuration) -> None:
        self.path = path
        self.original = scanned.text
        self.scanned = scanned
        preprocessor = Preprocessor(path, scanned, configuration)
        self.inactive = preprocessor.inactive
        self.assumed = configuration.assumed
        self.unread = preprocessor.unread
        self.nodes: dict[int, Any] = {}  # see `Node.wrap`
        self._history = preprocessor.history
        self._configuration = configuration
        self._parts: list[str] = []
        self._pieces: list[Piece] = []
        self._expand()
        self._starts = [0, *accumulate(map(len, self._parts[:-1]))]
        self.text = "".join(self._parts)

    def _expand(self) -> None:
        dropped = self._dropped()
        code = without_splices(blanked(self.scanned.code, dropped))
        masked = blanked(self.scanned.masked, dropped)
        names = self._history.keys() & words_of_code(masked)
        position = 0
        for start, name in occurrences_of_all(names, masked):
            if start < position or not self._macro(name, start):
                continue
            try:
                tokens, stop = expand_use(code, start, lambda word: self._macro(word, start))  # noqa: B023
            except Unexpandable:
                continue
            if not tokens or tokens[0].origin != start:
                self._add(code[position:start], Piece(position, None))
                self._add_tokens(tokens, Use(name, start, stop))
                position = stop
        self._add(code[position:], Piece(position, None))

    def has_macro(self, name: str) -> bool:
        """Whether anything in sight defines or undefines it."""
        return name in self._history

    @cached_property
    def switches(self) -> set[str]:
        """The macros that the file itself defines for the #ifs of its headers to find."""
        own = (definition(d.rest) for d in self.scanned.directives if d.keyword == "define")
        return {
            macro.name
            for macro in own
            if macro and macro.body != "0" and macro.parameters is None
            if any(known is macro for _, known in self._history.get(macro.name, ()))
        }

    def _macro(self, name: str, at: int) -> Macro | None:
        if name not in self._history or self._configuration.is_kept(name):
            return None
        if name in self._configuration.assumed:  # in code, its value would pass for a known one
            return None
        return macro_at(self._history, name, at)

    def _dropped(self) -> list[tuple[int, int]]:
        """The directives and the inactive branches."""
        ranges = [(directive.start, directive.stop) for directive in self.scanned.directives]
        ranges += [(branch.start, branch.stop) for branch in self.inactive]
        merged: list[tuple[int, int]] = []
        for start, stop in sorted(ranges):
            if not merged or start >= merged[-1][1]:
                merged.append((start, stop))
        return merged

    def _add(self, text: str, piece: Piece) -> None:
        self._parts.append(text)
        self._pieces.append(piece)

    def _add_tokens(self, tokens: list[Token], use: Use) -> None:
        supplied = Piece(-1, use)
        self._add(" ", supplied)
        for text, has_gap, origin, _ in [*tokens, Token("", True)]:
            if origin >= 0:
                self._add(" " * has_gap + text, Piece(origin - has_gap, use))
            elif self._pieces[-1] is supplied:
                self._parts[-1] += " " * has_gap + text
            else:
                self._add(" " * has_gap + text, supplied)

    def _index(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def supplier(self, offset: int) -> Use | None:
        """The use of the macro whose body supplied a character."""
        piece = self._pieces[self._index(offset)]
        return piece.use if piece.origin < 0 else None

    def use_at(self, offset: int) -> Use | None:
        """The same, or that in whose arguments the character was written."""
        return self._pieces[self._index(offset)].use

    def extent(self, start: int, stop: int) -> tuple[int, int]:
        """In the original. A stretch that is not within one argument covers the macro's use."""
        first, last = self._index(start), self._index(max(start, stop - 1))
        head, tail = self._pieces[first], self._pieces[last]
        begin = head.origin + start - self._starts[first]
        end = tail.origin + stop - self._starts[last]
        if head.use is tail.use and min(head.origin, tail.origin) >= 0 and begin <= end:
            return begin, end
        return head.use.start if head.use else begin, tail.use.stop if tail.use else end

    def offset_of(self, original: int) -> int:
        """In the prepared text; within a macro's use, the first place that it went to."""
        found = 0
        for start, part, (origin, use) in zip(self._starts, self._parts, self._pieces, strict=True):
            if origin >= 0 and origin <= original < origin + len(part):
                return start + original - origin
            if use and use.start <= original < use.stop:
                found = found or start + 1
        return found

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.original.split("\n"))]

    def line_extent(self, line: int) -> tuple[int, int]:
        line = max(1, min(line, len(self._line_starts) - 1))
        return self._line_starts[line - 1], self._line_starts[line] - 1

    def locate(self, start: int, stop: int) -> Location:
        """Of a stretch of the original."""
        return Location(self.path, *self._line_and_column(start), *self._line_and_column(stop))

    def _line_and_column(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1
