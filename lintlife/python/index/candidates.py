"""The questions from which a rule says which functions it needs to see."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cache

from lintlife.core.facts import Facts
from lintlife.python.index.definitions import Definitions, Function
from lintlife.python.index.digest import RAISED, RECEIVER, RESULT, RETURNED, Digest, last_name
from lintlife.python.index.estimates import Estimates
from lintlife.python.index.marks import CALLABLE, IN_RECEIVER, SHARED, UNSEEN, is_parameter
from lintlife.python.index.names import Names
from lintlife.python.index.passing import Flow, Left, Passing
from lintlife.python.index.readers import Readers
from lintlife.python.index.searches import Keeper, Searches
from lintlife.python.index.spelling import ADDING_METHODS
from lintlife.python.index.writes import Writes

_ANY_CALLABLE = Flow(SHARED, CALLABLE, in_callable=True)
_INSTANCE = Flow(SHARED, RECEIVER, in_callable=False)
_BOUND_INSTANCE = Flow(SHARED, RECEIVER, in_callable=True)


class Screen:
    """All that the digests of a project say. Each part is worked out when a rule asks for it."""

    def __init__(
        self,
        digests: Mapping[str, Digest],
        facts: Facts,
        native: Collection[str],
        keeper: Keeper | None = None,
    ) -> None:
        self.definitions = definitions = Definitions(digests)
        self.facts = facts
        self.searches = searches = Searches(definitions.functions, keeper)
        self.names = names = Names(definitions, digests.values())
        self.estimates = estimates = Estimates(definitions, facts, names.unread())
        self.readers = Readers(names, estimates, searches)
        self.writes = Writes(names, estimates, facts)
        self.passing = Passing(definitions, names, self.readers, estimates, searches, facts, native)

    def titles_in(
        self, path: str, triggers: Mapping[str, Collection[Trigger]]
    ) -> dict[str, tuple[str, ...]]:
        """For each rule, the file's code that meets one of its triggers."""
        candidates = [Candidate(f, self) for f in self.definitions.functions_in[path]]
        distinct = {trigger for own in triggers.values() for trigger in own}
        met = {trigger: [c.code.title for c in filter(trigger, candidates)] for trigger in distinct}
        return {
            rule: tuple(sorted({title for trigger in own for title in met[trigger]}))
            for rule, own in triggers.items()
        }


