"""The functions of a file from which Python objects are followed to where they are stored."""

from typing import NamedTuple

from lintlife.bridge.exports import Export
from lintlife.core.evidence import Site, Step, Trail
from lintlife.cpp.domains.bindings import implementations
from lintlife.cpp.domains.storage.contents import Search
from lintlife.cpp.domains.storage.stores import Stores
from lintlife.cpp.file import CppFile
from lintlife.cpp.setup.parse_setup import is_c
from lintlife.cpp.syntax.constructs import function_around
from lintlife.cpp.types.model import Type


class Root(NamedTuple):
    frame: Stores
    site: Site  # stands for the function in this file
    trail: Trail = ()


def roots(file: CppFile) -> list[Root]:
    """First the exports whose arguments become wrappers, which no type tells from C++'s own."""
    if not file.uses_interpreter or is_c(file.tree.path):
        return []
    found = []
    for binding in file.wrappers:
        taken = (p for f in implementations(file, binding) for p in f.parameters)
        if any(_names_callable(file, file.types.of_variable(parameter)) for parameter in taken):
            step = Step(binding.header, f"exported as `{binding.name or '__init__'}`")
            found += [Root(f, binding.header, (step,)) for f in Export(file, binding).frames(0)]
    outermost = (f for f in file.functions if function_around(f) is None or not f.is_lambda)
    return found + [Root(Stores(file, function, Search()), function.name) for function in outermost]


def _names_callable(file: CppFile, found: Type) -> bool:
    is_callable = found.is_among(file.facts.callable_types)
    return is_callable or any(_names_callable(file, argument) for argument in found.arguments)
