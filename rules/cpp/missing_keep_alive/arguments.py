"""What a bound function's parameter stands for on Python's side."""

from enum import Enum, auto

from lintlife.core.evidence import Harm, Step
from lintlife.cpp.domains.bindings import registrations
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import uses
from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.spelling import whole_name

from .addresses import is_shared_pointer

# Their objects are converted from Python's for the call, or are not Python's at all.
_NOT_INSTANCES = ("std::", "Py", "Eigen::", "FILE")


class Passed(Enum):
    INSTANCE = auto()  # the object inside a Python wrapper
    BUFFER = auto()  # a handle to an array, whose memory is Python's
    SHARE = auto()  # a `shared_ptr` to such an object
    TEMPORARY = auto()  # a conversion that lasts for the call


def passed_as(file: CppFile, parameter: Type) -> Passed | None:
    facts = file.facts
    if parameter.value.is_among(facts.buffer_types):
        return Passed.BUFFER
    if is_shared_pointer(parameter) and parameter.value.arguments:
        return Passed.SHARE
    if parameter.value.name in ("std::string_view", "std::basic_string_view"):
        return Passed.TEMPORARY
    target = parameter.arguments[0] if parameter.is_indirect else None
    if target is None or target.is_indirect:
        return None
    if target.form is Form.PLAIN:
        return Passed.TEMPORARY if target.name == "char" else None
    if target.is_among(facts.converted_types):
        return Passed.TEMPORARY
    is_foreign = target.name.startswith((*_NOT_INSTANCES, *facts.binding_namespaces))
    return None if is_foreign or target.name.endswith("_ptr") else Passed.INSTANCE


def trampoline_of(file: CppFile, shared: Type) -> Step | None:
    """pybind11's `shared_ptr` holder keeps the C++ part of a subclass's instance, not Python's."""
    if file.binding_library != "pybind11":
        return None
    registration = next(registrations(file, shared), None)
    if registration is None or registration.site.text == "classh":
        return None
    if registration.own_holder or any(w.text == "smart_holder" for w in registration.options):
        return None
    for word in registration.options:
        bases = list(file.types.read(whole_name(word)).lineage())[1:]
        if any(base.name == shared.name for base in bases):
            return Step(word, "lets Python subclass it, and override its methods")
    return None


def is_not_held(file: CppFile, buffer: Variable) -> Harm:
    """A handle that is used for more than its methods may be stored beside the pointer."""
    for use in uses(file, buffer):
        outer = use.parent
        if outer and (outer.kind != "field_expression" or outer.last_name.text == "inc_ref"):
            return Harm.unseen("the array itself may be kept too", Step(use, "passes it on"))
    return Harm.shown()
