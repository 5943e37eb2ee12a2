"""A property of names, spread along the links between symbols.

Components are worked through in the order of their imports, so what one adds depends on its own
code and on what it has in sight. That is kept in the cache, and an edit costs only the components
at and above it.
"""

from __future__ import annotations

import marshal
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from lintlife.core.language import Language
from lintlife.project.questions import Project, digest, query
from lintlife.python.index.digest import Names, Symbol
from lintlife.python.index.import_graph import ImportGraph
from lintlife.python.index.linking import Linker

T = TypeVar("T", list[str], dict[str, list[str]])
K = TypeVar("K")
Links = Callable[[Symbol], Iterable[str]]
Seeds = Callable[[int], Iterable[str]]  # the names among a component's
_EVERYWHERE = -1
_FILES_BETWEEN_CLEARINGS = 300


@query
def has_native_code(project: Project) -> bool:
    return bool(project.tree.own_files[Language.CPP])


class Symbols:
    """Of each file, with their names linked. Callers depend on the code in sight."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.graph = project.service(ImportGraph)
        with project.recording():
            self.linker = Linker(project)
            self._context = f"{project.root} {has_native_code(project)}"
        self._symbols: dict[str, list[Symbol]] = {}
        self._linked: dict[tuple[int, object], dict[Any, list[str]]] = {}
        self._files_kept = 0
        self._memos: dict[int, dict[str, bytes]] = {}

    def of(self, path: str) -> list[Symbol]:
        if path not in self._symbols:
            with self._project.recording():
                self._symbols[path] = self.linker.symbols(path)
        return self._symbols[path]

    def keep_only(self, sight: int) -> None:
        """All can be made again from the digests."""
        component_of = self.graph.component_of
        self._symbols = {p: s for p, s in self._symbols.items() if component_of(p).bit & sight}
        self._linked = {key: of for key, of in self._linked.items() if sight >> key[0] & 1}
        self._files_kept = len(self._symbols)
        self.linker.forget()

    def move_on_to(self, sight: int) -> None:
        """In a tree of many packages, one's symbols need not wait for the end of the run."""
        if len(self._symbols) > self._files_kept + _FILES_BETWEEN_CLEARINGS:
            self.keep_only(sight)

    def where(self, is_seed: Callable[[Symbol, int], bool]) -> Seeds:
        def seeds(component: int) -> list[str]:
            paths, _, sight, _ = self.graph.components[component]
            return [
                n for path in paths for s in self.of(path) if is_seed(s, sight) for n in s.names
            ]

        return seeds

    def linked(self, component: int, links: Callable[[Symbol], Iterable[K]]) -> dict[K, list[str]]:
        """For each link, the names of the symbols that have it."""
        if (component, links) not in self._linked:
            linked = defaultdict[K, list[str]](list)
            for path in self.graph.components[component].paths:
                for symbol in self.of(path):
                    for name in links(symbol):
                        linked[name] += symbol.names
            self._linked[component, links] = dict(linked)
        return self._linked[component, links]

    def remembered(self, component: int, title: str, work_out: Callable[[], T]) -> T:
        """Plain data that follows from a component's code in sight."""
        if component not in self._memos:
            paths, _, _, code = self.graph.components[component]
            basis = digest(f"{self._context} {code}".encode(errors="replace"))
            self._memos[component] = self._project.memo(paths[0], basis)
        if title not in (memo := self._memos[component]):
            memo[title] = marshal.dumps(found := work_out())
            return found
        known: T = marshal.loads(memo[title])
        return known


class Spread:
    """The names of the symbols that are seeds, or have a link to a name that is already found."""

    def __init__(
        self,
        symbols: Symbols,
        title: str,
        links: Links,
        words: Iterable[str] = (),
        seeds: Seeds = lambda component: (),
        overrides: Links | None = None,
    ) -> None:
        """The title names it in the cache."""
        self._symbols = symbols
        self._title = title
        self._links = links
        self._seeds = seeds
        self._words = tuple(words)
        self._homes = dict.fromkeys(self._words, _EVERYWHERE)  # the components with each name
        self._names = self._homes.keys()
        self._done = self._sight = 0
        # A base class's call of a method may run what a subclass in a later component defines.
        self._overrides = overrides
        self._overridable: dict[str, list[tuple[list[str], int]]] = defaultdict(list)

    def has(self, name: str, sight: int) -> bool:
        return self.has_any((name,), sight)

    def has_any(self, names: Names, sight: int) -> bool:
        if sight is not self._sight:
            self._work_through(sight)
        homes = self._homes
        return not self._names.isdisjoint(names) and any(homes.get(n, 0) & sight for n in names)

    def surely_has(self, names: Names, sight: int) -> bool:
        """Not by an attribute's name alone, which may be a namesake's."""
        if not self.has_any(names, sight):
            return False
        return any(name[0] not in ".+" and self._homes.get(name, 0) & sight for name in names)

    def one_further(self, links: Links) -> Spread:
        """With the symbols that have one of these links to it."""

        def seeds(component: int) -> list[str]:
            self._work_through(self._symbols.graph.components[component].sight)
            return [*self._remembered(component), *self._linked_to_known(component, links)]

        return Spread(self._symbols, f"{self._title}+", self._links, self._words, seeds)

    def _remembered(self, component: int) -> list[str]:
        return self._symbols.remembered(component, self._title, partial(self._added_by, component))

    def _linked_to_known(self, component: int, links: Links) -> list[str]:
        homes, sight = self._homes, self._symbols.graph.components[component].sight
        linked = self._symbols.linked(component, links)
        known = (link for link in linked.keys() & homes.keys() if homes[link] & sight)
        return [name for link in known for name in linked[link]]

    def _work_through(self, sight: int) -> None:
        symbols, homes = self._symbols, self._homes
        while left := sight & ~self._done:
            number = (left & -left).bit_length() - 1
            bit = symbols.graph.components[number].bit
            self._done |= bit
            for name in self._remembered(number):
                if (known := homes.setdefault(name, bit)) is not bit:  # most share one number
                    homes[name] = known | bit
            if self._overrides:
                linked = partial(symbols.linked, number, self._overrides)
                for name, names in symbols.remembered(number, "overridable", linked).items():
                    self._overridable[name].append((names, bit))
        self._sight = sight

    def _added_by(self, component: int) -> list[str]:
        _, bit, sight, _ = self._symbols.graph.components[component]
        homes, linked = self._homes, self._symbols.linked(component, self._links)
        waiting = [*self._linked_to_known(component, self._links), *self._seeds(component)]
        added = []
        while waiting:
            if not homes.get(name := waiting.pop(), 0) & sight:
                homes[name] = homes[name] | bit if name in homes else bit
                added.append(name)
                waiting += linked.get(name, ())
                for names, home in self._overridable.get(name, ()):
                    waiting += names if home & sight else ()
        return added
