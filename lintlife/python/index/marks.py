"""An estimate of a value is a set of definitions that it may be, and of marks, which are strings.

Beside the marks below, `$name` says that it is or holds that parameter, and `^name` that it is or
lies in it. `&` before a mark says that the mark is of something inside the value. `!module.name`
is something outside the project; with no module, only its name is known.
"""

from collections.abc import Set
from typing import TypeAlias

from lintlife.python.index.definitions import Function, Namespace
from lintlife.python.index.digest import INSIDE, PARAMETER, RECEIVER

Atom: TypeAlias = str | Function | Namespace
Estimate: TypeAlias = Set[Atom]

PART = "^"
OUTSIDE = "!"
ANY_OBJECT = "?"  # stands for the module in the name of a method of an unknown object
SHARED = "^<shared>"  # it is reached through a module's or a class's variable
IN_RECEIVER = PART + RECEIVER[1:]
GIVEN = "^<given>"  # it is a field that some method's argument may have filled
CALLABLE = "$<callable>"  # it is or holds a closure, a partial or a bound method
BOUND = "$<bound>"  # the same, if the parameter that it holds is an instance
UNSEEN = "$<unseen>"  # it is or holds an attribute that the project does not define
OBJECT = "<object>"  # it may be an instance of its classes
PARTIAL = "<partial>"  # some of its functions' arguments are given already


def held(value: Estimate) -> set[Atom]:
    return {atom for atom in value if type(atom) is str and atom[0] == PARAMETER}


def places(value: Estimate) -> set[Atom]:
    return {atom for atom in value if type(atom) is str and atom[0] == PART}


def is_parameter(mark: Atom) -> bool:
    """Whether a mark, of any of the three kinds, means something else to each caller."""
    return type(mark) is str and mark[0] in "$^&" and mark[-1] != ">"


def part_of(value: Estimate) -> set[Atom]:
    """The marks that a field or an element may have."""
    marks: set[Atom] = set()
    for atom in value:
        if type(atom) is str and atom[0] in "^&":
            marks.update((atom, atom.removeprefix(INSIDE)))
    return marks


def holder_of(value: Estimate) -> set[Atom]:
    """The marks of a new object that holds the value."""
    marks: set[Atom] = set()
    for atom in value:
        if type(atom) is str and atom[0] in "$^&":
            marks.add(atom if atom[0] == INSIDE else INSIDE + atom)
            if atom[0] == PARAMETER:
                marks.add(atom)
    return marks


def container_of(value: Estimate) -> set[Atom]:
    """Unlike an object, it stands for the definitions in it."""
    return holder_of(value) | (value - places(value))


def outside_names(value: Estimate) -> list[str]:
    return [atom[1:] for atom in value if type(atom) is str and atom[0] == OUTSIDE]


def shortened(dotted: str) -> str:
    """As an outside name is kept: its first part and its last, so that there are only so many."""
    return f"{dotted.partition('.')[0]}.{dotted.rpartition('.')[2]}"
