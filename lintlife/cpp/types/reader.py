"""The type that a declaration spells."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lintlife.core.facts import Facts
from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Record, Variable, declarator_chain
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.declarations import Alias, Entity, Generic
from lintlife.cpp.types.lookup import Lookup, is_specialisation, is_type
from lintlife.cpp.types.model import (
    PLAIN,
    UNKNOWN,
    Bindings,
    Form,
    Part,
    Type,
    bound,
    is_described,
    pointer_to,
)
from lintlife.cpp.types.spelling import Segment, is_name, segments

_OWN_ALLOCATOR = Type(Form.CLASS, "std::pmr::polymorphic_allocator")
_DEEPEST_ALIAS = 30
# For one declaration. A trait that names itself with new arguments doubles them at each level.
_MOST_READS = 300


class TypeReader:
    def __init__(self, names: Lookup, facts: Facts, deduce: Callable[[Node], Type]) -> None:
        self._names = names
        self._facts = facts
        self._deduce = deduce  # the type of an expression
        self._types: dict[tuple[Node, tuple[tuple[str, Type], ...]], Type] = {}
        self._depth = 0
        self._reads = 0  # since the outermost one began

    def read(self, written: Node | None, bindings: Bindings | None = None) -> Type:
        if written is None:
            return PLAIN
        if self._depth > _DEEPEST_ALIAS:
            return UNKNOWN
        key = written, tuple((bindings or {}).items())
        if key not in self._types:
            self._reads = self._reads + 1 if self._depth else 0
            if self._reads > _MOST_READS:
                return UNKNOWN
            self._types[key] = PLAIN
            self._depth += 1
            try:
                self._types[key] = self._read(written, bindings or {})
            finally:
                self._depth -= 1
        return self._types[key]

    def of_variable(self, variable: Variable, bindings: Bindings | None = None) -> Type:
        written = variable.type
        if written and written.kind == "placeholder_type_specifier":
            return self._deduced(variable)
        found = self.read(written, bindings)
        is_deduced = not found.arguments and self._takes_its_arguments_type(found)
        if is_deduced and (given := variable.arguments):  # only now: a table may have very many
            found = Type(Form.CLASS, found.name, [self._deduce(value) for value in given])
        return declared(found, variable.chain)

    def of_record(
        self, record: Record, arguments: Sequence[Type] = (), outer: Bindings | None = None
    ) -> Type:
        if is_described(name := record.qualified, self._facts):
            return Type(Form.CLASS, name, arguments, record)
        bindings = {**(outer or {}), **bound(record.generics, arguments)}
        return Type(Form.CLASS, name, arguments, record, lambda: self.parts_of(record, bindings))

    def parts_of(self, record: Record, bindings: Bindings) -> list[Part]:
        if record.kind == "union_specifier":
            return []
        fields = (member for member in record.members if not member.is_static)
        parts = [Part(f.identifier, self.of_variable(f, bindings), f) for f in fields]
        parts += (part for inner in record.anonymous for part in self.parts_of(inner, bindings))
        bases = ((base, self.read(base, bindings)) for base in record.bases)
        return parts + [Part(base.last_name.text, found, base, True) for base, found in bases]

    def _takes_its_arguments_type(self, template: Type) -> bool:
        facts = self._facts
        return template.is_among(facts.inline_wrappers, facts.smart_pointers, ("std::vector",))

    def _deduced(self, variable: Variable) -> Type:
        declaration = variable.declaration
        if declaration.kind == "for_range_loop" and (source := declaration.field("right")):
            found = element_of(self._deduce(source))
        elif given := variable.arguments:
            found = self._deduce(given[0])
        else:
            return Type(Form.GENERIC, "auto")
        if variable.pointers and found.form is not Form.POINTER:
            found = pointer_to(found)
        return Type(Form.REFERENCE, arguments=(found,)) if variable.is_reference else found

    def _read(self, written: Node, bindings: Bindings) -> Type:
        kind = written.kind
        if kind == "type_descriptor":
            chain = declarator_chain(written.field("declarator"))
            return declared(self.read(written.field("type"), bindings), chain)
        if isinstance(written, Record) and written.body:
            return self.of_record(written, (), bindings)
        if kind in ("decltype", "parameter_pack_expansion") and (inner := written.child()):
            return self._deduce(inner) if kind == "decltype" else self.read(inner, bindings)
        if (
            is_name(written)
            or isinstance(written, Record)
            or kind in ("dependent_type", "template_method")
        ):
            return self.named(segments(written), written, bindings)
        return Type(Form.PLAIN, " ".join(written.text.split()))

    def named(self, name: list[Segment], at: Node, bindings: Bindings) -> Type:
        words = tuple(segment.word for segment in name)
        if not words:
            return PLAIN
        if "<" in words[-1]:  # the parser was given it as one name
            return Type(Form.UNKNOWN, words[-1].partition("<")[0].rpartition("::")[2])
        arguments = [self.read(argument, bindings) for argument in name[-1].arguments]
        entities = self._names.find_words(words, at, is_type)
        if len(name) > 1 and self._is_dependent(name, at):
            owner = self.named(name[:-1], at, bindings)
            if owner.form is Form.GENERIC:
                return Type(Form.GENERIC, "::".join(words))
            if owner.record and self._is_specialised(words[:-1], at):
                return Type(Form.UNKNOWN, "::".join(words), owner.arguments)
            if owner.record:
                entities = self._names.members(owner.record, words[-1], is_type)
                bindings = {**bindings, **owner.bindings}
        if not entities and words[0] == "std" and words[-1] == "type" and len(name) > 1:
            traits = [self.read(argument, bindings) for argument in name[-2].arguments]
            return self._external((*words[:-2], f"{words[-2]}_t"), at, traits)
        if not entities:
            return self._external(words, at, arguments)
        return self._of_entity(entities, arguments, at, bindings)

    def _is_specialised(self, template: tuple[str, ...], at: Node) -> bool:
        """Only a compiler can choose among specialisations."""
        return any(map(is_specialisation, self._names.records(template, at)))

    def _is_dependent(self, name: list[Segment], at: Node) -> bool:
        """Whether what it means depends on the arguments of a template."""
        if name[0].word == "std":
            return False
        scopes = self._names.scopes_around(at)
        is_generic = any(scope.kind == "template_declaration" for scope in scopes) and any(
            isinstance(e, Generic) for e in self._names.nearby(name[0].word, at, is_type)
        )
        return is_generic or bool(name[-2].arguments)

    def _of_entity(
        self, entities: list[Entity], arguments: list[Type], at: Node, bindings: Bindings
    ) -> Type:
        own = [entity for entity in entities if entity.prepared is at.prepared] or entities
        records = (e for e in own if isinstance(e, Record))
        entity = min(records, key=is_specialisation, default=own[0])
        if isinstance(entity, Record):
            return self.of_record(entity, arguments, bindings if entity.generics else None)
        if isinstance(entity, Generic):
            return bindings.get(entity.text) or Type(Form.GENERIC, entity.text)
        if not isinstance(entity, Alias):
            return PLAIN
        if entity.kind == "using_declaration" and entity.target:
            *scopes, last = segments(entity.target)
            written = segments(at)[-1].arguments
            return self.named([*scopes, Segment(last.word, written)], entity.target, bindings)
        given = bound(self._names.generics_of(entity), arguments)
        return declared(self.read(entity.target, {**bindings, **given}), entity.chain)

    def _external(self, words: tuple[str, ...], at: Node, arguments: list[Type]) -> Type:
        facts = self._facts
        meanings = ["::".join(words)] if words[0] == "std" else self._names.meanings(words, at)
        name = next((m for m in meanings if is_described(m, facts)), meanings[0])
        if name.startswith("std::pmr::") and listed(f"std::{words[-1]}", facts.memory_owners):
            return Type(Form.CLASS, f"std::{words[-1]}", [*arguments, _OWN_ALLOCATOR])
        if name.endswith("_t") and not (arguments and is_described(name, facts)):
            # By the system's convention a number, or else a trait that computes a type.
            is_computed = any(argument.form is not Form.PLAIN for argument in arguments)
            return Type(Form.UNKNOWN if is_computed else Form.PLAIN, name, arguments)
        if name.startswith("std::") or is_described(name, facts):
            return Type(Form.CLASS, name, arguments)
        return Type(Form.UNKNOWN, name, arguments, written=at)

    def completed(self, found: Type) -> Type:
        """A class that is only declared here, as a hidden implementation is, by its definition."""
        at = found.written
        record = self._names.definition_of(found.short_name, at) if at else None
        return self.of_record(record, found.arguments) if record else found


def declared(base: Type, chain: Sequence[Node]) -> Type:
    """With what the declarators add."""
    for link in chain:
        if link.kind.endswith("pointer_declarator"):
            base = pointer_to(base)
        elif link.kind.endswith("reference_declarator"):
            base = Type(Form.REFERENCE, arguments=(base.value,))
        elif link.kind.endswith("function_declarator") and not _names_a_variable(link):
            base = PLAIN
    return base


def _names_a_variable(declarator: Node) -> bool:
    """`x(a)` in a function, which reads as a prototype."""
    inner = declarator.field("declarator")
    return inner is not None and inner.kind == "identifier"


def element_of(container: Type) -> Type:
    """What a subscript of a pointer or of a standard container gives."""
    if not container.arguments or container.record:
        return container if container.form is Form.PLAIN else Type(Form.UNKNOWN)
    is_map = "map" in container.short_name.lower() and len(container.arguments) > 1
    return container.arguments[is_map]
