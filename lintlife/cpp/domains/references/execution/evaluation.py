"""Evaluates one step's expression on one path."""

from collections.abc import Callable

from lintlife.cpp.domains.references.declarations.fields import struct_behind
from lintlife.cpp.domains.references.declarations.wrappers import Action, Wrapper
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.memory import Memory
from lintlife.cpp.domains.references.execution.state import (
    BLANK,
    Cell,
    Life,
    Odds,
    Place,
    Sign,
    Source,
    State,
    Symbol,
    Value,
)
from lintlife.cpp.domains.references.execution.summaries import RESULT
from lintlife.cpp.paths.ranges import NEGATED, NOT_NULL, NULL, TRUE, where
from lintlife.cpp.paths.terms import Op, Term, declared_type, is_number

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_PLACES = (Op.LOCAL, Op.GLOBAL, Op.MEMBER, Op.ELEMENT)


class Infeasible(Exception):
    """This path cannot be taken, or does not come back."""


class Evaluation(Memory):
    """At forks it follows `choices`; past those, it takes the first way and notes the rest."""

    def __init__(
        self,
        body: Body,
        state: State,
        untracked: set[str],
        choices: tuple[int, ...],
        call: "Callable[[Evaluation, Term], Value]",
    ) -> None:
        super().__init__(body, state, untracked)
        self._call = call
        self._choices = choices
        self._made: tuple[int, ...] = ()
        self.alternatives: list[tuple[int, ...]] = []

    def choose(self, ways: int) -> int:
        is_replayed = len(self._made) < len(self._choices)
        if not is_replayed:
            self.alternatives += [(*self._made, way) for way in range(1, ways)]
        self._made += (self._choices[len(self._made)] if is_replayed else 0,)
        return self._made[-1]

    def place(self, term: Term) -> Place | None:
        if term.op in (Op.LOCAL, Op.GLOBAL):
            return None, term.name
        if term.op not in _PLACES:
            self.value(term)
            return None
        if term.name == "*" and term.parts[0].op is Op.ADDRESS:
            return self.place(term.parts[0].parts[0])
        base = self.value(term.parts[0])
        self.use(base, term)
        key = term.name if term.op is Op.MEMBER else self.value(term.parts[1])
        return (base, key) if isinstance(base, tuple) and key is not None else None

    def pointee(self, pointer: Term) -> tuple[Place | None, Term]:
        """The place that an argument points to, and a term for it."""
        is_address = pointer.op is Op.ADDRESS
        target = pointer.parts[0] if is_address else Term(Op.MEMBER, pointer.node, (pointer,), "*")
        return self.place(target), target

    def value(self, term: Term) -> Value:
        op = term.op
        if op is Op.CONSTANT:
            return term.number
        if op in _PLACES:
            return self.read(self.place(term), term)
        if op in (Op.CALL, Op.METHOD):
            return self._call(self, term)
        if op in (Op.ASSIGN, Op.DECLARE):
            return self._assign(term)
        if op is Op.RETURN:
            return self._return(term)
        if op is Op.CHANGE:
            return self._change_in_place(term)
        if op is Op.ADDRESS:
            self.place(term.parts[0])
            return self.state.add(term, Cell(range=NOT_NULL))
        values = [self.value(part) for part in term.parts]
        if op is Op.SEQUENCE:
            return values[-1]
        if op is Op.OFFSET and self.state.cell(values[0]).source is Source.INTERIOR:
            is_distance = self.state.cell(values[-1]).source is Source.INTERIOR
            return None if is_distance and len(values) > 1 else values[0]
        if op is Op.UNREAD:
            self.state.error = None
            self.forget_fields(None, values)
        for value in values if op in (Op.HOLD, Op.NEW, Op.DELETE, Op.OFFSET, Op.UNREAD) else ():
            self.escape(value)
        for value in values if op is Op.LEND else ():
            self.use(value, term)
            self.hold(value)
        if op is Op.NEW:
            return self.state.add(term, Cell(Source.ALLOCATION, NOT_NULL, 1, term, term))
        return self.state.add(term, Cell(range=NOT_NULL)) if op is Op.STRING else None

    def _decided(self, term: Term) -> Value:
        """The value of a condition that is kept in a flag."""
        return int(self.truth(term)) if term.op in (Op.COMPARE, Op.NOT) else self.value(term)

    def _change_in_place(self, term: Term) -> Value:
        target, *rest = term.parts
        for part in rest:
            self.value(part)
        place = self.place(target)
        if self.state.cell(old := self.read(place, target)).source is Source.INTERIOR:
            return old
        if target.name == "ob_refcnt" and place:
            self.escape(place[0])
        self.write(place, None, target, term)
        return None

    def _assign(self, term: Term) -> Value:
        target, *given = term.parts
        if term.op is Op.DECLARE and target.op is Op.GLOBAL:
            return None  # a static, which is initialised once
        if wrapper := self.body.wrapper_of(target):
            name = "" if term.op is Op.DECLARE else "operator="
            return self.fill_wrapper(wrapper, name, target, given, term)
        values = [self._decided(part) for part in given]
        value = values[0] if len(values) == 1 else None
        if len(values) > 1 or self._is_of_unknown_class(target):
            for part in values:
                self.escape(part)
            value = value if isinstance(value, int) and term.op is Op.ASSIGN else None
        if target.op is not Op.LOCAL:
            self.use(value, term)
        elif target.name in self.body.returned and given:
            self._escape_whole(given[0])
        self.write(self.place(target), value, target, term)
        return value

    def _is_of_unknown_class(self, term: Term) -> bool:
        type_ = declared_type(term)
        if type_ is None or self.body.around.is_c or (term.variable and is_number(term.variable)):
            return False
        return type_.kind != "placeholder_type_specifier"

    def wrapped(self, wrapper: Wrapper, method: str, given: list[Term], at: Term) -> Value:
        """What a wrapper holds after a constructor or method that takes a pointer."""
        values = [self.value(part) for part in given]
        is_raw = len(given) == 1 and not self.body.wrapper_of(given[0])
        action = wrapper.actions.get((method, 1)) if is_raw else None
        if action is Action.TAKES:
            self.use(values[0], at)
            self.steal(values[0], at)
        elif action is Action.SHARES:
            self.hold(values[0])
        elif action is not Action.LENDS:
            for value in values:
                self.escape(value)
        if action is Action.LENDS or (action is Action.TAKES and values[0] is not None):
            if self.state.cell(values[0]).source is not Source.UNKNOWN:
                return values[0]
        if not wrapper.owns:
            return None
        cell = self.state.cell(values[0]) if len(values) == 1 else BLANK
        return self.state.add(at, Cell(Source.BORROWED, cell.range, origin=at, life=Life.SHARED))

    def fill_wrapper(
        self, wrapper: Wrapper, method: str, target: Term, given: list[Term], at: Term
    ) -> Value:
        value = self.wrapped(wrapper, method, given, at)
        self.write(self.place(target), value, target, at)
        return value

    def _return(self, term: Term) -> Value:
        if not term.parts:
            return None
        value, function = self._decided(term.parts[0]), self.body.function
        is_class = function.result is not None and function.result.kind != "primitive_type"
        if function.deduces_result and term.parts[0].op is Op.CALL:  # it forwards a call's result
            is_class = self.body.wrapper_of(term.parts[0]) is not None
        if not (self.body.returns_pointer or self.body.around.is_c) and (
            is_class or function.is_lambda
        ):
            self.escape(value)
            value = value if isinstance(value, int) else None
        self._escape_whole(term.parts[0])
        self.use(value, term)
        if self.body.contract.returns_new:
            value = self._hand_over(value, term)
        if value is not None:
            self.state.places[RESULT] = value
        return None

    def _escape_whole(self, result: Term) -> None:
        """The address of a member, such as an object's head, stands for the object."""
        if result.op is Op.ADDRESS:
            self.escape((self.place(result.parts[0]) or (None,))[0])

    def _hand_over(self, value: Value, at: Term) -> Value:
        """Returns a new reference, as promised. A fault in doing so is not the caller's."""
        cell = self.state.cell(value)
        if (
            cell.source is Source.PARAMETER
            and cell.owned <= 0
            and self.body.may_consume(at.parts[0])
        ):
            return value
        is_kept = cell.source in (Source.FIELD, Source.PARAMETER) or self._is_kept(value)
        self.give_to_python(value, at, is_kept=is_kept)
        if not isinstance(value, tuple):
            return value
        is_held = cell.is_held or cell.source is not Source.NEW
        new = Cell(Source.NEW, cell.range, 1, life=cell.life, failure=cell.failure, is_held=is_held)
        return self.state.add(at, new._replace(family=cell.family))

    def _is_kept(self, value: Value) -> bool:
        """Whether this path has put it in a field that owns it."""
        state = self.state
        fields = [
            (str(name), struct_behind(owner.origin.variable if owner.origin else None))
            for (base, name), held in state.places.items()
            if held == value
            and (owner := state.cell(base)).source is not Source.UNKNOWN  # no local struct
        ]
        is_owning = self.body.around.is_owning
        return state.cell(value).is_stored and any(is_owning(*field) for field in fields)

    # ---- Conditions ----

    def truth(self, term: Term) -> bool:
        if term.op is Op.NOT:
            return not self.truth(term.parts[0])
        is_true = not self.choose(2)
        if self._turns_on_constant(term):
            self.state.sign = Sign.ASSUMED
        if term.op is Op.COMPARE:
            sign = term.name if is_true else NEGATED[term.name]
            left, right = map(self.value, term.parts)
            is_feasible = self._relate(left, sign, right)
        else:
            is_feasible = self.state.narrow(self.value(term), TRUE if is_true else NULL)
        if condition := self.body.conditions.get(term):
            key, is_negated = condition
            is_feasible &= self.state.truths.setdefault(key, is_true != is_negated) == (
                is_true != is_negated
            )
        if not is_feasible:
            raise Infeasible
        return is_true

    def _turns_on_constant(self, test: Term) -> bool:
        """Whether it tests against a number a variable that holds a named constant."""
        is_compared = test.op is Op.COMPARE and test.parts[1].op is Op.CONSTANT
        subject = test.parts[0] if is_compared else test
        held = self.state.places.get((None, subject.name)) if subject.op is Op.LOCAL else None
        return self.state.cell(held).source is Source.CONSTANT

    def _relate(self, left: Value, sign: str, right: Value) -> bool:
        state = self.state
        if (number := state.cell(right).range.only) is not None:
            return state.narrow(left, where(sign, number))
        if (number := state.cell(left).range.only) is not None:
            return state.narrow(right, where(_MIRRORED.get(sign, sign), number))
        if left is not None and left == right:
            return "=" in sign and sign != "!="
        if sign != "==":
            return True
        if isinstance(left, tuple) and isinstance(right, tuple):
            return self._identify(left, right)
        self.escape(left)
        self.escape(right)
        return True

    def _identify(self, left: Symbol, right: Symbol) -> bool:
        """Two names turn out to mean one object."""
        state = self.state
        one, other = sorted((left, right), key=lambda symbol: state.cells[symbol].life)
        cell, known = state.cells[one], state.cells[other]
        if cell.source is known.source is Source.CONSTANT or cell.life is Life.SINGLETON:
            return False
        if not (state.narrow(one, known.range) and state.narrow(other, cell.range)):
            return False
        if known.life is Life.SINGLETON and cell.source is not Source.PARAMETER:
            is_sure = cell.source in (Source.NEW, Source.BORROWED) and not cell.is_stored
            count, is_escaped = known.owned + cell.owned, known.is_escaped or cell.is_escaped
            state.cells[other] = known._replace(owned=count, taken=known.taken or cell.taken)
            state.cells[one] = BLANK
            state.places = {
                p: other if value == one else value for p, value in state.places.items()
            }
            if is_escaped or not is_sure:
                self.escape(other)
        elif known.life is Life.SINGLETON and cell.owned <= 0:
            self.escape(other)
        else:
            self.escape(one)
            self.escape(other)
        return True

    def raise_odds(self, odds: Odds) -> None:
        self.state.odds = max(self.state.odds, odds)
