"""Which C++ function a name reaches. Only the files that hold the name are parsed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.language import Language
from lintlife.cpp.domains.bindings import Binding, bindings, bound_class, implementations
from lintlife.cpp.domains.storage.contents import Search
from lintlife.cpp.domains.storage.stores import Stores
from lintlife.cpp.syntax.constructs import Function
from lintlife.cpp.syntax.directives import TOKEN, WORD, Scanned, literals, occurrences
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.program import Program
from lintlife.project.questions import Project, derived
from lintlife.python.index.native import ExportName

CALL_DEPTH = 4  # of calls that are given no Python object
_ENTRY_POINT = "PyInit_"


class Export(NamedTuple):
    program: Program
    binding: Binding

    @property
    def functions(self) -> list[Function]:
        return self.program.calls.defined(implementations(*self))

    @property
    def keywords(self) -> dict[int, str]:
        """From `arg("name")` and `"name"_a`."""
        return dict(enumerate(filter(None, map(_keyword, self.binding.extras))))

    def frames(self, depth: int) -> Iterator[Stores]:
        program, binding = self
        for function in self.functions:
            # The C API passes the module first, and a method's lambda gets the instance.
            is_free = binding.name != "" and program.names.class_of(function) is None
            skipped = binding.style == "table" or (is_free and bound_class(*self) is not None)
            names = [parameter.identifier for parameter in function.parameters][skipped:]
            yield Stores(program, function, Search({n: i for i, n in enumerate(names)}, depth))

    def is_named(self, wanted: ExportName) -> bool:
        is_registry = self.binding.style == "registry"
        return self.binding.name == wanted.name and is_registry == (not wanted.modules)


def _keyword(extra: Node) -> str | None:
    literal = next(extra.find("string_literal"), None)
    outer = literal and literal.parent
    if outer and outer.kind == "argument_list" and (call := outer.parent):
        return (
            literal.string
            if literal and call.children[0].last_name.text.startswith("arg")
            else None
        )
    return literal.string if literal and outer and outer.kind == "user_defined_literal" else None


def exports_of(program: Program) -> list[Export]:
    return [Export(program, binding) for binding in bindings(program)]


def find_exports(project: Project, wanted: ExportName) -> Iterator[Export]:
    for path in files_naming(project, wanted.name, *wanted.modules):
        yield from (e for e in exports_of(Program(project, path)) if e.is_named(wanted))


@derived
def files_naming(project: Project, name: str, *modules: str) -> tuple[str, ...]:
    """Those that may bind it."""
    homes = module_files(project, modules) if modules else []
    if modules and not homes:
        return ()
    quoted = f'"{name}"'
    paths = [
        p for p in project.mentioning(Language.CPP, quoted) if quoted in literals(project.code(p))
    ]
    others = extension_modules(project).values() if modules else ()
    return tuple([p for p in paths if p in homes] or [p for p in paths if p not in others])


def module_files(project: Project, modules: tuple[str, ...]) -> list[str]:
    """The files that define one of these extension modules. A macro may stand for any name."""
    defined = extension_modules(project)
    named = [defined[name] for name in modules if name in defined]
    is_private = any(name.startswith("_") for name in modules)
    return named or [path for name, path in defined.items() if name.isupper() and is_private]


@derived
def extension_modules(project: Project) -> dict[str, str]:
    """In any #if branch, and by their names as written."""
    macros, found = project.facts.module_macros, {}
    for path in _module_candidates(project):
        code = Scanned(project.code(path)).masked
        for at in (at for macro in macros for at in occurrences(macro, code)):
            tokens = (match["token"] for match in TOKEN.finditer(code, at))
            if [next(tokens), next(tokens, "")][1] == "(":
                found[next(tokens, "")] = path
        words = (word for word in WORD.findall(code) if word.startswith(_ENTRY_POINT))
        found |= {word.removeprefix(_ENTRY_POINT): path for word in words}
    return found


@derived
def _module_candidates(project: Project) -> tuple[str, ...]:
    words = [word.encode() for word in (*project.facts.module_macros, _ENTRY_POINT)]

    def search(paths: list[str]) -> Iterator[str]:
        return (path for path in paths if any(map(project.searchable(path).__contains__, words)))

    return project.searched(Language.CPP, search, project.earlier(_module_candidates))
