"""What code deletes or destroys by hand, and so owns although its type does not say so."""

from collections.abc import Iterator

from lintlife.cpp.paths.values import is_local, is_member, only_value
from lintlife.cpp.syntax.constructs import Call, Variable
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.expressions import calls_in, object_of, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.program import Program

_ACCESSORS = ("at", "front", "back", "top", "begin", "find")


def destructor_calls(code: Node) -> Iterator[Call]:
    """`p->~T()`, and the standard library's ways to say it."""
    for call in calls_in(code) if "~" in code.text or "destroy" in code.text else ():
        is_standard = call.identifier in ("destroy_at", "destroy_n") or (
            call.identifier == "destroy" and call.qualifier
        )
        if is_standard or destroyed_name(call):
            yield call


def destroyed_name(call: Call) -> str:
    """`T` of `p->~T()` or `p->T::~T()`."""
    after = call.prepared.text[call.receiver.stop : call.callee.stop] if call.receiver else ""
    return "".join(WORD.findall(after.partition("~")[2])[:1])


def subject_of(destruction: Call) -> Node | None:
    """`p` of `p->~T()`, `destroy_at(p)` or `traits::destroy(allocator, p)`."""
    given = destruction.arguments
    is_traits = (
        "allocator" in destruction.qualifier.lower() or "traits" in destruction.qualifier.lower()
    )
    return destruction.receiver or next(iter(given[-1:] if is_traits else given), None)


def deletes_itself(code: Node) -> Node | None:
    """As an object that counts its own references does."""
    return next(
        (d for d in code.find("delete_expression") if unwrapped(d.children[-1]).kind == "this"),
        None,
    )


def deletion_of(program: Program, member: Variable) -> Node | None:
    """Where its class's destructor, or a method which that calls, frees it or its elements."""
    calls = program.calls
    record = program.names.class_of(member) if is_member(member) else None
    destructors = calls.defined([calls.destructor(record)] if record else [])
    own_calls = (call for found in destructors for call in found.calls if call.receiver is None)
    for code in (*destructors, *(f for call in own_calls for f in calls.definitions(call))):
        freed = [(found, found.children[-1]) for found in code.find("delete_expression")]
        freed += [(c, a) for c in code.calls if c.identifier == "free" for a in c.arguments]
        for site, subject in freed:
            if container_of(program, subject) == member:
                return site
    return None


def container_of(program: Program, element: Node) -> Variable | None:
    """The variable that an expression is, or from which it is taken by a loop or a look-up."""
    node = object_of(only_value(program, object_of(element)))
    if isinstance(node, Call):
        is_access = node.identifier in _ACCESSORS and not program.calls.overloads(node)
        return container_of(program, node.receiver) if is_access and node.receiver else None
    variable = program.types.variable(node)
    if variable is None and node.kind == "field_expression" and node.last_name.text == "second":
        return container_of(program, node.children[0])
    if variable and is_local(variable) and (looped := variable.declaration.field("right")):
        return container_of(program, looped) if looped.stop <= node.start else None
    return variable
