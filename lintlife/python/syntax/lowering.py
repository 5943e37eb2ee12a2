"""The one walk over libcst's statements. Its visitors and metadata cost twenty times as much."""

from collections.abc import Sequence

import libcst as cst

from lintlife.python.syntax.lowering_expressions import ExpressionLowering
from lintlife.python.syntax.nodes import (
    Argument,
    Assign,
    Block,
    BlockKind,
    Call,
    Caught,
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
from lintlife.python.syntax.statements import Body, Branch, Condition, Jump, Loop, Try, With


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

    def _suite(self, block: Block, body: Body, suite: cst.BaseSuite) -> None:
        with self.inside(block, body):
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
        exception = self.expression(node.exc) if node.exc else None
        if node.cause:
            self.expression(node.cause.item)
        self.event(Raise(exception), node)

    def _on_Break(self, node: cst.Break | cst.Continue) -> None:
        self.body.append(Jump.BREAK if isinstance(node, cst.Break) else Jump.CONTINUE)

    _on_Continue = _on_Break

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
        self.body.append(branch := Branch(self.condition(node.test)))
        test = branch.condition.expression
        taken, skipped = self.branches(test)
        self._suite(taken, branch.taken, node.body)
        if isinstance(node.orelse, cst.If):
            with self.inside(skipped, branch.skipped):
                self._on_If(node.orelse)
        elif node.orelse:
            self._suite(skipped, branch.skipped, node.orelse.body)
        if taken.exits != skipped.exits:
            self.block = Block("after", self.block, test, holds=skipped.exits)

    def _on_For(self, node: cst.For) -> None:
        loop, element = self.loop_over(node.iter)
        with self.inside(Block("loop", self.block, source=element.source), loop.body):
            self.assign(node.target, element, node.target)
            self.statements(node.body.body)
        if node.orelse:
            self._suite(Block("else", self.block, element.source), loop.otherwise, node.orelse.body)

    def _on_While(self, node: cst.While) -> None:
        self.body.append(loop := Loop(self.condition(node.test)))
        self._suite(Block("loop", self.block, loop.condition.expression), loop.body, node.body)
        if node.orelse:
            self._suite(Block("else", self.block), loop.otherwise, node.orelse.body)

    def _on_Try(self, node: cst.Try | cst.TryStar) -> None:
        parts: list[Block] = []

        def part(kind: BlockKind, test: Expression | None = None) -> Block:
            parts.append(Block(kind, self.block, test, siblings=parts))
            return parts[-1]

        self.body.append(statement := Try())
        self._suite(part("try"), statement.body, node.body)
        for handler in node.handlers:
            body: Body = []
            types = self.condition(handler.type, Use.KEPT).expression if handler.type else None
            with self.inside(part("except", types), body):
                caught = self.place(Caught(types), handler.type or handler)
                statement.handlers.append((caught, body))
                if handler.name:
                    self.assign(handler.name.name, caught, handler.name.name)
                self.statements(handler.body.body)
        if node.orelse:
            self._suite(part("else"), statement.otherwise, node.orelse.body)
        if node.finalbody:
            self._suite(part("finally"), statement.final, node.finalbody.body)

    _on_TryStar = _on_Try

    def _on_With(self, node: cst.With) -> None:
        with self.inside(self.block, self.body):
            for item in node.items:
                context = self.expression(item.item, Use.ENTERED)
                statement = With(self.event(Enter(context), item.item))
                self.body.append(statement)
                self.block, self.body = Block("with", self.block, context), statement.body
                if item.asname:
                    self.assign(item.asname.name, statement.entered, item)
            self.statements(node.body.body)

    def _on_Match(self, node: cst.Match) -> None:
        subject = self.expression(node.subject)
        test = self.place(Operation("Match", [subject]), node.subject)
        cases: list[Block] = []
        rest = self.body
        for case in node.cases:
            cases.append(Block("if", self.block, test, siblings=cases))
            body = rest
            if case.guard or not _matches_anything(case.pattern):
                rest.append(branch := Branch(Condition(test, [])))
                body, rest = branch.taken, branch.skipped
            with self.inside(cases[-1], body):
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
            scope.applied_decorators.append(Call(decorator, [Argument(definition)]))
            applied: Expression = self.event(scope.applied_decorators[-1], origin.decorator)
            applied.use = Use.DISCARDED
        self._bind(scope.name, definition, name)


def _matches_anything(pattern: cst.CSTNode) -> bool:
    return isinstance(pattern, cst.MatchAs) and pattern.pattern is None
