"""Lowers libcst's expressions, and records which names each scope reads and binds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

import libcst as cst

from lintlife.python.syntax.nodes import (
    Argument,
    Assign,
    Attribute,
    Block,
    Call,
    Choice,
    Constant,
    Definition,
    Display,
    Element,
    Expression,
    Formal,
    Name,
    Node,
    Operation,
    Return,
    Scope,
    Subscript,
    Suspend,
    Use,
)
from lintlife.python.syntax.parts import FIRST_ORDER_IN_FUNCTION, Part
from lintlife.python.syntax.statements import Body, Branch, Condition, Loop, ShortCircuit

N = TypeVar("N", bound=Node)
_KEYWORDS = {"None": None, "True": True, "False": False}
_DISPLAYS: dict[type, Literal["tuple", "list", "set", "dict", "generator"]] = {
    cst.Tuple: "tuple",
    cst.List: "list",
    cst.Set: "set",
    cst.ListComp: "list",
    cst.SetComp: "set",
    cst.DictComp: "dict",
    cst.GeneratorExp: "generator",
}


class ExpressionLowering:
    def __init__(self, part: Part, scope: Scope) -> None:
        self.part = part
        self.file = scope.file
        self.scope = scope
        self._first_order = FIRST_ORDER_IN_FUNCTION if part.name else 0
        self.block = Block("body")
        self.body: Body = scope.body
        self.origins: list[cst.CSTNode] = []  # by each node's order
        self._renamed: dict[str, str] = {}

    def place(self, node: N, origin: cst.CSTNode) -> N:
        node.scope, node.block, node.order = (
            self.scope,
            self.block,
            self._first_order + len(self.origins),
        )
        node.use, node.part = Use.KEPT, self.part
        self.origins.append(origin)
        return node

    def event(self, node: N, origin: cst.CSTNode) -> N:
        self.scope.events.append(self.place(node, origin))
        self.body.append(node)
        return node

    def constant(self, value: object, origin: cst.CSTNode) -> Expression:
        return self.place(Constant(value), origin)

    def expression(self, node: cst.CSTNode, use: Use = Use.KEPT) -> Expression:
        handler = getattr(self, "_of_" + type(node).__name__, None)
        lowered: Expression = handler(node) if handler else self.constant(..., node)
        lowered.use = use
        if use is Use.DISCARDED and isinstance(lowered, Choice | Display):
            is_chain = isinstance(lowered, Choice) and lowered.operator != "if"
            for part in lowered.parts()[is_chain:]:
                part.use = use
        return lowered

    def annotation(self, node: cst.Annotation | None) -> Expression | None:
        """An annotation is no event and captures nothing."""
        with self.unrecorded():
            return self.expression(node.annotation) if node else None

    @contextmanager
    def unrecorded(self) -> Iterator[None]:
        scope = self.scope
        kept = scope.events, scope.reads, scope.attributes, scope.children, scope.bindings
        scope.events, scope.reads, scope.attributes, scope.children = [], {}, {}, []
        scope.bindings = {}
        with self.inside(self.block, []):
            yield
        scope.events, scope.reads, scope.attributes, scope.children, scope.bindings = kept

    def argument(self, node: cst.Arg) -> Argument:
        keyword = node.keyword.value if node.keyword else None
        return Argument(self.expression(node.value), keyword, node.star)

    def branches(self, test: Expression) -> list[Block]:
        both: list[Block] = []
        both += [Block("if", self.block, test, holds, both) for holds in (True, False)]
        return both

    def assign(self, target: cst.CSTNode, value: Expression | None, origin: cst.CSTNode) -> None:
        if isinstance(target, cst.Tuple | cst.List):
            for index, element in zip(_indexes(target), target.elements, strict=True):
                part = value and self.place(Element(value, index), element.value)
                self.assign(element.value, part, origin)
        elif isinstance(target, cst.Name):
            self.store(self._name(target), value, origin)
        else:
            self.store(self.expression(target), value, origin)

    def store(self, target: Expression, value: Expression | None, origin: cst.CSTNode) -> None:
        assignment = self.event(Assign(target, value), origin)
        if isinstance(target, Attribute):
            self.scope.attribute_stores.setdefault(target.name, []).append(assignment)
        elif isinstance(target, Name):
            self.scope.bindings.setdefault(target.key, []).append(assignment)

    def parameters(self, scope: Scope, node: cst.Parameters) -> None:
        def declare(parameter: object, kind: Literal["positional", "keyword", "*", "**"]) -> None:
            if isinstance(parameter, cst.Param):
                name = parameter.name.value
                default = self.expression(parameter.default) if parameter.default else None
                annotation = self.annotation(parameter.annotation)
                scope.formals[name] = Formal(name, kind, default, annotation)

        for positional in (*node.posonly_params, *node.params):
            declare(positional, "positional")
        declare(node.star_arg, "*")
        for keyword in node.kwonly_params:
            declare(keyword, "keyword")
        declare(node.star_kwarg, "**")

    @contextmanager
    def entering(self, scope: Scope) -> Iterator[None]:
        self.scope.children.append(scope)
        outer = self.scope, self._renamed
        self.scope = scope
        self._renamed = {k: v for k, v in self._renamed.items() if k not in scope.formals}
        with self.inside(Block("body"), scope.body):
            yield
        self.scope, self._renamed = outer

    @contextmanager
    def inside(self, block: Block, body: Body) -> Iterator[None]:
        outer = self.block, self.body
        self.block, self.body = block, body
        yield
        self.block, self.body = outer

    def condition(self, node: cst.CSTNode, use: Use = Use.INSPECTED) -> Condition:
        steps: Body = []
        return Condition(self._within(self.block, steps, node, use), steps)

    def loop_over(self, iterable: cst.CSTNode) -> tuple[Loop, Element]:
        source = self.expression(iterable)
        if not isinstance(source, Call):
            self.body.append(source)  # read once, before the loop can change it
        element = self.place(Element(source), iterable)
        self.body.append(loop := Loop(Condition(element, [])))
        return loop, element

    def _within(
        self, block: Block, body: Body, node: cst.CSTNode, use: Use = Use.KEPT
    ) -> Expression:
        outer = self.block, self.body
        self.block, self.body = block, body
        lowered = self.expression(node, use)
        self.block, self.body = outer
        return lowered

    def _operation(self, operator: str, node: cst.CSTNode, *operands: cst.CSTNode) -> Expression:
        use = Use.KEPT if operator in ("Add", "Subtract") else Use.INSPECTED
        return self.place(Operation(operator, [self.expression(o, use) for o in operands]), node)

    def _name(self, node: cst.Name) -> Name:
        text = sys.intern(node.value)  # a worker holds millions of names, and few differ
        return self.place(Name(text, self._renamed.get(text, text)), node)

    def _of_Name(self, node: cst.Name) -> Expression:
        if node.value in _KEYWORDS:
            return self.constant(_KEYWORDS[node.value], node)
        name = self._name(node)
        self.scope.reads.setdefault(name.key, []).append(name)
        return name

    def _of_Attribute(self, node: cst.Attribute) -> Expression:
        base, name = self.expression(node.value), sys.intern(node.attr.value)
        attribute = self.place(Attribute(base, name), node)
        self.scope.attributes.setdefault(attribute.name, []).append(attribute)
        return attribute

    def _of_Call(self, node: cst.Call) -> Expression:
        function = self.expression(node.func)
        return self.event(Call(function, [self.argument(a) for a in node.args]), node)

    def _of_Subscript(self, node: cst.Subscript) -> Expression:
        base = self.expression(node.value)
        items = [self.expression(element.slice) for element in node.slice]
        index = items[0] if len(items) == 1 else self.place(Display("tuple", items, [], True), node)
        return self.place(Subscript(base, index), node)

    def _of_Index(self, node: cst.Index) -> Expression:
        return self.expression(node.value)

    def _of_Slice(self, node: cst.Slice) -> Expression:
        return self._operation("Slice", node, *filter(None, (node.lower, node.upper, node.step)))

    def _of_SimpleString(self, node: cst.SimpleString) -> Expression:
        return self.constant(node.raw_value, node)

    def _of_Integer(self, node: cst.Integer | cst.Float) -> Expression:
        is_small = node.value.isdigit() and len(node.value) < 20
        return self.constant(int(node.value) if is_small else node.value, node)

    _of_Float = _of_Integer

    def _of_ConcatenatedString(self, node: cst.ConcatenatedString) -> Expression:
        parts = [self.expression(node.left), self.expression(node.right)]
        if all(isinstance(part, Constant) for part in parts):
            return self.constant("".join(str(getattr(part, "value", "")) for part in parts), node)
        return self.place(Operation("Format", parts), node)

    def _of_FormattedString(self, node: cst.FormattedString) -> Expression:
        fields = (getattr(part, "expression", None) for part in node.parts)
        return self._operation("Format", node, *filter(None, fields))

    _of_TemplatedString = _of_FormattedString

    def _of_BinaryOperation(self, node: cst.BinaryOperation) -> Expression:
        return self._operation(type(node.operator).__name__, node, node.left, node.right)

    def _of_UnaryOperation(self, node: cst.UnaryOperation) -> Expression:
        return self._operation(type(node.operator).__name__, node, node.expression)

    def _of_Comparison(self, node: cst.Comparison) -> Expression:
        operator = type(node.comparisons[0].operator).__name__
        return self._operation(operator, node, node.left, *(c.comparator for c in node.comparisons))

    def _of_BooleanOperation(self, node: cst.BooleanOperation) -> Expression:
        is_or = isinstance(node.operator, cst.Or)
        left = self.condition(node.left, Use.KEPT)
        steps: Body = []
        right = self._within(self.branches(left.expression)[is_or], steps, node.right)
        whole = self.place(Choice("or" if is_or else "and", [left.expression, right]), node)
        self.body.append(ShortCircuit(whole, left, Condition(right, steps)))
        return whole

    def _of_IfExp(self, node: cst.IfExp) -> Expression:
        self.body.append(branch := Branch(self.condition(node.test)))
        taken, skipped = self.branches(branch.condition.expression)
        options = [
            self._within(taken, branch.taken, node.body),
            self._within(skipped, branch.skipped, node.orelse),
        ]
        return self.place(Choice("if", options), node)

    def _of_NamedExpr(self, node: cst.NamedExpr) -> Expression:
        value = self.expression(node.value)
        self.assign(node.target, value, node)
        return self.expression(node.target)

    def _of_Await(self, node: cst.Await) -> Expression:
        return self.event(Suspend("await", self.expression(node.expression, Use.AWAITED)), node)

    def _of_Yield(self, node: cst.Yield) -> Expression:
        self.scope.is_generator = True
        value = node.value.item if isinstance(node.value, cst.From) else node.value
        lowered = self.expression(value) if value else self.constant(None, node)
        return self.event(Suspend("yield", lowered), node)

    def _of_Lambda(self, node: cst.Lambda) -> Expression:
        scope = Scope("function", "lambda", self.scope, self.file)
        self.parameters(scope, node.params)
        with self.entering(scope):
            self.event(Return(self.expression(node.body)), node.body)
        scope.definition = self.place(Definition(scope), node)
        return scope.definition

    def _of_Element(self, node: cst.Element) -> Expression:
        return self.expression(node.value)

    def _of_StarredElement(self, node: cst.StarredElement | cst.StarredDictElement) -> Expression:
        return self.place(Element(self.expression(node.value)), node)

    def _of_Tuple(self, node: cst.Tuple | cst.List | cst.Set) -> Expression:
        items = [self.expression(element) for element in node.elements]
        exact = not any(isinstance(item, Element) for item in items)
        return self.place(Display(_DISPLAYS[type(node)], items, [], exact), node)

    _of_List = _of_Set = _of_Tuple

    def _of_Dict(self, node: cst.Dict) -> Expression:
        keys, items = [], []
        for element in node.elements:
            if isinstance(element, cst.DictElement):
                keys.append(self.expression(element.key))
                items.append(self.expression(element.value))
            elif isinstance(element, cst.StarredDictElement):
                items.append(self._of_StarredElement(element))
                keys.append(items[-1])
        return self.place(Display("dict", items, keys, False), node)

    def _of_ListComp(self, node: cst.ListComp | cst.DictComp) -> Expression:
        outer = self.block, self.body, self._renamed
        clause: cst.CompFor | None = node.for_in
        while clause:
            loop, element = self.loop_over(clause.iter)
            self.block, self.body = Block("loop", self.block, source=element.source), loop.body
            own = {name: f"{name}@{element.order}" for name in _names_in(clause.target)}
            self._renamed = self._renamed | own
            self.assign(clause.target, element, clause.target)
            for condition in clause.ifs:
                self.body.append(branch := Branch(self.condition(condition.test)))
                self.block, self.body = self.branches(branch.condition.expression)[0], branch.taken
            clause = clause.inner_for_in
        if isinstance(node, cst.DictComp):
            keys, items = [self.expression(node.key)], [self.expression(node.value)]
        else:
            keys, items = [], [self.expression(node.elt)]
        self.block, self.body, self._renamed = outer
        return self.place(Display(_DISPLAYS[type(node)], items, keys, False), node)

    _of_SetComp = _of_DictComp = _of_GeneratorExp = _of_ListComp


def _names_in(target: cst.CSTNode) -> Iterator[str]:
    if isinstance(target, cst.Name):
        yield target.value
    elif isinstance(target, cst.Tuple | cst.List):
        for element in target.elements:
            yield from _names_in(element.value)


def _indexes(target: cst.Tuple | cst.List) -> list[int | None]:
    """Where each name is taken from. After a star, that is counted from the end."""
    count = len(target.elements)
    stars = (n for n, e in enumerate(target.elements) if isinstance(e, cst.StarredElement))
    star = next(stars, count)
    return [None if n == star else n if n < star else n - count for n in range(count)]
