"""Which places a function's statements may change, themselves or through helpers."""

from collections.abc import Iterator
from functools import cache

from lintlife.core.facts import Facts
from lintlife.core.names import last_part, listed
from lintlife.python.index import marks
from lintlife.python.index.definitions import Function
from lintlife.python.index.estimates import Estimates, Invocation
from lintlife.python.index.marks import SHARED, Atom, Estimate
from lintlife.python.index.names import Names
from lintlife.python.index.spelling import MUTATORS

_HELPER_DEPTH = 2


class Writes:
    def __init__(self, names: Names, estimates: Estimates, facts: Facts) -> None:
        self._estimates = estimates
        self._unread = names.unread()
        self._switches = tuple(map(marks.shortened, facts.process_wide_calls))
        self._switch_names = names.standing_for(tuple(map(last_part, self._switches)))
        self._of_helper = cache(self._of_whole)

    def are_shared(self, function: Function, least: int) -> bool:
        """Whether so many of its statements may change what the whole process shares."""
        commands = self._commands(function)
        to_spare = len(function.body.stores) + len(commands) - least
        changes = self._of(function, commands, 0)
        while least > 0 and to_spare >= 0:
            if SHARED in next(changes):
                least -= 1
            else:
                to_spare -= 1
        return least <= 0

    def as_helper(self, function: Function) -> list[Estimate]:
        """What its callers may see it change."""
        return [self._of_helper(function, depth + 1) for depth in range(_HELPER_DEPTH)]

    def _of(self, function: Function, commands: list[int], depth: int) -> Iterator[Estimate]:
        for holder, _, _ in function.body.stores:
            yield self._estimates.places(function, holder)
        for number in commands:
            yield self._of_call(Invocation(self._estimates, function, number), depth)

    def _of_whole(self, helper: Function, depth: int) -> Estimate:
        return frozenset[Atom]().union(*self._of(helper, self._commands(helper), depth))

    def _commands(self, function: Function) -> list[int]:
        """The calls that may be made for their effect."""
        body, switches = function.body, self._switch_names
        statements = set(body.statements)
        names = enumerate([callee.rpartition(".")[2] for callee, _, _, _ in body.calls])
        return [
            number
            for number, name in names
            if name in switches or (number in statements and name not in MUTATORS)
        ]

    def _of_call(self, call: Invocation, depth: int) -> Estimate:
        for name in call.outside_names():
            if listed(name, self._switches) or last_part(name) in self._unread:
                return {SHARED}
        helpers = call.functions() if depth < _HELPER_DEPTH else ()
        changed = (call.translated(f, self._of_helper(f, depth + 1)) for f in helpers)
        return marks.places(set[Atom]().union(*changed))
