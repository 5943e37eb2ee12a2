"""A binding lets one Python object point into another without keeping it alive.

## Why it matters

Python frees an object when its last Python reference goes, and knows nothing of C++ pointers to
it. An iterator over a temporary, or an object that stored a pointer to its argument, then reads
freed memory.

## Example

```cpp
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

struct Route {
  std::vector<int> stops{4, 8, 15};
};

PYBIND11_MODULE(example, m) {
  py::class_<Route>(m, "Route")
      .def(py::init<>())
      .def("__iter__", [](Route& r) { return py::make_iterator(r.stops); });
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

#include <vector>

namespace py = pybind11;

struct Route {
  std::vector<int> stops{4, 8, 15};
};

PYBIND11_MODULE(example, m) {
  py::class_<Route>(m, "Route")
      .def(py::init<>())
      .def("__iter__", [](Route& r) { return py::make_iterator(r.stops); }, py::keep_alive<0, 1>());
}
```

## Not reported

- A matching `keep_alive`; a copy; shared ownership or an intrusive count.
- `reference_internal` on a returned reference. It has no effect on an iterator, or on anything
  else returned by value.
"""

from collections.abc import Iterator

from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Sign, Verdicts, rule
from lintlife.cpp.domains.borrowing import borrows, is_kept_alive
from lintlife.cpp.file import CppFile


@rule(effect=Effect.CRASH, triggers=(Sign.BINDING,), low_in_tests=True)
def missing_keep_alive(file: CppFile) -> Verdicts:
    return file.verdicts(_hazards(file))


def _hazards(file: CppFile) -> Iterator[Hazard]:
    for binding in file.wrappers:
        unkept = [b for b in borrows(file.scope, binding) if not is_kept_alive(binding, b)]
        if not unkept:
            continue
        first, name = unkept[0], f"`{binding.name}`" if binding.name else "the constructor"
        policies = dict.fromkeys(f"`keep_alive<{b.nurse}, {b.patient}>()`" for b in unkept)
        yield Hazard(
            f"{first.what} of {name} points into an object that Python may free first"
            if first.nurse == 0
            else f"{name} keeps a pointer to {first.what}, which Python may free first",
            at=binding.header,
            label="has no `keep_alive` for it",
            trail=first.trail,
            help=f"add {' and '.join(policies)} to the binding",
            confidence=Confidence.HIGH if first.is_visible else Confidence.MEDIUM,
        )
