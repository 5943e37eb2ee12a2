"""Which C++ function a name reaches. Only the files that hold the name are read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.bridge.flow import Flow, Touch
from lintlife.core.language import Language
from lintlife.cpp.domains.bindings import Binding, bindings, bound_class, implementations
from lintlife.cpp.types.scope import Scope
from lintlife.project.questions import Project, derived
from lintlife.python.index.native import ExportName

_EXPORTED = re.compile(rb'(?:def\w*\s*\(|\{)\s*"([\w.]+)"\s*[,)]')
_MOST_FILES = 12


class Export(NamedTuple):
    scope: Scope
    binding: Binding

    @property
    def is_readable(self) -> bool:
        return bool(implementations(*self))

    @property
    def keywords(self) -> dict[int, str]:
        """From `arg("name")` and `"name"_a`."""
        named = (
            re.match(r'[\w:]*arg\w*\s*\(\s*"(\w+)"|"(\w+)"_a', e.text) for e in self.binding.extras
        )
        return dict(enumerate(match[1] or match[2] for match in named if match))

    def touches(self) -> list[Touch]:
        scope, binding = self
        is_method = bound_class(scope, binding) is not None
        found = []
        for function in implementations(scope, binding):
            # The C API passes the module first, and a method's lambda gets the instance.
            skipped = binding.style == "table" or (
                is_method and not function.owner and binding.name != ""
            )
            names = [parameter.identifier for parameter in function.parameters][skipped:]
            found += Flow(scope).touches(
                function, {name: index for index, name in enumerate(names)}
            )
        return found

    def is_named(self, wanted: ExportName) -> bool:
        is_registry = self.binding.style == "registry"
        return self.binding.name == wanted.name and is_registry == (not wanted.modules)


def exports_of(project: Project, path: str) -> list[Export]:
    scope = Scope(project, path)
    return [Export(scope, binding) for binding in bindings(scope, scope.source)]


def find_exports(project: Project, wanted: ExportName) -> Iterator[Export]:
    homes = module_files(project, wanted.modules) if wanted.modules else []
    if wanted.modules and not homes:
        return
    paths = project.mentioning(Language.CPP, f'"{wanted.name}"')
    paths = tuple(path for path in paths if path in homes) or tuple(
        path
        for path in paths
        if not wanted.modules or path not in extension_modules(project).values()
    )
    for path in paths[:_MOST_FILES]:
        yield from (export for export in exports_of(project, path) if export.is_named(wanted))


def module_files(project: Project, modules: tuple[str, ...]) -> list[str]:
    """The files that define one of these extension modules. A macro may stand for any name."""
    defined = extension_modules(project)
    named = [defined[name] for name in modules if name in defined]
    is_private = any(name.startswith("_") for name in modules)
    return named or [path for name, path in defined.items() if name.isupper() and is_private]


@derived
def extension_modules(project: Project) -> dict[str, str]:
    macros = "|".join(map(re.escape, project.facts.module_macros))
    definition = re.compile(rf"(?:(?:{macros})\s*\(\s*|PyInit_)(\w+)".encode())
    needles = [name.encode() for name in (*project.facts.module_macros, "PyInit_")]
    found: dict[str, str] = {}
    for path, _ in project.own_code(Language.CPP):
        if any(needle in project.searchable(path) for needle in needles):
            found |= {name.decode(): path for name in definition.findall(project.searchable(path))}
    return found


@derived
def exported_names(project: Project) -> list[str]:
    """Every string that may name an export, for the screen."""
    own = "|".join(map(re.escape, project.facts.registries + project.facts.registry_macros))
    registered = re.compile(rf'(?:{own})\s*\(\s*"([\w.]+)"'.encode())
    texts = (project.searchable(path) for path, _ in project.own_code(Language.CPP))
    names = {
        name
        for text in texts
        for pattern in (_EXPORTED, registered)
        for name in pattern.findall(text)
    }
    return sorted(name.decode() for name in names)
