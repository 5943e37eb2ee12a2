"""Which file an import names. Nothing is imported."""

import os
import sys

from lintlife.core.errors import CannotCheck
from lintlife.core.language import Language
from lintlife.project.files import ancestors, is_within
from lintlife.project.questions import Project, query
from lintlife.python.index.digests import dependencies_of
from lintlife.python.index.files import SourceFiles
from lintlife.python.syntax.source import SourceFile

_LAYOUTS = ("", "src", "python", "lib")


class Importer:
    """A module is known by its stem: its path without `.py` or `/__init__.py`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.dependencies = dependencies_of(project)
        self._files: dict[str, SourceFile | None] = {}

    def load(self, path: str) -> SourceFile | None:
        if path not in self._files:
            try:
                self._files[path] = self._project.service(SourceFiles).get(path)
            except CannotCheck:
                self._files[path] = None
        return self._files[path]

    def file_of(self, stem: str) -> SourceFile | None:
        """None for a namespace package, or a file that does not parse."""
        path = _source_of(self._project, stem)
        return self.load(path) if path else None

    def exists(self, stem: str) -> bool:
        return _source_of(self._project, stem) is not None or self._project.is_folder(stem)

    def find(self, importer: str, dotted: str, level: int) -> str | None:
        folder, parts = os.path.dirname(importer), dotted.split(".") if dotted else []
        if level:
            stem = os.path.join(ancestors(folder)[:level][-1], *parts)
            return stem if self.exists(stem) else None
        if parts[0] in sys.stdlib_module_names:
            return None
        found = _find_absolute(self._project, folder, dotted)
        # What lies beside an installed package is another one, and no part of it.
        package = self.dependencies.package_of(importer)
        return None if found and package and not _is_kin(found, package, parts) else found

    def files(self, importer: str, dotted: str, level: int) -> list[str]:
        """Those that an import runs: the module's own, and that of each package on the way."""
        parts = [part for part in dotted.split(".") if part]
        names = [".".join(parts[:length]) for length in range(not level, len(parts) + 1)]
        stems = [self.find(importer, name, level) for name in names]
        if not level and (installed := self.dependencies.find(dotted)):
            package, rest = installed
            stems += (os.path.join(package, *rest[:length]) for length in range(len(rest) + 1))
        return [path for stem in stems if stem and (path := _source_of(self._project, stem))]

    def deepest_file(self, importer: str, dotted: str, level: int) -> tuple[str | None, str]:
        """The file of the longest start of a name that is a module, and the rest of the name."""
        parts = [part for part in dotted.split(".") if part]
        stem, rest = self.find(importer, "" if level else parts[0], level), parts[not level :]
        if not (stem or level) and (installed := self.dependencies.find(dotted)):
            stem, rest = installed
        # A package may give the name of one of its modules to a function, so the last part stays.
        while stem and rest[1:] and self.exists(os.path.join(stem, rest[0])):
            stem, rest = os.path.join(stem, rest[0]), rest[1:]
        return stem and _source_of(self._project, stem), ".".join(rest)

    def dotted_name(self, stem: str) -> str:
        parts = [os.path.basename(stem)]
        for folder in ancestors(os.path.dirname(stem)):
            if not is_package(self._project, folder):
                break
            parts.append(os.path.basename(folder))
        return ".".join(reversed(parts))


def stem_of(path: str) -> str:
    folder, name = os.path.split(os.path.splitext(path)[0])
    return folder if name == "__init__" else os.path.join(folder, name)


def _is_kin(stem: str, package: str, parts: list[str]) -> bool:
    top = ancestors(stem)[len(parts) - 1]
    return is_within(stem_of(package) if package.endswith(".py") else package, top)


def is_package(project: Project, folder: str) -> bool:
    return project.is_file(os.path.join(folder, "__init__.py"))


@query
def _source_of(project: Project, stem: str) -> str | None:
    return next(filter(project.is_file, (os.path.join(stem, "__init__.py"), stem + ".py")), None)


@query
def _find_absolute(project: Project, folder: str, dotted: str) -> str | None:
    """The nearest search root wins, so that each of several copies imports from itself."""
    top, *rest = parts = dotted.split(".")
    stems = [os.path.join(stem, *rest) for stem in _near_stems(project, folder, top)]
    if found := next((stem for stem in stems if _source_of(project, stem)), None):
        return found
    elsewhere = [os.path.join(root, *parts) for root in _package_roots(project, top)]
    found = next((stem for stem in elsewhere if _source_of(project, stem)), None)
    return found or next((stem for stem in stems if _is_namespace(project, stem)), None)


@query
def _near_stems(project: Project, folder: str, top: str) -> list[str]:
    """Where a top-level name exists, in the search roots at and above a folder."""
    above, own = os.path.dirname(folder), []
    if not is_package(project, folder):
        stems = (os.path.join(folder, layout, top) for layout in _LAYOUTS)
        own = [stem for stem in stems if project.is_folder(stem) or project.is_file(stem + ".py")]
    # The project root may lie inside a package. What lies beside that is no part of the project.
    is_inside = is_package(project, folder) and top in folder.split(os.sep)
    is_last = above == folder or (folder == project.root and not is_inside)
    return own if is_last else own + _near_stems(project, above, top)


def _is_namespace(project: Project, stem: str) -> bool:
    files = project.tree.own_files[Language.PYTHON] if project.is_folder(stem) else []
    return any(is_within(path, stem) for path in files)


@query
def _package_roots(project: Project, top: str) -> list[str]:
    """The folders, anywhere in a repository of several distributions, that hold a package."""
    marker = os.sep + top + os.sep
    files = project.tree.own_files[Language.PYTHON]
    roots = {path.rpartition(marker)[0] for path in files if marker in path[len(project.root) :]}
    return sorted(
        root
        for root in roots
        if not is_package(project, root)
        and (os.path.basename(root) in _LAYOUTS or is_package(project, os.path.join(root, top)))
    )
