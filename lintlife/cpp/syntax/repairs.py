"""Rewrites, in place, the valid code that tree-sitter's grammar cannot read.

Only the parser sees the result. Each repair keeps every offset, and is kept only if it helps.
"""

import re
from collections.abc import Callable

from lintlife.cpp.syntax.confinement import confined
from lintlife.cpp.syntax.dialects import (
    with_old_definitions_opened,
    with_plain_keywords,
    with_template_calls_read,
    without_empty_arguments,
    without_macros_around_blocks,
)
from lintlife.cpp.syntax.directives import Scanned, blanked, occurrences
from lintlife.cpp.syntax.grammar import Raw, Reparser, errors
from lintlife.cpp.syntax.tokens import end_of_code

_ONLY_IN_CPP = (
    *("new", "delete", "class", "this", "template", "typename", "namespace", "operator", "try"),
    *("catch", "throw", "private", "public", "protected", "virtual", "friend", "using", "explicit"),
    *("export", "mutable", "concept", "requires", "decltype", "noexcept"),
)
_OPERATOR_WORDS = ("and", "or", "not", "xor", "compl")  # in C, only with <iso646.h>
_PARENTHESES = r"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
_CAPITALS = r"\b_*+[A-Z][A-Z0-9]*+(?:_[A-Z0-9_]*+|(?<=[A-Z]{3}))\b"
# The first group of each is blanked. Some searches are slow, so each has a quick test before it.
_NOISE = (
    ("", rf"\b((?:_Pragma|__pragma|__attribute__|__declspec|alignas)\s*+{_PARENTHESES})"),
    (
        r"__[cdefghrs]",
        r"\b(__(?:global|device|host|shared|constant|forceinline|extension|restrict)__)",
    ),
    ("omplex", r"\b(?:double|float)\s++(complex|_Complex)\b"),
    ("", r"(<<<[^;]*?>>>)"),
    (r"::\s*+\*", r"(?<![\w:])((?:(?:::)?\w++(?:<[^;(){}]*?>)?\s*+::\s*+)++)\*"),  # `Class::*`
    (r"\*(?<=[>.]\*)", r"(?:->|[\w)]\.)(\*)"),
    ("", r"(=\s*+\{\s*+\})\s*+[,)]"),  # a default argument
    ("typename", r"\b(typename\s)\s*+[\w:]++(?:<[^;(){}]*?>[\w:]*+)?\s*+[({]"),
    (
        r"module|import|export",
        r"(?m)^\s*+((?:export\s++)?(?:module|import)\b[^;(){}=\n]*+;|export\b)",
    ),
)
# The rest apply only where the parser stumbled. The first group of these becomes one name.
_NAMES = (
    # `(a = b, c)`, which then reads as a call
    re.compile(r"[-+*=(,?:;{]\s*?(\s)\(\s*+[\w\[\]. >-]++=[^=]"),
    re.compile(r"\b(operator\s*+(?:\(\)|\[\]|[-+*/<>=!]++))\s*+\("),
)
_AFTER_STRING = re.compile(r'"\s++(\w*[A-Z]{2}\w*+)(?=\s*+[",)])')
_SUSPECTS = (
    # An unknown macro on a line of its own, then one among a declaration's words
    re.compile(
        rf"(?m)(?:^|[;{{}}])[ \t]*+({_CAPITALS}(?:[ \t]*+{_PARENTHESES})?)[ \t]*+$(?!\s*+[{{;,.)])"
    ),
    re.compile(rf"({_CAPITALS})\s++(?=[A-Za-z_][\w:]*+[\s*&<]++[\w~{{:])"),
    re.compile(rf"[\w*&]\s*+({_CAPITALS})\s++(?=[A-Za-z_][\w:]*+\s*+[(;=,])"),
    re.compile(
        rf"(?:\)|\b(?:const|noexcept|override))\s*+({_CAPITALS}(?:\s*+{_PARENTHESES})?)\s*+(?=[{{;])"
    ),
    re.compile(rf"({_CAPITALS}{_PARENTHESES})\s++(?=[A-Za-z_])"),
)
# `class API Name {`, with an unknown macro, would pass for a function without any error.
_EXPORT = re.compile(
    rf"(?:class|struct)\s++({_CAPITALS}(?:{_PARENTHESES})?)"
    r"\s++(?!final\b)\w++\s*+(?:final\b|\{|:[^:])"
)
# The grammar knows the name `operator()` only with nothing between its parentheses.
_SPACED_CALL = re.compile(r"operator\s*+\(\s++\)(?=\s*+\()")
# `BEGIN if (ready) {`, with an unknown macro, would pass for a function named `if`.
_BEFORE_STATEMENT = re.compile(r"[A-Z0-9_](\s)\s*+(if|switch|while|for)\s*+\(")
_REACH = 120  # characters around an error


