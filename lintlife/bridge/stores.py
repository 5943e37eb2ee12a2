"""What a C++ function does to static storage, and which of its arguments end up there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lintlife.core.evidence import Site, Step, Trail
from lintlife.core.names import words_in
from lintlife.cpp.domains.statics import has_static_storage
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Constants
from lintlife.cpp.paths.feasibility import constants_passed, path_to
from lintlife.cpp.paths.values import (
    is_automatic,
    is_deduced,
    is_local,
    is_member,
    named_variable,
    target_of,
)
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import assignments, calls_in, head, object_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.program import Program

Kind = Literal["keeps", "sets", "removes", "empties"]
Arguments = frozenset[int]

_DEPTH = 4
_NONE: Arguments = frozenset()
# The methods of a library's containers, and the C API, by the words in their names.
_BY_WORD: tuple[tuple[Kind, set[str]], ...] = (
    ("empties", {"clear", "release", "swap"}),
    ("removes", {"erase", "remove", "pop", "discard", "extract", "del"}),
    ("keeps", {"push", "emplace", "insert", "append", "add", "set", "setitem", "setdefault"}),
    ("sets", {"reset", "assign", "setref", "xsetref", "exchange", "store"}),
)
_ON_FIRST_ARGUMENT = ("Py", "setattr", "exchange", "erase_if")
_ASSIGNING = ("Py_CLEAR", "Py_SETREF", "Py_XSETREF", "exchange")
_PARSERS = ("PyArg_ParseTuple", "PyArg_ParseTupleAndKeywords", "PyArg_UnpackTuple")
_VERBS = {
    "keeps": "stores into",
    "sets": "assigns",
    "removes": "removes from",
    "empties": "empties",
}


class Touch(NamedTuple):
    kind: Kind
    static: Variable
    arguments: Arguments  # those whose values are stored
    keys: Arguments
    trail: Trail
    member: Variable | None = None  # the innermost part of the static that is meant


@dataclass
class Context:
    """What the names in one function stand for."""

    carried: dict[str, Arguments] = field(default_factory=dict)
    plain: dict[str, Arguments] = field(default_factory=dict)  # arguments that can only be keys
    places: dict[str, Variable] = field(default_factory=dict)
    instance: Variable | None = None  # the static that `this` is part of
    constants: Constants = NO_CONSTANTS


def can_carry_python(found: Type) -> bool:
    while found.is_indirect:
        found = found.arguments[0]
    is_text = found.short_name.lower() in ("string", "string_view", "basic_string")
    return found.name == "void" or not (found.form is Form.PLAIN or is_text)


class Stores:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._types = program.types

    def touches(self, function: Function, positions: Mapping[str, int]) -> list[Touch]:
        """`positions` gives each parameter's place among the Python arguments."""
        context = Context()
        for parameter in function.parameters:
            if (position := positions.get(parameter.identifier)) is not None:
                names = context.carried if self._can_carry(parameter) else context.plain
                names[parameter.identifier] = frozenset({position})
        return list(self._run(function, context, (function,)))

    def _can_carry(self, variable: Variable) -> bool:
        return can_carry_python(self._types.of_variable(variable))

    def _run(
        self, function: Function, context: Context, active: tuple[Function, ...]
    ) -> Iterator[Touch]:
        self._bind_locals(function, context)
        for site, target, value in assignments(function):
            if static := self._changed(target, context):
                is_keyed = "subscript_expression" in (n.kind for n in _way_down(target))
                keys = self._arguments(target, context, keys=True)
                carried = self._arguments(value, context)
                kind: Kind = "keeps" if is_keyed else "sets"
                if self._can_run(site, context):
                    yield _touch(kind, static, carried, keys, site, self._member(target))
        for call in calls_in(function):
            if call.qualifier == "std" and call.identifier == "move":
                yield from self._of_move(call, context)
            if call.qualifier == "std" and call.identifier not in ("swap", "exchange", "erase_if"):
                continue
            receiver = self._static(call.receiver, context) if call.receiver else None
            declared = [
                f
                for f in self._program.calls.signatures(call)
                if not self._program.files.is_library(f)
            ]
            callees = self._program.calls.defined(declared) if len(active) <= _DEPTH else []
            for callee in (f for f in callees[:2] if f not in active):
                step = Step(head(call), f"calls `{call.identifier}`")
                inner = self._run(
                    callee, self._enter(call, callee, context, receiver), (*active, callee)
                )
                for touch in (touch for touch in inner if self._can_run(call, context)):
                    yield touch._replace(trail=(step, *touch.trail))
            if not callees:
                opaque = self._of_opaque(call, receiver, context)
                yield from (touch for touch in opaque if self._can_run(call, context))

    def _can_run(self, node: Node, context: Context) -> bool:
        return not context.constants or path_to(self._program, node, context.constants) is not None

    def _changed(self, target: Node, context: Context) -> Variable | None:
        """The static that a write goes to. A pointer that was copied from it is another place."""
        variable = named_variable(self._program, target)
        if variable and is_automatic(variable) and not variable.is_reference:
            return None
        return self._static(target, context)

    def _member(self, place: Node) -> Variable | None:
        variables = map(self._types.variable, _way_down(place))
        return next((found for found in variables if found and is_member(found)), None)

    def _of_move(self, call: Call, context: Context) -> Iterator[Touch]:
        """Into a local, which then dies with what the static held."""
        target = target_of(call)
        if isinstance(target, Variable) and is_local(target) and not target.is_indirect:
            for source in call.arguments:
                if static := self._changed(source, context):
                    yield _touch("empties", static, _NONE, _NONE, call, self._member(source))

    def _bind_locals(self, function: Function, context: Context) -> None:
        for call in (call for call in function.calls if call.identifier in _PARSERS):
            outputs = (self._types.variable(a) for a in call.arguments if a.operator == "&")
            for position, output in enumerate(v for v in outputs if v and is_local(v)):
                names = context.carried if self._can_carry(output) else context.plain
                names[output.identifier] = frozenset({position})
        own = [v for f in (function, *function.lambdas) for v in f.locals if not v.is_static]
        for local in (variable for variable in own if variable.arguments):
            first = local.arguments[0]
            is_alias = local.is_indirect or (
                is_deduced(local) and isinstance(object_of(first), Call)
            )
            if is_alias and (static := self._static(first, context)):
                context.places[local.identifier] = static
            if keys := _NONE.union(
                *(self._arguments(a, context, keys=True) for a in local.arguments)
            ):
                context.plain[local.identifier] = keys
            if (
                carried := _NONE.union(*(self._arguments(a, context) for a in local.arguments))
            ) and self._can_carry(local):
                context.carried[local.identifier] = carried
        for _, target, value in assignments(function):
            root = _way_down(target)[-1].text
            if root not in context.places and any(local.identifier == root for local in own):
                context.carried[root] = context.carried.get(root, _NONE) | self._arguments(
                    value, context
                )

    def _arguments(self, expression: Node, context: Context, keys: bool = False) -> Arguments:
        """The Python arguments that an expression carries. Calling one does not carry it."""
        found: set[int] = set()
        kinds = ("identifier", "type_identifier")
        for name in (n for n in (expression, *expression.find(*kinds)) if n.kind in kinds):
            given = context.carried.get(name.text, _NONE) | (
                context.plain.get(name.text, _NONE) if keys else _NONE
            )
            if not given or (outer := name.parent) is None:
                continue
            is_captured = (around := function_around(name)) is not None and around in expression
            if keys or is_captured or not isinstance(outer, Call):
                index = outer.children[-1].child() if outer.kind == "subscript_expression" else None
                found |= given if index is None or index.integer is None else {index.integer}
        return frozenset(found)

    def _static(self, expression: Node, context: Context, depth: int = 0) -> Variable | None:
        """The static that an expression is, or is a part of."""
        root = _way_down(expression)[-1]
        if isinstance(root, Call):
            for accessor in self._program.calls.definitions(root) if depth < _DEPTH else ():
                result = self._types.result_of(accessor)
                inner = Context(instance=context.instance if accessor.owner else None)
                is_shared = result.is_indirect or result.is_among(
                    self._program.facts.smart_pointers
                )
                found = (self._static(r, inner, depth + 1) for r in returned(accessor) if is_shared)
                if static := next(filter(None, found), None):
                    return static
            return None
        if root.kind == "this" or root.text in context.places:
            return context.places.get(root.text, context.instance)
        variable = self._types.variable(root)
        if variable and is_member(variable):
            return context.instance
        return variable if variable and has_static_storage(variable) else None

    def _enter(
        self, call: Call, callee: Function, context: Context, receiver: Variable | None
    ) -> Context:
        inner = Context(instance=receiver if call.receiver else context.instance)
        if callee.is_lambda:
            inner = Context(
                dict(context.carried), dict(context.plain), dict(context.places), context.instance
            )
        elif self._types.constructed(call):
            inner.instance = None
        inner.constants = constants_passed(self._program, call, callee, context.constants)
        for parameter, argument in zip(callee.parameters, call.arguments, strict=False):
            if (carried := self._arguments(argument, context)) and self._can_carry(parameter):
                inner.carried[parameter.identifier] = carried
            inner.plain[parameter.identifier] = self._arguments(argument, context, keys=True)
            if parameter.is_indirect and (static := self._static(argument, context)):
                inner.places[parameter.identifier] = static
        return inner

    def _of_opaque(
        self, call: Call, receiver: Variable | None, context: Context
    ) -> Iterator[Touch]:
        arguments, name, place = call.arguments, call.identifier, call.receiver
        if name == "swap" and arguments and receiver is None:
            receiver = next(filter(None, (self._static(a, context) for a in arguments)), None)
        elif call.receiver is None and arguments and name.startswith(_ON_FIRST_ARGUMENT):
            place, *arguments = arguments
            find = self._changed if name in _ASSIGNING else self._static
            receiver = find(place, context)
        words = words_in(name) | {name.lower()}
        kind = next((kind for kind, known in _BY_WORD if words & known), None)
        if receiver is None or kind is None or name.startswith("PyErr"):
            return
        if name == "emplace" and self._types.of_variable(receiver).name == "std::optional":
            kind = "sets"
        stored = arguments if kind in ("keeps", "sets") else []
        carried = _NONE.union(*(self._arguments(argument, context) for argument in stored))
        keyed = arguments if kind == "removes" else arguments[:-1]
        keys = _NONE.union(*(self._arguments(argument, context, keys=True) for argument in keyed))
        yield _touch(kind, receiver, carried, keys, call, self._member(place) if place else None)


def _way_down(expression: Node) -> list[Node]:
    """From `a.b[i].c()` to `a`."""
    way = [object_of(expression)]
    while inner := way[-1].receiver if isinstance(way[-1], Call) else way[-1].field("argument"):
        way.append(object_of(inner))
    return way


def _touch(
    kind: Kind,
    static: Variable,
    arguments: Arguments,
    keys: Arguments,
    site: Site,
    member: Variable | None,
) -> Touch:
    step = Step(site, f"{_VERBS[kind]} `{static.identifier}`")
    return Touch(kind, static, arguments, keys, (step,), member)
