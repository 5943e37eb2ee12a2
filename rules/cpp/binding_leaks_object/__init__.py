"""A binding hands Python an object that nothing will free.

## Why it matters

A bound function's pointer result is Python's to delete, but only under the default policy. `cast`,
a property's getter and every reference or copy policy leave the object to C++, and a capsule frees
nothing unless it is given a destructor. If the pointer came straight from `new`, no C++ code has
it any longer, so each call leaks the object and all that it holds. Likewise, an array or
memory view that wraps a block from `malloc` or `new` does not free it.

The collector also cannot see the Python objects in a bound class's members, unless the class has
`tp_traverse` and `tp_clear`. If one of them refers back to the instance, as a bound method or a
closure may, the cycle is never freed.

## Example

```cpp
#include <pybind11/pybind11.h>

namespace py = pybind11;

struct Parcel {
  py::handle label;
  explicit Parcel(py::handle given) : label(given.inc_ref()) {}
  ~Parcel() { label.dec_ref(); }
};

PYBIND11_MODULE(example, m) {
  py::class_<Parcel>(m, "Parcel");
  m.def("pack", [](py::handle label) { return py::cast(new Parcel(label)); });
}
```

## Use instead

```cpp
#include <pybind11/pybind11.h>

#include <memory>

namespace py = pybind11;

struct Parcel {
  py::handle label;
  explicit Parcel(py::handle given) : label(given.inc_ref()) {}
  ~Parcel() { label.dec_ref(); }
};

PYBIND11_MODULE(example, m) {
  py::class_<Parcel>(m, "Parcel");
  m.def("pack", [](py::handle label) { return py::cast(std::make_unique<Parcel>(label)); });
}
```

## Confidence

- High: a new object is returned under a policy, in a cast, or as an array's base, that leaves it to
  C++.
- Medium: a function that Python calls hands out a view with no owner, over a block that it has
  allocated and that nothing frees; a cast whose function returns the pointer again, so that only
  an exception leaks it.
- Low: a class that is out of sight, has a holder of the project's own, or may hand out `this`; a
  cast or capsule that its function does not return, which may be made once; members that the
  collector cannot see, since no cycle is shown; a view that a helper returns, or whose block other
  code may free.

## Not reported

- `take_ownership`; a smart pointer; a pointer that is also stored, or passed to other code.
- An array that is given a base, or the flag `NPY_ARRAY_OWNDATA`.
"""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.finding import Effect, Proof
from lintlife.core.rule import Hazard, Unjudged, Verdicts, rule
from lintlife.cpp.domains.bindings import Binding, settled
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import carriers, is_returned
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of, consumer, head, returned, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form

from .allocations import Allocation, allocation_in, given_by_caller, result_of
from .cycles import hidden_members
from .heap_views import unfreed_blocks

_LENDING = ("reference", "reference_internal", "automatic_reference", "copy", "move")
_PASSING = ("object", "handle", "release", "ptr", "make_tuple")


@rule(effect=Effect.LEAK, triggers=(lambda file: file.once(_hazards),), low_in_tests=True)
def binding_leaks_object(file: CppFile) -> Verdicts:
    return file.verdicts(lambda configuration: configuration.once(_hazards))


def _hazards(file: CppFile) -> list[Hazard | Unjudged]:
    blocks = list(unfreed_blocks(file))
    if not file.binding_library:
        return blocks
    results = (hazard for binding in file.wrappers for hazard in _of_binding(file, binding))
    return [*results, *_of_casts(file), *_of_capsules(file), *hidden_members(file), *blocks]


