"""Calls to `weakref.finalize`, and what becomes of their handles."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lintlife.core.rule import Hazard
from lintlife.python.heap.changes import Kind
from lintlife.python.heap.events import Event
from lintlife.python.heap.holding import Held
from lintlife.python.heap.module import Module
from lintlife.python.index.candidates import hands_to
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Scope
from lintlife.python.values.kinds import Item, Operand, Receiver, Result, Value, Values, root_of

MAY_FINALIZE = hands_to("finalize", "Finalize")
REGISTRARS = ("weakref.finalize", "multiprocessing.util.Finalize")


@dataclass(frozen=True, eq=False)
class Finalizer(Event):
    module: Module
    subject: Operand
    callback: Operand
    arguments: list[Operand]

    @property
    def watched(self) -> Values:
        return self.module.values(self.subject)

    @property
    def name(self) -> str:
        """What the function at the site calls the watched object."""
        operand = self.subject
        while isinstance(operand.expression, nodes.Name) and operand.frame.caller:
            given = operand.frame.arguments.get(operand.expression.key)
            if given is None or given.expression is None:
                break
            operand = given
        return str(operand)

    def path_to(self, target: Callable[[Value], bool]) -> Held | None:
        return self.module.holding.strong_path(self.arguments, target, self.callback)

    @property
    def is_detached_here(self) -> bool:
        """Whether the function that registers it also detaches or runs it."""
        return any(self._ends_it(frame.scope, exactly=True) for _, frame in self.levels)

    @property
    def may_be_detached(self) -> bool:
        """Whether its handle is used later, or goes to someone who could."""
        if self.is_detached_here:
            return True
        if self.node.use is nodes.Use.DISCARDED:
            return False
        module, root = self.module, self.frame.root
        if self._handle in module.calls.returned(root):
            return True
        cls = root.scope.enclosing_class
        for _, frame in self.levels:
            for change in module.changes.written_in(frame):
                is_store = change.kind in (Kind.SET, Kind.ADD)
                if is_store and module.holding.strong_path(
                    [change.value], lambda v: v == self._handle
                ):
                    owners = module.objects.lineage(cls) if cls else [root.scope.file.module]
                    if not isinstance(root_of(change.place), Receiver):
                        owners = [root.scope.file.module, frame.scope.file.module]
                    return any(
                        self._ends_it(s, exactly=False) for o in owners for s in o.descendants()
                    )
        return False

    @property
    def _handle(self) -> Value:
        assert isinstance(self.node, Call)
        return Result(self.node, self.frame)

    def _ends_it(self, scope: Scope, exactly: bool) -> bool:
        uses = [a.base for a in scope.attributes.get("detach", ())]
        if uses and not exactly:
            return True
        uses += [call.function for call in scope.calls if not call.arguments]
        for use in uses:
            values = (
                self.module.evaluator.where_written(use)
                if not isinstance(use, Call) or use is self.node
                else ()
            )
            aliases = (
                values if exactly else [a for v in values for a in self.module.objects.aliases(v)]
            )
            if any(isinstance(a, Result) and a.call is self.node for a in aliases):
                return True
            if not exactly and any(self._is_stored_entry(value) for value in values):
                return True
        return False

    def _is_stored_entry(self, value: Value) -> bool:
        """`for handle in self.handles: handle()`"""
        return isinstance(value, Item) and any(
            change.kind is Kind.ADD
            and self.module.places.are_same(change.place, value)
            and self._handle in self.module.values(change.value)
            for change in self.module.changes.written_in(self.frame.root)
        )


def judge_finalizers(
    module: Module, verdict: Callable[[Finalizer], Hazard | None]
) -> Iterator[Hazard]:
    def find(scope: Scope) -> Iterator[Finalizer]:
        for call in module.calls_to(scope, *REGISTRARS):
            given = call.invocation.argument
            subject, callback = given(0, "obj"), given(1, "func") or given(1, "callback")
            if subject and callback:
                rest = [
                    o for o in call.invocation.operands if o is not subject and o is not callback
                ]
                yield Finalizer(call.node, call.frame, module, subject, callback, rest)

    return module.judge(find, verdict)