def parse_repaired(code: str, *, is_c: bool | None) -> Raw:
    """`is_c` is None for a header, which may be in either language."""
    code = _as_c(code) if is_c else blanked(code, [m.span(1) for m in _EXPORT.finditer(code)])
    code = _SPACED_CALL.sub(lambda match: "operator".ljust(len(match[0]) - 2) + "()", code)
    parse = Reparser().parse
    root = parse(code := with_plain_keywords(code))
    if is_c is not False and (opened := with_old_definitions_opened(code, root)) != code:
        code, root = opened, parse(opened)
    if (ended := _with_macros_ended(code, root)) != code:
        code, root = ended, parse(ended)
    if not is_c and (called := with_template_calls_read(code, root)) != code:
        code, root = called, parse(called)
    damage = _damage(root)
    repairs: list[Callable[[str, Raw], str]] = [
        _without_noise,
        lambda code, _: without_macros_around_blocks(code),
        lambda code, _: without_empty_arguments(code),
    ]
    repairs += [lambda code, _: _as_c(code)] if is_c is None and "::" not in code else []
    repairs += [lambda code, _: _as_c(code, _OPERATOR_WORDS)] if is_c is not False else []
    repairs += [_filling(pattern, "_") for pattern in _NAMES]
    repairs += [_filling(pattern, " ") for pattern in (_AFTER_STRING, *_SUSPECTS)]
    for repair in repairs:
        if damage and (repaired := repair(code, root)) != code:
            if (less := _damage(reparsed := parse(repaired))) < damage:
                code, root, damage = repaired, reparsed, less
    if damage and _damage(rest := confined(code, root, parse)) < damage:
        return rest
    return root


def _damage(root: Raw) -> int:
    """Blanks do not count, since they may have been comments."""
    return sum(_REACH + len(b"".join((error.text or b"").split())) for error in errors(root))


def _as_c(code: str, words: tuple[str, ...] = _ONLY_IN_CPP) -> str:
    found = sorted(at for word in words for at in occurrences(word, code))
    return blanked(code, [(at, at + 1) for at in found], "_")


def _with_macros_ended(code: str, root: Raw) -> str:
    gaps = [
        match.span(1)
        for match in _BEFORE_STATEMENT.finditer(code)
        if (word := root.descendant_for_byte_range(*match.span(2))) and word.type == "identifier"
    ]
    return blanked(code, gaps, ";")


def _without_noise(code: str, _: Raw) -> str:
    masked = Scanned(code).masked
    for hint, pattern in _NOISE:
        if re.search(hint, masked):
            ranges = [match.span(1) for match in re.finditer(pattern, masked)]
            code, masked = blanked(code, ranges), blanked(masked, ranges)
    return code


def _filling(pattern: re.Pattern[str], filler: str) -> Callable[[str, Raw], str]:
    def repair(code: str, root: Raw) -> str:
        ranges: list[tuple[int, int]] = []
        for error in errors(root):
            start = _start_of_context(code, error.start_byte)
            stop = code.find("\n", error.end_byte) % (len(code) + 1)
            for match in pattern.finditer(code, start, error.end_byte + _REACH):
                is_next = not ranges or match.start(1) >= ranges[-1][1]
                if match.start(1) < stop and is_next and not _is_quoted(root, match.start(1)):
                    ranges.append(match.span(1))
        return blanked(code, ranges, filler)

    return repair


def _start_of_context(code: str, error: int) -> int:
    """The two lines of code that end at an error, as far as they are in reach."""
    end = end_of_code(code, error)
    line = code.rfind("\n", 0, end) + 1
    room = _REACH - (end - line)
    if room <= 0 or "\n" in code[end:error]:
        return max(line, end - _REACH)
    end = end_of_code(code, line)
    return max(code.rfind("\n", 0, end) + 1, end - room)


def _is_quoted(root: Raw, offset: int) -> bool:
    token = root.descendant_for_byte_range(offset, offset + 1)
    return token is not None and token.type.endswith("string_content")
