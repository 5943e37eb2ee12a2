"""Finds the statements that the probe's places stand for."""

import ast
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import Location
from lintlife.core.language import Language, decode
from lintlife.project.files import read_bytes, relative_to
from lintlife.trace.probe.records import Place

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@cache
def text_of(file: str) -> str:
    try:
        return decode(read_bytes(file, 100), Language.PYTHON)
    except CannotCheck:
        return ""


@cache
def _nodes(file: str) -> list[ast.stmt | ast.expr]:
    try:
        tree = ast.parse(text_of(file))
    except (SyntaxError, ValueError):  # newer than this interpreter
        return []
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.expr))
    return sorted(nodes, key=lambda node: node.lineno)


@dataclass(frozen=True)
class Line:
    file: str
    number: int

    @property
    def text(self) -> str:
        return "".join(text_of(self.file).split("\n")[self.number - 1 : self.number])

    @property
    def symbol(self) -> str:
        scopes = (node for node in _nodes(self.file) if isinstance(node, _SCOPES))
        return ".".join(s.name for s in scopes if s.lineno <= self.number <= (s.end_lineno or 0))

    def locate(self, root: str) -> Location:
        path, text = relative_to(os.path.realpath(self.file), root), self.text.rstrip()
        column = len(text) - len(text.lstrip()) + 1
        return Location(path, self.number, column, self.number, max(len(text), column) + 1)


def line_of(place: Place | None) -> Line | None:
    """None if there is no source to show."""
    if place is None or not text_of(place["file"]):
        return None
    lines = [place["line"]] if place["line"] else _bindings(place["file"], place["name"])
    return next((Line(place["file"], line) for line in lines), None)


def tests_length(store: Line, holder: str, count: int) -> bool:
    """Whether the function compares the holder's length with what may be a bound."""
    for node in _nodes(store.file):
        if isinstance(node, ast.Compare) and isinstance(length := node.left, ast.Call):
            if _name(length.func) == "len" and Line(store.file, node.lineno).symbol == store.symbol:
                bound = getattr(node.comparators[0], "value", None)
                is_passed = isinstance(node.ops[0], ast.Eq) or (
                    type(bound) is int and bound < count
                )
                if holder.rpartition(".")[2] in map(_name, length.args) and not is_passed:
                    return True
    return False


def _name(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "") or getattr(node, "name", "")


def _bindings(file: str, name: str) -> Iterator[int]:
    for node in _nodes(file):
        binds = isinstance(node, _SCOPES) or isinstance(getattr(node, "ctx", None), ast.Store)
        if binds and _name(node) == name:
            yield node.lineno
