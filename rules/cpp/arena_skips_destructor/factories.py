"""Templates that construct an object of their caller's choosing in an arena.

    template <class T> T* Arena::make() { return new (take(sizeof(T))) T(); }
    template <class Op> Op& Builder::create() { return *arena->make<Op>(); }

The first is found by its `new`, and the second by the name of the first. Each header is searched
once, so a file that calls no factory costs no look-up.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.cpp.domains.ownership import Owns
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.values import carriers
from lintlife.cpp.syntax.constructs import Call, Function, Record
from lintlife.cpp.syntax.expressions import consumer, head
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import UNKNOWN, Form, Type
from lintlife.cpp.types.visible import PLACEMENT_NEW
from lintlife.project.questions import Project, derived

from .allocators import Allocators, Arena
from .memory import Memory
from .placements import CONSTRUCTING, placements_in, templates_using, type_placed
from .teardowns import Coverage, destroys_what_it_holds, teardown_of


class Factory(NamedTuple):
    arena: Arena
    made: Type  # in terms of its template's parameters
    trail: Trail
    container: Record | None  # its own class
    keeps_pointer: bool
    is_recording: bool = False  # it keeps a way to destroy the object, which no teardown uses
    harm: Harm = Harm.shown()


def factory_names(file: CppFile) -> dict[str, list[str]]:
    """Of those in sight, each with the files that define one."""
    files, unit = file.files, file.tree.path
    found: dict[str, list[str]] = {}
    waiting = ["new", *CONSTRUCTING]
    for word in waiting:
        headers = files.naming(unit, PLACEMENT_NEW if word == "new" else word, "template")
        own = [unit] if file.tree.words.issuperset((word, "template")) else []
        known = sorted(found) if word in found else []
        for path in dict.fromkeys((*own, *headers)):
            is_own = path == unit
            for name in (
                _names(file, word, known) if is_own else _names_in(file.project, path, word, *known)
            ):
                found.setdefault(name, []).append(path)
                waiting += [name] * (name not in waiting)
    return found


@derived
def _names_in(project: Project, path: str, word: str, *known: str) -> tuple[str, ...]:
    return _names(CppFile(project, path), word, known)


def _names(file: CppFile, word: str, known: Collection[str]) -> tuple[str, ...]:
    factories = Factories(file, known)
    using = templates_using(file.tree, word, not file.files.is_library(file.tree.root))
    return tuple(dict.fromkeys(f.identifier for f in using if factories.of(f)))


def is_left_to_callers(file: CppFile, made: Type) -> bool:
    """Whether only a template's arguments can make it own memory."""
    if not made.is_dependent:
        return False
    owned = file.once(Memory).of(made)
    return owned is None or owned.what is Owns.NOTHING


class Factories:
    def __init__(self, file: CppFile, names: Collection[str]) -> None:
        self._file = file
        self._names = names  # of the factories that others may call
        self._allocators = Allocators(file)
        self._factories: dict[Function, Factory | None] = {}

    def of(self, function: Function) -> Factory | None:
        if function not in self._factories:
            self._factories[function] = None
            found = next(self._read(function), None) if function.generics else None
            if found and self._hands_to_owner(function):
                found = None
            if found:
                found = found._replace(harm=found.harm & self._doubt_about_result(function))
            if found and self._allocators.registers_destructor(function):
                arena = found.arena.record
                is_run = not arena or teardown_of(self._file, arena).coverage is Coverage.ALL
                found = None if is_run else found._replace(trail=(), is_recording=True)
            self._factories[function] = found
        return self._factories[function]

    def made_by(self, call: Call, function: Function, factory: Factory) -> Type:
        file = self._file
        # Within its class, a method has the class's own parameters.
        is_inside = function.owner and not call.receiver
        own = file.names.generics_of(function) if is_inside else function.generics
        bindings = dict.fromkeys(own, UNKNOWN) | {**file.calls.bindings(call, function)}
        return file.types.substituted(factory.made, bindings)

    def _read(self, function: Function) -> Iterator[Factory]:
        file = self._file
        container = file.names.class_of(function)
        for placement in placements_in(function):
            made = type_placed(file, placement)
            arena = self._allocators.behind(placement.storage) if made.is_dependent else None
            if arena is None or not is_left_to_callers(file, made):
                continue
            is_void = file.types.result_of(function).form is Form.PLAIN
            # What hands nothing out, and builds in its own memory, is no arena.
            if not (is_void and container and arena.record == container):
                step = Step(placement.node, "no destructor is registered")
                is_kept = is_void or self._is_kept(placement.node)
                yield Factory(arena, made, (step,), container, is_kept)
        for call in (call for call in function.calls if call.identifier in self._names):
            for callee in file.calls.defined(file.calls.overloads(call)):
                inner = self.of(callee)
                if inner and (made := self.made_by(call, callee, inner)).is_dependent:
                    step = Step(head(call), f"passes the type on to `{call.identifier}`")
                    is_kept = inner.keeps_pointer or self._is_kept(call)
                    trail = (step, *inner.trail)
                    yield inner._replace(
                        made=made, trail=trail, container=container, keeps_pointer=is_kept
                    )

    def _hands_to_owner(self, function: Function) -> bool:
        """A smart pointer, a handle or a container that runs the destructor."""
        file = self._file
        result, record = file.types.result_of(function), file.names.class_of(function)
        if destroys_what_it_holds(file, result):
            return True
        if self._may_own(result) and self._allocators.registers_destructor(function):
            return True
        return record is not None and self._allocators.is_container(record)

    def _may_own(self, result: Type) -> bool:
        return result.form is Form.GENERIC or self._file.once(Memory).of(result) is not None

    def _doubt_about_result(self, function: Function) -> Harm:
        """None is left by a smart pointer whose deleter is seen to do nothing."""
        calls, result = self._file.calls, self._file.types.result_of(function)
        deleters = result.arguments[1:] if result.is_among(self._file.facts.smart_pointers) else ()
        bodies = calls.defined(f for d in deleters for f in calls.methods(d, "operator()"))
        is_idle = bodies and not any(f.calls or any(f.find("delete_expression")) for f in bodies)
        if is_idle or not self._may_own(result):
            return Harm.shown()
        step = Step(function.name, f"returns a `{result.short_name or 'handle'}`")
        return Harm.unseen("what the factory returns may destroy it", step)

    def _is_kept(self, made: Node) -> bool:
        values = carriers(self._file, made)
        return any(consumer(value) or _is_assigned(value) for value in values)


def _is_assigned(value: Node) -> bool:
    return (outer := value.parent) is not None and outer.kind == "assignment_expression"
