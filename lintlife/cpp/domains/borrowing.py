"""Bindings after which one Python object depends on the life of another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.cpp.domains import reach
from lintlife.cpp.domains.bindings import Binding, bound_class, implementations
from lintlife.cpp.legacy.declarations import BUILTIN_TYPES, SPECIFIERS, last_word
from lintlife.cpp.legacy.expressions import (
    assignments,
    bare,
    call_around,
    calls,
    last_call,
    returned,
)
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Call, Function, Variable
from lintlife.cpp.types.scope import Scope

_INSERTERS = ("push_back", "emplace_back", "insert", "emplace", "push", "push_front")
_COUNTS_REFERENCES = r"(?i)\b(?:(?:inc|add)_?ref|retain|shared_from_this|ref)\s*\("
_NOT_INSTANCES = {"std", "PyObject", "pybind11", "py", "nb", "nanobind", "Eigen", "FILE"}


class Borrow(NamedTuple):
    """In `keep_alive`'s numbering: 0 is the result, 1 the instance, 2 the first argument."""

    nurse: int
    patient: int
    what: str
    trail: Trail
    is_visible: bool = True


def borrows(scope: Scope, binding: Binding) -> Iterator[Borrow]:
    cls, functions = bound_class(scope, binding), implementations(scope, binding)
    is_constructor = binding.name in ("", "__init__")
    for function in functions:
        # A lambda or free function gets the instance as its first parameter.
        is_member = bool(function.owner) and not (
            function.result and "static" in function.result.words
        )
        first = 2 if is_member or not binding.name else 1
        if not is_constructor:
            yield from _result_borrows(scope, binding, function, first, cls is not None)
        for number, parameter in enumerate(function.parameters, first) if cls else ():
            if number > 1 and _is_instance_reference(scope, parameter.type, parameter.is_indirect):
                if trail := _kept_by_address(scope, function, parameter, 0):
                    yield Borrow(1, number, f"`{parameter.identifier}`", trail)
    init = last_call(bare(binding.target))
    if (
        not binding.name
        and cls
        and init
        and not functions
        and not scope.records_named(last_word(cls.code), cls)
    ):
        for number, given in enumerate(init.generics, 2):
            is_copy = "const" in given.words and last_word(cls.code) in given.words
            if (
                given.code.endswith("*")
                and not is_copy
                and _is_instance_reference(scope, given, True)
            ):
                step = Step(given, "a raw pointer to an object that Python owns")
                yield Borrow(1, number, f"its `{given}` argument", (step,), is_visible=False)


def is_kept_alive(binding: Binding, borrow: Borrow) -> bool:
    patient = r"\d+" if borrow.nurse == 0 else str(borrow.patient)
    is_declared = binding.has_extra(
        rf"keep_alive\s*<\s*{borrow.nurse}\s*,\s*{patient}\s*>|with_custodian_and_ward|return_internal_reference"
    )
    return is_declared or binding.has_extra(r"keep_alive\w*\s*\(\s*[^\s)]")


def _result_borrows(
    scope: Scope, binding: Binding, function: Function, first: int, is_method: bool
) -> Iterator[Borrow]:
    names = {
        p.identifier: n
        for n, p in enumerate(function.parameters, first)
        if p.is_indirect or p.type.search(r"_ptr\b|\b(?:object|handle)\b")
    }
    for local in function.locals:
        source = next(
            (
                names[w]
                for w in (local.initializer.words if local.initializer else ())
                if w in names
            ),
            None,
        )
        if source and not local.is_static:
            names[local.identifier] = source
    for result in returned(function):
        variable = scope.variable_named_by(result) if result.code.isidentifier() else None
        value = (
            variable.initializer
            if variable and variable in function.locals and variable.initializer
            else result
        )
        for call in calls(value, *scope.facts.iterator_factories):
            patient = next((names[word] for word in call.inside.words if word in names), None)
            if (patient or first == 2) and call.qualifier != "std":
                yield Borrow(
                    0,
                    patient or 1,
                    "the iterator",
                    (Step(call.span, "holds raw positions, and no reference"),),
                )
        if is_method and (trail := _proxy(scope, function, value, names, first)):
            yield Borrow(0, 1, "the result", trail)
        elif (
            is_method
            and binding.has_extra(r"::reference\b")
            and (field := _own_field(scope, result, names, first))
        ):
            yield Borrow(
                0,
                1,
                "the result",
                (
                    Step(result, "refers into the instance"),
                    Step(field.name, "dies with the instance"),
                ),
            )


