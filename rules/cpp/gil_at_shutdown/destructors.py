"""Destructors that native code runs at a time of its own choosing."""

from collections.abc import Iterator

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.cpp.domains.guards import Change
from lintlife.cpp.domains.statics import is_thread_local
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Function, Record, Variable
from lintlife.cpp.types.model import Type


def of_statics(file: CppFile) -> list[tuple[Variable, Function]]:
    statics = (variable for variable in file.statics if not variable.is_indirect)
    return [
        (v, found) for v in statics for found in file.handles.destructors(file.types.of_variable(v))
    ]


def surely_runs(file: CppFile, static: Variable, destructor: Function) -> bool:
    """At exit: not when a thread ends, nor only if a pointer or a container has been filled."""
    record, waiting = file.names.class_of(destructor), [file.types.of_variable(static)]
    for found in waiting:
        waiting += [p.type for p in found.parts if all(p.type.name != t.name for t in waiting)]
    return not is_thread_local(static) and any(found.record == record for found in waiting)


def of_instances(file: CppFile) -> list[tuple[Function, Record]]:
    """Those that the file defines and that name a way to take the GIL, guards' aside."""
    if not file.has_word(*file.facts.gil_acquirers):
        return []
    static = [destructor for _, destructor in file.once(of_statics)]
    found = []
    for function in file.functions:
        if function.identifier.startswith("~") and function not in static:
            record = file.names.class_of(function)
            if record and not file.gil.guards.of_type(file.types.of_record(record)):
                found.append((function, record))
    return found


def members_left(file: CppFile, function: Function) -> list[Variable]:
    """The Python objects that are dropped after a destructor's body, whichever way that ends."""
    record = file.names.class_of(function) if function.identifier.startswith("~") else None
    if record is None:
        return []
    own = (
        m for m in record.members if not m.is_static and m not in file.handles.given_up_by(record)
    )
    return [member for member in own if file.handles.is_counted(file.types.of_variable(member))]


def takes_gil(file: CppFile, function: Function) -> bool:
    guards = file.gil.guards
    changes = (*map(guards.of_call, function.calls), *map(guards.of_variable, function.locals))
    return Change.TAKES in changes


def outlives_python(file: CppFile, record: Record) -> Harm:
    """A functor goes into a `std::function`, whose holder knows nothing of Python."""
    for functor in file.tree.records:
        operator = next(iter(file.names.own_members(functor, "operator()")), None)
        held = _held(file.types.of_record(functor))
        if isinstance(operator, Function) and any(found.record == record for found in held):
            label = "makes it a callback, which native code may keep until the process ends"
            return Harm.shown(Step(operator.name, label, Basis.GUESSED))
    return Harm.unseen("nothing shows that an instance outlives the interpreter")


def _held(functor: Type) -> Iterator[Type]:
    for base in functor.lineage():
        yield base
        yield from (part.type for part in base.parts)
