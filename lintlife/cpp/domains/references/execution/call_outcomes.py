"""How likely a library call is to fail, and who else will hold its result."""

from dataclasses import dataclass

from lintlife.core.facts import Facts
from lintlife.core.names import listed
from lintlife.core.signatures import Returns, Role, Signature, Trait
from lintlife.cpp.domains.references.declarations.families import family_made_by, family_served_by
from lintlife.cpp.domains.references.declarations.formats import builds_tuple
from lintlife.cpp.domains.references.execution.state import Cell, Life, Odds, Sign, Source
from lintlife.cpp.paths.terms import Op, Term

_SMALL_NUMBERS = range(-5, 257)  # CPython keeps one of each
_COMPUTING = {Trait.CALLS, Trait.CACHES_SMALL}  # such a result may last, but is no fixture


def sign_of_raising(exception: str, facts: Facts) -> Sign:
    if listed(exception, facts.value_exceptions):
        return Sign.REFUSED
    return Sign.FAILED if listed(exception, facts.type_exceptions) else Sign.RAISED


@dataclass(frozen=True)
class CallOutcomes:
    name: str
    signature: Signature
    arguments: tuple[Term, ...]
    subject: Cell  # the first argument
    facts: Facts
    is_self: bool  # the first argument is the object whose method this is
    is_type_checked: bool  # the function tests that argument for the type that the call needs
    maker: Signature | None  # of the call that gave that argument

    def family(self) -> str:
        """Of the built-in type that it makes, if that is known."""
        if self.signature.roles[:1] == (Role.BUILD_FORMAT,):
            formats = (a.name for a in self.arguments[:1] if a.op is Op.STRING)
            if not any(map(builds_tuple, formats)):
                return ""
        return family_made_by(self.name, self.facts.built_in_types)

    def type_test(self) -> int | None:
        """The answer, if it asks for the type of an object whose type is known."""
        asked = family_served_by(self.name, self.facts.built_in_types)
        if not (asked and self.subject.family and listed(self.name, self.facts.type_tests)):
            return None
        return int(asked == self.subject.family)

    def checks_fixture(self) -> bool:
        """Whether it makes sure of the type of something that was looked up in a module."""
        is_result = self.maker is not None and bool(self.maker.traits & _COMPUTING)
        is_fixture = self.subject.source is Source.NEW and self.subject.life is Life.LASTING
        return is_fixture and not is_result and listed(self.name, self.facts.type_tests)

    def life(self) -> Life:
        traits = self.signature.traits
        if Trait.LASTING in traits:
            return Life.LASTING
        if Trait.SHARED in traits:
            is_lasting = Trait.ATTRIBUTE in traits and self.subject.life is Life.LASTING
            return Life.LASTING if is_lasting else Life.SHARED
        return Life.LASTING if self._is_resultless() or self._is_cached() else Life.FRESH

    def _is_resultless(self) -> bool:
        """Whether it calls a method, by a name that comes before the format."""
        is_call = Trait.CALLS in self.signature.traits
        is_named = is_call and self.signature.roles[1:2] == (Role.BORROWS,)
        names = (a.name for a in self.arguments[1:2] if a.op is Op.STRING)
        return is_named and any(name in self.facts.resultless_methods for name in names)

    def _is_cached(self) -> bool:
        """Whether CPython keeps one object for this argument."""
        number = self.subject.range.only
        if Trait.CACHES_SMALL in self.signature.traits:
            texts = (a.name for a in self.arguments[:1] if a.op is Op.STRING)
            return number in _SMALL_NUMBERS or any(len(text) <= 1 for text in texts)
        return Trait.CACHES_EMPTY in self.signature.traits and number == 0

    def of_failure(self) -> Odds:
        if Trait.ALLOCATES in self.signature.traits:
            return Odds.NO_MEMORY
        is_sure = Trait.INFALLIBLE in self.signature.traits or self._is_fixed()
        return Odds.BROKEN if is_sure else Odds.ORDINARY

    def of_raising(self) -> Odds:
        """Of a path that comes to a call which sets an exception."""
        if self.signature.traits & {Trait.ALLOCATES, Trait.INFALLIBLE}:
            return self.of_failure()
        exception = self.arguments[0].name if self.arguments else ""
        if not listed(exception, self.facts.improbable_exceptions):
            return Odds.ORDINARY
        return Odds.NO_MEMORY if listed(exception, self.facts.memory_exceptions) else Odds.BROKEN

    def sign_of_failure(self) -> Sign | None:
        """None if its result does not show a failure."""
        is_silent = self.signature.returns is Returns.UNKNOWN
        return None if is_silent or Trait.MAY_END in self.signature.traits else Sign.FAILED

    def failure(self, result: int) -> tuple[int, Odds] | None:
        """For a cell that is `result` if the call has failed."""
        odds = self.of_failure()
        return (result, odds) if odds and Trait.MAY_END not in self.signature.traits else None

    def _is_fixed(self) -> bool:
        """Whether nothing that a user supplies can make it fail."""
        subject, returns, traits = self.subject, self.signature.returns, self.signature.traits
        others = self.arguments[1:]
        if Trait.ATTRIBUTE in traits and self.is_self and any(a.op is Op.STRING for a in others):
            return True
        if Trait.NEEDS_TYPE in traits:
            served = family_served_by(self.name, self.facts.built_in_types)
            is_right = self.is_type_checked or (bool(served) and served == subject.family)
            return is_right and all(a.op is not Op.CONSTANT for a in others)
        is_made_here = subject.source is Source.NEW and subject.life is Life.FRESH
        if returns is Returns.POINTER:  # into a built-in object that was just made
            return is_made_here and bool(subject.family)
        if returns is Returns.STATUS:
            return is_made_here and not self.signature.is_counting
        has_arguments = any(a.number or a.op is not Op.CONSTANT for a in others)
        is_bare_call = returns is Returns.NEW and subject.life is Life.LASTING and not has_arguments
        is_look_up = bool(traits & {Trait.LASTING, Trait.SHARED})
        return is_bare_call or (is_look_up and self.life() is Life.LASTING)
