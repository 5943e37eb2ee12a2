"""The nodes that rules ask about: functions, calls, variables and classes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from lintlife.cpp.syntax.grammar import errors
from lintlife.cpp.syntax.nodes import FUNCTION_KINDS, RECORD_KINDS, Node

_PARAMETER_KINDS = (
    "parameter_declaration",
    "optional_parameter_declaration",
    "variadic_parameter_declaration",
)
_FUNCTION_DECLARATORS = ("function_declarator", "abstract_function_declarator")


def declarator_chain(declarator: Node | None) -> list[Node]:
    """From the outermost declarator to the name, if it has one."""
    chain = []
    while declarator:
        chain.append(declarator)
        if declarator.kind == "structured_binding_declarator" or not (
            declarator.kind.endswith("declarator") or declarator.kind == "operator_cast"
        ):
            break
        inner = [
            c for c in declarator.children if c.kind.endswith(("declarator", "identifier", "name"))
        ]
        declarator = declarator.field("declarator") or next(iter(inner), None)
    return chain


class Variable(Node):
    """One declarator of a declaration. As a site it is the name."""

    def __init__(self, declaration: Node, chain: list[Node]) -> None:
        is_named = bool(chain) and not chain[-1].kind.endswith("declarator")
        name = chain[-1].last_name if is_named else declaration
        super().__init__(name.raw, name.prepared)
        self.declaration = declaration
        self.chain = chain
        self.identifier = name.text if is_named else ""

    @property
    def type(self) -> Node | None:
        """Without the specifiers, and without what the declarator adds."""
        return self.declaration.field("type")

    @property
    def specifiers(self) -> set[str]:
        kinds = ("storage_class_specifier", "type_qualifier")
        return {child.text for child in self.declaration.children if child.kind in kinds}

    @property
    def is_static(self) -> bool:
        """By its own specifiers; a variable at namespace scope needs none."""
        return not self.specifiers.isdisjoint(("static", "thread_local", "__thread", "extern"))

    @property
    def owner(self) -> str:
        """`A` of `int A::count`."""
        return "".join(self.chain[-1].scopes[-1:]) if self.chain else ""

    @property
    def pointers(self) -> int:
        return sum(link.kind.endswith("pointer_declarator") for link in self.chain)

    @property
    def is_reference(self) -> bool:
        return any(link.kind.endswith("reference_declarator") for link in self.chain)

    @property
    def is_array(self) -> bool:
        return any(link.kind.endswith("array_declarator") for link in self.chain)

    @property
    def is_indirect(self) -> bool:
        return self.is_reference or self.pointers > 0

    @property
    def initializer(self) -> Node | None:
        """An expression, or a list in parentheses or braces."""
        if not self.chain:
            return None
        outermost = self.chain[0]
        if outermost.kind == "init_declarator":
            return outermost.field("value")
        if len(self.chain) > 1 and self.chain[-2].kind == "function_declarator":
            return self.chain[-2].field("parameters")  # `T x(a)`, which reads as a prototype
        values = self.declaration.fields("default_value") + self.declaration.fields("value")
        later = [d.start for d in self.declaration.fields("declarator") if d.start > self.start]
        stop = min(later, default=self.declaration.stop)
        return next((value for value in values if self.start < value.start < stop), None)

    @property
    def arguments(self) -> list[Node]:
        """What it is initialised from. In `T x(a)`, `a` is a `type_identifier`."""
        if (given := self.initializer) is None:
            return []
        if given.kind == "parameter_list":
            return [(c.child() if len(c.children) == 1 else c) or c for c in given.children]
        return given.children if given.kind in ("argument_list", "initializer_list") else [given]


def variables_of(declaration: Node, *, in_function: bool = False) -> list[Variable]:
    """Prototypes are left out. In a function, `T x(a)` is taken for a variable."""
    found = []
    for chain in map(declarator_chain, declaration.fields("declarator")):
        if chain[-1].kind == "structured_binding_declarator":
            found += [Variable(declaration, [*chain, name]) for name in chain[-1].children]
        elif not _is_prototype(chain, in_function) or declaration.kind in _PARAMETER_KINDS:
            found.append(Variable(declaration, chain))
    if declaration.kind in _PARAMETER_KINDS and not found:
        return [] if declaration.text == "void" else [Variable(declaration, [])]
    return found


def _is_prototype(chain: list[Node], in_function: bool) -> bool:
    if len(chain) < 2 or chain[-2].kind != "function_declarator":
        return False
    given = (listed := chain[-2].field("parameters")) and listed.children
    if not in_function or not given:
        return True
    declarators = [parameter.field("declarator") for parameter in given]
    return any(
        c.kind == "primitive_type" for parameter in given for c in parameter.children
    ) or any(
        d and d.kind not in ("abstract_function_declarator", "abstract_array_declarator")
        for d in declarators
    )


def _generics(node: Node) -> tuple[str, ...]:
    """The template parameters that are in force, its own first."""
    names: list[str] = []
    for outer in node.ancestors():
        if outer.kind == "template_declaration" and (listed := outer.field("parameters")):
            for parameter in listed.children:
                chain = declarator_chain(parameter.field("declarator"))
                name = chain[-1] if chain else parameter.child("type_identifier")
                names.append(name.text if name else "")
    return tuple(names)


class Call(Node, kinds=("call_expression", "compound_literal_expression")):
    """`receiver.qualifier::name<generics>(arguments)`; or the same with braces."""

    @cached_property
    def callee(self) -> Node:
        return self.field("function") or self.field("type") or self

    @cached_property
    def name(self) -> Node:
        return self.callee.last_name

    @property
    def identifier(self) -> str:
        return self.name.text

    @property
    def qualifier(self) -> str:
        return "::".join((self.callee.field("field") or self.callee).scopes)

    @property
    def receiver(self) -> Node | None:
        return self.callee.field("argument") if self.callee.kind == "field_expression" else None

    @property
    def generics(self) -> list[Node]:
        template = self.name.parent
        if template is None or not template.kind.startswith("template_"):
            return []
        return given.children if (given := template.field("arguments")) else []

    @cached_property
    def arguments(self) -> list[Node]:
        return given.children if (given := self.field("arguments") or self.field("value")) else []

    @property
    def hinted(self) -> Node | None:
        """The condition in a branch hint, also if the macro's definition is out of sight."""
        name, given = self.identifier, self.arguments
        is_macro = name.lower().rpartition("_")[2] in ("likely", "unlikely") and len(given) == 1
        return given[0] if given and (is_macro or name == "__builtin_expect") else None


