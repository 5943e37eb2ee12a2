"""Functions that native code runs at a time, or on a thread, of its own choosing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import last_part, listed
from lintlife.cpp.paths.values import carriers, is_local, named_variable, only_value, target_of
from lintlife.cpp.syntax.constructs import Call, Function, Record, function_around
from lintlife.cpp.syntax.expressions import calls_in, consumer, object_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, pointee
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.spelling import whole_name

Role = Literal["deleter", "capsule destructor", "release callback", "exit handler", "thread"]

_SLOTS_THAT_PYTHON_CALLS = ("tp_", "m_", "bf_")
_DECLARATIONS = ("declaration", "function_definition")
_FORWARDING_METHODS = ("emplace_back", "emplace", "reset")


class Callback(NamedTuple):
    function: Function
    role: Role
    site: Node  # where it is handed over
    basis: Basis = Basis.SEEN
    harm: Harm = Harm.shown()
    is_lent: bool = False  # to a library, which may run it only when it is called itself

    def step(self, label: str) -> Step:
        return Step(self.site, label, self.basis)


def callbacks(program: Program) -> Iterator[Callback]:
    """Those that the file defines and hands over, its exit handlers and its deleter classes."""
    tree = program.tree
    yield from _exit_handlers(program)
    yield from _unloaders(program)
    for function, value in _as_values(program):
        for carrier in carriers(program, value):
            if found := _given(program, function, carrier) or _assigned(program, function, carrier):
                yield found
    for record in tree.records:
        for function in _call_operators(record):
            if len(function.parameters) == 1 and function.parameters[0].is_indirect:
                yield from _as_deleter_class(program, record, function)


def _exit_handlers(program: Program) -> Iterator[Callback]:
    """Defined in any file, and registered directly or by a function that passes its parameter."""
    calls, hooks = program.calls, program.facts.late_exit_hooks
    found = program.tree.calls_to(*dict.fromkeys(map(last_part, hooks)))
    registrations = [
        (c, 0) for c in found if program.names.full_name(c.callee) in hooks and not c.receiver
    ]
    for call, index in registrations:
        for given in call.arguments[index:][:1]:
            for handler in calls.defined(calls.callables(only_value(program, given))):
                yield Callback(handler, "exit handler", call.name, Basis.DECLARED)
            wrapper, passed = function_around(call), named_variable(program, given)
            if wrapper and passed and passed in wrapper.parameters:
                position = wrapper.parameters.index(passed)
                outer = ((c, position) for c in program.tree.calls_to(wrapper.identifier))
                registrations += [each for each in outer if each not in registrations]


def _unloaders(program: Program) -> Iterator[Callback]:
    """Marked `__attribute__((destructor))` or `[[gnu::destructor]]`, also on a prototype."""
    tree = program.tree
    for word in tree.mentions("destructor") if "destructor" in tree.words else ():
        mark = next((n for n in word.ancestors() if n.kind.startswith("attribute")), None)
        around = (n for n in mark.ancestors() if n.kind in _DECLARATIONS) if mark else iter(())
        if declaration := next(around, None):
            heads = declaration.find("function_declarator")
            name = next((head.children[0].last_name.text for head in heads), "")
            for function in program.calls.defined(program.calls.named(name, declaration)):
                yield Callback(function, "exit handler", word, Basis.DECLARED)


def _call_operators(record: Record) -> list[Function]:
    return [method for method in record.methods if method.identifier == "operator()"]


def _as_values(program: Program) -> Iterator[tuple[Function, Node]]:
    tree = program.tree
    yield from ((f, f) for f in tree.all_functions if f.kind == "lambda_expression")
    for word in dict.fromkeys(f.identifier for f in tree.functions if f.identifier.isidentifier()):
        for value in map(whole_name, tree.mentions(word)):
            outer = value.parent
            if outer and outer.kind not in (
                "call_expression",
                "function_declarator",
                "field_expression",
            ):
                for function in program.calls.defined(program.calls.callables(value)):
                    if function.prepared is tree.prepared:
                        yield function, outer if outer.kind == "pointer_expression" else value
    for record in tree.records:
        for function in _call_operators(record) if record.identifier else ():
            yield from ((function, made) for made in tree.calls_to(record.identifier))


def _given(program: Program, function: Function, value: Node) -> Callback | None:
    if (taken := consumer(value)) is None:
        return None
    (taker, index), facts, types = taken, program.facts, program.types
    site = taker.name if isinstance(taker, Call) else taker
    made = types.constructed(taker)
    if isinstance(taker, Call) and taker.receiver and taker.identifier in _FORWARDING_METHODS:
        holder = types.of(taker.receiver)
        made = holder if taker.identifier == "reset" else next(iter(holder.arguments), None)
    name = made.name if made else ""
    if isinstance(taker, Call) and not made and not taker.receiver:
        name = program.names.full_name(taker.callee)
    if made is None or made.form is Form.UNKNOWN:
        name = _completed(name, (*facts.thread_starters, *facts.capsule_constructors))
    if listed(name, facts.thread_starters):
        is_deferred = any(object_of(a).last_name.text == "deferred" for a in _before(taker, value))
        return None if is_deferred else Callback(function, "thread", site)
    if name in facts.late_exit_hooks:
        return None
    if listed(name, facts.capsule_constructors):
        return Callback(function, "capsule destructor", site)
    if listed(name, facts.smart_pointers):
        return Callback(function, "deleter", site) if index == 1 else None
    is_pythons = name.startswith(("std::", "Py", "_Py", *facts.binding_namespaces))
    if is_pythons or (isinstance(taker, Call) and taker.identifier.partition("_")[0] == "def"):
        return None
    around = (value.parent, taker.parent)
    is_in_table = any(node and node.kind == "initializer_list" for node in around)
    if is_in_table or not _looks_like_a_release(program, function):
        return None
    is_opaque = not program.calls.definitions(taker) and _takes_context(function)
    return _release(function, site, is_opaque)._replace(is_lent=True)


def _takes_context(function: Function) -> bool:
    return any(p.pointers and p.type and p.type.text == "void" for p in function.parameters)


def _completed(name: str, known: tuple[str, ...]) -> str:
    """An unknown macro may have opened the namespace."""
    return next((full for full in known if last_part(full) == name), name)


def _before(taker: Node, value: Node) -> list[Node]:
    return [a for a in taker.arguments if a.stop <= value.start] if isinstance(taker, Call) else []


def _assigned(program: Program, function: Function, value: Node) -> Callback | None:
    target = target_of(value)
    if target is None or target.kind != "field_expression":
        return None
    if target.last_name.text.startswith(_SLOTS_THAT_PYTHON_CALLS):
        return None
    if not _looks_like_a_release(program, function):
        return None
    if _takes_its_holder(program, function, target):
        return _release(function, target, is_likely=True)
    return _release(function, target, _takes_context(function))._replace(is_lent=True)


def _takes_its_holder(program: Program, function: Function, field: Node) -> bool:
    """A structure that carries its own deleter goes to other owners, as in DLPack and Arrow."""
    if len(function.parameters) != 1 or _takes_context(function):
        return False
    holder = program.types.object_type(field.children[0])
    taken = pointee(program.types.of_variable(function.parameters[0]), program.facts)
    return holder.name in (taken.name, "")


def _release(function: Function, site: Node, is_likely: bool) -> Callback:
    unseen = Harm.unseen("nothing shows when, or on which thread, the callback runs")
    return Callback(
        function, "release callback", site, Basis.GUESSED, Harm.shown() if is_likely else unseen
    )


def _looks_like_a_release(program: Program, function: Function, depth: int = 2) -> bool:
    """It takes a pointer, returns nothing, and frees something that it was given."""
    if returned(function) or not any(parameter.pointers for parameter in function.parameters):
        return False
    facts, calls = program.facts, calls_in(function)
    freed = [deletion.children[-1] for deletion in function.find("delete_expression")]
    for call in calls:
        is_release = listed(call.identifier, (*facts.reference_releasers, *facts.freeing_calls))
        freed += call.arguments[:1] if is_release else []
    restarts = any(listed(call.identifier, facts.interpreter_starters) for call in calls)
    if restarts or any(_is_given(program, function, subject) for subject in freed):
        return True
    handing = (c for c in calls if any(_is_given(program, function, a) for a in c.arguments))
    helpers = (f for call in handing for f in program.calls.definitions(call)) if depth else ()
    return any(_looks_like_a_release(program, helper, depth - 1) for helper in helpers)


def _is_given(program: Program, function: Function, value: Node) -> bool:
    """Rather than made by the function itself."""
    node = object_of(only_value(program, object_of(value)))
    if holder := node.field("argument"):
        return _is_given(program, function, holder)
    variable = program.types.variable(node)
    return node.kind == "this" or (
        variable is not None and not (is_local(variable) and variable in function)
    )


def _as_deleter_class(program: Program, record: Record, function: Function) -> Iterator[Callback]:
    site = record.field("name") or record
    for word in program.tree.mentions(record.identifier) if record.identifier else ():
        listing = next((n for n in word.ancestors() if n.kind == "template_argument_list"), None)
        if listing and (pointer := listing.parent) and word not in listing.children[0]:
            found = program.types.read(whole_name(pointer))
            if found.form is Form.CLASS and found.is_among(program.facts.smart_pointers):
                yield Callback(function, "deleter", site)
                return
    if _looks_like_a_release(program, function):
        yield Callback(function, "deleter", site, Basis.GUESSED)
