"""A source without its comments and blank lines: all of it that a cached result depends on."""

import re
from collections.abc import Iterable

from lintlife.core.frontend import Comment

# Comments that a model reads: another linter's suppression, a generator's mark, or a NUL.
_TELLING = re.compile(r"noqa|generated|\0", re.IGNORECASE)
_REST_OF_LINE = re.compile(r"[ \t]*+(?:\n|\Z)")


def without_comments(text: str, comments: Iterable[Comment]) -> str:
    """Every line keeps its number, and all code its column. A comment in the way of that stays."""
    pieces, position = [], 0
    for start, comment in comments:
        stop, breaks = start + len(comment), comment.count("\n")
        if _TELLING.search(comment) or not _REST_OF_LINE.match(text, stop):
            continue
        if breaks and text[text.rfind("\n", 0, start) + 1 : start].strip():
            continue  # it may continue a directive
        pieces += [text[position:start], "\n" * breaks]
        position = stop
    return "".join((*pieces, text[position:]))


def code_lines(code: str) -> dict[int, str]:
    """By number. A blank line counts only after a backslash, whose logical line it ends."""
    lines = [line.rstrip(" \t") for line in code.split("\n")]
    numbered = enumerate(zip(["", *lines], lines, strict=False), 1)
    return {number: line for number, (above, line) in numbered if line or above.endswith("\\")}
