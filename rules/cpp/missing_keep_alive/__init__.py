"""A binding lets one Python object point into another without keeping it alive.

## Why it matters

Python frees an object when its last Python reference goes, and knows nothing of C++ pointers to
it. An iterator over a temporary, or an object that stored a pointer to its argument, then reads
freed memory. So does one that points into a NumPy array, or into a string or container that the
binding converted for the call; no `keep_alive` keeps such a conversion, so store a copy.

A `shared_ptr` is not enough for a class that Python can subclass. pybind11's classic holder keeps
only the C++ part, so the overrides vanish with the last Python reference.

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

pybind11 takes a property's `keep_alive` only inside the accessor's `cpp_function`, and nanobind
inside `for_getter` or `for_setter`. Boost.Python's are `with_custodian_and_ward` for an argument
and `with_custodian_and_ward_postcall` for a result.

## Confidence

- High: an iterator, since a `for` loop drops what it was made from; and a method or setter that
  stores a pointer to its argument, also from a list or in a closure.
- Medium, since users mostly keep the other object: a constructor that stores a pointer; any other
  result that points into the instance or an argument. Also a converted argument, a `shared_ptr` to
  a class that Python can subclass, and any binding of a private class, or a class in a private
  module, that the project's Python code neither uses nor imports.
- Low: a function that seems to count a reference, that replaces the pointer before it returns, or
  that also passes on the array itself; a writable pointer member; what is given to a constructor
  that is out of sight; an object of a class that no binding constructs or returns for Python to
  own; a binding with a private name, whose Python callers may keep the object; a result that points
  into an argument and is tied to the instance; a class whose holder frees nothing; an extra that is
  out of sight, and may be the tie.

## Not reported

- A matching `keep_alive` or `with_custodian_and_ward`; a copy; shared ownership of a class with no
  trampoline, or under `smart_holder`.
- `reference_internal` on a returned reference. It has no effect on an iterator, or on anything else
  returned by value.
"""

from collections.abc import Iterator

from lintlife.core.finding import Effect
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.bindings import DEFINERS, Binding, implementations, unresolved_name
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.file import CppFile

from .borrows import borrows
from .privacy import is_offered, is_public

HELP_FOR_TEMPORARIES = "store a copy: the converted argument is freed when the call returns"


def _has_bindings(file: CppFile) -> bool:
    return file.uses_interpreter and file.has_word(*DEFINERS, "class_")


@rule(effect=Effect.CRASH, triggers=(_has_bindings,), low_in_tests=True)
def missing_keep_alive(file: CppFile) -> Verdicts:
    return file.verdicts(_judge)


def _judge(file: CppFile) -> Iterator[Hazard | Unjudged]:
    if file.uses_interpreter:
        yield from (file.unparsed(*found) for found in file.unparsed_mentions("def"))
    yield from _unresolved(file)
    for binding in file.wrappers:
        policies = Policies(file, binding)
        found = borrows(file, binding, policies)
        unkept = [b for b in found if not any(policies.keeps(*pair) for pair in b.remedies)]
        if not unkept:
            continue
        first = min(unkept, key=lambda borrow: (not borrow.harm, not borrow.proof))
        name = f"`{binding.name}`" if binding.name else "the constructor"
        pairs = dict.fromkeys(borrow.remedies[0] for borrow in unkept)
        harm = first.harm & policies.unread_extra & is_public(binding)
        yield Hazard(
            f"{first.what} of {name} points into an object that Python may free first"
            if first.is_result
            else f"{name} keeps a pointer to {first.what}, which Python may free first",
            at=binding.header,
            label="passes a temporary" if first.is_temporary else "has no `keep_alive` for it",
            trail=first.trail,
            harm=harm,
            proof=first.proof if harm and first.proof and is_offered(file, binding) else None,
            help=HELP_FOR_TEMPORARIES if first.is_temporary else _help(file, binding, list(pairs)),
        )


def _unresolved(file: CppFile) -> Iterator[Unjudged]:
    """One missing header can hide every method of a file, so one notice stands for them all."""
    names = ((b, unresolved_name(file, b)) for b in file.wrappers)
    unread = [(b, word) for b, word in names if word and not implementations(file, b)]
    if not file.setup.missing:
        yield from (file.unjudged(b.header, w.text) for b, w in unread if file.unit.has_error(w))
    elif unread:
        cause = "bound methods are declared in headers that were not found"
        remedy = "see which with --verbose, and name their folders with -I or a compile database"
        yield Unjudged(unread[0][0].header, cause, remedy)


def _help(file: CppFile, binding: Binding, pairs: list[tuple[int, int]]) -> str:
    library, prefix = file.binding_library, file.library_prefix(binding.target)
    accessor = {"getter": "getter", "setter": "setter", "field": "setter"}.get(binding.role)
    start = "bind it as a property, and " if binding.role == "field" else ""
    if library == "boost::python":
        policy = ""
        for nurse, patient in reversed(pairs):  # each takes the next as its base
            name = "with_custodian_and_ward" if nurse else "with_custodian_and_ward_postcall"
            policy = f"{prefix}{name}<{nurse}, {patient}{policy and ', '}{policy}>"
        if accessor:
            return f"{start}wrap the {accessor} in `{prefix}make_function(..., {policy}())`"
        if binding.role == "constructor":
            return f"write `[{policy}()]` after the `init`"
        return f"add `{policy}()` to the binding"
    ties = [f"{prefix}keep_alive<{nurse}, {patient}>()" for nurse, patient in pairs]
    if accessor and library == "nanobind":
        return f"{start}add " + " and ".join(f"`{prefix}for_{accessor}({tie})`" for tie in ties)
    if accessor:
        return f"{start}wrap the {accessor} in `{prefix}cpp_function(..., {', '.join(ties)})`"
    return "add " + " and ".join(f"`{tie}`" for tie in ties) + " to the binding"
