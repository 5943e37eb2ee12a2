"""A file among its headers: all that says what its names mean."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, TypeVar

from lintlife.cpp.setup.parse_setup import context_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.parsed import tree_of
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.compiler import Compiler
from lintlife.cpp.types.inference import Types
from lintlife.cpp.types.lookup import Lookup
from lintlife.cpp.types.unit import Unit
from lintlife.cpp.types.visible import Visible
from lintlife.project.questions import Project, derived

T = TypeVar("T")


@derived
def _knows_python(project: Project, path: str) -> bool:
    folders = tuple(name.replace("::", "/") for name in project.facts.binding_namespaces)
    spellings = context_of(project, path).spellings
    return any(s.startswith(folders) or s.endswith("Python.h") for s in spellings)


class Program:
    """`names`, `types` and `calls` read declarations, and also serve nodes of other files.

    `compiler` has the last word on this file's own nodes.
    """

    def __init__(self, project: Project, path: str, tree: Tree | None = None) -> None:
        self.project = project
        self.facts = project.facts
        self.setup = context_of(project, path)
        self.tree = tree or tree_of(project, path)
        self.files = Visible(project, self.tree)
        self.names = Lookup(self.files, self.facts)
        self.types = Types(self.names, self.files, self.facts)
        self.calls = self.types.calls
        self.compiler = Compiler(lambda: self.unit, self.files, self.types, self.facts)
        self._answers: dict[object, Any] = {}

    def once(self, question: Callable[[Self], T]) -> T:
        """One answer, or one instance of a class, for all who ask about this file."""
        if question not in self._answers:
            self._answers[question] = question(self)
        answer: T = self._answers[question]
        return answer

    def is_here(self, node: Node) -> bool:
        return node.prepared is self.tree.prepared

    @cached_property
    def unit(self) -> Unit:
        return Unit(self.project, self.tree.path)

    @cached_property
    def uses_interpreter(self) -> bool:
        """Through the C API or a binding library, rather than through an FFI of its own."""
        return self.knows_python(self.tree.path)

    def knows_python(self, where: Node | str) -> bool:
        """The same, of any file."""
        path = where if isinstance(where, str) else where.prepared.path
        return _knows_python(self.project, path)

    @cached_property
    def binding_library(self) -> str:
        """Its namespace; empty for the plain C API."""
        spellings = self.setup.spellings
        included = [
            name
            for name in self.facts.binding_namespaces
            if any(spelling.startswith(name.replace("::", "/")) for spelling in spellings)
        ]
        named = [name for name in included if name.partition("::")[0] in self.tree.words]
        return next(iter(named or included), "")
