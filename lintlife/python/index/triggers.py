"""The questions by which a rule says which functions it needs to see. A yes means "perhaps"."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, lru_cache

from lintlife.core.names import last_part
from lintlife.project.questions import Project, derived
from lintlife.python.index.digest import (
    CALLABLE,
    CLOSURE,
    FINALIZER,
    INSTANCE,
    SWITCH,
    Site,
    Symbol,
)
from lintlife.python.index.import_graph import code_in_sight
from lintlife.python.index.names import NameIndex, Role
from lintlife.python.index.proofs import Proofs, surely
from lintlife.python.index.spelling import CONSTRUCTORS, THREAD_MAKERS
from lintlife.python.index.spreads import Symbols, has_native_code


class Candidate:
    """An outermost function with all that is nested in it, or the rest of a file."""

    def __init__(self, project: Project, path: str, symbol: Symbol, sight: int) -> None:
        self.title = symbol.title or ""
        self.owner, _, self.name = self.title.rpartition(".")
        self.facts = project.facts
        self._names = project.service(NameIndex)
        self._proofs = project.service(Proofs)
        self._path = path
        self._symbol = symbol
        self._sight = sight

    def spells(self, word: str) -> bool:
        return f" {word} " in self._symbol.words

    def uses(self, *words: str) -> bool:
        """Itself, or through an import, a variable, a field or a function's result."""
        standing = self._names.standing_for(*words)
        return any(map(self.spells, words)) or standing.has_any(self._symbol.reads, self._sight)

    def inherits(self, *words: str) -> bool:
        """Whether its class derives from one that is named so, or has such a method."""
        is_local = self.spells("class") and any(map(self.spells, words))
        return is_local or self._names.standing_for(*words).has(
            f"{self._path}:{self.owner}", self._sight
        )

    def has_class_body(self) -> bool:
        return not self.name or self.spells("class")

    def changes_shared(self, times: int) -> bool:
        """Whether so many of its statements change what the whole process shares."""
        is_saved = self.uses(SWITCH)  # `old = os.umask(0)` is no statement of its own
        changes = (self._names.changes(site, self._sight) for site in self._symbol.sites)
        return sum(changes) + is_saved >= times

    def hands_over(self) -> bool:
        """Any object, to what may keep it; a callable or its new instance, also to unread code."""
        names, sight = self._names, self._sight
        callables, is_new = names.standing_for(CLOSURE, "partial"), self.name in CONSTRUCTORS
        return any(
            names.may_leave_callable(site, sight)
            if (is_new and INSTANCE in site.sources) or callables.has_any(site.sources, sight)
            else names.may_leave(site, sight)
            for site in self._symbol.sites
            if site.given
        )

    def stores_back(self) -> bool:
        """Whether it gives its instance, or a local, what may lead back to it."""
        holding = self._names.standing_for(INSTANCE, CLOSURE, "partial")
        return holding.has_any(self._symbol.stored, self._sight)

    # ---- For the gate ----

    def leads_to(self, name: str) -> bool:
        """It uses a library's name, or hands something to a helper that does."""
        proofs = self._proofs
        if proofs.standing_for(name).surely_has(self._symbol.reads, self._sight):
            return True
        helpers = proofs.leading_to(name)
        return any(s.given and helpers.has_any(s.callees, self._sight) for s in self._symbol.sites)

    def leads_to_thread(self) -> bool:
        """It makes one, or hands something to what does."""
        starters, sites = self._proofs.starters, self._symbol.sites
        is_handed = any(s.given and starters.has_any(s.callees, self._sight) for s in sites)
        return is_handed or starters.surely_has(self._symbol.names, self._sight)

    def nearly_uses(self, *words: str) -> bool:
        """Itself, or through an import, a variable, a field or the result of one function."""
        standing = self._proofs.standing_for(*words)
        return any(map(self.spells, words)) or standing.has_any(self._symbol.reads, self._sight)

    def surely_changes_shared(self, times: int) -> bool:
        return sum(self._proofs.changes(site, self._sight) for site in self._symbol.sites) >= times

    def has_clean_up(self) -> bool:
        """Whether its class has a destructor or a finalizer."""
        if self.spells("class") and (self.spells("__del__") or self.leads_to(FINALIZER)):
            return True
        return self._proofs.with_clean_up.has(f"{self._path}:{self.owner}", self._sight)

    def meets_clean_up(self) -> bool:
        """Whether its class has one, or that of something which it names."""
        is_named = self._proofs.with_clean_up.surely_has(self._symbol.reads, self._sight)
        return is_named or self.has_clean_up()

    def hands_callable(self) -> bool:
        """To what may keep it; or an object, to what may keep a callable that holds it."""
        proofs, sight = self._proofs, self._sight
        for site in self._symbol.sites:
            if site.given and (
                proofs.is_wrapped(site, sight) or proofs.keeps_callable(site, sight)
            ):
                return True
        # An object may get it after it has been handed over.
        return CALLABLE in self._symbol.stored and self.hands_over_for_good()

    def hands_over_for_good(self) -> bool:
        """An argument, or a new object that registers itself."""
        sites = (site for site in self._symbol.sites if site.given)
        return any(self._proofs.is_to_keeper(site, self._sight) for site in sites)

    def hands_clean_up(self) -> bool:
        """An object that has one, to what may keep it."""
        if not self.meets_clean_up():
            return False
        is_own, sites = self.has_clean_up(), (site for site in self._symbol.sites if site.given)
        return any(self._proofs.keeps_clean_up(site, self._sight, is_own) for site in sites)

    def lets_base_work(self) -> bool:
        """Whether its class has a clean-up, and it calls a method that may be a base's."""
        sites = (site for site in self._symbol.sites if site.places == (INSTANCE,))
        return self.has_clean_up() and any(
            ".__init__" in site.callees or not surely(site.callees) for site in sites
        )

    def file_spells(self, *words: str) -> bool:
        return _has_any(self._names.symbols.linker.digest(self._path).words, words)


