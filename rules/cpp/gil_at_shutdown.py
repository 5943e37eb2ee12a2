"""A deleter or static destructor takes the GIL when the interpreter may be gone.

## Why it matters

Native code decides when a deleter runs, and that can be during or after Python's shutdown.
Taking the GIL then crashes, or parks the thread for good. `Py_IsInitialized()` is already false
while shutdown collects garbage, so calling `Py_Initialize()` there hangs instead of helping.

The tests run the deleter after shutdown. The race with a thread that runs it just as shutdown
begins cannot be forced, and the check below narrows that race without closing it: join such
threads before Python exits.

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

## Not reported

- Code that first asks whether the interpreter is finalising, by a call or by a flag of its own.
- A capsule's destructor that takes the GIL, since Python runs it with the GIL held.
- The destructor of a class that has no static or thread-local instance in the same file.
"""

from collections.abc import Iterator

from lintlife.bridge.statics import Traffic
from lintlife.core.evidence import Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Sign, Verdicts, rule
from lintlife.cpp.domains import reach
from lintlife.cpp.domains.reach import Reached
from lintlife.cpp.file import CppFile
from lintlife.cpp.legacy.source import Span

HELP = "return early, leaking the object, if `Py_IsFinalizing()` or `!Py_IsInitialized()`"


@rule(
    effect=Effect.HANG,
    triggers=(
        r"gil_scoped_acquire|PyGILState_Ensure|Py_Initialize",
        Sign.STATIC_DESTRUCTOR,
        Sign.NATIVE_CALLBACK,
    ),
)
def gil_at_shutdown(file: CppFile) -> Verdicts:
    return file.verdicts(_hazards(file))


def _hazards(file: CppFile) -> Iterator[Hazard]:
    for function, role, site in file.callbacks:
        if role != "thread":
            cause = Step(site, f"may run this {role} during shutdown")
            yield from _of_body(
                file, function.body, f"this {role}", cause, role != "capsule destructor", None
            )
    for variable, destructor in file.static_destructors:
        cause = Step(variable.name, "destroyed after the interpreter has gone")
        hazards = _of_body(
            file,
            destructor.body,
            f"the destructor of `{variable.identifier}`",
            cause,
            True,
            variable.name,
        )
        # A hook can release what the static points to, but cannot skip its own destructor.
        is_own = destructor.owner in variable.type.words and not destructor.body.search(r"\bif\b")
        yield from (
            h for h in hazards if is_own or not Traffic(file.scope, variable).is_cleaned_up()
        )


def _of_body(
    file: CppFile, body: Span, actor: str, cause: Step, lacks_gil: bool, fallback: Span | None
) -> Iterator[Hazard]:
    def hazard(found: Reached, action: str, consequence: str) -> Hazard:
        is_here = found.site.written.source is file.source
        return Hazard(
            f"{actor} {action}, which {consequence} during shutdown",
            at=found.site if is_here or fallback is None else fallback,
            label=action if is_here and not found.calls else f"leads to code that {action}",
            trail=(*found.trail(action), cause),
            help=HELP,
        )

    if restart := reach.find(file.scope, body, r"\bPy_Initialize(?:Ex)?\b", depth=2):
        yield hazard(restart, "starts the interpreter again", "hangs")
    elif (
        lacks_gil
        and (taken := file.gil.first_acquisition(body))
        and not file.gil.checks_shutdown(body, taken)
    ):
        yield hazard(taken, "takes the GIL", "crashes or hangs")
