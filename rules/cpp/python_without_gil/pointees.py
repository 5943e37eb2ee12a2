"""Python objects behind a smart pointer or in a type-erased place, which replacing that drops."""

from lintlife.bridge.roots import roots
from lintlife.core.evidence import Step, Trail
from lintlife.cpp.domains.erasure import Erasure
from lintlife.cpp.domains.ownership import Owns
from lintlife.cpp.domains.storage.origins import Origin
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_local, uses
from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import pointee

from .objects import Objects


def dropped_with(file: CppFile, objects: Objects, place: Node) -> Trail | None:
    """How an object came to be there, if its owner does not take the GIL to drop it."""
    variable = file.types.variable(place)
    if variable is None or (found := file.types.of(place)).is_indirect:
        return None
    if is_local(variable) and not variable.arguments and next(uses(file, variable), None) == place:
        return None  # it is still empty
    if found.is_among(file.facts.smart_pointers) and objects.is_counted(
        target := pointee(found, file.facts)
    ):
        owned = file.handles.held_by(variable, found)
        if (
            owned
            and owned.what is Owns.REFERENCE
            and not (owned.evidence or _has_deleter(file, variable))
        ):
            members = (part.site for part in file.handles.own_parts(owned) if not part.is_base)
            return tuple(
                Step(member, f"a Python object in `{target.short_name}`")
                for member in members
                if member
            )
    if not file.once(Erasure).may_hold(found) or file.handles.is_counted(found):
        return None
    for origin, trail in _stored(file, variable, place):
        if origin.owner and not objects.looks_after_itself(origin.owner):
            return (*origin.trail, *trail)[::-1]
    return None


def _has_deleter(file: CppFile, pointer: Variable) -> bool:
    """Its own, which may take the GIL."""
    return len(file.types.of_variable(pointer).value.arguments) > 1 or any(
        c.role == "deleter" for c in file.callbacks
    )


def _stored(file: CppFile, variable: Variable, use: Node) -> list[tuple[Origin, Trail]]:
    frames = [root.frame for root in file.once(roots)]
    if is_local(variable):
        return [
            (o, ()) for frame in frames if variable in frame.function for o in frame.contents(use)
        ]
    stores = (s for frame in frames for s in frame.stores() if s.place.innermost == variable)
    return [(origin, store.trail) for store in stores for origin in store.origins]
