"""Walks the heap from its roots, and notes through which object each other was first reached.

The walk halts at *stops*. Going on from one afterwards reaches just what that one alone holds.
"""

import gc
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from contextvars import Context, ContextVar
from itertools import compress
from types import CellType, FrameType, MethodDescriptorType, ModuleType
from typing import Any

from . import links
from .census import all_types, referents
from .links import Root, Variables, is_a, module_of, namespace
from .native import bytes_behind, is_extension_type
from .records import Holding, frames

EXIT_HOOKS: list[Any] = []  # a copy of the table of `atexit`, which the collector cannot see
NATIVE = Root("native code", "")
_THREAD = Root("the running thread", "contextvars.Context")
HARNESS: set[str] = {__package__}  # modules and packages whose holdings are not the program's
_MOST_MEASURED = 20_000  # of one holder's objects; the rest are estimated from them
_MOST_LINKS = 6
_FILLING = (dict, list, tuple, set, str, int, float, CellType, deque)  # says least about a pile
_BULK = 20_000  # references of one object


def is_harness(module: object) -> bool:
    return type(module) is str and not HARNESS.isdisjoint((module, module.partition(".")[0]))


def variables_of(frame: FrameType) -> Variables:
    found = Variables()
    found.code = frame.f_code
    if frame.f_code.co_flags & 1:  # a function's
        copy = frame.f_locals
        found.update(copy)
        # Before 3.13 the frame keeps that copy, which would prolong the lives of its values.
        is_traced = frame.f_trace or threading.gettrace()  # then it is written back
        if type(copy) is dict and not is_traced and sys.getrefcount(copy) <= 3:
            copy.clear()
    return found


def _current_context() -> list[Any]:
    """Only a token refers to it; `copy_context` gives another."""
    token = ContextVar[None]("").set(None)
    token.var.reset(token)
    return [o for o in gc.get_referents(token) if type(o) is Context]