def _of_binding(file: CppFile, binding: Binding) -> Iterator[Hazard]:
    policies = Policies(file, binding)
    if not policies.leaves_results:
        return

    def allocation(function: Function) -> Allocation | None:
        return result_of(file, function)

    functions, is_sure = settled(file, binding, allocation)
    if found := next(filter(None, map(allocation, functions)), None):
        is_boost = file.binding_library == "boost::python"
        yield Hazard(
            f"the result of `{binding.name}` is a new object that nothing deletes",
            at=binding.header,
            label="does not give Python the ownership",
            trail=found.trail,
            harm=found.harm(file) & is_sure & policies.unread_extra,
            proof=Proof.BROKEN_CONTRACT,
            help=f"bind it with `{'manage_new_object' if is_boost else 'take_ownership'}`",
        )


def _of_casts(file: CppFile) -> Iterator[Hazard]:
    for call in file.tree.calls_to("cast"):
        if call.receiver or call.generics or not call.arguments:
            continue
        pointer, *policy = call.arguments
        if policy and policy[0].last_name.text not in _LENDING:
            continue
        found = allocation_in(file, pointer) or given_by_caller(file, pointer)
        if not (found and _is_of_library(file, call.callee)):
            continue
        if back := _taken_back(file, call):
            yield Hazard(
                "nothing owns this new object until it is returned, so an exception leaks it",
                at=head(call),
                label="only refers to the object",
                trail=(*found.trail, Step(back, "hands the pointer on, if nothing has thrown")),
                harm=found.harm(file),
                help="keep it in a `std::unique_ptr`, cast its `get()`, and return its `release()`",
            )
        else:
            yield Hazard(
                "this cast leaves a new object to C++, and nothing deletes it",
                at=head(call),
                label="only refers to the object",
                trail=found.trail,
                harm=found.harm(file) & _repeats(file, call),
                proof=Proof.BROKEN_CONTRACT,
                help="cast a `std::unique_ptr`, or pass the policy `take_ownership`",
            )


def _taken_back(file: CppFile, cast: Call) -> Call | None:
    """`return py::cast<T*>(wrapped)`. Python must then not own the object as well."""
    function = function_around(cast)
    if function is None or file.types.result_of(function).form is not Form.POINTER:
        return None
    calls = (value for value in map(unwrapped, returned(function)) if isinstance(value, Call))
    return next((call for call in calls if call.identifier == "cast" and call.generics), None)


def _of_capsules(file: CppFile) -> Iterator[Hazard]:
    if not file.has_word("capsule"):
        return
    made: list[Call | Variable] = [*file.tree.calls_to("capsule")]
    made += [v for f in file.functions for v in f.locals if v.type and _is_capsule(v.type)]
    for capsule in made:
        given = arguments_of(capsule)
        if not given or any(extra.string is None for extra in given[1:]):
            continue
        written = capsule.callee if isinstance(capsule, Call) else capsule.type
        if (found := allocation_in(file, given[0])) and written and _is_of_library(file, written):
            yield Hazard(
                "this capsule has no destructor, so nothing deletes its new object",
                at=capsule,
                label="frees nothing",
                trail=found.trail,
                harm=_is_base(file, capsule),
                proof=Proof.BROKEN_CONTRACT,
                help="give the capsule a function that deletes the object",
            )


def _is_capsule(written: Node) -> bool:
    return written.last_name.text == "capsule"


def _is_of_library(file: CppFile, name: Node) -> bool:
    return file.names.full_name(name).startswith(file.facts.binding_namespaces)


def _is_base(file: CppFile, capsule: Node) -> Harm:
    """Whoever gets a bare capsule may take its object over. Nobody unwraps an array's base."""
    arrays = (*file.facts.copying_arrays, "ndarray")
    for value in carriers(file, capsule):
        if (taken := consumer(value)) and isinstance(array := taken[0], Call | Variable):
            written = array.callee if isinstance(array, Call) else array.type
            if written and written.last_name.text in arrays:
                return _repeats(file, array)
    return Harm.unseen("the code that receives the capsule may delete the object")


def _repeats(file: CppFile, made: Node) -> Harm:
    if result := next(filter(is_returned, carriers(file, made, _PASSING)), None):
        return Harm.shown(Step(result, "each call returns another"))
    return Harm.unseen("it may be made only once")
