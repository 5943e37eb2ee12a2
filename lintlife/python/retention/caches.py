"""Caches that wrap functions, as decorators or by a call. Each argument is part of a key."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.core.holders import Holder
from lintlife.python.retention.module import Module
from lintlife.python.retention.stores import Release, Store
from lintlife.python.retention.strong_paths import Held
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Scope
from lintlife.python.values.kinds import Function, Invocation, Literal, Operand, Result

_DEFAULT_SIZE = 128


class Cache(NamedTuple):
    site: Call
    function: Scope
    size: object  # None if unbounded


@dataclass(frozen=True, eq=False)
class Cached(Store):
    """Where the cache is applied, it holds whatever callers give; at a call, what that gives."""

    cache: Cache
    keys: list[Operand]

    @property
    def is_call(self) -> bool:
        return self.node is not self.cache.site

    def held(self) -> Iterator[Held]:
        return self.module.holding.held_by(self.keys)

    @property
    def trail(self) -> Trail:
        declared = Step(self.cache.site, "remembers the arguments of each call")
        return (*self.route("calls the cached function"), declared) if self.is_call else ()

    def release(self, held: Held, cls: Scope | None) -> Release | None:
        function = self.cache.function
        clears = function.file.attributes("cache_clear")
        own = (clear for clear in clears if nodes.final_name(clear.base) == function.name)
        return next((Release(clear, "the cache is cleared") for clear in own), None)


def cached(module: Module, scope: Scope) -> Iterator[Cached]:
    """A store at a cache runs in the frame of its function, whose parameters are the keys."""
    for cache in _caches_on(module, scope.calls) if scope.kind != "function" else ():
        frame = module.evaluator.root(cache.function)
        values = (v for n in cache.function.formals for v in module.evaluator.parameter(n, frame))
        keys = [Operand(None, frame, value) for value in values]
        yield Cached(cache.site, frame, module, Holder.CACHE, cache, keys)
    for event in module.walk(scope) if scope.kind == "function" else ():
        if isinstance(event.node, Call) and module.escapes.may_keep(event.node):
            for call in module.calls.invocations(event.node, event.frame):
                callee = call.callee.scope if isinstance(call.callee, Function) else None
                for cache in _caches_on(module, callee.applied_decorators) if callee else ():
                    yield Cached(
                        event.node, event.frame, module, Holder.CACHE, cache, call.operands
                    )


def _caches_on(module: Module, calls: list[Call]) -> Iterator[Cache]:
    for call in calls:  # applying a decorator is a call too
        frame = module.evaluator.root(call.scope)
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
                    if size != 0 and function.scope.takes_instance and function.scope.formals:
                        yield Cache(call, function.scope, size)


def _sizes(module: Module, invocation: Invocation) -> Iterator[object]:
    """One size if the call applies a cache, and nothing otherwise."""
    decorators = module.facts.holder_table.callees(Holder.CACHE)
    if invocation.name in decorators:
        yield _DEFAULT_SIZE if "lru" in invocation.name else None
    elif isinstance(invocation.callee, Result):
        for maker in module.calls.invocations(invocation.callee.call, invocation.callee.frame):
            if maker.name in decorators:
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
