"""One file in one configuration: what it defines, and whom its functions serve."""

from functools import cached_property

from lintlife.core.names import listed
from lintlife.core.signatures import Role
from lintlife.cpp.build.parse_setup import is_c, setup_of
from lintlife.cpp.domains.references.library import library_for
from lintlife.cpp.domains.references.slots import Slot, slots_in
from lintlife.cpp.syntax.constructs import Function, Record
from lintlife.cpp.syntax.tree import Tree
from lintlife.project.questions import Project, derived

_RELEASING = {Role.RELEASES, Role.CLEARS, Role.REPLACES}


@derived
def included_libraries(project: Project, path: str) -> tuple[str, ...]:
    """The first folder of each #include that the file reaches."""
    spellings = setup_of(project, path).spellings
    known = {name.partition("::")[0] for name in project.facts.binding_namespaces}
    return tuple(sorted(known & {spelling.partition("/")[0] for spelling in spellings}))


class Unit:
    def __init__(self, project: Project, tree: Tree) -> None:
        self.tree = tree
        self.facts = facts = project.facts
        self.is_c = is_c(tree.path) or (
            tree.path.endswith(".h")
            and "::" not in tree.prepared.text
            and "class" not in tree.words
        )
        qualified = (
            name for entry in (*facts.signatures, *facts.handle_types) for name in entry.split()
        )
        spoken = {name.partition("::")[0] for name in qualified if "::" in name} & tree.words
        self.library = library_for(
            facts, frozenset((*spoken, *included_libraries(project, tree.path)))
        )

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        named: dict[str, list[Function]] = {}
        for function in self.tree.functions:
            named.setdefault(function.identifier, []).append(function)
        return named

    @cached_property
    def records(self) -> dict[str, Record]:
        return {record.identifier: record for record in self.tree.records}

    @cached_property
    def slots(self) -> dict[str, list[Slot]]:
        """By the name of the function."""
        named: dict[str, list[Slot]] = {}
        for slot in slots_in(self.tree, self.facts):
            named.setdefault(slot.function.text, []).append(slot)
        return named

    @cached_property
    def released(self) -> set[str]:
        """The names of the fields and variables that are released somewhere."""
        known = ((word, self.library.signature(word)) for word in self.tree.words if "Py" in word)
        words = [word for word, signature in known if signature and _RELEASING & {*signature.roles}]
        given = (call.arguments[0].bare for call in self.tree.calls_to(*words) if call.arguments)
        return {argument.last_name.text for argument in given}

    def is_set_up(self, function: Function) -> bool:
        slots = self.slots.get(function.identifier, ())
        is_exec = any(slot.name in ("mod_exec", "mod_create") for slot in slots)
        return is_exec or listed(function.identifier, self.facts.set_up_functions)
