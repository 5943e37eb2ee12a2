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
_NAME_LIKE = re.compile(r"""["'][\w.]+["']""")


def comments(text: str) -> Iterator[Comment]:
    return (Comment(m.start(), m[0]) for m in _TOKEN.finditer(text) if m[0][0] == "#")


def code_of(text: str) -> str:
    """Without comments, and without strings except those that could name something."""

    def replacement(match: re.Match[str]) -> str:
        token, start = match[0], match.start()
        if token[0] == "#":
            return ""
        if "{" in token and "f" in text[max(0, start - 2) : start].lower():
            return (
                '"' + " ".join(re.findall(r"[\w.]+(?:\(\))?", token.replace("id(", "id()"))) + '"'
            )
        return token if _NAME_LIKE.fullmatch(token) else '""'

    return _TOKEN.sub(replacement, text)


def without_layout(text: str) -> str:
    """What a formatter leaves alone."""
    bare = _TOKEN.sub(lambda match: "" if match[0][0] == "#" else match[0], text)
    return re.sub(r"""[\s\\(),;'"]+""", "", bare)
