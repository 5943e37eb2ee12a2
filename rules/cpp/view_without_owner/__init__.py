"""Python gets an array or memory view over memory that nothing keeps alive.

## Why it matters

A view holds only an address. Over a local buffer it dangles as soon as the function returns. With
`none()` as its base, an array neither copies its data nor keeps the owner, so it dangles when the
owner is collected. So does one whose base is an empty object or a capsule that frees nothing, and a
C API array or memory view that is given no owner at all. Python later reads freed memory, and
usually gets wrong numbers rather than a crash.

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

## Confidence

- High: a view of a local is returned, or stored in what outlives the function.
- Medium: a view of a local that is put in a local container; and a view with no owner, or a base
  that keeps nothing, over memory which its users may keep alive.
- Low: a view with no owner that a helper returns, since its caller may add one; one over a raw
  pointer that nothing is seen to free.

## Not reported

- A real base or capsule; a pybind11 array with no base, which copies; nanobind's `.cast()`.
- A view of static memory, and one that never leaves the function.
- A binding that ties the result to its owner with `keep_alive`.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.bindings import implementations
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.domains.views import constructor_names, escape_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph

from .lenders import stays_unowned
from .views import View, outlives, views


def _makes_views(file: CppFile) -> bool:
    return bool(file.once(views)) or any(_unparsed(file))


@rule(effect=Effect.CRASH, triggers=(_makes_views,), low_in_tests=True)
def view_without_owner(file: CppFile) -> Verdicts:
    return file.verdicts(_judge)


def _unparsed(file: CppFile) -> Iterator[Unjudged]:
    names = constructor_names(file) if file.uses_interpreter else {}
    return (file.unparsed(*found) for found in file.unparsed_mentions(*names))


def _judge(file: CppFile) -> Iterator[Hazard | Unjudged]:
    yield from _unparsed(file)
    for view in file.once(views):
        if (escape := escape_of(file, view.node)) is None:
            continue
        harm = view.harm & Harm.shown(Step(escape, "the view leaves the function"))
        if view.local:
            yield Hazard(
                f"this view outlives `{view.local.identifier}`, whose memory it points to",
                at=view.site,
                label="does not copy",
                trail=(Step(view.local, "freed when the function returns"),),
                harm=harm,
                proof=Proof.BROKEN_CONTRACT if outlives(file, view.local, escape) else None,
                help="copy the data, or move it to the heap "
                "and give the view a capsule that frees it",
            )
        elif view.empty_base and not _is_tied(file, view):
            yield Hazard(
                f"this array has `{view.base_name}` as its base, "
                "so it neither copies its data nor keeps the owner",
                at=view.site,
                label="points to memory that it does not own",
                trail=(Step(view.empty_base, "switches off the copy"),),
                harm=harm,
                help="pass the owning Python object as the base, or pass no base to get a copy",
            )
        elif view.lender and not _is_tied(file, view):
            if (unowned := stays_unowned(file, view.node)) is not None:
                yield Hazard(
                    f"this view points into `{view.lender}`, and does not keep it alive",
                    at=view.site,
                    label="has no owner",
                    trail=(Step(view.lender, "may be freed before the view"),),
                    harm=harm & unowned,
                    help="copy the data, or tie the view to its owner: `PyArray_SetBaseObject` "
                    "for an array, the buffer protocol for a memory view",
                )


def _is_tied(file: CppFile, view: View) -> bool:
    tied = (binding for binding in file.wrappers if Policies(file, binding).keeps(0))
    functions = (f for binding in tied for f in file.calls.defined(implementations(file, binding)))
    return any(view.node in code for f in functions for code, _ in call_graph.bodies(file, f, 1))
