"""The one walk over libcst's statements. Its visitors and metadata cost twenty times as much."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import libcst as cst

from lintlife.python.syntax.lowering_expressions import ExpressionLowering
from lintlife.python.syntax.nodes import (
    Argument,
    Assign,
    Block,
    BlockKind,
    Call,
    Definition,
    Element,
    Enter,
    Expression,
    Formal,
    Import,
    Name,
    Operation,
    Raise,
    Return,
    Scope,
    Use,
    spelled_words,
)
from lintlife.python.syntax.parts import stubbed_part


class Lowering(ExpressionLowering):
    def lower(self, tree: cst.Module) -> None:
        if not self.part.name:
            self.statements(tree.body)
            return
        function, top = self.scope, tree.body[0]
        node = cst.ensure_type(
            top.body.body[0] if isinstance(top, cst.If) else top, cst.FunctionDef
        )
        self.scope = function.parent or function
        with self.unrecorded():  # the skeleton must not depend on which functions were parsed
            self.parameters(function, node.params)
        self.scope, function.is_async = function, node.asynchronous is not None
        self.statements(node.body.body)

    def statements(self, body: Sequence[cst.CSTNode]) -> None:
        block = self.block
        for statement in body:
            if isinstance(statement, cst.SimpleStatementLine):
                for small in statement.body:
                    self._statement(small, block)
            else:
                self._statement(statement, block)
        self.block = block

    def _statement(self, node: cst.CSTNode, block: Block) -> None:
        if handler := getattr(self, "_on_" + type(node).__name__, None):
            handler(node)
        if isinstance(node, cst.Return | cst.Raise | cst.Continue | cst.Break):
            block.exits = True

    @contextmanager
    def _inside(self, block: Block) -> Iterator[None]:
        outer, self.block = self.block, block
        yield
        self.block = outer

    def _suite(self, block: Block, suite: cst.BaseSuite) -> None:
        with self._inside(block):
            self.statements(suite.body)

    def _on_Expr(self, node: cst.Expr) -> None:
        if isinstance(node.value, cst.Name) and stubbed_part(node.value, self.file.parts):
            self._define(self._function(node.value), node.value, ())
        elif not isinstance(node.value, cst.SimpleString):
            self.expression(node.value, Use.DISCARDED)

    def _on_Assign(self, node: cst.Assign) -> None:
        value = self.expression(node.value)
        for target in node.targets:
            self.assign(target.target, value, node)

    def _on_AnnAssign(self, node: cst.AnnAssign) -> None:
        value = self.expression(node.value) if node.value else None
        if self.scope.kind == "class" and isinstance(node.target, cst.Name):
            annotation = self.annotation(node.annotation)
            if "ClassVar" not in spelled_words(annotation):
                name = node.target.value
                self.scope.formals[name] = Formal(name, "positional", value, annotation)
        if value:
            self.assign(node.target, value, node)

    def _on_AugAssign(self, node: cst.AugAssign) -> None:
        target, value = self.expression(node.target), self.expression(node.value)
        operator = type(node.operator).__name__.removesuffix("Assign")
        self.event(Assign(target, value, operator), node)

    def _on_Del(self, node: cst.Del) -> None:
        self.assign(node.target, None, node)

    def _on_Return(self, node: cst.Return) -> None:
        value = self.expression(node.value) if node.value else self.constant(None, node)
        self.event(Return(value), node)

    def _on_Raise(self, node: cst.Raise) -> None:
        if node.exc:
            self.expression(node.exc)
        self.event(Raise(), node)

    def _on_Assert(self, node: cst.Assert) -> None:
        self.block = Block("after", self.block, self.expression(node.test, Use.INSPECTED))

    def _on_Global(self, node: cst.Global | cst.Nonlocal) -> None:
        for item in node.names:
            if self.scope.parent:
                self.scope.declared[item.name.value] = type(node).__name__.lower()

    _on_Nonlocal = _on_Global

    def _on_Import(self, node: cst.Import) -> None:
        for alias in node.names:
            dotted = alias.evaluated_name
            name = alias.evaluated_alias or dotted.partition(".")[0]
            self._bind(name, self.event(Import(dotted if alias.asname else name), node), alias)

    def _on_ImportFrom(self, node: cst.ImportFrom) -> None:
        module = cst.ImportAlias(node.module).evaluated_name if node.module else ""
        if isinstance(node.names, cst.ImportStar):
            self.file.star_imports.append(self.event(Import(module, len(node.relative)), node))
            return
        for alias in node.names:
            imported = self.event(Import(module, len(node.relative), alias.evaluated_name), node)
            self._bind(alias.evaluated_alias or alias.evaluated_name, imported, alias)

    def _bind(self, name: str, value: Expression, origin: cst.CSTNode) -> None:
        self.store(self.place(Name(name, name), origin), value, origin)

    def _on_If(self, node: cst.If) -> None:
        test = self.expression(node.test, Use.INSPECTED)
        taken, skipped = self.branches(test)
        self._suite(taken, node.body)
        if isinstance(node.orelse, cst.If):
            with self._inside(skipped):
                self._on_If(node.orelse)
        elif node.orelse:
            self._suite(skipped, node.orelse.body)
        if taken.exits != skipped.exits:
            self.block = Block("after", self.block, test, holds=skipped.exits)

    def _on_For(self, node: cst.For) -> None:
        element = self.place(Element(self.expression(node.iter)), node.iter)
        with self._inside(Block("loop", self.block)):
            self.assign(node.target, element, node.target)
            self.statements(node.body.body)
        if node.orelse:
            self._suite(Block("else", self.block, element.source), node.orelse.body)

    def _on_While(self, node: cst.While) -> None:
        self._suite(Block("loop", self.block, self.expression(node.test, Use.INSPECTED)), node.body)
        if node.orelse:
            self._suite(Block("else", self.block), node.orelse.body)

    def _on_Try(self, node: cst.Try | cst.TryStar) -> None:
        parts: list[Block] = []

        def part(kind: BlockKind, suite: cst.BaseSuite, test: Expression | None = None) -> None:
            parts.append(Block(kind, self.block, test, siblings=parts))
            self._suite(parts[-1], suite)

        part("try", node.body)
        for handler in node.handlers:
            part("except", handler.body, self.expression(handler.type) if handler.type else None)
        if node.orelse:
            part("else", node.orelse.body)
        if node.finalbody:
            part("finally", node.finalbody.body)

    _on_TryStar = _on_Try

    def _on_With(self, node: cst.With) -> None:
        outer = self.block
        for item in node.items:
            context = self.expression(item.item, Use.ENTERED)
            entered = self.event(Enter(context), item.item)
            self.block = Block("with", self.block, context)
            if item.asname:
                self.assign(item.asname.name, entered, item)
        self.statements(node.body.body)
        self.block = outer

    def _on_Match(self, node: cst.Match) -> None:
        subject = self.expression(node.subject)
        test = self.place(Operation("Match", [subject]), node.subject)
        cases: list[Block] = []
        for case in node.cases:
            cases.append(Block("if", self.block, test, siblings=cases))
            with self._inside(cases[-1]):
                self._capture(case.pattern, subject)
                if case.guard:
                    self.expression(case.guard, Use.INSPECTED)
                self.statements(case.body.body)

    def _capture(self, pattern: cst.CSTNode, subject: Expression) -> None:
        if isinstance(pattern, cst.MatchAs | cst.MatchStar) and pattern.name:
            self.assign(pattern.name, subject, pattern)
        if not isinstance(pattern, cst.MatchAs | cst.MatchOr | cst.MatchOrElement):
            subject = self.place(Element(subject), pattern)
        for child in pattern.children:
            if type(child).__name__.startswith("Match"):
                self._capture(child, subject)

    def _function(self, name: cst.Name) -> Scope:
        part = stubbed_part(name, self.file.parts)
        scope = Scope("function", part.name if part else name.value, self.scope, self.file, part)
        if part:
            self.scope.children.append(scope)
            self.file.outermost.append((part, scope))
        return scope

    def _on_FunctionDef(self, node: cst.FunctionDef) -> None:
        scope = self._function(node.name)
        scope.decorators = [self.expression(d.decorator) for d in node.decorators]
        if not stubbed_part(node.name, self.file.parts):
            scope.is_async = node.asynchronous is not None
            self.parameters(scope, node.params)
            with self.entering(scope):
                self.statements(node.body.body)
        self._define(scope, node.name, node.decorators)

    def _on_ClassDef(self, node: cst.ClassDef) -> None:
        scope = Scope("class", node.name.value, self.scope, self.file)
        scope.decorators = [self.expression(d.decorator) for d in node.decorators]
        scope.bases = [self.argument(argument) for argument in (*node.bases, *node.keywords)]
        with self.entering(scope):
            self.statements(node.body.body)
        self._define(scope, node.name, node.decorators)

    def _define(self, scope: Scope, name: cst.Name, decorators: Sequence[cst.Decorator]) -> None:
        definition = scope.definition = self.place(Definition(scope), name)
        for decorator, origin in zip(scope.decorators, decorators, strict=True):
            applied: Expression = self.event(
                Call(decorator, [Argument(definition)]), origin.decorator
            )
            applied.use = Use.DISCARDED
        self._bind(scope.name, definition, name)
