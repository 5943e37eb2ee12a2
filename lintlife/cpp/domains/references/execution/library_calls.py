"""A call to a function that has a signature in the facts."""

from collections.abc import Callable

from lintlife.core.signatures import Returns, Role, Signature, Trait
from lintlife.cpp.domains.references.declarations.formats import build_roles, parse_units
from lintlife.cpp.domains.references.execution.call_outcomes import CallOutcomes, sign_of_raising
from lintlife.cpp.domains.references.execution.evaluation import Evaluation, Infeasible
from lintlife.cpp.domains.references.execution.state import (
    BLANK,
    Cell,
    Odds,
    Sign,
    Source,
    Symbol,
    Value,
)
from lintlife.cpp.paths.branches import is_past_named_cases
from lintlife.cpp.paths.ranges import NOT_NULL, NULL, POINTER, TRUE, Range
from lintlife.cpp.paths.terms import Op, Term

_OUTPUTS = (Role.OUT_NEW, Role.OUT_BORROWED, Role.OUT_POINTER, Role.UPDATES, Role.FILLS_BUFFER)
_ON_PLACES = (*_OUTPUTS, Role.RELEASES_BUFFER, Role.CLEARS, Role.REPLACES)
_FORKING = {*_OUTPUTS, Role.STEALS_ON_SUCCESS, Role.PARSE_FORMAT}
# The results that a call can have: success first, failure last.
_RESULTS = {
    Returns.STATUS: (0, -1),
    Returns.FOUND: (1, 0, -1),
    Returns.ANSWER: (1, 0, -1),
    Returns.SUCCESS: (1, 0),
}


def disturb(path: Evaluation, argument: Term, at: Term) -> None:
    """A call may write anything through the argument, and take over what was there."""
    if argument.op is Op.ADDRESS:
        place, target = path.pointee(argument)
        old = path.state.places.get(place) if place else None
        path.escape(old)
        path.forget_fields(None, [old])
        path.write(place, None, target, at)


