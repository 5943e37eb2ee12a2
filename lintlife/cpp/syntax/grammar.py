"""tree-sitter's C++ grammar, which reads C too, and the value of a constant expression."""

import operator
from collections.abc import Callable, Iterator
from functools import cache

import tree_sitter
import tree_sitter_cpp

Raw = tree_sitter.Node
UNREAD = "$"  # a name made of these stands for code that does not parse

_UNARY: dict[str, Callable[[int], int]] = {
    "!": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": lambda a, b: (a * b) % 2**64 if abs(a * b) >= 2**64 else a * b,
    "/": lambda a, b: int(a / b) if b else 0,
    "%": lambda a, b: a % b if b else 0,
    "<<": lambda a, b: a << b % 64,
    ">>": lambda a, b: a >> b % 64,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
}
_KEYWORD_VALUES = {"true": 1, "false": 0, "null": 0}
_DEEPEST_CONSTANT = 200
_STRETCH = 256  # bytes that are compared at once


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))


def parse_code(code: str) -> Raw:
    return _parser().parse(_encoded(code)).root_node


class Reparser:
    """Parses versions of one text, of equal length, each only where it differs from the last."""

    def __init__(self) -> None:
        self._data = b""
        self._tree: tree_sitter.Tree | None = None

    def parse(self, code: str) -> Raw:
        data, known = _encoded(code), self._data
        if self._tree is None or len(data) != len(known):
            self._tree = _parser().parse(data)
        else:
            edited, row, counted = self._tree.copy(), 0, 0
            for start in range(0, len(data), _STRETCH):
                if data[start : (stop := min(start + _STRETCH, len(data)))] != known[start:stop]:
                    row, counted = row + data.count(b"\n", counted, start), start
                    ends = (_point(text, row, start, stop) for text in (known, data))
                    edited.edit(start, stop, stop, _point(data, row, start, start), *ends)
            self._tree = _parser().parse(data, edited)
        self._data = data
        return self._tree.root_node


def _point(data: bytes, row: int, start: int, offset: int) -> tuple[int, int]:
    """Of an offset, given the row of an earlier one."""
    return row + data.count(b"\n", start, offset), offset - data.rfind(b"\n", 0, offset) - 1


def _encoded(code: str) -> bytes:
    """One byte stands for each character, so that the tree's offsets are the text's."""
    data = code.encode("ascii", "replace")
    if not code.isascii():
        data = bytes(95 if b == 63 and c != "?" else b for b, c in zip(data, code, strict=True))
    return data


def errors(node: Raw) -> Iterator[Raw]:
    """In order. A semicolon that had to be assumed, as after an unknown macro, is none."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if node.is_error or (node.is_missing and node.type != ";"):
            yield node
        elif node.has_error:
            waiting += [child for child in reversed(node.children) if child.has_error]


def constant(node: Raw | None, depth: int = 0) -> int | None:
    """Of an expression of integer literals and plain characters."""
    if node is None or depth > _DEEPEST_CONSTANT:
        return None
    kind = node.type
    if kind == "number_literal":
        return _integer((node.text or b"").decode())
    if kind == "char_literal":
        text = node.text or b""
        return text[1] if len(text) == len("'c'") else None
    if kind == "parenthesized_expression":
        return constant(node.named_child(0) if node.named_child_count else None, depth + 1)
    if kind not in ("unary_expression", "binary_expression", "conditional_expression"):
        return _KEYWORD_VALUES.get(kind)
    values = []
    for child in node.named_children:
        if (value := constant(child, depth + 1)) is None:
            return None
        values.append(value)
    sign = node.child_by_field_name("operator")
    if sign is None:
        return values[-2] if values[0] else values[-1]
    if len(values) == 1:
        return int(_UNARY[sign.type](*values)) if sign.type in _UNARY else None
    return int(BINARY[sign.type](*values)) if sign.type in BINARY and len(values) == 2 else None


def _integer(literal: str) -> int | None:
    digits = literal.lower().replace("'", "").rstrip("ulz")
    try:
        return int(digits, 8 if digits.startswith("0") and digits.isdigit() else 0)
    except ValueError:
        return None
