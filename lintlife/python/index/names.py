"""Which names lead to something, by names alone.

    def spawn(job):                     # `spawn` stands for `create_task`, since its result is
        return asyncio.create_task(job) # made from it

    def keep(hook):                     # `keep` may keep an argument, and so may any function
        HOOKS.append(hook)              # that hands one to something called `keep`

An attribute means every method or field of that name among the files in sight. So the answer for a
file depends on what it imports, and on nothing else.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, cached_property

from lintlife.core.holders import Holder
from lintlife.core.names import last_part, listed, words_in
from lintlife.project.questions import Project
from lintlife.python.index.digest import (
    ADD,
    ARGUMENT,
    ASSIGN,
    FETCHED,
    FIELD,
    HOLDER,
    INSTANCE,
    MEMOISED,
    PART,
    SHARED,
    SWITCH,
    Names,
    Site,
    Symbol,
)
from lintlife.python.index.spelling import (
    ADDING_METHODS,
    CONSTRUCTORS,
    MUTATORS,
    PLAIN_HELPER_CALLS,
    REGISTERING,
)
from lintlife.python.index.spreads import Spread, Symbols, has_native_code


class Role(StrEnum):
    """What a callee may do with an argument."""

    KEEPER = "keeps"
    ADDER = "adds"
    FORWARDER = "forwards"


class NameIndex:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.symbols = project.service(Symbols)
        with project.recording():
            self._has_native_code = has_native_code(project)
        self._standing_for: dict[tuple[str, ...], Spread] = {}

    def standing_for(self, *words: str) -> Spread:
        """The words, and each variable, field, class or function whose value is made from one."""
        if words not in self._standing_for:
            self._standing_for[words] = Spread(
                self.symbols, f"standing for {words}", _gives, _either_way(words)
            )
        return self._standing_for[words]

    @cached_property
    def adders(self) -> Spread:
        """What may add an argument to its receiver, or to another argument."""
        return Spread(self.symbols, "adders", adding_to_own, (MEMOISED, *self.adding_words))

    @cached_property
    def adding_words(self) -> Names:
        callees = self._project.facts.holder_table.callees(Holder.ENTRY, Holder.TIMER, Holder.SLOT)
        methods = (*ADDING_METHODS, *(last_part(c) for c in callees if c[0] == "." or "()." in c))
        return (ADD, *_either_way(methods))

    @cached_property
    def keepers(self) -> Spread:
        """What may leave an argument where it outlives the call, whatever else it is given."""

        def is_seed(symbol: Symbol, sight: int) -> bool:
            sites = (s for s in symbol.sites if ARGUMENT in s.given or PART in s.given)
            return any(self.may_keep(site, sight) for site in sites)

        return Spread(
            self.symbols,
            "keepers",
            _handing_on,
            seeds=self.symbols.where(is_seed),
            overrides=_handing_to_itself,
        )

    def may_keep(self, site: Site, sight: int) -> bool:
        """By itself: it adds to what is shared, or is one of the holders."""
        is_added = self.adders.has_any(site.callees, sight)
        return (is_added and self._is_shared(site, sight)) or self.is_holder(site, sight)

    def is_holder(self, site: Site, sight: int) -> bool:
        """One of the facts; or a method that no class in sight has, of a module's object."""
        if self.standing_for(HOLDER).has_any((*site.callees, *site.places), sight):
            return True
        method = site.callees[-1] if site.callees else ""
        if method[:1] != "." or ":" not in site.callees[0] or self.defined.has(method, sight):
            return False
        return not listed(method, self._project.facts.forgetting_calls) and self._is_shared(
            site, sight
        )

    def roles(self, site: Site, sight: int) -> Iterator[Role]:
        if self.keepers.has_any(site.callees, sight) or self.is_holder(site, sight):
            yield Role.KEEPER
        if self.adders.has_any(site.callees, sight):
            yield Role.ADDER
        if self._is_forwarded(site, sight):
            yield Role.FORWARDER

    def _is_forwarded(self, site: Site, sight: int) -> bool:
        return self.forwarders.has_any(site.callees, sight) or self.takes_callable(site, sight)

    def may_leave(self, site: Site, sight: int) -> bool:
        """Whether what it is given may stay for good."""
        return self.keepers.has_any(site.callees, sight) or self.may_keep(site, sight)

    def may_leave_callable(self, site: Site, sight: int) -> bool:
        is_set = ASSIGN in site.callees and SHARED in site.places
        return is_set or self.may_leave(site, sight) or self._is_forwarded(site, sight)

    def _is_shared(self, site: Site, sight: int) -> bool:
        return self.standing_for(SHARED, MEMOISED).has_any(site.places, sight)

    @cached_property
    def forwarders(self) -> Spread:
        """What may hand an argument to a function that cannot be read, and keeps callables."""

        def is_seed(symbol: Symbol, sight: int) -> bool:
            return any(self.takes_callable(s, sight) for s in symbol.sites if ARGUMENT in s.given)

        return Spread(self.symbols, "forwarders", _handing_on, seeds=self.symbols.where(is_seed))

    def takes_callable(self, site: Site, sight: int) -> bool:
        """It is fetched, is named like a registration, holds weakly, or may be native code."""
        if site.is_statement and FETCHED in site.callees:
            return True
        if not site.callees or self.defined.has_any(site.callees, sight):
            return False
        is_weak = self.standing_for("weakref").has_any(site.callees + site.places, sight)
        if is_weak or is_registering(site.callees[-1]):
            return True
        return self.may_be_native(site, sight)

    def may_be_native(self, site: Site, sight: int) -> bool:
        if not (self._has_native_code and site.callees) or self.defined.has_any(
            site.callees, sight
        ):
            return False
        first = site.callees[0]
        is_known = first in sys.stdlib_module_names or hasattr(builtins, first) or first[0] == "<"
        is_own = site.places == (INSTANCE,) or site.callees[-1] in (ADD, ASSIGN)
        return not (is_known or is_own)

    @cached_property
    def defined(self) -> Spread:
        return Spread(
            self.symbols,
            "defined",
            _no_links,
            seeds=self.symbols.where(lambda s, _: s.title is not None),
        )

    @cached_property
    def changers(self) -> Spread:
        """What may change the state of the process, as a statement of its own."""

        def is_seed(symbol: Symbol, sight: int) -> bool:
            return any(self._changes_shared(site, sight) for site in symbol.sites)

        return Spread(self.symbols, "changers", passing_work_on, seeds=self.symbols.where(is_seed))

    def changes(self, site: Site, sight: int) -> bool:
        is_helper = site.is_statement and self.changers.has_any(site.callees, sight)
        return is_helper or self._changes_shared(site, sight)

    def _changes_shared(self, site: Site, sight: int) -> bool:
        if self.standing_for(SWITCH).has_any(site.callees, sight):
            return True
        is_change = site.is_statement and self._mutators.has_any(site.callees, sight)
        return is_change and self._is_shared(site, sight)

    @cached_property
    def _mutators(self) -> Spread:
        return Spread(
            self.symbols, "mutators", _changing_own, (ADD, ASSIGN, *_either_way(MUTATORS))
        )


