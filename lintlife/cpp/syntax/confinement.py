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
from collections.abc import Iterator
from itertools import islice, pairwise

from lintlife.cpp.syntax.directives import WORD, Scanned
from lintlife.cpp.syntax.grammar import UNREAD, Raw, errors, parse_code
from lintlife.cpp.syntax.tokens import CLOSING, Item, items, overwritten

Span = tuple[int, int]
_BRACKET = re.compile(r"[][(){}]")
_LAMBDA = re.compile(r"]\s*+[({]")
_JUMPS = {"return", "co_return", "goto", "break", "continue", "throw", "case", "default"}
_HEADS = ("if", "while", "for", "switch", "constexpr")  # each comes before a condition
_LEADS = ("else", "do", "return", "co_return", "throw")  # and these, before any code
_TAKING_LISTS = ("x = f", "void f", "for", "if")
_ROUNDS = 5  # each is a parse of the file
_MOST_WORDS = 60


def confined(code: str, root: Raw) -> Raw:
    hidden: set[Span] = set()
    masked = Scanned(code).masked
    for _ in range(_ROUNDS):
        found = list(errors(root))
        openings = _open_brackets(masked, [error.start_byte for error in found])
        wider: set[Span] = set()
        for error, around in zip(found, openings, strict=True):
            spans = (span for span in _spans(code, error, around) if _can_hide(masked, span))
            fresh = (s for s in spans if not any(a <= s[0] and s[1] <= b for a, b in hidden))
            wider.update([*islice(fresh, 1)] or _faulty_lists(code, masked, error))
        if wider <= hidden:
            break
        hidden |= wider
        root = parse_code(overwritten(code, [_as_name(code, *span) for span in hidden]))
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
    is_balanced = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
    has_lambda = bool(_LAMBDA.search(text)) and "{" in text
    return is_balanced and not has_lambda and _JUMPS.isdisjoint(words) and len(words) <= _MOST_WORDS


def _spans(code: str, error: Raw, around: list[int]) -> Iterator[Span]:
    """From the smallest. Outside a function's body only that, since declarations are at stake."""
    blocks = set(_blocks_around(error))
    for opening in around:
        inside = [item for item in items(code, opening + 1) if item.text not in CLOSING]
        if opening in blocks:
            yield from _in_statement(inside, error)
            return
        if code[opening] == "{" and not blocks:
            return
        yield from _covering(_run(inside, error, (",", ";")), error)
        if not blocks:
            return
        yield from _covering(inside, error)


def _faulty_lists(code: str, masked: str, error: Raw) -> Iterator[Span]:
    """Where the parser gave up on much code, the parentheses in it that do not parse alone."""
    stack: list[int] = []
    last = -1
    for bracket in _BRACKET.finditer(masked, error.start_byte, error.end_byte):
        if bracket[0] not in CLOSING:
            stack.append(bracket.end())
        elif stack and (start := stack.pop()) > last and bracket[0] == ")":
            span = start, bracket.start()
            if _can_hide(masked, span) and not _is_list(code[slice(*span)]):
                last = start
                yield span


def _is_list(text: str) -> bool:
    return any(not parse_code(f"{head}({text});").has_error for head in _TAKING_LISTS)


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
