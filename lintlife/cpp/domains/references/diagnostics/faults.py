"""A fault as evidence: the path that leads to it, and whether it does harm."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lintlife.core.evidence import Basis, Harm, Step, Trail
from lintlife.core.finding import Proof
from lintlife.core.signatures import Role
from lintlife.cpp.domains.references.diagnostics.missing_headers import blind_comparison
from lintlife.cpp.domains.references.diagnostics.ownership_tests import ownership_test
from lintlife.cpp.domains.references.diagnostics.trails import EXITS, branches_in
from lintlife.cpp.domains.references.diagnostics.unread import steering_unread
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.execution.refcounts import Event, Fault
from lintlife.cpp.domains.references.execution.state import Life, Odds, Source, State
from lintlife.cpp.domains.references.execution.witnesses import Occasion, Witness, reports_failure
from lintlife.cpp.paths.branches import ends_block
from lintlife.cpp.paths.terms import Op, Term, type_name
from lintlife.cpp.syntax.configurations import harm_under
from lintlife.cpp.syntax.nodes import Node, Stretch
from lintlife.cpp.syntax.preprocessor import Inactive
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import Move

_NEEDS = {
    Odds.SELDOM: "it needs a call to fail that seldom does",
    Odds.NO_MEMORY: "it happens only when an allocation fails",
    Odds.BROKEN: "it needs a failure, an exception or a value that is not seen to occur",
}


@dataclass
class Found:
    witness: Witness
    body: Body
    runs_once: bool
    branch: Inactive | None  # the #if branch that had to be switched on
    is_habit: bool = False  # nearly every call of the same helper has this fault

    @property
    def event(self) -> Event:
        return self.witness.event

    def proof(
        self, *, is_certain: bool = True, up_to: Occasion = Occasion.BAD_OBJECT
    ) -> Proof | None:
        """`is_certain`: the rule sees that the fault does harm whenever its path is taken."""
        is_ordinary = self.witness.occasion <= up_to and not self.event.odds
        return Proof.BROKEN_CONTRACT if is_certain and is_ordinary else None

    @property
    def is_borrowed(self) -> bool:
        """Whether the function never had a reference of its own to spend."""
        cell = self.event.cell
        is_spent = self.event.fault is Fault.RELEASED and cell.given is not None
        is_argument = cell.source is Source.PARAMETER and self.event.fault is Fault.RETURNED
        return is_argument or (cell.source in (Source.BORROWED, Source.FIELD) and not is_spent)

    @property
    def ends_in_success(self) -> bool:
        """Whether the fault is at a return that does not report failure."""
        last = self.witness.moves[-1]
        return last.node.kind is Kind.RETURN and not reports_failure(self.body, last.state)

    @property
    def is_on_error_exit(self) -> bool:
        """Whether it is a leak that shows only as the function fails."""
        is_at_exit = self.witness.moves[-1].node.kind in (Kind.RETURN, Kind.UNWIND)
        return self.event.fault is Fault.LOST and is_at_exit and not self.ends_in_success

    @property
    def helper(self) -> Term | None:
        """The call of a project's function on whose inferred ownership the fault rests."""
        cell = self.event.cell
        suspects = [cell.origin]
        suspects += [] if self.event.fault is Fault.LOST else [cell.given, self.event.at]
        calls = (term for term in suspects if term and term in self.body.signatures)
        return next((call for call in calls if not self.body.signatures[call]), None)

    def may_be_paid(self) -> bool:
        """Whether the path increments the same field or item, as another value."""
        calls = [t for t in self._terms_of(self.witness.moves) if t.op is Op.CALL and t.parts]
        retained = [
            call.parts[0]
            for call in calls
            if (signature := self.body.signatures[call]) and Role.RETAINS in signature.roles
        ]
        cell = self.event.cell
        if cell.source is Source.FIELD and cell.origin is None:
            return any(subject.name == self.event.name for subject in retained)
        origin = cell.origin
        return origin is not None and any(
            subject.op is Op.CALL and subject is not origin and subject.spelling == origin.spelling
            for subject in retained
        )

    def may_have_left(self, start: Term | None) -> bool:
        """Whether an arm on the path from there ends in an unread call, which may not come back."""
        body = self.body
        return any(
            (step.op is Op.GLOBAL or (step.op is Op.CALL and not body.signatures[step]))
            and ends_block(step)
            and not body.around.summary(step)
            for step in self._steps_of(self.since(start)[1:-1])
        )

    def is_within_macro(self, source: Term) -> bool:
        """Whether a macro makes the value, and gives it to no variable of its user's."""
        variables = filter(None, (term.variable for term in self.body.all_terms))
        is_own = not self.name or any(v.identifier == self.name and v.macro for v in variables)
        return bool(source.node.macro) and is_own

    def leak_cause(self, source: Term) -> Hashable:
        """The same for each use of a macro at fault, and for one variable lost at one place."""
        if self.is_within_macro(source):
            return source.node.macro, source.name, self.name
        return (self.name, self.loss().site.locate()) if self.name else None

    def first_read(self) -> Term | None:
        """Of the field or global that the value came from."""
        for move in reversed(self.witness.moves):
            for term in self.body.terms[move.node].walk() if move.node in self.body.terms else ():
                if term.op in (Op.GLOBAL, Op.MEMBER, Op.ELEMENT) and term.name == self.event.name:
                    return term
        return None

    def since(self, term: Term | None) -> list[Move[Node, State]]:
        """The moves from the last one before the fault that evaluates a term."""
        moves = self.witness.moves
        steps = [self.body.terms.get(move.node) for move in moves]
        holding = [n for n, step in enumerate(steps) if step and term and _evaluates(step, term)]
        earlier = [n for n in holding if n < len(moves) - 1]
        if self.event.fault is Fault.LOST:  # a later round of a loop makes another value
            earlier = [n for n in earlier if not _owns(moves[n].state, term)] or earlier
        is_instant = (
            term is not self.event.at and len(moves) - 1 in holding and not self._is_overwritten
        )
        return moves[-1:] if is_instant else moves[earlier[-1] if earlier else 0 :]

    def terms_since(self, term: Term | None) -> Iterator[Term]:
        """All that those moves evaluate, operands too."""
        return self._terms_of(self.since(term))

    def _steps_of(self, moves: Iterable[Move[Node, State]]) -> Iterator[Term]:
        return filter(None, (self.body.terms.get(move.node) for move in moves))

    def _terms_of(self, moves: Iterable[Move[Node, State]]) -> Iterator[Term]:
        return (term for step in self._steps_of(moves) for term in step.walk())

    @property
    def _is_overwritten(self) -> bool:
        at = self.event.at
        return bool(at and self.name and any(_assigns(term, self.name) for term in at.walk()))

    def path(self, start: Term | None, stop: Term | None = None) -> Trail:
        """The branches taken between two terms."""
        moves = self.since(start)[:-1]
        moves = moves[: max(len(moves) + 1 - len(self.since(stop)), 0)] if stop else moves
        return branches_in(moves)

    @cached_property
    def name(self) -> str:
        """The variable that first took the value, if there is one."""
        cell = self.event.cell
        source = (
            cell.origin if cell.origin and cell.origin is cell.taken else cell.taken or cell.origin
        )
        if source is None:
            return ""
        for term in self.body.all_terms:
            if term.op in (Op.ASSIGN, Op.DECLARE) and term.parts[-1] is source:
                return "" if term.parts[0].name.startswith("?") else str(term.parts[0].node)
            signature = self.body.signatures.get(term)
            if signature and Role.REPLACES in signature.roles and source in term.parts[1:]:
                return str(term.parts[0].node)
        first = source.parts[0] if source.parts else source
        if source in self.body.outputs.values():
            return str((first.parts[0] if first.op is Op.ADDRESS else first).node)
        return str(first.node) if source.op is Op.LOCAL or source is not cell.origin else ""

    @property
    def type_name(self) -> str:
        """Of that variable."""
        named = (t for t in self.body.all_terms if t.op is Op.LOCAL and t.name == self.name)
        return next((type_name(term.variable) for term in named if term.variable), "")

    @property
    def is_dtype(self) -> bool:
        return self.type_name == "PyArray_Descr"

    def loss(self) -> Step:
        """Where the last name of an owned value goes."""
        at = self.event.at
        subject = f"`{self.name}`" if self.name else "it"
        if at is not None and self._is_overwritten:
            if at.op is Op.DECLARE or _evaluates(at, self.event.cell.taken or at):
                return Step(at.node, f"the loop's next round overwrites {subject}")
            return Step(at.node, f"overwrites {subject}")
        if at is not None and at.node.kind not in EXITS:
            return Step(at.node, "nothing refers to it after this")
        for move in reversed(self.witness.moves):
            if (syntax := move.node.syntax) and move.node.kind in (Kind.STEP, Kind.TEST):
                if verb := EXITS.get(syntax.kind):
                    return Step(syntax, f"{verb} without releasing {subject}")
                break
        block = self.body.function.body or self.body.function
        _, end = block.extent
        return Step(Stretch(block, end - 1, end), f"ends without releasing {subject}")

    def feasibility(self) -> Harm:
        if contradiction := self.witness.contradiction:
            return Harm.unseen(
                "the path needs a condition to change",
                Step(contradiction.test, "goes against an earlier step"),
            )
        if self.is_habit and self.helper:
            return Harm.unseen(
                f"nearly every caller treats {callee_of(self.helper)} so, which may be its contract"
            )
        if unread := steering_unread(self.body, self.witness.moves):
            return Harm.unseen(
                "the path turns on code that does not parse", Step(unread, "may rule the path out")
            )
        function = self.body.function
        if self.branch is None:
            offsets = [m.node.syntax.extent[0] for m in self.witness.moves if m.node.syntax]
            if blind := blind_comparison(function.prepared, offsets):
                site = Stretch(function, blind.start, blind.stop)
                return Harm.shown(Step(site, "in a build that lacks this macro", Basis.GUESSED))
            return Harm.shown()
        return harm_under(self.branch, function)

    def leak_harm(self) -> Harm:
        if self.runs_once:
            return Harm.unseen("it is in a module's set-up, which runs once")
        if self.event.odds:
            return Harm.unseen(_NEEDS[self.event.odds])
        if guard := self._once_guard():
            return Harm.unseen("it happens only on first use", Step(guard, "holds only once"))
        moves = self.since(self.event.cell.taken)
        if test := ownership_test(self.body, moves, self.name):
            return Harm.unseen(
                "the condition may say whether it is owned", Step(test, "skips the release")
            )
        return self.feasibility()

    def crash_harm(self) -> Harm:
        odds = self.event.odds
        is_lasting = self.event.cell.life >= Life.LASTING
        if odds >= Odds.NO_MEMORY or (odds and (self.runs_once or is_lasting or self.is_dtype)):
            return Harm.unseen(_NEEDS[odds])
        if self.runs_once and (is_lasting or self.event.fault is Fault.STOLEN):
            return Harm.unseen(
                "it is in a module's set-up, and the object lives as long as the module"
            )
        return self.feasibility()

    def _once_guard(self) -> Node | None:
        """A test that a global is still unset, in a function that sets it."""
        for move in self.witness.moves:
            test = self.body.terms.get(move.node)
            if test is None or move.node.kind is not Kind.TEST:
                continue
            is_compared = test.op is Op.COMPARE and test.parts[1].op is Op.CONSTANT
            subject = test.parts[0] if is_compared else test
            is_unset = (move.way is Way.TRUE) == (is_compared and test.name == "==")
            if is_unset and subject.op is Op.GLOBAL and subject.name in self.body.writes:
                return test.node
        return None


def callee_of(term: Term) -> str:
    """For a message."""
    return f"`{term.name or term.node}`"


def _owns(state: State, source: Term | None) -> bool:
    return any(cell.owned > 0 and cell.taken is source for cell in state.cells.values())


def _evaluates(step: Term, term: Term) -> bool:
    return any(inner.node == term.node for inner in step.walk())


def _assigns(term: Term, name: str) -> bool:
    return term.op in (Op.ASSIGN, Op.DECLARE, Op.ADDRESS) and str(term.parts[0].node) == name
