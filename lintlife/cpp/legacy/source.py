"""A C++ file as text, and stretches of it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from lintlife.core.finding import Location
from lintlife.cpp.legacy import lexical

if TYPE_CHECKING:
    from lintlife.cpp.legacy.outline import Outline

WORD = re.compile(r"[^\W\d]\w*+")
_BRACKET = re.compile(r"[(){}\[\]]")
_OPENERS = {")": "(", "}": "{", "]": "["}
_IN_ANGLES = re.compile(r"->|<<|<=|&&(?!\s*[>,.)])|\|\||[<>(){}\[\];]")
_SEPARATOR = re.compile(r"[,<({\[]")
_LONGEST_TEMPLATE_ARGUMENTS = 2000


class Source:
    """`anchor` is the place of use if this is the expansion of a macro."""

    def __init__(self, path: str, text: str, anchor: Span | None = None) -> None:
        self.path = path
        self.text = text
        self.anchor = anchor

    @cached_property
    def uncommented(self) -> str:
        return lexical.without_comments(self.text)

    @cached_property
    def _split(self) -> tuple[str, list[tuple[str, int, int]]]:
        return lexical.split_directives(self.uncommented)

    @cached_property
    def code(self) -> str:
        """With comments, the insides of literals, and directives blanked."""
        return self._split[0]

    @property
    def directives(self) -> list[tuple[str, int, int]]:
        return self._split[1]

    @cached_property
    def outline(self) -> Outline:
        from lintlife.cpp.legacy.outline import Outline

        return Outline(self)

    @property
    def whole(self) -> Span:
        return Span(self, 0, len(self.text))

    @cached_property
    def _brackets(self) -> tuple[dict[int, int], dict[int, int]]:
        partners: dict[int, int] = {}
        parents: dict[int, int] = {}
        stack: list[int] = []
        code = self.code
        for match in _BRACKET.finditer(code):
            position, opener = match.start(), _OPENERS.get(match[0])
            if opener is None:
                parents[position] = stack[-1] if stack else -1
                stack.append(position)
                continue
            while stack and opener == "{" and code[stack[-1]] != "{":
                partners[stack.pop()] = position - 1  # a brace closes what was left open
            if stack and code[stack[-1]] == opener:
                partners[position] = stack.pop()
                partners[partners[position]] = position
        partners |= dict.fromkeys(stack, len(code))
        return partners, parents

    def partner(self, position: int) -> int:
        """Of the bracket at a position; the position itself if it has none."""
        return self._brackets[0].get(position, position)

    @cached_property
    def _openings(self) -> list[int]:
        return list(self._brackets[1])

    def openers_around(self, position: int) -> Iterator[int]:
        """Innermost first."""
        index = bisect_right(self._openings, position - 1) - 1
        opener = self._openings[index] if index >= 0 else -1
        while opener >= 0:
            if self.partner(opener) >= position:
                yield opener
            opener = self._brackets[1][opener]

    def inside(self, opener: int) -> Span:
        return Span(self, opener + 1, self.partner(opener))

    def closing_angle(self, position: int) -> int | None:
        """Where the template arguments that open at a position end, if that is what they are."""
        depth, stop = 0, position + _LONGEST_TEMPLATE_ARGUMENTS
        while match := _IN_ANGLES.search(self.code, position, stop):
            token, position = match[0], match.end()
            if token in ("(", "["):
                position = self.partner(match.start()) + 1
            elif token in ("<", ">"):
                depth += 1 if token == "<" else -1
                if depth == 0:
                    return match.start()
            elif token != "->" and (token != "&&" or depth < 2):
                return None
        return None

    def before(self, position: int) -> int:
        """Just past the last character, before a position, that is not blank."""
        code = self.code
        while position > 0 and code[position - 1].isspace():
            position -= 1
        return position

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_and_column(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def on_line(self, line: int, word: str = "") -> Span:
        """A word on a line, or else all of the line."""
        starts = [*self._line_starts[max(0, line - 1) : line + 1], len(self.text), len(self.text)]
        whole = Span(self, starts[0], starts[1])
        found = whole.search(rf"(?<!\w){re.escape(word)}(?!\w)") if word else None
        return found or whole.stripped()


@dataclass(frozen=True, slots=True)
class Span:
    source: Source
    start: int
    stop: int

    def __bool__(self) -> bool:
        return self.stop > self.start

    def __contains__(self, other: Span) -> bool:
        return other.source is self.source and self.start <= other.start < self.stop

    def __str__(self) -> str:
        text = " ".join(self.code.split())
        return text if len(text) <= 60 else text[:57] + "..."

    @property
    def code(self) -> str:
        return self.source.code[self.start : self.stop]

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.stop]

    @property
    def words(self) -> list[str]:
        return WORD.findall(self.source.code, self.start, self.stop)

    @property
    def string(self) -> str | None:
        """The content, if this is a string literal, or several side by side."""
        if not re.fullmatch(r'(?:" *+"\s*+)+', self.code):
            return None
        return "".join(match.text[1:-1] for match in self.find_all(r'" *+"'))

    @property
    def written(self) -> Span:
        """Where it stands in a file: for part of a macro's expansion, the use of the macro."""
        return self.source.anchor.written if self.source.anchor else self

    def part(self, start: int | None = None, stop: int | None = None) -> Span:
        start, stop = self.start if start is None else start, self.stop if stop is None else stop
        return Span(self.source, start, max(start, stop)).stripped()

    def stripped(self) -> Span:
        code = self.code
        start = self.start + len(code) - len(code.lstrip())
        return Span(self.source, start, max(start, self.start + len(code.rstrip())))

    def matches(self, pattern: str | re.Pattern[str]) -> Iterator[re.Match[str]]:
        return re.compile(pattern).finditer(self.source.code, self.start, self.stop)

    def find_all(self, pattern: str | re.Pattern[str]) -> Iterator[Span]:
        return (Span(self.source, *match.span()) for match in self.matches(pattern))

    def search(self, pattern: str | re.Pattern[str]) -> Span | None:
        return next(self.find_all(pattern), None)

    def split(self) -> list[Span]:
        """At the commas that no bracket encloses."""
        source, parts = self.source, []
        start = position = self.start
        while match := _SEPARATOR.search(source.code, position, self.stop):
            at = match.start()
            if match[0] == ",":
                parts.append(self.part(start, at))
                start = at + 1
            closing = source.closing_angle(at) if match[0] == "<" else source.partner(at)
            position = max(at, closing or at) + 1
        last = self.part(start)
        return [*parts, last] if last or parts else []

    def locate(self) -> Location:
        span = self.written
        first, last = map(span.source.line_and_column, (span.start, span.stop))
        return Location(span.source.path, *first, *last)

    def symbol(self) -> str:
        return self.written.source.outline.symbol_at(self.written)

    def normalized(self) -> str:
        return lexical.without_layout(self.written.text)
