"""Comments, literals and directives, blanked out so that every offset stays the same."""

import re
from collections.abc import Iterator

from lintlife.core.frontend import Comment

_TOKEN = re.compile(
    r"//(?:[^\n\\]++|\\.)*+|/\*.*?(?:\*/|\Z)"
    r'|"(?<=R")(?P<tag>[^\s()\\]{0,16})\(.*?(?:\)(?P=tag)"|\Z)'
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\[^\n][^'\n]{0,8}){1,4}'",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"^[ \t\f]*+#[ \t]*+(\w*+)((?:[^\n\\]++|\\.)*+)", re.MULTILINE | re.DOTALL)
_OBJECTIVE_C = re.compile(r"^[ \t]*+@(?:interface|protocol|implementation|class)\b", re.MULTILINE)


def comments(text: str) -> Iterator[Comment]:
    return (Comment(m.start(), m[0]) for m in _TOKEN.finditer(text) if m[0][0] == "/")


def without_comments(text: str) -> str:
    """Literals keep their quotes and lose their content."""

    def blank(match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == "/" or len(token) < 2:
            return " " * len(token)
        return token[0] + " " * (len(token) - 2) + token[0]

    return _TOKEN.sub(blank, text)


def split_directives(code: str) -> tuple[str, list[tuple[str, int, int]]]:
    """The code without directives; and each directive's keyword and the extent of the rest.

    Every branch of a conditional stays, unless its brackets would not pair up.
    """
    directives, pieces, position = [], [], 0
    open_groups: list[bool] = []  # whether a later branch must go
    dropping = 0  # the depth of the group whose branch is being dropped
    for match in _DIRECTIVE.finditer(code):
        before, keyword = code[position : match.start()], match[1]
        pieces += [" " * len(before) if dropping else before, " " * len(match[0])]
        position = match.end()
        if keyword in ("if", "ifdef", "ifndef"):
            open_groups.append(False)
            if not dropping and match[2].strip() == "0":
                dropping = len(open_groups)
        elif keyword in ("else", "elif", "elifdef", "elifndef") and open_groups:
            if not dropping:
                open_groups[-1] |= any(before.count(a) != before.count(b) for a, b in ("{}", "()"))
            if dropping in (0, len(open_groups)):
                dropping = len(open_groups) if open_groups[-1] else 0
        elif keyword == "endif" and open_groups:
            dropping = 0 if dropping == len(open_groups) else dropping
            open_groups.pop()
        if not dropping:
            directives.append((keyword, match.start(2), match.end()))
    return "".join((*pieces, code[position:])), directives


def is_objective_c(code: str) -> bool:
    return "@" in code and _OBJECTIVE_C.search(code) is not None


def without_layout(text: str) -> str:
    """What a formatter leaves alone."""
    return "".join(_TOKEN.sub(lambda m: "" if m[0][0] == "/" else m[0], text).split())
