"""Where a proof may lie, by names alone. This is what keeps the gate quick.

A proof needs a rare thing (a destructor, a finalizer, a callable) to meet a holder. In a large
project nearly every attribute's name leads to one of each, somewhere, through some namesake. So
these spreads pass only through names that mean one thing: those of a module, and the attributes
that the same file defines.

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

from lintlife.project.questions import Project
from lintlife.python.index.digest import (
    ADD,
    ARGUMENT,
    ASSIGN,
    CALLABLE,
    CLOSURE,
    FINALIZER,
    HOLDER,
    INSTANCE,
    MADE,
    PART,
    SHARED,
    Names,
    Site,
    Symbol,
)
from lintlife.python.index.names import NameIndex
from lintlife.python.index.spelling import PLAIN_HELPER_CALLS
from lintlife.python.index.spreads import Spread

_SITES_OF_SHORT = 4


class Proofs:
    def __init__(self, project: Project) -> None:
        self._names = project.service(NameIndex)
        self._symbols = self._names.symbols
        self.standing_for = cache(self._standing_for)
        self.leading_to = cache(self._leading_to)

    def _standing_for(self, *words: str) -> Spread:
        return Spread(self._symbols, f"surely standing for {words}", _surely_gives, words)

    def _leading_to(self, word: str) -> Spread:
        """What hands an argument to it, or to something that is made from it."""
        standing = self.standing_for(word)
        return self._passing(
            f"leading to {word}", lambda s, at: standing.surely_has(s.callees + s.places, at)
        )

    def _passing(self, title: str, is_seed: Callable[[Site, int], bool]) -> Spread:
        """What hands an argument to such a site."""

        def has_seed(symbol: Symbol, sight: int) -> bool:
            sites = (s for s in symbol.sites if ARGUMENT in s.given or PART in s.given)
            if len(symbol.sites) <= PLAIN_HELPER_CALLS:  # it is called for what that call does
                sites = (site._replace(is_statement=True) for site in sites)
            return any(is_seed(site, sight) for site in sites)

        return Spread(self._symbols, title, _surely_handing_on, (), self._symbols.where(has_seed))

    @cached_property
    def with_clean_up(self) -> Spread:
        """The classes that have a destructor or a finalizer, and what is made from one."""
        finalizers = self.standing_for(FINALIZER), self.leading_to(FINALIZER)

        def classes(path: str, sight: int) -> Iterator[str]:
            for symbol in self._symbols.of(path):
                for site in (site for site in symbol.sites if INSTANCE in site.given):
                    if any(spread.surely_has(site.callees, sight) for spread in finalizers):
                        yield f"{path}:{(symbol.title or '').rpartition('.')[0]}"

        return Spread(self._symbols, "with clean-up", _made_from, (".__del__",), classes)

    def _keeps(self, site: Site, sight: int) -> bool:
        """By itself."""
        names, shared = self._names, self.standing_for(SHARED)
        if shared.surely_has(site.places, sight):
            if site.is_statement or ADD in site.callees or ".setdefault" in site.callees:
                return names.may_keep(site, sight) or ASSIGN in site.callees
        holders = self.standing_for(HOLDER)
        is_holder = holders.surely_has(site.callees + site.places, sight)
        return is_holder or (site.is_statement and names.takes_callable(site, sight))

    @cached_property
    def _keepers(self) -> Spread:
        return self._passing("sure keepers", self._keeps)

    def _is_kept(self, site: Site, callees: Names, sight: int) -> bool:
        return self._keepers.has_any(callees, sight) or self._keeps(site, sight)

    def _may_leave(self, site: Site, sight: int) -> bool:
        names = self._names
        if names.may_leave(site, sight) or names.may_keep_callable(site, sight):
            return True
        return self._keepers.has_any(site.callees, sight)

    def keeps_callable(self, site: Site, sight: int) -> bool:
        """The less sure the callable is, the surer its holder must be."""
        callables = self.standing_for(CLOSURE, CALLABLE, "partial")
        if not callables.has_any(site.sources, sight) and "^" not in "".join(site.sources):
            return False
        written = tuple([name for name in site.sources if name[0] in "<&" or name == "partial"])
        if callables.has_any(written, sight):
            return self._may_leave(site, sight)
        # A module's function holds nothing of the caller's, though its result may.
        own = (n for n in surely(site.sources) if ":" not in n or MADE in site.given)
        others = tuple(["&" + name[1:] if name[0] == "^" else name for name in own])
        return callables.has_any(others, sight) and self._is_kept(site, _callees(site), sight)

    def keeps_clean_up(self, site: Site, sight: int, is_own: bool) -> bool:
        """`is_own` says that the instance has one."""
        if is_own and any(name in (INSTANCE, CLOSURE) or name[0] == "&" for name in site.sources):
            return self._may_leave(site, sight)
        return self._is_kept(site, _callees(site), sight)

    def is_wrapped(self, site: Site, sight: int) -> bool:
        """Whether the callee may keep a callable that it makes from a whole object."""
        if not self._wrappers.has_any(site.callees, sight):
            return False
        is_own = INSTANCE in site.given
        is_whole = is_own or MADE in site.given or (site.is_statement and ARGUMENT in site.given)
        callees = site.callees if is_own and site.is_statement else _callees(site)
        return is_whole and self._wrappers.has_any(callees, sight)

    @cached_property
    def _wrappers(self) -> Spread:
        def wraps(site: Site, sight: int) -> bool:
            if ASSIGN in site.callees or not self.keeps_callable(site, sight):
                return False
            return self._is_kept(site, surely(site.callees), sight)

        return self._passing("wrappers", wraps)


def surely(names: Iterable[str]) -> tuple[str, ...]:
    return tuple([name for name in names if name[0] != "."])


def _callees(site: Site) -> Names:
    """A method of an object that has a name is seldom a namesake."""
    is_named = INSTANCE in site.places or any(":" in place or "#" in place for place in site.places)
    return site.callees if is_named and site.is_statement else surely(site.callees)


def _is_short(symbol: Symbol) -> bool:
    return len(symbol.sites) <= _SITES_OF_SHORT


def _surely_gives(symbol: Symbol) -> Iterable[str]:
    return surely(symbol.gives) if _is_short(symbol) else [n for n in symbol.gives if n[0] == "<"]


def _made_from(symbol: Symbol) -> Iterable[str]:
    return (name for name in symbol.gives if name[0] != "." or name == ".__del__")


def _surely_handing_on(symbol: Symbol) -> Iterable[str]:
    sites = symbol.sites if _is_short(symbol) else ()
    handing = (s for s in sites if ARGUMENT in s.given and (s.sources or symbol.title is None))
    return surely(name for site in handing for name in site.callees)
