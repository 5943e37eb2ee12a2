"""Which classes may have an instance that lives as long as the process."""

from collections.abc import Iterator

from lintlife.python.index.definitions import Definitions, Function, Namespace
from lintlife.python.index.estimates import Estimates, Invocation, classes_in
from lintlife.python.index.marks import OBJECT, Estimate


def shared_classes(definitions: Definitions, estimates: Estimates) -> set[Namespace]:
    """With their bases, and the classes of their fields."""
    values = (value for code in definitions.functions for value in _kept_by(code, estimates))
    found: set[Namespace] = set()
    waiting = list(set(values))
    while waiting:
        value = waiting.pop()
        lineages = (estimates.lineage(cls) for cls in classes_in(value) if OBJECT in value)
        for cls in {base for lineage in lineages for base in classes_in(lineage)} - found:
            found.add(cls)
            bindings = (pair for pairs in cls.bindings.values() for pair in pairs)
            waiting += (estimates.of(code, b.value) for b, code in bindings if b.is_field)
    return found


def _kept_by(function: Function, estimates: Estimates) -> Iterator[Estimate]:
    """What a function assigns to shared variables; or all that is made at import."""
    if function.code.name:
        yield from (estimates.of(function, b.value) for b in function.bindings if not b.is_field)
        return
    # One call of each callee is enough, and spares the arguments of long tables.
    for number in {call[0]: n for n, call in enumerate(function.body.calls)}.values():
        call = Invocation(estimates, function, number)
        yield frozenset((OBJECT, *classes_in(call.callee)))
        yield from (estimates.of(callee, callee.body.returns) for callee in call.functions())