@lru_cache(maxsize=8)
def _has_any(text: str, words: tuple[str, ...]) -> bool:
    return any(f" {word} " in text for word in words)


Trigger = Callable[[Candidate], object]  # one that several rules share is tried once


@cache
def uses(*words: str) -> Trigger:
    return lambda candidate: candidate.uses(*words)


def has_destructor(candidate: Candidate) -> bool:
    return candidate.inherits("__del__")


# For a hold whose proof is that it defeats a destructor or a finalizer.
DEFEATS_CLEAN_UP = (Candidate.lets_base_work, Candidate.hands_clean_up)


def hands_over_to_finalizer(candidate: Candidate) -> bool:
    return candidate.leads_to(FINALIZER)


def starts_thread(candidate: Candidate) -> bool:
    words = tuple(map(last_part, THREAD_MAKERS))
    is_started = candidate.spells("start") or candidate.spells("submit")
    return is_started and (candidate.uses(*words) or candidate.inherits(*words))


def titles_in(
    project: Project, path: str, triggers: Mapping[str, Collection[Trigger]]
) -> dict[str, tuple[str, ...]]:
    """For each rule, the file's code that meets one of its triggers."""
    _grounds(project, path)
    names = project.service(NameIndex)
    sight = names.symbols.graph.component_of(path).sight
    names.symbols.move_on_to(sight)
    candidates = [
        Candidate(project, path, s, sight) for s in names.symbols.of(path) if s.title is not None
    ]
    distinct = {trigger for own in triggers.values() for trigger in own}
    met = {trigger: [c.title for c in filter(trigger, candidates)] for trigger in distinct}
    return {
        rule: tuple(sorted({title for trigger in own for title in met[trigger]}))
        for rule, own in triggers.items()
    }


@derived
def callee_roles(project: Project, path: str) -> tuple[str, ...]:
    """For each name that the file calls, each role that it may have: `keeps register`."""
    return _roles(project, path, project.service(NameIndex).roles)


@derived
def sure_callee_roles(project: Project, path: str) -> tuple[str, ...]:
    """Those that may lead to a proof."""
    return _roles(project, path, project.service(Proofs).roles)


def _roles(
    project: Project, path: str, roles: Callable[[Site, int], Iterable[Role]]
) -> tuple[str, ...]:
    _grounds(project, path)
    symbols = project.service(Symbols)
    sight = symbols.graph.component_of(path).sight
    with project.recording():
        calls = list(symbols.linker.calls(path))
    found = ((role, written) for written, site in calls for role in roles(site, sight))
    return tuple(sorted({f"{role} {last_part(name)}" for role, names in found for name in names}))


def _grounds(project: Project, path: str) -> None:
    """All that the names in a file's sight depend on."""
    code_in_sight(project, path)
    has_native_code(project)
