"""Caches that wrap the functions of a class or a module, as decorators or by a call."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.python.heap.module import Module
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Node, Scope
from lintlife.python.values.kinds import Function, Invocation, Literal, Result

_DEFAULT_SIZE = 128


class Cache(NamedTuple):
    site: Node
    function: Scope
    size: object  # None if unbounded


def caches_in(module: Module, home: Scope) -> Iterator[Cache]:
    frame = module.evaluator.root(home)
    for call in home.calls:  # applying a decorator is a call too
        written = call.arguments[0].value if len(call.arguments) == 1 else None
        if not isinstance(written, nodes.Definition | nodes.Name):
            continue
        if nodes.final_name(call.function) in (
            "property",
            "staticmethod",
            "classmethod",
            "setter",
        ):
            continue
        for function in module.evaluator.evaluate(written, frame):
            if not isinstance(function, Function):
                continue
            for invocation in module.calls.invocations(call, frame):
                for size in _sizes(module, invocation):
                    if function.scope.takes_instance and function.scope.formals:
                        yield Cache(call, function.scope, size)


def _sizes(module: Module, invocation: Invocation) -> Iterator[object]:
    """One size if the call applies a cache, and nothing otherwise."""
    if invocation.name in module.facts.method_caches:
        yield _DEFAULT_SIZE if "lru" in invocation.name else None
    elif isinstance(invocation.callee, Result):
        for maker in module.calls.invocations(invocation.callee.call, invocation.callee.frame):
            if maker.name in module.facts.method_caches:
                given = maker.argument(0, "maxsize")
                size = module.calls.literal(given) if given else Literal(_DEFAULT_SIZE)
                yield size.value if size else f"`{given}`"
    elif isinstance(invocation.callee, Function) and (helper := module.calls.enter(invocation)):
        wrapped = module.values(invocation.argument(0))
        for result in module.calls.returned(helper):
            for inner in (
                module.calls.invocations(result.call, result.frame)
                if isinstance(result, Result)
                else ()
            ):
                if module.values(inner.argument(0)) == wrapped:
                    yield from _sizes(module, inner)
