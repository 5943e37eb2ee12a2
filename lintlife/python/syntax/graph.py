"""The flow graph of a scope. Its nodes are the scope's events and conditions."""

from __future__ import annotations

from lintlife.flow.builder import Builder, Ends
from lintlife.flow.graph import Graph, Kind
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Node, Scope, spelled_words
from lintlife.python.syntax.statements import (
    Body,
    Branch,
    Condition,
    Jump,
    Loop,
    ShortCircuit,
    Try,
    With,
)

_RUNS_OTHER_CODE = (nodes.Call, nodes.Suspend, nodes.Enter, nodes.Import)


def graph_of(scope: Scope) -> Graph[Node]:
    """A handler is a test of its `Caught`. `with suppress(...)` ends in one of its `Enter`."""
    if scope.graph is None:
        walk = _Walk()
        walk.run(scope.body)
        scope.graph = walk.builder.finish()
    return scope.graph


class _Walk:
    def __init__(self) -> None:
        self.builder = Builder[Node]()
        self._handlers_around = 0

    def run(self, body: Body) -> None:
        builder = self.builder
        for statement in body:
            match statement:
                case nodes.Return():
                    builder.step(statement, may_raise=self._may_raise(statement))
                    builder.return_()
                case nodes.Raise():
                    builder.raise_(statement)
                case Node():
                    builder.step(statement, may_raise=self._may_raise(statement))
                case Branch(condition, taken, skipped):
                    self._branch(condition, taken, skipped)
                case ShortCircuit(whole, left, right):
                    ways = (right.steps, []) if whole.operator == "and" else ([], right.steps)
                    self._branch(left, *ways)
                case Loop():
                    self._loop(statement)
                case Try():
                    self._try(statement)
                case With():
                    self._with(statement)
                case Jump():
                    is_break = statement is Jump.BREAK
                    if (
                        label := builder.targets.on_break
                        if is_break
                        else builder.targets.on_continue
                    ):
                        builder.jump(label)

    def _may_raise(self, node: Node) -> bool:
        """Any step can. Outside a `try` that expects it, only calls and pauses are worth a way."""
        return bool(self._handlers_around) or isinstance(node, _RUNS_OTHER_CODE)

    def _test(self, condition: Condition) -> tuple[Ends[Node], Ends[Node]]:
        builder = self.builder
        match condition:
            case Condition(nodes.Operation("Not", [operand]), steps):
                if_true, if_false = self._test(Condition(operand, steps))
                return if_false, if_true
            case Condition(expression, [ShortCircuit(whole, left, right)]) if whole is expression:
                left_true, left_false = self._test(left)
                is_and = whole.operator == "and"
                builder.ends = left_true if is_and else left_false
                if_true, if_false = self._test(right)
                if is_and:
                    return if_true, left_false + if_false
                return left_true + if_true, if_false
            case Condition(nodes.Constant(bool() | int() | None as value)):
                ends, builder.ends = builder.ends, []
                return (ends, []) if value else ([], ends)
        self.run(condition.steps)
        return builder.test(condition.expression, may_raise=bool(self._handlers_around))

    def _branch(self, condition: Condition, taken: Body, skipped: Body) -> None:
        builder = self.builder
        builder.ends, if_false = self._test(condition)
        self.run(taken)
        after_taken, builder.ends = builder.ends, if_false
        self.run(skipped)
        builder.ends += after_taken

    def _loop(self, loop: Loop) -> None:
        builder = self.builder
        head, after = builder.label(), builder.label()
        builder.place(head)
        builder.ends, when_done = self._test(loop.condition)
        with builder.aiming(on_break=after, on_continue=head):
            self.run(loop.body)
        builder.jump(head)
        builder.ends = when_done
        self.run(loop.otherwise)
        builder.place(after)

    def _try(self, statement: Try) -> None:
        builder = self.builder
        with builder.block():
            if statement.final:
                builder.open_scope(lambda: self.run(statement.final))
            if not statement.handlers:
                self.run(statement.body)
                return
            dispatch = builder.label()
            self._handlers_around += 1
            with builder.aiming(on_raise=dispatch):
                self.run(statement.body)
            self._handlers_around -= 1
            self.run(statement.otherwise)
            finished, builder.ends = builder.ends, []
            builder.place(dispatch)
            for caught, body in statement.handlers:
                builder.ends, passed_on = builder.test(caught)
                self.run(body)
                finished += builder.ends
                builder.ends = [] if "BaseException" in caught.names else passed_on
            builder.raise_()
            builder.ends = finished

    def _with(self, statement: With) -> None:
        builder, entered = self.builder, statement.entered
        is_suppressing = "suppress" in spelled_words(entered.context)
        dispatch = builder.label() if is_suppressing else builder.targets.on_raise
        self._handlers_around += is_suppressing
        with builder.aiming(on_raise=dispatch), builder.block():
            builder.open_scope(lambda: builder.step(entered, kind=Kind.LEAVE))
            self.run(statement.body)
        self._handlers_around -= is_suppressing
        if is_suppressing:
            finished, builder.ends = builder.ends, []
            builder.place(dispatch)
            swallowed, builder.ends = builder.test(entered)
            builder.raise_()
            builder.ends = finished + swallowed
