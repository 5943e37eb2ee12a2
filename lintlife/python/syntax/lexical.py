"""Strings and comments, found without a parser. Every pattern here runs in linear time."""

import re
from collections.abc import Iterator

from lintlife.core.frontend import Comment

_TRIPLE = (
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+(?:"""|\Z)''' + r"""|'''(?:[^'\\]++|\\.|'(?!''))*+(?:'''|\Z)"""
)
_SINGLE = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
# Since Python 3.12 a replacement field may use the quote of its own string.
_FIELD = r"""\{(?:[^{}'"\n]++|"[^"\n]{0,200}+"|'[^'\n]{0,200}+'){1,50}+\}"""
_FORMATTED = "|".join(
    rf"{quote}(?<=[fFtT]{quote})(?!{quote}{quote})(?:[^{quote}\\\n{{]++|\\.|\{{\{{|{_FIELD}|\{{)*+{quote}?"
    for quote in "\"'"
)
_TOKEN = re.compile(rf"#[^\n]*+|{_TRIPLE}|{_FORMATTED}|{_SINGLE}", re.DOTALL)


def comments(text: str) -> Iterator[Comment]:
    return (Comment(m.start(), m[0]) for m in _TOKEN.finditer(text) if m[0][0] == "#")


def masked(text: str) -> str:
    return _TOKEN.sub(lambda match: " " * len(match[0]), text)


def templates_as_formatted(text: str) -> str:
    """Makes an f-string of each t-string. Both evaluate their fields, and no position moves."""
    characters = list(text)
    for string in (match for match in _TOKEN.finditer(text) if match[0][0] != "#"):
        start = stop = string.start()
        while start and (text[start - 1].isalnum() or text[start - 1] == "_"):
            start -= 1
        if (prefix := text[start:stop].lower()) in ("t", "tr", "rt"):
            characters[start + prefix.index("t")] = "f"
    return "".join(characters)


def without_layout(text: str) -> str:
    """What a formatter leaves alone."""
    bare = _TOKEN.sub(lambda match: "" if match[0][0] == "#" else match[0], text)
    return re.sub(r"""[\s\\(),;'"]+""", "", bare)
