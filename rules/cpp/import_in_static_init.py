"""A function-local static imports or calls Python while it is initialised.

## Why it matters

C++ guards the initialisation with a lock, and Python code can give up the GIL at any point. A
second thread then takes the GIL and waits for the guard, while the first holds the guard and waits
for the GIL. Leaking the object with `new` cures the crash at exit, but not this deadlock.
`std::call_once` takes the same kind of lock.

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

Only pybind11 has that class. Elsewhere, declare `static PyObject* module = nullptr;`, which needs
no guard, and assign it if it is still null.

## Confidence

- Medium: two threads must reach the static for the first time together, so it is never higher.
- Low: a static in the code that builds the module, which one thread runs; and the import of a
  package that the project's own Python code uses, and so has usually loaded.

## Not reported

- `gil_safe_call_once_and_store`, and `thread_local` variables, which have no shared guard.
- A static or `std::call_once` that is reached with the GIL given up.
"""

from collections.abc import Iterator
from functools import partial

from lintlife.bridge.callers import is_used
from lintlife.core.evidence import Harm, Site, Step
from lintlife.core.finding import Effect
from lintlife.core.names import listed
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.cpp.domains.gil import Hold
from lintlife.cpp.domains.statics import is_thread_local, site_of
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import calls_in, consumer, outermost
from lintlife.cpp.syntax.nodes import Node

HELP = "start with a null `PyObject*` static, and assign it after a test"
HELP_FOR_PYBIND11 = f"use `gil_safe_call_once_and_store` (pybind11 2.12 and later), or {HELP}"


@rule(effect=Effect.HANG, triggers=(lambda file: file.once(_hazards),), gate=())
def import_in_static_init(file: CppFile) -> Verdicts:
    return file.verdicts(lambda configuration: configuration.once(_hazards))


def _hazards(file: CppFile) -> list[Hazard]:
    found: list[Hazard] = []
    if not file.uses_interpreter:
        return found
    for variable in file.statics:
        if function_around(variable) and not is_thread_local(variable):
            subject = f"initialising `{variable.identifier}`"
            found += _under_lock(
                file, variable, site_of(variable), subject, list(_run_at_start(file, variable))
            )
    for call in file.tree.calls_to("call_once"):
        functions = [f for given in call.arguments[1:2] for f in file.calls.callables(given)]
        found += _under_lock(
            file, call, call.name, "`call_once`", list(file.calls.defined(functions))
        )
    return found


def _under_lock(
    file: CppFile, guard: Node, site: Site, subject: str, codes: list[Node]
) -> Iterator[Hazard]:
    hazards = []
    for action, search in (("imports a module", _imports_in), ("calls Python", _python_calls_in)):
        runs = (call_graph.likeliest(file, code, partial(search, file)) for code in codes)
        if (run := next(filter(None, runs), None)) and not _waits_without_gil(file, guard):
            found, path = run
            hazards.append(
                Hazard(
                    f"{subject} {action} under a C++ lock, so two threads can deadlock",
                    at=site,
                    label="other threads wait here, holding the GIL",
                    trail=found.trail(f"{action}, which can give up the GIL"),
                    harm=_harm(file, guard) & path & _runs_code(file, found.node),
                    help=HELP_FOR_PYBIND11 if file.binding_library == "pybind11" else HELP,
                )
            )
    yield from [hazard for hazard in hazards if hazard.harm][:1] or hazards[:1]


def _runs_code(file: CppFile, callee: Node) -> Harm:
    """Importing a module that is already loaded is only a look-up."""
    call = next(node for node in (callee, *callee.ancestors()) if isinstance(node, Call))
    is_import = "import" in call.identifier.lower()
    name = call.arguments[0].string if is_import and call.arguments else None
    if name and is_used(file.project, name.partition(".")[0]):
        return Harm.unseen(f"the project's Python code seems to load `{name}` first")
    return Harm.shown()


def _run_at_start(file: CppFile, variable: Variable) -> Iterator[Node]:
    """Its initialiser, without the lambdas that are only stored, and its constructor."""
    waiting = list(variable.arguments)
    for node in waiting:
        if isinstance(node, Function):
            taker = consumer(outermost(node))
            if isinstance(outermost(node).parent, Call) or (
                taker and taker[0].kind == "call_expression"
            ):
                yield node
        elif any(node.find("lambda_expression")):
            waiting += node.children
        else:
            yield node
    if not variable.is_indirect:
        yield from file.calls.definitions(variable)


def _imports_in(file: CppFile, code: Node) -> Iterator[Node]:
    def imports(call: Call) -> bool:
        if call.identifier in ("import", "import_") and call.qualifier:
            name = file.names.full_name(call.callee)
            return name.startswith(file.facts.binding_namespaces) or call.qualifier.endswith(
                ("module", "module_")
            )
        return listed(call.identifier, file.facts.importing_calls)

    return (call.name for call in calls_in(code) if imports(call))


def _python_calls_in(file: CppFile, code: Node) -> Iterator[Node]:
    def runs_python(call: Call) -> bool:
        if isinstance(call.callee, Call):
            return call.callee.identifier == "attr"
        name = file.names.full_name(call.callee) if call.qualifier else call.identifier
        return listed(name, file.facts.python_running_calls)

    return filter(runs_python, calls_in(code))


def _waits_without_gil(file: CppFile, guard: Node) -> bool:
    function = function_around(guard)
    if function is None or not file.gil.may_release(function):
        return False
    moments = file.gil.trace(function, Hold.UNKNOWN).without_gil
    return any(moment.node == guard and moment.is_certain for moment in moments)


def _harm(file: CppFile, guard: Node) -> Harm:
    function = function_around(guard)
    if function and _builds_module(file, function):
        return Harm.unseen("one thread runs this code", Step(function.name, "builds the module"))
    return Harm.shown()


def _builds_module(file: CppFile, function: Function) -> bool:
    takes_module = any(
        p.type and p.type.last_name.text in ("module_", "module") for p in function.parameters
    )
    return (
        takes_module
        or function.name.macro in file.facts.module_macros
        or function.identifier.startswith("PyInit_")
    )
