"""Which addresses an object keeps after a function has run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.names import words_in
from lintlife.cpp.domains.erasure import Erasure
from lintlife.cpp.paths.values import is_local, is_member, named_variable, only_value
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import (
    arguments_of,
    assignments,
    head,
    object_of,
    unwrapped,
)
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type, pointee
from lintlife.cpp.types.reader import element_of
from lintlife.cpp.types.spelling import is_name

from .addresses import NEW, Addresses, Place, is_iterator, is_shared_pointer, is_view, pointers_in

_INSERTERS = ("push_back", "emplace_back", "insert", "emplace", "push", "push_front", "reset")
_COUNTING_CALLS = ("Py_INCREF", "Py_XINCREF", "Py_IncRef", "ref")
_COUNTING_WORDS = (
    {"incref"},
    {"inc", "ref"},
    {"add", "ref"},
    {"addref"},
    {"retain"},
    {"shared", "from", "this"},
)


class Kept(NamedTuple):
    place: Place
    trail: Trail
    harm: Harm = Harm.shown()


def kept_by_instance(frame: Addresses, nurse: int) -> Iterator[Kept]:
    """What is stored in the object at a position."""
    for kept in _stores(frame, nurse):
        if kept.place.position != nurse:
            yield kept._replace(harm=kept.harm & _uncounted(frame.function))


def kept_by_new(frame: Addresses, made: Node, expected: Type | None = None) -> Iterator[Kept]:
    """What the object that an expression constructs points to."""
    file, given = frame.program, arguments_of(made)
    if not any(map(frame.reaches, given)):
        return
    found = expected or file.types.constructed(made)
    if found is None or found.record is None:
        return
    types = [file.types.of(argument) for argument in given]
    if file.files.is_library(found.record) or [t.name for t in types] == [found.name]:
        return  # a library's own types are told of their owners in their own ways; or a copy
    if file.calls.methods(found, found.record.identifier):
        for constructor in file.calls.defined(file.calls.constructors(found, types)):
            if inner := frame.enter(made, constructor):
                inner.instance = Place(NEW)
                yield from _passed_on(made, kept_by_instance(inner, NEW))
        return
    fields = (member for member in found.record.members if not member.is_static)
    for field, value in zip(fields, given, strict=False):
        if place := _bound_to(frame, field, value):
            yield _kept(place, made, value, field)


def kept_by_result(frame: Addresses, result: Node) -> Iterator[Kept]:
    """What a new object that a function returns points to."""
    file, variable = frame.program, named_variable(frame.program, result)
    made = only_value(file, result)
    if variable and is_local(variable) and not variable.is_reference:
        given = variable.initializer
        if file.types.of(result).record and (given is None or given.kind.endswith("_list")):
            made = variable
        if made == variable or _is_new(frame, made):
            yield from kept_by_instance(frame.with_new(variable), NEW)
    if made.kind == "initializer_list":
        yield from kept_by_new(frame, made, file.types.result_of(frame.function))
        return
    yield from kept_by_new(frame, _without_holder(frame, made))
    for callee in file.calls.defined(file.calls.overloads(made)) if isinstance(made, Call) else ():
        if inner := frame.enter(made, callee):
            for value in inner.results:
                yield from _passed_on(made, kept_by_result(inner, value))


def _is_new(frame: Addresses, value: Node) -> bool:
    return frame.program.types.constructed(value) is not None


def _without_holder(frame: Addresses, made: Node) -> Node:
    """`new T` of `unique_ptr<T>(new T)`."""
    given = arguments_of(made) if isinstance(made, Call) else []
    if len(given) == 1 and given[0].kind == "new_expression":
        if frame.program.types.of(made).is_among(frame.program.facts.smart_pointers):
            return given[0]
    return made


def _uncounted(function: Function) -> Harm:
    for call in function.calls:
        if call.identifier in _COUNTING_CALLS or words_in(call.identifier) in _COUNTING_WORDS:
            if call.qualifier != "std":
                step = Step(call, "may count a reference")
                return Harm.unseen("a count may keep the object alive", step)
    return Harm.shown()


def _stores(frame: Addresses, nurse: int) -> Iterator[Kept]:
    file = frame.program
    if frame.instance and frame.instance.position == nurse:
        for initialiser in frame.function.find("field_initializer", lambdas=False):
            yield from _by_initialiser(frame, initialiser)
    for site, target, value in assignments(frame.function, lambdas=False):
        if (field := _field_of(frame, target, nurse)) and frame.can_run(site):
            for kept in _by_storing(frame, site, field, value):
                yield kept._replace(harm=kept.harm & _not_undone(frame, site, target))
    for call in frame.function.calls:
        if call.identifier in _INSERTERS and call.receiver and not file.calls.overloads(call):
            if (field := _field_of(frame, call.receiver, nurse)) and frame.can_run(call):
                yield from _by_inserting(frame, call, field)
        elif _is_on(frame, call.receiver, nurse) and any(map(frame.reaches, call.arguments)):
            declared = file.calls.overloads(call) if frame.can_run(call) else []
            for callee in file.calls.defined(declared):
                if file.names.class_of(callee) and (inner := frame.enter(call, callee)):
                    yield from _passed_on(call, kept_by_instance(inner, nurse))


def _not_undone(frame: Addresses, store: Node, target: Node) -> Harm:
    """A pointer that is set for the length of one call does not outlive its object."""
    for site, other, _ in assignments(frame.function, lambdas=False):
        if site.start > store.start and other.text == target.text:
            if (statement := site.parent) and (block := statement.parent) and store in block:
                return Harm.unseen("the function replaces the pointer", Step(site, "replaces it"))
    return Harm.shown()


def _by_storing(frame: Addresses, site: Node, field: Variable, value: Node) -> Iterator[Kept]:
    declared = frame.program.types.of_variable(field)
    if (
        is_view(frame.program, field)
        or is_iterator(field)
        or isinstance(unwrapped(value), Function)
    ):
        place = _bound_to(frame, field, value)
    elif _holds(declared, "std::shared_ptr"):
        place = frame.share_of(value)
    elif _holds(declared, "std::reference_wrapper"):
        place = frame.lies_in(value)
    else:
        place = (
            (frame.points_into(value) or frame.listed_in(value))
            if _holds(declared, Form.POINTER)
            else None
        )
    if place:
        yield _kept(place, site, value, field)
    else:
        yield from kept_by_new(frame, _without_holder(frame, only_value(frame.program, value)))


def _by_inserting(frame: Addresses, call: Call, field: Variable) -> Iterator[Kept]:
    element = element_of(frame.program.types.of_variable(field))
    if call.identifier == "emplace_back" and element.record:
        yield from kept_by_new(frame, call, element)
    # The others say where to insert, or give a range to copy.
    for value in call.arguments[-1:] if len(call.arguments) < 3 else ():
        if value.kind != "initializer_list":
            if not (isinstance(value, Call) and value.identifier in ("end", "cend")):
                yield from _by_storing(frame, call, field, value)
        elif element.record:
            yield from kept_by_new(frame, value, element)
        else:
            for part in value.children:
                yield from _by_storing(frame, call, field, part)


def _by_initialiser(frame: Addresses, initialiser: Node) -> Iterator[Kept]:
    file, given = frame.program, arguments_of(initialiser)
    owner = file.names.class_of(frame.function)
    named = file.names.own_members(owner, initialiser.children[0].text) if owner else []
    field = next((entity for entity in named if isinstance(entity, Variable)), None)
    if field and given and (place := _bound_to(frame, field, given[0])):
        yield _kept(place, initialiser, given[0], field)
        return
    yield from kept_by_new(frame, initialiser)
    if field and len(given) == 1:
        made = _without_holder(frame, unwrapped(given[0]))
        own = pointee(file.types.of_variable(field), file.facts)
        if (found := file.types.constructed(made)) and own.name in (
            t.name for t in found.lineage()
        ):
            yield from kept_by_new(frame, made)


def _is_on(frame: Addresses, holder: Node | None, nurse: int) -> bool:
    place = frame.instance if holder is None else frame.either(holder)
    return place is not None and place.position == nurse


def _field_of(frame: Addresses, target: Node, nurse: int) -> Variable | None:
    while (target := unwrapped(target)).kind == "subscript_expression":
        target = target.children[0]
    is_access = target.kind == "field_expression"
    field = frame.program.types.variable(target) if is_access or is_name(target) else None
    if field is None or not is_member(field):
        return None
    return field if _is_on(frame, target.children[0] if is_access else None, nurse) else None


def _bound_to(frame: Addresses, field: Variable, value: Node) -> Place | None:
    declared = frame.program.types.of_variable(field)
    if is_view(frame.program, field) or is_iterator(field):
        return frame.either(value)
    if isinstance(closure := only_value(frame.program, value), Function):
        is_erased = frame.program.once(Erasure).may_hold(declared)
        return next((place for _, place in frame.captured_by(closure) if is_erased), None)
    if pointers_in(frame.program, declared) and not declared.is_indirect:
        return frame.listed_in(value)
    if is_shared_pointer(declared) and not declared.is_indirect:
        return frame.share_of(value)
    if declared.form is Form.REFERENCE or declared.name == "std::reference_wrapper":
        return frame.lies_in(value)
    return frame.points_into(value) if declared.form is Form.POINTER else None


def _holds(field: Type, what: Form | str) -> bool:
    """Itself, or as the elements of a container that is out of sight."""
    if what in (field.form, field.name):
        return True
    return not field.record and any(_holds(inner, what) for inner in field.arguments)


def _kept(place: Place, site: Node, value: Node, field: Variable) -> Kept:
    held = "owns only its C++ part" if place.is_share else "does not own it"
    return Kept(
        place, (Step(site, f"keeps the address of `{object_of(value)}`"), Step(field, held))
    )


def _passed_on(invocation: Node, found: Iterator[Kept]) -> Iterator[Kept]:
    return (
        kept._replace(trail=(Step(head(invocation), "passes it on"), *kept.trail)) for kept in found
    )
