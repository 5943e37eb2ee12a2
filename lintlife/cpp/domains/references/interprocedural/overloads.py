"""What a call gives when only its types could say which of several definitions it means.

    template <class T> auto box(T value) { return Boxer<T>::convert(value); }

Callers are written against one contract for the whole set. So if some `convert` is seen to return a
new reference, and none anything else, the call does.
"""

from collections.abc import Iterable

from lintlife.cpp.domains.references.execution.state import Odds, Source
from lintlife.cpp.domains.references.execution.summaries import Effect, Given, Outcome, Summary
from lintlife.cpp.domains.references.interprocedural.program import Definition, Program, accepts
from lintlife.cpp.paths.ranges import NULL, POINTER
from lintlife.cpp.syntax.constructs import Call


def is_specialised(call: Call) -> bool:
    """Whether a template's arguments choose the class in which its callee lies."""
    name = call.callee
    while (inner := name.field("name")) and inner.kind == "qualified_identifier":
        name = inner
    return (scope := name.field("scope")) is not None and scope.kind == "template_type"


def overloads_of(program: Program, caller: Definition, call: Call) -> list[Definition]:
    """None of them, unless there are several and each returns an object."""
    is_open = is_specialised(call)  # a specialisation may lie in any file
    owner = "".join(call.callee.scopes[-1:])
    found = [
        Definition(unit, function)
        for unit, _ in program.units_naming(call.identifier, caller.unit, only_parts=not is_open)
        for function in unit.functions.get(call.identifier, ())
        if accepts(function, len(call.arguments)) and (not is_open or function.owner == owner)
    ]
    return found if len(found) > 1 and all(map(_returns_object, found)) else []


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
