"""Where each thread was started, and what an idle one still holds.

    while True:
        job = jobs.get()    # waits here
        result = job()

`job` and `result` are set before they are next read, so what they hold is finished with.
"""

import ast
import gc
import os
import sys
import threading
from collections.abc import Iterator
from functools import cache, wraps
from json import dumps, loads
from types import FrameType
from typing import Any

from .census import standstill
from .heap import Heap, is_harness
from .links import is_a, is_standard_type, namespace
from .records import IdleThread, Place, frames, guarded, is_standard, place, stack, tell

_NOTE = "_lintlife_"
_WAITS = ("get", "wait", "acquire", "sleep", "recv", "accept", "select", "poll", "read", "join")
_LEAST_BYTES = 64_000  # of a job that is plain data


def note_callers(kind: type, method: str) -> None:
    original = getattr(kind, method)

    @guarded
    def note(thread: object) -> None:
        namespace(thread)[_NOTE + method] = dumps(stack(sys._getframe()))  # text is not counted

    @wraps(original)
    def noting(self: object, *arguments: Any, **keywords: Any) -> None:
        note(self)
        original(self, *arguments, **keywords)

    setattr(kind, method, noting)


def callers(thread: object, method: str = "start") -> list[Place]:
    places: list[Place] = loads(namespace(thread).get(_NOTE + method, "[]"))
    return places


def by_identity() -> dict[int, Any]:
    return dict(vars(threading)["_active"])


@guarded
def report_idle() -> None:
    others = sys._current_frames()
    del others[threading.get_ident()]
    if not any(_loop_at(f) for innermost in others.values() for f in _program_frames(innermost)):
        return
    with standstill():
        for identity, idle in _idle_threads(Heap(gc.get_objects())):
            tell("idle", identity, idle)


def _program_frames(innermost: FrameType) -> Iterator[FrameType]:
    for frame in frames(innermost):
        is_own = not is_standard(frame.f_code.co_filename)
        if is_own and not is_harness(frame.f_globals.get("__name__")):
            yield frame


def _idle_threads(heap: Heap) -> Iterator[tuple[int, IdleThread]]:
    finished = []
    for identity, running in heap.variables.items():
        if identity != threading.get_ident() and running and _is_waiting(running[0][0]):
            own = set(_program_frames(running[0][0]))
            for frame, variables in running:
                names = sorted(_finished_with(frame) & variables.keys()) if frame in own else []
                if names:
                    finished.append(
                        (identity, frame, variables, {n: variables.pop(n) for n in names})
                    )
    if finished:
        for frame, variables in heap.variables[threading.get_ident()]:
            if is_standard(
                frame.f_code.co_filename
            ):  # an event loop is still delivering the result
                variables.clear()
        heap.from_roots(untracked=True)
        heap.from_harness(untracked=True)
        heap.from_bulk(untracked=True)
    for identity, frame, variables, values in finished:
        variables.update(values)
        held = heap.spread(heap.claim(variables, values.values()), untracked=True)
        holding = heap.holding(variables, held, heap.subject(held, 0))
        is_large = holding["size"] >= _LEAST_BYTES
        if is_large or not all(is_standard_type(type(o)) for o in held):
            objects = {id(o) for o in held if not is_a(o, (int, float))}
            yield (
                identity,
                IdleThread(
                    start=callers(by_identity().get(identity)),
                    wait=place(frame.f_code.co_filename, frame.f_lineno),
                    variables=[name for name, value in values.items() if id(value) in objects],
                    is_large=is_large,
                    holding=holding,
                ),
            )


@cache
def _tree(file: str) -> ast.Module:
    try:
        with open(file, "rb") as source:
            return ast.parse(source.read())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


def _is_waiting(frame: FrameType) -> bool:
    """In a call that is named like a wait, or for the next item of a `for`."""
    for node in ast.walk(_tree(frame.f_code.co_filename)):
        if isinstance(node, ast.For) and node.lineno == frame.f_lineno:
            return True
        if isinstance(node, ast.Call) and node.lineno <= frame.f_lineno <= (node.end_lineno or 0):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            if name.lstrip("_").startswith(_WAITS):
                return True
    return False


def _loop_at(frame: FrameType) -> ast.While | ast.For | None:
    """The outermost one of its function."""
    file, first = frame.f_code.co_filename, frame.f_code.co_firstlineno
    for node in ast.walk(_tree(file)) if os.path.isfile(file) else ():
        if isinstance(node, (ast.While, ast.For)):
            if first < node.lineno <= frame.f_lineno <= (node.end_lineno or 0):
                return node
    return None


def _uses(node: ast.AST) -> Iterator[tuple[ast.Name, bool]]:
    """The names in the order of execution, each with whether it is read."""
    if isinstance(node, ast.Name):
        yield node, isinstance(node.ctx, ast.Load)
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        yield node.target, True
    parts = list(ast.iter_child_nodes(node))
    is_assignment = isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr))
    for part in reversed(parts) if is_assignment else parts:
        yield from _uses(part)


def _finished_with(frame: FrameType) -> set[str]:
    uses = list(_uses(loop)) if (loop := _loop_at(frame)) else []
    now = next((n for n, (name, _) in enumerate(uses) if name.lineno >= frame.f_lineno), 0)
    next_is_read = {name.id: is_read for name, is_read in reversed(uses[now:] + uses[:now])}
    return {name for name, is_read in next_is_read.items() if not is_read}
