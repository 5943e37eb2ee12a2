"""The flow graph of a function.

A step is a full expression, a variable's initialisation, or a `return` or `throw`. The operands of
`&&`, `||` and `?:` are laid down before the expression that holds them, as tests and steps.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

from lintlife.core.names import listed
from lintlife.cpp.syntax.constructs import Call, Function, Variable, variables_of
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.operands import branches, evaluated
from lintlife.flow.builder import Builder, Ends, Label, Scope
from lintlife.flow.graph import Graph, Kind

_THROWING = ("call_expression", "compound_literal_expression", "new_expression")
_PLAIN_TYPES = ("primitive_type", "sized_type_specifier", "enum_specifier")


@lru_cache(maxsize=256)
def graph_of(function: Function, never_returns: tuple[str, ...] = ()) -> Graph[Node]:
    """A path ends at a call to one of `never_returns`."""
    return _Layer(function, never_returns).graph


class _Layer:
    def __init__(self, function: Function, never_returns: tuple[str, ...]) -> None:
        self._builder = builder = Builder[Node]()
        self._never_returns = never_returns
        self._parameters = function.parameters
        self._tries = 0
        self._labels: dict[str, Label[Node]] = {}
        self._gotos: list[tuple[str, Ends[Node], Scope[Node] | None]] = []
        self._cases: dict[Node, Ends[Node]] = {}
        for parameter in function.parameters:
            self._enter_scope_of(parameter)
        for member in _initialised_members(function):
            self._step(member)
        self._statement(function.body)
        builder.return_()
        for name, builder.ends, builder.scope in self._gotos:
            for target in [name] if name in self._labels else self._computed_targets(function):
                ends = builder.ends
                builder.jump(self._labels[target])
                builder.ends = ends
        self.graph = builder.graph

    def _computed_targets(self, function: Function) -> list[str]:
        """The labels whose address is taken; all of them, if that is out of sight."""
        pointers = ("".join(node.text.split()) for node in function.find("pointer_expression"))
        taken = {text[2:] for text in pointers if text.startswith("&&")}
        return [name for name in self._labels if name in taken] or list(self._labels)

    def _statement(self, node: Node | None) -> None:
        if node is None or isinstance(node, Function):  # defining one runs none of it
            return
        if lay := _STATEMENTS.get(node.kind):
            lay(self, node)
        elif node.kind.endswith(("_expression", "identifier", "_literal", "_statement")):
            self._step(node)

    def _scoped(self, node: Node | None) -> None:
        with self._builder.block():
            self._statement(node)

    def _sequence(self, node: Node) -> None:
        for child in node.children:
            self._statement(child)

    def _block(self, node: Node) -> None:
        with self._builder.block():
            self._sequence(node)

    # ---- Expressions ----

    def _lay_operands(self, node: Node) -> bool:
        """Lays down the parts that branch. Says whether the rest may throw to a handler."""
        text = node.declaration.text if isinstance(node, Variable) else node.text
        if not self._tries and not any(
            sign in text for sign in ("&&", "||", "?", "{", " and ", " or ")
        ):
            return False
        parts = evaluated(node)
        for part in filter(branches, parts):
            if part.kind == "compound_statement":
                self._block(part)
            elif part.kind == "conditional_expression":
                arms = (part.field("consequence"), part.field("alternative"))
                self._either(part.field("condition"), *arms, lay=self._step)
            else:
                true, false = self._condition(part)
                self._builder.ends = true + false
        return self._tries > 0 and any(part.kind in _THROWING for part in parts)

    def _step(self, node: Node | None) -> None:
        if node is None:
            return
        if node.kind == "comma_expression":
            for part in node.children:
                self._step(part)
            return
        self._builder.step(node, may_raise=self._lay_operands(node))
        if isinstance(call := node.bare, Call) and listed(call.identifier, self._never_returns):
            self._builder.ends = []

    def _condition(self, node: Node | None) -> tuple[Ends[Node], Ends[Node]]:
        builder = self._builder
        value = 1 if node is None else node.integer
        if node is None or value is not None:
            ends, builder.ends = builder.ends, []
            return (ends, []) if value else ([], ends)
        if node.kind == "condition_clause":
            self._statement(node.field("initializer"))
            return self._condition(node.field("value"))
        if node.kind == "declaration":
            self._declaration(node)
            return builder.test(node)
        if node.kind == "parenthesized_expression" or node.operator == "!":
            true, false = self._condition(node.child())
            return (false, true) if node.operator else (true, false)
        if isinstance(node, Call) and (condition := node.hinted):
            return self._condition(condition)
        if node.kind == "comma_expression":
            self._step(node.field("left"))
            return self._condition(node.field("right"))
        if node.kind == "conditional_expression" and node.field("consequence"):
            builder.ends, otherwise = self._condition(node.field("condition"))
            true, false = self._condition(node.field("consequence"))
            builder.ends = otherwise
            more_true, more_false = self._condition(node.field("alternative"))
            return true + more_true, false + more_false
        if node.kind == "binary_expression" and branches(node):
            return self._short_circuit(node)
        return builder.test(node, may_raise=self._lay_operands(node))

    def _short_circuit(self, node: Node) -> tuple[Ends[Node], Ends[Node]]:
        sign, parts = node.operator, []
        while node.kind == "binary_expression" and node.operator == sign:
            parts.append(node.children[-1])
            node = node.children[0]
        decided: Ends[Node] = []
        for part in (node, *reversed(parts)):
            true, false = self._condition(part)
            self._builder.ends = true if sign == "&&" else false
            decided += false if sign == "&&" else true
        rest, self._builder.ends = self._builder.ends, []
        return (rest, decided) if sign == "&&" else (decided, rest)

    def _either(
        self,
        condition: Node | None,
        first: Node | None,
        second: Node | None,
        lay: Callable[[Node | None], None],
    ) -> None:
        builder = self._builder
        builder.ends, otherwise = self._condition(condition)
        lay(first)
        after, builder.ends = builder.ends, otherwise
        lay(second)
        builder.ends = after + builder.ends

    # ---- Statements ----

    def _declaration(self, node: Node) -> None:
        for variable in variables_of(node, in_function=True):
            if variable not in self._parameters:  # as in a K&R definition
                self._step(variable)
                self._enter_scope_of(variable)

    def _enter_scope_of(self, variable: Variable) -> None:
        is_plain = variable.type is None or variable.type.kind in _PLAIN_TYPES
        if not (is_plain or variable.is_indirect or variable.is_static):
            self._builder.open_scope(lambda: self._builder.step(variable, kind=Kind.LEAVE))

    def _if(self, node: Node) -> None:
        with self._builder.block():
            arms = (node.field("consequence"), node.field("alternative"))
            self._either(node.field("condition"), *arms, lay=self._scoped)

    def _loop(self, node: Node) -> None:
        builder = self._builder
        with builder.block():
            self._statement(node.field("initializer"))
            self._step(node.field("right"))
            head, again, after = builder.label(), builder.label(), builder.label()
            builder.place(head)
            with builder.block():
                if node.kind != "do_statement":
                    is_opaque = node.kind in ("for_range_loop", "function_definition")
                    condition = node.field("condition")
                    true, builder.ends = (
                        builder.test(node) if is_opaque else self._condition(condition)
                    )
                    builder.jump(after)
                    builder.ends = true
                if node.kind == "for_range_loop":
                    self._declaration(node)
                with builder.aiming(on_break=after, on_continue=again):
                    self._scoped(node.field("body"))
            builder.place(again)
            self._step(node.field("update"))
            done: Ends[Node] = []
            if node.kind == "do_statement":
                builder.ends, done = self._condition(node.field("condition"))
            builder.jump(head)
            builder.ends = done
            builder.place(after)

    def _switch(self, node: Node) -> None:
        builder, clause, body = self._builder, node.field("condition"), node.field("body")
        with builder.block():
            self._statement(clause and clause.field("initializer"))
            self._statement(clause and clause.field("value"))
            after = builder.label()
            cases = list(_cases(body))
            for case in (case for case in cases if case.field("value")):
                self._cases[case], builder.ends = builder.test(case)
            if default := next((case for case in cases if not case.field("value")), None):
                self._cases[default], builder.ends = builder.ends, []
            builder.jump(after)
            with builder.aiming(on_break=after):
                self._scoped(body)
            builder.place(after)

    def _case(self, node: Node) -> None:
        self._builder.ends = self._builder.ends + self._cases.pop(node, [])
        for child in node.children[bool(node.field("value")) :]:
            self._statement(child)

    def _labelled(self, node: Node) -> None:
        name, *rest = node.children
        self._labels[name.text] = self._builder.label()
        self._builder.place(self._labels[name.text])
        for child in rest:
            self._statement(child)

    def _goto(self, node: Node) -> None:
        """Joined up at the end, when the scope of every label is known."""
        builder = self._builder
        builder.step(node)
        self._gotos.append(
            (name.text if (name := node.child()) else "", builder.ends, builder.scope)
        )
        builder.ends = []

    def _break(self, node: Node) -> None:
        targets = self._builder.targets
        if label := targets.on_break if node.kind == "break_statement" else targets.on_continue:
            self._builder.step(node)
            self._builder.jump(label)

    def _return(self, node: Node) -> None:
        self._step(node)
        self._builder.return_()

    def _throw(self, node: Node) -> None:
        self._lay_operands(node)
        self._builder.raise_(node)

    def _try(self, node: Node) -> None:
        builder = self._builder
        handlers, after = builder.label(), builder.label()
        self._tries += 1
        with builder.aiming(on_raise=handlers):
            self._statement(node.field("body"))
        self._tries -= 1
        builder.jump(after)
        builder.place(handlers)
        for clause in (child for child in node.children if child.kind == "catch_clause"):
            builder.ends, others = builder.test(clause)
            self._statement(clause.field("body"))
            builder.jump(after)
            caught = clause.field("parameters")
            builder.ends = others if caught and caught.children else []
        builder.raise_()
        builder.place(after)


def _initialised_members(function: Function) -> list[Node]:
    members = function.child("field_initializer_list")
    return members.children if members else []


def _cases(body: Node | None) -> Iterator[Node]:
    """Those of one switch, at any depth of its body."""
    for child in body.children if body else ():
        if child.kind == "case_statement":
            yield child
        if child.kind != "switch_statement" and child.kind.endswith(("statement", "_clause")):
            yield from _cases(child)


_STATEMENTS: dict[str, Callable[[_Layer, Node], None]] = {
    "compound_statement": _Layer._block,
    "expression_statement": _Layer._sequence,
    "attributed_statement": _Layer._sequence,
    "init_statement": _Layer._sequence,
    "else_clause": _Layer._sequence,
    "declaration": _Layer._declaration,
    "if_statement": _Layer._if,
    "while_statement": _Layer._loop,
    "do_statement": _Layer._loop,
    "for_statement": _Layer._loop,
    "for_range_loop": _Layer._loop,
    "function_definition": _Layer._loop,  # how an unknown `FOR_EACH(item, list) { ... }` reads
    "switch_statement": _Layer._switch,
    "case_statement": _Layer._case,
    "labeled_statement": _Layer._labelled,
    "goto_statement": _Layer._goto,
    "break_statement": _Layer._break,
    "continue_statement": _Layer._break,
    "return_statement": _Layer._return,
    "co_return_statement": _Layer._return,
    "throw_statement": _Layer._throw,
    "try_statement": _Layer._try,
}
