"""Python objects are used, copied or dropped while the GIL is not held.

## Why it matters

Reference counts and the allocator are protected by the GIL alone. Touching them without it
corrupts memory when another thread happens to do the same, and the crash comes much later and
somewhere else. Copying or destroying a handle counts, though it looks like nothing.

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

## Not reported

- Code that takes the GIL first, and a handle that is only passed by reference.
- Parts of the C API that need no GIL, and accessors that only read a field.
- A smart pointer's deleter, which usually runs where its owner holds the GIL.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Step
from lintlife.core.finding import Confidence, Effect
from lintlife.core.rule import Hazard, Sign, Verdicts, rule
from lintlife.cpp.domains.bindings import implementations
from lintlife.cpp.domains.gil import Use
from lintlife.cpp.domains.reach import Reached
from lintlife.cpp.file import CppFile
from lintlife.cpp.legacy.source import Span

HELP = "take the GIL first, or move this out of the region and pass handles by reference"


@rule(
    effect=Effect.CRASH,
    triggers=(
        "gil_scoped_release",
        "ALLOW_THREADS",
        "SaveThread",
        Sign.RELEASES_GIL,
        Sign.NATIVE_CALLBACK,
    ),
)
def python_without_gil(file: CppFile) -> Verdicts:
    return file.verdicts(_hazards(file))


def _hazards(file: CppFile) -> Iterator[Hazard]:
    for region, cause in file.gil.released_regions():
        if use := file.gil.first_use(region):
            yield _hazard(use, use.found.site, Step(cause, "gives up the GIL"))
    for binding in file.wrappers:
        guard = next(
            (e for e in binding.extras if e.search(r"call_guard\s*<[^;]*gil_scoped_release")), None
        )
        for function in implementations(file.scope, binding) if guard else ():
            copies = [p for p in function.parameters if not p.is_indirect and file.is_handle(p)]
            dropped = [
                Use(Reached(p.name or p.type), f"drops its parameter `{p.name or p.type}`")
                for p in copies
            ]
            if guard and (use := file.gil.first_use(function.body) or next(iter(dropped), None)):
                site = use.found.site if function.body.source is file.source else binding.header
                yield _hazard(use, site, Step(guard, "gives up the GIL for the whole call"))
    for function, role, site in file.callbacks if file.scope.uses_interpreter else ():
        if role in ("thread", "release callback") and (use := file.gil.first_use(function.body)):
            reason = (
                "starts a thread, which has no GIL"
                if role == "thread"
                else "may run the callback on any thread"
            )
            confidence = Confidence.HIGH if role == "thread" else Confidence.MEDIUM
            yield _hazard(use, use.found.site, Step(site, reason), confidence)


def _hazard(use: Use, site: Span, cause: Step, confidence: Confidence = Confidence.HIGH) -> Hazard:
    return Hazard(
        f"this code {use.action} without the GIL",
        at=site,
        label="needs the GIL",
        trail=(*use.found.trail(use.action), cause),
        help=HELP,
        confidence=confidence,
    )
