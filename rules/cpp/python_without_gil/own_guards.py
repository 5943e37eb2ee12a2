"""Functions that take the GIL themselves, and so may be entered without it."""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import listed
from lintlife.cpp.domains.gil import ENSURE
from lintlife.cpp.domains.guards import Change
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph, values
from lintlife.cpp.paths.call_graph import Reached
from lintlife.cpp.syntax.constructs import Function
from lintlife.cpp.syntax.nodes import Node

from .uses import Use, Uses


def acquisitions(file: CppFile) -> dict[Function, Node]:
    """The first of each function that never gives the GIL up, and starts no interpreter."""
    found = {}
    for function in file.functions:
        taken: list[Node] = [call for call in function.calls if call.identifier == ENSURE]
        for local in function.locals:
            if file.gil.guards.of_variable(local) is Change.TAKES:
                if not any(values.uses(file, local)):  # a guard, and nothing more
                    taken.append(local)
        if taken and not file.gil.may_release(function) and not _starts_python(file, function):
            found[function] = min(taken, key=lambda node: node.start)
    return found


def _starts_python(file: CppFile, function: Function) -> bool:
    starters = file.facts.interpreter_starters
    return any(listed(call.identifier, starters) for call in function.calls) or any(
        local.type and "interpreter" in local.type.last_name.text for local in function.locals
    )


def outside_guard(
    file: CppFile, uses: Uses, function: Function, taken: Node
) -> Iterator[tuple[Use, Harm]]:
    """What it does before it takes the GIL, or after it has given it back."""
    if use := uses.first(function) or _member_left(file, uses, function):
        step = Step(taken, "takes the GIL, so the caller may not hold it", Basis.GUESSED)
        yield use, Harm.unseen("its caller may hold the GIL, and the guard be a precaution", step)


def _member_left(file: CppFile, uses: Uses, function: Function) -> Use | None:
    """Members are destroyed after a destructor's body, and so after its guard."""
    record = file.names.class_of(function) if function.identifier.startswith("~") else None
    if record is None or file.gil.guards.of_type(file.types.of_record(record)):
        return None
    codes = (code for code, _ in call_graph.bodies(file, function, 1))
    named = {word.text for code in codes for word in code.find("identifier", "field_identifier")}
    for member in record.members:
        if not member.is_static and member.identifier not in named:
            if uses.objects.is_handle(file.types.of_variable(member)):
                action = f"drops the member `{member.identifier}` after the destructor's body,"
                return Use(Reached(function.name), action)
    return None