class DeclaredCall:
    def __init__(
        self,
        path: Evaluation,
        call: Term,
        signature: Signature,
        arguments: tuple[Term, ...],
        invoke: Callable[[Evaluation, Term], Value],
    ) -> None:
        self._path = path
        self._state = path.state
        self._call = call
        self._signature = signature
        self._traits = signature.traits
        self._arguments = arguments
        self._invoke = invoke
        self._roles = self._all_roles()
        self._values = [
            None if role in _ON_PLACES else path.value(argument)
            for argument, role in zip(arguments, self._roles, strict=True)
        ]
        self._first = self._values[0] if arguments else None
        subject, facts = self._state.cell(self._first), path.body.around.facts
        is_self = path.body.contract.is_entry and subject.origin in path.body.parameters[:1]
        is_checked = path.body.is_type_checked(call)
        maker = path.body.signatures.get(subject.origin) if subject.origin else None
        self._outcomes = CallOutcomes(
            call.name, signature, arguments, subject, facts, is_self, is_checked, maker
        )

    def _all_roles(self) -> list[Role]:
        roles = list(self._signature.roles)
        if Role.BUILD_FORMAT in roles and len(roles) <= len(self._arguments):
            format_ = self._arguments[len(roles) - 1]
            is_literal = format_.op is Op.STRING
            roles += (
                build_roles(format_.name) if is_literal else [Role.ESCAPES] * len(self._arguments)
            )
        return (roles + [Role.BORROWS] * len(self._arguments))[: len(self._arguments)]

    def run(self) -> Value:
        path, signature = self._path, self._signature
        results = _RESULTS.get(signature.returns, ())
        result = None
        if results and _FORKING.intersection(self._roles):
            result = results[path.choose(len(results))]
            if result == results[-1] and not (
                signature.returns is Returns.SUCCESS and Trait.MAY_END in self._traits
            ):
                path.raise_odds(
                    Odds.BROKEN if self._call.is_discarded else self._outcomes.of_failure()
                )
                self._state.error = True
                self._state.sign = self._outcomes.sign_of_failure()
        succeeding = results[:-1] if signature.returns is Returns.ANSWER else results[:1]
        succeeds = result is None or result in succeeding
        if self._roles.count(Role.OUT_NEW) > 1:  # an exception's parts: none, or at least the first
            succeeds = not path.choose(2)
        parsed = len(self._arguments)
        if Role.PARSE_FORMAT in self._roles:
            parsed = len(signature.roles)
            self._parse(self._arguments[self._roles.index(Role.PARSE_FORMAT)], parsed, succeeds)
        for index in range(parsed):
            self._apply(index, succeeds)
        self._note_error()
        return self._result() if result is None else result

    def _apply(self, index: int, succeeds: bool) -> None:
        path, call = self._path, self._call
        role, argument, value = self._roles[index], self._arguments[index], self._values[index]
        if role in _ON_PLACES:
            if argument.op is not Op.CONSTANT:
                self._apply_to_place(role, argument, succeeds)
        elif role is Role.RELEASES:
            path.release(value, call)
        elif role in (Role.ESCAPES, Role.FREES):
            path.escape(value)
            disturb(path, argument, call)
        elif role is Role.STEALS or (role is Role.STEALS_ON_SUCCESS and succeeds):
            path.use(value, call)
            path.steal(value, call)
        else:
            path.use(value, call)
            if role is Role.RETAINS:
                path.retain(value, call)
            elif self._may_keep(index):
                path.hold(value)
            disturb(path, argument, call)

    def _peek(self, pointer: Term) -> Value:
        place = self._path.pointee(pointer)[0]
        return self._state.places.get(place) if place else None

    def _may_keep(self, index: int) -> bool:
        returns = self._signature.returns
        return returns is Returns.NEW or (index > 0 and returns is not Returns.POINTER)

    def _apply_to_place(self, role: Role, argument: Term, succeeds: bool) -> None:
        path, call = self._path, self._call
        if role in (Role.CLEARS, Role.REPLACES):
            place, target = path.place(argument), argument
        else:
            place, target = path.pointee(argument)
        if role is Role.UPDATES and Trait.SHARED in self._traits:
            old = self._state.cell(path.read(place, target))
            if old.source is Source.PARAMETER and not old.owned:
                # It seldom replaces the object, and then only in this copy of the caller's pointer.
                disturb(path, argument, call)
                return
        if role in (Role.CLEARS, Role.REPLACES, Role.UPDATES, Role.RELEASES_BUFFER):
            path.release(path.read(place, target), call)
        new: Value = 0
        if role is Role.REPLACES:
            new = self._values[-1]
        elif role is Role.RELEASES_BUFFER:
            if self._state.cell(self._peek(argument)).source is not Source.BUFFER:
                path.write(place, None, target, call)
            return
        elif role is not Role.CLEARS and succeeds:
            new = self._output(role, argument)
        elif role not in (Role.CLEARS, Role.UPDATES) and self._signature.returns in (
            Returns.STATUS,
            Returns.SUCCESS,
        ):
            return
        path.write(place, new, target, call)

    def _output(self, role: Role, argument: Term) -> Value:
        is_checked = self._signature.returns in _RESULTS and Trait.MAY_END not in self._traits
        is_checked |= argument is self._arguments[0] and self._roles.count(Role.OUT_NEW) > 1
        values = NOT_NULL if is_checked else POINTER
        origin = Term(Op.CALL, self._call.node, (argument,), self._call.name)
        origin = self._path.body.outputs.setdefault((self._call, argument), origin)
        if role is Role.FILLS_BUFFER:
            return self._state.add(origin, Cell(Source.BUFFER, NOT_NULL, 1, origin, origin))
        if role in (Role.OUT_NEW, Role.UPDATES):
            return self._state.add(origin, self._new(values, origin))
        source = Source.INTERIOR if role is Role.OUT_POINTER else Source.BORROWED
        values = NOT_NULL if role is Role.OUT_POINTER else POINTER
        return self._state.add(origin, Cell(source, values, origin=origin, parent=self._parent()))

    def _parse(self, format_: Term, start: int, succeeds: bool) -> None:
        path, rest = self._path, list(self._arguments[start:])
        units = list(parse_units(format_.name)) if format_.op is Op.STRING else []
        if sum(size for _, size, _ in units) != len(rest):
            units = [("?", 1, False)] * len(rest)
        for unit, size, is_optional in units if succeeds else ():
            given, rest = rest[:size], rest[size:]
            old = self._state.cell(self._peek(given[-1]))
            if unit == "O&":
                self._convert(given[0], given[1], is_optional)
            elif unit.endswith("*"):
                self._apply_to_place(Role.FILLS_BUFFER, given[0], True)
            elif unit in ("O", "O!", "S", "U", "Y") and not (is_optional and old.owned):
                self._apply_to_place(Role.OUT_BORROWED, given[-1], True)
                if not is_optional or not old.range.has(0):
                    self._state.narrow(self._peek(given[-1]), NOT_NULL)
            else:
                for pointer in given:
                    disturb(path, pointer, self._call)

    def _convert(self, converter: Term, target: Term, is_optional: bool) -> None:
        function = converter.parts[0] if converter.op is Op.ADDRESS else converter
        parts = (Term(Op.OTHER, target.node), target)
        call = Term(Op.CALL, self._call.node, parts, function.name)
        call = self._path.body.outputs.setdefault((self._call, target), call)
        if not (is_optional and self._path.choose(2)):
            if not self._state.narrow(self._invoke(self._path, call), TRUE):
                raise Infeasible

    def _note_error(self) -> None:
        state, returns = self._state, self._signature.returns
        may_restore = self._signature.roles[:1] == (Role.STEALS,)
        if Trait.RAISES in self._traits:
            state.error = True
            self._path.raise_odds(self._outcomes.of_raising())
            is_blaming = bool(self._arguments) and not is_past_named_cases(self._call.node)
            exception = self._arguments[0].name if is_blaming else ""
            state.sign = sign_of_raising(exception, self._path.body.around.facts)
        elif Trait.CLEARS_ERROR in self._traits:
            state.error = False
            if not self._signature.is_counting:  # it discards an exception, so there was one
                state.sign = Sign.RAISED
        elif returns is not Returns.ERROR_STATE and (state.error is False or may_restore):
            state.error = None

    def _new(self, values: Range, origin: Term) -> Cell:
        failure = self._outcomes.failure(0) if values.has(0) else None
        sets_error = values.has(0) and Trait.MAY_END not in self._traits
        return Cell(
            Source.NEW,
            values,
            1,
            origin,
            origin,
            None,
            self._outcomes.life(),
            None,
            failure,
            sets_error,
            family=self._outcomes.family(),
        )

    def _parent(self) -> Symbol | None:
        owner = self._state.cell(self._first)
        is_ours = isinstance(self._first, tuple) and owner.source in (Source.NEW, Source.PARAMETER)
        return self._first if isinstance(self._first, tuple) and is_ours else None

    def _result(self) -> Value:
        returns, call = self._signature.returns, self._call
        if returns is Returns.ARGUMENT:
            return self._first
        if returns is Returns.TYPE:
            return self._path.type_of(self._first, call)
        if returns is Returns.NULL:
            return 0
        if returns is Returns.ERROR_STATE:
            return self._error_state()
        if (answer := self._outcomes.type_test()) is not None:
            return answer
        cell = None
        if self._outcomes.checks_fixture():
            cell = Cell(range=Range(0, 1), failure=(0, Odds.BROKEN))
        elif returns is Returns.NEW:
            cell = self._new(POINTER, call)
        elif returns in (Returns.BORROWED, Returns.ITEM):
            is_taken = (
                bool(self._arguments) and self._arguments[0].spelling in self._path.body.overwritten
            )
            source = Source.UNKNOWN if is_taken else Source.BORROWED
            parent = self._parent() if returns is Returns.ITEM and not is_taken else None
            cell = Cell(
                source, POINTER, origin=call, parent=parent, failure=self._outcomes.failure(0)
            )
        elif returns is Returns.POINTER:
            cell = Cell(
                Source.INTERIOR,
                POINTER,
                origin=call,
                parent=self._parent(),
                failure=self._outcomes.failure(0),
            )
        elif returns is Returns.MEMORY:
            cell = Cell(range=POINTER, failure=self._outcomes.failure(0))
        elif results := _RESULTS.get(returns):
            cell = Cell(
                range=Range(min(results), max(results)),
                failure=self._outcomes.failure(results[-1]),
            )
        if sign := self._outcomes.sign_of_failure():
            cell = (cell or BLANK)._replace(on_failure=sign)
        return self._state.add(call, cell) if cell else None

    def _error_state(self) -> int:
        """With an exception set, an untested result is null; with none, it is not."""
        state = self._state
        state.error = bool(self._path.choose(2)) if state.error is None else state.error
        for symbol, cell in list(state.cells.items()):
            is_untested = cell.source is Source.NEW and cell.range.has(0)
            if is_untested and (state.error or cell.sets_error):
                state.narrow(symbol, NULL if state.error else NOT_NULL)
        if state.error and not state.sign:
            state.sign = Sign.PENDING
        return int(state.error)
