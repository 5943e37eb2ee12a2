"""A function made ready for analysis: its lowered steps, and what can be said of them all."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from lintlife.core.facts import Facts
from lintlife.core.signatures import Returns, Role, Signature
from lintlife.cpp.domains.references.declarations.families import family_served_by
from lintlife.cpp.domains.references.declarations.fields import ANY_STRUCT
from lintlife.cpp.domains.references.declarations.slots import SLOT_PREFIXES
from lintlife.cpp.domains.references.declarations.wrappers import Wrapper
from lintlife.cpp.domains.references.execution.state import Source
from lintlife.cpp.domains.references.execution.summaries import Summary
from lintlife.cpp.paths.conditions import condition_key
from lintlife.cpp.paths.lowered import CHANGING, PLACES, Lowered, Step
from lintlife.cpp.paths.terms import Op, Term, declared_type
from lintlife.cpp.syntax.constructs import Call, Function
from lintlife.cpp.syntax.nodes import Node
from lintlife.flow.graph import Kind

POINTER_RESULTS = (Returns.NEW, Returns.BORROWED, Returns.ITEM, Returns.POINTER, Returns.TYPE)


class Surroundings(Protocol):
    """What the rest of the program says about the names in a function."""

    facts: Facts
    is_c: bool

    def signature(self, call: Term) -> Signature | None: ...

    def summary(self, call: Term) -> Summary | None: ...

    def wrapper(self, type_: Node | None) -> Wrapper | None: ...

    def is_owning(self, name: str, struct: str = ANY_STRUCT) -> bool:
        """Whether code somewhere in the file releases this field or global."""


Constants = frozenset[
    tuple[int, int | str]
]  # arguments by position: a number, or a constant's name


@dataclass(frozen=True)
class Contract:
    """What a function has promised its callers."""

    is_entry: bool = False  # Python calls it, and lends it its arguments
    returns_new: bool = False
    is_guessed: bool = False  # `returns_new` rests only on what its other paths return
    lends_field: bool = False  # it returns a field as it is, and no caller releases the result
    has_live_self: bool = False  # its first argument is an object whose fields may be filled
    constants: Constants = frozenset()  # what its callers give to its switches


class Body(Lowered):
    def __init__(self, function: Function, around: Surroundings, contract: Contract) -> None:
        super().__init__(function, around.facts.never_returning_calls)
        self.around = around
        self.contract = contract
        # A term for each value that a call writes through an argument, made when first needed.
        self.outputs: dict[tuple[Term, Term], Term] = {}
        self.signatures = {call: around.signature(call) for call in self.calls}
        for call in [call for call, signature in self.signatures.items() if not signature]:
            self._name_slot(call)
        for index, constant in contract.constants:
            self._substitute(self.parameters[index].name, constant)

    def _name_slot(self, call: Term) -> None:
        """Makes a call of a function that was fetched from a type read as `type->slot(...)`."""
        if call.op is not Op.CALL or call.name.isidentifier() or not isinstance(call.node, Call):
            return
        callee = call.node.callee.bare
        callee = (callee.field("argument") or callee) if callee.operator == "*" else callee
        pointer = self.lowering.lower(callee, callee)
        values = self.assigned.get(pointer.name, []) if pointer.op is Op.LOCAL else [pointer]
        names = {self._slot_read_by(value) for value in values if value.op is not Op.CONSTANT}
        if len(names) == 1:
            method = Term(Op.METHOD, call.node, (Term(Op.OTHER, callee), *call.parts), names.pop())
            if method.name.startswith(SLOT_PREFIXES) and (found := self.around.signature(method)):
                call.op, call.parts, call.name = method.op, method.parts, method.name
                self.signatures[call] = found

    def _slot_read_by(self, value: Term) -> str:
        signature = self.around.signature(value) if value.op is Op.CALL else None
        if signature and signature.returns is Returns.SLOT and value.parts:
            return value.parts[-1].name.removeprefix("Py_")
        return value.name if value.op is Op.MEMBER else ""

    def _substitute(self, parameter: str, constant: int | str) -> None:
        for term in self.all_terms:
            if term.op is Op.LOCAL and term.name == parameter:
                term.variable = None
                if isinstance(constant, int):
                    term.op, term.name, term.number = Op.CONSTANT, "", constant
                else:
                    term.op, term.name = Op.GLOBAL, constant

    @cached_property
    def switches(self) -> list[int]:
        """The positions of the parameters that it never changes, and tests against constants."""
        tested = set()
        for step, test in self.terms.items():
            if step.kind is Kind.TEST:
                operands = test.parts if test.op in (Op.COMPARE, Op.NOT) else (test,)
                variables = [o for o in operands if o.op not in (Op.CONSTANT, Op.GLOBAL)]
                tested |= {v.name for v in variables if v.op is Op.LOCAL and len(variables) == 1}
        tested -= self.assigned.keys() | self.hidden
        return [
            index
            for index, parameter in enumerate(self.parameters)
            if parameter.name in tested and parameter.variable
            if not parameter.variable.is_indirect
        ]

    @cached_property
    def returns_pointer(self) -> bool:
        """As declared; or as deduced, for `auto` and `decltype`."""
        function, result = self.function, self.function.result
        written = result and (result.field("type") or result)
        if function.result_pointers or written is None:
            return function.result_pointers > 0
        if written.kind == "decltype":
            return self._is_pointer(self.lowering.lower(written.child(), written))
        results = (t.parts[0] for t in self.terms.values() if t.op is Op.RETURN and t.parts)
        return written.kind == "placeholder_type_specifier" and any(map(self._is_pointer, results))

    def _is_pointer(self, term: Term) -> bool:
        if variable := term.variable:
            is_deduced = variable.type and variable.type.kind == "placeholder_type_specifier"
            first = self.assigned.get(term.name, [])[:1] if is_deduced else []
            calls = (value for value in first if value.op is Op.CALL)
            return variable.pointers > 0 or any(map(self._is_pointer, calls))
        if term.op is not Op.CALL:
            return False
        if signature := self.around.signature(term):
            return signature.returns in POINTER_RESULTS or Role.RETAINS in signature.roles
        summary = self.around.summary(term)
        return any(o.result.source is Source.NEW for o in (summary.outcomes if summary else ()))

    def _changed_by_call(self, call: Term) -> set[str]:
        if signature := self.signatures.get(call):
            is_emptying = {Role.CLEARS, Role.REPLACES}.intersection(signature.roles)
            return {part.name for part in call.parts[:1] if is_emptying}
        may_change = call.name.isupper() or not self.around.is_c
        return super()._changed_by_call(call) if may_change else set()

    def type_shown_by(self, test: Term) -> str:
        return family_tested_by(test) and family_served_by(
            test.name, self.around.facts.built_in_types
        )

    def is_type_checked(self, call: Term) -> bool:
        """Whether the function asks if the call's first argument is of the call's own family."""
        family = call.name.partition("_")[0]
        subjects = self._type_tests.get(family, ())
        return bool(subjects and call.parts) and call.parts[0].spelling in subjects

    @cached_property
    def _type_tests(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for call in self.calls:
            if family := family_tested_by(call):
                found.setdefault(family, set()).add(call.parts[0].spelling)
        return found

    def is_counting(self, call: Term) -> bool:
        """Whether it can give, take or lend a reference."""
        if signature := self.signatures[call]:
            return signature.is_counting
        if not self.around.is_c and (
            self.wrapper_of(call) or (call.op is Op.METHOD and self.wrapper_of(call.parts[0]))
        ):
            return True
        summary = self.around.summary(call)
        return summary is not None and summary.is_counting

    def wrapper_of(self, term: Term) -> Wrapper | None:
        """The class of a variable or temporary, if that wraps a reference."""
        if self.around.is_c:
            return None
        return self.around.wrapper(
            term.node.field("function") if term.op is Op.CALL else declared_type(term)
        )

    def aliases(self, index: int) -> list[Term]:
        """A parameter, and the variables that it is copied to."""
        found = list(self.parameters[index : index + 1])
        for term in self.all_terms:
            if term.op in (Op.DECLARE, Op.ASSIGN) and len(term.parts) == 2:
                is_copy = any(term.parts[1].spelling == alias.spelling for alias in found)
                if is_copy and term.parts[0].op is Op.LOCAL:
                    found.append(term.parts[0])
        return found

    def may_consume(self, returned: Term) -> bool:
        """Whether an argument that it returns may be one whose reference it was given."""
        results = (t.parts[0] for t in self.terms.values() if t.op is Op.RETURN and t.parts)
        if all(result.op is Op.CONSTANT or result.name == returned.name for result in results):
            return True
        names = {parameter.name for parameter in self.parameters}
        spending = (call for call, s in self.signatures.items() if s and s.spends)
        return any(part.name in names for call in spending for part in call.parts)

    @cached_property
    def last_cases(self) -> set[Step]:
        """Of each switch over named values that has no default: one of them is meant to match."""
        cases: dict[Node | None, list[Step]] = {}
        for step, term in self.terms.items():
            if term.node.kind == "case_statement":
                cases.setdefault(term.node.parent, []).append(step)
        return {
            max(steps, key=lambda step: step.number)
            for block, steps in cases.items()
            if block
            and 1 < len(steps) == len([c for c in block.children if c.kind == "case_statement"])
        }

    @cached_property
    def returned(self) -> set[str]:
        return {p.name for term in self.terms.values() if term.op is Op.RETURN for p in term.parts}

    @cached_property
    def writes(self) -> frozenset[str]:
        """The fields and globals that it changes itself."""
        targets = [term.parts[0] for term in self.all_terms if term.op in CHANGING]
        targets += [
            call.parts[0]
            for call, signature in self.signatures.items()
            if signature
            and call.parts
            and {Role.CLEARS, Role.REPLACES, Role.RELEASES} & {*signature.roles}
        ]
        while elements := [target.parts[0] for target in targets if target.op is Op.ELEMENT]:
            targets = elements + [target for target in targets if target.op is not Op.ELEMENT]
        return frozenset(target.name for target in targets if target.op in (Op.MEMBER, Op.GLOBAL))

    @cached_property
    def all_writes(self) -> frozenset[str]:
        """With those of its helpers."""
        called = (self.around.summary(call) for call in self.calls if not self.signatures[call])
        return self.writes.union(*(summary.writes for summary in called if summary))

    @cached_property
    def retains_fields(self) -> bool:
        return any(
            signature
            and Role.RETAINS in signature.roles
            and call.parts
            and call.parts[0].op is not Op.LOCAL
            for call, signature in self.signatures.items()
        )

    @cached_property
    def returns_lazy_field(self) -> bool:
        """Whether one path returns a field untouched, and another the variable that fills it."""
        results = [t.parts[0] for t in self.terms.values() if t.op is Op.RETURN and t.parts]
        fields = {r.spelling for r in results if r.op is Op.MEMBER and r.name != "*"}
        copies = (t.parts for t in self.all_terms if t.op is Op.ASSIGN)
        fillers = {given.spelling for target, given in copies if target.spelling in fields}
        retained = {
            call.parts[0].spelling
            for call, signature in self.signatures.items()
            if signature and Role.RETAINS in signature.roles and call.parts
        }
        return bool(retained) and retained <= fillers & {r.spelling for r in results}

    @cached_property
    def overwritten(self) -> set[str]:
        """The containers whose items it replaces without releasing them, and so takes over."""
        return {
            call.parts[0].spelling
            for call, signature in self.signatures.items()
            if signature and call.parts and Role.OVERWRITES in signature.roles
        }

    @cached_property
    def tests_error(self) -> bool:
        return any(s and s.returns is Returns.ERROR_STATE for s in self.signatures.values())

    @cached_property
    def conditions(self) -> dict[Term, tuple[str, bool]]:
        """The tests that are made more than once: a key for each, and whether it is negated."""
        tests = [term for step, term in self.terms.items() if step.kind is Kind.TEST]
        tests += [term for term in self.all_terms if term.op is Op.COMPARE]
        tests += [term.parts[0] for term in self.all_terms if term.op is Op.NOT]
        found = {term: condition_key(term) for term in tests if self._is_repeatable(term)}
        counts = Counter(key for key, _ in found.values())
        return {term: entry for term, entry in found.items() if counts[entry[0]] > 1}

    def _is_repeatable(self, test: Term) -> bool:
        for term in test.walk():
            signature = self.signatures.get(term)
            is_followed = signature and signature.returns not in (Returns.UNKNOWN, Returns.TYPE)
            if term.op in CHANGING[:3] or is_followed:
                return False
        return test.op not in PLACES

    @cached_property
    def dependents(self) -> dict[str, set[str]]:
        """For each name, the repeated conditions that read it."""
        found: dict[str, set[str]] = {}
        for test, (key, _) in self.conditions.items():
            for term in test.walk():
                found.setdefault(term.name, set()).add(key)
        return found


def family_tested_by(call: Term) -> str:
    """ "PyList" for `PyList_Check(o)`."""
    family, _, verb = call.name.partition("_")
    is_test = call.op is Op.CALL and len(call.parts) == 1 and verb in ("Check", "CheckExact")
    return family if is_test else ""
