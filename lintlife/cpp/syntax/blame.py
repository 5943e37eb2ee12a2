"""What to tell the user about code that does not parse."""

from itertools import pairwise

from lintlife.cpp.syntax.directives import TOKEN
from lintlife.cpp.syntax.nodes import Node

_LONGEST_CONTEXT = 300  # characters on either side of where an error starts
_BEFORE_OPERANDS = ("return", "case", "else", "sizeof", "goto", "new", "throw", "const", "struct")


def remedy_for(error: Node) -> str:
    if macro := _suspect_macro(error):
        return (
            f"if `{macro}` is a macro, name its header's folder with -I, or define it with -D or"
            " in `facts.macros`"
        )
    return "correct the syntax there or, if it is valid, write it more simply"


def _suspect_macro(error: Node) -> str | None:
    """A capitalised name in its statement that is called, or has no operator before the next name.

    The macros in sight have been expanded, so it is none of them.
    """
    text = error.prepared.text
    start = max(error.start - _LONGEST_CONTEXT, *(text.rfind(s, 0, error.start) for s in ";{}"))
    stop = text.find(";", error.start, limit := error.start + _LONGEST_CONTEXT)
    found = TOKEN.finditer(text, start + 1, limit if stop < 0 else stop)
    tokens = ["", *(match["token"] for match in found), ""]
    for (before, name), after in zip(pairwise(tokens), tokens[2:], strict=False):
        if name.isidentifier() and name.isupper() and len(name) > 2 and name != "NULL":
            is_joined = before.isidentifier() and before not in _BEFORE_OPERANDS
            if is_joined or after in ("(", "{") or after.isidentifier():
                return name
    return None
