"""Where functions leave what they are given, worked out from the callees back to their callers.

Only calls that are spelled like a function already found are looked at, so the work grows with
the number of such functions and not with the project.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property

from lintlife.core.facts import Facts
from lintlife.core.names import last_part, listed
from lintlife.python.index import marks
from lintlife.python.index.definitions import Definitions, Function
from lintlife.python.index.digest import ANY_ARGUMENT, INSIDE, RECEIVER, Terms, last_name
from lintlife.python.index.estimates import Estimates, Invocation
from lintlife.python.index.marks import BOUND, CALLABLE, SHARED, Atom, Estimate
from lintlife.python.index.names import CALL_DEPTH, Names, Words
from lintlife.python.index.readers import Readers
from lintlife.python.index.spelling import ADDERS, KEYED_ADDERS, MERGERS, MUTATORS

# Pairs of marks: a place, and what may be left there. Any other goal counts as the shared place.
Flows = set[tuple[Atom, Atom]]
_HELPER_DEPTH = 2  # for changes


class Passing:
    def __init__(
        self,
        definitions: Definitions,
        names: Names,
        readers: Readers,
        estimates: Estimates,
        facts: Facts,
        native: Collection[str],
    ) -> None:
        self._definitions = definitions
        self._names = names
        self._readers = readers
        self._estimates = estimates
        self._facts = facts
        # Nothing is known of these but their names.
        self._unread = names.unread()
        self._opaque = {*map(last_part, native), *facts.registry_lookups, *self._unread}
        self._switches = tuple(map(marks.shortened, facts.process_wide_calls))
        self._changed: dict[tuple[Function, int], set[Atom]] = {}
        self._adding: dict[tuple[Function, int], bool] = {}
        self.to_users_of = cache(self._to_users_of)
        self.to_callees_named = cache(self._to_callees_named)

    @cached_property
    def into_shared_entries(self) -> dict[Function, set[Atom]]:
        """What each function may add to a shared container."""
        flows: defaultdict[Function, Flows] = defaultdict(set)
        for function in self._definitions.functions:
            for holder, value, piles_up in function.body.stores:
                if piles_up and value:
                    places = self._places(function, holder)
                    stored = marks.held(self._estimates.of(function, value)) if places else ()
                    flows[function].update((place, mark) for place in places for mark in stored)
        for call in self._calls_of_aliases({*ADDERS, *KEYED_ADDERS, *MERGERS}):
            stored = marks.held(call.everything())
            flows[call.caller].update((p, m) for p in marks.places(call.callee) for m in stored)
        keeping = tuple(map(marks.shortened, self._facts.keeping_calls))
        self._add_outside_calls(
            flows,
            {*self._opaque, *map(last_part, keeping)},
            lambda name: last_part(name) in self._opaque or listed(name, keeping),
        )
        return self._spread(flows)

    def _places(self, function: Function, holder: Terms) -> Estimate:
        """A container that the function makes lies nowhere, whatever it holds."""
        values = function.body.variables.get(holder)
        if values is not None and all(term[-1] == INSIDE for term in values.split()):
            return set()
        return marks.places(self._estimates.of(function, holder))

    def _to_users_of(self, words: Words) -> dict[Function, set[Atom]]:
        """What each function may hand on to code that uses one of the words."""
        flows: defaultdict[Function, Flows] = defaultdict(set)
        for function in self._readers.using(words):
            flows[function].add((SHARED, ANY_ARGUMENT))
        unread = self._names.unread(*words)
        self._add_outside_calls(flows, unread, lambda name: last_part(name) in unread)
        return self._spread(flows)

    def _to_callees_named(self, words: Words) -> dict[Function, set[Atom]]:
        """What each function may hand on to something outside the project that is named so."""
        flows: defaultdict[Function, Flows] = defaultdict(set)
        names = self._names.standing_for(words)
        self._add_outside_calls(flows, names, lambda name: listed(last_part(name), words))
        return self._spread(flows)

    def _add_outside_calls(
        self, flows: defaultdict[Function, Flows], names: set[str], is_goal: Callable[[str], bool]
    ) -> None:
        for call in self._calls_spelled(self._names.with_holders(names)):
            if any(map(is_goal, _outside_callees(call))):
                flows[call.caller].update((SHARED, mark) for mark in marks.held(call.everything()))

    def _spread(self, flows: defaultdict[Function, Flows]) -> dict[Function, set[Atom]]:
        grown = set(flows)
        for _ in range(CALL_DEPTH):
            callees = {f: set(flows[f]) for f in grown if _is_felt_by_callers(f, flows[f])}
            grown = set()
            for call, callee, is_seen in self._calls_to(callees):
                found = _seen_by_caller(call, callee, callees[callee])
                if new := set(found if is_seen else filter(_concerns_callers, found)):
                    if not new <= flows[call.caller]:
                        flows[call.caller] |= new
                        grown.add(call.caller)
        return {f: {mark for place, mark in found if place == SHARED} for f, found in flows.items()}

    def _calls_to(
        self, callees: Collection[Function]
    ) -> Iterator[tuple[Invocation, Function, bool]]:
        """With whether the caller can tell the callee by itself."""
        by_name = defaultdict(list)
        for callee in callees:
            by_name[callee.code.name].append(callee)
        spellings = {name or "lambda" for name in by_name}
        spellings.update(f.code.owner for f in callees if f.code.name in ("__init__", "__call__"))
        # A function is its own caller when it calls what is nested in it.
        for call in self._calls_spelled(self._names.with_holders(spellings), also_in=callees):
            seen = {*call.functions(), *call.constructors()}
            yield from ((call, callee, True) for callee in seen if callee in callees)
            if namesakes := by_name.get(call.spelling.rpartition(".")[2]):
                is_global = SHARED in call.callee
                for callee in self._unseen_callees(call, seen, namesakes):
                    if is_global or callee.code.owner:
                        yield call, callee, is_global

    def _unseen_callees(
        self, call: Invocation, seen: set[Function], namesakes: list[Function]
    ) -> list[Function]:
        """The caller's caller may give a subclass's instance, or an object of any class."""
        if "." not in call.spelling or call.spelling.endswith("__"):
            return []
        if seen:
            heirs = self._names.with_aliases({function.code.owner for function in seen} - {""})
            return [function for function in namesakes if function.code.owner in heirs]
        is_library = bool(marks.outside_names(call.callee))
        is_open = marks.places(call.callee) and namesakes[0].code.name not in MUTATORS
        return namesakes if is_open and not is_library else []

    def _calls_spelled(
        self, names: set[str], also_in: Iterable[Function] = ()
    ) -> Iterator[Invocation]:
        for caller in self._names.spelling(names).union(also_in):
            for number in caller.calls_spelled(names):
                yield Invocation(self._estimates, caller, number)

    def _calls_of_aliases(self, methods: set[str]) -> Iterator[Invocation]:
        """Calls that are spelled with the methods' own names are among the stores."""
        aliases = self._names.with_aliases(methods) - methods
        yield from self._calls_spelled(aliases)
        for caller in self._names.spelling(methods):
            yield from (
                Invocation(self._estimates, caller, n) for n in caller.indirect_calls(methods)
            )

    def adds_for_instance(self, method: Function, depth: int = CALL_DEPTH - 1) -> bool:
        """Whether it, or a method that it calls on its instance, may add to a shared container."""
        if self.into_shared_entries.get(method):
            return True
        if (method, depth) not in self._adding:
            numbers = method.calls_on_instance() if depth else ()
            calls = (Invocation(self._estimates, method, number) for number in numbers)
            callees = (f for call in calls for f in call.functions() if f.code.name != "__init__")
            self._adding[method, depth] = any(self.adds_for_instance(f, depth - 1) for f in callees)
        return self._adding[method, depth]

    def changes(self, function: Function, depth: int = 0) -> Iterator[Estimate]:
        """For each store and each call, the places that it may change."""
        body = function.body
        for holder, _, _ in body.stores:
            yield self._places(function, holder)
        statements = set(body.statements)
        for number, (callee, _, _) in enumerate(body.calls):
            name = callee.rpartition(".")[2]
            if name in self._switch_names or (number in statements and name not in MUTATORS):
                yield self._changed_by(Invocation(self._estimates, function, number), depth)

    def _changed_by(self, call: Invocation, depth: int) -> Estimate:
        outside = _outside_callees(call)
        if any(listed(name, self._switches) or last_part(name) in self._unread for name in outside):
            return {SHARED}
        found: set[Atom] = set()
        for callee in call.functions() if depth < _HELPER_DEPTH else ():
            if (key := (callee, depth + 1)) not in self._changed:
                self._changed[key] = set[Atom]().union(*self.changes(*key))
            found |= marks.places(call.translated(callee, self._changed[key]))
        return found

    @cached_property
    def _switch_names(self) -> set[str]:
        return self._names.standing_for(tuple(map(last_part, self._switches)))


