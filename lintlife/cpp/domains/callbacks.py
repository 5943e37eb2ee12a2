"""Functions that native code runs at a time, or on a thread, of its own choosing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from lintlife.core.names import words_in
from lintlife.cpp.domains.ownership import DECREF
from lintlife.cpp.legacy.expressions import assignments, bare, calls
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Call, Function
from lintlife.cpp.types.scope import Scope

Role = Literal["deleter", "capsule destructor", "release callback", "thread"]

_RELEASE_WORDS = {
    "deleter",
    "release",
    "free",
    "destroy",
    "destructor",
    "dtor",
    "cleanup",
    "dispose",
    "finalize",
    "finalizer",
    "delete",
}
_THREADS = {"thread", "jthread", "async", "pthread_create"}
_CAPSULES = {"capsule", "PyCapsule_New", "PyCapsule_SetDestructor"}
_RELEASES = re.compile(
    rf"\bdelete\b|{DECREF.pattern}(?!\s*\(\s*(?:Py\w+\s*\(|res|ret))|\bPy_Initialize"
)
_NAMES_FUNCTION = re.compile(r"[&+]?\s*(?:\[.*\}|[\w:]+(?:<.*>)?(?:\(\)|\{\})?)", re.DOTALL)


class Callback(NamedTuple):
    function: Function
    role: Role
    site: Span  # where it is handed over


def callbacks(scope: Scope) -> Iterator[Callback]:
    whole = scope.source.whole
    for call in calls(whole):
        kinds = _kinds(scope, call)
        for index, argument in enumerate(call.arguments):
            if _NAMES_FUNCTION.fullmatch(argument.code) and _may_be_function(scope, argument):
                for function in scope.callables(argument):
                    if role := _role(scope, call, kinds, index, function):
                        yield Callback(function, role, call.name)
    for target, value in assignments(whole):
        field = re.search(r"(?:\.|->)(\w+)$", target.code[-80:])
        if (
            field
            and words_in(field[1]) & _RELEASE_WORDS
            and not field[1].startswith(("tp_", "m_", "bf_"))
        ):
            value = next(iter(value.split()), value)
            yield from (Callback(f, "release callback", target) for f in scope.callables(value))
    for record in scope.source.outline.records:
        is_deleter = words_in(record.identifier) & _RELEASE_WORDS or whole.search(
            rf"unique_ptr\s*<[^;]*,\s*{record.identifier}\b"
        )
        for function in (
            scope.methods(record, "operator()") if is_deleter and record.identifier else ()
        ):
            if len(function.parameters) == 1 and function.parameters[0].is_indirect:
                yield Callback(function, "deleter", record.name)


def _may_be_function(scope: Scope, argument: Span) -> bool:
    """Spares most arguments a look-up: only this file's functions can hold a finding."""
    outline, word = (
        scope.source.outline,
        "".join(bare(argument).code.partition("<")[0].strip("(){}").split("::")[-1:]),
    )
    if (
        "[" in argument.code[:3]
        or word in outline.functions_by_name
        or any(r.identifier == word for r in outline.records)
    ):
        return True
    functions = outline.functions_around(argument)
    variables = (*outline.variables, *(v for function in functions[-1:] for v in function.locals))
    return any(
        v.identifier == word and v.initializer and bare(v.initializer).code.startswith("[")
        for v in variables
    )


def _kinds(scope: Scope, call: Call) -> set[str]:
    """The call's name and, for `T name(...)` or `name.method(...)`, the words of `T`."""
    functions = call.name.source.outline.functions_around(call.name)
    declared = next((v for f in functions[-1:] for v in f.locals if v.name == call.name), None)
    written = declared.type if declared else None
    if call.receiver and call.identifier in ("emplace_back", "reset"):
        written = scope.declared_type(call.receiver)
    elif (
        not call.receiver
        and not declared
        and call.identifier.endswith("_")
        and len(call.arguments) > 0
    ):
        field = scope.variable(call.identifier, call.name)
        written = field.type if field else None
    return {call.identifier, *(written.words if written else ())}


def _role(scope: Scope, call: Call, kinds: set[str], index: int, function: Function) -> Role | None:
    if kinds & _THREADS and "deferred" not in call.inside.code[:60]:
        return "thread"
    if kinds & _CAPSULES:
        return "capsule destructor"
    if kinds & {"shared_ptr", "unique_ptr"}:
        return "deleter" if index == 1 else None
    is_python = re.match(r"_?Py|def(?:_|$)|cpp_function$|weakref$", call.identifier)
    library = scope.qualified_names(f"{call.qualifier}::_", call.name)[0] if call.qualifier else ""
    if is_python or library.startswith(("std::", *scope.facts.binding_namespaces)):
        return None
    takes_pointer = any("*" in parameter.type.code for parameter in function.parameters)
    if (
        not takes_pointer
        or not function.body.search(_RELEASES)
        or function.body.search(r"\breturn\s+[^\s;]")
    ):
        return None
    callees = scope.callees(call)
    names = (f.parameters[index].identifier for f in callees if index < len(f.parameters))
    is_named = any(words_in(name) & _RELEASE_WORDS for name in names)
    is_opaque = not callees and any("void" in p.type.words for p in function.parameters)
    return "release callback" if is_named or is_opaque else None
