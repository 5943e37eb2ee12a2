"""What a name or an expression may stand for, across modules and through calls."""

from __future__ import annotations

import builtins
import os
from collections.abc import Iterable

from lintlife.project.questions import Project
from lintlife.python.index.imports import Importer
from lintlife.python.index.native import NativeCode
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Expression, Node, Scope
from lintlife.python.syntax.reaching import ReachingStores
from lintlife.python.values.calls import Calls
from lintlife.python.values.kinds import (
    ClassObject,
    Container,
    Derived,
    External,
    Frame,
    Function,
    Item,
    Literal,
    Member,
    ModuleObject,
    Operand,
    Packed,
    Parameter,
    Receiver,
    Result,
    Value,
    Values,
    Variable,
)
from lintlife.python.values.objects import Objects

_MOST_VALUES = 8
_ALIASING = (nodes.Name, nodes.Attribute, nodes.Import, nodes.Definition)
_ITERATING_CALLS = frozenset(
    {"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "enumerate", "zip"}
)


def distinct(values: Iterable[Value]) -> Values:
    return tuple(dict.fromkeys(values))[:_MOST_VALUES]


class Evaluator:
    """Lives for one checked file, so that no answer depends on which files came before."""

    def __init__(self, project: Project, native: NativeCode) -> None:
        self.project = project
        self.native = native
        self.reaching = ReachingStores()
        self.facts = project.facts
        self.importer = Importer(project)
        self.objects = Objects(self)
        self.calls = Calls(self)
        self._roots: dict[Scope, Frame] = {}
        self._values: dict[tuple[Expression, Frame], Values] = {}
        self._members: dict[tuple[str, str], Values] = {}

    def root(self, scope: Scope) -> Frame:
        if scope not in self._roots:
            self._roots[scope] = Frame(scope, self.root(scope.parent) if scope.parent else None)
        return self._roots[scope]

    def of(self, operand: Operand) -> Values:
        if operand.known is not None:
            return (operand.known,)
        return self.evaluate(operand.expression, operand.frame) if operand.expression else ()

    def where_written(self, expression: Expression) -> Values:
        return self.evaluate(expression, self.root(expression.scope))

    def evaluate(self, expression: Expression, frame: Frame) -> Values:
        key = expression, frame
        if key not in self._values:
            self._values[key] = ()  # what a cycle sees
            self._values[key] = distinct(self._compute(expression, frame))
        return self._values[key]

    def _compute(self, expression: Expression, frame: Frame) -> Iterable[Value]:
        match expression:
            case nodes.Name(key=key):
                return self.lookup(key, expression, frame)
            case nodes.Constant(value):
                return [Literal(value)]
            case nodes.Attribute(base, name):
                bases = self.evaluate(base, frame)
                return [v for b in bases for v in self.objects.attribute(b, name, expression)]
            case nodes.Call():
                return self.calls.results(expression, frame)
            case nodes.Subscript(base, index):
                key_operand = Operand(index, frame)
                return [v for b in self.evaluate(base, frame) for v in self.item(b, key_operand)]
            case nodes.Definition(scope):
                return [ClassObject(scope) if scope.kind == "class" else Function(scope, frame)]
            case nodes.Display():
                return [Container(expression, frame)]
            case nodes.Choice(operator, options):
                live = (o for o in options[operator == "and" :] if self.calls.can_run(o, frame))
                return [value for option in live for value in self.evaluate(option, frame)]
            case nodes.Element(source, index):
                return [v for s in self.evaluate(source, frame) for v in self.elements(s, index)]
            case nodes.Suspend("await", value) | nodes.Enter(value):
                return self.evaluate(value, frame)
            case nodes.Import():
                return self._imported(expression)
            case nodes.Operation("Add" | "BitOr", operands):
                if joined := [o for o in operands if isinstance(o, nodes.Display)]:
                    return [Container(display, frame) for display in joined]
        return [Derived(expression, frame)]

    def lookup(self, key: str, use: Node, frame: Frame, *, at_exit: bool = False) -> Values:
        """A variable's values at a use, or with `at_exit` those that a closure made there keeps."""
        binder = use.scope.binder_of(key)
        if binder.kind == "class" and not self.reaching.at(binder, key, use).stores:
            binder = (binder.parent or binder).binder_of(key)
        if binder.kind == "module":
            return self.global_variable(binder, key) or self._builtin(key, binder)
        while frame.scope is not binder and frame.outer:
            use, frame, at_exit = frame.scope.definition or use, frame.outer, True
        if binder.kind == "class":
            return self.declared(binder, key)
        stores, reaches_start = self.reaching.at(binder, key, use, at_exit=at_exit)
        values = [v for store in stores if store.value for v in self.evaluate(store.value, frame)]
        if reaches_start and key in binder.formals:
            values += self.parameter(key, frame)
        return distinct(values)

    def parameter(self, name: str, frame: Frame) -> Values:
        scope = frame.scope
        if name in frame.arguments:
            return self.of(frame.arguments[name])
        formal = scope.formals[name]
        is_first = name == next(iter(scope.formals)) and formal.kind == "positional"
        if is_first and scope.owner and not scope.is_decorated("staticmethod"):
            return (ClassObject(scope.owner) if scope.takes_class else Receiver(scope.owner),)
        if scope.is_local and isinstance(formal.default, nodes.Name | nodes.Attribute):
            return (*self.evaluate(formal.default, frame.outer or frame), Parameter(scope, name))
        return (Parameter(scope, name),)

    def _builtin(self, name: str, module: Scope) -> Values:
        return (
            External(f"builtins.{name}") if hasattr(builtins, name) else Variable(module, name),
        )

    def declared(self, scope: Scope, name: str) -> Values:
        """A module's or class's variable, or what it is merely another name for."""
        stores = []
        for store in reversed(scope.bindings.get(name, ())):
            if store.value and not isinstance(store.value, nodes.Constant):
                stores.append(store)
                if store.block.parent is None:
                    break
        is_rebound = scope.kind == "module" and scope.file.global_stores(name)
        if stores and not is_rebound and all(isinstance(s.value, _ALIASING) for s in stores):
            values = [v for store in stores if store.value for v in self.where_written(store.value)]
            return distinct(values) or (Variable(scope, name),)
        return (Variable(scope, name),)

    def global_variable(self, module: Scope, name: str) -> Values:
        file = module.file
        if name in module.bindings or file.global_stores(name):
            return self.declared(module, name)
        if not name.startswith("_") and not hasattr(builtins, name):
            for star in reversed(file.star_imports):
                for source in self.where_written(star):
                    if isinstance(source, ModuleObject) and (found := self._own(source.stem, name)):
                        return found
            for star in reversed(file.star_imports):
                if not star.level and isinstance(source := self._imported(star)[0], External):
                    return (External(f"{source.name}.{name}"),)
        return ()

    def module_member(self, module: ModuleObject, name: str) -> Values:
        below = os.path.join(module.stem, name)
        found = self._own(module.stem, name)
        if self.importer.exists(below) and not any(
            isinstance(v, Function | ClassObject) for v in found
        ):
            return (ModuleObject(below),)
        return found or (Member(module, name),)

    def _own(self, stem: str, name: str) -> Values:
        key = stem, name
        if key not in self._members:
            self._members[key] = ()  # what an import cycle sees
            if file := self.importer.file_of(stem):
                self._members[key] = self.global_variable(file.module, name)
        return self._members[key]

    def _imported(self, node: nodes.Import) -> Values:
        module = self.module_named(node.module, node, node.level)
        return self.objects.attribute(module, node.member, node) if node.member else (module,)

    def module_named(self, dotted: str, user: Node, level: int = 0) -> Value:
        stem = self.importer.find(user.scope.file.path, dotted, level)
        return ModuleObject(stem) if stem else External("." * bool(level) + dotted)

    def item(self, base: Value, key: Operand) -> Values:
        index = key.expression
        if isinstance(index, nodes.Operation) and index.operator == "Slice":
            return (base,) if isinstance(base, Container | Packed) else (Derived(index, key.frame),)
        if base == External("sys.modules") and index:
            if isinstance(index, nodes.Name) and index.text == "__name__":
                return (self.objects.module_of(index.scope),)
            if isinstance(index, nodes.Constant) and isinstance(index.value, str):
                return (self.module_named(index.value, index),)
        if isinstance(base, ClassObject):  # a generic class with its arguments
            return (base,)
        position = index.value if isinstance(index, nodes.Constant) else None
        if isinstance(base, Member) and base.name == "__dict__" and isinstance(position, str):
            return self.objects.attribute(base.base, position, index)
        if isinstance(base, Container | Packed):
            return self.elements(base, position if isinstance(position, int) else None) or (
                Item(base, key, str(key)),
            )
        return (Item(base, key, str(key)),)

    def elements(self, source: Value, index: int | None = None) -> Values:
        if isinstance(source, Container):
            items = source.display.items
            if index is not None and source.display.is_exact and index < len(items):
                items = [items[index]]
            return distinct(v for item in items for v in self.evaluate(item, source.frame))
        if isinstance(source, Packed):
            return distinct(v for _, operand in source.operands for v in self.of(operand))
        if isinstance(source, Result):
            call, frame = source.call, source.frame
            if isinstance(call.function, nodes.Attribute):
                if call.name in ("values", "keys", "items", "copy"):
                    return distinct(map(Item, self.evaluate(call.function.base, frame)))
            elif call.name in _ITERATING_CALLS:
                sources = [v for a in call.arguments for v in self.evaluate(a.value, frame)]
                return distinct(
                    v for inner in sources if inner != source for v in self.elements(inner)
                )
        return (Item(source, None, index),)
