"""Reads and writes variables and fields along one path."""

from lintlife.core.names import listed
from lintlife.cpp.domains.references.declarations.fields import struct_of
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.refcounts import Fault, RefCounts
from lintlife.cpp.domains.references.execution.state import (
    BLANK,
    Cell,
    Life,
    Place,
    Source,
    State,
    Symbol,
    Value,
)
from lintlife.cpp.domains.references.execution.summaries import (
    READ,
    TOUCHED,
    WRITTEN,
    argument_place,
)
from lintlife.cpp.paths.ranges import NOT_NULL, NULL
from lintlife.cpp.paths.terms import ELEMENTS, Op, Term

STIRRED = "?stirred"  # a mark on an object: a call may have changed any of its fields
_TYPE = "?type"  # the field of an object that holds its class


class Memory(RefCounts):
    """`untracked` variables are treated as if they were out of sight."""

    def __init__(self, body: Body, state: State, untracked: set[str]) -> None:
        super().__init__(state)
        self.body = body
        self._untracked = untracked
        self.filled: dict[Term, Source] = {}  # the fields that this step gives something to own

    def is_tracked(self, place: Place) -> bool:
        return place[0] is not None or place[1] not in self._untracked

    def read(self, place: Place | None, term: Term) -> Value:
        if place is None or not self.is_tracked(place):
            return None
        if (value := self.state.places.get(place)) is None:
            if place[0] and place[0][0] == term.name:
                return None  # `p->next->next`: a walk along a list would never end
            value = self.state.places[place] = self._first_value(place, term)
            if place[1] == "*":
                self.state.places.setdefault((place[0], TOUCHED), READ)
                self._stir(place[0])  # a copy of the whole struct moves its fields
        return value

    def _first_value(self, place: Place, term: Term) -> int | Symbol:
        base, name = place
        owner = self.state.cell(base)
        cell = BLANK
        if term.op is Op.GLOBAL:
            if listed(term.name, self.body.around.facts.immortal_objects):
                cell = Cell(Source.BORROWED, NOT_NULL, life=Life.SINGLETON)
            elif term.name.isupper() and not self.body.around.is_owning(term.name):
                cell = Cell(Source.CONSTANT)
            elif self._is_steady(term.name):
                cell = Cell(Source.FIELD, life=Life.LASTING)
        elif owner.source is Source.BUFFER and name == "buf":
            cell = Cell(Source.INTERIOR, NOT_NULL, origin=term, parent=base)
        elif owner.source is Source.BUFFER and name == "obj" and base:
            return base
        elif self._is_lent(owner) and term.op is Op.MEMBER and name != "*":
            cell = Cell(Source.FIELD) if self._is_steady(term.name) else BLANK
        elif owner.source is Source.FIELD and term.op is Op.ELEMENT and not self.body.writes:
            cell = Cell(Source.FIELD)
        return self.state.add(term.name, cell)

    def type_of(self, value: Value, call: Term) -> Value:
        """An object's class counts as a field, since an instance may own a reference to it."""
        state, owner = self.state, self.state.cell(value)
        if isinstance(value, tuple) and (known := state.places.get((value, _TYPE))) is not None:
            return known
        is_lent = self._is_lent(owner) or owner.source in (Source.NEW, Source.FIELD)
        source = Source.FIELD if is_lent else Source.UNKNOWN
        found = state.add(call, Cell(source, NOT_NULL, origin=call, life=Life.LASTING))
        if isinstance(value, tuple):
            state.places[value, _TYPE] = found
        return found

    def _is_lent(self, owner: Cell) -> bool:
        is_passed_on = owner.source is Source.PARAMETER and self.body.contract.returns_new
        return owner.source is Source.BORROWED or is_passed_on

    def _is_steady(self, name: str) -> bool:
        """A destructor, or a function that changes a field, may be moving the reference out."""
        is_destructor = self.body.function.name.text.rpartition(":")[2].startswith("~")
        return not is_destructor and name not in self.body.all_writes

    def write(self, place: Place | None, value: Value, target: Term, at: Term) -> None:
        state = self.state
        for key in self.body.dependents.get(target.name, ()):
            state.truths.pop(key, None)
        if place is None or not self.is_tracked(place):
            self.escape(value)
            return
        old = state.places.pop(place, None)
        if place[1] == "*" and self.state.cell(place[0]).source is Source.PARAMETER:
            state.places.setdefault((place[0], TOUCHED), WRITTEN)
            if not state.cell(old).owned > 0:
                self.escape(old)
        elif target.op is not Op.LOCAL:
            self._check_replaced(place, old, value, target, at)
            self.unstore(old, at)
            cell = state.cell(value)
            if target.op is Op.MEMBER and cell.owned > 0 and cell.life < Life.SINGLETON:
                self.filled[target] = cell.source
            if target.op is Op.GLOBAL and cell.source is Source.NEW:
                state.put(value, cell._replace(life=max(cell.life, Life.LASTING)))
            self.store(value, at)
            if target.op is Op.MEMBER and cell.owned == 0 and (stored := self._counted(value)):
                state.put(value, stored._replace(given=target))
        if value is not None:
            state.places[place] = value
        elif target.op is not Op.LOCAL:
            state.places[place] = state.add(target.name, BLANK)

    def retain(self, value: Value, at: Term) -> None:
        cell = self.state.cell(value)
        if (
            cell.owned < 0
            and cell.given
            and cell.given.op is Op.MEMBER
            and cell.life < Life.SINGLETON
        ):
            self.filled[cell.given] = Source.NEW  # the increment follows the store
        super().retain(value, at)

    def _check_replaced(
        self, place: Place, old: Value, value: Value, target: Term, at: Term
    ) -> None:
        """Whether an owning field of a live object is filled without a look at what it held."""
        base, state = place[0], self.state
        if (
            old is not None
            or base is None
            or at.op is not Op.ASSIGN
            or not self.body.contract.has_live_self
        ):
            return
        is_self = (
            base == state.places.get(argument_place(0)) and (base, STIRRED) not in state.places
        )
        if is_self and state.cell(value).owned > 0:
            is_owning = self.body.around.is_owning
            if target.op is Op.MEMBER and is_owning(target.name, struct_of(target.node)):
                old = state.add(at, Cell(Source.FIELD, origin=target))
                self.report(Fault.REPLACED, at, old)

    def forget_fields(self, names: frozenset[str] | None, bases: list[Value]) -> None:
        """After a call that may write these fields anywhere, or any field of these objects."""
        state = self.state
        for place in list(state.places):
            base, name = place
            if name != TOUCHED and (
                (base is not None and base in bases) if names is None else name in names
            ):
                if base is not None or name not in self.body.lowering.names:
                    self.escape(state.places.pop(place))
                    if name == "*":
                        state.places[base, TOUCHED] = READ
        subject = state.places.get(argument_place(0))
        if subject in bases and (
            subject == bases[0] if names is None else names & self.body.writes
        ):
            self._stir(subject)

    def _stir(self, value: Value) -> None:
        is_self = value == self.state.places.get(argument_place(0))
        if isinstance(value, tuple) and is_self and self.body.contract.has_live_self:
            self.state.places[value, STIRRED] = 1

    def tidy(self, live: frozenset[str], at: Term | None) -> None:
        """Forgets what nothing will read, so that paths merge, and settles what is lost."""
        state = self.state
        places, cells = state.places, state.cells
        state.truths = {key: truth for key, truth in state.truths.items() if key in live}
        kept: dict[Place, int | Symbol] = {}
        reached: dict[Symbol, int] = {}
        waiting = list(places.items())
        while found := [item for item in waiting if item[0][0] is None or item[0][0] in reached]:
            waiting = [
                item for item in waiting if item[0][0] is not None and item[0][0] not in reached
            ]
            for place, value in found:
                cell = BLANK if isinstance(value, int) else cells[value]
                name = place[1] if isinstance(place[1], str) else ELEMENTS
                is_owed = cell.owned > 0 or (cell.owned < 0 and cell.is_held and not cell.is_stored)
                if name in live or is_owed or self._is_contractual(place, name):
                    is_null = cell.range == NULL and cell.source is not Source.PARAMETER
                    kept[place] = value = 0 if is_null else value
                    if not isinstance(value, int):
                        reached[value] = reached.get(value, 0) + 1
        for symbol in list(reached):
            if (parent := cells[symbol].parent) is not None:
                reached[parent] = reached.get(parent, 0) + 1
        for symbol in [symbol for symbol in cells if symbol not in reached]:
            self.settle(symbol, at)
        bases = {part for place in kept for part in place if isinstance(part, tuple)}
        for place, value in list(kept.items()):
            is_alone = not isinstance(value, int) and reached[value] == 1 and value not in bases
            if (
                is_alone
                and not isinstance(value, int)
                and cells[value] == BLANK
                and place[0] is None
            ):
                del kept[place], reached[value]
            elif isinstance(place[1], tuple) and place[1] not in reached:
                del kept[place]  # an element whose index is forgotten
        state.places = kept
        state.cells = {symbol: cell for symbol, cell in cells.items() if symbol in reached}

    def _is_contractual(self, place: Place, name: str) -> bool:
        """Whether it is needed when the function ends."""
        if place[0] is None:
            return name.startswith("#") or name == "return"
        if name.startswith("*"):
            return self.state.cells[place[0]].source is Source.PARAMETER
        return name == STIRRED
