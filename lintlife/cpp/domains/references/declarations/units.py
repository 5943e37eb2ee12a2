"""One file in one configuration: what it defines, and whom its functions serve."""

from functools import cached_property

from lintlife.core.names import listed
from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.declarations.fields import (
    ANY_STRUCT,
    struct_of,
    variable_named,
)
from lintlife.cpp.domains.references.declarations.library import library_for
from lintlife.cpp.domains.references.declarations.slots import Slot, slots_in
from lintlife.cpp.setup.parse_setup import is_c, setup_of
from lintlife.cpp.syntax.constructs import Function, Record
from lintlife.cpp.syntax.directives import masked, words_of_code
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
            tree.path.endswith(".h") and not any(map(self._has_in_code, ("::", "class")))
        )
        qualified = (
            name for entry in (*facts.signatures, *facts.handle_types) for name in entry.split()
        )
        spoken = {name.partition("::")[0] for name in qualified if "::" in name} & tree.words
        spoken = set(filter(self._has_in_code, spoken))
        self.library = library_for(
            facts, frozenset((*spoken, *included_libraries(project, tree.path)))
        )

    @cached_property
    def _code(self) -> str:
        return masked(self.tree.prepared.text)

    def _has_in_code(self, token: str) -> bool:
        """As opposed to in a string, such as a binding's documentation."""
        if token not in self.tree.prepared.text:
            return False
        return token in (words_of_code(self._code) if token.isidentifier() else self._code)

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
    def _released(self) -> dict[str, set[str]]:
        """The fields and globals that are released somewhere, each with its structs."""
        known = ((word, self.library.signature(word)) for word in self.tree.words if "Py" in word)
        words = [word for word, signature in known if signature and _RELEASING & {*signature.roles}]
        found: dict[str, set[str]] = {}
        for given in (c.arguments[0].bare for c in self.tree.calls_to(*words) if c.arguments):
            variable = variable_named(given)
            if variable is None or variable.is_static:
                found.setdefault(given.last_name.text, set()).add(struct_of(given))
        return found

    def is_owning(self, name: str, struct: str) -> bool:
        structs = self._released.get(name, set())
        return bool(structs if struct == ANY_STRUCT else structs & {struct, ANY_STRUCT})

    def is_set_up(self, function: Function) -> bool:
        slots = self.slots.get(function.identifier, ())
        is_exec = any(slot.name in ("mod_exec", "mod_create") for slot in slots)
        return is_exec or listed(function.identifier, self.facts.set_up_functions)
