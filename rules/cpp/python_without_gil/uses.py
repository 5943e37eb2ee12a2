"""What needs the GIL."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Basis, Harm, Site, Step
from lintlife.core.names import listed
from lintlife.cpp.domains.gil import CALL_DEPTH, Hold, Moment, reports_failure
from lintlife.cpp.domains.guards import Change
from lintlife.cpp.domains.ownership import Owns
from lintlife.cpp.domains.references.declarations.library import library_for
from lintlife.cpp.file import CppFile
from lintlife.cpp.paths.call_graph import Reached
from lintlife.cpp.paths.conditions import NO_CONSTANTS, Constants
from lintlife.cpp.paths.feasibility import constants_passed, path_to
from lintlife.cpp.paths.values import assigned_to, is_local, is_parameter, named_variable, uses
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import arguments_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type
from lintlife.cpp.types.spelling import is_name

from .objects import Objects
from .pointees import dropped_with

_C_API = re.compile(r"_?Py(?:[A-Z][A-Za-z]*_\w|_[A-Z])\w*")
_DROPPING_METHODS = ("clear", "reset", "erase", "pop_back", "pop_front", "pop")
_NULL_BY_DEFAULT = ("object", "function", "callable")
_COPYING_METHODS = ("push_back", "emplace_back", "push", "insert", "emplace")


class Use(NamedTuple):
    found: Reached
    action: str
    basis: Basis = Basis.SEEN
    harm: Harm = Harm.shown()
    cause: Node | None = None  # what gave the GIL up, if that is in the function
    only_reads: bool = False  # unless its argument is unusual
    may_be_empty: bool = False  # the place whose object it drops; any surer use is shown instead

    @property
    def site(self) -> Site:
        return self.found.site


class Uses:
    def __init__(self, file: CppFile) -> None:
        self._file = file
        self._facts = file.facts
        self._types = file.types
        self.objects = Objects(file)
        self._first: dict[tuple[Function, int, Constants], Use | None] = {}

    def first(
        self, function: Function, depth: int = 0, constants: Constants = NO_CONSTANTS
    ) -> Use | None:
        """In a function that is entered without the GIL."""
        if (key := (function, depth, constants)) not in self._first:
            found = self.first_of_each(function, Hold.RELEASED, depth, constants)
            self._first[key] = next((use for use in found if use.cause is None), None)
        return self._first[key]

    def first_of_each(
        self, function: Function, entry: Hold, depth: int = 0, constants: Constants = NO_CONSTANTS
    ) -> list[Use]:
        """One for each place where the GIL is given up: the first of the surest."""
        found: dict[Node | None, Use] = {}
        for moment in self._file.gil.trace(function, entry, depth, constants).without_gil:
            cause = moment.status.cause
            first = found.get(cause)
            if first and first.harm and not (first.only_reads or first.may_be_empty):
                continue
            use = self._at(moment, function, depth, constants)
            if use is None or (path := path_to(self._file, moment.node, constants)) is None:
                continue
            use = use._replace(harm=use.harm & _feasibility(moment) & path, cause=cause)
            if first is None or (use.harm and not first.harm):
                found[cause] = use
            elif use.harm and first.may_be_empty != use.may_be_empty:
                found[cause] = first if use.may_be_empty else use
            elif use.harm and first.only_reads and not use.only_reads:
                later = Harm.shown(Step(use.site, f"also {use.action}", use.basis))
                found[cause] = first._replace(harm=first.harm & later, only_reads=False)
        return list(found.values())

    def _at(
        self, moment: Moment, function: Function, depth: int, constants: Constants
    ) -> Use | None:
        node = moment.node
        if isinstance(node, Variable):
            return self._of_death(node, depth) if moment.is_leaving else self._of_birth(node, depth)
        if isinstance(node, Call):
            return self._of_call(node) or self._of_invocation(node, depth, constants)
        if node.kind == "new_expression":
            made = self._types.read(node.field("type"))
            return (
                _use(node, "makes a Python object")
                if self.objects.is_handle(made)
                else self._of_invocation(node, depth)
            )
        if node.kind == "delete_expression":
            return self._of_deletion(node, depth)
        if node.operator == "=" and (use := self._of_pointee(node.children[0], node)):
            return use
        if node.operator == "=" and _is_move(node.children[-1]):
            return self._of_move_into(node.children[0], function)
        if node.kind == "subscript_expression" or node.operator == "=":
            return self._of_handle(node.children[0], borrowed=node.operator != "=")
        if node.kind == "return_statement" and (value := node.child()):
            variable = named_variable(self._file, value) if is_name(value) else None
            if variable and (
                variable.is_reference or not (is_local(variable) or is_parameter(variable))
            ):
                if self.objects.is_counted(self._types.result_of(function)):
                    return _use(value, f"copies the Python object `{value}`")
        return None

    # ---- Variables ----

    def _of_birth(self, variable: Variable, depth: int) -> Use | None:
        if variable.is_indirect or variable.is_static:
            return None
        found = self.objects.of_variable(variable)
        if listed(found.short_name, self._facts.gil_releasers):
            return _use(variable, "makes a second release guard")
        if self.objects.is_handle(found):
            if _costs_nothing_at_first(variable, found) and self._may_be_emptied(variable):
                return None
            return _use(variable, f"makes and drops the Python object `{variable.identifier}`")
        return (
            None
            if self._file.gil.guards.of_variable(variable)
            else self._of_invocation(variable, depth)
        )

    def _of_death(self, variable: Variable, depth: int) -> Use | None:
        """One that is moved from, released or reset may be empty by now."""
        file = self._file
        if (depth and is_parameter(variable)) or file.gil.guards.of_variable(variable):
            return None
        found, name = (
            self.objects.of_variable(variable),
            variable if variable.identifier else variable.type or variable,
        )
        if not file.handles.is_counted(found):
            return None
        if self._may_be_emptied(variable):
            return None
        if self.objects.is_handle(found):
            what = "its parameter" if is_parameter(variable) else "the Python object"
            return _use(
                name,
                f"drops {what} `{name}`",
            )
        return self._of_destruction(name, found, depth)

    def _may_be_emptied(self, variable: Variable) -> bool:
        return bool(variable.identifier) and any(map(_may_empty, uses(self._file, variable)))

    def _of_move_into(self, target: Node, function: Function) -> Use | None:
        """A move counts nothing. Only what the target held before is dropped."""
        use = self._of_handle(target, borrowed=False)
        variable = named_variable(self._file, target)
        if use and variable and is_local(variable):
            values = (*variable.arguments, *assigned_to(self._file, variable, function))
            if any(value.start < target.start for value in values):
                return use
            if self._types.of_variable(variable).short_name in _NULL_BY_DEFAULT:
                return None
        step = Step(target, "may hold an object, which the move drops", Basis.GUESSED)
        return use and use._replace(harm=Harm.shown(step))

    def _of_deletion(self, deletion: Node, depth: int) -> Use | None:
        subject = deletion.children[-1]
        found = self._types.object_type(subject)
        if self.objects.is_handle(found) and found.record is None:
            return _use(subject, f"drops the Python object `{subject}`")
        return self._of_destruction(deletion, found, depth)

    def _of_destruction(self, site: Node, found: Type, depth: int) -> Use | None:
        calls = self._file.calls
        destructors = calls.defined([calls.destructor(found.record)]) if found.record else []
        for destructor in destructors if depth < CALL_DEPTH else ():
            if use := self.first(destructor, depth + 1):
                return use._replace(found=use.found.via(site))
        if found.record and self.objects.is_counted(found) and not destructors:
            # Nothing shows that the member is set.
            return Use(
                Reached(site),
                f"destroys a `{found.short_name}`, which holds a Python object,",
                Basis.GUESSED,
            )
        return None

    # ---- Calls ----

    def _of_call(self, call: Call) -> Use | None:
        file, facts, name = self._file, self._facts, call.identifier
        if call.receiver:
            if listed(f"{self._types.of(call.receiver).name}::{name}", facts.error_methods):
                return Use(Reached(call), f"calls `{name}`", Basis.DECLARED)
            if listed(name, facts.handle_methods) and (
                use := self._of_handle(call.receiver, borrowed=True, is_method=True)
            ):
                return use
            return (
                self._of_container(call.receiver) or self._of_pointee(call.receiver, call)
                if name in _DROPPING_METHODS
                else self._of_handle(call.callee, borrowed=True)
            )
        if _C_API.fullmatch(name) and not file.calls.definitions(call):
            is_free = (
                listed(name, facts.gil_free_calls) or file.gil.guards.of_call(call) is Change.TAKES
            )
            use = Use(Reached(call.name), f"calls `{call.name}`", Basis.DECLARED)
            is_listed = listed(name, facts.gil_calls + facts.reading_calls + facts.gil_releasers)
            if not (is_listed or library_for(facts, frozenset()).signature(name)):
                unknown = Harm.unseen(f"only its name says that `{name}` is part of the C API")
                use = use._replace(basis=Basis.GUESSED, harm=unknown)
            return None if is_free else use._replace(only_reads=listed(name, facts.reading_calls))
        if call.qualifier and (full := file.names.full_name(call.callee)).startswith(
            facts.binding_namespaces
        ):
            if listed(name, facts.handle_functions) or listed(full, facts.handle_types):
                return Use(Reached(call), f"calls `{call.qualifier}::{name}`", Basis.DECLARED)
        return self._of_handle(call.callee, borrowed=True) if is_name(call.callee) else None

    def _of_handle(
        self, expression: Node, *, borrowed: bool, is_method: bool = False
    ) -> Use | None:
        if not (is_name(expression) or expression.kind == "field_expression"):
            return None
        variable = self._types.variable(expression)
        if variable is None or variable.is_array:
            return None
        found = self.objects.of_value(expression)
        found = found.arguments[0] if is_method and found.form is Form.POINTER else found
        if self.objects.is_handle(found) or (
            borrowed and found.is_among(self._facts.borrowed_handle_types)
        ):
            return _use(expression.last_name, f"uses the Python object `{expression.last_name}`")
        return None

    def _of_container(self, container: Node) -> Use | None:
        found = self._types.of(container)
        owned = self._file.handles.of(found)
        if owned and owned.what is Owns.REFERENCE and not owned.parts and not found.record:
            if not self.objects.looks_after_itself(owned.type) and not owned.evidence:
                return _use(
                    container.last_name, f"drops the Python objects in `{container.last_name}`"
                )
        return None

    def _of_pointee(self, place: Node, site: Node) -> Use | None:
        """The place may be empty, or not its object's last owner."""
        if (trail := dropped_with(self._file, self.objects, place)) is None:
            return None
        action = f"drops the Python object that `{place.last_name}` owns"
        return Use(Reached(site), action, Basis.GUESSED, Harm.shown(*trail), may_be_empty=True)

    def _of_invocation(
        self, invocation: Node, depth: int, constants: Constants = NO_CONSTANTS
    ) -> Use | None:
        """It copies a handle, or every function that it may reach needs the GIL."""
        file = self._file
        if copied := next(self._copied(invocation), None):
            return _use(invocation, f"copies the Python object `{copied}`")
        declared = file.calls.signatures(invocation) if depth < CALL_DEPTH else []
        found = {
            callee: self.first(
                callee, depth + 1, constants_passed(file, invocation, callee, constants)
            )
            for callee in file.calls.defined(declared)
        }
        if (
            any(found.values())
            and not all(found.values())
            and isinstance(invocation, Call)
            and file.is_here(invocation)
        ):
            chosen = file.calls.defined(file.compiler.chosen(invocation.name, declared))
            found = {callee: found[callee] for callee in chosen}
        if (use := next(filter(None, found.values()), None)) is None:
            return None
        is_sure = (
            Harm.shown()
            if all(found.values())
            else Harm.unseen("it is not known which overload runs")
        )
        return use._replace(found=use.found.via(invocation), harm=use.harm & is_sure)

    def _copied(self, invocation: Node) -> Iterator[Node]:
        for index, argument in enumerate(arguments_of(invocation)):
            if is_name(argument) and self.objects.is_counted(self.objects.of_value(argument)):
                declared = self._file.calls.signatures(invocation)
                taken = [f.parameters[index] for f in declared if index < len(f.parameters)]
                is_by_value = taken and all(
                    self.objects.is_counted(self._types.of_variable(p)) for p in taken
                )
                is_stored = (
                    isinstance(invocation, Call) and invocation.identifier in _COPYING_METHODS
                )
                if is_by_value or (is_stored and not declared):
                    yield argument


