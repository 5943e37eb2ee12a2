"""The rows of the fact `holders`: calls into libraries that keep what they are given."""

from enum import Enum
from functools import cache
from typing import NamedTuple

from lintlife.core.names import listed


class Holder(Enum):
    ENTRY = "entry"  # one more entry of a container
    TIMER = "timer"  # an entry that goes when it is run
    SLOT = "slot"  # the next call replaces it
    EXIT_HOOK = "exit-hook"
    FINALIZER = "finalizer"  # until its first argument dies
    THREAD = "thread"  # while its first argument runs
    CACHE = "cache"  # a decorator that remembers the arguments of each call
    # No library's call makes these.
    WEAK_KEY = "weak-key"
    FIELD = "field"


class Row(NamedTuple):
    """`maker().name` is a method, whose object then is the holder; `.name` that of any maker."""

    holder: Holder
    callee: str
    releaser: str = ""


_KINDS = {
    holder.value: holder for holder in Holder if holder not in (Holder.WEAK_KEY, Holder.FIELD)
}


def parse_row(text: str) -> Row:
    """Raises ValueError with the end of a sentence about the text."""
    match text.split():
        case [kind, *_] if kind not in _KINDS:
            raise ValueError(f"does not start with one of {', '.join(_KINDS)}")
        case [kind, callee]:
            return Row(_KINDS[kind], callee)
        case [kind, callee, "until", releaser]:
            return Row(_KINDS[kind], callee, releaser)
    raise ValueError("is not of the form `KIND CALLEE` or `KIND CALLEE until CALLEE`")


class Holders:
    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self.row_of = cache(self._row_of)
        self.released_by = cache(self._released_by)
        callees = (name for row in rows for name in (row.callee, row.releaser) if name)
        self.last_parts = frozenset(callee.rpartition(".")[2] for callee in callees)

    def _row_of(self, callee: str) -> Row | None:
        return next((row for row in self.rows if listed(callee, (row.callee,))), None)

    def _released_by(self, callee: str) -> Row | None:
        return next((row for row in self.rows if listed(callee, (row.releaser,)) and callee), None)

    def callees(self, *holders: Holder) -> tuple[str, ...]:
        return tuple(row.callee for row in self.rows if row.holder in holders)
