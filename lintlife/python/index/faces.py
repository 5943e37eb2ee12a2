"""All that the screen sees of one function while it looks at another.

Whatever a part of the screen reads from a callee, or from the maker of a binding, belongs here.
"""

import re
from collections.abc import Iterable

from lintlife.python.index.candidates import Screen
from lintlife.python.index.definitions import Function
from lintlife.python.index.digest import RESULT
from lintlife.python.index.estimates import Invocation
from lintlife.python.index.marks import Atom

_CALL_NUMBER = re.compile(rf"{RESULT}\d+")


def look_alike(old: Screen, new: Screen, edited: Iterable[str]) -> bool:
    """Whether two versions of a project, which differ in these files, do so only on the inside."""
    pairs: list[tuple[Function, Function]] = []
    for path in edited:
        before, after = (screen.definitions.functions_in[path] for screen in (old, new))
        if len(before) != len(after) or before[0].body != after[0].body:
            return False
        if path in old.definitions.unparsed or path in new.definitions.unparsed:
            return False
        pairs += zip(before, after, strict=True)
    changed = [(a, b) for a, b in pairs if (a.code, a.bindings) != (b.code, b.bindings)]
    return all(_written(a) == _written(b) for a, b in changed) and all(
        _estimated(old, a) == _estimated(new, b) for a, b in changed if a.code.name
    )


def _written(function: Function) -> object:
    code = function.code
    return (
        (code.name, code.owner, code.kind, function.body.parameters),
        (function.has_closure, " partial " in code.words),
        set(function.calls_on_instance().values()),
        [b._replace(value=_CALL_NUMBER.sub(RESULT, b.value)) for b in function.bindings],
    )


def _estimated(screen: Screen, function: Function) -> object:
    estimates = screen.estimates
    terms = (function.body.returns, *(t for b in function.bindings for t in b.value.split()))
    calls = (Invocation(estimates, function, number) for number in function.calls_on_instance())
    values: list[Iterable[Atom]] = [estimates.of(function, term) for term in terms]
    values += screen.writes.as_helper(function)
    values.append([callee for call in calls for callee in call.functions()])
    return [set(map(_identity, value)) for value in values]


def _identity(atom: Atom) -> object:
    """The same in both versions."""
    if isinstance(atom, str):
        return atom
    return atom.order if isinstance(atom, Function) else atom.place
