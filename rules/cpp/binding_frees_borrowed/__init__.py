"""A binding gives Python the ownership of an object that C++ still owns.

## Why it matters

pybind11 and nanobind take a returned pointer to be a new object, and delete it with its Python
wrapper. If it points to a member, an element or a static, Python frees memory that was never
allocated alone, or that its owner goes on using and then frees again. `keep_alive` does not help.
The same goes for each pointer in a returned `std::vector`.
Boost.Python does the same under `manage_new_object`.

## Example

```cpp
#include <pybind11/pybind11.h>

namespace py = pybind11;

struct Engine {
  int power = 90;
};

struct Car {
  Engine engine;
};

PYBIND11_MODULE(example, m) {
  py::class_<Engine>(m, "Engine").def_readonly("power", &Engine::power);
  py::class_<Car>(m, "Car").def(py::init<>()).def("engine", [](Car& car) { return &car.engine; });
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

namespace py = pybind11;

struct Engine {
  int power = 90;
};

struct Car {
  Engine engine;
};

PYBIND11_MODULE(example, m) {
  py::class_<Engine>(m, "Engine").def_readonly("power", &Engine::power);
  py::class_<Car>(m, "Car").def(py::init<>()).def(
      "engine", [](Car& car) { return &car.engine; }, py::return_value_policy::reference_internal);
}
```

## Confidence

- High: a member, an element or a static is seen to own the result.
- Medium: the `second` of something whose type is out of sight.
- Low: a raw pointer member that no destructor deletes; a class with a holder of the project's own,
  or whose `class_` is not found; an extra that may be a policy; a list of pointers that may be
  bound as a class.

## Not reported

- A reference or copy policy, which is a property's default; a fresh `new`; a pointer that its
  holder gives up; `this` or an argument, for which Python already has a wrapper.
- A class whose holder is `nodelete`; an object that a `shared_ptr` owns, if its class has
  `enable_shared_from_this`.
- The C API's form of this fault, which is `borrowed-reference-released`.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Verdicts, rule
from lintlife.cpp.domains.bindings import Binding, bound_class, registrations, settled
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Function
from lintlife.cpp.types.model import Form, Type

from .owners import Owner, owner_of_result, pointer_in

_LIST_BINDERS = ("bind_vector", "PYBIND11_MAKE_OPAQUE", "NB_MAKE_OPAQUE")
# For a part of the instance, and for anything else.
_POLICIES = {
    "pybind11": ("return_value_policy::reference_internal", "return_value_policy::reference"),
    "nanobind": ("rv_policy::reference_internal", "rv_policy::reference"),
    "boost::python": (
        "return_internal_reference<>()",
        "return_value_policy<{}reference_existing_object>()",
    ),
}


@rule(effect=Effect.CRASH, triggers=(lambda file: file.once(_hazards),), low_in_tests=True)
def binding_frees_borrowed(file: CppFile) -> Verdicts:
    return file.verdicts(lambda configuration: configuration.once(_hazards))


def _hazards(file: CppFile) -> list[Hazard]:
    return [hazard for binding in file.wrappers for hazard in _of_binding(file, binding)]


def _of_binding(file: CppFile, binding: Binding) -> Iterator[Hazard]:
    policies = Policies(file, binding)
    forms = policies.adopted_results
    if not forms:
        return

    def given_to_python(function: Function) -> Type:
        result = file.types.result_of(function)
        return pointer_in(result) or result

    def owner_of(function: Function) -> Owner | None:
        return owner_of_result(file, function) if given_to_python(function).form in forms else None

    functions, is_sure = settled(file, binding, owner_of)
    for function in functions:
        owner = owner_of(function)
        deletes = owner and _deletes(file, given_to_python(function).arguments[0], owner)
        if owner and deletes is not None:
            if element := pointer_in(file.types.result_of(function)):
                deletes &= _is_converted(file, element.arguments[0])
            name = f"`{binding.name}`" if binding.name else "the factory"
            yield Hazard(
                f"the result of {name} is deleted by Python, though C++ still owns it",
                at=binding.header,
                label="takes ownership of the result",
                trail=owner.trail,
                harm=owner.harm & deletes & is_sure & policies.unread_extra,
                proof=Proof.BROKEN_CONTRACT,
                help=_help(file, binding, owner),
            )
            return


def _deletes(file: CppFile, result: Type, owner: Owner) -> Harm | None:
    """Whether a wrapper that owns such an object deletes it. None if it surely does not."""
    if result.form is Form.PLAIN or result.is_indirect or result.name.startswith(("Py", "_object")):
        return None
    if (unshared := _is_unshared(file, result, owner)) is None:
        return None
    registration = next(registrations(file, result), None)
    if registration is None:
        return Harm.unseen("no `class_` for the result's type was found")
    words = {word.text for word in registration.options}
    if words & {"nodelete", "never_destruct"}:
        return None
    if "intrusive_ptr" in words or registration.own_holder:
        return Harm.unseen(
            "its holder may count references", Step(registration.site, "chooses the holder")
        )
    return unshared


def _is_unshared(file: CppFile, result: Type, owner: Owner) -> Harm | None:
    """`enable_shared_from_this` lets a wrapper join a `shared_ptr`, if one owns the object."""
    if all(base.short_name != "enable_shared_from_this" for base in result.lineage()):
        return Harm.shown()
    held = [file.types.of_variable(owner.variable)] if owner.variable else []
    for found in held:
        if found.short_name == "shared_ptr":
            return None
        if any(base.name == result.name for base in found.lineage()):
            return Harm.shown()
        if found.record is None:  # a pointer, or a library's container
            held += found.arguments
    return Harm.unseen("a `shared_ptr` may own the object, and Python would then share it")


def _is_converted(file: CppFile, element: Type) -> Harm:
    """A list that is bound as a class keeps its pointers to itself."""
    if any(file.files.anywhere(word, element.short_name) for word in _LIST_BINDERS):
        return Harm.unseen("the list may be bound as a class, rather than converted")
    return Harm.shown()


def _help(file: CppFile, binding: Binding, owner: Owner) -> str:
    if binding.role == "constructor":
        return "return a new object, or bind the function as a static method that gives a reference"
    internal, plain = _POLICIES.get(file.binding_library, _POLICIES["pybind11"])
    is_part = not owner.is_static and bound_class(file, binding) is not None
    prefix = file.library_prefix(binding.target)
    return f"bind it with `{prefix}{(internal if is_part else plain).format(prefix)}`"
