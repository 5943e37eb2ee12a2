"""Python objects are used, copied or dropped while the GIL is not held.

## Why it matters

Reference counts and the allocator are protected by the GIL alone. Touching them without it corrupts
memory when another thread happens to do the same, and the crash comes much later and somewhere
else. Copying or destroying a handle counts, though it looks like nothing. In a function that takes
the GIL itself, it is easy to leave something outside the guard: a `catch` block, a handle that is
declared before the guard, a destructor's members.

That race between threads cannot be forced in a test. The example below calls Python with no
thread state, which crashes on every run.

## Example

```cpp
#include <pybind11/pybind11.h>

namespace py = pybind11;

void crunch(const py::function& report) {
  py::gil_scoped_release unlocked;
  long total = 0;
  for (long i = 0; i < 1000; ++i) total += i;
  report(total);
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

namespace py = pybind11;

void crunch(const py::function& report) {
  long total = 0;
  {
    py::gil_scoped_release unlocked;
    for (long i = 0; i < 1000; ++i) total += i;
  }
  report(total);
}
```

## Confidence

- High: a use where the function, its `call_guard` or a caller gives the GIL up, or in a native
  thread's entry.
- Medium: accessors such as `PyBytes_AsString`, which need the interpreter only for an unusual
  argument; a native library's release callback; code after a failed `PyGILState_Check`; a move into
  a handle that may be empty; a reset or assignment of a smart pointer, `std::function` or
  `std::any` in which a Python object is seen stored.
- Low: a path that needs memory to run out; code that some paths reach with the GIL, where a branch
  lies between the release and the use; code after a guard or call that only its name ties to the
  GIL; code outside a function's own guard, unless a caller is seen to lack the GIL; a helper that
  is called when `PyGILState_Check` fails, which is usually there to abort; a function that only
  its `Py` prefix ties to the C API.

## Not reported

- Code that takes the GIL first, a handle that is only passed by reference or moved, and a branch
  that a constant argument or an earlier test rules out.
- Parts of the C API that need no GIL, and accessors that only read a field.
- A smart pointer's deleter, which usually runs where its owner holds the GIL.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Site, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.bindings import Binding, settled
from lintlife.cpp.domains.gil import CHECK, Hold
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_same
from lintlife.cpp.syntax.constructs import Call, Function, function_around
from lintlife.cpp.syntax.expressions import assignments
from lintlife.cpp.syntax.nodes import Node

from .own_guards import acquisitions, outside_guard
from .uses import Use, Uses

HELP = "take the GIL first, or move this out of the region and pass handles by reference"


def _runs_without_gil(file: CppFile) -> bool:
    if not file.can_take_gil:
        return False
    return file.has_word(CHECK, *file.facts.gil_releasers) or bool(
        file.callbacks
        or file.wrappers
        or file.once(_releasing_functions)
        or file.once(acquisitions)
    )


@rule(effect=Effect.CRASH, triggers=(_runs_without_gil,))
def python_without_gil(file: CppFile) -> Verdicts:
    return file.verdicts(_judge)


def _releasing_functions(file: CppFile) -> list[Function]:
    return list(filter(file.gil.may_release, file.functions))


def _judge(file: CppFile) -> Iterator[Hazard | Unjudged]:
    if not file.can_take_gil:
        return
    uses = Uses(file)
    yield from (
        file.unparsed(*found) for found in file.unparsed_mentions(*file.facts.gil_releasers)
    )
    for function in file.once(_releasing_functions):
        if gap := _gap(file, function, Hold.UNKNOWN):
            yield gap
            continue
        found = uses.first_of_each(function, Hold.UNKNOWN)
        yield from (_hazard(use, use.site, Harm.shown(*_why(use.cause))) for use in found)
    for binding in file.wrappers:
        yield from _under_call_guard(file, uses, binding)
    for callback in (c for c in file.callbacks if c.role in ("thread", "release callback")):
        is_thread = callback.role == "thread"
        reason = (
            "starts a thread, which has no GIL"
            if is_thread
            else "may run the callback on any thread"
        )
        if gap := _gap(file, callback.function, Hold.RELEASED):
            yield gap
        elif use := uses.first(callback.function):
            harm = (
                callback.harm & _is_foreign(file, callback.site) & Harm.shown(callback.step(reason))
            )
            yield _hazard(use, use.site, harm)
    judged = [c.function for c in file.callbacks if c.role in ("thread", "capsule destructor")]
    for function, taken in file.once(acquisitions).items():
        if function not in judged and not _gap(file, function, Hold.RELEASED):
            for use, harm in outside_guard(file, uses, function, taken):
                yield _hazard(use, use.site, harm)


def _is_foreign(file: CppFile, slot: Node) -> Harm:
    """Not if the project calls the member itself, or it is one method of an interface."""
    if slot.kind == "field_expression" and (function := function_around(slot)):
        for site, target, value in assignments(function):
            is_sibling = (
                target != slot
                and target.kind == slot.kind
                and target.children[0].text == slot.children[0].text
            )
            if is_sibling and file.calls.callables(value):
                return Harm.unseen(
                    "the caller may hold the GIL", Step(site, "another of its methods")
                )
    name = slot.last_name.text
    member = file.types.variable(slot) if slot.kind == "field_expression" else None
    if member and not file.files.is_library(member):
        trees, is_complete = file.files.nearest(member, name)
        for call in (call for tree in trees for call in tree.calls_to(name)):
            if (called := file.types.variable(call.callee)) and is_same(file, called, member):
                return Harm.unseen(
                    "the caller may hold the GIL", Step(call, "the project calls it")
                )
        if not is_complete:
            return Harm.unseen("too many files name the member to see who calls it")
    return Harm.shown()


def _is_check(cause: Node | None) -> bool:
    """Whether that path is taken then depends on a caller who lacks the GIL."""
    return isinstance(cause, Call) and cause.identifier == CHECK


def _why(cause: Node | None) -> Iterator[Step]:
    if cause:
        label = "finds that the GIL is not held" if _is_check(cause) else "gives up the GIL"
        yield Step(cause, label)


def _gap(file: CppFile, function: Function, entry: Hold) -> Unjudged | None:
    if error := file.is_here(function) and file.parse_error(function):
        return file.unparsed(function.name, error)
    if not file.gil.trace(function, entry).is_complete:
        return Unjudged(function.name, "the function has too many paths", "split it")
    return None


def _under_call_guard(file: CppFile, uses: Uses, binding: Binding) -> Iterator[Hazard | Unjudged]:
    guard = Policies(file, binding).releasing_guard(file.gil.guards)
    if guard is None:
        return
    functions, is_sure = settled(file, binding, uses.first)
    for function in functions:
        if gap := _gap(file, function, Hold.RELEASED):
            yield gap if file.is_here(function) else gap._replace(at=binding.header)
        elif use := uses.first(function):
            site = use.site if file.is_here(function) else binding.header
            yield _hazard(
                use,
                site,
                is_sure & Harm.shown(Step(guard, "gives up the GIL for the whole call")),
            )


def _hazard(use: Use, site: Site, why: Harm) -> Hazard:
    return Hazard(
        f"this code {use.action} without the GIL",
        at=site,
        label="needs the GIL",
        trail=use.found.trail(use.action),
        harm=use.harm & why,
        basis=use.basis,
        cause=use.found.node,
        origin=use.found.node,
        proof=None if use.only_reads or _is_check(use.cause) else Proof.BROKEN_CONTRACT,
        help=HELP,
    )
