"""Puts a chain of references into words, with types and names and never a value.

    [module, its dictionary, Bus, list, bound method, Job]

is `jobs.BUS.listeners[...].__self__`, and its last link reads "a bound method holds `self`".
"""

import gc
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

from .records import Link, Place, frames, is_standard_module, place

ENTRY = "[...]"
_DESCRIPTORS = (types.MemberDescriptorType, types.GetSetDescriptorType)
# Getters of built-in types that only read a field.
_GETTERS = ("__traceback__", "__context__", "__cause__", "tb_next", "f_back", "__defaults__")
_NOUNS: dict[type, str] = {
    types.MethodType: "bound method",
    types.BuiltinMethodType: "bound method",
    types.FunctionType: "function",
    type: "class",
}
_CODE_FIELDS = {
    types.FunctionType: "__code__",
    types.FrameType: "f_code",
    types.GeneratorType: "gi_code",
    types.CoroutineType: "cr_code",
    types.AsyncGeneratorType: "ag_code",
}


class Variables(dict[str, Any]):
    """Those of a running function, which the collector cannot see into."""

    code: types.CodeType


class Root(NamedTuple):
    """Starts a path that no module or function does."""

    words: str
    name: str


class Step(NamedTuple):
    owner: Any
    suffix: str  # of the expression
    link: Link
    read: Callable[[], object] | None  # gives what the same slot holds now


def is_a(value: object, kind: Any) -> bool:
    return issubclass(type(value), kind)


def of_type(kind: type, name: str) -> Any:
    """Past any metaclass."""
    try:
        return vars(type)[name].__get__(kind)
    except AttributeError:
        return ""


def inherited(kind: type) -> Iterator[tuple[Any, Any]]:
    return (item for base in of_type(kind, "__mro__") for item in of_type(base, "__dict__").items())


def module_of(kind: type) -> str:
    return name if type(name := of_type(kind, "__module__")) is str else ""


def is_standard_type(kind: type) -> bool:
    return is_standard_module(module_of(kind))


def namespace(owner: Any) -> dict[Any, Any]:
    if type(owner) is Variables:
        return owner
    for name, getter in inherited(type(owner)):
        if name == "__dict__" and is_a(getter, _DESCRIPTORS):
            return found if is_a(found := getter.__get__(owner), dict) else {}
    return {}


def noun(value: Any) -> str:
    named = next((name for kind, name in _NOUNS.items() if is_a(value, kind)), None)
    return named or f"`{of_type(type(value), '__name__')}`"


def a_noun(value: Any) -> str:
    return f"{'an' if noun(value).lstrip('`_')[:1].lower() in 'aeio' else 'a'} {noun(value)}"


def definition(value: Any, name: str = "") -> Place | None:
    """Of a variable in a module, of a function, or of a class or its attribute."""
    if code := code_of(value):
        return place(code.co_filename, code.co_firstlineno)
    if type(value) is types.MethodType:
        return definition(value.__func__)
    if not is_a(value, types.ModuleType):
        kind = value if is_a(value, type) else type(value)
        value, name = sys.modules.get(module_of(kind)), name or of_type(kind, "__name__")
    file = dict.get(namespace(value), "__file__")
    return place(file, name=name) if type(file) is str and file.endswith(".py") else None


def steps(path: Sequence[Any]) -> Iterator[Step]:
    """An object's dictionary and a closure's cells are no steps of their own."""
    at = 0
    while at < len(path) - 1:
        owner, *rest = path[at : at + 4]
        name, read, length = _slot(owner, rest)
        held, at = a_noun(rest[length - 1]), at + length
        code = code_of(owner)
        suffix = f".{name}" if name else ENTRY
        if type(owner) is Root:
            suffix, words = owner.name, f"{owner.words} holds {held}"
        elif is_a(owner, types.ModuleType):
            module = dict.get(namespace(owner), "__name__")
            suffix = f"{module if type(module) is str else ''}{suffix}"
            words = f"the global `{suffix}` holds {held}"
        elif type(owner) is Variables:
            suffix = noun(rest[0]).strip("`") if name == "self" else name
            words = f"`{name}` of the running `{owner.code.co_name}` holds {held}"
        elif name == "__self__":
            words = f"a bound method holds `self`, {held}"
        elif code and length == 3:
            words = f"the closure `{code.co_name}` captures `{name}`, {held}"
        elif code and not name:
            words = f"{a_noun(owner)} of `{code.co_name}` holds {held} in a variable"
        else:
            holder = f"class `{of_type(owner, '__name__')}`" if is_a(owner, type) else a_noun(owner)
            words = f"{holder} holds {held}" + (f" as `{name}`" if name else "")
        where = None if type(owner) is Root else definition(owner, name)
        yield Step(owner, suffix, Link(words=words, place=where), read)


def expression(path: Sequence[Any]) -> str:
    """For the last holder that has a name. Empty if native code holds the objects itself."""
    text = "".join(step.suffix for step in steps(path)).removeprefix("__main__.")
    while text.endswith(ENTRY):
        text = text.removesuffix(ENTRY)
    return noun(path[1]).strip("`") + text if text.startswith((".", ENTRY)) else text


@cache
def spelled() -> frozenset[str]:
    """The names in the program's code. Any other attribute may have been named by its data."""
    codes = [o.__code__ for o in gc.get_objects() if type(o) is types.FunctionType]
    codes += [frame.f_code for top in sys._current_frames().values() for frame in frames(top)]
    return frozenset(chain.from_iterable(code.co_names for code in codes))


def code_of(value: Any) -> types.CodeType | None:
    if type(value) is Variables:
        return value.code
    return next(
        (getattr(value, f) for kind, f in _CODE_FIELDS.items() if type(value) is kind), None
    )


def _slot(owner: Any, rest: Sequence[Any]) -> tuple[str, Callable[[], object] | None, int]:
    """The name under which the owner holds what follows, its reader, and how far on that lies."""
    if type(owner) is types.FunctionType and rest[0] is owner.__closure__ and len(rest) == 3:
        position = list(map(id, owner.__closure__ or ())).index(id(rest[1]))
        return owner.__code__.co_freevars[position], None, 3
    is_class = is_a(owner, type) and type(rest[0]) is dict
    names = rest[0] if is_class else namespace(owner)
    length = 2 if rest[0] is names and len(rest) > 1 else 1
    for table in (names, owner) if is_a(owner, dict) else (names,):
        for key, value in list(dict.items(table)):
            if value is rest[length - 1] and type(key) is str:
                is_name = table is names and (
                    is_a(owner, (types.ModuleType, Variables)) or key in spelled()
                )
                is_copy = type(owner) is Variables
                return key * is_name, None if is_copy else partial(dict.get, table, key), length
    for name, getter in inherited(type(owner)):
        is_safe = type(getter) is _DESCRIPTORS[0] or (
            name in _GETTERS and is_a(getter, _DESCRIPTORS)
        )
        if is_safe and _field(getter, owner) is rest[0]:
            return name, partial(_field, getter, owner), 1
    return "__dict__" if rest[0] is names else "", None, 1


def _field(getter: Any, owner: Any) -> object:
    try:
        return getter.__get__(owner)
    except (AttributeError, TypeError):  # an empty slot
        return None
