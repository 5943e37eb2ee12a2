"""libclang's word on a type or an overload, in the model's own terms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from lintlife.core.facts import Facts
from lintlife.cpp.syntax.constructs import Call, Function, Record, Variable
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types import libclang
from lintlife.cpp.types.inference import Types
from lintlife.cpp.types.libclang import path_of
from lintlife.cpp.types.model import (
    PLAIN,
    UNKNOWN,
    Form,
    Part,
    Type,
    bound,
    is_described,
    plain_name,
)
from lintlife.cpp.types.unit import Unit
from lintlife.cpp.types.visible import Visible

_ARRAYS = ("CONSTANTARRAY", "INCOMPLETEARRAY", "DEPENDENTSIZEDARRAY")
_HEADS = ("function_definition", "declaration")
_INDIRECT = {
    "POINTER": Form.POINTER,
    "LVALUEREFERENCE": Form.REFERENCE,
    "RVALUEREFERENCE": Form.REFERENCE,
}


class Compiler:
    """Its first answer costs a parse, so ask only about what is on its way to being a finding.

    It answers None where a missing header or a template's parameter leaves libclang unsure.
    """

    def __init__(
        self, unit: Callable[[], Unit], visible: Visible, types: Types, facts: Facts
    ) -> None:
        self._unit = unit
        self._visible = visible
        self._types = types
        self._facts = facts
        self._classes: dict[str, Type] = {}

    def type_of_variable(self, variable: Variable) -> Type | None:
        unit = self._unit()
        cursor = unit.declaration(variable)
        if cursor is None or (variable.type and unit.has_error(variable.type)):
            return None
        return self._trusted(self._convert(cursor.type))

    def type_of(self, invocation: Node) -> Type | None:
        """Of a call or a `new`."""
        callee = invocation.identifier if isinstance(invocation, Call) else None
        cursor = self._unit().expression(invocation, callee)
        return None if cursor is None else self._trusted(self._convert(cursor.type))

    def chosen(self, name: Node, overloads: list[Function]) -> list[Function]:
        """The one that a name stands for; all of them if libclang cannot tell."""
        if len(overloads) < 2 or (place := self._unit().referenced(name)) is None:
            return overloads

        def is_there(function: Function) -> bool:
            return ((at := function.name.locate()).path, at.line) == place

        defined = self._types.calls.defined
        return [f for f in overloads if any(map(is_there, (f, *defined([f]))))] or overloads

    def function_named(self, word: Node) -> Function | None:
        """As it is declared, unless the facts describe its library."""
        path, line = self._unit().referenced(word) or ("", 0)
        if not path or self._visible.is_described(path):
            return None
        name = self._visible.tree(path).on_line(line, word.text)
        head = next((n for n in name.ancestors() if n.kind.endswith(_HEADS)), None)
        return Function(head.raw, head.prepared) if head else None

    def _trusted(self, found: Type | None) -> Type | None:
        """With a header missing, `int` may stand for anything."""
        target = found.arguments[0] if found and found.is_indirect else found
        if target is None or target is UNKNOWN:
            return None
        return None if target.form is Form.PLAIN and self._unit().missing_headers else found

    def _convert(self, written: Any) -> Type | None:
        canonical = written.get_canonical()
        kind = canonical.kind.name
        if kind in _ARRAYS:
            return self._convert(canonical.element_type)
        if kind in _INDIRECT:
            return Type(
                _INDIRECT[kind], arguments=[self._convert(canonical.get_pointee()) or UNKNOWN]
            )
        if kind in ("UNEXPOSED", "DEPENDENT", "AUTO"):
            return None
        if kind != "RECORD":
            return PLAIN
        if canonical.spelling not in self._classes:
            self._classes[canonical.spelling] = self._class(canonical)
        return self._classes[canonical.spelling]

    def _class(self, canonical: Any) -> Type:
        declaration = canonical.get_declaration()
        names, parent = [], declaration
        while parent is not None and parent.kind.name != "TRANSLATION_UNIT":
            if not parent.is_anonymous() and parent.kind.name != "LINKAGE_SPEC":
                names.append(parent.spelling)
            parent = parent.semantic_parent
        name = plain_name("::".join(reversed(names)))
        given = map(
            canonical.get_template_argument_type, range(canonical.get_num_template_arguments())
        )
        arguments = [self._convert(argument) or PLAIN for argument in given]
        if name.startswith("std::") or is_described(name, self._facts):
            return Type(Form.CLASS, name, arguments)
        definition = declaration.get_definition()
        if definition is None and not arguments:
            return Type(Form.UNKNOWN, name, written=self._node_of(declaration))
        record = self._record_of(definition or declaration)
        return Type(
            Form.CLASS, name, arguments, record, lambda: self._parts(canonical, record, arguments)
        )

    def _node_of(self, cursor: Any) -> Node | None:
        path = path_of(cursor.location)
        if not path or self._visible.is_described(path):
            return None
        return self._visible.tree(path).on_line(cursor.location.line, cursor.spelling)

    def _record_of(self, definition: Any) -> Record | None:
        node = self._node_of(definition)
        if node is None:
            return None
        names = ("", definition.spelling)
        around = (n for n in (node, *node.ancestors()) if isinstance(n, Record) and n.body)
        inside = (n for n in (node.parent or node).children if isinstance(n, Record) and n.body)
        found = (r for r in (*inside, *around, *self._visible.tree_at(node).records))
        return next(
            (r for r in found if r.identifier in names and (r.identifier or node in r)), None
        )

    def _parts(self, canonical: Any, record: Record | None, arguments: list[Type]) -> list[Part]:
        if canonical.get_declaration().kind.name == "UNION_DECL":
            return []
        is_invalid = libclang.bindings().conf.lib.clang_isInvalidDeclaration
        parts = []
        for is_base, members in ((False, canonical.get_fields()), (True, canonical.get_bases())):
            for member in members:
                if not is_invalid(member) and (converted := self._convert(member.type)):
                    name = converted.short_name if is_base else member.spelling
                    bases = (b for b in record.bases if b.last_name.text == name) if record else ()
                    site = next(iter(bases), None) if is_base else self._node_of(member)
                    parts.append(Part(name, converted, site, is_base))
        # A specialisation that nothing instantiated has no members, and errors lose some silently.
        if record and (self._unit().problems or canonical.get_size() < 0):
            known = {part.name for part in parts}
            spelled = self._types.parts_of(record, bound(record.generics, arguments))
            parts += [part for part in spelled if part.name not in known]
        return parts
