"""Waits for a thread, a future or a mutex whose other side takes the GIL."""

from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.finding import Proof
from lintlife.core.language import HEADER_SUFFIXES, suffix_of
from lintlife.core.names import last_part
from lintlife.cpp.domains.gil import Hold
from lintlife.cpp.domains.guards import Change
from lintlife.cpp.domains.threads import JOINING_CALLS, WAITING_METHODS, awaited_by, run_by
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths import call_graph
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import calls_in
from lintlife.cpp.syntax.nodes import Node
from lintlife.project.questions import Project, derived

WAITING_WORDS = (*WAITING_METHODS, "lock")
_FUTURE_STARTER = "async"  # `get` and `wait` stand in too many files
_THREAD_WORDS = ("join", _FUTURE_STARTER, *JOINING_CALLS)
_MOST_FILES_ASKED = 60
_FUNCTION_CASTERS = ("pybind11/functional.h", "nanobind/stl/function.h")


class Wait(NamedTuple):
    what: str
    trail: Trail
    harm: Harm = Harm.shown()
    proof: Proof | None = None  # none for a mutex: two callers must meet at it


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


def may_wait_for_thread(file: CppFile) -> bool:
    """For one that takes the GIL, anywhere in the project.

    Few files wait at all, and each one's answer is cached by itself. To follow every binding
    instead would make its file rest on most of the library.
    """
    if any(suffix_of(path) in HEADER_SUFFIXES for path in file.files.anywhere(_FUTURE_STARTER)):
        return True  # any file that includes it may be the one that waits
    found = (path for word in _THREAD_WORDS for path in file.files.anywhere(word))
    others = [path for path in dict.fromkeys(found) if path != file.tree.path]
    if len(others) > _MOST_FILES_ASKED or _has_thread_wait(file):
        return True
    return any(_waits_for_thread(file.project, path) for path in others)


@derived
def _waits_for_thread(project: Project, path: str) -> bool:
    file = CppFile(project, path)
    return any(map(_has_thread_wait, (file, *file.other_configurations)))


def _has_thread_wait(file: CppFile) -> bool:
    calls = file.tree.calls_to(*WAITING_METHODS, *JOINING_CALLS)
    return any(_for_thread(file, call) for call in calls)


def wait_at(file: CppFile, node: Node) -> Wait | None:
    mutex = _locked_by(file, node)
    return _for_mutex(file, node, mutex) if mutex else _for_thread(file, node)


def _for_thread(file: CppFile, node: Node) -> Wait | None:
    thread = awaited_by(node) if isinstance(node, Call) else None
    for start, function in run_by(file, thread) if thread else ():
        if taking := _taking_gil(file, function):
            trail = (Step(start, "starts the thread"), *taking[0])
            return Wait("a thread", trail, taking[1], Proof.BROKEN_CONTRACT)
    return None


def _takes_gil(file: CppFile, node: Node) -> bool:
    guards = file.gil.guards
    if isinstance(node, Variable):
        return guards.of_variable(node) is Change.TAKES
    return isinstance(node, Call) and guards.of_call(node) is Change.TAKES


def _taking_gil(file: CppFile, code: Node) -> tuple[Trail, Harm] | None:
    def acquisitions(body: Node) -> Iterator[Node]:
        return (node for node in call_graph.invocations(body) if _takes_gil(file, node))

    def erased_calls(body: Node) -> Iterator[Node]:
        named = (call for call in calls_in(body) if file.types.variable(call.callee))
        return (call for call in named if file.types.of(call.callee).name == "std::function")

    if found := call_graph.likeliest(file, code, acquisitions):
        return found[0].trail("takes the GIL"), found[1]
    if file.once(_accepts_callables) and (found := call_graph.likeliest(file, code, erased_calls)):
        *route, last = found[0].trail("takes the GIL, if Python supplied the function")
        return (*route, last._replace(basis=Basis.GUESSED)), found[1]
    return None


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
                trail = (Step(other, "holds the same mutex"), *taking[0])
                harm = taking[1] & _lacks_gil(file, function, other)
                found.append(Wait("a mutex's holder", trail, harm))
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


def _taken_under(file: CppFile, guard: Variable) -> tuple[Trail, Harm] | None:
    block = guard.declaration.parent
    for statement in block.children if block else ():
        if statement.start > guard.start:
            if any(call.identifier == "unlock" for call in calls_in(statement)):
                break
            if taking := _taking_gil(file, statement):
                return taking
    return None


def _lacks_gil(file: CppFile, function: Function, guard: Variable) -> Harm:
    """A holder that had the GIL before it locked takes the two in the same order."""

    def is_released(entry: Hold) -> bool:
        moments = file.gil.trace(function, entry).without_gil
        return any(moment.node == guard and not moment.is_leaving for moment in moments)

    if is_released(Hold.HELD):
        return Harm.shown()
    for thread in (callback for callback in file.callbacks if callback.role == "thread"):
        runs_it = any(code == function for code, _ in call_graph.bodies(file, thread.function))
        if runs_it and is_released(Hold.RELEASED):
            return Harm.shown(thread.step("starts a thread, which has no GIL"))
    return Harm.unseen("the mutex's other holder may have the GIL before it locks")
