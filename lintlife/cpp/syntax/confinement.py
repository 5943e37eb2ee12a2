"""Confines each syntax error to the smallest argument, value or statement that holds it.

Brackets, commas and semicolons mean the same in any dialect and under nearly any macro, so they
bound an error where the tree cannot. The parser is shown a name in its place:

    PyObject *list = make(); each(item in list, 2); return list;
    PyObject *list = make(); each($$$$$$$$$$$$, 2); return list;

That name is an *unread* node. Its text is still what was written, and an analysis takes it to do
anything to the names in it. If the error persists, the next larger stretch is tried. One that has a
jump or a lambda in it is never hidden, since the flow graph would be wrong.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby, pairwise

from lintlife.cpp.syntax.directives import WORD, Scanned
from lintlife.cpp.syntax.grammar import UNREAD, Raw, errors, parse_code
from lintlife.cpp.syntax.tokens import CLOSING, Item, items, overwritten, token_before

Span = tuple[int, int]
_BRACKET = re.compile(r"[][(){}]")
_PAIRS = ("()", "[]", "{}")
_LAMBDA = re.compile(r"]\s*+[({]")
_JUMPS = {"return", "co_return", "goto", "break", "continue", "throw", "case", "default"}
_NEVER_HIDDEN = _JUMPS | {"static", "thread_local", "new"}  # rules look for these in any error
_HEADS = ("if", "while", "for", "switch", "constexpr")  # each comes before a condition
_LEADS = ("else", "do", "return", "co_return", "throw")  # and these, before any code
_BEFORE_OTHER_LISTS = (*_HEADS, *_LEADS, "catch", "sizeof", "alignof", "typeid", "asm", "volatile")
_TAKING_LISTS = ("x = f", "void f", "for", "if")  # arguments, parameters, and the rest
_ROUNDS = 6  # each is a parse of the file
_MOST_WORDS = 60


def confined(code: str, root: Raw, parse: Callable[[str], Raw]) -> Raw:
    hidden: set[Span] = set()
    masked = Scanned(code).masked

    def is_fresh(span: Span) -> bool:
        is_hidden = any(start <= span[0] and span[1] <= stop for start, stop in hidden)
        return not is_hidden and _can_hide(masked, span)

    for _ in range(_ROUNDS):
        found = list(errors(root))
        openings = _open_brackets(masked, [error.start_byte for error in found])
        pairs = list(zip(found, openings, strict=True))
        # A faulty list is certain, and the errors that follow from it vanish with it.
        faulty = (_faulty_arguments(code, masked, *pair) for pair in pairs)
        more = {span for spans in faulty for span in spans if is_fresh(span)}
        if not more:
            wider = (next(filter(is_fresh, _spans(code, *pair)), None) for pair in pairs)
            more = set(filter(None, wider))
        if not more:
            break
        hidden |= more
        root = parse(overwritten(code, [_as_name(code, *span) for span in hidden]))
    return root


def _as_name(code: str, start: int, stop: int) -> tuple[int, str]:
    gap = " " * bool(WORD.match(code, start - 1, start))  # as in `return-x`
    return start, gap.ljust(stop - start, UNREAD)


def _open_brackets(masked: str, offsets: list[int]) -> Iterator[list[int]]:
    """For each offset, the brackets around it, innermost first."""
    stack: list[int] = []
    for start, stop in pairwise([0, *offsets]):
        for bracket in _BRACKET.finditer(masked, start, stop):
            if bracket[0] not in CLOSING:
                stack.append(bracket.start())
            elif stack:
                stack.pop()
        yield stack[::-1]


def _can_hide(masked: str, span: Span) -> bool:
    text = masked[slice(*span)]
    words = WORD.findall(text)
    is_balanced = all(text.count(pair[0]) == text.count(pair[1]) for pair in _PAIRS)
    has_lambda = bool(_LAMBDA.search(text)) and "{" in text
    return (
        is_balanced
        and not has_lambda
        and _NEVER_HIDDEN.isdisjoint(words)
        and len(words) <= _MOST_WORDS
    )


def _spans(code: str, error: Raw, around: list[int]) -> Iterator[Span]:
    """From the smallest. Outside a function's body only that, since declarations are at stake."""
    blocks = set(_blocks_around(error))
    for opening in around:
        if code[opening] == "{" and not blocks:
            return
        inside = list(items(code, opening + 1))
        if not inside or code[opening] + inside.pop().text not in _PAIRS:
            return
        if opening in blocks:
            yield from _in_statement(inside, error)
            return
        yield from _covering(_run(inside, error, (",", ";")), error)
        if not blocks:
            return
        yield from _covering(inside, error)


