"""Calls, lambdas and assignments, read from the text of a body."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.cpp.legacy.declarations import statement_end
from lintlife.cpp.legacy.source import Source, Span
from lintlife.cpp.legacy.syntax import Call, Function

_KEYWORDS = frozenset(
    {
        *(
            "if",
            "for",
            "while",
            "switch",
            "return",
            "sizeof",
            "alignof",
            "decltype",
            "catch",
            "new",
        ),
        *("else", "do", "try", "constexpr", "noexcept", "mutable", "throw", "delete", "operator"),
        *("static_assert", "const", "co_return", "case", "template"),
    }
)
_CALLED = re.compile(r"(?<![\w~])([^\W\d]\w*+)\s*+([<({])")
_OPENING = re.compile(r"\s*+([({])")
_AFTER_CAPTURES = re.compile(r"\]\s*+(?=[({<]|mutable\b|->)")
_LAMBDA_TAIL = re.compile(r"[^{};]{0,300}+\{")
_ASSIGNMENT = re.compile(r"(?<![=!<>+\-*/|&^%\[])=(?!=)")
_CASTS = re.compile(r"(?:(?:std::)?(?:move|forward|ref|cref|addressof|launder)|\w+_cast)\b")
_LONGEST_CHAIN = 50


class Assignment(NamedTuple):
    target: Span
    value: Span

    @property
    def span(self) -> Span:
        return Span(self.target.source, self.target.start, self.value.stop)


def calls(span: Span, *names: str) -> Iterator[Call]:
    """In the order in which their names stand. Constructions and declarations look the same."""
    pattern = rf"(?<![\w~])({'|'.join(map(re.escape, names))})\s*+([<({{])" if names else _CALLED
    for match in span.matches(pattern):
        if match[1] not in _KEYWORDS and (call := _call(span.source, match)):
            yield call


def _call(source: Source, match: re.Match[str]) -> Call | None:
    opener, generics = match.start(2), []
    if match[2] == "<":
        closing = source.closing_angle(opener)
        following = _OPENING.match(source.code, closing + 1) if closing else None
        if closing is None or following is None:
            return None
        generics, opener = Span(source, opener + 1, closing).split(), following.start(1)
    name = Span(source, *match.span(1))
    qualified = _qualified_start(source, name.start)
    qualifier = "".join(source.code[qualified : name.start].split()).strip(":")
    dot = _member_access_before(source, qualified)
    start = qualified if dot is None else expression_start(source, dot)
    receiver = None if dot is None else Span(source, start, source.before(dot))
    return Call(name, qualifier, receiver, generics, source.inside(opener), start)


def _member_access_before(source: Source, position: int) -> int | None:
    position = source.before(position)
    if source.code.endswith("template", 0, position):
        position = source.before(position - len("template"))
    if source.code.endswith("->", 0, position):
        return position - 2
    return position - 1 if source.code.endswith(".", 0, position) else None


def _name_start(source: Source, position: int) -> int:
    """Of the name, with any template arguments, that ends at a position."""
    code = source.code
    if code[position - 1 : position] == ">" and code[position - 2] != "-":
        lowest = max(0, position - 500)
        openers = (at for at in range(position - 2, lowest, -1) if code[at] == "<")
        opener = next((at for at in openers if source.closing_angle(at) == position - 1), None)
        position = position if opener is None else source.before(opener)
    stop = position
    while position > 0 and (code[position - 1].isalnum() or code[position - 1] == "_"):
        position -= 1
    return stop if code[position:stop] in _KEYWORDS else position


def _qualified_start(source: Source, position: int) -> int:
    while source.code.endswith("::", 0, position):
        position = _name_start(source, position - 2)
    return position


def expression_start(source: Source, stop: int) -> int:
    """Of the chain of names, calls and subscripts that ends at a position."""
    code, start = source.code, stop
    for _ in range(100_000):
        position = source.before(start)
        while (
            code[position - 1 : position] in (")", "]")
            and source.partner(position - 1) < position - 1
        ):
            start = source.partner(position - 1)
            position = start if code[start - 1 : start] in ")]" else source.before(start)
            if code[position - 1 : position] in (")", "]") and position != start:
                break
        named = _name_start(source, position)
        start = _qualified_start(source, named) if named < position else start
        if (dot := _member_access_before(source, start)) is None:
            break
        start = dot
    return start


def last_call(expression: Span) -> Call | None:
    """The call with which an expression ends."""
    source = expression.source
    if not expression or source.code[expression.stop - 1 : expression.stop] not in (")", "}"):
        return None
    start = _name_start(source, source.before(source.partner(expression.stop - 1)))
    match = _CALLED.match(source.code, start) if start >= expression.start else None
    call = _call(source, match) if match and match[1] not in _KEYWORDS else None
    return call if call and call.inside.stop == expression.stop - 1 else None


def bare(expression: Span) -> Span:
    """Without parentheses, casts, `std::move`, `&`, `*` and unary plus."""
    for _ in range(_LONGEST_CHAIN):
        code, source = expression.code, expression.source
        call = last_call(expression)
        if code[:1] in ("&", "*", "+"):
            expression = expression.part(expression.start + 1)
        elif code.startswith("("):
            closing = source.partner(expression.start)
            rest = expression.part(closing + 1)
            if rest and not re.match(r"[\w(&*\[]", rest.code):
                break
            expression = rest or source.inside(expression.start).stripped()
        elif call and call.start == expression.start and _CASTS.match(code) and call.inside:
            expression = call.inside.stripped()
        else:
            break
    return expression


def lambdas(span: Span) -> Iterator[Function]:
    source, code = span.source, span.source.code
    for match in span.matches(_AFTER_CAPTURES):
        start, position = source.partner(match.start()), match.end()
        previous = source.before(start)
        follows_value = (
            code[previous - 1 : previous] in (")", "]") or _name_start(source, previous) < previous
        )
        if start >= match.start() or (follows_value and previous > span.start):
            continue
        if code[position] == "<":
            position = code.find("(", source.closing_angle(position) or position)
        parameters = (
            source.inside(position) if code[position] == "(" else Span(source, position, position)
        )
        if tail := _LAMBDA_TAIL.match(code, parameters.stop):
            body = Span(source, tail.end() - 1, source.partner(tail.end() - 1) + 1)
            yield Function(Span(source, start, match.start() + 1), "lambda", parameters, body)


def assignments(span: Span) -> Iterator[Assignment]:
    source = span.source
    for match in span.matches(_ASSIGNMENT):
        target = span.part(max(span.start, expression_start(source, match.start())), match.start())
        if target:
            yield Assignment(target, span.part(match.end(), statement_end(span, match.end())))


def returned(function: Function) -> list[Span]:
    """What it returns itself, and not through a lambda inside it."""
    body = function.body
    inner = [found.body for found in lambdas(body)]
    keywords = (word for word in body.find_all(r"\breturn\b") if not any(word in b for b in inner))
    return [body.part(word.stop, statement_end(body, word.stop)) for word in keywords]


def statement_around(span: Span) -> Span:
    """The whole statement that a place is part of, within its innermost block."""
    source, code = span.source, span.source.code
    position = span.start
    while position > 0:
        character = code[position - 1]
        if character == ";" or (character in "{}" and _is_block(source, position - 1)):
            break
        position = (
            min(position - 1, source.partner(position - 1)) if character in ")]}" else position - 1
        )
    stop = statement_end(source.whole, position)
    return Span(source, position, max(stop, span.stop)).stripped()


def block_around(span: Span) -> Span:
    source = span.source
    blocks = (at for at in source.openers_around(span.start) if source.code[at] == "{")
    return next(map(source.inside, blocks), source.whole)


def _is_block(source: Source, brace: int) -> bool:
    opener = min(brace, source.partner(brace))
    position = source.before(opener)
    if source.code[position - 1 : position] in "(,=":
        return False
    return _name_start(source, position) == position or ";" in source.inside(opener).code


def call_around(span: Span) -> tuple[Call, int] | None:
    """The call that an expression is an argument of, and which argument."""
    source = span.source
    opener = next(source.openers_around(span.start), None)
    if (
        opener is None
        or source.code[opener] == "["
        or (source.code[opener] == "{" and _is_block(source, opener))
    ):
        return None
    call = last_call(Span(source, 0, source.partner(opener) + 1))
    if call is None:
        return None
    return call, max(0, sum(argument.start <= span.start for argument in call.arguments) - 1)
