"""A deleter or static destructor takes the GIL when the interpreter may be gone.

## Why it matters

Static destructors, and functions given to `Py_AtExit` or C's `atexit`, run after Python's shutdown,
and taking the GIL there crashes. Native code decides when a deleter runs, and that can be as late.
A thread that takes the GIL during shutdown is ended, or in later releases parked for good, so that
joining it hangs. `Py_IsInitialized()` is already false while shutdown collects garbage, so calling
`Py_Initialize()` there hangs instead of helping.

The tests run the deleter after shutdown. The race with a thread that runs it just as shutdown
begins cannot be forced, and the check below narrows that race without closing it: join such
threads before Python exits.

In a destructor, an early return is not enough: the members are destroyed after it, and a Python
object among them crashes the same way. Call `release()` on each before returning.

## Example

```cpp
#include <pybind11/pybind11.h>

#include <memory>

namespace py = pybind11;

std::shared_ptr<void> share(py::object value) {
  return std::shared_ptr<PyObject>(value.release().ptr(), [](PyObject* held) {
    py::gil_scoped_acquire gil;
    Py_DECREF(held);
  });
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

#include <memory>

namespace py = pybind11;

std::shared_ptr<void> share(py::object value) {
  return std::shared_ptr<PyObject>(value.release().ptr(), [](PyObject* held) {
    if (!Py_IsInitialized()) return;  // leak it: the process is ending
    py::gil_scoped_acquire gil;
    Py_DECREF(held);
  });
}
```

## Confidence

- High: the destructor of a static or of its members; a function given to `Py_AtExit` or C's
  `atexit`, or marked `__attribute__((destructor))`; a deleter or capsule destructor that starts the
  interpreter again. A destructor that checks for shutdown and leaves a Python member counts as one
  that does not check.
- Medium, since they may always run in time: a smart pointer's deleter; a structure's own deleter,
  as in DLPack; the destructor of a functor, of a thread-local, or of what a static points to; a
  thread that a static's destructor joins; the default forms in a file that starts Python itself.
  Also an exit handler that only drops a reference, which crashes if that is the last.
- Low: a callback that is lent to a library, which may run it synchronously; the destructor of any
  other class; a detached thread; code behind a static flag that the project sets, or behind a test
  that is out of sight.

## Not reported

- Code that every path reaches only after asking whether the interpreter is finalising, and code
  that finalises it.
- What the finalising thread runs as it frees objects: a capsule's destructor, and the callbacks of
  `synchronous-calls` in the facts, such as SQLite's. A thread that a Python `atexit` hook joins.
"""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.bridge.statics import Traffic
from lintlife.core.evidence import Basis, Harm, Site, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.names import listed
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.callbacks import Callback
from lintlife.cpp.domains.statics import doubt_about_storage, site_of
from lintlife.cpp.domains.threads import awaited_by, run_by
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.syntax.constructs import Function, Variable

from .acquisitions import Acquisition, first_unchecked
from .destructors import (
    members_left,
    of_instances,
    of_statics,
    outlives_python,
    surely_runs,
    takes_gil,
)

HELP = "return early, leaking the object, if `!Py_IsInitialized()`"
HELP_FOR_MEMBERS = (
    "if `!Py_IsInitialized()`, call `release()` on {} and return: a member is destroyed even after "
    "an early return"
)


class Occasion(NamedTuple):
    """A function that may run during or after shutdown."""

    function: Function
    actor: str
    site: Site  # stands for code of the function that lies in another file
    when: Harm
    proof: Proof | None = None


def _has_late_code(file: CppFile) -> bool:
    return file.can_take_gil and bool(
        file.callbacks or file.once(of_statics) or file.once(of_instances)
    )


@rule(effect=Effect.HANG, triggers=(_has_late_code,), low_in_tests=True)
def gil_at_shutdown(file: CppFile) -> Verdicts:
    return file.verdicts(_judge)


def _judge(file: CppFile) -> Iterator[Hazard | Unjudged]:
    if not file.can_take_gil:
        return
    for callback in (c for c in file.callbacks if c.role != "thread"):
        yield from _of_callback(file, callback)
    for variable, destructor in file.once(of_statics):
        yield from _of_static(file, variable, destructor)
    for destructor, record in file.once(of_instances):
        actor, when = f"the destructor of `{record.identifier}`", outlives_python(file, record)
        found = _of_occasion(file, Occasion(destructor, actor, destructor.name, when))
        yield from (verdict for verdict in found if when or isinstance(verdict, Hazard))
    for call in file.tree.calls_to("detach", "pthread_detach"):
        when = Harm.unseen("the thread may have ended by then", Step(call.name, "detaches it"))
        for thread in [call.receiver] if call.receiver else call.arguments:
            for _, function in run_by(file, thread):
                found = _acquisition(file, Occasion(function, "a detached thread", call.name, when))
                yield from (verdict for verdict in found if isinstance(verdict, Hazard))


