"""Members of a plain C++ class that its destructor releases, and that a method overwrites."""

from collections.abc import Iterable, Iterator

from lintlife.core.evidence import Harm, Step
from lintlife.core.rule import Hazard
from lintlife.cpp.domains.handles import releases_of
from lintlife.cpp.domains.references.diagnostics.trails import branches_in
from lintlife.cpp.domains.references.execution.body import Body
from lintlife.cpp.domains.references.interprocedural.program import Definition
from lintlife.cpp.domains.references.model import References
from lintlife.cpp.paths.branches import if_around, plain
from lintlife.cpp.paths.lowered import Step as FlowStep
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.paths.values import named_variable
from lintlife.cpp.syntax.constructs import Function, Record, function_around
from lintlife.cpp.syntax.expressions import arguments_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind, Way
from lintlife.flow.solver import every_way, solve


def overwritten_members(references: References) -> Iterator[Hazard]:
    helpers = references.helpers
    for defined in references.functions:
        function = defined.function
        if defined.unit is not references.unit or function.error or not _is_method(function):
            continue
        body = helpers.analysis(defined).body
        stores = [
            (step, term)
            for step, whole in body.terms.items()
            for term in whole.walk()
            if term.op is Op.ASSIGN and _own(term.parts[0]) and term.parts[1].op is not Op.CONSTANT
        ]
        if stores and (found := helpers.program.class_of(defined)):
            owner = _Class(references, defined, found)
            yield from filter(None, (owner.hazard(body, *store) for store in stores))


def _is_method(function: Function) -> bool:
    """Other than a constructor or the destructor."""
    return bool(function.owner) and function.identifier.removeprefix("~") != function.owner


def _is_this(term: Term) -> bool:
    return term.node.kind == "this"


def _own(term: Term) -> str:
    """The name, if it can be a member of the method's own object."""
    is_implicit = term.op is Op.GLOBAL and term.variable is None and not _is_this(term)
    is_explicit = term.op in (Op.MEMBER, Op.METHOD) and _is_this(term.parts[0])
    return term.name if is_implicit or is_explicit else ""


def _is_unasked(name: str, steps: Iterable[Term]) -> Harm:
    """A comparison with a constant, in an assertion or for a flag, may rule the path out."""
    for test in (term for step in steps for term in step.walk() if term.op is Op.COMPARE):
        if name in map(_own, test.parts) and all(part.op is not Op.LOCAL for part in test.parts):
            if not if_around(test.node) or plain(test, True)[0] is test:
                step = Step(test.node, "compared here")
                return Harm.unseen("a comparison may show that the member is empty", step)
    return Harm.shown()


class _Class:
    def __init__(self, references: References, near: Definition, record: Record) -> None:
        helpers = references.helpers
        self._record = record
        self._members = {m.identifier: m for m in record.members if not m.is_static}
        self._program = program = helpers.program.declarations(near.unit)
        self._methods = program.calls.defined(program.calls.all_methods(record))

    def hazard(self, body: Body, step: FlowStep, store: Term) -> Hazard | None:
        name = _own(store.parts[0])
        member = self._members.get(name)
        if not (member and member.pointers == 1 and (release := self._release_of(name))):
            return None
        if any(_own(term) == name for term in store.parts[1].walk()):
            return None

        def transfer(at: FlowStep, state: bool) -> Iterator[tuple[Way, bool]]:
            """Only paths on which the member may still hold what it did at the start."""
            term = body.terms.get(at)
            if term and at.kind is Kind.TEST and _own(plain(term, True)[0]) == name:
                yield Way.TRUE if plain(term, True)[1] else Way.FALSE, state
            elif term is None or not self._may_empty(body, term, name):
                yield from every_way(at, state)

        solution = solve(body.graph, True, transfer)
        if not solution.states_at(step):
            return None
        moves = solution.path_to(step, True)
        tests = [body.terms[move.node] for move in moves if move.node.kind is Kind.TEST]
        steps = filter(None, (body.terms.get(move.node) for move in moves))
        return Hazard(
            f"`{name}` is overwritten without releasing what it held",
            at=store.node,
            label="the member may already own a reference",
            trail=(Step(release, "the destructor releases it"), *branches_in(moves)),
            harm=self._harm(body.function, name, release, tests) & _is_unasked(name, steps),
            help="use `Py_XSETREF`, which releases the old value after storing the new one",
        )

    def _release_of(self, name: str) -> Node | None:
        for call, _ in releases_of(self._program, self._record):
            subjects = (named_variable(self._program, given) for given in arguments_of(call)[:1])
            if self._members[name] in subjects:
                return call
        return None

    def _may_empty(self, body: Body, step: Term, name: str) -> bool:
        """Whether it does more than compare the member, or runs code of the class that may."""
        terms = list(step.walk())
        compared = {part for term in terms if term.op is Op.COMPARE for part in term.parts}
        accessed = {term.parts[0] for term in terms if term.op is Op.MEMBER and term.name != "*"}
        for term in (term for term in terms if term not in compared or term.op is Op.CALL):
            if _own(term) == name or (_is_this(term) and term not in accessed):
                return True
            if term.op is Op.CALL and not body.signatures[term] and self._may_run(term.name):
                return True
        return False

    def _may_run(self, name: str) -> bool:
        """Whether a call without a receiver can reach the object: a method, or a macro."""
        declared = (word.text for word in self._record.find("field_identifier"))
        return name.isupper() or name in declared

    def _harm(self, method: Function, name: str, release: Node, tests: list[Term]) -> Harm:
        others = self._members.keys() - {name}
        for test in tests:
            if any(_own(term) in others or (_own(term) and term.parts) for term in test.walk()):
                return Harm.unseen(
                    "the object's state may show that the member is empty",
                    Step(test.node, "tested here"),
                )
        releaser = function_around(release)
        words = releaser.find("identifier", "field_identifier") if releaser else ()
        if flag := next((w for w in words if w.text in others and if_around(w)), None):
            if not self._members[flag.text].pointers:
                return Harm.unseen(
                    "a condition may say whether the member is owned", Step(flag, "tested here")
                )
        callers = [
            function
            for function in self._methods
            if any(call.identifier == method.identifier for call in function.calls)
        ]
        if callers and all(self._starts_empty(caller, name) for caller in callers):
            return Harm.unseen("the class calls the method only when the member may be empty")
        return Harm.shown()

    def _starts_empty(self, caller: Function, name: str) -> bool:
        """Whether it is a constructor, or deals with the member itself or through another."""
        users = {f.identifier for f in self._methods if name in f.words}
        helpers = [call for call in caller.calls if call.identifier in users]
        return not _is_method(caller) or name in caller.words or len(helpers) > 1
