"""Whether a pointer is to memory that dies with its function."""

from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_automatic, is_local, named_variable, only_value, uses
from lintlife.cpp.syntax.constructs import Call, Variable, function_around
from lintlife.cpp.syntax.expressions import assignments, object_of, unwrapped
from lintlife.cpp.syntax.nodes import Node

_BUFFER_ACCESSORS = ("data", "c_str", "get", "front")
_OWNING_CONTAINERS = (
    "std::vector",
    "std::*string",
    "std::array",
    "std::valarray",
    "std::unique_ptr",
)
_DEPTH = 3


def local_memory(file: CppFile, data: Node, depth: int = 0) -> Variable | None:
    is_address, holder = unwrapped(data).operator == "&", object_of(data)
    is_buffer = isinstance(holder, Call) and holder.identifier in _BUFFER_ACCESSORS
    if isinstance(holder, Call):
        holder = holder.receiver if is_buffer and holder.receiver else holder
    is_whole = holder.kind != "subscript_expression"
    variable = named_variable(file, holder if is_whole else holder.children[0])
    if variable is None or not is_automatic(variable) or depth > _DEPTH:
        return None
    found = file.types.of_variable(variable)
    if found.name == "Py_buffer":
        return next(
            (
                local_memory(file, given, depth + 1)
                for given in buffer_contents(file, variable)[-1:]
            ),
            None,
        )
    if found.is_indirect:
        value = only_value(file, holder if is_whole else holder.children[0])
        is_known = is_local(variable) and named_variable(file, value) != variable
        if is_known and variable.is_reference and (is_buffer or is_address):
            inner = named_variable(file, value)
            return inner if inner and is_automatic(inner) and not inner.is_indirect else None
        return local_memory(file, value, depth + 1) if is_known else None
    if any(map(_gives_it_away, uses(file, variable))):
        return None
    is_container = found.is_among(_OWNING_CONTAINERS) and (is_buffer or is_address)
    is_array = variable.is_array and is_local(variable)
    return (
        variable
        if is_array or is_container or (is_address and is_whole and not is_buffer)
        else None
    )


def buffer_contents(file: CppFile, buffer: Variable) -> list[Node]:
    function = function_around(buffer)
    if function is None:
        return []
    filled = (call.arguments for call in function.calls if call.identifier == "PyBuffer_FillInfo")
    found = [
        given[2] for given in filled if len(given) > 2 and file.types.variable(given[0]) == buffer
    ]
    fields = (
        a
        for a in assignments(function)
        if a.target.kind == "field_expression" and a.target.last_name.text == "buf"
    )
    return found + [a.value for a in fields if file.types.variable(a.target.children[0]) == buffer]


def _gives_it_away(use: Node) -> bool:
    call = (outer := use.parent) and outer.parent
    return isinstance(call, Call) and call.identifier in ("move", "release")