def _of_callback(file: CppFile, callback: Callback) -> Iterator[Hazard | Unjudged]:
    function, role, site = callback.function, callback.role, callback.site
    if role == "exit handler":
        when = Harm.shown(callback.step("runs it after the interpreter has gone"))
        occasion = Occasion(function, f"this {role}", site, when, _proof(file))
        yield from list(_of_occasion(file, occasion)) or _release(file, occasion)
        return
    when = callback.harm & Harm.shown(callback.step(f"may run this {role} during shutdown"))
    occasion = Occasion(function, f"this {role}", site, when)
    if restart := _restart(file, occasion):
        yield restart
    elif role != "capsule destructor" and not listed(site.text, file.facts.synchronous_calls):
        if callback.is_lent:
            when &= Harm.unseen("the library may run it only on the thread that finalises")
        yield from _acquisition(file, occasion._replace(when=when))


def _of_static(
    file: CppFile, variable: Variable, destructor: Function
) -> Iterator[Hazard | Unjudged]:
    when = Harm.shown(Step(variable, "destroyed after the interpreter has gone"))
    when &= doubt_about_storage(variable)
    proof = _proof(file) if surely_runs(file, variable, destructor) else None
    actor, site = f"the destructor of `{variable.identifier}`", site_of(variable)
    verdicts = list(_of_occasion(file, Occasion(destructor, actor, site, when, proof)))
    for call in destructor.calls:
        for _, function in run_by(file, thread) if (thread := awaited_by(call)) else ():
            joined = when & Harm.shown(Step(call, "waits for the thread only then"))
            actor = f"a thread that `{variable.identifier}` joins at exit"
            verdicts += _acquisition(file, Occasion(function, actor, site, joined))
    # A hook can release what the static points to, but cannot skip its own destructor.
    is_own = destructor.owner == file.types.of_variable(variable).short_name
    is_certain = is_own and not any(destructor.find("if_statement"))
    if verdicts and (is_certain or not Traffic(file, variable).is_cleaned_up()):
        yield from verdicts


def _proof(file: CppFile) -> Proof | None:
    """A program that starts Python itself decides when it stops, if ever."""
    is_embedding = file.has_word(*file.facts.interpreter_starters, "initialize_interpreter")
    return None if is_embedding else Proof.BROKEN_CONTRACT


def _of_occasion(file: CppFile, occasion: Occasion) -> Iterator[Hazard | Unjudged]:
    if restart := _restart(file, occasion):
        yield restart
    elif not call_graph.find_call(
        file, occasion.function, file.facts.interpreter_stoppers, depth=2
    ):
        yield from list(_acquisition(file, occasion)) or _early_return(file, occasion)


def _early_return(file: CppFile, occasion: Occasion) -> Iterator[Hazard]:
    """A destructor that takes the GIL only while Python lives, and then leaves its members."""
    function = occasion.function
    left = members_left(file, function)
    check = left and call_graph.find_call(file, function, file.facts.shutdown_checks, depth=2)
    if check and takes_gil(file, function):
        yield Hazard(
            f"{occasion.actor} checks for shutdown, but still drops `{left[0].identifier}` then",
            at=check.site if file.is_here(function) else occasion.site,
            label="does not keep the members from being destroyed",
            trail=[
                Step(member, "drops its reference after the destructor's body") for member in left
            ],
            harm=occasion.when,
            cause=check.node,
            origin=check.node,
            proof=occasion.proof,
            help=_help(file, function),
        )


def _release(file: CppFile, occasion: Occasion) -> Iterator[Hazard]:
    """With no proof, since only the last reference to an object runs any of Python's code."""
    function, facts = occasion.function, file.facts
    if call_graph.find_call(file, function, (*facts.shutdown_checks, *facts.interpreter_stoppers)):
        return
    if found := call_graph.find_call(file, function, facts.reference_releasers):
        dropped = Acquisition(found, found.site, Basis.DECLARED, Harm.shown())
        yield _hazard(file, occasion._replace(proof=None), dropped, "drops a reference", "crashes")


def _help(file: CppFile, function: Function) -> str:
    left = " and ".join(f"`{member.identifier}`" for member in members_left(file, function))
    return HELP_FOR_MEMBERS.format(left) if left else HELP


def _restart(file: CppFile, occasion: Occasion) -> Hazard | None:
    """The call shows that its author expects the code to run when Python has gone."""
    found = call_graph.find_call(file, occasion.function, file.facts.interpreter_starters, depth=2)
    if found is None:
        return None
    start = Acquisition(found, found.site, Basis.DECLARED, Harm.shown())
    proved = occasion._replace(proof=Proof.BROKEN_CONTRACT)
    return _hazard(file, proved, start, "starts the interpreter again", "hangs")


def _acquisition(file: CppFile, occasion: Occasion) -> Iterator[Hazard | Unjudged]:
    if taken := first_unchecked(file, occasion.function):
        if file.is_here(occasion.function) and (error := file.parse_error(occasion.function)):
            yield file.unparsed(taken.site, error)
        else:
            yield _hazard(file, occasion, taken, "takes the GIL", "crashes or hangs")


def _hazard(
    file: CppFile, occasion: Occasion, taken: Acquisition, action: str, result: str
) -> Hazard:
    found = taken.found
    is_here = file.is_here(found.origin)
    return Hazard(
        f"{occasion.actor} {action}, which {result} during shutdown",
        at=taken.site if is_here else occasion.site,
        label=action if is_here and not found.route else f"leads to code that {action}",
        trail=found.trail(action),
        harm=taken.harm & occasion.when,
        basis=taken.basis,
        cause=found.node,
        origin=found.node,
        proof=occasion.proof,
        help=_help(file, occasion.function),
    )
