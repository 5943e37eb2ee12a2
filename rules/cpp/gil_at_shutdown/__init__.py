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

- Code that every path reaches only after asking whether the interpreter is finalising. At low
  confidence only: code behind a flag that is named for that.
- A capsule's destructor that takes the GIL, since Python runs it with the GIL held.
- At low confidence only: the destructor of a class that is neither a functor nor part of one, and
  has no static or thread-local instance in the same file; a function that returns a value, and
  is taken for a deleter only by the name of the field that holds it.
"""

from collections.abc import Iterator

from lintlife.bridge.statics import Traffic
from lintlife.core.evidence import Basis, Harm, Site, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains import reach
from lintlife.cpp.domains.reach import Reached
from lintlife.cpp.domains.statics import site_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Function

from .acquisitions import first_unchecked
from .destructors import of_instances, of_statics, outlives_python

HELP = "return early, leaking the object, if `!Py_IsInitialized()`"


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
        when = callback.harm & Harm.shown(
            callback.step(f"may run this {callback.role} during shutdown")
        )
        has_gil = callback.role == "capsule destructor"
        yield from _of_function(
            file, callback.function, f"this {callback.role}", when, has_gil, callback.site
        )
    for variable, destructor in file.once(of_statics):
        when = Harm.shown(Step(variable, "destroyed after the interpreter has gone"))
        actor = f"the destructor of `{variable.identifier}`"
        verdicts = list(_of_function(file, destructor, actor, when, False, site_of(variable)))
        # A hook can release what the static points to, but cannot skip its own destructor.
        is_own = destructor.owner == file.types.of_variable(variable).short_name
        is_certain = is_own and not any(destructor.find("if_statement"))
        if verdicts and (is_certain or not Traffic(file, variable).is_cleaned_up()):
            yield from verdicts
    for destructor, record in file.once(of_instances):
        actor, when = f"the destructor of `{record.identifier}`", outlives_python(file, record)
        found = _of_function(file, destructor, actor, when, False, destructor.name)
        yield from (verdict for verdict in found if when or isinstance(verdict, Hazard))


def _of_function(
    file: CppFile, function: Function, actor: str, when: Harm, has_gil: bool, fallback: Site
) -> Iterator[Hazard | Unjudged]:
    def hazard(
        found: Reached, site: Site, action: str, result: str, harm: Harm, basis: Basis
    ) -> Hazard:
        is_here = file.is_here(found.origin)
        return Hazard(
            f"{actor} {action}, which {result} during shutdown",
            at=site if is_here else fallback,
            label=action if is_here and not found.route else f"leads to code that {action}",
            trail=found.trail(action),
            harm=harm,
            basis=basis,
            cause=found.node,
            help=HELP,
        )

    if restart := reach.find_call(file, function, file.facts.interpreter_starters, depth=2):
        yield hazard(
            restart, restart.site, "starts the interpreter again", "hangs", when, Basis.SEEN
        )
    elif not has_gil and (taken := first_unchecked(file, function)):
        if file.is_here(function) and (error := file.parse_error(function)):
            yield file.unparsed(taken.site, error)
        else:
            harm = taken.harm & when
            yield hazard(
                taken.found, taken.site, "takes the GIL", "crashes or hangs", harm, taken.basis
            )
