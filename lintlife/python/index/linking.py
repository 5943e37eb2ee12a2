"""Gives each name of a module one spelling in all files, by following the imports.

    from .registry import keep as remember     # `remember` is `/project/registry.py:keep`
    import atexit as hooks                     # `hooks.register` is `atexit.register`

A library's name also stands for each of its parts, and for what the facts say of it. An attribute
that the file itself defines gets a second name, which means that one alone: `/project/bus.py#.on`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from itertools import chain

from lintlife.core.holders import Holder
from lintlife.core.names import listed
from lintlife.project.questions import Project
from lintlife.python.index.digest import (
    FINALIZER,
    HOLDER,
    SHARED,
    SWITCH,
    Digest,
    Names,
    Site,
    Symbol,
)
from lintlife.python.index.digests import Digests
from lintlife.python.index.imports import Importer
from lintlife.python.index.spelling import SHARED_BY_LIBRARIES, THREAD_MAKERS


def _as_written(spelled: str) -> Names:
    first, *attributes = spelled.split(".")
    return (first, *(f".{part}" for part in attributes if part))


class Linker:
    """Its caller depends on the code in sight, so nothing here is recorded."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._importer = Importer(project)
        self.digest = cache(project.service(Digests).of)
        self._names: dict[tuple[str, str], Names] = {}
        self._files: dict[Hashable, tuple[str | None, str]] = {}  # neighbours import alike
        self._open: set[tuple[str, str]] = set()
        self._of_library = cache(self._library_names)

    def forget(self) -> None:
        self.digest.cache_clear()
        self._names.clear()
        self._files.clear()

    def _linking(
        self, path: str, written: list[Symbol]
    ) -> tuple[dict[str, Names], Callable[[Names], Names]]:
        own: dict[str, Names] = {
            n: (f"{path}#{n}", n) for s in written for n in s.names if n[0] in ".+"
        }

        @cache
        def one(name: str) -> Names:
            return own.get(name) or self.names(path, name)

        @cache
        def linked(names: Names) -> Names:
            if len(names) == 1:
                return one(names[0])
            return tuple(dict.fromkeys(chain.from_iterable(map(one, names))))

        return own, linked

    def calls(self, path: str) -> Iterator[tuple[Names, Site]]:
        """Each distinct one that is given something, with its callees as they are written."""
        written = self.digest(path).symbols
        _, linked = self._linking(path, written)
        sites = {(s.callees, s.places, s.is_statement) for w in written for s in w.sites if s.given}
        return ((a, Site(linked(a), linked(b), (), is_statement)) for a, b, is_statement in sites)

    def symbols(self, path: str) -> list[Symbol]:
        written = self.digest(path).symbols
        own, linked = self._linking(path, written)

        def defined(name: str) -> Names:
            return own.get(name) or (name if name[0] == "&" else f"{path}:{name}",)

        return [
            Symbol(
                tuple(chain.from_iterable(map(defined, names))),
                linked(gives),
                tuple([Site(linked(a), linked(b), c, d, linked(e)) for a, b, c, d, e in sites]),
                title,
                words,
                linked(reads),
                linked(stored),
            )
            for names, gives, sites, title, words, reads, stored in written
        ]

    def names(self, path: str, spelled: str) -> Names:
        if spelled[0] in ".&^<+":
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
            found += self._imported(path, level, f"{dotted}.{spelled}", starred=spelled)
        return found or _as_written(spelled)

    def _imported(self, importer: str, level: int, dotted: str, starred: str = "") -> Names:
        package = self._importer.dependencies.package_of(importer)
        if (key := (os.path.dirname(importer), package, level, dotted)) not in self._files:
            self._files[key] = self._importer.deepest_file(importer, dotted, level)
        path, rest = self._files[key]
        found: Names = ()
        if path and rest:
            # A star's module that has no source is compiled. To seek it among its package's
            # other stars would try them in every order.
            is_compiled = 0 < len(starred) < len(rest)
            found = _as_written(rest) if is_compiled else self.names(path, rest)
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
            FINALIZER: row is not None and row.holder is Holder.FINALIZER,
            SHARED: is_shared,
            SWITCH: listed(dotted, facts.process_wide_calls),
        }
        method = ["." + parts[-1]] * (len(parts) > 2)
        return (*parts, *method, *(mark for mark, applies in marks.items() if applies))