def _proxy(
    scope: Scope, function: Function, result: Span, names: dict[str, int], first: int
) -> Trail:
    """A new object that is given the instance, or a part of it, and keeps its address."""
    call = last_call(bare(result))
    written, arguments = (
        (call.span.part(stop=call.inside.start - 1), call.arguments) if call else (None, [])
    )
    if result.code.startswith("{") and function.result:
        written, arguments = function.result, result.source.inside(result.start).split()
    if call and call.identifier in ("make_unique", "make_shared") and call.generics:
        written = call.generics[0]
    if written is None or (call and call.receiver):
        return ()
    records = scope.records_named(last_word(written.code.removeprefix("new ")), written)
    if not records or scope.is_library(records[0].name.source):
        return ()  # a binding library's own types are told of their owners in their own ways
    own = (
        [function.owner]
        if first == 2
        else [w for p in function.parameters[:1] for w in p.type.words]
    )
    if len(arguments) == 1 and records[0].identifier in own:
        return ()  # a copy
    for index, argument in enumerate(arguments):
        root = "".join(bare(argument).words[:1])
        is_own = names.get(root) == 1 and bare(argument).code == root
        is_own = (
            is_own
            or root == "this"
            or (names.get(root) == 1 and argument.search(r"^&|\.data\(\)") is not None)
        )
        if not is_own and not (first == 2 and _own_field(scope, argument, names, first)):
            continue
        constructors = scope.constructors(
            written.part(written.start + 4 * written.code.startswith("new ")), len(arguments)
        )
        owns = any(
            "_ptr" in f.type.code or {"object"} & set(f.type.words) for f in records[0].fields
        )
        for constructor in () if owns else constructors:
            parameter = constructor.parameters[index : index + 1]
            if (
                parameter
                and parameter[0].is_indirect
                and (trail := _kept_by_address(scope, constructor, parameter[0], 1))
            ):
                return (Step(result, "points into the instance"), *trail)
        fields = records[0].fields[index : index + 1]
        if not constructors and not owns and fields and fields[0].is_indirect:
            return (
                Step(result, "points into the instance"),
                Step(fields[0].name, "keeps only the address"),
            )
    return ()


def _own_field(
    scope: Scope, expression: Span, names: dict[str, int], first: int
) -> Variable | None:
    """A class-typed member of the instance, held by value."""
    field = scope.variable_named_by(expression)
    root = "".join(bare(expression).words[:1])
    is_own = names.get(root) == 1 or (
        first == 2 and field is not None and root in (field.identifier, "this")
    )
    if field is None or not field.owner or field.is_indirect or field.is_static or not is_own:
        return None
    return field if scope.records_named(last_word(field.type.code), field.type) else None


def _is_instance_reference(scope: Scope, written: Span, is_indirect: bool) -> bool:
    """A pointer or reference that can only be to an object which a Python wrapper owns."""
    words = [word for word in written.words if word not in SPECIFIERS]
    if not is_indirect or not words or "&&" in written.code or words[0] in _NOT_INSTANCES:
        return False
    return (
        not BUILTIN_TYPES.issuperset(words)
        and not scope.is_enum(words[-1])
        and not words[-1].endswith("_ptr")
    )


def _kept_by_address(scope: Scope, function: Function, parameter: Variable, depth: int) -> Trail:
    name, body = parameter.identifier, function.body
    if not name or depth > 2 or reach.find(scope, body, _COUNTS_REFERENCES, depth=0):
        return ()

    def is_address(value: Span) -> bool:
        is_pointer = "*" in parameter.type.code
        return bare(value).code == name and (
            value.code[0] != "*"
            if is_pointer
            else value.code[0] == "&" or "addressof" in value.code
        )

    def kept_in(field: Variable | None, site: Span) -> Trail:
        if field is None or not field.owner or field.is_static:
            return ()
        return Step(site, f"keeps the address of `{name}`"), Step(field.name, "does not own it")

    for target, value in assignments(body):
        field = scope.variable_named_by(target) if is_address(value) else None
        if (
            field
            and "*" in field.type.code
            and (trail := kept_in(field, Span(target.source, target.start, value.stop)))
        ):
            return trail
    for call in calls(body):
        arguments = call.arguments
        positions = [
            index for index, argument in enumerate(arguments) if bare(argument).code == name
        ]
        if not positions:
            continue
        owners = (
            scope.owners_at(call.name)
            if function.identifier == function.owner and not call.receiver
            else []
        )
        field = next(filter(None, (scope.member(owner, call.identifier) for owner in owners)), None)
        if field and (field.is_indirect or "reference_wrapper" in field.type.words):
            return kept_in(field, call.span)
        if call.identifier in _INSERTERS and call.receiver and is_address(arguments[positions[0]]):
            container = scope.variable_named_by(call.receiver)
            if container and "*" in container.type.code:
                return kept_in(container, call.span)
        if field:
            continue  # copied into a member
        is_on_instance = (
            call.receiver is not None
            and function.parameters
            and call.receiver.code == function.parameters[0].identifier
        )
        callees = (
            scope.constructors(call.name, len(arguments))
            if _builds_instance(function, call)
            else []
        )
        if call.identifier in ("make_unique", "make_shared") and any(
            call.name in r for r in returned(function)
        ):
            callees = scope.constructors(call.generics[0], len(arguments)) if call.generics else []
        if not callees and (is_on_instance or (function.owner and not call.receiver)):
            callees = [f for f in scope.callees(call) if f.identifier != f.owner]
        for callee in callees:
            inner = callee.parameters[positions[0] : positions[0] + 1]
            if (
                callee.owner
                and inner
                and inner[0].is_indirect
                and (trail := _kept_by_address(scope, callee, inner[0], depth + 1))
            ):
                return (Step(call.head, f"passes `{name}` on"), *trail)
    return ()


def _builds_instance(function: Function, call: Call) -> bool:
    """A base's initialiser or a `new`, rather than a temporary that is passed to something."""
    source = call.name.source
    previous = source.code[source.before(call.start) - 1]
    if function.identifier not in (function.owner, "lambda"):
        return False
    around = call_around(call.span)
    return previous in ")w" or (
        previous in ":," and not (around and around[0].name in function.body)
    )
