"""Code that holds the GIL waits for a thread that needs it.

## Why it matters

Python calls a bound function, and destroys a bound object, with the GIL held. If that code joins a
thread, waits for a future or locks a mutex while the other side is about to take the GIL, each
waits for the other for ever. Every other Python thread stops too, and Ctrl-C does nothing. A
function that locks a mutex and then gives up the GIL is its own other side: it takes the GIL back
before it unlocks, while a second caller holds the GIL and waits for the mutex.

## Example

```cpp
#include <pybind11/pybind11.h>

#include <thread>

namespace py = pybind11;

PYBIND11_MODULE(example, m) {
  m.def("run", [](const py::function& task) {
    std::thread worker([&] {
      py::gil_scoped_acquire gil;
      task();
    });
    worker.join();
  });
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

#include <thread>

namespace py = pybind11;

PYBIND11_MODULE(example, m) {
  m.def("run", [](const py::function& task) {
    std::thread worker([&] {
      py::gil_scoped_acquire gil;
      task();
    });
    py::gil_scoped_release unlocked;
    worker.join();
  });
}
```

## Confidence

- High: a wait for a thread or future that is seen to take the GIL.
- Medium: a mutex, at which two callers must meet; a thread that only calls a `std::function` which
  Python can supply.
- Low: a wait after a guard whose class is out of sight, or after an earlier wait without the GIL; a
  mutex whose other holder may have had the GIL all along; the destructor of a class with a holder
  of the project's own.

## Not reported

- A wait with the GIL given up, by a guard, a `call_guard` or `Py_BEGIN_ALLOW_THREADS`.
- A thread that is not seen to take the GIL, or to call a `std::function` that Python can supply.
- Waits with a time limit, condition variables, promises, and the implicit join of a `std::jthread`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Harm, Site, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.cpp.domains.bindings import bindings, implementations, registrations_in
from lintlife.cpp.domains.gil import Hold
from lintlife.cpp.domains.guards import Change
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.paths.call_graph import Reached
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Constants
from lintlife.cpp.paths.feasibility import constants_passed, path_to
from lintlife.cpp.syntax.constructs import Function, function_around
from lintlife.cpp.syntax.nodes import Node

from .waits import WAITING_WORDS, Wait, may_need_gil, may_wait, may_wait_for_thread, wait_at

_DEALLOCATING_CALLS = ("tp_free", "PyObject_Del", "PyObject_GC_Del")
_Searched = dict[tuple[Function, int, Constants], list[tuple[Reached, Wait, Harm]]]


class Entry(NamedTuple):
    """A function that Python runs with the GIL held."""

    function: Function
    site: Site
    label: str
    harm: Harm = Harm.shown()


def _may_prove(file: CppFile) -> bool:
    is_entered = file.uses_interpreter and may_need_gil(file) and any(_entries(file))
    return is_entered and may_wait_for_thread(file) and bool(file.once(_hazards))


@rule(
    effect=Effect.HANG,
    triggers=(lambda file: file.once(_hazards),),
    gate=(_may_prove,),
    low_in_tests=True,
)
def wait_under_gil(file: CppFile) -> Verdicts:
    return file.verdicts(lambda configuration: configuration.once(_hazards))


def _hazards(file: CppFile) -> list[Hazard]:
    if not (file.uses_interpreter and may_need_gil(file) and may_wait(file)):
        return []
    searched: _Searched = {}
    found: dict[Node, Hazard] = {}
    for entry in sorted(_entries(file), key=lambda entry: not entry.harm):
        for place, wait, harm in _waits(file, entry.function, call_graph.CALL_DEPTH, searched):
            is_here = file.is_here(place.node)
            hazard = Hazard(
                f"this code holds the GIL while it waits for {wait.what} that needs the GIL",
                at=place.node if is_here else entry.site,
                label="waits, holding the GIL" if is_here else "leads to a wait",
                trail=(Step(entry.site, entry.label), *place.trail("waits"), *wait.trail),
                harm=entry.harm & harm & wait.harm,
                cause=place.node,
                origin=place.node,
                proof=wait.proof,
                help=_help(file),
            )
            found.setdefault(place.node, hazard)
    return list(found.values())


def _entries(file: CppFile) -> Iterator[Entry]:
    for binding in bindings(file):
        policies = Policies(file, binding)
        if binding.style != "registry" and not policies.releasing_guard(file.gil.guards):
            functions = file.calls.defined(implementations(file, binding))
            harm = policies.unread_extra
            if len(functions) > 1:
                harm = Harm.unseen("it is not known which overload is bound")
            for function in functions:
                yield Entry(function, binding.header, "is called with the GIL held", harm)
    for bound in registrations_in(file, file.tree):
        words = {word.text for word in bound.options}
        if not words & {"nodelete", "release_gil_before_calling_cpp_dtor"}:
            unseen = Harm.unseen("the class's holder may give up the GIL first")
            harm = unseen if bound.own_holder else Harm.shown()
            records = (base.record for base in bound.type.lineage() if base.record)
            for destructor in file.calls.defined(map(file.calls.destructor, records)):
                yield Entry(destructor, bound.site, "is destroyed with the GIL held", harm)
    for call in file.tree.calls_to(*_DEALLOCATING_CALLS):
        if deallocator := function_around(call):
            yield Entry(deallocator, deallocator.name, "frees an object with the GIL held")


def _waits(
    file: CppFile,
    function: Function,
    depth: int,
    searched: _Searched,
    constants: Constants = NO_CONSTANTS,
) -> list[tuple[Reached, Wait, Harm]]:
    """Those that it reaches without giving up the GIL."""
    if (key := (function, depth, constants)) in searched:
        return searched[key]
    waits = searched[key] = []
    if not depth and not any(word in function.text for word in WAITING_WORDS):
        return waits
    for node in (n for n in call_graph.invocations(function) if function_around(n) == function):
        found = []
        if wait := wait_at(file, node):
            found.append((Reached(node), wait, Harm.shown()))
        elif depth:
            for callee in file.calls.definitions(node):
                inner = _waits(file, callee, depth - 1, searched)
                if inner and (passed := constants_passed(file, node, callee, constants)):
                    inner = _waits(file, callee, depth - 1, searched, passed)
                found += [(place.via(node), wait, harm) for place, wait, harm in inner]
        if found and (held := _is_held(file, function, node, constants)) is not None:
            waits += [(place, wait, harm & held) for place, wait, harm in found]
    return waits


def _is_held(file: CppFile, function: Function, node: Node, constants: Constants) -> Harm | None:
    """None if the GIL is given up on the way, or there is no way."""
    trace = file.gil.trace(function, Hold.HELD, constants=constants)
    released = [moment.node for moment in trace.without_gil]
    if node in released:
        return None
    if not trace.is_complete or file.parse_error(function):
        return Harm.unseen("not every path to the wait could be followed")
    if any(earlier.start < node.start for earlier in released):
        return Harm.unseen("the other side may have finished while the GIL was given up")
    for local in (local for local in function.locals if local.stop < node.start):
        if file.gil.guards.of_variable(local) in (Change.UNSEEN, Change.MAY_TAKE):
            if local.type and local.type.last_name.text not in file.facts.lock_guards:
                return Harm.unseen("a guard may give up the GIL", Step(local, "is out of sight"))
    return path_to(file, node, constants)


def _help(file: CppFile) -> str:
    if file.binding_library in ("pybind11", "nanobind"):
        prefix = file.library_prefix(file.tree.root)
        return f"give up the GIL for the wait, with a `{prefix}gil_scoped_release`"
    return "put the wait between `Py_BEGIN_ALLOW_THREADS` and `Py_END_ALLOW_THREADS`"
