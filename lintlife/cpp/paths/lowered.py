"""A function's flow graph, with a term for each step."""

from functools import cached_property

from lintlife.cpp.paths.terms import Lowering, Op, Term
from lintlife.cpp.syntax.constructs import Function
from lintlife.cpp.syntax.graphs import graph_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow import graph as flow
from lintlife.flow.graph import Kind

Step = flow.Node[Node]
CHANGING = (Op.ASSIGN, Op.DECLARE, Op.CHANGE, Op.ADDRESS)
PLACES = (Op.LOCAL, Op.GLOBAL, Op.MEMBER, Op.ELEMENT)


class Lowered:
    def __init__(self, function: Function, never_returns: tuple[str, ...]) -> None:
        self.function = function
        self.graph = graph_of(function, never_returns)
        self.lowering = lowering = Lowering(function)
        self.parameters = tuple(map(lowering.of_variable, function.parameters))
        self.terms: dict[Step, Term] = {
            step: lowering.lower(step.syntax, function)
            for step in self.graph.reachable()
            if step.kind in (Kind.STEP, Kind.TEST)
        }
        for step, term in self.terms.items():
            if step.syntax and (result := lowering.arms.get(step.syntax)):
                self.terms[step] = Term(Op.ASSIGN, term.node, (result, term))
        self.all_terms = [inner for term in self.terms.values() for inner in term.walk()]
        self.calls = [term for term in self.all_terms if term.op in (Op.CALL, Op.METHOD)]

    @cached_property
    def hidden(self) -> set[str]:
        """The variables that can change out of sight."""
        passed = {part for call in self.calls for part in call.parts}
        names = {
            term.parts[0].name
            for term in self.all_terms
            if term.op is Op.ADDRESS and term not in passed and term.parts[0].op is Op.LOCAL
        }
        variables = {term.name: term.variable for term in self.all_terms if term.op is Op.LOCAL}
        return names | {n for n, v in variables.items() if v and self.lowering.is_hidden(v)}

    @cached_property
    def assigned(self) -> dict[str, list[Term]]:
        """What each variable is given."""
        found: dict[str, list[Term]] = {}
        for term in self.all_terms:
            if term.op in CHANGING and term.parts[0].op is Op.LOCAL:
                is_plain = term.op in (Op.ASSIGN, Op.DECLARE)
                found.setdefault(term.parts[0].name, []).extend(
                    term.parts[1:] if is_plain else [term]
                )
        return found

    def changed_by(self, step: Term) -> set[str]:
        """The variables and fields, by name."""
        changed = {term.parts[0].name for term in step.walk() if term.op in CHANGING}
        calls = (term for term in step.walk() if term.op in (Op.CALL, Op.METHOD))
        return changed.union(*map(self._changed_by_call, calls))

    def _changed_by_call(self, call: Term) -> set[str]:
        """A macro can change its arguments, and so can a function that takes references."""
        return {part.name for part in call.parts if part.op is Op.LOCAL}

    def type_shown_by(self, test: Term) -> str:
        """One of several types that exclude each other, if the test asks for it."""
        return ""
