"""What a preprocessor sees first: comments, literals, directives and tokens."""

import re
import string
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from lintlife.core.frontend import Comment

WORD = re.compile(r"[^\W\d]\w*+")
_LITERAL = (
    r'"(?<=R")(?P<tag>[^\s()\\]{0,16})\(.*?(?:\)(?P=tag)"|\Z)'
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\[^\n][^'\n]{0,8}){1,4}'"
)
_COMMENT_OR_LITERAL = re.compile(rf"//(?:[^\n\\]++|\\.)*+|/\*.*?(?:\*/|\Z)|{_LITERAL}", re.DOTALL)
_ONLY_LITERAL = re.compile(_LITERAL, re.DOTALL)
_DIRECTIVE = re.compile(r"\n[ \t\f]*+#[ \t]*+(\w*+)((?:[^\n\\]++|\\[ \t]*+.)*+)", re.DOTALL)
_SIGNS_TO_SPACES = dict.fromkeys(map(ord, string.punctuation.replace("_", "")), ord(" "))
_RUN = re.compile(r"\w++")
_SEARCHES_OF_A_SCAN = 100  # going through all its words costs about as much as these
_SPLICE = re.compile(r"\\[ \t]*+\n")
TOKEN = re.compile(
    rf"(?P<gap>\s*+)(?P<token>(?:u8|[uUL])?R?(?:{_LITERAL})|\.?\d(?:[eEpP][+-]|'?\w|\.)*+|\w++"
    r"|##|\.\.\.|[-+*/%&|^!=<>:]++|.)",
    re.DOTALL,
)


class Directive(NamedTuple):
    keyword: str
    rest: str  # on one line, without comments
    start: int
    stop: int


class Scanned:
    """A file's text in forms that keep every offset."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _blanked(self) -> tuple[str, str]:
        code, masked, position = [], [], 0
        for match in _COMMENT_OR_LITERAL.finditer(self.text):
            before, token = self.text[position : match.start()], match[0]
            blank = " " * len(token)
            code += [before, blank if token[0] == "/" else token]
            masked += [before, blank if token[0] == "/" else token[0] + blank[1:]]
            position = match.end()
        return "".join((*code, self.text[position:])), "".join((*masked, self.text[position:]))

    @property
    def code(self) -> str:
        """Without comments."""
        return self._blanked[0]

    @property
    def masked(self) -> str:
        """Without comments, and with only the first quote of each literal."""
        return self._blanked[1]

    @cached_property
    def directives(self) -> list[Directive]:
        return [
            Directive(
                match[1],
                without_splices(self.code[match.start(2) - 1 : match.end() - 1]).strip(),
                match.start(),
                match.end() - 1,
            )
            for match in _DIRECTIVE.finditer("\n" + self.masked)
        ]


def words_of_code(text: str) -> frozenset[str]:
    """As `WORD` finds them. Most repeat, so it first splits the text, which is far quicker."""
    return frozenset(WORD.findall(" ".join(set(text.translate(_SIGNS_TO_SPACES).split()))))


def literals(code: str) -> list[str]:
    """Of a text without comments, with their quotes."""
    return [match[0] for match in _ONLY_LITERAL.finditer(code)]


def without_literals(code: str) -> str:
    """Of a text without comments. Offsets are not kept."""
    return _ONLY_LITERAL.sub(" ", code)


def without_splices(text: str) -> str:
    """Blanks each backslash that continues a line."""
    return _SPLICE.sub(lambda match: " " * len(match[0]), text) if "\\" in text else text


def blanked(text: str, ranges: list[tuple[int, int]], filler: str = " ") -> str:
    """The ranges are in order, and do not overlap."""
    pieces, position = [], 0
    for start, stop in ranges:
        pieces += [text[position:start], filler * (stop - start)]
        position = stop
    return "".join((*pieces, text[position:]))


def occurrences(word: str, text: str, start: int = 0, stop: int | None = None) -> Iterator[int]:
    """Where it stands as a whole word."""
    while (at := text.find(word, start, stop)) >= 0:
        start = at + len(word)
        if not _is_in_word(text[at - 1 : at]) and not _is_in_word(text[start : start + 1]):
            yield at


def occurrences_of_all(words: Collection[str], text: str) -> list[tuple[int, str]]:
    """In order."""
    if len(words) < _SEARCHES_OF_A_SCAN:
        return sorted((at, word) for word in words for at in occurrences(word, text))
    return [(match.start(), match[0]) for match in _RUN.finditer(text) if match[0] in words]


def _is_in_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def comments(text: str) -> Iterator[Comment]:
    return (Comment(m.start(), m[0]) for m in _COMMENT_OR_LITERAL.finditer(text) if m[0][0] == "/")


def without_layout(text: str) -> str:
    """What a formatter leaves alone."""
    return "".join(_COMMENT_OR_LITERAL.sub(lambda m: "" if m[0][0] == "/" else m[0], text).split())


def masked(text: str) -> str:
    return Scanned(text).masked
