"""Macro definitions, and what one use of a macro stands for."""

import re
from collections.abc import Callable
from typing import NamedTuple

from lintlife.cpp.legacy.source import WORD, Source, Span

_HEAD = re.compile(r"\s*+(\w++)(?:\(([^)]*+)\))?")
_LONGEST_EXPANSION = 50_000
_DEPTH = 5


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    body: str


def definitions(source: Source) -> dict[str, Macro]:
    """Of several definitions of one name, the longest: the others are usually stubs."""
    macros: dict[str, Macro] = {}
    for keyword, start, stop in source.directives:
        if keyword == "define" and (head := _HEAD.match(source.uncommented, start, stop)):
            names = None if head[2] is None else tuple(re.findall(r"\w+|\.\.\.", head[2]))
            body = source.uncommented[head.end() : stop]
            macro = Macro(head[1], names, body.replace("\\\n", " "))
            macros[macro.name] = max(
                macros.get(macro.name, macro), macro, key=lambda m: len(m.body)
            )
    return macros


def use_at(name: Span, macro: Macro) -> Span | None:
    """The name with its arguments; None if it needs some and has none."""
    if macro.parameters is None:
        return name
    opening = re.compile(r"\s*+\(").match(name.source.code, name.stop)
    return (
        Span(name.source, name.start, name.source.partner(opening.end() - 1) + 1)
        if opening
        else None
    )


def expand(use: Span, macro: Macro, find: Callable[[str], Macro | None]) -> Source:
    return Source(use.source.path, _expanded(use, macro, find, frozenset()) + ";", use)


def _expanded(
    use: Span, macro: Macro, find: Callable[[str], Macro | None], active: frozenset[str]
) -> str:
    opener = use.source.code.find("(", use.start, use.stop)
    arguments = [a.text for a in use.source.inside(opener).split()] if opener >= 0 else []
    names = macro.parameters or ()
    values = dict(zip(names, arguments, strict=False)) | {
        "__VA_ARGS__": ", ".join(arguments[len(names) - 1 :])
    }
    body = re.sub(r"(?<!#)#(?!#)\s*\w+", '""', macro.body)
    body = re.sub(r"\s*+##\s*+", "", WORD.sub(lambda word: values.get(word[0], word[0]), body))
    if len(active) >= _DEPTH or len(body) > _LONGEST_EXPANSION:
        return body[:_LONGEST_EXPANSION]
    text, active = Source(use.source.path, body), active | {macro.name}
    pieces, position, size = [], 0, 0
    for word in text.whole.find_all(WORD):
        inner = find(word.code) if word.start >= position and word.code not in active else None
        if inner and size < _LONGEST_EXPANSION and (inner_use := use_at(word, inner)):
            pieces += [body[position : word.start], _expanded(inner_use, inner, find, active)]
            position, size = inner_use.stop, size + len(pieces[-1])
    return "".join((*pieces, body[position:]))
