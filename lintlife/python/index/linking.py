"""Gives each name of a module one spelling in all files, by following the imports.

    from .registry import keep as remember     # `remember` is `/project/registry.py:keep`
    import atexit as hooks                     # `hooks.register` is `atexit.register`

A library's name also stands for each of its parts, and for what the facts say of it.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from lintlife.core.holders import Holder
from lintlife.core.names import listed
from lintlife.project.questions import Project
from lintlife.python.index.digest import HOLDER, SHARED, SWITCH, Digest, Names, Site, Symbol
from lintlife.python.index.digests import Digests
from lintlife.python.index.imports import Importer
from lintlife.python.index.spelling import SHARED_BY_LIBRARIES, THREAD_MAKERS


class Linker:
    """Its caller depends on the code in sight, so nothing here is recorded."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._importer = Importer(project)
        self.digest = cache(project.service(Digests).of)
        self._names: dict[tuple[str, str], Names] = {}
        self._open: set[tuple[str, str]] = set()
        self._of_library = cache(self._library_names)

    def symbols(self, path: str) -> list[Symbol]:
        def linked(names: Iterable[str]) -> Names:
            return tuple({found: 0 for name in names for found in self.names(path, name)})

        def site(callees: Names, places: Names, given: Names, is_statement: bool) -> Site:
            return Site(linked(callees), linked(places), given, is_statement)

        return [
            Symbol(
                tuple(name if name[0] in ".&" else f"{path}:{name}" for name in names),
                linked(gives),
                tuple(site(*fields) for fields in sites),
                title,
                words,
                *map(linked, rest),
            )
            for names, gives, sites, title, words, *rest in self.digest(path).symbols
        ]

    def names(self, path: str, spelled: str) -> Names:
        if spelled[0] in ".&<":
            return (spelled,)
        if (key := (path, spelled)) not in self._names:
            # In a circle of imports, the rest of a name can grow without end.
            if (first := (path, spelled.partition(".")[0])) in self._open:
                return ()
            self._open.add(first)
            self._names[key] = self._look_up(path, self.digest(path), spelled)
            self._open.remove(first)
        return self._names[key]

    def _look_up(self, path: str, digest: Digest, spelled: str) -> Names:
        first, dot, rest = spelled.partition(".")
        found: Names = ()
        for level, dotted in digest.aliases.get(first, ()):
            found += self._imported(path, level, dotted + dot + rest)
        if rest and f" {spelled} " in digest.defined:  # a method, through its class
            return (f"{path}:{spelled}",)
        if f" {first} " in digest.defined:
            attributes = (f".{part}" for part in rest.split(".") if part not in ("", "get", "copy"))
            return (*found, f"{path}:{first}", *attributes)
        for level, dotted in () if found else digest.aliases.get("*", ()):
            found += self._imported(path, level, f"{dotted}.{spelled}")
        return found or (first, *(f".{part}" for part in rest.split(".") if part))

    def _imported(self, importer: str, level: int, dotted: str) -> Names:
        path, rest = self._importer.deepest_file(importer, dotted, level)
        found = self.names(path, rest) if path and rest else ()
        is_foreign = not level and (not path or self._importer.dependencies.is_followed(path))
        return found + self._of_library(dotted) if is_foreign else found

    def _library_names(self, dotted: str) -> Names:
        facts, parts = self._project.facts, dotted.split(".")
        row = facts.holder_table.row_of(dotted)
        is_holder = dotted in THREAD_MAKERS or (row is not None and row.holder is not Holder.CACHE)
        is_shared = dotted.startswith(SHARED_BY_LIBRARIES) or listed(
            dotted, facts.process_wide_objects
        )
        marks = {
            HOLDER: is_holder,
            SHARED: is_shared,
            SWITCH: listed(dotted, facts.process_wide_calls),
        }
        method = ["." + parts[-1]] * (len(parts) > 2)
        return (*parts, *method, *(mark for mark, applies in marks.items() if applies))
