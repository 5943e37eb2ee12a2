"""A function as one chain of calls runs it. Stores and keep-alives follow calls with this.

    template <class T> void keep(T item, bool is_lasting);
    keep(hook, true);

In the frame of that call, `item` stands for the caller's `hook`, `T` is its type, and no branch
that needs `is_lasting` to be false can run. A subclass says what it wants to know of a value.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Self

from lintlife.cpp.paths.conditions import NO_CONSTANTS, Constants
from lintlife.cpp.paths.feasibility import constants_passed, path_to
from lintlife.cpp.paths.values import named_variable
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import arguments_of, returned
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Bindings, Type
from lintlife.cpp.types.program import Program


class Frame:
    def __init__(self, program: Program, function: Function) -> None:
        self.program = program
        self.function = function
        self.caller: Self | None = None
        self.route: tuple[Node, ...] = ()  # the invocations that lead here

    def enter(self, invocation: Node, callee: Function) -> Self | None:
        """None if the callee is already running."""
        if any(frame.function == callee for frame in self.stack()):
            return None
        inner = self._spawn(callee)
        inner.caller, inner.route = self, (*self.route, invocation)
        return inner

    def _spawn(self, callee: Function) -> Self:
        return type(self)(self.program, callee)

    def stack(self) -> Iterator[Self]:
        """Itself, and then its callers."""
        frame: Self | None = self
        while frame:
            yield frame
            frame = frame.caller

    @cached_property
    def constants(self) -> Constants:
        if self.caller is None:
            return NO_CONSTANTS
        return constants_passed(self.program, self.route[-1], self.function, self.caller.constants)

    def can_run(self, node: Node) -> bool:
        return not self.constants or path_to(self.program, node, self.constants) is not None

    @cached_property
    def bindings(self) -> Bindings:
        call = self.route[-1] if self.route else None
        return self.program.calls.bindings(call, self.function) if isinstance(call, Call) else {}

    def type_of(self, variable: Variable) -> Type:
        is_own = variable in self.function
        return self.program.types.of_variable(variable, self.bindings if is_own else None)

    def arguments_for(self, parameter: Variable) -> list[Node]:
        """In the caller. A parameter pack takes all that are left."""
        parameters = self.function.parameters
        if not self.route or parameter not in parameters:
            return []
        given = arguments_of(self.route[-1])[parameters.index(parameter) :]
        return given if parameter.declaration.kind.startswith("variadic") else given[:1]

    def functions_in(self, value: Node) -> list[Function]:
        """What it is as a function: as it is written here, or as a caller has passed it."""
        calls = self.program.calls
        return self.passed_in(value) or calls.defined(calls.callables(value))

    def passed_in(self, value: Node) -> list[Function]:
        """The functions that a parameter stands for in this chain of calls."""
        variable = named_variable(self.program, value) if self.caller else None
        for frame in self.stack() if variable else ():
            if variable and frame.caller and (given := frame.arguments_for(variable)):
                return frame.caller.functions_in(given[0])
        return []

    @property
    def results(self) -> list[Node]:
        return list(filter(self.can_run, returned(self.function)))
