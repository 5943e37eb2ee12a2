"""Functions that native code runs at a time, or on a thread, of its own choosing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import last_part, listed, words_in
from lintlife.cpp.domains.values import carriers, is_local, only_value, target_of
from lintlife.cpp.syntax.constructs import Call, Function, Record
from lintlife.cpp.syntax.expressions import calls_in, consumer, object_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.spelling import whole_name

Role = Literal["deleter", "capsule destructor", "release callback", "thread"]

_RELEASE_WORDS = {
    *("deleter", "release", "free", "destroy", "destructor", "dtor"),
    *("cleanup", "dispose", "finalize", "finalizer", "delete"),
}
_SLOTS_THAT_PYTHON_CALLS = ("tp_", "m_", "bf_")
_FORWARDING_METHODS = ("emplace_back", "emplace", "reset")


class Callback(NamedTuple):
    function: Function
    role: Role
    site: Node  # where it is handed over
    basis: Basis = Basis.SEEN
    harm: Harm = Harm.shown()

    def step(self, label: str) -> Step:
        return Step(self.site, label, self.basis)


def callbacks(program: Program) -> Iterator[Callback]:
    """Those that the file both defines and hands over, and its deleter classes."""
    tree = program.tree
    for function, value in _as_values(program):
        for carrier in carriers(program, value):
            if found := _given(program, function, carrier) or _assigned(program, function, carrier):
                yield found
    for record in tree.records:
        for function in _call_operators(record):
            if len(function.parameters) == 1 and function.parameters[0].is_indirect:
                yield from _as_deleter_class(program, record, function)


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
    names = [
        f.parameters[index].identifier
        for f in program.calls.signatures(taker)
        if index < len(f.parameters)
    ]
    is_opaque = not program.calls.definitions(taker) and any(
        p.type and p.type.text == "void" for p in function.parameters
    )
    return _release(function, site, is_opaque or any(words_in(n) & _RELEASE_WORDS for n in names))


def _completed(name: str, known: tuple[str, ...]) -> str:
    """An unknown macro may have opened the namespace."""
    return next((full for full in known if last_part(full) == name), name)


def _before(taker: Node, value: Node) -> list[Node]:
    return [a for a in taker.arguments if a.stop <= value.start] if isinstance(taker, Call) else []


def _assigned(program: Program, function: Function, value: Node) -> Callback | None:
    target = target_of(value)
    if target is None or target.kind != "field_expression":
        return None
    field = target.last_name.text
    is_named = bool(words_in(field) & _RELEASE_WORDS)
    if field.startswith(_SLOTS_THAT_PYTHON_CALLS) or not (
        is_named or _looks_like_a_release(program, function)
    ):
        return None
    # One that answers is an operation, such as deleting a file, which a caller waits for.
    return _release(function, target, is_named and not returned(function))


def _release(function: Function, site: Node, is_likely: bool) -> Callback:
    unseen = Harm.unseen("nothing shows when, or on which thread, the callback runs")
    return Callback(
        function, "release callback", site, Basis.GUESSED, Harm.shown() if is_likely else unseen
    )


def _looks_like_a_release(program: Program, function: Function) -> bool:
    """It takes a pointer, returns nothing, and frees something that it was given."""
    if returned(function) or not any(parameter.pointers for parameter in function.parameters):
        return False
    facts, calls = program.facts, calls_in(function)
    freed = [deletion.children[-1] for deletion in function.find("delete_expression")]
    freed += [
        a for c in calls if listed(c.identifier, facts.reference_releasers) for a in c.arguments[:1]
    ]
    restarts = any(listed(call.identifier, facts.interpreter_starters) for call in calls)
    return restarts or any(_is_given(program, function, subject) for subject in freed)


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
    if words_in(record.identifier) & _RELEASE_WORDS:
        yield Callback(function, "deleter", site, Basis.GUESSED)
    elif _looks_like_a_release(program, function):
        unseen = Harm.unseen("nothing here uses the class as a deleter")
        yield Callback(function, "deleter", site, Basis.GUESSED, unseen)
