"""Which code gets at something that a word names, through imports, variables, fields or results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from typing import NamedTuple

from lintlife.python.index.definitions import Function, Namespace
from lintlife.python.index.digest import MODULE, Terms, ingredients
from lintlife.python.index.estimates import Estimates
from lintlife.python.index.names import CALL_DEPTH, Names, Words
from lintlife.python.index.searches import Searches
from lintlife.python.index.spelling import CONSTRUCTORS

Symbol = tuple[Namespace, str]


class Note(NamedTuple):
    """A function uses the thing, gives it to its callers, or binds a name to it."""

    verb: str
    owner: str = ""
    name: str = ""


Notes = dict[Function, set[Note]]
_USES, _GIVES, _BINDS = Note("uses"), Note("gives"), "binds"


class Readers:
    def __init__(self, names: Names, estimates: Estimates, searches: Searches) -> None:
        self._names = names
        self._estimates = estimates
        self._searches = searches
        self.using = searches.kept(self._using)
        self.getting_from = searches.kept(self._getting_from)
        self.making_with = searches.kept(self._making_with)

    def _using(self, words: Words) -> set[Function]:
        return self._find(words, 0, ())

    def _getting_from(self, words: Words, of: Words) -> set[Function]:
        return self._find(words, CALL_DEPTH, of)

    def _making_with(self, word: str) -> set[Function]:
        """The code that names a class whose constructor has the word."""
        owners = {f.code.owner for f in self._spelling({word}) if f.code.name in CONSTRUCTORS}
        return self._spelling(self._names.with_aliases(owners - {""}))

    def _spelling(self, words: set[str]) -> set[Function]:
        def look() -> Notes:
            return {f: {_USES} for f in self._searches.among(self._names.spelling(words))}

        return set(self._searches.round(look, Note))

    def _find(self, words: Words, calls: int, of: Words) -> set[Function]:
        """Follows the results of functions through at most so many calls."""
        library = self.using(of) if of else None
        notes = self._searches.round(partial(self._first, words, calls, library), Note)
        found, symbols, givers = _summed(notes)
        seen: set[Symbol] = set()
        for calls_left in range(calls, -1, -1):
            symbols, givers = symbols | givers, set()
            while symbols := symbols - seen:
                seen |= symbols
                look = partial(self._next, symbols, bool(calls), calls_left > 1)
                users, symbols, further = _summed(self._searches.round(look, Note))
                found |= users
                givers |= further
        return found | self._spelling(self._names.unread(*words))

    def _first(self, words: Words, calls: int, library: set[Function] | None) -> Notes:
        plain = self._names.matching(words)
        found = self._names.spelling(plain)
        found = found if library is None else found & library
        notes: Notes = {}
        for function in self._searches.among(_with_their_modules(found)):
            notes[function] = {
                Note(_BINDS, binding.owner, binding.name)
                for binding in function.bindings
                if binding.name != "*" and not plain.isdisjoint(binding.words.split())
            }
            if function in found:
                notes[function].add(_USES)
                notes[function].update([_GIVES] if calls and _may_return(plain, function) else ())
        return notes

    def _next(self, symbols: set[Symbol], through_calls: bool, may_give: bool) -> Notes:
        notes: Notes = {}
        for function, terms in self._reads_of(symbols).items():
            notes[function] = set(_bound_to(terms, function, through_calls))
            # A module that only imports the name does nothing with it.
            if function.code.name or not all(term[0] == MODULE for term in terms):
                notes[function].add(_USES)
            if may_give and _is_made_of(terms, function, function.body.returns):
                notes[function].add(_GIVES)
        return notes

    def _reads_of(self, symbols: Iterable[Symbol]) -> dict[Function, set[str]]:
        """The terms that start by reading one of them."""
        owners = defaultdict(set)
        for owner, name in symbols:
            owners[name].add(owner)
        reads, names, spelled = defaultdict(set), set(owners), self._names.spelled_by(owners)
        for function in self._searches.among(_with_their_modules(set(spelled))):
            is_rest = not function.code.name
            own = names.intersection(function.module.names) if is_rest else spelled[function]
            for term in function.terms_with(own):
                parts = term.split(".")
                for index, name in enumerate(parts):
                    if name in owners and self._is_in(owners[name], function, parts[:index]):
                        reads[function].add(term)
        return reads

    def _is_in(self, owners: set[Namespace], function: Function, base: list[str]) -> bool:
        spaces = self._estimates.of(function, ".".join(base)) if base else [function.module]
        lineages = (self._estimates.lineage(s) for s in spaces if isinstance(s, Namespace))
        return not all(map(owners.isdisjoint, lineages))


def _summed(
    notes: Mapping[Function, Set[Note]],
) -> tuple[set[Function], set[Symbol], set[Symbol]]:
    """The users, the names that are bound, and the givers."""
    bound = ((f, note) for f, own in notes.items() for note in own if note.verb == _BINDS)
    return (
        {function for function, own in notes.items() if _USES in own},
        {(function.module.owner(note.owner), note.name) for function, note in bound},
        {function.symbol for function, own in notes.items() if _GIVES in own},
    )


def _with_their_modules(functions: set[Function]) -> set[Function]:
    """An imported name is a word of the functions that use it, and a binding of their module."""
    return functions.union(*(module.rest for module in {f.module for f in functions}))


def _may_return(words: set[str], function: Function) -> bool:
    body = function.body
    if any(word.endswith("()") for word in words):  # no term is spelled so
        return bool(body.returns)
    terms = ingredients(body.returns, body.variables, body.calls)
    return any(not words.isdisjoint(term.replace("/", ".").split(".")) for term in terms)


def _bound_to(terms: set[str], function: Function, through_calls: bool) -> Iterator[Note]:
    for binding in function.bindings:
        is_alias = not terms.isdisjoint(binding.value.split())
        if is_alias or (through_calls and _is_made_of(terms, function, binding.value)):
            yield Note(_BINDS, binding.owner, binding.name)


def _is_made_of(terms: set[str], function: Function, value: Terms) -> bool:
    return not terms.isdisjoint(ingredients(value, function.body.variables, function.body.calls))
