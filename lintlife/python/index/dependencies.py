"""The installed packages that a project imports, when it asks for them to be followed."""

import os
import sys
from collections.abc import Iterable

from lintlife.core.language import Language
from lintlife.project.files import is_within
from lintlife.project.installed import locate, search_path
from lintlife.project.questions import Project


class Dependencies:
    def __init__(self, followed: dict[str, str], checked: list[str]) -> None:
        self._packages = followed
        self._checked = checked

    def name_of(self, path: str) -> str:
        """The import name of the followed package that holds a file."""
        return next(name for name, top in self._packages.items() if is_within(path, top))

    def find(self, dotted: str) -> tuple[str, list[str]] | None:
        """The stem of the package that a name starts with, and the rest of the name."""
        parts = dotted.split(".")
        for length in range(1, len(parts) + 1):
            if path := self._packages.get(".".join(parts[:length])):
                return path.removesuffix(".py"), parts[length:]
        return None

    def is_followed(self, path: str) -> bool:
        return _holder(path, self._packages.values()) is not None

    def are_used_by(self, path: str) -> bool:
        """Any of the project's files may get a package's object from another."""
        return bool(self._packages) and not self.is_followed(path)

    def package_of(self, path: str) -> str | None:
        """The followed package, or the one named by `--package`, that holds a file."""
        return _holder(path, (*self._checked, *self._packages.values()))


def _holder(path: str, packages: Iterable[str]) -> str | None:
    return next((package for package in packages if is_within(path, package)), None)


def installed_among(project: Project, imported: set[str]) -> dict[str, str]:
    """Paths by import name. The project's own code wins over an installed copy of it."""
    own = project.tree.own_files[Language.PYTHON]
    folders = search_path(project.root, project.settings.folder) if imported else []
    found = {}
    for parts in sorted(name.split(".") for name in imported):
        for length in range(1, len(parts) + 1) if parts[0] not in sys.stdlib_module_names else ():
            paths = locate(name := ".".join(parts[:length]), folders)
            if packages := [path for path in paths if not _is_namespace(project, path)]:
                found[name] = packages[0]
            if packages or not paths:
                break
    return {name: path for name, path in found.items() if not _is_provided(name, own)}


def _is_namespace(project: Project, path: str) -> bool:
    """A folder that only groups packages."""
    files = project.tree.listing(path).files
    return os.path.isdir(path) and not any(name.endswith(".py") for name in files)


def _is_provided(dotted: str, own: list[str]) -> bool:
    tail = os.sep + dotted.replace(".", os.sep)
    endings = tail + ".py", os.path.join(tail, "__init__.py")
    stems = (path.removesuffix(end) for path in own for end in endings if path.endswith(end))
    return any(not os.path.isfile(os.path.join(above, "__init__.py")) for above in stems)
