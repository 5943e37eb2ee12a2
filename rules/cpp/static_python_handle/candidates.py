"""The statics whose declarations lead to a Python object, or to something out of sight."""

from collections.abc import Iterator

from lintlife.core.names import listed
from lintlife.core.rule import Unjudged
from lintlife.cpp.build.parse_setup import is_c
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.domains.statics import STORAGE_WORDS, stored_type
from lintlife.cpp.domains.values import is_deduced
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Function, Record, Variable
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.visible import MOST_FILES_SEARCHED


def candidates(file: CppFile) -> list[tuple[Variable, Owned]]:
    found = []
    for variable in [] if is_c(file.tree.path) else file.statics:  # C has no destructors
        if variable.pointers and not variable.is_reference:
            continue
        declared = file.types.of_variable(variable)
        owned = _instantiated(file, variable, declared) or held_in(file, variable, declared)
        if owned and (
            owned.what is not Owns.UNKNOWN or _may_hide_python(file, variable, owned.type)
        ):
            found.append((variable, owned))
    return found


def held_in(file: CppFile, variable: Variable, declared: Type) -> Owned | None:
    """nanobind's wrapper for `std::function` checks for shutdown; pybind11's does not."""
    owned = file.handles.held_by(variable, stored_type(file, variable, declared))
    return (
        None
        if owned and owned.type.name == "std::function" and not _wraps_functions(file)
        else owned
    )


def _wraps_functions(file: CppFile) -> bool:
    header = "pybind11/functional.h"
    return header in file.setup.spellings or bool(file.files.anywhere(header))


def _may_hide_python(file: CppFile, variable: Variable, unknown: Type) -> bool:
    """Behind an FFI of its own, only that FFI's headers can bring Python objects."""
    facts, setup = file.facts, file.setup
    lacks_headers = any(
        file.uses_interpreter or listed(name, facts.python_headers) for name in setup.missing
    )
    is_unlisted = unknown.name.startswith(facts.binding_namespaces)
    return setup.uses_python and (is_deduced(variable) or lacks_headers or is_unlisted)


def _instantiated(file: CppFile, variable: Variable, declared: Type) -> Owned | None:
    """For `static T instance;` in a template: what a type that is given as `T` holds."""
    if declared.form is not Form.GENERIC:
        return None
    for template in (n for n in variable.ancestors() if isinstance(n, Function | Record)):
        generics = file.names.generics_of(template)
        if declared.name in generics and template.identifier.isidentifier():
            paths = [
                file.tree.path,
                *file.files.anywhere(template.identifier)[:MOST_FILES_SEARCHED],
            ]
            words = (
                w
                for path in dict.fromkeys(paths)
                for w in file.files.tree(path).mentions(template.identifier)
            )
            lists = (word.parent.field("arguments") for word in words if word.parent)
            given = (
                n
                for found in lists
                if found
                for n in found.children[generics.index(declared.name) :][:1]
            )
            held = (file.handles.of(file.types.read(written)) for written in given)
            return next((owned for owned in held if owned and owned.what is Owns.REFERENCE), None)
    return None


def unparsed_statics(file: CppFile) -> Iterator[Unjudged]:
    """Where the parser gave up, at a storage class that a handle's type follows."""
    for keyword, error in file.unparsed_mentions(*STORAGE_WORDS) if file.uses_interpreter else ():
        later = (
            n for n in error.children if n.start >= keyword.stop and n.kind != "type_qualifier"
        )
        written = next(later, None)
        if (
            written
            and file.handles.of(file.types.read(written))
            and written.kind == "qualified_identifier"
        ):
            yield file.unparsed(keyword, error)