def _is_felt_by_callers(function: Function, flows: Flows) -> bool:
    """What a constructor gives to its own instance is in the estimate of its result."""
    idle = marks.IN_RECEIVER if function.code.name == "__init__" else None
    given = ((place, mark) for place, mark in flows if place != idle and marks.is_parameter(mark))
    return any(place == SHARED or mark != RECEIVER for place, mark in given)


def _concerns_callers(flow: tuple[Atom, Atom]) -> bool:
    return marks.is_parameter(flow[1])


def _outside_callees(call: Invocation) -> list[str]:
    is_seen = any(type(atom) is not str for atom in call.callee)
    return marks.outside_names(call.callee) or ([] if is_seen else [f".{last_name(call.spelling)}"])


def _seen_by_caller(call: Invocation, callee: Function, flows: Flows) -> Flows:
    found: Flows = set()
    if not call.is_unbound(callee):  # a method answers for its own instance
        flows = {flow for flow in flows if flow[1] != RECEIVER}
    for place in {place for place, _ in flows}:
        # Places come first: most are the caller's own, and an argument may cost much more.
        if goals := marks.places(call.translated(callee, {place})):
            left = {mark for other, mark in flows if other == place}
            given = marks.held(call.translated(callee, set(filter(marks.is_parameter, left))))
            if given and (CALLABLE in left or BOUND in left):
                is_method = marks.UNSEEN in given and " partial " in callee.code.words
                given.add(CALLABLE if is_method else BOUND)
            found.update((goal, mark) for goal in goals for mark in given)
    return found
