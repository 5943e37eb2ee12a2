"""What a C++ function does to static storage, and which of its arguments end up there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.core.language import HEADER_SUFFIXES, suffix_of
from lintlife.core.names import words_in
from lintlife.cpp.legacy.expressions import assignments, bare, calls, last_call, returned
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Call, Function, Variable
from lintlife.cpp.types.scope import Scope

Kind = Literal["keeps", "sets", "removes", "empties"]
Arguments = frozenset[int]

_DEPTH = 4
_NONE: Arguments = frozenset()
_BY_WORD: tuple[tuple[Kind, set[str]], ...] = (
    ("empties", {"clear", "release", "swap"}),
    ("removes", {"erase", "remove", "pop", "discard", "extract", "del"}),
    ("keeps", {"push", "emplace", "insert", "append", "add", "set", "setitem", "setdefault"}),
    ("sets", {"reset", "assign", "setref", "xsetref"}),
)
_PLAIN_TYPES = re.compile(
    r"(?:const |std::|ffi::|[ *&]"
    r"|\b(?:int\w*|uint\w*|long|char|bool|float|double|size_t|[sS]tring\w*)\b)*"
)


class Touch(NamedTuple):
    kind: Kind
    static: Variable
    arguments: Arguments  # those whose values are stored
    keys: Arguments
    trail: Trail


@dataclass
class Context:
    """What the names in one function stand for."""

    carried: dict[str, Arguments] = field(default_factory=dict)
    plain: dict[str, Arguments] = field(default_factory=dict)  # arguments that can only be keys
    places: dict[str, Variable] = field(default_factory=dict)
    instance: Variable | None = None  # the static that `this` is part of


def can_carry_python(written: Span) -> bool:
    return _PLAIN_TYPES.fullmatch(" ".join(written.code.split())) is None


class Flow:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def touches(self, function: Function, positions: Mapping[str, int]) -> list[Touch]:
        """`positions` gives each parameter's place among the Python arguments."""
        context = Context()
        for parameter in function.parameters:
            if (position := positions.get(parameter.identifier)) is not None:
                names = context.carried if can_carry_python(parameter.type) else context.plain
                names[parameter.identifier] = frozenset({position})
        return list(self._run(function, context, (function,)))

    def _run(
        self, function: Function, context: Context, active: tuple[Function, ...]
    ) -> Iterator[Touch]:
        body = function.body
        self._bind_locals(function, context)
        for target, value in assignments(body):
            is_declaration = any(local.name == target for local in function.locals)
            if not is_declaration and (static := self._static(target, context)):
                is_keyed = "[" in target.code
                carried = self._arguments(value, context)
                whole = Span(target.source, target.start, value.stop)
                kind: Kind = "keeps" if is_keyed else "sets"
                yield self._touch(
                    kind, static, carried, self._arguments(target, context, keys=True), whole
                )
        for call in calls(body):
            if call.qualifier == "std" and call.identifier not in ("swap", "exchange", "erase_if"):
                continue
            receiver = self._static(call.receiver, context) if call.receiver else None
            callees = self._scope.callees(call)
            for callee in callees[:2]:
                if (
                    callee not in active
                    and len(active) <= _DEPTH
                    and not self._scope.is_library(callee.body.source)
                ):
                    inner = self._enter(call, callee, context, receiver)
                    step = Step(call.head, f"calls `{call.identifier}`")
                    yield from (
                        t._replace(trail=(step, *t.trail))
                        for t in self._where(callee)._run(callee, inner, (*active, callee))
                    )
            if all(self._scope.is_library(callee.body.source) for callee in callees):
                yield from self._of_opaque(call, receiver, context)

    def _where(self, callee: Function) -> Flow:
        """A function in another source file sees that file's own names."""
        path = callee.body.written.source.path
        if path == self._scope.source.path or suffix_of(path) in HEADER_SUFFIXES:
            return self
        return Flow(Scope(self._scope.project, path))

    def _bind_locals(self, function: Function, context: Context) -> None:
        for call in calls(
            function.body, "PyArg_ParseTuple", "PyArg_ParseTupleAndKeywords", "PyArg_UnpackTuple"
        ):
            outputs = [
                a for a in call.arguments if a.code.startswith("&") and not a.code.endswith("Type")
            ]
            for position, output in enumerate(outputs):
                variable = self._scope.variable_named_by(output)
                is_object = variable is not None and can_carry_python(variable.type)
                (context.carried if is_object else context.plain)[bare(output).code] = frozenset(
                    {position}
                )
        for local in function.locals:
            if local.initializer and not local.is_static:
                is_alias = local.is_indirect or "auto" in local.type.words
                if is_alias and (static := self._static(local.initializer, context)):
                    if local.is_indirect or last_call(local.initializer):
                        context.places[local.identifier] = static
                if keys := self._arguments(local.initializer, context, keys=True):
                    context.plain[local.identifier] = keys
                if can_carry_python(local.type) and (
                    carried := self._arguments(local.initializer, context)
                ):
                    context.carried[local.identifier] = carried
        for target, value in assignments(function.body):
            root = "".join(target.words[:1])
            if (
                any(local.identifier == root and not local.is_static for local in function.locals)
                and root not in context.places
            ):
                if carried := self._arguments(value, context):
                    context.carried[root] = context.carried.get(root, _NONE) | carried

    def _arguments(self, expression: Span, context: Context, keys: bool = False) -> Arguments:
        """The Python arguments that an expression carries. Calling one does not carry it."""
        found: set[int] = set()
        for match in expression.matches(r"(?<![\w.>])(\w++)(?:\s*\[\s*(\d+)\s*\])?(\s*\()?"):
            name, index, is_called = match.groups()
            given = context.carried.get(name, _NONE) | (
                context.plain.get(name, _NONE) if keys else _NONE
            )
            if given and (keys or not is_called or self._is_in_lambda(expression, match.start())):
                found |= {int(index)} if index else given
        return frozenset(found)

    def _is_in_lambda(self, expression: Span, position: int) -> bool:
        around = expression.source.outline.functions_around(
            Span(expression.source, position, position + 1)
        )
        return bool(around) and around[0].name in expression

    def _static(self, expression: Span, context: Context, depth: int = 0) -> Variable | None:
        """The static that an expression is, or is a part of."""
        expression = bare(expression)
        first = expression.search(r"[\w:]+") if expression else None
        if first is None or depth > _DEPTH:
            return None
        opening = re.compile(r"\s*(?:<[^()]*>)?\s*\(").match(
            expression.source.code, first.stop, expression.stop
        )
        if opening:
            call = last_call(
                expression.part(first.start, expression.source.partner(opening.end() - 1) + 1)
            )
            for accessor in self._scope.callees(call) if call else ():
                inner = Context(instance=context.instance if accessor.owner else None)
                gives_reference = accessor.result is not None and accessor.result.search(
                    r"[*&]|_ptr\b"
                )
                results = returned(accessor) if gives_reference else []
                if found := next(
                    filter(None, (self._static(r, inner, depth + 1) for r in results)), None
                ):
                    return found
            return None
        if first.code == "this":
            return context.instance
        if first.code in context.places:
            return context.places[first.code]
        variable = self._scope.variable_named_by(first)
        if variable is None:
            return None
        if variable.is_static or variable in variable.name.source.outline.variables:
            return variable
        return context.instance if variable.owner else None

    def _enter(
        self, call: Call, callee: Function, context: Context, receiver: Variable | None
    ) -> Context:
        inner = Context(instance=receiver if call.receiver else context.instance)
        if callee.is_lambda:
            inner = Context(
                dict(context.carried), dict(context.plain), dict(context.places), context.instance
            )
        for parameter, argument in zip(callee.parameters, call.arguments, strict=False):
            if can_carry_python(parameter.type):
                inner.carried[parameter.identifier] = self._arguments(argument, context)
            inner.plain[parameter.identifier] = self._arguments(argument, context, keys=True)
            if parameter.is_indirect and (static := self._static(argument, context)):
                inner.places[parameter.identifier] = static
        return inner

    def _of_opaque(
        self, call: Call, receiver: Variable | None, context: Context
    ) -> Iterator[Touch]:
        """A method of a library's container, or a function of the C API, by its name."""
        arguments, name = call.arguments, call.identifier
        if name == "swap" and arguments and receiver is None:
            receiver = next(filter(None, (self._static(a, context) for a in arguments)), None)
        elif (
            call.receiver is None
            and arguments
            and re.match(r"Py\w*_|setattr|exchange|erase_if", name)
        ):
            receiver, arguments = self._static(arguments[0], context), arguments[1:]
        words = words_in(name) | {name.lower()}
        kind = next(
            (kind for kind, known in _BY_WORD if words & known),
            "sets" if name == "exchange" else None,
        )
        if receiver is None or kind is None or name.startswith("PyErr"):
            return
        if name == "emplace" and "optional" in receiver.type.words:
            kind = "sets"
        carried = _NONE.union(*(self._arguments(argument, context) for argument in arguments))
        keyed = arguments if kind == "removes" else arguments[:-1]
        keys = _NONE.union(*(self._arguments(argument, context, keys=True) for argument in keyed))
        yield self._touch(
            kind, receiver, carried if kind in ("keeps", "sets") else _NONE, keys, call.span
        )

    def _touch(
        self, kind: Kind, static: Variable, arguments: Arguments, keys: Arguments, site: Span
    ) -> Touch:
        verb = {
            "keeps": "stores into",
            "sets": "assigns",
            "removes": "removes from",
            "empties": "empties",
        }[kind]
        return Touch(kind, static, arguments, keys, (Step(site, f"{verb} `{static.identifier}`"),))
