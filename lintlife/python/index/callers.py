"""Finds the calls of given functions: by their spelling first, which is cheap."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from functools import cache

from lintlife.python.index import marks
from lintlife.python.index.definitions import Function
from lintlife.python.index.digest import RESULT, is_whole
from lintlife.python.index.estimates import Estimates, Invocation, classes_in
from lintlife.python.index.marks import Estimate
from lintlife.python.index.names import Names
from lintlife.python.index.searches import Searches

_BUILT_IN_METHODS = {name for kind in (object, str, list, dict, set) for name in dir(kind)}


class Callers:
    def __init__(self, names: Names, estimates: Estimates, searches: Searches) -> None:
        self._among = searches.among
        self._names = names
        self._estimates = estimates
        self._heirs = cache(lambda cls: names.with_aliases([cls]) - {cls})

    def spelled(self, names: Set[str], also_in: Iterable[Function] = ()) -> Iterator[Invocation]:
        for caller in self._among(self._names.spelling(names).union(also_in)):
            for number in caller.calls_spelled(names):
                callee, positional, keywords, _ = caller.body.calls[number]
                # With nothing to give, only a partial or a closure can pass anything on.
                if keywords or any(positional) or "." not in callee:
                    yield Invocation(self._estimates, caller, number)

    def other_names(
        self, names: Set[str], is_wanted: Callable[[Estimate], bool], makers: Set[str] = frozenset()
    ) -> set[str]:
        """With each variable, field or subclass that is made from one and has a wanted value."""
        found, waiting = set(names), list(names)
        while waiting:
            word = waiting.pop()
            for binding, code in self._names.bindings_with(word):
                name = binding.owner if binding.name == "*" else binding.name
                is_made = word in makers or " partial " in binding.words
                terms = [t for t in binding.value.split() if is_made or not _is_result(t)]
                if name not in found and is_wanted(self._estimates.of(code, " ".join(terms))):
                    found.add(name)
                    waiting.append(name)
        return found

    def to_outside(self, names: Set[str], is_goal: Callable[[str], bool]) -> Iterator[Invocation]:
        """The calls of things outside the project that have one of the names and are a goal."""
        spellings = self.other_names(
            names, lambda v: any(map(is_goal, marks.outside_names(v))), names
        )
        return (call for call in self.spelled(spellings) if any(map(is_goal, call.outside_names())))

    def through_aliases(self, methods: Set[str]) -> Iterator[Invocation]:
        """Only those that are not spelled with the methods' own names."""
        bindings = (pair for method in methods for pair in self._names.bindings_with(method))
        endings = tuple(f".{method}" for method in methods)
        yield from self.spelled(
            {b.name for b, _ in bindings if b.value.endswith(endings)} - methods
        )
        for caller in self._among(self._names.spelling(methods)):
            for number in caller.indirect_calls(methods):
                yield Invocation(self._estimates, caller, number)

    def of(
        self, callees: Collection[Function]
    ) -> Iterator[tuple[Invocation, list[Function], bool]]:
        """Each call, the callees that it is seen to run, and whether it may run another of them.

        That is one with the name of the call, which only the caller's caller could tell.
        """
        owners = defaultdict(set)
        for callee in callees:
            owners[callee.code.name].add(callee.code.owner)
        spellings = {name or "lambda" for name in owners}
        spellings.update(*(owners.get(name, ()) for name in ("__init__", "__call__")))
        # A function is its own caller when it calls what is nested in it.
        nesting = [callee for callee in callees if callee.has_closure]
        # Only a closure or a callable object comes out of a call that is spelled like the callee.
        makers = {callee.code.name or "lambda" for callee in nesting} | owners.get(
            "__call__", set()
        )
        homes = {f.symbol[0] for f in callees if f.code.name in ("__init__", "__call__")}

        def is_callee(value: Estimate) -> bool:
            lineages = map(self._estimates.lineage, classes_in(value))
            return any(atom in callees for atom in value) or not all(
                map(homes.isdisjoint, lineages)
            )

        for call in self.spelled(self.other_names(spellings - {""}, is_callee, makers), nesting):
            seen = {*call.functions(), *call.constructors()}
            base, _, name = call.spelling.rpartition(".")
            is_named = base and name in owners and name not in _BUILT_IN_METHODS
            is_open = bool(is_named) and self._may_run_another(call, seen, owners[name])
            yield call, [callee for callee in seen if callee in callees], is_open

    def _may_run_another(self, call: Invocation, seen: set[Function], owners: set[str]) -> bool:
        """An argument may be an instance of any class, or of a subclass of the one declared."""
        is_given = any(map(marks.is_parameter, marks.places(call.callee)))
        if seen:
            heirs = (self._heirs(f.code.owner) for f in seen if is_given and f.code.owner)
            return not all(map(owners.isdisjoint, heirs))
        is_open = is_given or marks.GIVEN in call.callee
        return is_open and not marks.outside_names(call.callee)


def _is_result(term: str) -> bool:
    return term[0] == RESULT and is_whole(term)