class Candidate:
    """An outermost function with all that is nested in it, or the code outside a file's functions.

    A yes means "perhaps". Words may start or end with `*`.
    """

    def __init__(self, function: Function, screen: Screen) -> None:
        self.code = function.code
        self.names = screen.names
        self.facts = screen.facts
        self._function = function
        self._estimates = screen.estimates
        self._readers = screen.readers
        self._passing = screen.passing
        self._writes = screen.writes

    def uses(self, *words: str) -> bool:
        """Itself, or through an import, a variable or a field whose value does."""
        return self._function in self._readers.using(words)

    def hands_to(self, *words: str) -> bool:
        """Uses them, or gives a callable or its instance to a function that leads to a use."""
        left = self._passing.to_users_of(words)
        if any(flow.mark in (CALLABLE, RECEIVER, UNSEEN) for flow in left.get(self._function, ())):
            return True
        return self._function in self._readers.using(words) or self._may_set_property(left)

    def _may_set_property(self, left: Left) -> bool:
        """One whose setter leaves its value somewhere. A digest sees no call in an assignment."""
        return any(map(self.spells, self._passing.setters_among(left)))

    def gets_from(self, *words: str, of: tuple[str, ...] = ()) -> bool:
        """Uses them, or the result of a function that does. `of` ties common words to a library."""
        return self._function in self._readers.getting_from(words, of)

    def makes_with(self, word: str) -> bool:
        """May make an object whose constructor has the word."""
        return self._function in self._readers.making_with(word)

    def spells(self, word: str) -> bool:
        return f" {word} " in self.code.words

    def raises_object(self) -> bool:
        """One that a variable holds, as opposed to a class, a new object or the one just caught."""
        raised = (rest.partition(" ")[0] for rest in self.code.words.split(RAISED)[1:])
        return self.spells("raise") or not self.names.objects.isdisjoint(raised)

    def defines(self, *names: str) -> bool:
        """Is a function of that name, or has one inside."""
        return self.code.name in names or (self.spells("class") and any(map(self.spells, names)))

    def has_class_body(self) -> bool:
        return not self.code.name or self.spells("class")

    def gives_callable_to(self, *words: str) -> bool:
        """One that holds its instance, to something outside the project that is named so."""
        return _BOUND_INSTANCE in self._passing.to_callees_named(words).get(self._function, ())

    def is_run_by(self, method: str) -> bool:
        """Is that method, or one that its class's own or inherited one calls."""
        names, code = self.names, self.code
        is_helper = code.owner in names.inheriting(method) and code.name in names.run_by(method)
        return is_helper or code.name == method or self.spells(method)

    def changes_shared(self, times: int) -> bool:
        """Whether so many of its statements change what the whole process shares."""
        return self._writes.are_shared(self._function, times)

    def keeps_callable(self) -> bool:
        """One that holds its instance, an argument or its result, as a shared container's entry."""
        if self._may_set_property(self._passing.into_shared_entries):
            return True
        flows = self._passing.into_shared_entries.get(self._function, ())
        if _ANY_CALLABLE not in flows or not self.code.name:
            return _BOUND_INSTANCE in flows
        held = (flow.mark for flow in flows if flow.in_callable)
        return any(mark == RETURNED or is_parameter(mark) for mark in held)

    def keeps_any_callable(self) -> bool:
        return _ANY_CALLABLE in self._passing.into_shared_entries.get(self._function, ())

    def keeps_object(self) -> bool:
        """Its instance or an argument, as one more entry of a shared container."""
        passing = self._passing
        is_set = self._may_set_property(passing.into_shared_entries)
        return is_set or passing.adds_for_instance(self._function)

    def keeps_instance(self) -> bool:
        """As it is, in a shared container, and by a statement of its own."""
        function, estimates = self._function, self._estimates
        if _INSTANCE not in self._passing.into_shared_entries.get(function, ()):
            return False
        # A method such as `add` may be a native one, which keeps its argument anywhere.
        is_anywhere = any(map(self.spells, ADDING_METHODS))
        return any(
            RECEIVER in estimates.of(function, value)
            and (is_anywhere or SHARED in estimates.places(function, holder))
            for holder, value, _ in function.body.stores
        )

    def gives_itself_to(self, named: Callable[[str], bool], *, is_stored: bool = False) -> bool:
        """Whether a callee with such a name may get something that holds its instance.

        With `is_stored`, only a call whose very result goes into a field or a container counts.
        """
        if not self.code.owner and not self.spells("class"):
            return False
        function, calls = self._function, self._function.body.calls
        if is_stored:
            terms = " ".join([value for _, value, _ in function.body.stores]).split()
            calls = [calls[int(t[1:])] for t in terms if t[0] == RESULT and "." not in t]
        for callee, positional, keywords, _ in calls:
            given = " ".join((*positional, *keywords.values())).strip()
            if given and any(named(last_name(term)) for term in callee.split()):
                if RECEIVER in self._estimates.of(function, given):
                    return True
        return False

    def stores_itself(self) -> bool:
        """Whether it may give its instance something that holds the instance."""
        function, estimate = self._function, self._estimates.of
        return any(
            value
            and IN_RECEIVER in estimate(function, holder)
            and RECEIVER in estimate(function, value)
            for holder, value, _ in function.body.stores
        )


Trigger = Callable[[Candidate], object]  # one that several rules share is tried once


@cache
def uses(*words: str) -> Trigger:
    return lambda candidate: candidate.uses(*words)


@cache
def hands_to(*words: str) -> Trigger:
    return lambda candidate: candidate.hands_to(*words)


@cache
def gets_from(*words: str) -> Trigger:
    return lambda candidate: candidate.gets_from(*words)


@cache
def run_by(method: str) -> Trigger:
    return lambda candidate: candidate.is_run_by(method)
