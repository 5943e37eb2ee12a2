"""Where functions leave what they are given, worked out from the callees back to their callers.

Only calls that are spelled like a function already found are looked at, so the work grows with
the number of such functions and not with the project.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from lintlife.core.facts import Facts
from lintlife.core.names import last_part, listed
from lintlife.python.index import marks
from lintlife.python.index.callers import Callers
from lintlife.python.index.definitions import Definitions, Function, Namespace
from lintlife.python.index.digest import ANY_ARGUMENT, RECEIVER
from lintlife.python.index.estimates import Estimates, Invocation
from lintlife.python.index.marks import BOUND, CALLABLE, SHARED, UNSEEN, Atom, Estimate
from lintlife.python.index.names import CALL_DEPTH, Names, Words
from lintlife.python.index.readers import Readers
from lintlife.python.index.searches import Searches
from lintlife.python.index.sharing import shared_classes
from lintlife.python.index.spelling import ADDING_METHODS, NATIVE_DEPTH

_LIBRARY_PLACES = frozenset({SHARED, marks.IN_RECEIVER})


class Flow(NamedTuple):
    """Something that a function may leave in a place. Any other goal counts as the shared place."""

    place: Atom
    mark: Atom
    in_callable: bool


Flows = defaultdict[Function, set[Flow]]
Noted = dict[Function, frozenset[Flow]]
Left = dict[Function, set[Flow]]  # only in the shared place


class Passing:
    def __init__(
        self,
        definitions: Definitions,
        names: Names,
        readers: Readers,
        estimates: Estimates,
        searches: Searches,
        facts: Facts,
        native: Collection[str],
    ) -> None:
        self._definitions = definitions
        self._names = names
        self._readers = readers
        self._estimates = estimates
        self._callers = Callers(names, estimates, searches)
        self._searches = searches
        self._keeping = tuple(map(marks.shortened, facts.keeping_calls))
        self._native = native
        self._lookups = facts.registry_lookups
        self._adding: dict[tuple[Function, int], bool] = {}
        self._setters: dict[int, tuple[Left, set[str]]] = {}  # the result keeps its id taken
        self.to_users_of = searches.kept(self._to_users_of)
        self.to_callees_named = searches.kept(self._to_callees_named)
        self._into_python = searches.kept(self._into_python_containers)
        self._into_native = searches.kept(self._into_native_code)

    @cached_property
    def into_shared_entries(self) -> Left:
        """What each function may add to a shared container."""
        python, native = self._into_python(), self._into_native()
        return python | {f: flows.union(python.get(f, ())) for f, flows in native.items()}

    def setters_among(self, left: Left) -> set[str]:
        """The names of the properties in a search's result whose setters leave their value."""
        if id(left) not in self._setters:
            setters = (f for f in left if f.code.kind == "property" and f.body.parameters)
            names = {f.code.name for f in setters if _of_arguments(left[f])}
            self._setters[id(left)] = left, names
        return self._setters[id(left)][1]

    def _into_python_containers(self) -> Left:
        return self._spread(self._stores)

    def _stores(self) -> Flows:
        flows: Flows = defaultdict(set)
        for function in self._searches.among(self._definitions.functions):
            for holder, value, piles_up in function.body.stores:
                places = self._estimates.places(function, holder) if piles_up and value else set()
                if lasting := self._lasting(function, places):
                    flows[function].update(_flows(lasting, self._estimates.of(function, value)))
        for call in self._callers.through_aliases(ADDING_METHODS):
            lasting = self._lasting(call.caller, marks.places(call.callee))
            flows[call.caller].update(_flows(lasting, call.everything()))
        unread = self._names.unread()
        self._add_outside_calls(
            flows,
            unread.union(map(last_part, self._keeping)),
            lambda name: last_part(name) in unread or listed(name, self._keeping),
        )
        return flows

    def _into_native_code(self) -> Left:
        return self._spread(self._native_calls, NATIVE_DEPTH)

    def _native_calls(self) -> Flows:
        """Only the names of exports are known. Those with dots are keys, and no methods."""
        methods = set(self._native)
        names = {*map(last_part, methods), *self._lookups} if methods else set()
        flows: Flows = defaultdict(set)
        self._add_outside_calls(
            flows,
            names,
            lambda name: last_part(name) in (methods if name[0] == marks.ANY_OBJECT else names),
        )
        return flows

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

    def _to_users_of(self, words: Words) -> Left:
        """What each function may hand on to a use of one of the words."""
        return self._spread(partial(self._uses, words, self._readers.using(words)))

    def _uses(self, words: Words, users: set[Function]) -> Flows:
        flows: Flows = defaultdict(set)
        for function in self._searches.among(users):
            for value in self._given_to(words, function):
                flows[function].update(_flows([SHARED], value))
        unread = self._names.unread(*words)
        self._add_outside_calls(flows, unread, lambda name: last_part(name) in unread)
        return flows

    def _given_to(self, words: Words, user: Function) -> Iterator[Estimate]:
        """What may meet the thing named: as an argument of it or its method, or as an entry."""
        if any(word.endswith("()") and f" {word} " in user.code.words for word in words):
            yield {ANY_ARGUMENT}  # the object of such a call may hold anything by then
            return
        for _, value, piles_up in user.body.stores:
            yield self._estimates.of(user, value if piles_up else "")
        for number in range(len(user.body.calls)):
            call = Invocation(self._estimates, user, number)
            for name in call.outside_names():
                is_method = name[0] in (".", marks.ANY_OBJECT) and "." in call.spelling
                if is_method or any(listed(part, words) for part in name.split(".")):
                    yield call.everything()

    def _to_callees_named(self, words: Words) -> Left:
        """What each function may hand on to something outside the project that is named so."""
        return self._spread(partial(self._calls_named, words))

    def _calls_named(self, words: Words) -> Flows:
        flows: Flows = defaultdict(set)
        names = self._names.matching(words)
        for call in self._callers.to_outside(names, lambda name: listed(last_part(name), words)):
            # An argument may be any object, while only a module or a library is guessed about.
            if marks.outside_names(call.callee) or marks.places(call.callee) <= _LIBRARY_PLACES:
                flows[call.caller].update(_flows([SHARED], call.everything()))
        return flows

    def _add_outside_calls(
        self, flows: Flows, names: set[str], is_goal: Callable[[str], bool]
    ) -> None:
        for call in self._callers.to_outside(names, is_goal):
            flows[call.caller].update(_flows([SHARED], call.everything()))

    def _spread(self, start: Callable[[], Flows], depth: int = CALL_DEPTH) -> Left:
        flows = new = self._searches.round(start, Flow)
        for _ in range(depth):
            new = self._searches.round(partial(self._in_callers, new, flows), Flow)
            flows = flows | {f: found.union(flows.get(f, ())) for f, found in new.items()}
        return {f: {flow for flow in found if flow.place == SHARED} for f, found in flows.items()}

    def _in_callers(self, latest: Noted, known: Noted) -> Flows:
        callees = {f: passed for f, found in latest.items() if (passed := _of_arguments(found))}
        by_name = _by_name(callees)
        new: Flows = defaultdict(set)
        for call, seen, is_open in self._callers.of(callees):
            found = {flow for f in seen for flow in self._seen_by_caller(call, f, callees[f])}
            if is_open:
                namesake, merged = by_name[last_part(call.spelling)]
                found |= _of_arguments(set(self._seen_by_caller(call, namesake, merged)))
            new[call.caller] |= found.difference(known.get(call.caller, ()))
        return new

    def _seen_by_caller(
        self, call: Invocation, callee: Function, flows: set[Flow]
    ) -> Iterator[Flow]:
        goals = {
            place: self._lasting(call.caller, marks.places(call.translated(callee, {place})))
            for place in {flow.place for flow in flows}
        }
        unseen = [UNSEEN] if any(goals.values()) and call.passes_object_and_attribute() else []
        for place, mark, in_callable in flows:
            # A method answers for its own instance.
            if goals[place] and (mark != RECEIVER or call.is_unbound(callee)):
                given = call.translated(callee, {mark}).union(unseen)
                if in_callable and UNSEEN in given and " partial " in callee.code.words:
                    given.add(CALLABLE)
                yield from _flows(goals[place], given, in_callable)

    def _lasting(self, function: Function, places: Estimate) -> Estimate:
        """Most methods fill an object that no module or class ever keeps."""
        if marks.IN_RECEIVER not in places:
            return places - {marks.GIVEN}
        is_idle = function.code.name == "__init__" or (
            marks.GIVEN not in places and function.symbol[0] not in self._shared_classes
        )
        return places - {marks.GIVEN, marks.IN_RECEIVER if is_idle else None}

    @cached_property
    def _shared_classes(self) -> set[Namespace]:
        return shared_classes(self._definitions, self._estimates)


def _flows(places: Iterable[Atom], value: Estimate, in_callable: bool = False) -> Iterator[Flow]:
    in_callable = in_callable or CALLABLE in value or BOUND in value
    held = marks.held(value) - {BOUND}
    return (Flow(place, mark, in_callable) for place in places for mark in held)


def _by_name(callees: Left) -> dict[str, tuple[Function, set[Flow]]]:
    """For each name, one method that stands for all: whichever argument any of them keeps."""
    merged: dict[str, tuple[Function, set[Flow]]] = {}
    for callee, flows in callees.items():
        _, found = merged.setdefault(callee.code.name, (callee, set()))
        for place, mark, in_callable in flows if callee.code.owner else ():
            is_argument = place not in (SHARED, marks.IN_RECEIVER)
            goal = marks.PART + ANY_ARGUMENT[1:] if is_argument else place
            found.update([Flow(goal, ANY_ARGUMENT, in_callable)] * (mark != RECEIVER))
    return merged


def _of_arguments(flows: Iterable[Flow]) -> set[Flow]:
    """Those that concern a caller."""
    return {
        flow
        for flow in flows
        if marks.is_parameter(flow.mark) and (flow.place == SHARED or flow.mark != RECEIVER)
    }
