"""Finds the calls of given functions: by their spelling first, which is cheap."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set

from lintlife.python.index import marks
from lintlife.python.index.definitions import Function, in_order
from lintlife.python.index.estimates import Estimates, Invocation
from lintlife.python.index.names import Names

_BUILT_IN_METHODS = {name for kind in (object, str, list, dict, set) for name in dir(kind)}


class Callers:
    def __init__(self, names: Names, estimates: Estimates) -> None:
        self._names = names
        self._estimates = estimates

    def spelled(self, names: Set[str], also_in: Iterable[Function] = ()) -> Iterator[Invocation]:
        for caller in in_order(self._names.spelling(names).union(also_in)):
            for number in caller.calls_spelled(names):
                yield Invocation(self._estimates, caller, number)

    def through_aliases(self, methods: Set[str]) -> Iterator[Invocation]:
        """Only those that are not spelled with the methods' own names."""
        yield from self.spelled(self._names.with_aliases(methods) - methods)
        for caller in in_order(self._names.spelling(methods)):
            for number in caller.indirect_calls(methods):
                yield Invocation(self._estimates, caller, number)

    def of(self, callees: Collection[Function]) -> Iterator[tuple[Invocation, Function, bool]]:
        """With whether the caller can tell the callee, rather than only the caller's caller."""
        by_name = defaultdict(list)
        for callee in callees:
            by_name[callee.code.name].append(callee)
        spellings = {name or "lambda" for name in by_name}
        spellings.update(f.code.owner for f in callees if f.code.name in ("__init__", "__call__"))
        # A function is its own caller when it calls what is nested in it.
        for call in self.spelled(self._names.with_holders(spellings), also_in=callees):
            seen = {*call.functions(), *call.constructors()}
            yield from ((call, callee, True) for callee in seen if callee in callees)
            base, _, name = call.spelling.rpartition(".")
            if base and name in by_name and name not in _BUILT_IN_METHODS:
                for callee in self._unseen_callees(call, seen, by_name[name]):
                    yield call, callee, not callee.code.owner

    def _unseen_callees(
        self, call: Invocation, seen: set[Function], namesakes: list[Function]
    ) -> list[Function]:
        """An argument may be of any class, and a module may be fetched by a string."""
        is_given = any(map(marks.is_parameter, marks.places(call.callee)))
        if seen:
            owners = {function.code.owner for function in seen if is_given} - {""}
            heirs = self._names.with_aliases(owners)
            return [f for f in namesakes if f.code.owner in heirs and f not in seen]
        if marks.outside_names(call.callee):
            return []
        is_given |= marks.GIVEN in call.callee
        return [f for f in namesakes if (is_given if f.code.owner else marks.SHARED in call.callee)]
