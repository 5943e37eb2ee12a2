"""Python gets an array or memory view over memory that nothing keeps alive.

## Why it matters

A view holds only an address. Over a local buffer it dangles as soon as the function returns. With
`none()` as its base, an array neither copies its data nor keeps the owner, so it dangles when the
owner is collected. Either way Python later reads freed memory, and usually gets wrong numbers
rather than a crash.

## Example

```cpp
#include <pybind11/numpy.h>

#include <vector>

namespace py = pybind11;

py::array_t<double> ones(py::ssize_t count) {
  std::vector<double> values(count, 1.0);
  return py::array_t<double>(count, values.data(), py::none());
}
```

## Use instead

```cpp
#include <pybind11/numpy.h>

#include <vector>

namespace py = pybind11;

py::array_t<double> ones(py::ssize_t count) {
  std::vector<double> values(count, 1.0);
  return py::array_t<double>(count, values.data());  // with no base, it copies
}
```

## Not reported

- A real base or capsule; a pybind11 array with no base, which copies; nanobind's `.cast()`.
- A view of static memory, and one that never leaves the function.
- A binding that ties the result to its owner with `keep_alive`.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Sign, Verdicts, rule
from lintlife.cpp.domains.views import View, escaping_views
from lintlife.cpp.file import CppFile


@rule(effect=Effect.CRASH, triggers=(Sign.MEMORY_VIEW,), low_in_tests=True)
def view_without_owner(file: CppFile) -> Verdicts:
    return file.verdicts(_hazards(file))


def _hazards(file: CppFile) -> Iterator[Hazard]:
    for view in escaping_views(file.scope):
        escape = Step(view.escape, "the view leaves the function")
        if view.local:
            yield Hazard(
                f"this view outlives `{view.local.identifier}`, whose memory it points to",
                at=view.call.span,
                label="does not copy",
                trail=(Step(view.local.name, "freed when the function returns"), escape),
                help="copy the data, or move it to the heap "
                "and give the view a capsule that frees it",
            )
        elif view.none_base and not _is_tied(file, view):
            yield Hazard(
                "this array has `None` as its base, "
                "so it neither copies its data nor keeps the owner",
                at=view.call.span,
                label="points to memory that it does not own",
                trail=(Step(view.none_base, "switches off the copy"), escape),
                help="pass the owning Python object as the base, or pass no base to get a copy",
            )


def _is_tied(file: CppFile, view: View) -> bool:
    functions = file.source.outline.functions_around(view.call.name)
    names = {function.identifier for function in functions}
    users = (
        b for b in file.wrappers if view.call.name in b.site or names.intersection(b.target.words)
    )
    return any(binding.has_extra(r"keep_alive\s*<\s*0") for binding in users)
