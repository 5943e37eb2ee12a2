"""Which code gets at something that a word names, through imports, variables, fields or results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from lintlife.python.index.definitions import Function, Namespace, in_order
from lintlife.python.index.digest import MODULE, Terms, ingredients
from lintlife.python.index.estimates import Estimates
from lintlife.python.index.names import CALL_DEPTH, Names, Words

Symbol = tuple[Namespace, str]


class Readers:
    def __init__(self, names: Names, estimates: Estimates) -> None:
        self._names = names
        self._estimates = estimates
        self.using = cache(lambda words: self._find(words, 0, ()))
        self.getting_from = cache(lambda words, of: self._find(words, CALL_DEPTH, of))

    def _find(self, words: Words, calls: int, of: Words) -> set[Function]:
        """Follows the results of functions through at most so many calls."""
        plain = self._names.matching(words)
        found = self._names.spelling(plain)
        if of:
            found &= self.using(of)
        symbols = {
            (function.module.owner(binding.owner), binding.name)
            for function in _with_their_modules(found)
            for binding in function.bindings
            if binding.name != "*" and not plain.isdisjoint(binding.words.split())
        }
        givers = [function for function in found if calls and _may_return(plain, function)]
        seen: set[Symbol] = set()
        for calls_left in range(calls, -1, -1):
            symbols.update(function.symbol for function in givers if calls_left)
            givers = []
            while symbols := symbols - seen:
                seen |= symbols
                reads, symbols = self._reads_of(symbols), set()
                for function, terms in reads.items():
                    # A module that only imports the name does nothing with it.
                    if function.code.name or not all(term[0] == MODULE for term in terms):
                        found.add(function)
                    symbols.update(_bound_to(terms, function, through_calls=bool(calls)))
                    if calls_left > 1 and _is_made_of(terms, function, function.body.returns):
                        givers.append(function)
        return found | self._names.spelling(self._names.unread(*words))

    def _reads_of(self, symbols: Iterable[Symbol]) -> dict[Function, set[str]]:
        """The terms that start by reading one of them."""
        owners = defaultdict(set)
        for owner, name in symbols:
            owners[name].add(owner)
        reads, names = defaultdict(set), set(owners)
        for function in _with_their_modules(self._names.spelling(owners)):
            for term in function.terms_with(names):
                parts = term.split(".")
                for index, name in enumerate(parts):
                    if name in owners and self._is_in(owners[name], function, parts[:index]):
                        reads[function].add(term)
        return reads

    def _is_in(self, owners: set[Namespace], function: Function, base: list[str]) -> bool:
        spaces = self._estimates.of(function, ".".join(base)) if base else [function.module]
        lineages = (self._estimates.lineage(s) for s in spaces if isinstance(s, Namespace))
        return not all(map(owners.isdisjoint, lineages))


def _with_their_modules(functions: set[Function]) -> list[Function]:
    """An imported name is a word of the functions that use it, and a binding of their module."""
    return in_order(functions.union(*(module.rest for module in {f.module for f in functions})))


def _may_return(words: set[str], function: Function) -> bool:
    body = function.body
    if any(word.endswith("()") for word in words):  # no term is spelled so
        return bool(body.returns)
    terms = ingredients(body.returns, body.variables, body.calls)
    return any(not words.isdisjoint(term.replace("/", ".").split(".")) for term in terms)


def _bound_to(terms: set[str], function: Function, through_calls: bool) -> Iterator[Symbol]:
    for binding in function.bindings:
        is_alias = not terms.isdisjoint(binding.value.split())
        if is_alias or (through_calls and _is_made_of(terms, function, binding.value)):
            yield function.module.owner(binding.owner), binding.name


def _is_made_of(terms: set[str], function: Function, value: Terms) -> bool:
    return not terms.isdisjoint(ingredients(value, function.body.variables, function.body.calls))