def _faulty_arguments(code: str, masked: str, error: Raw, around: list[int]) -> Iterator[Span]:
    """Those that do not parse alone, in the innermost such parentheses at or within an error."""
    stack, last = around[::-1], -1
    is_in_body = any(True for _ in _blocks_around(error))
    for bracket in _BRACKET.finditer(masked, error.start_byte):
        is_past = bracket.start() >= error.end_byte
        if is_past and not (stack and masked[stack[-1]] == "(" and len(stack) >= len(around)):
            return
        if bracket[0] not in CLOSING:
            stack.append(bracket.start())
        elif stack and (opening := stack.pop()) > last and code[opening] + bracket[0] == "()":
            span, callee = (opening + 1, bracket.start()), token_before(masked, opening)
            is_call = is_in_body and callee.isidentifier() and callee not in _BEFORE_OTHER_LISTS
            heads = _TAKING_LISTS[:1] if is_call else _TAKING_LISTS
            if _can_hide(masked, span) and not _is_list(code, span, heads):
                last = opening
                faulty = [a for a in _arguments(code, span) if not _is_list(code, a, heads)]
                yield from faulty or [span]


def _arguments(code: str, span: Span) -> Iterator[Span]:
    for is_comma, group in groupby(items(code, *span), lambda item: item.text == ","):
        if not is_comma:
            argument = list(group)
            yield argument[0].start, argument[-1].stop


def _is_list(code: str, span: Span, heads: tuple[str, ...]) -> bool:
    return any(_parses(f"{head}({code[slice(*span)]});") for head in heads)


@lru_cache(maxsize=1 << 14)
def _parses(statement: str) -> bool:
    return not parse_code(statement).has_error


def _blocks_around(node: Raw) -> Iterator[int]:
    while parent := node.parent:
        if (node := parent).type == "compound_statement":
            yield node.start_byte


def _run(inside: list[Item], error: Raw, separators: tuple[str, ...]) -> list[Item]:
    """The items between the separators on either side of an error."""
    bounds = [item for item in inside if item.text in separators]
    start = max((b.stop for b in bounds if b.stop <= error.start_byte), default=0)
    stop = next((b.start for b in bounds if b.start >= error.end_byte), None)
    return [item for item in inside if start <= item.start and (not stop or item.start < stop)]


def _covering(run: list[Item], error: Raw) -> Iterator[Span]:
    is_missing = error.start_byte == error.end_byte
    if run and (
        is_missing or (run[0].start <= error.start_byte and error.end_byte <= run[-1].stop)
    ):
        yield run[0].start, run[-1].stop


def _in_statement(block: list[Item], error: Raw) -> Iterator[Span]:
    """What is assigned, then all of it, but for the words that steer the flow."""
    run = _run(block, error, (";",))
    first = 0
    for index, item in enumerate(run):
        if item.stop > error.start_byte:
            break
        before = run[index - 1].text if index > first else ""
        is_label = item.text == ":" and (index == first + 1 or run[first].text == "case")
        is_block = item.text == "{" and before in ("", "(")
        if item.text in _LEADS or (item.text == "(" and before in _HEADS) or is_label or is_block:
            first = index + 1
    statement = run[first:]
    if any(item.text in (*_HEADS, *_LEADS) for item in statement):
        return
    signs = [index for index, item in enumerate(statement) if item.text == "="]
    if len(signs) == 1:
        yield from _covering(statement[signs[0] + 1 :], error)
    yield from _covering(statement, error)
