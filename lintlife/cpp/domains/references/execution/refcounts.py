"""Counts references along one path, and notes each fault."""

from enum import Enum, auto
from typing import NamedTuple

from lintlife.cpp.domains.references.execution.state import (
    Cell,
    Life,
    Odds,
    Source,
    State,
    Symbol,
    Value,
)
from lintlife.cpp.paths.ranges import NULL
from lintlife.cpp.paths.terms import Term

_MOST_REFERENCES = 4  # past this a loop is counting, and the count is given up
_OWNED = (Source.NEW, Source.BUFFER)


class Fault(Enum):
    LOST = auto()  # the last name of an owned reference goes
    REPLACED = auto()  # an owning field is overwritten
    USED = auto()  # the rest happen without a reference to spend
    RELEASED = auto()
    STOLEN = auto()
    RETURNED = auto()


class Event(NamedTuple):
    fault: Fault
    at: Term | None  # None if the function ends
    cell: Cell
    odds: Odds
    name: str  # of the field or global that the value was read from
    through: Cell | None = None  # the pointer or item by which a dead object is used


class RefCounts:
    def __init__(self, state: State) -> None:
        self.state = state
        self.events: list[Event] = []

    def _counted(self, value: Value) -> Cell | None:
        if not isinstance(value, tuple):
            return None
        cell = self.state.cells[value]
        is_object = cell.source not in (Source.INTERIOR, Source.CONSTANT) and cell.range != NULL
        return cell if is_object and not cell.is_escaped else None

    def report(
        self, fault: Fault, at: Term | None, value: Value, through: Cell | None = None
    ) -> None:
        name = value[0] if isinstance(value, tuple) and isinstance(value[0], str) else ""
        self.events.append(Event(fault, at, self.state.cell(value), self.state.odds, name, through))
        self.escape(value)

    def escape(self, value: Value) -> None:
        if cell := self._counted(value):
            kept = Cell(cell.source, cell.range, failure=cell.failure, on_failure=cell.on_failure)
            self.state.put(value, kept._replace(is_escaped=True))

    def hold(self, value: Value) -> None:
        if (cell := self._counted(value)) and cell.source in (Source.NEW, Source.PARAMETER):
            self.state.put(value, cell._replace(is_held=True))

    def _change(self, value: Value, cell: Cell, by: int, at: Term) -> None:
        count = cell.owned + by
        if abs(count) > _MOST_REFERENCES:
            self.escape(value)
        elif by > 0:
            taken = (cell.taken if cell.owned > 0 else at) if count > 0 else None
            given = cell.given if count < 0 or (count == 0 and cell.source in _OWNED) else None
            self.state.put(value, cell._replace(owned=count, taken=taken, given=given))
        else:
            taken, given = (cell.taken, None) if count > 0 else (None, at)
            self.state.put(value, cell._replace(owned=count, taken=taken, given=given))

    def retain(self, value: Value, at: Term) -> None:
        if (cell := self._counted(value)) and cell.is_exposed and cell.owned >= 0:
            self.escape(value)
        elif cell:
            self._change(value, cell._replace(parent=None), 1, at)

    def expose(self, value: Value) -> None:
        """An increment, earlier or later, may keep it alive until a library calls back."""
        if (cell := self._counted(value)) and cell.owned > (cell.source is Source.NEW):
            self.escape(value)
        elif cell and cell.source is Source.NEW:
            self.state.put(value, cell._replace(is_exposed=True))

    def release(self, value: Value, at: Term) -> None:
        if not (cell := self._counted(value)):
            return
        is_known = cell.source in (Source.NEW, Source.BORROWED)
        if cell.source is Source.BUFFER and cell.owned <= 0:
            return  # releasing a buffer twice does nothing
        is_spent = cell.owned <= 0 if is_known else cell.owned < 0 and not cell.is_held
        if is_spent and not cell.is_stored:
            self.report(Fault.RELEASED, at, value)
        else:
            self._change(value, cell, -1, at)

    def steal(self, value: Value, at: Term) -> None:
        """A debt is a fault only if it is never paid: the increment may come afterwards."""
        if cell := self._counted(value):
            self._change(value, cell._replace(is_held=True), -1, at)

    def store(self, value: Value, at: Term) -> None:
        """In a field, which may own it or merely point to it."""
        if cell := self._counted(value):
            self._change(value, cell._replace(is_held=True, is_stored=True), -1, at)

    def unstore(self, value: Value, at: Term) -> None:
        """The field that held it is overwritten."""
        if (cell := self._counted(value)) and cell.is_stored:
            is_ours = cell.source in _OWNED or cell.owned < 0
            self._change(value, cell, 1, cell.origin or at) if is_ours else self.escape(value)
        elif cell and cell.owned < 0:
            self._change(value, cell, 1, at)
        elif cell and cell.source is not Source.PARAMETER:
            self.escape(value)

    def use(self, value: Value, at: Term) -> None:
        if not isinstance(value, tuple):
            return
        cell = self.state.cells[value]
        if _is_dead(cell) and cell.source is Source.NEW:
            self.report(Fault.USED, at, value)
        elif cell.parent and not cell.is_held and _is_dead(self.state.cells[cell.parent]):
            self.report(Fault.USED, at, cell.parent, cell)

    def give_to_python(self, value: Value, at: Term, *, is_kept: bool) -> None:
        """`is_kept`: a field that owns it still does afterwards."""
        if not (cell := self._counted(value)):
            return
        is_known = cell.source in (Source.NEW, Source.BORROWED) and not cell.is_stored
        if cell.owned > 0:
            self._change(value, cell, -1, at)
        elif is_known or is_kept:
            self.report(Fault.RETURNED, at, value)

    def settle(self, symbol: Symbol, at: Term | None) -> None:
        """Nothing can reach the value any more."""
        if not (cell := self._counted(symbol)) or cell.source is Source.ALLOCATION:
            return
        is_known = cell.source in (Source.NEW, Source.BORROWED, Source.FIELD)
        if cell.owned > 0:
            self.report(Fault.LOST, at, symbol)
        elif cell.owned < 0 and is_known and cell.is_held and not cell.is_stored:
            self.report(Fault.STOLEN, cell.given, symbol)


def _is_dead(cell: Cell) -> bool:
    is_dropped = cell.source in _OWNED and cell.owned == 0 and cell.given is not None
    return is_dropped and not cell.is_held and cell.life < Life.LASTING
