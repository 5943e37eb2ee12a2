"""The statics whose declarations lead to a Python object, or to something out of sight."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.language import Language
from lintlife.core.names import listed
from lintlife.core.rule import Unjudged
from lintlife.cpp.domains.handles import Handles, wraps_functions_unsafely
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.domains.statics import STORAGE_WORDS, stored_type
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import is_deduced
from lintlife.cpp.setup.parse_setup import is_c
from lintlife.cpp.syntax.constructs import Variable
from lintlife.cpp.types.instances import instantiations
from lintlife.cpp.types.model import Type
from lintlife.cpp.types.program import Program
from lintlife.project.questions import Project, derived


class Candidate(NamedTuple):
    variable: Variable
    type: Type  # in a template, with the arguments that some use gives it
    owned: Owned


def candidates(file: CppFile) -> list[Candidate]:
    statics = [] if is_c(file.tree.path) else file.statics  # C has no destructors
    return list(filter(None, (candidate(file, variable) for variable in statics)))


def candidate(program: Program, variable: Variable) -> Candidate | None:
    if variable.pointers and not variable.is_reference:
        return None
    declared = program.types.of_variable(variable)
    owned = held_in(program, variable, declared)
    if not (owned and owned.what is Owns.REFERENCE) and _has_bindings(program):
        for given in instantiations(program, variable):
            if (held := held_in(program, variable, given)) and held.what is Owns.REFERENCE:
                return Candidate(variable, given, held)
    if owned and (owned.what is not Owns.UNKNOWN or _may_hide_python(program, variable, owned)):
        return Candidate(variable, declared, owned)
    return None


def held_in(program: Program, variable: Variable, declared: Type) -> Owned | None:
    owned = program.once(Handles).held_by(variable, stored_type(program, variable, declared))
    is_function = owned and owned.type.name == "std::function"
    return None if is_function and not _wraps_functions(program) else owned


def _has_bindings(program: Program) -> bool:
    return program.uses_interpreter or bool(_module_files(program.project))


def _wraps_functions(program: Program) -> bool:
    """A project has one version of its binding library."""
    if program.binding_library:
        return wraps_functions_unsafely(program)
    return bool(_unsafe_module(program.project))


@derived
def _module_files(project: Project) -> tuple[str, ...]:
    macros = project.facts.module_macros
    return tuple(path for name in macros for path in project.mentioning(Language.CPP, name))[:1]


@derived
def _unsafe_module(project: Project) -> tuple[str, ...]:
    return tuple(p for p in _module_files(project) if wraps_functions_unsafely(Program(project, p)))


def _may_hide_python(program: Program, variable: Variable, unknown: Owned) -> bool:
    """Behind an FFI of its own, only that FFI's headers can bring Python objects."""
    facts, setup = program.facts, program.setup
    lacks_headers = any(listed(name, facts.python_headers) for name in setup.missing)
    is_open = is_deduced(variable) or lacks_headers or unknown.type.written is None
    return program.uses_interpreter or (setup.uses_python and is_open)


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
