"""Finds the calls of given functions: by their spelling first, which is cheap."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from functools import cache

from lintlife.python.index import marks
from lintlife.python.index.definitions import Function, in_order
from lintlife.python.index.estimates import Estimates, Invocation
from lintlife.python.index.names import Names

_BUILT_IN_METHODS = {name for kind in (object, str, list, dict, set) for name in dir(kind)}


class Callers:
    def __init__(self, names: Names, estimates: Estimates) -> None:
        self._names = names
        self._estimates = estimates
        self._heirs = cache(lambda cls: names.with_aliases([cls]) - {cls})

    def spelled(self, names: Set[str], also_in: Iterable[Function] = ()) -> Iterator[Invocation]:
        for caller in in_order(self._names.spelling(names).union(also_in)):
            for number in caller.calls_spelled(names):
                callee, positional, keywords, _ = caller.body.calls[number]
                # With nothing to give, only a partial or a closure can pass anything on.
                if keywords or any(positional) or "." not in callee:
                    yield Invocation(self._estimates, caller, number)

    def through_aliases(self, methods: Set[str]) -> Iterator[Invocation]:
        """Only those that are not spelled with the methods' own names."""
        yield from self.spelled(self._names.with_aliases(methods) - methods)
        for caller in in_order(self._names.spelling(methods)):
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
        for call in self.spelled(self._names.with_holders(spellings - {""}), also_in=nesting):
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
