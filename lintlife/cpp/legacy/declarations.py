"""Variables, from the text of a statement."""

import re
from collections.abc import Iterator

from lintlife.cpp.legacy.source import WORD, Span
from lintlife.cpp.legacy.syntax import Variable

SPECIFIERS = frozenset(
    {
        *("static", "thread_local", "inline", "const", "volatile", "constexpr", "constinit"),
        *("mutable", "extern", "typename", "struct", "class", "union", "enum", "register"),
    }
)
BUILTIN_TYPES = frozenset(
    {
        *("void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"),
        *("wchar_t", "size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t", "Py_ssize_t"),
        *(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    }
)
_NOT_TYPES = frozenset(
    {
        *("return", "delete", "new", "throw", "goto", "else", "case", "using", "typedef", "friend"),
        *("co_return", "co_await", "co_yield", "operator", "namespace", "do", "template", "sizeof"),
    }
)
_PIECE = re.compile(r"\s*+(?:(\w++)|(::|\.\.\.|[*&])|(\[\[)|(<)|(\S|\Z))")
_WITH_ARGUMENTS = ("decltype", "alignas", "__attribute__", "__declspec")
_STATEMENT_START = re.compile(
    r"(?:[;{}]|\b(?:for|if|while|switch)\s*+\(|\w[ \t]*+:(?=[ \t]*\n))\s*+(?=[^\W\d]|\[\[|::)"
)
_ONLY_A_TYPE = re.compile(
    rf"^(?:const|struct|typename)\s|^(?:{'|'.join(sorted(BUILTIN_TYPES))})[\s\w]*$|(?:[*&]|\bconst)$"
)
_LIKELY_A_TYPE = re.compile(r"(?:\w+::)*[A-Z][a-z]\w*|\w+(?:::\w+)+(?:<.*>)?|\w+<.*>", re.DOTALL)
_BARE_MACRO = re.compile(r"(?:Py_\w+_THREADS|else)\b\s*")
_STATEMENT_PART = re.compile(r"[;)}({\[]")


def _declarator(span: Span) -> tuple[Span | None, int, bool, int]:
    """The last name of a declaration's head, where its qualifiers start, whether it is a pointer
    or reference, and where the head stops."""
    source, position = span.source, span.start
    name, qualified_from, is_indirect, previous = None, span.start, False, ""
    while match := _PIECE.match(source.code, position, span.stop):
        word, mark, attribute, angle, _ = match.groups()
        position = match.end()
        if word in _NOT_TYPES:
            break
        if word in _WITH_ARGUMENTS:
            name, position = None, source.partner(source.code.find("(", position)) + 1 or span.stop
        elif word:
            name = Span(source, *match.span(1))
            qualified_from = qualified_from if previous == "::" else name.start
        elif mark:
            name, is_indirect = None, is_indirect or mark in "*&"
        elif attribute:
            position = source.partner(match.start(3)) + 1
        elif angle and (closing := source.closing_angle(match.start(4))):
            name, position = None, closing + 1
        else:
            return name, qualified_from, is_indirect, match.start(match.lastindex or 0)
        previous = mark or ""
    return None, span.start, False, span.stop


def variables(statement: Span) -> list[Variable]:
    """Empty unless it reads as a declaration. `T name(x)` is taken for a variable."""
    name, qualified_from, is_indirect, stop = _declarator(statement)
    if (
        name is None
        or name.code in SPECIFIERS
        or name.code in BUILTIN_TYPES
        or name.code[0].isdigit()
    ):
        return []
    written_type = statement.part(stop=qualified_from)
    if not set(written_type.words) - SPECIFIERS or statement.part(stop).code[:1] not in "=({[,:":
        return []
    owner = statement.part(qualified_from, name.start).code.removesuffix("::")
    first, *others = statement.part(name.start).split()
    found = [
        Variable(
            name, written_type, _initializer(first.part(stop)), last_word(owner), None, is_indirect
        )
    ]
    for other in others:
        if again := other.search(WORD):
            is_pointer = other.code[0] in "*&"
            found.append(
                Variable(
                    again, written_type, _initializer(other.part(again.stop)), "", None, is_pointer
                )
            )
    return found


def _initializer(rest: Span) -> Span | None:
    while rest.code.startswith("["):
        rest = rest.part(rest.source.partner(rest.start) + 1)
    if rest.code[:1] in ("(", "{"):
        return rest.source.inside(rest.start)
    return rest.part(rest.start + 1) if rest.code[:1] in ("=", ":") else None


def parameter(span: Span) -> Variable:
    """A parameter without a name gets an empty one."""
    declared = variables(span)
    if declared:
        return declared[0]
    outside_angles = span.code.rpartition(">")[2]
    return Variable(
        span.part(span.stop), span, is_indirect="*" in outside_angles or "&" in outside_angles
    )


def statement_end(span: Span, position: int) -> int:
    """The `;` that ends the statement, or the bracket that closes around it."""
    source = span.source
    while match := _STATEMENT_PART.search(source.code, position, span.stop):
        if match[0] in ";)}":
            return match.start()
        position = source.partner(match.start()) + 1
    return span.stop


def local_variables(body: Span) -> Iterator[Variable]:
    for match in body.matches(_STATEMENT_START):
        start = match.end()
        if bare := _BARE_MACRO.match(body.source.code, start):
            start = bare.end()
        if _declarator(Span(body.source, start, body.stop))[0]:
            yield from variables(Span(body.source, start, statement_end(body, start)))


def looks_like_parameters(arguments: Span) -> bool:
    """Tells `T f(U x);` from `T x(value);` outside a function."""
    parts = arguments.split()
    if not parts or any(variables(part) for part in parts):
        return True
    if any(_ONLY_A_TYPE.search(part.code) for part in parts):
        return True
    return all(_LIKELY_A_TYPE.fullmatch(part.code) for part in parts)


def last_word(name: str) -> str:
    """`C` of `a::C<T>`."""
    words = WORD.findall(name.partition("<")[0])
    return words[-1] if words else ""
