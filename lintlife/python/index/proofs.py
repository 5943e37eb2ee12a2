"""Where a proof may lie, by names alone. This is what keeps the gate quick.

A proof needs a rare thing (a destructor, a finalizer, a callable) to meet a holder. In a large
project nearly every attribute's name leads to one of each, somewhere, through some namesake. So
these spreads pass only through names that mean one thing: those of a module, and the attributes
that the same file defines. They pass through any number of plain helpers, and one other function.

    def watch(owner):                     # `watch` wraps its argument, and keeps that
        HOOKS.append(lambda: owner.size)
    def track(owner):                     # and so does `track`
        watch(owner)
    def adopt(thing, owner):              # `adopt` does not: any class may have a `track`
        thing.track(owner)

A hazard beyond them is still found by a full pass, at medium confidence.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from lintlife.core.names import last_part
from lintlife.project.questions import Project
from lintlife.python.index.digest import (
    ADD,
    ARGUMENT,
    ASSIGN,
    CALLABLE,
    CLOSURE,
    FETCHED,
    FIELD,
    FINALIZER,
    HOLDER,
    INSTANCE,
    MADE,
    MEMOISED,
    PART,
    SHARED,
    Names,
    Site,
    Symbol,
)
from lintlife.python.index.names import (
    NameIndex,
    Role,
    adding_to_own,
    is_registering,
    passing_work_on,
)
from lintlife.python.index.spelling import CALLS_OF_SHORT, PLAIN_HELPER_CALLS, THREAD_MAKERS
from lintlife.python.index.spreads import Spread


class Proofs:
    def __init__(self, project: Project) -> None:
        self._names = project.service(NameIndex)
        self._symbols = self._names.symbols
        self.standing_for = cache(self._standing_for)
        self.leading_to = cache(self._leading_to)

    def _standing_for(self, *words: str) -> Spread:
        plainly = Spread(self._symbols, f"surely standing for {words}", _plainly_gives, words)
        return plainly.one_further(_surely_gives)

    def _leading_to(self, word: str) -> Spread:
        """What hands an argument to it, or to something that is made from it."""
        standing = self.standing_for(word)
        return self._passing(
            f"leading to {word}", lambda s, at: standing.surely_has(s.callees + s.places, at)
        )

    def _passing(self, title: str, is_seed: Callable[[Site, int], bool]) -> Spread:
        """What hands an argument to such a site, itself or through one short function."""

        def seeds(component: int) -> list[str]:
            sight = self._symbols.graph.components[component].sight
            sites = self._symbols.linked(component, _sites_with_argument)
            return [name for site, names in sites.items() if is_seed(site, sight) for name in names]

        plainly = Spread(self._symbols, title, _plainly_handing_on, (), seeds)
        return plainly.one_further(_surely_handing_on)

    @cached_property
    def with_clean_up(self) -> Spread:
        """The classes that have a destructor or a finalizer, and what is made from one."""
        finalizers = self.standing_for(FINALIZER), self.leading_to(FINALIZER)

        def classes(component: int) -> Iterator[str]:
            paths, _, sight, _ = self._symbols.graph.components[component]
            for path, symbol in ((p, s) for p in paths for s in self._symbols.of(p)):
                for site in (site for site in symbol.sites if INSTANCE in site.given):
                    if any(spread.surely_has(site.callees, sight) for spread in finalizers):
                        yield f"{path}:{(symbol.title or '').rpartition('.')[0]}"

        plainly = Spread(self._symbols, "with clean-up", _plainly_gives, (".__del__",), classes)
        return plainly.one_further(_surely_gives)

    @cached_property
    def starters(self) -> Spread:
        """What makes a thread. So few do that a plain helper may reach one through any object."""
        makers = self.standing_for(*map(last_part, THREAD_MAKERS))

        def is_seed(symbol: Symbol, sight: int) -> bool:
            return bool(symbol.title) and makers.surely_has(symbol.reads, sight)

        seeds = self._symbols.where(is_seed)
        plainly = Spread(self._symbols, "starters", _plainly_handing_on, (), seeds)
        return plainly.one_further(_delegating)

    @cached_property
    def adders(self) -> Spread:
        """What adds an argument to its receiver, or to another argument."""
        plainly = Spread(self._symbols, "sure adders", _plainly_adding, self._names.adding_words)
        return plainly.one_further(adding_to_own).one_further(_surely_adding)

    def changes(self, site: Site, sight: int) -> bool:
        """Whether it may change what the process shares, itself or through a short helper."""
        return self._changes(site, sight) or self._changers.surely_has(site.callees, sight)

    def _changes(self, site: Site, sight: int) -> bool:
        return site.is_statement and self.standing_for(SHARED).surely_has(site.places, sight)

    @cached_property
    def _changers(self) -> Spread:
        def is_seed(symbol: Symbol, sight: int) -> bool:
            sites = symbol.sites if symbol.title and len(symbol.sites) <= CALLS_OF_SHORT else ()
            return any(self._changes(site, sight) for site in sites)

        seeds = self._symbols.where(is_seed)
        return Spread(self._symbols, "sure changers", passing_work_on, (), seeds)

    def keeps(self, site: Site, sight: int) -> bool:
        """By itself."""
        if self.standing_for(HOLDER).surely_has(site.callees + site.places, sight):
            return True
        if not site.is_statement and ADD not in site.callees and ".setdefault" not in site.callees:
            return False
        shared = self.standing_for(SHARED)
        is_inherited = ADD in site.callees and not {INSTANCE, FIELD}.isdisjoint(site.places)
        if (shared.has_any if is_inherited else shared.surely_has)(site.places, sight):
            if ASSIGN in site.callees or self.adders.has_any(site.callees, sight):
                return True
        return site.is_statement and self._is_registration(site, sight)

    def _is_registration(self, site: Site, sight: int) -> bool:
        """With code that cannot be read."""
        if FETCHED in site.callees:
            return True
        is_named = site.callees and is_registering(site.callees[-1])
        return bool(is_named) and not self._names.defined.has_any(site.callees, sight)

    @cached_property
    def keepers(self) -> Spread:
        return self._passing("sure keepers", self.keeps)

    def _is_kept(self, site: Site, callees: Names, sight: int) -> bool:
        return self.keepers.has_any(callees, sight) or self.keeps(site, sight)

    def roles(self, site: Site, sight: int) -> Iterator[Role]:
        if self.is_to_keeper(site, sight) or self.starters.has_any(site.callees, sight):
            yield Role.KEEPER
        elif self.may_leave(site, sight):
            yield Role.FORWARDER
        if self.adders.has_any(site.callees, sight):
            yield Role.ADDER

    def is_to_keeper(self, site: Site, sight: int) -> bool:
        if self._wrappers.has_any(site.callees, sight) or self.is_cached(site, sight):
            return True
        return self._is_kept(site, site.callees, sight) and ASSIGN not in site.callees

    def may_leave(self, site: Site, sight: int) -> bool:
        """For a callable that is written out."""
        if self._is_kept(site._replace(is_statement=True), site.callees, sight):
            return True
        return site.is_statement and self._names.may_be_native(site, sight)

    def keeps_callable(self, site: Site, sight: int) -> bool:
        """The less sure the callable is, the surer its holder must be."""
        callables = self.standing_for(CLOSURE, CALLABLE, "partial")
        if not callables.has_any(site.sources, sight) and "^" not in "".join(site.sources):
            return False
        written = tuple([name for name in site.sources if name[0] in "<&" or name == "partial"])
        if callables.has_any(written, sight):
            return self.may_leave(site, sight)
        # A module's function holds nothing of the caller's, though its result may.
        own = (n for n in surely(site.sources) if ":" not in n or MADE in site.given)
        others = tuple(["&" + name[1:] if name[0] == "^" else name for name in own])
        return callables.has_any(others, sight) and self._is_kept(site, _callees(site), sight)

    def keeps_clean_up(self, site: Site, sight: int, is_own: bool) -> bool:
        """`is_own` says that the instance has one."""
        if self.is_cached(site, sight):
            return True
        if is_own and any(name in (INSTANCE, CLOSURE) or name[0] == "&" for name in site.sources):
            return self.may_leave(site, sight)
        return self._is_kept(site, _callees(site), sight)

    def is_cached(self, site: Site, sight: int) -> bool:
        return self._caches(site, sight) or self._cachers.surely_has(site.callees, sight)

    def _caches(self, site: Site, sight: int) -> bool:
        """It applies a library's cache, or a decorator that adds to something."""
        if MEMOISED not in site.places:
            return False
        return MEMOISED in site.callees or self.adders.surely_has(site.callees, sight)

    @cached_property
    def _cachers(self) -> Spread:
        return self._passing("cachers", self._caches)

    def is_wrapped(self, site: Site, sight: int) -> bool:
        """Whether the callee may keep a callable that it makes from a whole object."""
        if not self._wrappers.has_any(site.callees, sight):
            return False
        is_own = INSTANCE in site.given
        is_whole = is_own or (site.is_statement and (MADE in site.given or ARGUMENT in site.given))
        callees = site.callees if is_own and site.is_statement else _callees(site)
        return is_whole and self._wrappers.has_any(callees, sight)

    @cached_property
    def _wrappers(self) -> Spread:
        def wraps(site: Site, sight: int) -> bool:
            if ASSIGN in site.callees or not self._is_kept(site, surely(site.callees), sight):
                return False
            return self.keeps_callable(site, sight)

        return self._passing("wrappers", wraps)


