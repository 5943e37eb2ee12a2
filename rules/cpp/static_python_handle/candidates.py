"""The statics whose declarations lead to a Python object, or to something out of sight."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.language import Language
from lintlife.core.names import listed
from lintlife.core.rule import Unjudged
from lintlife.cpp.domains.handles import FUNCTION_CASTERS, wraps_functions_unsafely
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.domains.statics import STORAGE_WORDS, stored_type
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_deduced
from lintlife.cpp.setup.parse_setup import context_of, is_c
from lintlife.cpp.syntax.constructs import Function, Record, Variable
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.visible import MOST_FILES_SEARCHED
from lintlife.project.questions import Project, derived


class Candidate(NamedTuple):
    variable: Variable
    type: Type  # for a template's parameter, one that is given to it
    owned: Owned


def candidates(file: CppFile) -> list[Candidate]:
    found = []
    for variable in [] if is_c(file.tree.path) else file.statics:  # C has no destructors
        if variable.pointers and not variable.is_reference:
            continue
        declared = file.types.of_variable(variable)
        declared = _instantiated(file, variable, declared) or declared
        owned = held_in(file, variable, declared)
        if owned and (
            owned.what is not Owns.UNKNOWN or _may_hide_python(file, variable, owned.type)
        ):
            found.append(Candidate(variable, declared, owned))
    return found


def held_in(file: CppFile, variable: Variable, declared: Type) -> Owned | None:
    owned = file.handles.held_by(variable, stored_type(file, variable, declared))
    return (
        None
        if owned and owned.type.name == "std::function" and not _wraps_functions(file)
        else owned
    )


def _wraps_functions(file: CppFile) -> bool:
    """In this file, or in any other of the project."""
    for header in FUNCTION_CASTERS:
        if header in file.setup.spellings and wraps_functions_unsafely(file):
            return True
        if _unsafe_includer(file.project, header):
            return True
    return False


@derived
def _unsafe_includer(project: Project, header: str) -> tuple[str, ...]:
    """One at most. A project has one version of its binding library."""
    paths = project.mentioning(Language.CPP, header)
    first = next((path for path in paths if header in context_of(project, path).spellings), None)
    return (first,) if first and wraps_functions_unsafely(Program(project, first)) else ()


def _may_hide_python(file: CppFile, variable: Variable, unknown: Type) -> bool:
    """Behind an FFI of its own, only that FFI's headers can bring Python objects."""
    facts, setup = file.facts, file.setup
    lacks_headers = any(
        file.uses_interpreter or listed(name, facts.python_headers) for name in setup.missing
    )
    is_unlisted = unknown.name.startswith(facts.binding_namespaces)
    return setup.uses_python and (is_deduced(variable) or lacks_headers or is_unlisted)


def _instantiated(file: CppFile, variable: Variable, declared: Type) -> Type | None:
    """For `static T instance;` in a template: a type with a reference that is given as `T`."""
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
                for listing in lists
                if listing
                for n in listing.children[generics.index(declared.name) :][:1]
            )
            for found in map(file.types.read, given):
                if (owned := file.handles.of(found)) and owned.what is Owns.REFERENCE:
                    return found
            return None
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
