"""What is known at one point of one path: the values in places, and the references held."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from lintlife.cpp.paths.ranges import ANY, NULL, Range
from lintlife.cpp.paths.terms import Term


class Odds(IntEnum):
    """What a path needs in order to be taken."""

    ORDINARY = 0
    SELDOM = 1  # a call must fail that no input is seen to upset
    NO_MEMORY = 2
    BROKEN = 3  # something must happen that is not seen to occur in a working program


class Sign(Enum):
    """What one step shows of how its path is going."""

    REFUSED = auto()  # an exception blames a value
    FAILED = auto()  # one blames a type, or a call with a signature fails
    RAISED = auto()  # another exception is set
    PENDING = auto()  # `PyErr_Occurred` finds one
    ASSUMED = auto()  # a branch turns on the value of a constant that is out of sight


class Source(IntEnum):
    UNKNOWN = auto()
    CONSTANT = auto()  # a named one, whose value is out of sight
    NEW = auto()
    BUFFER = auto()
    ALLOCATION = auto()  # C++'s `new`
    BORROWED = auto()
    FIELD = auto()  # of a borrowed object, or a global
    PARAMETER = auto()  # of a helper, whose callers say what it may do
    INTERIOR = auto()  # points into its parent


class Life(IntEnum):
    """Who else is likely to hold an object."""

    FRESH = 0
    SHARED = 1
    LASTING = 2  # a module, a type, a small number
    SINGLETON = 3


Symbol = tuple[Hashable, int]
Value = int | Symbol | None  # None: nothing is known, not even that it equals itself
Place = tuple[Symbol | None, Hashable]  # a variable has no base


class Cell(NamedTuple):
    """One value. The function holds `owned` references to it, or below 0 owes that many."""

    source: Source = Source.UNKNOWN
    range: Range = ANY
    owned: int = 0
    origin: Term | None = None  # where it was made or borrowed
    taken: Term | None = None  # where the count last rose above 0
    given: Term | None = None  # where it last fell to 0 or below
    life: Life = Life.FRESH
    parent: Symbol | None = None  # the new object that it lives in
    failure: tuple[int, Odds] | None = None  # the value that means failure, and what that takes
    sets_error: bool = False  # if it is null
    is_held: bool = False  # a call was seen to be able to keep it
    is_stored: bool = False  # in memory that this function could read back
    is_exposed: bool = False  # unknown code has the address of a member, and can find it by that
    is_escaped: bool = False  # its count is no longer known
    family: str = ""  # such as "PyTuple", if it was made as one
    on_failure: Sign | None = None  # what it shows, if it turns out to mean failure


BLANK = Cell()


class State:
    """Changed only while one step is evaluated, on a copy."""

    __slots__ = ("_key", "cells", "error", "odds", "places", "sign", "truths")

    def __init__(self) -> None:
        self.places: dict[Place, int | Symbol] = {}
        self.cells: dict[Symbol, Cell] = {}
        self.truths: dict[str, bool] = {}  # of conditions that are tested again
        self.error: bool | None = None  # whether an exception is set
        self.odds = Odds.ORDINARY
        self.sign: Sign | None = None  # of the step that led here; a copy has none
        self._key: frozenset[Hashable] | None = None

    def copy(self) -> State:
        other = State()
        other.places, other.cells = self.places.copy(), self.cells.copy()
        other.truths, other.error, other.odds = self.truths.copy(), self.error, self.odds
        return other

    @property
    def key(self) -> frozenset[Hashable]:
        """All but the odds and the sign."""
        if self._key is None:
            items = (*self.places.items(), *self.cells.items(), *self.truths.items())
            self._key = frozenset((*items, self.error))
        return self._key

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.odds == other.odds and self.key == other.key

    def add(self, name: Hashable, cell: Cell) -> Symbol:
        """Symbols are named after where they arise, so that equal states look equal."""
        generation = 0
        while (name, generation) in self.cells:
            generation += 1
        self.cells[name, generation] = cell
        return name, generation

    def cell(self, value: Value) -> Cell:
        if isinstance(value, int):
            return Cell(range=Range(value, value))
        return BLANK if value is None else self.cells[value]

    def put(self, value: Value, cell: Cell) -> None:
        if isinstance(value, tuple):
            self.cells[value] = cell

    def narrow(self, value: Value, allowed: Range) -> bool:
        """False if the value cannot be in the range."""
        cell = self.cell(value)
        if (left := cell.range.meet(allowed)) is None:
            return False
        if left != cell.range:
            if cell.failure and left.only == cell.failure[0]:
                self.odds = max(self.odds, cell.failure[1])
            if left == NULL and cell.sets_error:
                self.error = True
            if cell.on_failure and left.is_failure_of(cell.range):
                self.sign = cell.on_failure
            is_open = left.only is None and left.has(cell.failure[0] if cell.failure else 0)
            if left == NULL:
                cell = Cell(Source.PARAMETER) if cell.source is Source.PARAMETER else BLANK
            elif not is_open:
                cell = cell._replace(failure=None, sets_error=False)
            may_fail = left.only is None and left.low <= 0 <= left.high + 1
            on_failure = cell.on_failure if may_fail else None
            self.put(value, cell._replace(range=left, on_failure=on_failure))
        return True
