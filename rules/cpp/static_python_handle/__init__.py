"""A C++ static releases a Python object after the interpreter has gone.

## Why it matters

Destructors of statics run after Python has shut down. Dropping the last reference to an object
then calls into a dead interpreter, so the process crashes or aborts at exit, after all its work
seemed to succeed. Confidence is high if Python code can fill the static, and otherwise medium,
since something else may still hold the object.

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
  that nothing initialises; a handle that only ever holds `None`, `True` or `False`.
- A static that a callback clears, registered with Python's `atexit` or as a module capsule, on
  either side of the boundary. An exported `clear()` that nothing registers is no fix, and neither
  is `m_free` or `Py_AtExit`.
- At low confidence only: a type-erased callable that no exported function can fill; an object
  whose initialiser takes an extra reference, so that it is never freed; and an exception class or
  an imported class, whose count does not reach zero there. pybind11 still aborts on those in a
  build without `NDEBUG`.
"""

from collections.abc import Iterator

from lintlife.bridge.statics import Traffic
from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.domains.statics import is_thread_local, site_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.syntax.expressions import calls_in

from .candidates import candidates, held_in, unparsed_statics
from .contents import extra_reference, holds_nothing_mortal, imported_class, is_exception_class

HELP = "leak it on purpose (`static auto& x = *new T`), or clear it from a Python `atexit` hook"
HELP_FOR_IMPORTS = "import it on each call"
HELP_FOR_PYBIND11 = f"store it with `gil_safe_call_once_and_store`, or {HELP_FOR_IMPORTS}"


@rule(
    effect=Effect.CRASH,
    triggers=(lambda file: file.once(candidates), lambda file: any(unparsed_statics(file))),
    low_in_tests=True,
)
def static_python_handle(file: CppFile) -> Verdicts:
    return file.verdicts(_judge)


def _judge(file: CppFile) -> Iterator[Hazard | Unjudged]:
    yield from unparsed_statics(file)
    for variable, spelled in file.once(candidates):
        traffic = Traffic(file, variable)
        if holds_nothing_mortal(file, variable):
            continue
        # What can only be a low finding is not worth a parse.
        is_settled = spelled.what is Owns.CALLABLE and not _harm(file, variable, spelled, traffic)
        resolved = None if is_settled else file.compiler.type_of_variable(variable)
        owned = held_in(file, variable, resolved) if resolved else spelled
        if owned and owned.what is Owns.UNKNOWN:
            if file.unit.problems:
                yield file.unjudged(site_of(variable), variable.identifier)
        elif owned and not traffic.is_cleaned_up():
            is_guessed = not (is_settled or resolved) and file.unit.problems
            basis = Basis.GUESSED if is_guessed else Basis.SEEN
            yield _hazard(file, variable, owned, _harm(file, variable, owned, traffic), basis)


def _harm(file: CppFile, variable: Variable, owned: Owned, traffic: Traffic) -> Harm:
    if extra := extra_reference(variable):
        return Harm.unseen("the object is never freed", Step(extra, "takes an extra reference"))
    if name := imported_class(variable):
        return Harm.unseen("a class outlives its last reference", Step(name, "named like a class"))
    is_whole = all(part.is_base for part in owned.parts)
    if is_whole and is_exception_class(file, variable, owned.type):
        return Harm.unseen("a class outlives its last reference, so only a debug build aborts")
    filler = traffic.filler(needs_pybind11=owned.type.name == "std::function")
    if filler is None and owned.what is Owns.CALLABLE:
        return Harm.unseen("no exported function is seen to store a Python callable there")
    return Harm.shown(*filler or [Step(site_of(variable), "may be the last owner", Basis.GUESSED)])


def _hazard(file: CppFile, variable: Variable, owned: Owned, harm: Harm, basis: Basis) -> Hazard:
    held = "a Python reference"
    if owned.what is Owns.CALLABLE:
        held = "Python callables" if harm else "a callable that may be Python's"
    members = (part.site for part in file.handles.own_parts(owned) if not part.is_base)
    blame = [Step(site, f"holds a `{owned.type.short_name}`") for site in members if site]
    imports = any(
        "import" in c.identifier.lower() for given in variable.arguments for c in calls_in(given)
    )
    for_imports = HELP_FOR_PYBIND11 if file.binding_library == "pybind11" else HELP_FOR_IMPORTS
    return Hazard(
        f"`{variable.identifier}` holds {held}, and is destroyed after the interpreter has gone",
        at=site_of(variable),
        label="destroyed when its thread ends"
        if is_thread_local(variable)
        else "destroyed at process exit",
        trail=(*blame, *owned.evidence),
        harm=harm,
        basis=basis,
        # The uses of a macro share one, and so do the names of a structured binding.
        cause=(variable.macro, variable.identifier) if variable.macro else variable.initializer,
        help=for_imports if imports else HELP,
    )
