"""Finds the line that stores into a holder, by looking at the holder after every line."""

import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat, starmap
from types import FrameType
from typing import Any

from .births import Births
from .census import length_of, newest
from .heap import variables_of
from .piles import Suspect, kind_of
from .records import OWN_CODE, Place, guarded, stack

_trace_threads = getattr(threading, "settrace_all_threads", threading.settrace)
_OWN_DEPTH = 20  # of calls, on top of the program's
_MOST_STORES = 100
Stores = list[tuple[int, list[Place]]]  # each stack with the length before it


def gauges(suspect: Suspect) -> list[Callable[[], object]]:
    """The first gives the holder's length; the others, what its slots hold."""
    kind = type(suspect.container)
    length = sys.getrefcount if issubclass(kind, type) else length_of(kind)
    return [partial(length, suspect.container) if length else int, *suspect.slots]


def reading(length: Callable[[], Any], *slots: Callable[[], object]) -> tuple[int, ...]:
    return (length(), *(id(read()) for read in slots))


def _reader(every: Sequence[Sequence[Callable[[], object]]]) -> Callable[[], tuple[object, ...]]:
    """Reads all gauges without a call of Python code, since it runs after every line."""
    lengths = [starmap(own[0], repeat(())) for own in every]
    slots = [map(id, starmap(read, repeat(()))) for own in every for read in own[1:]]
    return zip(repeat(0), *lengths, *slots).__next__


class Watchpoint:
    """Slows the program several times, so it is set for one round."""

    def __init__(self, suspects: Sequence[Suspect], running: Sequence[FrameType]) -> None:
        self._native = {s.address: s.key for s in suspects if s.is_native}
        self._births = Births(self._native) if self._native else None
        self._watched = [(s, gauges(s), Stores()) for s in suspects if not s.is_native]
        self._is_set = True
        self._readings = [reading(*own) for _, own, _ in self._watched]
        self._read = _reader([own for _, own, _ in self._watched])
        self._total = self._read()
        self._former = sys.gettrace(), threading.gettrace()
        self._running = [(frame, frame.f_trace) for frame in running]
        for frame in running:
            frame.f_trace = self._tracer(frame.f_lineno)
        sys.setrecursionlimit(sys.getrecursionlimit() + _OWN_DEPTH)
        _trace_threads(self._on_call)
        sys.settrace(self._on_call)

    def lift(self) -> dict[str, list[Place]]:
        """For each holder, the first store that has not been undone."""
        found = {suspect.key: stores[0][1] for suspect, _, stores in self._watched if stores}
        self._watched, self._read, self._total = [], tuple, ()
        births, self._births, self._is_set = self._births, None, False
        if sys.gettrace() == self._on_call:  # unless a debugger has taken over
            _trace_threads(self._former[1])
            sys.settrace(self._former[0])
        sys.setrecursionlimit(sys.getrecursionlimit() - _OWN_DEPTH)
        while self._running:
            frame, tracer = self._running.pop()
            frame.f_trace = tracer
            variables_of(frame)  # drops the copy that tracing has made
        made = births.of_leaked() if births else {}
        return found | {key: made[kind] for kind, key in self._native.items() if kind in made}

    def is_pending(self) -> bool:
        """Whether a container has not grown yet."""
        return any(s.container is not None and not stores for s, _, stores in self._watched)

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> Any:
        if not self._is_set:
            return sys.settrace(None)
        if self._births and frame.f_back:
            self._births.note(frame.f_back, frame.f_back.f_lineno)
        if self._read() != self._total and frame.f_back:
            self._note(frame.f_back, frame.f_back.f_lineno)
        return self._tracer(frame.f_lineno)

    def _tracer(self, line: int) -> Callable[[FrameType, str, object], None]:
        def on_line(frame: FrameType, _event: str, _argument: object) -> None:
            nonlocal line
            if self._births:
                self._births.note(frame, line)
            if self._read() != self._total:
                self._note(frame, line)
            line = frame.f_lineno

        return on_line

    @guarded
    def _note(self, frame: FrameType, line: int) -> None:
        self._total, places = self._read(), stack(frame)
        if places and line and not frame.f_code.co_filename.startswith(OWN_CODE):
            places[0]["line"] = line
        for number, (suspect, own, stores) in enumerate(self._watched):
            before, now = self._readings[number], reading(*own)
            self._readings[number] = now
            while stores and stores[-1][0] >= now[0]:
                stores.pop()
            if now[0] > before[0] and len(stores) < _MOST_STORES:
                added = newest(suspect.container, 1)
                if all(kind_of(suspect.container, entry) == suspect.kind for entry in added):
                    stores.append((before[0], places))
            elif now[1:] != before[1:]:
                stores[:] = [(-1, places)]
