"""The questions from which a rule says which functions it needs to see."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from lintlife.core.facts import Facts
from lintlife.python.index.digest import RAISED, Code, Marks
from lintlife.python.index.names import Names


class Candidate:
    """An outermost function with all that is nested in it, or the code outside a file's functions.

    A yes means "perhaps". Words may start or end with `*`.
    """

    def __init__(self, code: Code, names: Names, facts: Facts) -> None:
        self.code = code
        self.names = names
        self.facts = facts

    @cached_property
    def _words(self) -> set[str]:
        return set(self.code.words.split())

    def uses(self, *words: str) -> bool:
        """Itself, or through an import, a variable or a field whose value does."""
        if not self._words.isdisjoint(self.names.standing_for(words)):
            return True
        return any("*" in word and word.strip("*") in self.code.words for word in words)

    def hands_to(self, *words: str) -> bool:
        """Uses them, or gives a callable or its instance to a function that leads to a use."""
        leading = self.names.handing_to(words)
        return self.uses(*words) or any(
            callee in leading and (self.names.is_instance(given) or self._may_be_method(given))
            for callee, given, _, _ in self.code.handovers
        )

    def gets_from(self, *words: str) -> bool:
        """Uses them, or the result of a function that does."""
        return self.uses(*words) or not self._words.isdisjoint(self.names.returning_from(words))

    def spells(self, word: str) -> bool:
        return word in self._words

    def raises_object(self) -> bool:
        """One that a variable holds, as opposed to a class, a new object or the one just caught."""
        raised = (word[len(RAISED) :] for word in self._words if word.startswith(RAISED))
        return self.spells("raise") or not self.names.objects.isdisjoint(raised)

    def defines(self, *names: str) -> bool:
        """Is a function of that name, or has one inside."""
        return self.code.name in names or not self._words.isdisjoint(names)

    def has_class_body(self) -> bool:
        return not self.code.name or "class" in self._words

    def gives_callable_to(self, *words: str) -> bool:
        """To a function that is named so, or that passes it on to one."""
        names = self.names
        return any(
            names.is_callable(given) and (callee in names.passing_to(words))
            for callee, given, _, _ in self.code.handovers
        )

    def is_run_by(self, method: str) -> bool:
        """Is that method, or one that its class's own or inherited one calls."""
        names, code = self.names, self.code
        is_helper = code.name in names.run_by(method) and code.owner in names.inheriting(method)
        return is_helper or self.defines(method)

    def shared_changes(self) -> int:
        """How many of its statements change what the whole process shares."""
        names, code = self.names, self.code
        stores = sum(names.is_shared(place) for place, _ in code.stores)
        return stores + sum(callee in names.writers for callee in code.statements)

    def keeps_callable(self) -> bool:
        """In a shared place."""
        return self._keeps(self.names.is_callable) or any(
            self.names.is_instance(given) and callee in self.names.binders
            for callee, given, _, _ in self.code.handovers
        )

    def keeps_object(self) -> bool:
        """Its instance or an argument, in a shared place."""
        return self._keeps(
            lambda given: (
                "__new__()" in given or self.names.is_instance(given) or self.names.is_given(given)
            )
        ) or any(method in self.names.writers for method in self.code.own_calls)

    def _keeps(self, is_wanted: Callable[[Marks], bool]) -> bool:
        names, code = self.names, self.code
        return any(
            is_wanted(what) and names.is_shared(place) for place, what in code.stores
        ) or any(
            is_wanted(given) and names.keeps(callee, *places)
            for callee, given, *places in code.handovers
        )

    def _may_be_method(self, given: Marks) -> bool:
        """Any attribute may be a method that a library's class has."""
        return self.names.is_callable(given) or any(m[0] == "." for m in given)


Trigger = Callable[[Candidate], object]


def uses(*words: str) -> Trigger:
    return lambda candidate: candidate.uses(*words)


def hands_to(*words: str) -> Trigger:
    return lambda candidate: candidate.hands_to(*words)


def gets_from(*words: str) -> Trigger:
    return lambda candidate: candidate.gets_from(*words)


def run_by(method: str) -> Trigger:
    return lambda candidate: candidate.is_run_by(method)
