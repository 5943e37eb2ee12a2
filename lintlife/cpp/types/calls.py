"""Which functions a call may reach, and where they are defined."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Call, Function, Record, Variable, variables_of
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.expressions import arguments_of, object_of
from lintlife.cpp.syntax.nodes import CASTS, Node
from lintlife.cpp.types.declarations import Alias, Entity, qualifier_of
from lintlife.cpp.types.lookup import Lookup
from lintlife.cpp.types.model import Bindings, Form, Type, bound
from lintlife.cpp.types.overloads import best_matches, deduce, same_parameters, with_arity
from lintlife.cpp.types.spelling import is_name
from lintlife.cpp.types.visible import Visible

if TYPE_CHECKING:
    from lintlife.cpp.types.inference import Types

_DEEPEST_CALLABLE = 6
# What wraps a function, which is its first argument.
_FUNCTION_WRAPPERS = ("*function", "*Function", "overload_cast", "bind", "bind_front", "mem_fn")


class Calls:
    def __init__(self, names: Lookup, visible: Visible, types: Types) -> None:
        self._names = names
        self._visible = visible
        self._types = types
        self._overloads: dict[Call, list[Function]] = {}
        self._definitions: dict[Function, Function | None] = {}

    def definitions(self, invocation: Node) -> list[Function]:
        """The bodies that a call, a `new`, a declaration or an initialiser may run."""
        return self.defined(self.signatures(invocation))

    def signatures(self, invocation: Node) -> list[Function]:
        """The same, as they are declared. Several, if the types in sight do not decide."""
        if isinstance(invocation, Call) and (found := self.overloads(invocation)):
            return found
        made = self._types.constructed(invocation)
        given = [self._types.of(argument) for argument in arguments_of(invocation)]
        return self.constructors(made, given) if made else []

    def overloads(self, call: Call) -> list[Function]:
        """Constructors aside."""
        if call not in self._overloads:
            self._overloads[call] = []
            named = with_arity(self._named(call), call.arguments)
            if len(named) > 1:
                named = self._matching(named, [self._types.of(given) for given in call.arguments])
            self._overloads[call] = named
        return self._overloads[call]

    def constructors(self, made: Type, given: Sequence[Type]) -> list[Function]:
        if made.record is None:
            return []
        own = self._functions(self._names.own_members(made.record, made.record.identifier))
        return self._matching(with_arity(own, given), given)

    def methods(self, owner: Type, word: str) -> list[Function]:
        """Its own, or else the nearest base's."""
        records = (base.record for base in owner.lineage() if base.record)
        found = (self._functions(self._names.own_members(record, word)) for record in records)
        return next(filter(None, found), [])

    def all_methods(self, record: Record) -> list[Function]:
        """Its own, as they are declared."""
        table = self._visible.declarations(record.prepared.path).inside(record.body or record)
        return self._functions(entity for named in table.names.values() for entity in named)

    def has_instance(self, function: Function) -> bool:
        """A definition outside its class does not repeat `static`."""
        record = self._names.class_of(function)
        if record is None or function.is_static:
            return False
        named = self._functions(self._names.own_members(record, function.identifier))
        declared = same_parameters(function, named)
        return not (declared and declared.is_static)

    def destructor(self, record: Record) -> Function | None:
        """As it is declared."""
        named = self._names.own_members(record, f"~{record.identifier}")
        return next(iter(self._functions(named)), None)

    def defined(self, functions: Iterable[Function | None]) -> list[Function]:
        """The definition of each that has one in the project."""
        found = (self._definition(function) for function in functions if function)
        return list(dict.fromkeys(filter(None, found)))

    def named(self, word: str, at: Node) -> list[Function]:
        """As they are declared, for a name that stands in no call of its own."""
        return self._functions(self._names.find_words((word,), at))

    def namesakes(self, word: str, at: Node, among: Container[str]) -> Iterator[list[Function]]:
        """What a name may mean that no header in sight declares: by file, the nearest first."""
        visible, home = self._visible, at.prepared.path
        for path in dict.fromkeys((home, *(p for p in visible.defining(at, word) if p in among))):
            named = [f for f in visible.tree(path).functions if f.identifier == word]
            is_private = named and all(f.is_static and not f.owner for f in named)
            if named and (not is_private or visible.are_compiled_together(home, path)):
                yield named

    def bindings(self, call: Call, function: Function) -> Bindings:
        """What the callee's template parameters are in this call."""
        if not function.generics:
            return {}
        types = self._types
        owner = types.object_type(call.receiver) if call.receiver else types.qualifier(call.callee)
        home = self._names.class_of(function)
        owner = next((base for base in owner.lineage() if home and base.record == home), owner)
        found = dict(owner.bindings)
        if owner.record and function not in owner.record:  # it may name them otherwise
            found |= zip(function.generics[-len(found) :], owner.arguments, strict=False)
        taken = {
            parameter.identifier or str(n): parameter
            for n, parameter in enumerate(function.parameters)
        }
        for name, argument in bound(list(taken), list(map(types.of, call.arguments))).items():
            found = deduce(types.of_variable(taken[name]), argument) | found
        return found | bound(
            self._names.generics_of(function), list(map(types.read, call.generics))
        )

    def overrides(self, method: Function) -> list[Function]:
        """The definitions, in the classes that derive from the method's own."""
        base, visible = self._names.class_of(method), self._visible
        if base is None or not method.identifier.isidentifier() or visible.is_library(method):
            return []
        paths = visible.defining(method, base.identifier)
        records = (r for path in paths for r in visible.tree(path).records if r.bases)
        derived = (
            record
            for record in records
            if base.qualified in (other.qualified for other in self._names.lineage(record)[1:])
        )
        named = (self._names.own_members(record, method.identifier) for record in derived)
        return self.defined(same_parameters(method, self._functions(found)) for found in named)

    def callables(self, expression: Node, depth: int = 0) -> list[Function]:
        """The functions that a value is: a lambda, `&f`, a functor, or a wrapper of one."""
        node, wanted = object_of(expression), self._wanted_parameters(expression)
        found: list[Function] = []
        if isinstance(node, Function):
            return [node]
        if depth > _DEEPEST_CALLABLE:
            return []
        if isinstance(node, Call):
            found = self.methods(self._types.constructed(node) or Type(Form.PLAIN), "operator()")
            if not found and node.arguments and listed(node.identifier, _FUNCTION_WRAPPERS):
                found = self.callables(node.arguments[0], depth + 1)
        elif is_name(node):
            entities = self._names.find(node)
            found = self._functions(entities)
            if entities and isinstance(variable := entities[0], Variable):
                found = self.methods(self._types.of_variable(variable).value, "operator()")
                found = found or [
                    f for a in variable.arguments[:1] for f in self.callables(a, depth + 1)
                ]
        if wanted is not None and len(found) > 1:
            found = self._matching([f for f in found if len(f.parameters) == len(wanted)], wanted)
        return found

    def _wanted_parameters(self, expression: Node) -> list[Type] | None:
        """Those by which `overload_cast<...>` or a cast chooses among overloads."""
        written = expression.field("type") if expression.kind == "cast_expression" else None
        if isinstance(expression, Call):
            if expression.identifier == "overload_cast":
                return list(map(self._types.read, expression.generics))
            written = (
                next(iter(expression.generics), None) if expression.identifier in CASTS else None
            )
        lists = (
            [n.field("parameters") for n in written.find("abstract_function_declarator")]
            if written
            else []
        )
        if not lists or lists[0] is None:
            return None
        return [self._types.of_variable(v) for p in lists[0].children for v in variables_of(p)]

    def _named(self, call: Call) -> list[Function]:
        if call.receiver:
            return self.methods(self._types.object_type(call.receiver), call.identifier)
        if not is_name(call.callee):
            return self.callables(call.callee)
        entities = self._names.find(call.callee)
        if entities and isinstance(entities[0], Variable):
            return self.callables(call.callee)
        return self._functions(entities)

    def _functions(self, entities: Iterable[Entity]) -> list[Function]:
        found: list[Function] = []
        for entity in entities:
            if isinstance(entity, Alias) and entity.kind == "using_declaration" and entity.target:
                found += [e for e in self._names.find(entity.target) if isinstance(e, Function)]
            elif isinstance(entity, Function) and not entity.child("delete_method_clause"):
                found.append(entity)
        return found

    def _matching(self, functions: list[Function], given: Sequence[Type]) -> list[Function]:
        if len(functions) < 2:
            return functions
        declared = [[self._types.of_variable(p) for p in f.parameters] for f in functions]
        return [functions[index] for index in best_matches(declared, given)]

    def _definition(self, function: Function) -> Function | None:
        if function.body or function.kind == "function_definition":
            return function if function.body else None
        if function not in self._definitions:
            self._definitions[function] = next(filter(None, self._searches(function)), None)
        return self._definitions[function]

    def _searches(self, prototype: Function) -> Iterator[Function | None]:
        visible, owner = self._visible, self._names.class_of(prototype)
        words = (*WORD.findall(prototype.identifier)[:1], *WORD.findall(prototype.owner))
        for path in visible.naming(visible.unit_of(prototype), *words) if words else ():
            yield self._defined_in(path, prototype, owner)
        is_private = prototype.is_static and not owner
        if words and not visible.is_library(prototype) and not is_private:
            for path in visible.defining(prototype, *words):
                yield self._defined_in(path, prototype, owner)

    def _defined_in(self, path: str, prototype: Function, owner: Record | None) -> Function | None:
        word = prototype.identifier
        named: list[Entity] = list(self._names.defined_outside(path, word))
        if owner is None:
            tables = self._visible.declarations(path).namespaces.values()
            named += [entity for table in tables for entity in table.names.get(word, ())]
        home = owner.identifier if owner else prototype.namespace.rpartition("::")[2]

        def is_its(function: Function) -> bool:
            if not owner and function.is_static and function.prepared is not prototype.prepared:
                return False
            scopes = qualifier_of(function) or function.namespace.split("::")
            return function.body is not None and scopes[-1] == home

        return same_parameters(
            prototype, [e for e in named if isinstance(e, Function) and is_its(e)]
        )
