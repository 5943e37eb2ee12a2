"""Analyses each function once, with the summaries of the helpers that it calls."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

from lintlife.core.names import words_in
from lintlife.core.signatures import Role, Signature, Trait
from lintlife.cpp.domains.references.declarations.fields import ANY_STRUCT
from lintlife.cpp.domains.references.declarations.wrappers import Wrapper, infer_wrapper
from lintlife.cpp.domains.references.execution.analysis import Analysis, analyse
from lintlife.cpp.domains.references.execution.body import Body, Constants, Contract
from lintlife.cpp.domains.references.execution.state import Odds, Sign, Source
from lintlife.cpp.domains.references.execution.summaries import (
    Effect,
    Given,
    Outcome,
    Summary,
    merged,
)
from lintlife.cpp.domains.references.interprocedural.contracts import Contracts, constants_in
from lintlife.cpp.domains.references.interprocedural.overloads import (
    agreed,
    all_return_objects,
)
from lintlife.cpp.domains.references.interprocedural.program import (
    Definition,
    Program,
    api_files_with,
)
from lintlife.cpp.paths.ranges import NULL, POINTER
from lintlife.cpp.paths.terms import Op, Term
from lintlife.cpp.paths.values import named_variable
from lintlife.cpp.syntax.constructs import Call
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types import program as types
from lintlife.project.questions import Project

_MAKING_WORDS = {"new", "create", "make", "alloc", "wrap"}
_CONVERTING_WORDS = {"to", "from"}
_PLAIN_TYPES = ("primitive_type", "sized_type_specifier")
_MOST_PLAIN = 10  # so few functions are followed anyway, for the values that they return
_LONGEST_SPECIALISED = 200  # steps of a helper that is analysed again for each constant argument
_BORROWS = Signature()


class Helpers:
    """In a circle of calls, a function sees its partners as they are when their own calls into the
    circle follow the usual convention. So no answer depends on where the analysis began."""

    def __init__(self, project: Project) -> None:
        self.program = Program(project)
        self.contracts = Contracts(self.program)

    def analysis(
        self, defined: Definition, *, is_shallow: bool = False, constants: Constants = frozenset()
    ) -> Analysis:
        def compute() -> Analysis:
            around = _Around(self, defined, is_shallow)
            contract = replace(self.contracts.of(defined), constants=constants)
            analysis = analyse(Body(defined.function, around, contract))
            if _is_inconsistent(analysis) and self.contracts.is_result_released(defined):
                contract = replace(contract, returns_new=True, is_guessed=True)
                return analyse(Body(defined.function, around, contract))
            if analysis.body.returns_lazy_field and self.contracts.is_result_borrowed(defined):
                return analyse(Body(defined.function, around, replace(contract, lends_field=True)))
            return analysis

        return self.program.remembered(("analysis", defined, is_shallow, constants), compute)

    def analysis_as_called(self, defined: Definition) -> Analysis:
        """Without the branches that the constant arguments of all its callers rule out."""
        analysis = self.analysis(defined)
        switches = analysis.body.switches if analysis.witnesses else []
        constants = self.contracts.constant_arguments(defined, switches) if switches else None
        return self.analysis(defined, constants=constants) if constants else analysis

    def presuming(self, defined: Definition, calls: Mapping[Node, Signature]) -> Analysis:
        """As if these calls had these signatures. No summary rests on it."""
        around = _Around(self, defined, False, calls)
        return analyse(Body(defined.function, around, self.contracts.of(defined)))

    def summary(
        self, defined: Definition, *, is_shallow: bool, constants: Constants = frozenset()
    ) -> Summary | None:
        def compute() -> Summary | None:
            if defined.function.error:
                return None
            analysis = self.analysis(defined, is_shallow=is_shallow, constants=constants)
            outcomes = None if analysis.outcomes is None else merged(_weighed(analysis))
            if outcomes is None:
                return None
            body = analysis.body
            raises = any(s and Trait.RAISES in s.traits for s in body.signatures.values())
            sign = next((s for s in (Sign.REFUSED, Sign.FAILED) if s in analysis.signs), None)
            return Summary(outcomes, body.all_writes, body.parameters, raises, sign)

        return self.program.remembered(("summary", defined, is_shallow, constants), compute)

    def of_overloads(self, caller: Definition, call: Call) -> Summary | None:
        def outcomes(defined: Definition) -> list[Outcome]:
            """Without its own helpers, which may lead back to the set."""
            body = Body(defined.function, _Alone(self, defined, True), Contract())
            return analyse(body).outcomes or []

        def compute() -> Summary | None:
            found = self.program.definitions(caller, call.identifier, call, len(call.arguments))
            if not all_return_objects(found):
                return None
            each = (self.program.remembered(("alone", d), partial(outcomes, d)) for d in found)
            return agreed(chain.from_iterable(each), len(call.arguments))

        return self.program.remembered(("overloads", caller.unit, call), compute)

    def callee(self, caller: Definition, call: Term) -> Definition | None:
        """None if there is none, or several that the call could mean."""
        return self._callee(caller, call.name, call.node, len(call.parts))

    def _callee(self, caller: Definition, name: str, at: Node, arity: int) -> Definition | None:
        is_declared = not name.isidentifier() or caller.unit.library.is_named(name)
        found = [] if is_declared else self.program.definitions(caller, name, at, arity)
        return found[0] if len(found) == 1 else None

    def callees(self, defined: Definition) -> list[Definition]:
        def compute() -> list[Definition]:
            calls = [call for call in defined.function.calls if call.receiver is None]
            named = [(call.identifier, call, len(call.arguments)) for call in calls]
            named += [(name, call, 2) for call in calls for name in _converters(defined, call)]
            found = (self._callee(defined, *each) for each in named)
            return list(dict.fromkeys(filter(None, found)))

        return self.program.remembered(("callees", defined), compute)

    def reached_from(self, start: Definition) -> set[Definition]:
        def compute() -> set[Definition]:
            seen, waiting = {start}, [start]
            while waiting:
                found = [callee for callee in self.callees(waiting.pop()) if callee not in seen]
                seen.update(found)
                waiting += found
            return seen

        return self.program.remembered(("reached", start), compute)

    def is_plain_library(self, defined: Definition) -> bool:
        """It takes and gives only numbers and text, and leads to much code that knows no Python."""

        def compute() -> bool:
            function = defined.function
            types = (function.result, *(parameter.type for parameter in function.parameters))
            if not all(t and t.kind in _PLAIN_TYPES and t.text != "void" for t in types):
                return False
            reached = self.reached_from(defined)
            return len(reached) > _MOST_PLAIN and not any("Py" in d.function.text for d in reached)

        return self.program.remembered(("plain", defined), compute)

    def wrapper(self, near: Definition, written: Node) -> Wrapper | None:
        def compute() -> Wrapper | None:
            if not (name.isidentifier() and api_files_with(self.program.project, name)):
                return None
            declarations = self.program.declarations(near.unit)
            record = declarations.types.read(written).record
            return (
                infer_wrapper(declarations, record, near.unit.library.signature) if record else None
            )

        name = written.last_name.text
        key = ("wrapper", near.unit, written.text, written.namespace)
        return self.program.remembered(key, compute)


class _Around:
    """The surroundings of one function."""

    def __init__(
        self,
        helpers: Helpers,
        defined: Definition,
        is_shallow: bool,
        presumed: Mapping[Node, Signature] | None = None,
    ) -> None:
        self._presumed = presumed or {}
        self._helpers = helpers
        self._defined = defined
        self._is_shallow = is_shallow
        self._library = defined.unit.library
        self._summaries: dict[Term, Summary | None] = {}
        self._wrappers: dict[Node, Wrapper | None] = {}
        self.facts = defined.unit.facts
        self.is_c = defined.unit.is_c

    @cached_property
    def _declarations(self) -> types.Program:
        return self._helpers.program.declarations(self._defined.unit)

    def signature(self, call: Term) -> Signature | None:
        if call.node in self._presumed:
            return self._presumed[call.node]
        if not self.is_c and isinstance(call.node, Call) and self._is_python(call.node.callee):
            return _BORROWS
        if call.op is Op.METHOD:
            return self._library.signature(f".{call.name}")
        found = self._library.signature(call.name) if call.name.isidentifier() else None
        if found and not self.is_c and call.name == "make_tuple":
            callee = call.node.field("function")
            if not (callee and callee.scopes) or "std" in callee.scopes:
                return None  # the standard one keeps a plain pointer
        is_own = found and self._helpers.callee(self._defined, call)
        return None if is_own else found

    def _is_python(self, callee: Node) -> bool:
        """Whether it is a binding library's handle, or an attribute of an object."""
        if not self._library.has_handles:
            return False
        if isinstance(callee, Call):
            return callee.receiver is not None and callee.identifier in self.facts.handle_accessors
        variable = named_variable(self._declarations, callee)
        type_ = variable.type if variable and not variable.pointers else None
        if type_ is None or next(type_.find("template_argument_list"), None):
            return False  # such as `std::function<...>`
        return self._library.wrapper(type_.last_name.text) is not None

    def summary(self, call: Term) -> Summary | None:
        if call not in self._summaries:
            self._summaries[call] = self._summary(call) if call.op is Op.CALL else None
        return self._summaries[call]

    def _summary(self, call: Term) -> Summary | None:
        if self._helpers.is_plain_library(self._defined):
            return None  # nothing in it can hold an object
        callee = self._helpers.callee(self._defined, call)
        if not self.is_c and isinstance(node := call.node, Call) and node.identifier == call.name:
            is_open = not (callee or self._library.is_named(call.name))
            if is_open and (shared := self._helpers.of_overloads(self._defined, node)):
                return shared
        if callee is None or callee not in self._helpers.callees(self._defined):
            return None
        is_circular = self._defined in self._helpers.reached_from(callee)
        if self._is_shallow and is_circular:
            return _conventional(callee)
        constants = frozenset() if is_circular else self._constants(call, callee)
        return self._helpers.summary(callee, is_shallow=is_circular, constants=constants)

    def _constants(self, call: Term, callee: Definition) -> Constants:
        if not isinstance(call.node, Call) or callee.function.error:
            return frozenset()
        if call.node.identifier != call.name:
            return frozenset()  # a converter, which the parser of arguments calls
        body = self._helpers.analysis(callee).body
        is_short = len(body.terms) <= _LONGEST_SPECIALISED
        return constants_in(call.node, body.switches if is_short else [])

    def wrapper(self, type_: Node | None) -> Wrapper | None:
        if type_ is None or type_.kind in ("primitive_type", "placeholder_type_specifier"):
            return None
        if type_ not in self._wrappers:
            name = type_.last_name.text
            is_standard = type_.scopes[:1] == ["std"]
            found = self._library.wrapper(name) or self._helpers.wrapper(self._defined, type_)
            self._wrappers[type_] = None if is_standard else found
        return self._wrappers[type_]

    def is_owning(self, name: str, struct: str = ANY_STRUCT) -> bool:
        return self._defined.unit.is_owning(name, struct)


