"""Whether Python is seen to own, and so to free, the objects of a bound class."""

from collections.abc import Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.cpp.domains.bindings import (
    Binding,
    bindings_in,
    bound_class,
    implementations,
    registrations,
)
from lintlife.cpp.domains.policies import Policies
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_member
from lintlife.cpp.syntax.constructs import Function
from lintlife.cpp.types.model import Form, Type, pointee

_RAW = (Form.POINTER, Form.PLAIN)


def can_be_freed(file: CppFile, instance: Type) -> Harm:
    """Not if its wrappers never delete, or only ever stand for objects that C++ owns."""
    registration = next(registrations(file, instance), None)
    if registration is None:
        return Harm.shown()
    if registration.own_holder and _frees_nothing(file, registration.own_holder):
        return Harm.unseen(
            "its holder frees nothing", Step(registration.site, "chooses the holder")
        )
    words = {word.text for word in registration.options}
    if file.binding_library == "boost::python":  # which adds a default constructor
        return Harm.shown()
    if words.isdisjoint(("nodelete", "never_destruct")):
        for tree in dict.fromkeys((file.tree, file.files.tree_at(registration.site))):
            made = (t for binding in bindings_in(file, tree) for t in _owned(file, binding))
            if any(base.name == instance.name for found in made for base in found.lineage()):
                return Harm.shown()
    step = Step(registration.site, "binds the class")
    return Harm.unseen("Python is not seen to own an object of that class", step)


def can_instance_be_freed(file: CppFile, instance: Type) -> Harm:
    """A method's instance came from somewhere: doubt it only if a binding is seen to lend one."""
    lenders = (b for b in file.wrappers if Policies(file, b).returns_reference)
    lent = (file.types.result_of(f) for binding in lenders for f in implementations(file, binding))
    is_lent = any(pointee(result, file.facts).name == instance.name for result in lent)
    return can_be_freed(file, instance) if is_lent else Harm.shown()


def _owned(file: CppFile, binding: Binding) -> Iterator[Type]:
    """The classes whose objects a binding makes for Python."""
    policies = Policies(file, binding)
    if binding.role == "constructor" or binding.name == "__init__":
        if not policies.returns_reference and (owner := bound_class(file, binding)):
            yield owner
        return
    for function in implementations(file, binding):
        result = file.types.result_of(function)
        if not result.is_indirect or result.form in policies.adopted_results:
            yield pointee(result, file.facts)


def _frees_nothing(file: CppFile, holder: Type) -> bool:
    """It is all in sight, keeps only raw pointers, and its destructor does nothing with them."""
    if holder.record is None or any(part.type.form not in _RAW for part in holder.parts):
        return False
    declared = file.calls.destructor(holder.record)
    defined = file.calls.defined([declared])
    if declared and not defined:
        return declared.child("default_method_clause") is not None
    return not any(any(f.find("delete_expression")) or _passes_on_member(file, f) for f in defined)


def _passes_on_member(file: CppFile, destructor: Function) -> bool:
    for call in destructor.calls:
        if file.calls.overloads(call) and not call.receiver and not call.arguments:
            return True
        named = (file.types.variable(word) for word in call.find("identifier", "field_expression"))
        if any(variable and is_member(variable) for variable in named):
            return True
    return False
