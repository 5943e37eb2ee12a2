"""Finds the line that makes the objects which only native code holds. No container shows them.

After each line the collector's youngest generation has just what that line made, and is emptied.
"""

import gc
from collections.abc import Collection
from types import CodeType, FrameType

from .census import standstill
from .heap import Heap
from .records import Place, frames, place


class Births:
    def __init__(self, kinds: Collection[int]) -> None:
        self._kinds = kinds
        self._stacks: dict[int, list[tuple[CodeType, int]]] = {}

    def note(self, frame: FrameType, line: int) -> None:
        young = gc.get_objects(0) if gc.isenabled() else []
        if born := [id(o) for o in young if id(type(o)) in self._kinds]:
            stack = [(f.f_code, line if f is frame else f.f_lineno) for f in frames(frame)]
            self._stacks.update(dict.fromkeys(born, stack))
        if young:
            del young, born
            gc.collect(0)

    def of_leaked(self) -> dict[int, list[Place]]:
        """For each type, the stack that made one which native code still holds."""
        with standstill():
            heap = Heap(gc.get_objects())
            heap.from_roots()
            leaked = [o for o in heap.held_natively() if id(o) in self._stacks]
            stacks = {id(type(o)): self._stacks[id(o)] for o in leaked}
            del heap, leaked
        return {kind: [place(c.co_filename, n) for c, n in of] for kind, of in stacks.items()}
