"""How, after a bound call, one Python object depends on the life of another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.finding import Proof
from lintlife.cpp.domains.bindings import Binding, bound_class, settled
from lintlife.cpp.domains.handles import Handles
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_local, named_variable, only_value
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import calls_in, object_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type, pointee
from lintlife.cpp.types.program import Program

from .addresses import NEW, Addresses, Place, is_shared_pointer, pointers_in
from .arguments import Passed, is_not_held, passed_as, trampoline_of
from .freeing import can_be_freed, can_instance_be_freed
from .keepers import Kept, kept_by_instance, kept_by_new, kept_by_result
from .unseen import kept_by_unseen


class Borrow(NamedTuple):
    remedies: list[tuple[int, int]]  # each `keep_alive` that would do, the plainest first
    what: str
    trail: Trail
    is_result: bool = False
    harm: Harm = Harm.shown()
    is_temporary: bool = False  # what it points to is a conversion, which no tie keeps
    proof: Proof | None = None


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
        for what, kept in kept_by_unseen(file, binding, owner, functions):
            yield Borrow(_ties(binding, kept.place.position), what, kept.trail, harm=kept.harm)


def _ties(binding: Binding, position: int) -> list[tuple[int, int]]:
    is_new = isinstance(binding.target, Call) and binding.target.identifier == "new_"
    return [(0, position), (0, position - 1)] if is_new else [(1, position)]


def _of_function(
    file: CppFile, binding: Binding, function: Function, owner: Type | None, policies: Policies
) -> Iterator[Borrow]:
    # A lambda or a free function gets the instance as its first parameter.
    is_member = file.calls.has_instance(function)
    first = 2 if is_member or binding.role == "constructor" else 1
    is_constructor = is_member and function.identifier == function.owner
    target = binding.target  # `init<...>` leaves the other parameters their defaults
    passed = len(target.generics) if is_constructor and isinstance(target, Call) else None
    positions = dict(enumerate(function.parameters[:passed], first))
    given = {
        parameter: Place(position, is_share=is_shared_pointer(file.types.of_variable(parameter)))
        for position, parameter in positions.items()
        if parameter.is_indirect
        or passed_as(file, declared := file.types.of_variable(parameter))
        or pointers_in(file, declared)
    }
    frame = Addresses(file, function)
    frame.given = given
    frame.instance = Place(NEW if is_constructor else 1) if is_member else None
    if binding.role != "constructor" and binding.name != "__init__":
        for borrow in _of_results(file, frame, positions, owner, policies):
            is_iterated = _gives_iterator(file, binding, function)
            yield borrow._replace(proof=Proof.BROKEN_CONTRACT) if is_iterated else borrow
    has_arguments = any(place.position > 1 for place in given.values())
    for kept in _kept_arguments(frame, binding, is_constructor) if owner and has_arguments else ():
        if (position := kept.place.position) > 1 and (parameter := positions.get(position)):
            what = f"`{parameter.identifier}`"
            # What an object is built on, its user mostly keeps; what is added to it, seldom.
            is_built_on = binding.role == "constructor" or binding.name == "__init__"
            proof = None if is_built_on else Proof.BROKEN_CONTRACT
            borrow = Borrow(_ties(binding, position), what, kept.trail, harm=kept.harm, proof=proof)
            yield from _of_argument(file, borrow, parameter, kept.place)


def _gives_iterator(file: CppFile, binding: Binding, function: Function) -> bool:
    """A `for` loop keeps the iterator, and drops what it was made from."""
    if binding.name in ("__iter__", "__reversed__"):
        return True
    result = pointee(file.types.result_of(function), file.facts)
    iterators = (bound_class(file, other) for other in file.wrappers if other.name == "__next__")
    return any(found and found.record and found.record == result.record for found in iterators)


def _of_argument(
    file: CppFile, borrow: Borrow, parameter: Variable, place: Place
) -> Iterator[Borrow]:
    declared = file.types.of_variable(parameter)
    if place.is_element and (element := pointers_in(file, declared)):
        declared, borrow = element, borrow._replace(what=f"an element of {borrow.what}")
    match passed_as(file, declared):
        case Passed.INSTANCE:
            yield borrow._replace(harm=borrow.harm & can_be_freed(file, declared.arguments[0]))
        case Passed.SHARE:
            shared = declared.value.arguments[0]
            if (trampoline := trampoline_of(file, shared)) and not _is_converted(file, shared):
                yield borrow._replace(harm=borrow.harm & Harm.shown(trampoline), proof=None)
        case Passed.BUFFER:
            yield borrow._replace(harm=borrow.harm & is_not_held(file, parameter))
        case Passed.TEMPORARY:
            step = Step(parameter, "is converted from Python's object for the call", Basis.GUESSED)
            yield borrow._replace(trail=(step, *borrow.trail), is_temporary=True)


def _kept_arguments(frame: Addresses, binding: Binding, is_constructor: bool) -> Iterator[Kept]:
    if is_constructor:
        yield from kept_by_instance(frame, NEW)
    elif binding.role == "constructor":
        for result in returned(frame.function):
            yield from kept_by_result(frame, result)
    else:
        yield from kept_by_instance(frame, 1)
        for made in frame.function.find("new_expression", lambdas=False):
            if (storage := made.field("placement")) and any(
                frame.either(n) == Place(1) for n in storage.children
            ):
                yield from kept_by_new(frame, made)


def _of_results(
    file: CppFile,
    frame: Addresses,
    positions: dict[int, Variable],
    owner: Type | None,
    policies: Policies,
) -> Iterator[Borrow]:
    for result in returned(frame.function):
        for call in calls_in(only_value(file, result)):
            if call.identifier in file.facts.iterator_factories and call.qualifier != "std":
                yield from _of_iterator(frame, call, positions)
        for kept in (*_as_reference(frame, result, policies), *_as_new_object(frame, result)):
            position = kept.place.position
            borrow = Borrow([(0, position)], "the result", kept.trail, True, kept.harm)
            if position == 1 and owner:
                yield borrow._replace(harm=borrow.harm & can_instance_be_freed(file, owner))
            elif parameter := positions.get(position):
                if owner and policies.keeps(0, 1):
                    doubt = Harm.unseen(
                        "the result keeps the instance, which may keep the argument"
                    )
                    borrow = borrow._replace(harm=doubt)
                yield from _of_argument(file, borrow, parameter, kept.place)


def _as_reference(frame: Addresses, result: Node, policies: Policies) -> Iterator[Kept]:
    place = frame.either(result) if policies.returns_reference else None
    types = frame.program.types
    if place and place.member and (made := types.result_of(frame.function)).is_indirect:
        if made.arguments[0].record or types.object_type(result).record:
            whole = "the instance" if place.position == 1 else "the argument"
            steps = Step(result, f"refers into {whole}"), Step(place.member, f"dies with {whole}")
            yield Kept(place, steps)


def _as_new_object(frame: Addresses, result: Node) -> Iterator[Kept]:
    file = frame.program
    for kept in kept_by_result(frame, result):
        is_braced = result.kind == "initializer_list"
        made = file.types.result_of(frame.function) if is_braced else file.types.of(result)
        if not _shares_ownership(file, made) and not _is_converted(file, made):
            whole = "the instance" if kept.place.position == 1 else "an argument"
            trail = (Step(result, f"points into {whole}"), *kept.trail)
            yield kept._replace(trail=trail)


def _shares_ownership(file: Program, result: Type) -> bool:
    """Whether it has a member that can keep the other object alive."""
    members = (part.type for part in pointee(result, file.facts).parts)
    return any(m.name.endswith("shared_ptr") or file.once(Handles).is_handle(m) for m in members)


def _is_converted(file: Program, result: Type) -> bool:
    """With a caster of its own, Python gets another object in its place."""
    name = pointee(result, file.facts).short_name
    trees = map(file.files.tree, file.files.naming(file.tree.path, "type_caster", name))
    casters = (r for tree in trees for r in tree.records if r.identifier == "type_caster")
    heads = filter(None, (caster.field("name") for caster in casters))
    return any(word.text == name for head in heads for word in head.find("type_identifier"))


def _of_iterator(frame: Addresses, call: Call, positions: dict[int, Variable]) -> Iterator[Borrow]:
    """It depends on the objects that its arguments are derived from."""
    file = frame.program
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
            proof=Proof.BROKEN_CONTRACT,
        )


def _is_shared(file: Program, parameter: Variable) -> bool:
    found, facts = file.types.of_variable(parameter), file.facts
    return found.is_indirect or found.is_among(
        facts.smart_pointers, facts.handle_types, facts.borrowed_handle_types
    )


def _by_assignment(file: CppFile, binding: Binding) -> Iterator[Borrow]:
    field = file.types.variable(object_of(binding.target))
    if (
        field
        and field.pointers
        and passed_as(file, file.types.of_variable(field)) is Passed.INSTANCE
    ):
        unseen = Harm.unseen("nothing shows that Python assigns it, rather than only reads it")
        yield Borrow(
            [(1, 2)], "the assigned object", (Step(field, "does not own it"),), harm=unseen
        )
