"""What a call gives when only its types could say which of several definitions it means.

    template <class T> auto box(T value) { return Boxer<T>::convert(value); }

Callers are written against one contract for the whole set. So if some `convert` is seen to return a
new reference, and none anything else, the call does.
"""

from collections.abc import Iterable

from lintlife.cpp.domains.references.execution.state import Odds, Source
from lintlife.cpp.domains.references.execution.summaries import Effect, Given, Outcome, Summary
from lintlife.cpp.domains.references.interprocedural.program import Definition
from lintlife.cpp.paths.ranges import NULL, POINTER


def all_return_objects(overloads: list[Definition]) -> bool:
    return len(overloads) > 1 and all(map(_returns_object, overloads))


def _returns_object(defined: Definition) -> bool:
    function = defined.function
    is_named = function.result is not None and "PyObject" in function.result.words
    return is_named and function.result_pointers == 1 and not function.error


def agreed(outcomes: Iterable[Outcome], arity: int) -> Summary | None:
    """Of the outcomes of all the overloads. What they do to their arguments stays unknown."""
    sources = {outcome.result.source for outcome in outcomes if outcome.result.range != NULL}
    if sources - {Source.UNKNOWN} != {Source.NEW}:
        return None
    result = Given(Source.NEW, POINTER, failure=(0, Odds.NO_MEMORY))
    return Summary((Outcome(result, (Effect(None, output=Given()),) * arity, Odds.ORDINARY),))