def surely(names: Iterable[str]) -> tuple[str, ...]:
    return tuple([name for name in names if name[0] not in ".+"])


def _callees(site: Site) -> Names:
    """A method of an object that has a name is seldom a namesake."""
    is_named = INSTANCE in site.places or any(":" in place or "#" in place for place in site.places)
    return site.callees if is_named and site.is_statement else surely(site.callees)


def _is_plain(symbol: Symbol) -> bool:
    return len(symbol.sites) <= PLAIN_HELPER_CALLS


def _sites_with_argument(symbol: Symbol) -> Iterable[Site]:
    """A plain helper is called for what its one call does."""
    sites = [site for site in symbol.sites if ARGUMENT in site.given or PART in site.given]
    return [site._replace(is_statement=True) for site in sites] if _is_plain(symbol) else sites


def _surely_gives(symbol: Symbol) -> Iterable[str]:
    return [name for name in symbol.gives if name[0] != "."]


def _plainly_gives(symbol: Symbol) -> Iterable[str]:
    if _is_plain(symbol):
        return [name for name in symbol.gives if name[0] != "." or name == ".__del__"]
    return [name for name in symbol.gives if name[0] == "<"]


def _surely_handing_on(symbol: Symbol) -> Iterable[str]:
    sites = symbol.sites if len(symbol.sites) <= CALLS_OF_SHORT else _statements(symbol)
    handing = (s for s in sites if ARGUMENT in s.given and (s.sources or symbol.title is None))
    return surely(name for site in handing for name in site.callees)


def _delegating(symbol: Symbol) -> Iterable[str]:
    if symbol.title and _is_plain(symbol):
        return (name for site in symbol.sites for name in site.callees)
    return _surely_handing_on(symbol)


def _statements(symbol: Symbol) -> Iterable[Site]:
    return (site for site in symbol.sites if site.is_statement)


def _plainly_handing_on(symbol: Symbol) -> Iterable[str]:
    return _surely_handing_on(symbol) if _is_plain(symbol) else ()


def _surely_adding(symbol: Symbol) -> Iterable[str]:
    return surely(adding_to_own(symbol))


def _plainly_adding(symbol: Symbol) -> Iterable[str]:
    return _surely_adding(symbol) if _is_plain(symbol) else ()
