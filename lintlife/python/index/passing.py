"""Where functions leave what they are given, worked out from the callees back to their callers.

Only calls that are spelled like a function already found are looked at, so the work grows with
the number of such functions and not with the project.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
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
from lintlife.python.index.sharing import shared_classes
from lintlife.python.index.spelling import ADDING_METHODS


class Flow(NamedTuple):
    """Something that a function may leave in a place. Any other goal counts as the shared place."""

    place: Atom
    mark: Atom
    in_callable: bool


Flows = defaultdict[Function, set[Flow]]
Left = dict[Function, set[Flow]]  # only in the shared place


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
        self._callers = Callers(names, estimates)
        self._keeping = tuple(map(marks.shortened, facts.keeping_calls))
        # Nothing is known of these but their names.
        self._opaque = {*map(last_part, native), *facts.registry_lookups, *names.unread()}
        self._opaque_methods = {*native, *names.unread()}  # a registry's keys have dots
        self._adding: dict[tuple[Function, int], bool] = {}
        self.to_users_of = cache(self._to_users_of)
        self.to_callees_named = cache(self._to_callees_named)

    @cached_property
    def into_shared_entries(self) -> Left:
        """What each function may add to a shared container."""
        flows: Flows = defaultdict(set)
        for function in self._definitions.functions:
            for holder, value, piles_up in function.body.stores:
                places = self._estimates.places(function, holder) if piles_up and value else set()
                if lasting := self._lasting(function, places):
                    flows[function].update(_flows(lasting, self._estimates.of(function, value)))
        for call in self._callers.through_aliases(ADDING_METHODS):
            lasting = self._lasting(call.caller, marks.places(call.callee))
            flows[call.caller].update(_flows(lasting, call.everything()))
        self._add_outside_calls(
            flows,
            {*self._opaque, *map(last_part, self._keeping)},
            self._may_keep,
        )
        return self._spread(flows)

    def _may_keep(self, outside: str) -> bool:
        opaque = self._opaque_methods if outside[0] == marks.ANY_OBJECT else self._opaque
        return last_part(outside) in opaque or listed(outside, self._keeping)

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
        flows: Flows = defaultdict(set)
        for function in self._readers.using(words):
            for value in self._given_to(words, function):
                flows[function].update(_flows([SHARED], value))
        unread = self._names.unread(*words)
        self._add_outside_calls(flows, unread, lambda name: last_part(name) in unread)
        return self._spread(flows)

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
        flows: Flows = defaultdict(set)
        names = self._names.matching(words)
        self._add_outside_calls(flows, names, lambda name: listed(last_part(name), words))
        return self._spread(flows)

    def _add_outside_calls(
        self, flows: Flows, names: set[str], is_goal: Callable[[str], bool]
    ) -> None:
        for call in self._callers.spelled(self._names.with_holders(names)):
            if any(map(is_goal, call.outside_names())):
                flows[call.caller].update(_flows([SHARED], call.everything()))

    def _spread(self, flows: Flows) -> Left:
        grown = set(flows)
        for _ in range(CALL_DEPTH):
            callees = {f: passed for f in grown if (passed := _of_arguments(flows[f]))}
            grown = set()
            for call, callee, is_seen in self._callers.of(callees):
                found = set(self._seen_by_caller(call, callee, callees[callee]))
                found = found if is_seen else _of_arguments(found)
                if found and not found <= flows[call.caller]:
                    flows[call.caller] |= found
                    grown.add(call.caller)
        return {f: {flow for flow in found if flow.place == SHARED} for f, found in flows.items()}

    def _seen_by_caller(
        self, call: Invocation, callee: Function, flows: set[Flow]
    ) -> Iterator[Flow]:
        goals = {
            place: self._lasting(call.caller, marks.places(call.translated(callee, {place})))
            for place in {flow.place for flow in flows}
        }
        for place, mark, in_callable in flows:
            # A method answers for its own instance.
            if goals[place] and (mark != RECEIVER or call.is_unbound(callee)):
                given = call.translated(callee, {mark})
                given.update([UNSEEN] * call.passes_object_and_attribute())
                if in_callable and UNSEEN in given and " partial " in callee.code.words:
                    given.add(CALLABLE)
                yield from _flows(goals[place], given, in_callable)

    def _lasting(self, function: Function, places: Estimate) -> Estimate:
        """Most methods fill an object that no module or class ever keeps."""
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


def _of_arguments(flows: set[Flow]) -> set[Flow]:
    """Those that concern a caller."""
    return {
        flow
        for flow in flows
        if marks.is_parameter(flow.mark) and (flow.place == SHARED or flow.mark != RECEIVER)
    }
