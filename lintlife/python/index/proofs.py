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
    ARGUMENT,
    CALLABLE,
    CLOSURE,
    FINALIZER,
    INSTANCE,
    MADE,
    PART,
    Names,
    Site,
    Symbol,
)
from lintlife.python.index.names import NameIndex, Spread

_SITES_OF_SHORT = 4


class Proofs:
    def __init__(self, project: Project) -> None:
        self._names = project.service(NameIndex)
        self.standing_for = cache(self._standing_for)
        self.leading_to = cache(self._leading_to)

    def _standing_for(self, *words: str) -> Spread:
        return Spread(self._names, _surely_gives, words)

    def _leading_to(self, word: str) -> Spread:
        """What hands an argument to it, or to something that is made from it."""
        standing = self.standing_for(word)
        return self._passing(lambda s, at: standing.has_any(surely(s.callees + s.places), at))

    def _passing(self, is_seed: Callable[[Site, int], bool]) -> Spread:
        """What hands an argument to such a site."""

        def has_seed(symbol: Symbol, sight: int) -> bool:
            sites = (s for s in symbol.sites if ARGUMENT in s.given or PART in s.given)
            return any(is_seed(site, sight) for site in sites)

        return Spread(self._names, _surely_handing_on, (), self._names.where(has_seed))

    @cached_property
    def with_clean_up(self) -> Spread:
        """The classes that have a destructor or a finalizer, and what is made from one."""
        finalizers = self.standing_for(FINALIZER), self.leading_to(FINALIZER)

        def classes(path: str, sight: int) -> Iterator[str]:
            for symbol in self._names.symbols(path):
                for site in (site for site in symbol.sites if INSTANCE in site.given):
                    if any(spread.has_any(surely(site.callees), sight) for spread in finalizers):
                        yield f"{path}:{(symbol.title or '').rpartition('.')[0]}"

        return Spread(self._names, _made_from, (".__del__",), classes)

    @cached_property
    def _keepers(self) -> Spread:
        names = self._names
        return self._passing(lambda s, at: names.may_keep(s, at) or names.may_keep_callable(s, at))

    def _is_kept(self, site: Site, callees: Names, sight: int) -> bool:
        names = self._names
        is_kept = self._keepers.has_any(callees, sight) or names.may_keep(site, sight)
        return is_kept or names.may_keep_callable(site, sight)

    def keeps_callable(self, site: Site, sight: int) -> bool:
        """The less sure the callable is, the surer its holder must be."""
        callables = self.standing_for(CLOSURE, CALLABLE, "partial")
        written = tuple([name for name in site.sources if name[0] in "<&" or name == "partial"])
        if callables.has_any(written, sight):
            return self._names.may_leave_callable(site, sight)
        if callables.has_any(surely(site.sources), sight):
            return self._is_kept(site, site.callees, sight)
        bound = tuple(["&" + name[1:] for name in site.sources if name[0] == "^"])
        return callables.has_any(bound, sight) and self._is_kept(site, surely(site.callees), sight)

    def keeps_clean_up(self, site: Site, sight: int, is_own: bool) -> bool:
        """`is_own` says that the instance has one."""
        if is_own and any(name in (INSTANCE, CLOSURE) or name[0] == "&" for name in site.sources):
            return self._names.may_leave_callable(site, sight)
        return self._is_kept(site, site.callees, sight)

    @cached_property
    def wrappers(self) -> Spread:
        """What may keep a callable that it has made from an argument."""

        def wraps(site: Site, sight: int) -> bool:
            is_made = any(name[0] in "^" or name in (CLOSURE, "partial") for name in site.sources)
            is_made = is_made or MADE in site.given
            return (
                is_made
                and self._is_kept(site, surely(site.callees), sight)
                and self.keeps_callable(site, sight)
            )

        return self._passing(wraps)


def surely(names: Iterable[str]) -> tuple[str, ...]:
    return tuple([name for name in names if name[0] != "."])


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
