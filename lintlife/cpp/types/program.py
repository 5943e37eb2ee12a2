"""A file among its headers: all that says what its names mean."""

from functools import cached_property

from lintlife.cpp.setup.parse_setup import context_of
from lintlife.cpp.syntax.parsed import tree_of
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.compiler import Compiler
from lintlife.cpp.types.inference import Types
from lintlife.cpp.types.lookup import Lookup
from lintlife.cpp.types.unit import Unit
from lintlife.cpp.types.visible import Visible
from lintlife.project.questions import Project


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

    @cached_property
    def unit(self) -> Unit:
        return Unit(self.project, self.tree.path)

    @cached_property
    def uses_interpreter(self) -> bool:
        """Through the C API or a binding library, rather than through an FFI of its own."""
        folders = tuple(name.replace("::", "/") for name in self.facts.binding_namespaces)
        return any(s.startswith(folders) or s.endswith("Python.h") for s in self.setup.spellings)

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
