"""A C++ static releases a Python object after the interpreter has gone.

## Why it matters

Destructors of statics run after Python has shut down. Dropping the last reference to an object
then calls into a dead interpreter, so the process crashes or aborts at exit, after all its work
seemed to succeed.

## Example

```cpp
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

static std::vector<py::function> hooks;

PYBIND11_MODULE(example, m) {
  m.def("add_hook", [](py::function hook) { hooks.push_back(hook); });
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

static auto& hooks = *new std::vector<py::function>;  // never destroyed

PYBIND11_MODULE(example, m) {
  m.def("add_hook", [](py::function hook) { hooks.push_back(hook); });
}
```

## Not reported

- Pointers, references and borrowed handles; a leaked `new`; `.release()`; a wrapper or deleter
  that destroys nothing; `gil_safe_call_once_and_store`; nanobind's `std::function`; a constant
  that nothing initialises.
- A static that a callback clears, registered with Python's `atexit` or as a module capsule, on
  either side of the boundary. An exported `clear()` that nothing registers is no fix, and neither
  is `m_free` or `Py_AtExit`.
- At low confidence only: a type-erased callable that no exported function can fill, and an object
  whose initialiser takes an extra reference, so that it is never freed.
"""

from lintlife.bridge.statics import Traffic
from lintlife.core.evidence import Step, Trail
from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Sign, Verdicts, rule
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.domains.statics import Static, stays_empty
from lintlife.cpp.file import CppFile

HELP = "leak it on purpose (`static auto& x = *new T`), or clear it from a Python `atexit` hook"
HELP_FOR_IMPORTS = "store it with `gil_safe_call_once_and_store`, or import it on each call"


@rule(effect=Effect.CRASH, triggers=(Sign.STATIC_HANDLE,), low_in_tests=True)
def static_python_handle(file: CppFile) -> Verdicts:
    for static in file.statics:
        variable = static.variable
        owned = file.ownership.python(static.type, variable.initializer if variable else None)
        if owned is None or (
            owned.what is Owns.CALLABLE and not file.can_come_from_python(owned.type)
        ):
            continue
        if variable and stays_empty(file.scope, variable):
            continue
        if owned.what is Owns.UNKNOWN or file.is_inactive(static.name):
            if variable in file.candidate_statics and (
                file.unit.problems or file.is_inactive(static.name)
            ):
                yield file.unjudged(static.name)
            continue
        traffic = Traffic(file.scope, variable) if variable else None
        if traffic is None or not traffic.is_cleaned_up():
            needs_pybind11 = owned.type.name == "std::function"
            yield _hazard(file, static, owned, traffic.filler(needs_pybind11) if traffic else None)


def _hazard(file: CppFile, static: Static, owned: Owned, filler: Trail | None) -> Hazard:
    is_erased = owned.what is Owns.CALLABLE
    held = (
        "a Python reference"
        if not is_erased
        else "Python callables"
        if filler
        else "a callable that may be Python's"
    )
    parts = file.ownership.own_parts(owned)
    blame = [
        Step(p.site, f"holds a `{owned.type.short_name}`")
        for p in parts
        if p.site and not p.is_base
    ]
    initializer = static.variable.initializer if static.variable else None
    is_proved = static.is_resolved or not file.unit.problems
    confidence = Confidence.HIGH if is_proved else Confidence.MEDIUM
    is_immortal = initializer is not None and initializer.search(r"\.\s*inc_ref\s*\(\s*\)\s*;")
    return Hazard(
        f"`{static.identifier}` holds {held}, and is destroyed after the interpreter has gone",
        at=static.name,
        label="destroyed when its thread ends"
        if static.is_thread_local
        else "destroyed at process exit",
        trail=(*blame, *owned.evidence, *(filler or ())),
        help=HELP_FOR_IMPORTS if initializer and "import" in initializer.code else HELP,
        confidence=Confidence.LOW if is_immortal or (is_erased and not filler) else confidence,
    )
