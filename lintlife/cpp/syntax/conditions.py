"""Whether the condition of an #if holds."""

import re
from functools import lru_cache

from lintlife.cpp.syntax.directives import WORD, Directive
from lintlife.cpp.syntax.expansion import Lookup, Macro, Unexpandable, expand_text
from lintlife.cpp.syntax.grammar import constant, parse_code

_DEFINED = re.compile(r"\bdefined\b\s*+(?:\(\s*+(\w++)\s*+\)|(\w++))")
_HAS_INCLUDE = re.compile(r"\b__has_include(?:_next)?\s*+\([^()]*+\)")
# Each condition's latest outcome, with the macros that led to it. Many files share a header's.
_LAST: dict[str, tuple[dict[str, Macro | None], bool]] = {}


def holds(directive: Directive, lookup: Lookup) -> bool:
    if directive.keyword == "else":
        return True
    if directive.keyword.endswith("def"):
        name = WORD.match(directive.rest)
        return bool(name and lookup(name[0])) != directive.keyword.endswith("ndef")

    known = _LAST.get(directive.rest)
    if known is None or any(lookup(name) != macro for name, macro in known[0].items()):
        used: dict[str, Macro | None] = {}
        is_true = _evaluate(directive.rest, lambda name: used.setdefault(name, lookup(name)))
        known = _LAST[directive.rest] = used, is_true
    return known[1]


def _evaluate(condition: str, lookup: Lookup) -> bool:
    def answered(text: str) -> str:
        text = _HAS_INCLUDE.sub("1", text)
        return _DEFINED.sub(lambda match: "1" if lookup(match[1] or match[2]) else "0", text)

    try:
        tokens = expand_text(answered(condition), lookup)
    except Unexpandable:
        return False
    return _is_true(_without_names([token.text for token in tokens]))


def _without_names(tokens: list[str]) -> str:
    """A name that is no macro counts as 0, and so does a call of one."""
    kept: list[str] = []
    depth, is_after_name = 0, False
    for token in tokens:
        is_name = bool(WORD.fullmatch(token)) and token not in ("true", "and", "or", "not")
        if depth or (is_after_name and token == "("):
            depth += (token == "(") - (token == ")")
        else:
            kept.append("0" if is_name else {"and": "&&", "or": "||", "not": "!"}.get(token, token))
        is_after_name = is_name
    return " ".join(kept)


@lru_cache(maxsize=4096)
def _is_true(expression: str) -> bool:
    root = parse_code(f"({expression});")
    return not root.has_error and bool(constant(root.children[0].named_child(0)))