class _Alone(_Around):
    def summary(self, call: Term) -> Summary | None:
        return None


def _weighed(analysis: Analysis) -> list[Outcome]:
    """A helper that is named for making an object from C data is taken to fail only for memory."""
    function, outcomes = analysis.body.function, analysis.outcomes or []
    words = words_in(function.identifier)
    converts = bool(words & _CONVERTING_WORDS) and not any(
        "Py" in parameter.declaration.text for parameter in function.parameters
    )
    is_maker = converts or (bool(words & _MAKING_WORDS) and not words & _CONVERTING_WORDS)
    if not is_maker or all(outcome.result.source is not Source.NEW for outcome in outcomes):
        return outcomes
    failure = (0, Odds.NO_MEMORY)
    return [
        outcome._replace(odds=max(outcome.odds, Odds.NO_MEMORY))
        if outcome.result.range == NULL
        else outcome._replace(result=outcome.result._replace(failure=failure))
        for outcome in outcomes
    ]


def _is_inconsistent(analysis: Analysis) -> bool:
    """Whether it returns a new reference on some paths, and a borrowed one on others."""
    outcomes = [outcome for outcome in analysis.outcomes or () if outcome.result.range != NULL]
    if analysis.body.contract.returns_new or any(e.output for o in outcomes for e in o.effects):
        return False
    sources = {
        Source.NEW
        if result.source is Source.PARAMETER and effects[result.argument or 0].change
        else result.source
        for result, effects, _ in outcomes
    }
    return Source.NEW in sources and not sources.isdisjoint((Source.BORROWED, Source.PARAMETER))


def _converters(caller: Definition, call: Call) -> list[str]:
    """The functions that a call which parses arguments may be given."""
    signature = caller.unit.library.signature(call.identifier)
    if signature is None or Role.PARSE_FORMAT not in signature.roles:
        return []
    given = [argument.bare for argument in call.arguments[len(signature.roles) :]]
    has_converter = any("O&" in (argument.string or "") for argument in call.arguments)
    return [(node.field("argument") or node).text for node in given] if has_converter else []


def _conventional(callee: Definition) -> Summary:
    """Borrows its arguments, and returns a new reference if it returns an object."""
    function = callee.function
    is_object = (
        function.result_pointers == 1 and function.result and "PyObject" in function.result.text
    )
    effects = tuple(
        Effect(is_held=True, output=Given() if p.pointers > 1 else None)
        for p in function.parameters
    )
    result = Given(Source.NEW, POINTER) if is_object else Given()
    return Summary((Outcome(result, effects, Odds.ORDINARY),))
