"""Arrays and memory views that Python gets over memory which nothing owns."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.cpp.legacy.expressions import (
    assignments,
    bare,
    call_around,
    calls,
    last_call,
    returned,
    statement_around,
)
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Call, Function, Variable
from lintlife.cpp.types.scope import Scope

_NONE = re.compile(r"(?:\w+::)*none\s*[({]\s*[)}]|Py_None")
_OWNING_CONTAINERS = {"vector", "string", "array", "valarray", "unique_ptr", "basic_string"}
_PASSES_ON = re.compile(
    r"handle|object|reinterpret_steal|reinterpret_borrow|steal|borrow|make_tuple|move|Py_BuildValue|PyTuple_Pack|PyArray_Return|\w+_cast"
)
_STORES = re.compile(r"Py\w+_(?:SetItem\w*|SET_ITEM|Append|SetAttr\w*|AddObject\w*)|append|setattr")


class View(NamedTuple):
    call: Call
    local: Variable | None  # the memory, if it dies with the function
    none_base: Span | None
    escape: Span


def escaping_views(scope: Scope) -> Iterator[View]:
    positions = {
        name: int(index)
        for name, _, index in (entry.rpartition(":") for entry in scope.facts.view_constructors)
        if index.isdigit()
    }
    source = scope.source
    if not scope.uses_interpreter and "PyArray_" not in source.text:
        return
    for call, name, named in _constructions(scope, {*positions, *scope.facts.copying_arrays}):
        functions, arguments = source.outline.functions_around(call.name), call.arguments
        if not functions or not arguments:
            continue
        none_base = arguments[-1] if _is_none(scope, arguments[-1]) else None
        if name in positions:
            data = arguments[positions[name] : positions[name] + 1]
            local = _local_memory(scope, data[0], functions[0]) if data else None
            none_base = None
            if local is None:
                continue
        elif (
            len(arguments) > 2 and call.qualifier != "std" and not _is_static(scope, arguments[-2])
        ):
            has_base = none_base or _is_base(scope, arguments[-1])
            local = _local_memory(scope, arguments[-2], functions[0]) if has_base else None
            if not (local or none_base):
                continue
        else:
            continue
        if escape := _escape(call.span, functions[0], named):
            yield View(call, local, none_base, escape)


def _is_none(scope: Scope, argument: Span) -> bool:
    variable = scope.variable(argument.code, argument) if argument.code.isidentifier() else None
    for function in argument.source.outline.functions_around(argument)[:1] if variable else ():
        if (
            variable in function.locals
            and sum(a.target.code == argument.code for a in assignments(function.body)) < 2
        ):
            argument = variable.initializer or variable.type if variable else argument
    return _NONE.fullmatch(argument.code) is not None


def _is_base(scope: Scope, argument: Span) -> bool:
    written = scope.declared_type(argument)
    return written is not None and not {"capsule", "object", "str"}.isdisjoint(written.words)


def _constructions(scope: Scope, names: set[str]) -> Iterator[tuple[Call, str, str | None]]:
    """`T(...)`, `Alias(...)` and `T name(...)`, with the type's name and the variable's."""
    source = scope.source
    aliases = {
        a.identifier: w
        for found in source.outline.aliases.values()
        for a in found
        for w in a.target.words
        if w in names
    }
    for call in calls(source.whole, *sorted(names), *aliases):
        yield call, aliases.get(call.identifier, call.identifier), None
    for function in source.outline.functions:
        for local in function.locals if function.body.search("|".join((*names, *aliases))) else ():
            name = next(
                (aliases.get(w, w) for w in local.type.words if w in names or w in aliases), None
            )
            declaration = (
                next(calls(function.body.part(local.name.start), local.identifier), None)
                if name
                else None
            )
            if (
                name
                and declaration
                and declaration.name == local.name
                and "std" not in local.type.words[:2]
            ):
                yield declaration, name, local.identifier


def _local_memory(scope: Scope, data: Span, function: Function, depth: int = 0) -> Variable | None:
    expression = bare(data)
    accessor = last_call(expression)
    is_buffer = accessor is not None and accessor.identifier in ("data", "c_str", "get", "front")
    if accessor and not is_buffer:
        return None
    holder = accessor.receiver if accessor and accessor.receiver else expression
    name = re.fullmatch(r"(\w+)(?:\s*\[.*\])?", holder.code)
    variable = scope.variable(name[1], holder) if name else None
    if (
        variable is None
        or variable.is_static
        or variable not in (*function.locals, *function.parameters)
    ):
        return None
    words = set(variable.type.words)
    if "Py_buffer" in words:
        filled = (c.arguments for c in calls(function.body, "PyBuffer_FillInfo"))
        memory = [given[2] for given in filled if len(given) > 2 and given[0].code == data.code]
        memory += [
            a.value
            for a in assignments(function.body)
            if a.target.code == f"{variable.identifier}.buf"
        ]
        return (
            _local_memory(scope, memory[-1], function, depth + 1) if memory and depth < 3 else None
        )
    if variable.is_indirect or ("auto" in words and not is_buffer):
        is_reassigned = any(
            a.target.code == variable.identifier and a.target != variable.name
            for a in assignments(function.body)
        )
        if variable in function.locals and variable.initializer and depth < 3 and not is_reassigned:
            return _local_memory(scope, variable.initializer, function, depth + 1)
        return None
    if function.body.search(
        rf"\bmove\s*\(\s*{variable.identifier}\s*\)|\b{variable.identifier}\s*\.\s*release\b"
    ):
        return None
    if "auto" in words and variable.initializer:
        made, written = last_call(variable.initializer), scope.declared_type(variable.initializer)
        words = {made.identifier.replace("make_unique", "unique_ptr")} if made else set()
        words.update(
            written.words[:3] if made and written and not written.code.endswith("*") else ()
        )
    is_array = (
        variable.name.source.code[variable.name.stop : variable.name.stop + 20]
        .lstrip()
        .startswith("[")
        and variable in function.locals
    )
    is_container = bool(words & _OWNING_CONTAINERS) and words.isdisjoint({"py", "pybind11", "nb"})
    is_scalar = "&" in data.code and holder.code.isidentifier()
    return (
        variable
        if is_array or is_scalar or (is_container and (is_buffer or "&" in data.code))
        else None
    )


def _is_static(scope: Scope, data: Span) -> bool:
    root = bare(data).search(r"\w+")
    variable = scope.variable(root.code, root) if root else None
    if variable is None:
        return data.code in ("nullptr", "NULL")
    is_global = variable in variable.name.source.outline.variables
    return (variable.is_static or is_global) and not variable.is_indirect


def _escape(value: Span, function: Function, named: str | None, depth: int = 0) -> Span | None:
    """Where the view itself, rather than a copy or a result, is returned or stored."""
    if named is None:
        while (around := call_around(value)) and around[0].span in function.body:
            outer = around[0]
            if _STORES.fullmatch(outer.identifier):
                return outer.span
            if declared := next((v for v in function.locals if v.name == outer.name), None):
                named = declared.identifier
                break
            if not _PASSES_ON.fullmatch(outer.identifier):
                return None
            value = outer.span
        following = value.source.code[value.stop : value.stop + 12].lstrip()
        if (
            named is None
            and following.startswith((".", "->"))
            and not following.startswith(".release")
        ):
            return None
        statement = statement_around(value)
        if named is None and any(value in result for result in returned(function)):
            return statement
        targets = [a.target for a in assignments(statement) if value in a.value]
        if (
            named is None
            and targets
            and not any(v.identifier == targets[-1].code for v in function.locals)
        ):
            return statement
        named = named or (targets[-1].code if targets else None)
    if named is None or depth > 2:
        return None
    later = function.body.part(value.stop)
    replaced = next(
        (a.target.start for a in assignments(later) if a.target.code == named), later.stop
    )
    uses = later.part(stop=replaced).find_all(
        rf"(?<![\w.>]){named}\b(?=\s*(?:[,;)}}]|\.\s*release))"
    )
    return next(filter(None, (_escape(use, function, None, depth + 1) for use in uses)), None)