class Function(Node, kinds=FUNCTION_KINDS):
    """A definition, or a lambda."""

    def find(self, *kinds: str, lambdas: bool = True) -> Iterator[Node]:
        """Each caller and each variable leads to the same searches of a body."""
        if (key := (kinds, lambdas)) not in self._found:
            self._found[key] = tuple(super().find(*kinds, lambdas=lambdas))
        return iter(self._found[key])

    @cached_property
    def _found(self) -> dict[tuple[tuple[str, ...], bool], tuple[Node, ...]]:
        return {}

    @property
    def is_lambda(self) -> bool:
        return self.kind == "lambda_expression"

    @cached_property
    def _chain(self) -> list[Node]:
        chain = declarator_chain(self.field("declarator"))
        if chain and chain[-1].last_name.kind == "operator_cast":
            chain += declarator_chain(chain[-1].last_name.field("declarator"))
        return chain

    @cached_property
    def _signature(self) -> Node | None:
        return next((n for n in reversed(self._chain) if n.kind in _FUNCTION_DECLARATORS), None)

    @cached_property
    def _full_name(self) -> Node:
        names = (link for link in self._chain if not link.kind.endswith("declarator"))
        return self.field("captures") or next(names, self)

    @cached_property
    def name(self) -> Node:
        """Of a lambda, its captures."""
        return self._full_name.last_name

    @cached_property
    def identifier(self) -> str:
        if self.is_lambda:
            return "lambda"
        is_cast = self.name.kind == "operator_cast"
        text = self.name.text.partition("(")[0] if is_cast else self.name.text
        return re.sub(r"\s+(?!\w)|(?<=~)\s+", "", " ".join(text.split()))

    @cached_property
    def owner(self) -> str:
        """The class or namespace that qualifies its name, or else the class around it."""
        if scopes := self._full_name.scopes:
            return scopes[-1]
        around = (n for n in self.ancestors() if isinstance(n, Record | Function))
        record = None if self.is_lambda else next(around, None)
        return record.identifier if isinstance(record, Record) else ""

    @cached_property
    def parameters(self) -> list[Variable]:
        listed = self._signature and self._signature.field("parameters")
        children = listed.children if listed else []
        if declared := self._declared_after_list:
            return [declared.get(c.text) or Variable(c, c.children[:1]) for c in children]
        return [v for child in children for v in variables_of(child)]

    @cached_property
    def _declared_after_list(self) -> dict[str, Variable]:
        """The parameters of a K&R definition, which the parser is shown as its first statements."""
        body = self.field("body")
        if body is None or self.prepared.text[body.start] == "{":
            return {}
        brace = self.prepared.text.find("{", body.start)
        declarations = (child for child in body.children if child.stop <= brace)
        return {v.identifier: v for d in declarations for v in variables_of(d, in_function=True)}

    @property
    def result(self) -> Node | None:
        """Its type, without `result_pointers`."""
        trailing = self._signature and self._signature.child("trailing_return_type")
        return trailing.child() if trailing else self.field("type")

    @property
    def deduces_result(self) -> bool:
        """With `auto` or `decltype`."""
        type_ = self.result and (self.result.field("type") or self.result)
        return type_ is not None and type_.kind in ("placeholder_type_specifier", "decltype")

    @property
    def result_pointers(self) -> int:
        chain = declarator_chain(self.result and self.result.field("declarator")) or self._chain
        return sum(link.kind.endswith("pointer_declarator") for link in chain)

    @property
    def is_static(self) -> bool:
        return any(
            c.kind == "storage_class_specifier" and c.text == "static" for c in self.children
        )

    @property
    def body(self) -> Node | None:
        """None if it is defaulted, deleted or pure."""
        return self.field("body") or self.child("try_statement")

    @property
    def captures(self) -> list[Node]:
        return listed.children if (listed := self.field("captures")) else []

    @cached_property
    def generics(self) -> tuple[str, ...]:
        return _generics(self)

    @cached_property
    def locals(self) -> list[Variable]:
        """Like `calls`, without those of the lambdas inside it."""
        declarations = self.find("declaration", "for_range_loop", lambdas=False)
        found = (v for d in declarations for v in variables_of(d, in_function=True))
        return [v for v in found if v not in self._declared_after_list.values()]

    @cached_property
    def calls(self) -> list[Call]:
        found = self.find("call_expression", "compound_literal_expression", lambdas=False)
        return [call for call in found if isinstance(call, Call)]

    @cached_property
    def lambdas(self) -> list[Function]:
        """At any depth."""
        return [found for found in self.find("lambda_expression") if isinstance(found, Function)]

    @cached_property
    def wreckage(self) -> list[Node]:
        """The errors in its body that could not be confined, so that its flow is unknown."""
        return list(map(self.wrap, errors((self.body or self).raw)))

    @cached_property
    def unread(self) -> list[Node]:
        """The confined errors that may do something. A type, as a macro's argument, does not."""
        parts = list((self.body or self).unread_parts())
        around = (self, *self.lambdas) if parts else ()
        names = {v.identifier for f in around for v in (*f.parameters, *f.locals)} | {"this"}
        return [
            part
            for part in parts
            if not names.isdisjoint(part.words)
            or any(sign in part.text for sign in "({")
            or (part.parent or part).kind == "expression_statement"
        ]

    @property
    def error(self) -> Node | None:
        """A part of its body that does not parse, for an analysis that needs all of it."""
        return next(iter(self.wreckage or self.unread), None)

    def symbol_for(self, inner: Node) -> str | None:
        body = self.body
        if self.is_lambda or body is None or self.prepared.use_at(body.stop - 1):
            return None
        if macro := self.prepared.use_at(self.name.start):
            return macro.name if inner.extent[0] > macro.start else None
        if self._signature and inner.start < self.name.stop:
            return None
        return "::".join(filter(None, (self.owner, self.identifier)))


