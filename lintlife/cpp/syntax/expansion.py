"""Macros, and the tokens that one use of a macro stands for."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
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


# Twice as quick as `Token(...)`, and a large file makes a million.
_token: Callable[[tuple[str, bool, int, frozenset[str]]], Token] = partial(tuple.__new__, Token)
_NO_MACROS = frozenset[str]()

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
            yield _token((match["token"], bool(match["gap"]), match.start("token"), _NO_MACROS))

    rest = following()
    return _Expander(lookup).expanded([next(rest)], rest, 0), stop


class _Expander:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._macros: dict[str, Macro | None] = {}
        self._budget = _MOST_TOKENS

    def expanded(self, tokens: list[Token], rest: Iterator[Token], depth: int) -> list[Token]:
        """Takes from `rest` only the arguments that a macro at the end still needs."""
        waiting, done, macros = tokens[::-1], [], self._macros
        while waiting:
            token = waiting.pop()
            if token.text not in macros:
                macros[token.text] = self._lookup(token.text)
            macro = macros[token.text]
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
                waiting[-1] = _with_gap(waiting[-1])
            waiting += reversed(_spaced(body))
        return done

    def _substituted(
        self, macro: Macro, arguments: dict[str, list[Token]], hidden: frozenset[str], depth: int
    ) -> list[Token]:
        has_options = bool(arguments.get("__VA_ARGS__"))
        done: list[Token] = []
        expanded: dict[str, list[Token]] = {}
        was_empty = False
        for before, run, after in _runs(macro, has_options, hidden):
            name = run[0].text
            given = arguments.get(name)
            if given is None:
                part = list(run)
            elif before == "#":
                content = spelled(given).replace("\\", "\\\\").replace('"', '\\"')
                part = [Token('"' + content.replace("\n", " ") + '"', True)]
            else:
                if "##" not in (before, after):
                    if name not in expanded:
                        expanded[name] = self.expanded(given, iter(()), depth + 1)
                    given = expanded[name]
                part = _spaced([_token((a, b, c, hidden | d)) for a, b, c, d in given])
            if before == "##" and done and not was_empty:
                if done[-1].text == ",":  # `, ## __VA_ARGS__`
                    done[-1:] = done[-1:] if part else []
                elif part:
                    left = done.pop()
                    part[0] = Token(left.text + part[0].text, left.has_gap, -1, hidden)
            was_empty = not part and (was_empty or before != "##")
            done += part
        return done


@lru_cache(maxsize=4096)
def _runs(
    macro: Macro, has_options: bool, hidden: frozenset[str]
) -> list[tuple[str, list[Token], str]]:
    """The body as parameters and runs of other tokens, each between its neighbours' texts."""
    body = _without_options(tokens_of(macro.body), has_options)
    parameters = _names(macro.parameters or ())
    texts = ["", *(token.text for token in body), ""]
    runs: list[tuple[str, list[Token], str]] = []
    for before, token, after in zip(texts, body, texts[2:], strict=False):
        if token.text == "##" or (token.text == "#" and after in parameters):
            continue
        made = Token(token.text, token.has_gap or before in parameters, -1, hidden)
        is_apart = before in ("", "##", *parameters) or token.text in parameters
        # What is pasted may vanish, so it starts no run.
        if is_apart or runs[-1][0] == "##":
            runs.append((before, [made], after))
        else:
            runs[-1][1].append(made)
    return runs


def _names(parameters: tuple[str, ...]) -> list[str]:
    return [name.removesuffix("...") or "__VA_ARGS__" for name in parameters]


def _with_gap(token: Token) -> Token:
    return token if token.has_gap else _token((token.text, True, token.origin, token.hidden))


def _spaced(tokens: list[Token]) -> list[Token]:
    """So that the first does not fuse with what comes before."""
    return [_with_gap(tokens[0]), *tokens[1:]] if tokens else []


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
            names = _names(parameters)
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