def _use(site: Node, action: str) -> Use:
    return Use(Reached(site), action)


def _is_move(value: Node) -> bool:
    return isinstance(value, Call) and value.identifier == "move" and not value.receiver


def _costs_nothing_at_first(variable: Variable, found: Type) -> bool:
    given = variable.arguments
    return all(map(_is_move, given)) if given else found.short_name in _NULL_BY_DEFAULT


def _may_empty(use: Node) -> bool:
    outer = use.parent
    call = outer and outer.parent
    if isinstance(call, Call):
        return call.identifier in ("move", "release", "reset", "clear", "swap")
    return outer is not None and (outer.kind == "return_statement" or outer.field("left") == use)


def _feasibility(moment: Moment) -> Harm:
    if doubt := moment.status.doubt:
        return Harm.unseen("the GIL may have been taken back", Step(doubt, "may take the GIL"))
    if isinstance(moment.node, Call) and reports_failure(moment.node, moment.status):
        return Harm.unseen("the call may only report that a caller broke the rules")
    if isinstance(moment.node, Call) and _reports_no_memory(moment.node):
        return Harm.unseen("it needs memory to run out")
    if not moment.is_certain:
        return Harm.unseen("the GIL is held on other paths, and this one may not be feasible")
    return Harm.shown()


def _reports_no_memory(call: Call) -> bool:
    return call.identifier == "PyErr_NoMemory" or any(
        given.text == "PyExc_MemoryError" for given in call.arguments[:1]
    )
