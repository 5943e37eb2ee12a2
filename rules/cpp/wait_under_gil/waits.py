"""Waits for a thread, a future or a mutex whose other side takes the GIL."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.names import last_part
from lintlife.cpp.domains import reach
from lintlife.cpp.domains.gil import Hold
from lintlife.cpp.domains.guards import Change
from lintlife.cpp.domains.values import is_automatic
from lintlife.cpp.file import CppFile
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import arguments_of, calls_in, object_of
from lintlife.cpp.syntax.nodes import Node

_WAITING_METHODS = ("join", "get", "wait")
_JOINING_CALLS = ("pthread_join", "thrd_join")
WAITING_WORDS = (*_WAITING_METHODS, "lock")
_FUNCTION_CASTERS = ("pybind11/functional.h", "nanobind/stl/function.h")


class Wait(NamedTuple):
    what: str
    trail: Trail
    harm: Harm = Harm.shown()


def may_need_gil(file: CppFile) -> bool:
    """Whether any thread of the project could, by its words alone."""
    acquirers = file.facts.gil_acquirers
    return (
        file.has_word(*acquirers, *file.facts.gil_releasers)
        or file.once(_accepts_callables)
        or any(map(file.files.anywhere, acquirers))
    )


def may_wait(file: CppFile) -> bool:
    """Whether the project starts a thread or holds a mutex at all, by its words alone."""
    words = (*map(last_part, file.facts.thread_starters), *file.facts.lock_guards)
    return file.has_word(*words) or any(map(file.files.anywhere, words))


def wait_at(file: CppFile, node: Node) -> Wait | None:
    if mutex := _locked_by(file, node):
        return _for_mutex(file, node, mutex)
    if not isinstance(node, Call):
        return None
    if node.identifier in _JOINING_CALLS and node.arguments:
        return _for_thread(file, node.arguments[0])
    if node.identifier in _WAITING_METHODS and node.receiver and not node.arguments:
        return _for_thread(file, node.receiver)
    return None


def _for_thread(file: CppFile, awaited: Node) -> Wait | None:
    for start in _starts(file, awaited):
        given = arguments_of(start)
        if any(object_of(argument).last_name.text == "deferred" for argument in given):
            continue
        for function in file.calls.defined(f for a in given for f in file.calls.callables(a)):
            if trail := _taking_gil(file, function):
                return Wait("a thread", (Step(start, "starts the thread"), *trail))
    return None


def _starts(file: CppFile, awaited: Node) -> Iterator[Node]:
    """The invocations that start a thread and leave it in what an expression names."""
    starters = tuple(map(last_part, file.facts.thread_starters))
    variable = file.types.variable(awaited)
    if variable and (container := variable.declaration.field("right")):  # a range loop's
        variable = file.types.variable(container)
    if variable is None:
        yield from (call for call in calls_in(awaited)[:1] if call.identifier in starters)
        return
    held = file.types.of_variable(variable)
    is_thread = any(t.is_among(file.facts.thread_starters) for t in (held, *held.arguments))
    fillings = [variable, *_fillings(file, variable, awaited)]
    for filling in fillings:
        for node in reach.invocations(filling):
            if is_thread or (isinstance(node, Call) and node.identifier in starters):
                yield node


def _fillings(file: CppFile, variable: Variable, use: Node) -> Iterator[Node]:
    """The statements and initialisers that name it, in its own file and in that of a use."""
    scope = function_around(variable) if is_automatic(variable) else None
    for tree in dict.fromkeys(map(file.files.tree_at, (use, variable))):
        for word in tree.mentions(variable.identifier):
            around = (
                node
                for node in word.ancestors()
                if node.kind in ("expression_statement", "field_initializer", "declaration")
            )
            filling = next(around, None)
            if filling is None or word == variable or (scope and word not in scope):
                continue
            if filling.kind == "field_initializer":
                owner, constructor = file.names.class_of(variable), function_around(word)
                if owner and constructor and constructor.identifier == owner.identifier:
                    yield filling
            elif function_around(filling) == function_around(word):
                name = word.parent if word.kind == "field_identifier" else word
                if name and file.types.variable(name) == variable:
                    yield filling


def _takes_gil(file: CppFile, node: Node) -> bool:
    guards = file.gil.guards
    if isinstance(node, Variable):
        return guards.of_variable(node) is Change.TAKES
    return isinstance(node, Call) and guards.of_call(node) is Change.TAKES


def _taking_gil(file: CppFile, code: Node) -> Trail:
    def acquisition(body: Node) -> Node | None:
        return next((node for node in reach.invocations(body) if _takes_gil(file, node)), None)

    def erased_call(body: Node) -> Node | None:
        named = (call for call in calls_in(body) if file.types.variable(call.callee))
        return next((c for c in named if file.types.of(c.callee).name == "std::function"), None)

    if found := reach.find(file, code, acquisition):
        return found.trail("takes the GIL")
    if file.once(_accepts_callables) and (found := reach.find(file, code, erased_call)):
        *route, last = found.trail("takes the GIL, if Python supplied the function")
        return (*route, last._replace(basis=Basis.GUESSED))
    return ()


def _accepts_callables(file: CppFile) -> bool:
    return any(spelling in _FUNCTION_CASTERS for spelling in file.setup.spellings)


def _locked_by(file: CppFile, node: Node) -> Variable | None:
    """The mutex that a guard holds to the end of its block."""
    if isinstance(node, Variable) and node.type and len(node.arguments) == 1:
        if node.type.last_name.text in file.facts.lock_guards:
            return file.types.variable(node.arguments[0])
    return None


def _for_mutex(file: CppFile, guard: Node, mutex: Variable) -> Wait | None:
    found = []
    for word in file.files.tree_at(guard).mentions(mutex.identifier):
        function = function_around(word)
        for other in function.locals if function else ():
            is_rival = word in other.declaration and _locked_by(file, other) == mutex
            if function and is_rival and (release := _given_up_under(file, function, other)):
                step = Step(release, "gives up the GIL, and takes it back before it unlocks")
                found.append(Wait("a mutex's holder", (Step(other, "holds the same mutex"), step)))
            elif function and is_rival and (taking := _taken_under(file, other)):
                trail = (Step(other, "holds the same mutex"), *taking)
                found.append(Wait("a mutex's holder", trail, _lacks_gil(file, function, other)))
    return min(found, key=lambda wait: not wait.harm, default=None)


def _given_up_under(file: CppFile, function: Function, guard: Variable) -> Node | None:
    """A release that lies wholly inside the lock's scope."""
    block, guards = guard.declaration.parent, file.gil.guards
    if block is None or any(call.identifier == "unlock" for call in calls_in(block)):
        return None
    releases: list[Node] = [v for v in function.locals if guards.of_variable(v) is Change.GIVES_UP]
    retaken = [call for call in function.calls if call in block and _takes_gil(file, call)]
    for call in (c for c in function.calls if guards.of_call(c) is Change.GIVES_UP):
        releases += [call] * any(later.start > call.start for later in retaken)
    return next((node for node in releases if node in block and node.start > guard.start), None)


def _taken_under(file: CppFile, guard: Variable) -> Trail:
    block = guard.declaration.parent
    for statement in block.children if block else ():
        if statement.start > guard.start:
            if any(call.identifier == "unlock" for call in calls_in(statement)):
                break
            if trail := _taking_gil(file, statement):
                return trail
    return ()


def _lacks_gil(file: CppFile, function: Function, guard: Variable) -> Harm:
    """A holder that had the GIL before it locked takes the two in the same order."""

    def is_released(entry: Hold) -> bool:
        moments = file.gil.trace(function, entry).without_gil
        return any(moment.node == guard and not moment.is_leaving for moment in moments)

    if is_released(Hold.HELD):
        return Harm.shown()
    for thread in (callback for callback in file.callbacks if callback.role == "thread"):
        runs_it = any(code == function for code, _ in reach.bodies(file, thread.function))
        if runs_it and is_released(Hold.RELEASED):
            return Harm.shown(thread.step("starts a thread, which has no GIL"))
    return Harm.unseen("the mutex's other holder may have the GIL before it locks")