def _either_way(words: Iterable[str]) -> Iterator[str]:
    return (sign + word for word in words for sign in ("", "."))


@cache
def is_registering(name: str) -> bool:
    return not REGISTERING.isdisjoint(words_in(last_part(name)))


def _no_links(_: Symbol) -> Iterable[str]:
    return ()


def _gives(symbol: Symbol) -> Iterable[str]:
    return symbol.gives


def _handing_on(symbol: Symbol) -> Iterable[str]:
    whole = {ARGUMENT, PART} if len(symbol.sites) <= PLAIN_HELPER_CALLS else {ARGUMENT}
    return {name for s in symbol.sites if not whole.isdisjoint(s.given) for name in s.callees}


def passing_work_on(symbol: Symbol) -> Iterable[str]:
    sites = symbol.sites if symbol.title and len(symbol.sites) <= PLAIN_HELPER_CALLS else ()
    return {name for site in sites if site.is_statement for name in site.callees}


def _handing_to_itself(symbol: Symbol) -> Iterable[str]:
    sites = (site for site in symbol.sites if ARGUMENT in site.given and INSTANCE in site.places)
    return {name for site in sites for name in site.callees}


def _on_own(symbol: Symbol) -> Iterator[Site]:
    """What a constructor does to its new object, it does to nothing else."""
    is_constructor = (symbol.title or "").endswith(CONSTRUCTORS)
    own = {ARGUMENT, PART} if is_constructor else {ARGUMENT, PART, INSTANCE, FIELD}
    return (
        site for site in symbol.sites if symbol.title is None or not own.isdisjoint(site.places)
    )


def adding_to_own(symbol: Symbol) -> Iterable[str]:
    return {name for site in _on_own(symbol) if ARGUMENT in site.given for name in site.callees}


def _changing_own(symbol: Symbol) -> Iterable[str]:
    return {name for site in _on_own(symbol) if site.is_statement for name in site.callees}
