"""The files whose bindings can lead to a static, by the names that they use."""

from functools import cached_property

from lintlife.core.language import HEADER_SUFFIXES, suffix_of
from lintlife.cpp.domains.bindings import DEFINERS
from lintlife.cpp.paths.values import uses
from lintlife.cpp.syntax.constructs import Function, Variable, function_around
from lintlife.cpp.types.program import Program

CAPSULE_WORDS = ("capsule", "PyCapsule_New")


class Reach:
    def __init__(self, program: Program, static: Variable) -> None:
        self._asking = program
        self._static = static

    @cached_property
    def _program(self) -> Program:
        """That of the static's own file."""
        asking, static = self._asking, self._static
        if asking.is_here(static):
            return asking
        return Program(asking.project, static.prepared.path, asking.files.tree_at(static))

    @cached_property
    def _users(self) -> list[Function]:
        """The file's named functions that use the static, or call one that does."""
        places, functions = list(uses(self._program, self._static)), self._program.tree.functions
        found = [f for f in functions if any(use in f for use in places)]
        for user in found:
            callers = (f for f in functions if f not in found and user.identifier in f.text)
            found += [f for f in callers if any(c.identifier == user.identifier for c in f.calls)]
        return found

    @cached_property
    def names(self) -> list[str]:
        """The words by which other files can reach it."""
        static = self._static
        is_header = suffix_of(self._program.tree.path) in HEADER_SUFFIXES
        visible = (f for f in self._users if f.owner or is_header or not f.is_static)
        names = [f.owner or f.identifier for f in visible]
        if not function_around(static) and (is_header or static.owner or not static.is_static):
            names.append(static.identifier)
        return list(filter(str.isidentifier, dict.fromkeys(names)))

    @cached_property
    def binding_files(self) -> list[str]:
        files, facts = self._program.files, self._program.facts
        naming = dict.fromkeys(path for name in self.names for path in files.anywhere(name))
        marks = (*DEFINERS, "METH_*", *facts.registries, *facts.registry_macros, *CAPSULE_WORDS)
        return [path for path in naming if files.has_word(path, marks)]
