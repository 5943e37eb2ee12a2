"""Whether an argument is an object that is worth freeing, or only data, a class or a function."""

from __future__ import annotations

from types import FunctionType, MethodType

from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import spelled_words
from lintlife.python.values.kinds import Item, Parameter, Receiver, Result, Value, bases_of, root_of
from lintlife.python.values.objects import Objects

_PLAIN_TYPES = frozenset(
    {
        *("str", "int", "float", "bool", "bytes", "None", "Path", "PathLike", "type", "Type"),
        *("Callable", "Literal", "ModuleType"),
    }
)
_TYPE_SYNTAX = frozenset(
    {
        *("Optional", "Union", "typing", "list", "List", "tuple", "Tuple", "set", "Set", "dict"),
        *("Dict", "Sequence", "Iterable", "Mapping", "collections", "abc", "os", "pathlib"),
    }
)
_TAKING_FUNCTIONS = frozenset(
    {
        *("callable", "ismethod", "isfunction", "isclass", "iscoroutinefunction", "issubclass"),
        *("signature", "wraps", "update_wrapper", "partial", "WeakMethod"),
    }
)
_PLAIN_SAMPLES = ("", type, FunctionType, MethodType)


def may_be_object(objects: Objects, value: Value) -> bool:
    """An instance, or an argument that is not seen to be anything else."""
    root = root_of(value)
    if isinstance(value, Result):
        return objects.class_of(value) is not None
    if isinstance(root, Parameter):
        if not all(isinstance(base, Item) for base in bases_of(value)[:-1]) or is_plain(root):
            return False
        return "Callable" not in objects.annotated_words(root.scope.formals[root.name].annotation)
    return isinstance(value, Receiver)


def is_used_as_object(parameter: Parameter) -> bool:
    types = spelled_words(parameter.scope.formals[parameter.name].annotation)
    return bool(
        _attributes_used(parameter) or types - _TYPE_SYNTAX - _PLAIN_TYPES - {"Any", "object"}
    )


def is_declared_plain(formal: nodes.Formal) -> bool:
    """Data, by its annotation or its default."""
    types = spelled_words(formal.annotation) - _TYPE_SYNTAX
    is_constant = isinstance(formal.default, nodes.Constant) and formal.default.value is not None
    return is_constant or bool(types and types <= _PLAIN_TYPES - {"Callable"})


def is_plain(parameter: Parameter) -> bool:
    """Data, a class or a function, by its annotation, its default or its use."""
    scope, name = parameter.scope, parameter.name
    formal = scope.formals[name]
    types = spelled_words(formal.annotation) - _TYPE_SYNTAX
    if types & {"Callable", "type", "Type", "Literal"} or is_declared_plain(formal):
        return True
    reads = {read for inner in scope.descendants() for read in inner.reads.get(name, ())}
    for call in (call for inner in scope.descendants() for call in inner.calls):
        asked = call.arguments[:1] if call.name in _TAKING_FUNCTIONS else ()
        if call.function in reads or any(argument.value in reads for argument in asked):
            return True
    used = _attributes_used(parameter)
    return bool(used) and all(any(hasattr(s, name) for s in _PLAIN_SAMPLES) for name in used)


def _attributes_used(parameter: Parameter) -> set[str]:
    """Also under the name of a nested function's parameter that has it as a default."""
    scopes = list(parameter.scope.descendants())
    formals = (formal for scope in scopes[1:] for formal in scope.formals.values())
    names = {parameter.name, *(f.name for f in formals if str(f.default) == parameter.name)}
    uses = (use for scope in scopes for found in scope.attributes.values() for use in found)
    return {use.name for use in uses if isinstance(use.base, nodes.Name) and use.base.key in names}
