"""A function-local static imports or calls Python while it is initialised.

## Why it matters

C++ guards the initialisation with a lock, and Python code can give up the GIL at any point. A
second thread then takes the GIL and waits for the guard, while the first holds the guard and waits
for the GIL. Leaking the object with `new` cures the crash at exit, but not this deadlock.

## Example

```cpp
#include <pybind11/pybind11.h>

namespace py = pybind11;

const py::object& codec() {
  static auto* module = new py::object(py::module_::import("codec"));
  return *module;
}
```

## Use instead

```cpp
#include <pybind11/gil_safe_call_once.h>
#include <pybind11/pybind11.h>

namespace py = pybind11;

const py::object& codec() {
  PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::object> module;
  return module.call_once_and_store_result([] { return py::module_::import("codec"); })
      .get_stored();
}
```

## Not reported

- `gil_safe_call_once_and_store`, and `thread_local` variables, which have no shared guard.
- At low confidence only: a static in the code that builds the module, which one thread runs.
"""

from collections.abc import Iterator

from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Sign, Verdicts, rule
from lintlife.cpp.domains.initialisers import python_initialisers
from lintlife.cpp.file import CppFile


@rule(effect=Effect.HANG, triggers=(Sign.STATIC_INITIALISER,))
def import_in_static_init(file: CppFile) -> Verdicts:
    return file.verdicts(_hazards(file))


def _hazards(file: CppFile) -> Iterator[Hazard]:
    for variable, found, imports, runs_at_import in python_initialisers(file):
        action = "imports a module" if imports else "calls Python"
        yield Hazard(
            f"initialising `{variable.identifier}` {action} under a C++ lock, "
            "so two threads can deadlock",
            at=variable.name,
            label="other threads wait here, holding the GIL",
            trail=found.trail(f"{action}, which can give up the GIL"),
            help="use `gil_safe_call_once_and_store`, "
            "or assign a null `PyObject*` static after a test",
            confidence=Confidence.LOW if runs_at_import else Confidence.HIGH,
        )