class Heap:
    def __init__(self, objects: list[Any], stops: Collection[int] = ()) -> None:
        self.parents: dict[int, Any] = {id(NATIVE): None}
        self.reached: list[Any] = []
        self.stopped: list[Any] = []  # met, and not yet gone on from
        self._objects, self._stops = objects, stops
        self._bulk: list[Any] = []  # large containers that are no stops, left until they matter
        types = all_types().items()
        self._harness_types = {key for key, kind in types if is_harness(module_of(kind))}
        self._harness_types -= {id(Variables), id(Root)}
        self._special = {key for key, kind in types if issubclass(kind, ModuleType)}
        self._special |= {key for key, kind in types if issubclass(kind, threading.Thread)}
        self._special |= self._harness_types
        self._harness: list[Any] = []
        self._most = _BULK
        self.variables = {
            thread: [(frame, variables_of(frame)) for frame in frames(innermost)]
            for thread, innermost in sys._current_frames().items()
        }

    def from_roots(self, untracked: bool = False) -> list[Any]:
        """What modules, exit hooks and the main thread hold. The script's names come last."""
        main = sys.modules.get("__main__")
        modules = [m for m in (*sys.modules.values(),) if is_a(m, ModuleType) and m is not main]
        starts: list[Any] = []
        for module in (*modules, main):
            names = namespace(module)
            if id(names) not in self.parents:
                self.parents.update({id(module): None, id(names): module})
                (self._harness if is_harness(names.get("__name__")) else starts).append(names)
        for frame, variables in self.variables.get(threading.main_thread().ident or 0, ()):
            self.parents[id(variables)] = None
            is_own = is_harness(frame.f_globals.get("__name__"))
            (self._harness if is_own else starts).append(variables)
        self.parents[id(EXIT_HOOKS)] = Root("`atexit`", "atexit")
        starts += [EXIT_HOOKS, *self.claim(_THREAD, _current_context())]
        return self.spread(starts, untracked)

    def from_harness(self, untracked: bool = False) -> set[int]:
        """Whatever is first reached here, a stop too, is the harness's own."""
        kinds, self._own_bulk, self._bulk = self._harness_types, self._bulk, []
        is_own = map(kinds.__contains__, map(id, map(type, self._objects)))
        starts = [*self._harness, *compress(self._objects, is_own)]
        self.parents.update({id(o): None for o in starts if id(o) not in self.parents})
        self._special -= kinds
        return self._spread_harness(starts, untracked)

    def from_bulk(self, untracked: bool = False) -> list[Any]:
        """Enters the large containers, and gives what the program's own hold."""
        self._most = sys.maxsize
        reached = self.spread(self._own_bulk, untracked)
        self._spread_harness(self._bulk, untracked)
        return reached

    def _spread_harness(self, starts: list[Any], untracked: bool) -> set[int]:
        stopped, self.stopped = self.stopped, []
        reached = self.spread(starts, untracked)
        while self.stopped:
            container = self.stopped.pop()
            reached += self.spread(self.claim(container, referents([container])), untracked)
        self.stopped = stopped
        return set(map(id, reached))

    def held_natively(self) -> list[Any]:
        """Those not reached so far that have more references than the collector can see."""
        left = [o for o in self._objects if id(o) not in self.parents]
        seen = Counter(map(id, referents(left)))
        left.append([])  # has no reference but ours
        *counts, ours = map(sys.getrefcount, left)
        pairs = zip(left, counts, strict=False)
        return [o for o, count in pairs if count - ours - 1 > seen[id(o)]]

    def claim(self, holder: Any, held: Iterable[Any]) -> list[Any]:
        found = {id(o): o for o in held if id(o) not in self.parents}
        self.parents.update(dict.fromkeys(found, holder))
        return list(found.values())

    def spread(self, reached: list[Any], untracked: bool = False) -> list[Any]:
        """Extends the list, nearest first, with all that it leads to."""
        parents, stops, special = self.parents, self._stops, self._special
        held_by, is_tracked = gc.get_referents, gc.is_tracked
        for holder in reached:
            if id(holder) in stops:
                self.stopped.append(holder)
                continue
            every = self._held_by(holder) if id(type(holder)) in special else held_by(holder)
            if len(every) > self._most:
                self._bulk.append(holder)
                continue
            for held in every:
                if (untracked or is_tracked(held) or id(held) in stops) and id(held) not in parents:
                    parents[id(held)] = holder
                    reached.append(held)
        self.reached += reached
        return reached

    def _held_by(self, holder: Any) -> list[Any]:
        if is_a(holder, ModuleType):
            return [namespace(holder)]
        if id(type(holder)) in self._harness_types and id(type(holder)) in self._special:
            return []
        running = self.variables.get(namespace(holder).get("_ident", 0), ())
        return gc.get_referents(holder) + [variables for _, variables in running]

    def path(self, target: Any, start: Any = None) -> list[Any]:
        """From the root, or from `start`, or from the running function that lies between."""
        path = [target]
        while path[-1] is not start and (parent := self.parents.get(id(path[-1]))) is not None:
            path.append(parent)
            if type(parent) is Variables and start is None:
                break
        return path[::-1]

    def subject(self, held: Sequence[Any], entries: int) -> Any:
        """The nearest thing from outside the standard library, or else what takes most room."""
        counts, sizes, first = _by_type(held)
        least = min(entries, max(2, entries // 2))
        common = [kind for kind in first if counts[kind] >= least] or list(first)
        own = (first[kind] for kind in common if _is_telling(first[kind]))
        apt = [kind for kind in common if not is_a(first[kind], _FILLING)] or common
        return next(own, first[max(apt, key=sizes.__getitem__)] if first else None)

    def holding(self, holder: Any, held: Sequence[Any], subject: Any, scale: float = 1) -> Holding:
        counts, sizes, first = _by_type(held)
        path = self.path(subject, holder)[: _MOST_LINKS * 3] if id(subject) in self.parents else []
        return Holding(
            subject=links.noun(subject),
            count=round(counts[id(type(subject))] * scale),
            size=round((sizes.total() + _undeclared(held, first.values())) * scale),
            links=[step.link for step in links.steps(path)][:_MOST_LINKS],
        )


def _by_type(held: Sequence[Any]) -> tuple[Counter[int], Counter[int], dict[int, Any]]:
    """The number, the bytes and the first of each type."""
    stride = len(held) // _MOST_MEASURED | 1
    counts, sizes, first, measures = Counter[int](), Counter[int](), {}, {}
    for one in held[::stride]:
        if (kind := id(type(one))) not in first:
            first[kind], measures[kind] = one, _size_of(type(one))
        counts[kind] += stride
        sizes[kind] += measures[kind](one) * stride
    return counts, sizes, first


def _undeclared(held: Sequence[Any], firsts: Iterable[Any]) -> int:
    """The most of any one type, since an extension's types lead to the same memory."""
    kinds = (kind for kind in map(type, firsts) if _size_of(kind) is vars(object)["__sizeof__"])
    groups = ([o for o in held if type(o) is kind] for kind in filter(is_extension_type, kinds))
    return max(map(bytes_behind, groups), default=0)


def _is_telling(value: Any) -> bool:
    is_plain = links.is_standard_type(type(value)) or type(value) is Variables
    return not is_plain or is_a(value, (type, threading.Thread, BaseException))


def _size_of(kind: type) -> Callable[[Any], int]:
    """The nearest `__sizeof__` that is native code."""
    methods = (method for name, method in links.inherited(kind) if name == "__sizeof__")
    return next(method for method in methods if type(method) is MethodDescriptorType)
