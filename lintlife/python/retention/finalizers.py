"""Calls to `weakref.finalize`, and what becomes of their handles."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lintlife.core.evidence import Trail
from lintlife.core.holders import Holder
from lintlife.python.retention.module import Module
from lintlife.python.retention.stores import Release, Store
from lintlife.python.retention.strong_paths import Held
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Node, Scope
from lintlife.python.values.changes import Kind
from lintlife.python.values.kinds import Item, Operand, Receiver, Result, Value, Values, root_of


@dataclass(frozen=True, eq=False)
class Finalizer(Store):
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

    def held(self) -> Iterator[Held]:
        return self.module.holding.held_by(self.arguments, self.callback, may_be=True)

    @property
    def trail(self) -> Trail:
        return self.route("registers the finalizer")

    def release(self, held: Held | None = None, cls: Scope | None = None) -> Release | None:
        """A handle that is used later does not help an object that its own finalizer holds."""
        ends = (self._end_in(frame.scope, at_once=True) for _, frame in self.levels)
        if end := next(filter(None, ends), None):
            return Release(end)
        if self.node.use is nodes.Use.DISCARDED or (held and held.value in self.watched):
            return None
        if self._handle in self.module.calls.returned(self.frame.root):
            return Release(self.site, "the caller gets the handle, and may detach it")
        scopes = [scope for keeper in self._keepers() for scope in keeper.descendants()]
        if end := next(filter(None, (self._end_in(s, at_once=False) for s in scopes)), None):
            return Release(end)
        others = (use for scope in scopes for use in scope.attributes.get("detach", ()))
        return next(
            (Release(use, "the handle is kept, and may be detached") for use in others), None
        )

    def _keepers(self) -> list[Scope]:
        """The classes or modules in which the handle is stored."""
        module, root = self.module, self.frame.root.scope
        for _, frame in self.levels:
            for change in module.changes.written_in(frame):
                is_store = change.kind in (Kind.SET, Kind.ADD)
                if is_store and module.holding.strong_path(
                    [change.value], lambda v: v == self._handle
                ):
                    if root.enclosing_class and isinstance(root_of(change.place), Receiver):
                        return module.objects.lineage(root.enclosing_class)
                    return [root.file.module, frame.scope.file.module]
        return []

    @property
    def _handle(self) -> Value:
        assert isinstance(self.node, Call)
        return Result(self.node, self.frame)

    def _end_in(self, scope: Scope, at_once: bool) -> Node | None:
        """Where it detaches or runs this finalizer: through a local, or else through any place."""
        uses = [use.base for use in scope.attributes.get("detach", ())]
        uses += [call.function for call in scope.calls if not call.arguments]
        for use in (use for use in uses if not isinstance(use, Call) or use is self.node):
            values = self.module.evaluator.where_written(use)
            aliases = (
                values if at_once else [a for v in values for a in self.module.objects.aliases(v)]
            )
            if any(isinstance(alias, Result) and alias.call is self.node for alias in aliases):
                return use
            if not at_once and any(map(self._is_stored_entry, values)):
                return use
        return None

    def _is_stored_entry(self, value: Value) -> bool:
        """`for handle in self.handles: handle()`"""
        return isinstance(value, Item) and any(
            change.kind is Kind.ADD
            and self.module.places.are_same(change.place, value)
            and self._handle in self.module.values(change.value)
            for change in self.module.changes.written_in(self.frame.root)
        )


def finalizers(module: Module, scope: Scope) -> Iterator[Finalizer]:
    for call in module.calls_to(scope, *module.facts.holder_table.callees(Holder.FINALIZER)):
        given = call.invocation.argument
        subject, callback = given(0, "obj"), given(1, "func") or given(1, "callback")
        if subject and callback:
            rest = [o for o in call.invocation.operands if o is not subject and o is not callback]
            yield Finalizer(
                call.node, call.frame, module, Holder.FINALIZER, subject, callback, rest
            )
