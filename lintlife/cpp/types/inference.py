"""The type of an expression, and the variable that it names, from the declarations in sight."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from lintlife.core.facts import Facts
from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around
from lintlife.cpp.syntax.expressions import object_of, returned, unwrapped
from lintlife.cpp.syntax.nodes import CASTS, Node
from lintlife.cpp.types.calls import Calls
from lintlife.cpp.types.lookup import Lookup, is_type
from lintlife.cpp.types.model import (
    PLAIN,
    UNKNOWN,
    Bindings,
    Form,
    Part,
    Type,
    is_described,
    pointee,
    pointer_to,
)
from lintlife.cpp.types.reader import TypeReader, declared, element_of
from lintlife.cpp.types.spelling import is_name, segments
from lintlife.cpp.types.visible import Visible

_PLAIN_VALUES = ("literal", "true", "false", "null", "sizeof_expression", "alignof_expression")
_ELEMENT_ACCESSORS = ("front", "back", "at", "top", "value")
_POINTER_ACCESSORS = ("get", "release", "data", "c_str", "begin", "end")
_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=", "&&", "||", "!")


class Capture(NamedTuple):
    name: Node
    value: Node
    is_copy: bool


class Types:
    """Costs no libclang. What it cannot tell is UNKNOWN, never a guess."""

    def __init__(self, names: Lookup, visible: Visible, facts: Facts) -> None:
        self._names = names
        self._facts = facts
        self._reader = TypeReader(names, facts, self.of)
        self._types: dict[Node, Type] = {}
        self.read = self._reader.read
        self.of_variable = self._reader.of_variable
        self.of_record = self._reader.of_record
        self.parts_of = self._reader.parts_of
        self.completed = self._reader.completed
        self.calls = Calls(names, visible, self)

    def of(self, expression: Node) -> Type:
        """Never a reference."""
        chain: list[Node] = []  # from the start, since it may be too long to recurse along
        link: Node | None = expression
        while link and link not in self._types:
            chain.append(link)
            link = link.receiver if isinstance(link, Call) else None
            link = link or (chain[-1].child() if chain[-1].kind == "binary_expression" else None)
        for node in reversed(chain):
            self._types[node] = UNKNOWN
            self._types[node] = self._infer(node).value
        return self._types[expression]

    def object_type(self, expression: Node) -> Type:
        """Of the object, or of what it points to."""
        return pointee(self.of(expression), self._facts)

    def substituted(self, found: Type, bindings: Bindings) -> Type:
        """A type that was read inside a template, in one of its instances."""
        if found.form is Form.GENERIC:
            return bindings.get(found.name, found)
        if not bindings or not (found.arguments or (found.record and found.record.generics)):
            return found
        arguments = [self.substituted(argument, bindings) for argument in found.arguments]
        if found.record:
            return self.of_record(found.record, arguments, bindings)
        return replace(found, arguments=arguments)

    def qualifier(self, name: Node) -> Type:
        """`A<T>` of `A<T>::name`."""
        return self._reader.named(segments(name)[:-1], name, {}) if is_name(name) else PLAIN

    def variable(self, expression: Node) -> Variable | None:
        """The variable or member that an expression is, or is an element of, or points to."""
        node = object_of(expression)
        while node.kind == "subscript_expression" and (inner := node.field("argument")):
            node = object_of(inner)
        if isinstance(node, Variable):
            return node
        if node.kind == "field_expression":
            return self._member(node)[0]
        found = self._names.find(node) if is_name(node) else []
        return next((entity for entity in found if isinstance(entity, Variable)), None)

    def constructed(self, invocation: Node) -> Type | None:
        """What a call, a `new`, a declaration or an initialiser makes; None for a function."""
        if isinstance(invocation, Variable):
            return self.of_variable(invocation)
        if invocation.kind == "new_expression":
            return self.read(invocation.field("type"))
        if invocation.kind == "field_initializer" and (name := invocation.child()):
            owner = self._names.class_around(name)
            found = self._names.own_members(owner, name.last_name.text) if owner else []
            member = next((entity for entity in found if isinstance(entity, Variable)), None)
            return self.of_variable(member) if member else self.read(name)
        if not isinstance(invocation, Call) or invocation.receiver:
            return None
        callee = invocation.callee
        if invocation.identifier in ("make_unique", "make_shared") and invocation.generics:
            return self.read(invocation.generics[0])
        if not is_name(callee):
            return self.read(callee) if invocation.kind == "compound_literal_expression" else None
        if entities := self._names.find(callee):
            is_class = any(map(is_type, entities)) and not self.calls.overloads(invocation)
            return self.read(callee) if is_class else None
        made = self.read(callee)
        # Out of sight, only the facts tell a class from a function. C has no classes.
        is_class = "::" in made.name and is_described(made.name, self._facts)
        return made if is_class or invocation.kind == "compound_literal_expression" else None

    def result_of(self, function: Function, bindings: Bindings | None = None) -> Type:
        written = function.result
        if written is None or written.kind == "placeholder_type_specifier":
            found = next(map(self.of, returned(function)), PLAIN)
            found = pointee(found, self._facts) if function.result_pointers else found
        else:
            found = self.read(written, bindings)
        chain, link = [], function.field("declarator")
        while link and link.kind in ("pointer_declarator", "reference_declarator"):
            chain.append(link)
            link = link.children[-1]
        return declared(found, chain)

    def _infer(self, node: Node) -> Type:
        kind = node.kind
        if isinstance(node, Call):
            return self._of_call(node)
        if isinstance(node, Function):
            return Type(Form.CLASS, "lambda", find_parts=lambda: self._closure_parts(node))
        if kind in ("cast_expression", "new_expression"):
            written = self.read(node.field("type"))
            return pointer_to(written) if kind == "new_expression" else written
        if kind == "this":
            owner = self._names.class_around(node)
            return pointer_to(self.of_record(owner) if owner else UNKNOWN)
        if kind == "field_expression":
            member, bindings = self._member(node)
            return self.of_variable(member, bindings) if member else UNKNOWN
        if is_name(node):
            variable = self.variable(node)
            return (
                self.of_variable(variable)
                if variable
                else PLAIN
                if self._names.find(node)
                else UNKNOWN
            )
        if (
            kind.endswith(_PLAIN_VALUES)
            or kind == "concatenated_string"
            or node.operator in _COMPARISONS
        ):
            return pointer_to(Type(Form.PLAIN, "char")) if node.string is not None else PLAIN
        inner = node.field("consequence") or node.child()
        return self._of_operation(node, inner) if inner else UNKNOWN

    def _of_operation(self, node: Node, operand: Node) -> Type:
        found = self.of(operand)
        if node.kind == "pointer_expression":
            return pointer_to(found) if node.operator == "&" else pointee(found, self._facts)
        if node.kind == "subscript_expression":
            variable = self.variable(operand)
            if variable and variable.is_array:
                return found
            operators = self.calls.methods(found, "operator[]")
            return self.result_of(operators[0], found.bindings) if operators else element_of(found)
        return UNKNOWN if node.kind == "initializer_list" else found

    def _member(self, access: Node) -> tuple[Variable | None, Bindings]:
        holder, name = access.field("argument"), access.field("field")
        for owner in self.object_type(holder).lineage() if holder and name else ():
            named = (
                self._names.own_members(owner.record, name.text) if owner.record and name else ()
            )
            if member := next((e for e in named if isinstance(e, Variable)), None):
                return member, owner.bindings
        return None, {}

    def _closure_parts(self, closure: Function) -> list[Part]:
        copies = (capture for capture in self.captures(closure) if capture.is_copy)
        return [Part(name.text, self.of(value), name) for name, value, _ in copies]

    def captures(self, closure: Function) -> Iterator[Capture]:
        """Those that it lists, and then those that `[=]` or `[&]` gives it."""
        text, default, seen = closure.prepared.text, "", set()
        for capture in closure.captures:
            is_copy = not text[closure.start : capture.start].rstrip().endswith("&")
            if capture.kind == "lambda_default_capture":
                default = capture.text
            elif (name := capture.field("left") or capture).kind == "identifier":
                seen.add(name.text)
                is_copy &= not capture.text.startswith("&")
                yield Capture(name, capture.field("right") or capture, is_copy)
        for name in closure.body.find("identifier") if default and closure.body else ():
            variable = None if name.text in seen else self.variable(name)
            if variable and variable not in closure and not variable.is_static:
                if function_around(variable):
                    seen.add(name.text)
                    yield Capture(name, name, default == "=")

    def _of_call(self, call: Call) -> Type:
        name, generics = call.identifier, call.generics
        if name in CASTS and generics:
            return self.read(generics[0])
        if (inner := unwrapped(call)) != call:
            return self.of(inner)
        if made := self.constructed(call):
            if name in ("make_unique", "make_shared"):
                return Type(Form.CLASS, f"std::{name.removeprefix('make_')}_ptr", [made])
            if not made.arguments and made.is_among(self._facts.inline_wrappers):
                return Type(Form.CLASS, made.name, [self.of(given) for given in call.arguments])
            return made
        for function in self.calls.overloads(call):
            return self.result_of(function, self.calls.bindings(call, function))
        return self._of_library_call(call)

    def _of_library_call(self, call: Call) -> Type:
        facts, name = self._facts, call.identifier
        if listed(name, facts.typed_by_argument) and call.generics:
            return self.read(call.generics[0])
        if call.receiver is None:
            if not is_name(call.callee):
                return self._derived_from(self.of(call.callee))
            if listed(full := self._names.full_name(call.callee), facts.object_makers):
                return Type(Form.CLASS, full.rpartition("::")[0] + "::object")
            owner = self.qualifier(call.callee)
            return (
                owner
                if owner.is_among(facts.handle_types)
                else self._derived_from(self.of(call.callee))
            )
        holder = self.of(call.receiver)
        if holder.is_among(facts.handle_types, facts.borrowed_handle_types):
            return (
                PLAIN
                if name in ("release", "ptr")
                else self._derived_from(holder)
                if name == "attr"
                else UNKNOWN
            )
        if name in _POINTER_ACCESSORS:
            return pointer_to(element_of(holder))
        return element_of(holder) if name in _ELEMENT_ACCESSORS else UNKNOWN

    def _derived_from(self, handle: Type) -> Type:
        """An attribute of a Python object, or the result of calling one, is another."""
        if not handle.is_among(self._facts.handle_types, self._facts.borrowed_handle_types):
            return UNKNOWN
        return Type(Form.CLASS, handle.name.rpartition("::")[0] + "::object")
