"""The variable that an expression is a part of, through references and accessors."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple, Self

from lintlife.cpp.domains.statics import has_static_storage
from lintlife.cpp.paths.frames import Frame
from lintlife.cpp.paths.values import (
    assigned_to,
    is_automatic,
    is_deduced,
    is_member,
    is_parameter,
    named_variable,
)
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import object_of
from lintlife.cpp.syntax.nodes import Node


class Place(NamedTuple):
    root: Node  # a variable; or what makes an object, or the function whose instance it is
    frame: Places  # in which the root lies
    members: tuple[Variable, ...] = ()

    @property
    def static(self) -> Variable | None:
        root = self.root
        return root if isinstance(root, Variable) and has_static_storage(root) else None

    @property
    def is_foreign(self) -> bool:
        """It belongs to whoever calls the function where the search began."""
        root = self.root
        return isinstance(root, Function) or (isinstance(root, Variable) and is_parameter(root))

    @property
    def innermost(self) -> Node:
        return (self.root, *self.members)[-1]

    def part(self, member: Variable) -> Place:
        return self._replace(members=(*self.members, member))


class Places(Frame):
    @cached_property
    def _results(self) -> dict[Call, Place | None]:
        """Each link of a chain of calls asks for the one before it, once for each overload."""
        return {}

    def written(self, target: Node) -> Place | None:
        """What an assignment changes. A pointer that was copied from a place is another place."""
        variable = named_variable(self.program, target)
        if variable and is_automatic(variable) and not variable.is_reference:
            return Place(variable, self.home_of(variable))
        return self.place(target)

    def place(self, expression: Node) -> Place | None:
        """What it is, or points to."""
        node = object_of(expression)
        if node.kind == "this":
            return self.instance()
        if isinstance(node, Call):
            if node not in self._results:
                self._results[node] = self._of_call(node)
            return self._results[node]
        variable = (
            None if node.kind == "subscript_expression" else self.program.types.variable(node)
        )
        if variable and has_static_storage(variable):
            return self._behind(variable, node) or Place(variable, self)
        if holder := node.field("argument"):
            whole = self.place(holder)
            return whole.part(variable) if whole and variable else whole
        if variable and is_member(variable):
            return (whole := self.instance()) and whole.part(variable)
        if variable is None:
            return None
        home = self.home_of(variable)
        return home._behind(variable, node) or Place(variable, home)

    def instance(self) -> Place | None:
        caller, invocation = self.caller, self.route[-1] if self.route else None
        if caller is None or invocation is None:
            return Place(self.function, self)
        if isinstance(invocation, Call) and self.function.identifier != self.function.owner:
            if self.function.is_lambda:
                around = (frame for frame in caller.stack() if self.function in frame.function)
                return next(around, caller).instance()
            if invocation.receiver or self.function.identifier == "operator()":
                return caller.place(invocation.receiver or invocation.callee)
            return caller.instance()
        return Place(invocation, caller)

    def home_of(self, node: Node) -> Self:
        """A lambda that is called sees the variables of the frame around it."""
        return next((frame for frame in self.stack() if node in frame.function), self)

    def _behind(self, variable: Variable, use: Node) -> Place | None:
        """What a reference, a pointer or an iterator was set to."""
        is_shared = self.type_of(variable).is_among(("*::shared_ptr",))
        if is_parameter(variable):
            given = self.arguments_for(variable) if variable.is_indirect or is_shared else []
            return self.caller.place(given[0]) if self.caller and given else None
        values = variable.declaration.fields("right") or variable.arguments[:1]
        if variable.pointers and not values and is_automatic(variable):
            values = assigned_to(self.program, variable, self.function)
        for value in (v for v in values if v.stop <= use.start and variable in self.function):
            is_result = is_deduced(variable) and isinstance(object_of(value), Call)
            if variable.is_indirect or is_shared or (is_result and not self._is_copy(variable)):
                return self.place(value)
        return None

    def _is_copy(self, variable: Variable) -> bool:
        found, facts = self.type_of(variable), self.program.facts
        owners = (facts.memory_owners, facts.handle_types, facts.smart_pointers)
        return found.record is not None or found.is_among(*owners)

    def _of_call(self, call: Call) -> Place | None:
        program = self.program
        declared = [f for f in program.calls.overloads(call) if not program.files.is_library(f)]
        accessors = [f for f in declared if self._shares_result(f)]
        defined = program.calls.defined(accessors)
        for inner in filter(None, (self.enter(call, accessor) for accessor in defined)):
            places = list(filter(None, map(inner.place, inner.results)))
            if found := next((p for p in places if p.static or p.frame is not inner), None):
                return found
        is_part = not declared or (accessors and not defined)
        return self.place(call.receiver) if call.receiver and is_part else None

    def _shares_result(self, function: Function) -> bool:
        result = self.program.types.result_of(function)
        return result.is_indirect or result.is_among(self.program.facts.smart_pointers)
