"""What a file has in sight: itself, and all that it imports, directly or not.

Files that import one another have the same in sight, and form one component. Components are found
as files are asked about, by Tarjan's algorithm, so each comes after all that it imports.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lintlife.project.answers import lasting
from lintlife.project.questions import Project, query
from lintlife.python.index.digests import Digests
from lintlife.python.index.imports import Importer


class Component(NamedTuple):
    paths: list[str]
    bit: int
    sight: int  # the bits of all components in sight
    code: str  # a digest of their code


class ImportGraph:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.components: list[Component] = []
        self._by_path: dict[str, Component] = {}

    def explore(self, paths: Iterable[str]) -> None:
        """Layer by layer, so that each layer's digests can be made at once."""
        seen = layer = set(paths) - self._by_path.keys()
        while layer:
            self._project.fetch_digests(sorted(layer))
            imported = {other for path in layer for other in imports_of(self._project, path)}
            layer = imported - seen - self._by_path.keys()
            seen = seen | layer

    def component_of(self, path: str) -> Component:
        if path not in self._by_path:
            with self._project.recording():  # a caller depends on `code_in_sight` instead
                self._search(path)
        return self._by_path[path]

    def _search(self, start: str) -> None:
        lowest: dict[str, int] = {}  # for each open file, the earliest open one that it leads to
        unplaced: list[str] = []
        trail: list[tuple[str, int, Iterator[str]]] = []

        def enter(path: str) -> None:
            lowest[path] = len(unplaced)
            trail.append((path, len(unplaced), iter(imports_of(self._project, path))))
            unplaced.append(path)

        enter(start)
        while trail:
            path, position, imports = trail[-1]
            other = next((other for other in imports if other not in self._by_path), None)
            if other in lowest:
                lowest[path] = min(lowest[path], lowest[other])
            elif other:
                enter(other)
            else:
                trail.pop()
                if lowest[path] == position:
                    self._close(sorted(unplaced[position:]))
                    del unplaced[position:]
                else:
                    lowest[trail[-1][0]] = min(lowest[trail[-1][0]], lowest[path])

    def _close(self, paths: list[str]) -> None:
        project = self._project
        imported = {other for path in paths for other in imports_of(project, path)}
        below = [self._by_path[other] for other in sorted(imported.difference(paths))]
        sight = bit = 1 << len(self.components)
        for other in below:
            sight |= other.sight
        code = [*paths, *map(project.essence, paths), *(other.code for other in below)]
        self.components.append(Component(paths, bit, sight, project.portable_digest(code)))
        self._by_path |= dict.fromkeys(paths, self.components[-1])


@lasting
def imports_of(project: Project, path: str) -> tuple[str, ...]:
    importer, imports = Importer(project), project.service(Digests).of(path).imports
    return tuple(sorted({p for level, name in imports for p in importer.files(path, name, level)}))


@query
def code_in_sight(project: Project, path: str) -> str:
    """Ask this in a derived query that goes by the names which a file has in sight."""
    return project.service(ImportGraph).component_of(path).code
