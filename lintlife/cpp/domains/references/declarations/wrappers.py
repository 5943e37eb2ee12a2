"""What the methods of a class that owns one reference do with it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from lintlife.core.signatures import Role, Signature
from lintlife.cpp.domains.handles import releases_of
from lintlife.cpp.syntax.constructs import Function, Record
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.types.program import Program


class Action(Enum):
    """What a method does with the reference."""

    TAKES = auto()  # keeps its argument, without an increment
    SHARES = auto()  # keeps it with one
    LENDS = auto()
    YIELDS = auto()  # returns it, and no longer owns it
    READS = auto()


@dataclass(frozen=True)
class Wrapper:
    """A constructor's name is "". What is not listed cannot be followed."""

    actions: dict[tuple[str, int], Action | None] = field(default_factory=dict)  # by name and arity
    owns: bool = True


LIBRARY_OWNER = Wrapper({("release", 0): Action.YIELDS})
LIBRARY_HANDLE = Wrapper({("", 1): Action.LENDS, ("operator=", 1): Action.LENDS}, owns=False)

Signatures = Callable[[str], Signature | None]


def infer_wrapper(program: Program, record: Record, signature: Signatures) -> Wrapper | None:
    pointers = [member.identifier for member in record.members if member.pointers == 1]
    if len(record.members) != 1 or not pointers or not any(releases_of(program, record)):
        return None
    methods = program.calls.defined(program.calls.all_methods(record))
    actions: dict[tuple[str, int], Action | None] = {}
    for method in methods:
        name = "" if method.identifier == record.identifier else method.identifier
        if all(parameter.pointers == 1 for parameter in method.parameters):
            key, action = (name, len(method.parameters)), _action(method, pointers[0], signature)
            actions[key] = action if actions.get(key, action) is action else None
    return Wrapper(actions)


def _roles(method: Function, signature: Signatures) -> set[Role]:
    known = filter(None, (signature(call.identifier) for call in method.calls))
    return {role for found in known for role in found.roles}


def _action(method: Function, member: str, signature: Signatures) -> Action | None:
    if any(signature(call.identifier) is None for call in method.calls):
        return None
    roles = _roles(method, signature)
    targets = [node.field("left") for node in method.find("assignment_expression")]
    is_written = any(target and target.last_name.text == member for target in targets)
    if len(method.parameters) == 1:
        is_stored = is_written or Role.REPLACES in roles or method.child("field_initializer_list")
        retaining = (
            c for c in method.calls if (s := signature(c.identifier)) and Role.RETAINS in s.roles
        )
        retained = {word for call in retaining for word in WORD.findall(call.text)}
        is_shared = not retained.isdisjoint((member, method.parameters[0].identifier))
        return (Action.SHARES if is_shared else Action.TAKES) if is_stored else None
    if method.parameters or roles - {Role.BORROWS}:
        return None
    if method.result_pointers == 1:
        results = [statement.child() for statement in method.find("return_statement")]
        is_member = all(result and result.bare.last_name.text == member for result in results)
        return Action.YIELDS if is_written else Action.LENDS if is_member else None
    return None if is_written else Action.READS
