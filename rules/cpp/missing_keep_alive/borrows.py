"""How, after a bound call, one Python object depends on the life of another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.cpp.domains.bindings import Binding, bound_class, settled
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.domains.values import is_local, named_variable, only_value
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import calls_in, object_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type, pointee

from .addresses import Frame, Kept, Place, shares_ownership

# Their objects are converted from Python's for the call, or are not Python's at all.
_NOT_INSTANCES = ("std::", "Py", "Eigen::", "FILE")


class Borrow(NamedTuple):
    remedies: list[tuple[int, int]]  # each `keep_alive` that would do, the plainest first
    what: str
    trail: Trail
    is_result: bool = False
    harm: Harm = Harm.shown()


def borrows(file: CppFile, binding: Binding, policies: Policies) -> Iterator[Borrow]:
    owner = bound_class(file, binding)
    if binding.role == "field":
        yield from _by_assignment(file, binding)
        return

    def of_function(function: Function) -> list[Borrow]:
        return list(_of_function(file, binding, function, owner, policies))

    functions, is_sure = settled(file, binding, of_function)
    for borrow in (borrow for function in functions for borrow in of_function(function)):
        yield borrow._replace(harm=borrow.harm & is_sure)
    if binding.role == "constructor" and owner and owner.form is Form.UNKNOWN:
        yield from _by_unseen_constructor(file, binding, owner)


def _of_function(
    file: CppFile, binding: Binding, function: Function, owner: Type | None, policies: Policies
) -> Iterator[Borrow]:
    # A lambda or a free function gets the instance as its first parameter.
    is_member = file.names.class_of(function) is not None and not function.is_static
    first = 2 if is_member or binding.role == "constructor" else 1
    is_constructor = is_member and function.identifier == function.owner
    target = binding.target  # `init<...>` leaves the other parameters their defaults
    passed = len(target.generics) if is_constructor and isinstance(target, Call) else None
    positions = dict(enumerate(function.parameters[:passed], first))
    given = {p: Place(position) for position, p in positions.items() if p.is_indirect}
    frame = Frame(file, function, given, Place(1) if is_member and not is_constructor else None)
    if binding.role != "constructor" and binding.name != "__init__":
        yield from _of_results(frame, positions, owner is not None, policies)
    for kept in _kept_arguments(frame, binding, is_constructor) if owner else ():
        parameter = positions.get(position := kept.place.position)
        if (
            parameter
            and position > 1
            and not kept.place.member
            and _is_instance(file, file.types.of_variable(parameter))
        ):
            is_new = isinstance(binding.target, Call) and binding.target.identifier == "new_"
            remedies = [(0, position), (0, position - 1)] if is_new else [(1, position)]
            yield Borrow(remedies, f"`{parameter.identifier}`", kept.trail, harm=_harm(kept))


def _kept_arguments(frame: Frame, binding: Binding, is_constructor: bool) -> Iterator[Kept]:
    if is_constructor:
        yield from frame.kept_by_instance(None)
    elif binding.role == "constructor":
        yield from (kept for _, kept in _kept_by_results(frame))
    else:
        yield from frame.kept_by_instance(1)
        for made in frame.function.find("new_expression", lambdas=False):
            if (storage := made.field("placement")) and any(
                frame.either(n) == Place(1) for n in storage.children
            ):
                yield from frame.kept_by_new(made)


def _kept_by_results(frame: Frame) -> Iterator[tuple[Node, Kept]]:
    file = frame.file
    for result in returned(frame.function):
        made, variable = only_value(file, result), named_variable(file, result)
        if (
            variable
            and is_local(variable)
            and not variable.is_indirect
            and file.types.of(result).record
        ):
            made = made if isinstance(made, Call) and file.types.constructed(made) else variable
        if (
            isinstance(made, Call)
            and len(made.arguments) == 1
            and made.arguments[0].kind == "new_expression"
        ):
            made = (
                made.arguments[0]
                if file.types.of(made).is_among(file.facts.smart_pointers)
                else made
            )
        expected = file.types.result_of(frame.function) if made.kind == "initializer_list" else None
        yield from ((result, kept) for kept in frame.kept_by_new(made, expected))


def _of_results(
    frame: Frame, positions: dict[int, Variable], is_method: bool, policies: Policies
) -> Iterator[Borrow]:
    file = frame.file
    for result in returned(frame.function):
        for call in calls_in(only_value(file, result)):
            if call.identifier in file.facts.iterator_factories and call.qualifier != "std":
                yield from _of_iterator(frame, call, positions)
        place = frame.either(result) if is_method and policies.returns_reference else None
        if place and place.position == 1 and place.member and file.types.object_type(result).record:
            trail = (
                Step(result, "refers into the instance"),
                Step(place.member, "dies with the instance"),
            )
            yield Borrow([(0, 1)], "the result", trail, is_result=True)
    for result, kept in _kept_by_results(frame) if is_method else ():
        if kept.place.position == 1:
            made = (
                file.types.result_of(frame.function)
                if result.kind == "initializer_list"
                else file.types.of(result)
            )
            if not shares_ownership(file, made) and not _is_converted(file, made):
                steps = (Step(result, "points into the instance"), *kept.trail)
                yield Borrow([(0, 1)], "the result", steps, is_result=True, harm=_harm(kept))


def _is_converted(file: CppFile, result: Type) -> bool:
    """With a caster of its own, Python gets another object in its place."""
    name = pointee(result, file.facts).short_name
    trees = map(file.files.tree, file.files.naming(file.tree.path, "type_caster", name))
    casters = (r for tree in trees for r in tree.records if r.identifier == "type_caster")
    heads = filter(None, (caster.field("name") for caster in casters))
    return any(word.text == name for head in heads for word in head.find("type_identifier"))


def _of_iterator(frame: Frame, call: Call, positions: dict[int, Variable]) -> Iterator[Borrow]:
    """It depends on the objects that its arguments are derived from."""
    file = frame.file
    sources, waiting = list[int](), list(call.arguments)
    for node in waiting:
        for name in (
            n
            for n in (node, *node.find("identifier", "type_identifier"))
            if n.kind.endswith("identifier")
        ):
            variable = named_variable(file, name)
            if variable and is_local(variable):
                waiting += [given for given in variable.arguments if given not in waiting]
            sources += [n for n, p in positions.items() if p == variable and _is_shared(file, p)]
    if patients := list(dict.fromkeys(sources)) or [1] * bool(frame.instance):
        step = Step(call, "holds raw positions, and no reference")
        yield Borrow(
            [(0, n) for n in (*patients, *[1] * bool(frame.instance))],
            "the iterator",
            (step,),
            is_result=True,
        )


def _is_shared(file: CppFile, parameter: Variable) -> bool:
    found, facts = file.types.of_variable(parameter), file.facts
    return found.is_indirect or found.is_among(
        facts.smart_pointers, facts.handle_types, facts.borrowed_handle_types
    )


def _by_assignment(file: CppFile, binding: Binding) -> Iterator[Borrow]:
    field = file.types.variable(object_of(binding.target))
    if field and field.pointers == 1 and _is_instance(file, file.types.of_variable(field)):
        unseen = Harm.unseen("nothing shows that Python assigns it, rather than only reads it")
        yield Borrow(
            [(1, 2)], "the assigned object", (Step(field, "does not own it"),), harm=unseen
        )


def _by_unseen_constructor(file: CppFile, binding: Binding, owner: Type) -> Iterator[Borrow]:
    written = binding.target.generics if isinstance(binding.target, Call) else []
    for position, given in enumerate(written, 2):
        found = file.types.read(given)
        if (
            found.form is Form.POINTER
            and _is_instance(file, found)
            and found.arguments[0].name != owner.name
        ):
            step = Step(given, "a raw pointer to an object that Python owns", Basis.GUESSED)
            yield Borrow([(1, position)], f"its `{given}` argument", (step,))


def _is_instance(file: CppFile, parameter: Type) -> bool:
    """A pointer or reference that can only be to an object which a Python wrapper owns."""
    target = parameter.arguments[0] if parameter.is_indirect else None
    if target is None or target.form is Form.PLAIN or target.is_indirect:
        return False
    return not target.name.startswith(
        (*_NOT_INSTANCES, *file.facts.binding_namespaces)
    ) and not target.name.endswith("_ptr")


def _harm(kept: Kept) -> Harm:
    if kept.counted_at:
        return Harm.unseen(
            "a count may keep the object alive", Step(kept.counted_at, "may count a reference")
        )
    return Harm.shown()