def function_around(node: Node) -> Function | None:
    """The innermost, which may be a lambda."""
    return next((outer for outer in node.ancestors() if isinstance(outer, Function)), None)


class Record(Node, kinds=RECORD_KINDS):
    """A class, struct or union. Only a definition has a `body`."""

    @property
    def body(self) -> Node | None:
        return self.field("body")

    @cached_property
    def identifier(self) -> str:
        """Without a name of its own, that of its typedef."""
        if name := self.field("name"):
            return name.last_name.text
        parent = self.parent
        is_aliased = parent is not None and parent.kind == "type_definition"
        chain = declarator_chain(parent.field("declarator")) if parent and is_aliased else []
        return chain[-1].text if chain else ""

    @cached_property
    def qualified(self) -> str:
        outer = [n.identifier for n in self.ancestors() if isinstance(n, Record)]
        return "::".join(filter(None, (self.namespace, *reversed(outer), self.identifier)))

    @cached_property
    def bases(self) -> list[Node]:
        clause = self.child("base_class_clause")
        return [c for c in clause.children if c.kind != "access_specifier"] if clause else []

    @cached_property
    def generics(self) -> tuple[str, ...]:
        return _generics(self)

    @cached_property
    def hides_implementation(self) -> bool:
        """It declares a class that a source file defines."""
        nested = self.find("struct_specifier", "class_specifier")
        return any(inner.field("body") is None for inner in nested)

    @cached_property
    def members(self) -> list[Variable]:
        """Static ones too."""
        declarations = self.body.children if self.body else []
        return [v for d in declarations if d.kind == "field_declaration" for v in variables_of(d)]

    @cached_property
    def anonymous(self) -> list[Record]:
        """The unnamed structs and unions whose members count as its own."""
        declared = ((d, d.field("type")) for d in (self.body.children if self.body else ()))
        inner = ((d, found) for d, found in declared if isinstance(found, Record))
        return [found for d, found in inner if not found.identifier and not variables_of(d)]

    @cached_property
    def methods(self) -> list[Function]:
        """Those that are defined inside it."""
        inside = self.body.children if self.body else []
        inside += [c for n in inside if n.kind == "template_declaration" for c in n.children]
        return [node for node in inside if isinstance(node, Function)]

    def symbol_for(self, inner: Node) -> str | None:
        body = self.body
        is_written = body is not None and not self.prepared.use_at(body.stop - 1)
        return self.identifier if body and is_written and inner in body else None
