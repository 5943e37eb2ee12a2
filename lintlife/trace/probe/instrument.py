"""Compiles a script with its loops marked. The file itself is never changed.

    for row in rows:              LOOP.enter()
        export(row)       ->      try:
                                      for row in compress(LOOP.over(rows), LOOP.ticks):
                                          export(row)
                                  finally:
                                      LOOP.leave()

A trace function could count turns too, but before 3.12 it doubles the cost of every call. Only code
that drives the run is marked: the module, and the functions that it calls. One that is decorated or
handed over may be compiled from its bytecode, and is marked only if it is an entry point.
"""

import ast
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .loops import Loop
from .records import place

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_MARKER = "lintlife's loop {}"
_TEMPLATE = """
LOOP.enter()
try:
    LOOP.turn()
    LOOP.compress(LOOP.over(), LOOP.ticks)
finally:
    LOOP.leave()
"""


def instrumented(file: str, entry: str | None = None) -> CodeType | None:
    """None if nothing is marked. `entry` names the function that drives, in place of the module."""
    with open(file, "rb") as source, warnings.catch_warnings(record=True) as said:
        try:
            tree = ast.parse(source.read(), file)
            marker = _Marker(file)
            for driver in _drivers(tree, entry):
                marker.generic_visit(driver)
            code = compile(tree, file, "exec", dont_inherit=True)
        except (SyntaxError, ValueError):  # Python says so itself
            return None
    for warning in said if marker.loops and entry is None else ():
        warnings.showwarning(warning.message, warning.category, file, warning.lineno)
    return _with_constants(code, marker.loops) if marker.loops else None


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (*_FUNCTIONS, ast.Lambda)):
            yield child
            yield from _own_nodes(child)


def _name(node: ast.AST) -> str:
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _drivers(tree: ast.Module, entry: str | None) -> list[ast.AST]:
    nodes = list(ast.walk(tree))
    functions = [node for node in nodes if isinstance(node, _FUNCTIONS)]
    functions = [f for f in functions if not any(isinstance(n, ast.Yield) for n in ast.walk(f))]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    started = {call.func for call in calls} | {
        a for c in calls if _name(c) == "run" for a in c.args
    }
    started |= {k.value for call in calls for k in call.keywords if k.arg in ("target", "func")}
    handed_over = {node.id for node in nodes if isinstance(node, ast.Name) and node not in started}
    drivers: list[Any] = [f for f in functions if f.name == entry] if entry else [tree]
    for driver in drivers:
        named = set(map(_name, _own_nodes(driver)))
        for function in functions:
            decorators = set(map(_name, function.decorator_list))
            is_plain = not decorators and function.name not in handed_over
            is_named = function.name in named and (
                is_plain or type(function) is ast.AsyncFunctionDef
            )
            if (is_named or decorators & {"command", "main"}) and function not in drivers:
                drivers.append(function)
    return drivers


class _Marker(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self.loops: dict[str, Loop] = {}
        self._file = file

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.expr)):
            return node
        if not isinstance(node, _LOOPS):
            return self.generic_visit(node)
        self.generic_visit(node)
        marker = _MARKER.format(len(self.loops))
        self.loops[marker] = Loop(place(self._file, node.lineno))
        template = ast.parse(_TEMPLATE.replace("LOOP", repr(marker)))
        for part in ast.walk(template):
            vars(part).update(lineno=node.lineno, end_lineno=node.lineno)
            vars(part).update(col_offset=node.col_offset, end_col_offset=node.col_offset)
        guard: Any = template.body[1]
        turn, over = guard.body
        if isinstance(node, ast.For):
            over.value.args[0].args = [node.iter]
            node.iter = ast.copy_location(over.value, node.iter)
        else:
            node.body.insert(0, turn)
        guard.body = [node]
        return template.body


def _with_constants(code: CodeType, loops: dict[str, Loop]) -> CodeType:
    def swapped(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _with_constants(constant, loops)
        return loops.get(constant, constant) if isinstance(constant, str) else constant

    return code.replace(co_consts=tuple(map(swapped, code.co_consts)))
