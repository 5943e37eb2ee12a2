"""Which Python objects a value holds, whatever its type says.

    void watch(py::function listener) {
      auto task = std::make_shared<Task>([listener] { listener(); });
      schedule(task);  // a `shared_ptr<Task>` names no Python type, but this one owns `listener`
    }

A type that always owns a reference gives an origin. Closures, constructors and helpers pass origins
on, and a type that cannot own one, such as a handle or a string, weakens them. The order of a
function's statements is ignored: a variable holds all that is ever stored in it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

from lintlife.core.evidence import Step
from lintlife.core.names import listed
from lintlife.cpp.domains.erasure import Erasure
from lintlife.cpp.domains.handles import Handles, wraps_functions_unsafely
from lintlife.cpp.domains.ownership import Owned, Owns
from lintlife.cpp.domains.storage.origins import (
    Origin,
    Origins,
    Strength,
    adopted,
    at_most,
    can_carry_python,
    keeps_alive,
    merged,
    raw,
    unadopted,
)
from lintlife.cpp.domains.storage.places import Places
from lintlife.cpp.paths.values import is_automatic, is_member, is_parameter
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import arguments_of, head, returned, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type, pointee
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.spelling import is_name

DEEPEST_CALL, _MOST_FRAMES = 12, 2_000
_GROUPS = (
    *("initializer_list", "initializer_pair", "argument_list", "parameter_pack_expansion"),
    "comma_expression",
)


@dataclass
class Search:
    """What the frames below one function share."""

    positions: Mapping[str, int] = field(default_factory=dict)  # of that function's parameters
    depth: int = 0  # to which calls are followed that are given no Python object
    frames: int = 0
    cut_at: Node | None = None  # a call that a limit left unread


class Contents(Places, ABC):
    def __init__(self, program: Program, function: Function, search: Search) -> None:
        super().__init__(program, function)
        self.search = search
        self._handles = program.once(Handles)
        self._erasure = program.once(Erasure)
        self._contents: dict[Node, Origins] = {}
        self._entered: dict[tuple[Node, Function], Self | None] = {}

    def _spawn(self, callee: Function) -> Self:
        return type(self)(self.program, callee, self.search)

    def enter(self, invocation: Node, callee: Function) -> Self | None:
        if (invocation, callee) not in self._entered:
            self.search.frames += 1
            if len(self.route) >= DEEPEST_CALL or self.search.frames > _MOST_FRAMES:
                self._cut(invocation)
                return None
            self._entered[invocation, callee] = super().enter(invocation, callee)
        return self._entered[invocation, callee]

    def _cut(self, invocation: Node) -> None:
        self.search.cut_at = self.search.cut_at or (*self.route, invocation)[0]

    @abstractmethod
    def _stored_in(self, root: Node) -> Origins:
        """By this frame's statements, and the functions that they call."""

    @abstractmethod
    def _constructs(self, invocation: Node, constructor: Function) -> Origins:
        """What a constructor leaves in its object."""

    def contents(self, expression: Node) -> Origins:
        if expression not in self._contents:
            self._contents[expression] = ()  # a value that depends on itself
            self._contents[expression] = self._evaluate(expression)
        return self._contents[expression]

    def contents_of_all(self, expressions: Iterable[Node | None]) -> Origins:
        return merged(o for node in expressions if node for o in self.contents(node))

    def _evaluate(self, expression: Node) -> Origins:
        node, types = unwrapped(expression), self.program.types
        if isinstance(call := expression.bare, Call) and call.identifier in ("ref", "cref"):
            return at_most(Strength.BORROWED, self.contents_of_all(call.arguments))
        if isinstance(node, Function):
            return merged(self._captured(node))
        if made := types.constructed(node):
            if node.kind != "new_expression":
                return self.constructed(node, made)
            return raw(self.constructed(node, made))
        if isinstance(node, Call):
            return self._converted(self._returned_by(node), types.of(node), node)
        if node.kind in _GROUPS or node.kind == "conditional_expression":
            return self.contents_of_all(node.children[node.kind not in _GROUPS :])
        if is_name(node) and (variable := types.variable(node)):
            return self._of_variable(variable, node)
        if node.kind not in ("field_expression", "subscript_expression", "pointer_expression"):
            return at_most(Strength.DERIVED, self.contents_of_all(node.children))
        found = self.contents(node.children[0])
        if node.operator == "&":
            return at_most(Strength.BORROWED, found)
        if node.kind != "subscript_expression":
            found = adopted(found)  # what it points to may be copied
        if node.kind == "field_expression":
            found = _within(found, node.last_name.text)
        elif node.kind == "subscript_expression" and (index := node.children[-1].child()):
            if index.integer is not None:  # of a pack of Python's arguments
                found = merged(
                    o if o.position is None else o._replace(position=index.integer) for o in found
                )
        return self._converted(found, types.of(node), node)

    def _captured(self, closure: Function) -> Iterator[Origin]:
        for name, value, is_copy in self.program.types.captures(closure):
            found = self.contents(value)
            for origin in unadopted(found) if is_copy else at_most(Strength.BORROWED, found):
                yield origin.after(Step(name, f"the closure keeps `{name}`"))._replace(member="")

    def _of_variable(self, variable: Variable, use: Node) -> Origins:
        home, found = self.home_of(variable), Origins()
        if is_member(variable):
            found = _within(self._of_instance(), variable.identifier)
        elif is_automatic(variable):
            found = merged((*home._initial(variable), *home._stored_in(variable)))
        declared = home.type_of(variable)
        # A smart pointer's type does not show its deleter.
        is_seen_made = bool(variable.arguments or home.arguments_for(variable))
        if is_seen_made and declared.value.is_among(self.program.facts.smart_pointers):
            return self.narrowed(found, declared)
        return self._converted(found, declared, use)

    def _of_instance(self) -> Origins:
        invocation = self.route[-1] if self.route else None
        receiver = invocation.receiver if isinstance(invocation, Call) else None
        return self.caller.contents(receiver) if self.caller and receiver else ()

    def _initial(self, variable: Variable) -> Origins:
        declared = self.type_of(variable)
        if not is_parameter(variable):
            if variable.is_indirect or not variable.arguments:
                return self.contents_of_all(
                    variable.declaration.fields("right") or variable.arguments
                )
            return self.constructed(variable, declared)
        if self.caller:
            return self.caller.contents_of_all(self.arguments_for(variable))
        position = self.search.positions.get(variable.identifier)
        if position is None or variable not in self.function.parameters:
            return ()
        return self._wrapped((Origin(Strength.BORROWED, variable, position),), declared)

    # ---- Calls ----

    def _returned_by(self, call: Call) -> Origins:
        program, facts = self.program, self.program.facts
        if passed := self.passed_in(call.callee):
            frames = filter(None, (self.enter(call, function) for function in passed))
            return merged(o for inner in frames for o in inner.contents_of_all(inner.results))
        given, held = self.contents_of_all(call.arguments), self.contents_of_all([call.receiver])
        result = program.types.of(call)
        declared = [f for f in program.calls.overloads(call) if not program.files.is_library(f)]
        is_near = keeps_alive((*given, *held)) or any(map(program.knows_python, declared))
        if declared and is_near and self._is_opaque(result):
            return merged(
                o for callee in declared for o in self._result_of(call, callee, (*given, *held))
            )
        if listed(call.identifier, facts.typed_by_argument):
            return self._wrapped(
                at_most(Strength.BORROWED, (*given, *held)) or self._any(call), result
            )
        if call.receiver is None:
            is_wrapping = listed(program.names.full_name(call.callee), facts.wrapping_calls)
            return given if is_wrapping else at_most(Strength.BORROWED, given)
        holder = program.types.of(call.receiver)
        if call.identifier == "release" and holder.is_among(facts.smart_pointers):
            return raw(held)
        if not declared and result.form is Form.CLASS and not self._handles.is_handle(holder):
            return held  # an element
        return at_most(Strength.BORROWED, (*given, *held))

    def _is_opaque(self, found: Type) -> bool:
        """Whether it can own a Python object without showing it, or point to what does."""
        if found.form is Form.POINTER:
            return (
                found.arguments[0].record is not None
                or found.arguments[0].name == "void"
                or found.arguments[0].form is Form.GENERIC
            )
        is_smart = found.is_among(self.program.facts.smart_pointers)  # its deleter may differ
        return self._erasure.may_hold(found) and (
            is_smart or not self._handles.owns_reference(found)
        )

    def _hides_in_arguments(self, invocation: Node, callee: Function) -> bool:
        """Whether a parameter whose type does not show it is given a Python object to own."""
        parameters, types = callee.parameters, self.program.types
        for index, argument in enumerate(arguments_of(invocation) if parameters else ()):
            if keeps_alive(self.contents(argument)):
                taken = types.of_variable(parameters[min(index, len(parameters) - 1)])
                if self._is_opaque(taken) and not self._handles.owns_reference(taken):
                    return True
        return False

    def _lends_closure(self, invocation: Node) -> bool:
        """One that can put a Python object where the callee says, or give it one as a result."""
        for given in arguments_of(invocation):
            written = unwrapped(given)
            for closure in [written] if isinstance(written, Function) else self.passed_in(given):
                captures = self.program.types.captures(closure) if closure.parameters else ()
                values = (*(value for _, value, _ in captures), *returned(closure))
                if keeps_alive(self.home_of(closure).contents_of_all(values)):
                    return True
        return False

    def _result_of(self, call: Call, declared: Function, inputs: Origins) -> Origins:
        program = self.program
        needs_frame = self._hides_in_arguments(call, declared) or any(
            o.is_kept_alive and (o.member or o.position is not None) for o in inputs
        )
        lent = at_most(Strength.BORROWED, inputs)
        for callee in program.calls.defined([declared]):
            if needs_frame and (inner := self.enter(call, callee)):
                return inner.contents_of_all(inner.results)
            alone = self._alone(callee)
            results = alone.contents_of_all(alone.results)
            if alone.search.cut_at:
                self._cut(call)
            return merged((*results, *lent))
        return lent

    def _alone(self, function: Function) -> Contents:
        """One frame serves all the calls that give it nothing which its types do not show."""
        frames = self.program.once(_shared_frames)
        if function not in frames:
            frames[function] = type(self)(self.program, function, Search())
        return frames[function]

    def _any(self, cast: Call) -> Origins:
        """What a cast converts is Python's, wherever it came from."""
        subject = cast.receiver or next(iter(cast.arguments), None)
        facts, found = self.program.facts, subject and self.program.types.of(subject)
        is_handle = found and found.is_among(facts.handle_types, facts.borrowed_handle_types)
        return (Origin(Strength.BORROWED, cast),) if is_handle else ()

    def constructed(self, invocation: Node, made: Type) -> Origins:
        """What the object holds that a call, a `new`, a declaration or an initialiser makes."""
        program, given = self.program, arguments_of(invocation)
        found = self.contents_of_all(given)
        if made.is_among(program.facts.smart_pointers):
            if len(given) > 1 and (deleters := program.calls.callables(given[1])):
                return self._with_deleter(invocation, made, found, deleters)
            return self.narrowed(found, made)
        is_copy = len(given) == 1 and any(
            made.name == base.name for base in program.types.of(given[0]).lineage()
        )
        if is_copy or not keeps_alive(found):
            return self._converted(found, made, invocation)
        if self._handles.owns_reference(made) and (owned := self._handles.of(made)):
            blame = self._handles.trail_to(owned)
            found = self._converted(found, made, invocation)
            return merged(
                o._replace(owner=made, trail=(*o.trail, *blame))
                if o.owner and o.site != invocation
                else o
                for o in found
            )
        if made.form is Form.UNKNOWN:
            return merged(origin._replace(unsure=invocation) for origin in found)
        if made.record and self._erasure.may_hold(made):
            step = Step(head(invocation), f"keeps it in a `{made.short_name}`")
            return merged(o.after(step) for o in self._by_constructor(invocation, made, found))
        return self.narrowed(found, made)

    def _by_constructor(self, invocation: Node, made: Type, found: Origins) -> Origins:
        calls, given = self.program.calls, arguments_of(invocation)
        if declared := calls.constructors(made, [self.program.types.of(a) for a in given]):
            if defined := calls.defined(declared):
                return merged(o for f in defined for o in self._constructs(invocation, f))
            return merged(origin._replace(unsure=invocation) for origin in found)
        fields = [part for part in made.parts if not part.is_base]
        if len(fields) < len(made.parts) or any(a.kind == "initializer_pair" for a in given):
            return merged(origin._replace(member="") for origin in found)
        return merged(
            origin._replace(member=part.name)
            for part, value in zip(fields, given, strict=False)
            for origin in unadopted(self.narrowed(self.contents(value), part.type))
        )

    def _with_deleter(
        self, invocation: Node, made: Type, found: Origins, deleters: list[Function]
    ) -> Origins:
        """The deleter decides, by what it does and by what it has captured."""
        pointer, deleter = arguments_of(invocation)[:2]
        target = pointee(self.program.types.of(pointer), self.program.facts)
        owned = self._handles.through_deleters(deleters, Type(Form.CLASS, made.name, [target]))
        dropped = [self._origin(owned, invocation)._replace(owner=None)] if owned else []
        return merged((*dropped, *self.contents(deleter), *at_most(Strength.BORROWED, found)))

    # ---- Conversions ----

    def narrowed(self, found: Origins, to: Type) -> Origins:
        """What is left in a value of a type. A raw pointer may be on its way to an owner."""
        if not found:
            return found
        if not can_carry_python(to):
            return at_most(Strength.DERIVED, found)
        if to.value.form in (Form.POINTER, Form.GENERIC, Form.UNKNOWN):
            return found
        if not self.can_own(to):
            return at_most(Strength.BORROWED, found)
        return adopted(found) if self._has_smart_pointer(to.value) else unadopted(found)

    def _has_smart_pointer(self, found: Type) -> bool:
        is_smart = found.is_among(self.program.facts.smart_pointers)
        return is_smart or (not found.record and any(map(self._has_smart_pointer, found.arguments)))

    def can_own(self, found: Type) -> bool:
        if self._erasure.may_hold(found):
            return True
        owned = self._handles.of(found.value)
        return owned is not None and owned.what is not Owns.PERHAPS

    def _converted(self, found: Origins, to: Type, site: Node) -> Origins:
        if not found and not self._handles.owns_reference(to):
            return found
        owned = self._handles.of(to.value)
        if owned and owned.what is Owns.REFERENCE and not any(o.owner for o in found):
            made = self._origin(owned, site)._replace(owner=to.value)
            given = at_most(Strength.BORROWED, found)
            carried = [
                made._replace(position=o.position) for o in given if o.strength > Strength.DERIVED
            ]
            return merged((*(carried or [made]), *given))
        if owned and owned.what is Owns.CALLABLE and owned.type.name != "std::function":
            return self._wrapped(found, to)  # an FFI's own values convert without a cast
        return self.narrowed(found, to)

    def _origin(self, owned: Owned, site: Node) -> Origin:
        return Origin(Strength.OWNED, site, trail=self._handles.trail_to(owned))

    def _wrapped(self, found: Origins, to: Type) -> Origins:
        """A binding library converts a callable into a wrapper that owns it."""
        owned = self._handles.of(to.value)
        if owned is None or owned.what is not Owns.CALLABLE:
            return self.narrowed(found, to)
        if owned.type.name == "std::function" and not wraps_functions_unsafely(self.program):
            return found
        return merged(
            o._replace(strength=Strength.WRAPPED) if o.strength is Strength.BORROWED else o
            for o in found
        )


def _shared_frames(_: Program) -> dict[Function, Contents]:
    return {}


def _within(found: Origins, member: str) -> Origins:
    return merged(o._replace(member="") for o in found if o.member in ("", member))
