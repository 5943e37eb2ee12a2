"""Macros, and the tokens that one use of a macro stands for."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from lintlife.cpp.syntax.directives import TOKEN

_HEAD = re.compile(r"(\w++)(?:\(([^)]*+)\))?")
_MOST_TOKENS = 100_000  # for one use, so that a macro that doubles itself ends
_DEEPEST_ARGUMENT = 60


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None  # the last may end in "..."
    body: str


class Token(NamedTuple):
    text: str
    has_gap: bool  # space comes before it
    origin: int = -1  # its offset in the file, unless a macro's body supplied it
    hidden: frozenset[str] = frozenset()  # the macros that it came out of


Lookup = Callable[[str], Macro | None]


class Unexpandable(Exception):
    """The use has no end, or the expansion none within bounds."""


@cache
def definition(text: str) -> Macro | None:
    """From what follows `#define`."""
    if not (head := _HEAD.match(text)):
        return None
    names = None if head[2] is None else tuple(filter(None, "".join(head[2].split()).split(",")))
    return Macro(head[1], names, text[head.end() :].strip())


@lru_cache(maxsize=4096)
def tokens_of(text: str) -> tuple[Token, ...]:
    return tuple(Token(match["token"], bool(match["gap"])) for match in TOKEN.finditer(text))


def spelled(tokens: list[Token]) -> str:
    return "".join(" " * token.has_gap + token.text for token in tokens).strip()


def expand_text(text: str, lookup: Lookup) -> list[Token]:
    return _Expander(lookup).expanded(list(tokens_of(text)), iter(()), 0)


def expand_use(code: str, start: int, lookup: Lookup) -> tuple[list[Token], int]:
    """What the macro named at `start` becomes, and where its use ends."""
    stop = start

    def following() -> Iterator[Token]:
        nonlocal stop
        for match in TOKEN.finditer(code, start):
            stop = match.end()
            yield Token(match["token"], bool(match["gap"]), match.start("token"))

    rest = following()
    return _Expander(lookup).expanded([next(rest)], rest, 0), stop


class _Expander:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._budget = _MOST_TOKENS

    def expanded(self, tokens: list[Token], rest: Iterator[Token], depth: int) -> list[Token]:
        """Takes from `rest` only the arguments that a macro at the end still needs."""
        waiting, done = tokens[::-1], []
        while waiting:
            token = waiting.pop()
            macro = self._lookup(token.text)
            if macro is None or token.text in token.hidden:
                done.append(token)
                continue
            arguments: dict[str, list[Token]] = {}
            if macro.parameters is not None:
                waiting = waiting or [found for found in [next(rest, None)] if found]
                if not waiting or waiting[-1].text != "(":
                    done.append(token)
                    continue
                arguments = _arguments(macro.parameters, waiting, rest)
            body = self._substituted(macro, arguments, token.hidden | {macro.name}, depth)
            self._budget -= len(body) + 1
            if self._budget < 0 or depth > _DEEPEST_ARGUMENT:
                raise Unexpandable
            if waiting:
                waiting[-1] = waiting[-1]._replace(has_gap=True)
            waiting += reversed(_spaced(body))
        return done

    def _substituted(
        self, macro: Macro, arguments: dict[str, list[Token]], hidden: frozenset[str], depth: int
    ) -> list[Token]:
        body = _without_options(tokens_of(macro.body), bool(arguments.get("__VA_ARGS__")))
        texts = ["", *(token.text for token in body), ""]
        done: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        was_empty = False
        for before, token, after in zip(texts, body, texts[2:], strict=False):
            if token.text == "##" or (token.text == "#" and after in arguments):
                continue
            given = arguments.get(token.text)
            if given is None:
                part = [Token(token.text, token.has_gap or before in arguments, -1, hidden)]
            elif before == "#":
                content = spelled(given).replace("\\", "\\\\").replace('"', '\\"')
                part = [Token('"' + content.replace("\n", " ") + '"', True)]
            else:
                if "##" not in (before, after):
                    if token.text not in expanded:
                        expanded[token.text] = self.expanded(given, iter(()), depth + 1)
                    given = expanded[token.text]
                part = _spaced([Token(t[0], t[1], t[2], t[3] | hidden) for t in given])
            if before == "##" and done and not was_empty:
                if done[-1].text == ",":  # `, ## __VA_ARGS__`
                    done[-1:] = done[-1:] if part else []
                elif part:
                    left = done.pop()
                    part[0] = Token(left.text + part[0].text, left.has_gap, -1, hidden)
            was_empty = not part and (was_empty or before != "##")
            done += part
        return done


def _spaced(tokens: list[Token]) -> list[Token]:
    """So that the first does not fuse with what comes before."""
    return [tokens[0]._replace(has_gap=True), *tokens[1:]] if tokens else []


def _arguments(
    parameters: tuple[str, ...], waiting: list[Token], rest: Iterator[Token]
) -> dict[str, list[Token]]:
    """Consumes them, with their parentheses."""
    is_variadic = bool(parameters) and parameters[-1].endswith("...")
    found: list[list[Token]] = [[]]
    depth = 0
    waiting.pop()
    while token := waiting.pop() if waiting else next(rest, None):
        depth += (token.text == "(") - (token.text == ")")
        if depth < 0:
            names = [name.removesuffix("...") or "__VA_ARGS__" for name in parameters]
            return dict(zip(names, found + [[]] * len(names), strict=False))
        if token.text == "," and depth == 0 and not (is_variadic and len(found) == len(parameters)):
            found.append([])
        else:
            found[-1].append(token)
    raise Unexpandable


def _without_options(body: tuple[Token, ...], is_kept: bool) -> tuple[Token, ...]:
    """Resolves each `__VA_OPT__(...)`."""
    while start := next((n for n, token in enumerate(body, 1) if token.text == "__VA_OPT__"), 0):
        depth, stop = 1, start + 1
        while depth and stop < len(body):
            depth += (body[stop].text == "(") - (body[stop].text == ")")
            stop += 1
        body = body[: start - 1] + (body[start + 1 : stop - 1] if is_kept else ()) + body[stop:]
    return body
