"""What a name or an expression may stand for, across modules and through calls.

    def action(job):
        return job.run
    hook = action(self)    # `hook` is Method(Receiver, "run")

An expression is evaluated on demand, in a frame that binds its function's arguments. A local has
the values of the stores that reach it. A variable of a module or a field stays a name for its
place, and `Objects.origins` says what is stored there.

It assumes that a decorator leaves its function as it is, and that nothing outside the class and the
maker of an object assigns its fields. Where it stops at a limit, the answer has an `Unknown`.
"""

from __future__ import annotations

import builtins
from collections.abc import Iterable

from lintlife.project.questions import Project
from lintlife.python.index.imports import Importer
from lintlife.python.index.native import NativeCode
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Expression, Node, Scope, Use, constant_in
from lintlife.python.syntax.reaching import ReachingStores
from lintlife.python.values.calls import Calls
from lintlife.python.values.conditions import Conditions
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
    bases_of,
)
from lintlife.python.values.memo import Circles
from lintlife.python.values.namespaces import Namespaces
from lintlife.python.values.objects import Objects

_ITERATING_CALLS = frozenset(
    {"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "enumerate", "zip"}
)


class Evaluator(Namespaces):
    """Lives for one checked file, so that no answer depends on which files came before."""

    def __init__(self, project: Project, native: NativeCode) -> None:
        self.project = project
        super().__init__(Importer(project))
        self.native = native
        self.reaching = ReachingStores()
        self.facts = project.facts
        self.circles = Circles()
        self.objects = Objects(self)
        self.calls = Calls(self)
        self.conditions = Conditions(self.evaluate, self.circles)
        self._roots: dict[Scope, Frame] = {}
        self._values: dict[tuple[Expression, Frame], Values] = {}
        self._copied: dict[Result, Values] = {}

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
        if (known := self._values.get(key)) is not None:
            return self.cut_offs.reused(known)
        if unknown := self.cut_offs.spend():
            return (unknown,)
        return self.circles.answer(
            key, lambda: self.distinct(self._compute(*key)), self._values, ()
        )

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
                live = (
                    o for o in options[operator == "and" :] if self.conditions.can_run(o, frame)
                )
                return [value for option in live for value in self.evaluate(option, frame)]
            case nodes.Element(nodes.Element(nodes.Call() as call), int() as index) if (
                column := _column(call, index)
            ):
                return [v for s in self.evaluate(column, frame) for v in self.elements(s)]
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
        frame = frame if frame.scope is binder else self.root(binder)
        reach = self.reaching.at(binder, key, use, at_exit=at_exit)
        stores, reaches_start = self.conditions.narrowed(reach, use, frame)
        values = [v for store in stores if store.value for v in self.evaluate(store.value, frame)]
        if reaches_start and key in binder.formals:
            values += self.parameter(key, frame)
        return self.distinct(values)

    def parameter(self, name: str, frame: Frame) -> Values:
        scope = frame.scope
        if name in frame.arguments:
            return self.of(frame.arguments[name])
        formal = scope.formals[name]
        is_first = name == next(iter(scope.formals)) and formal.kind == "positional"
        if is_first and scope.owner and not scope.is_decorated("staticmethod"):
            return (ClassObject(scope.owner) if scope.takes_class else Receiver(scope.owner),)
        if isinstance(formal.default, nodes.Name | nodes.Attribute):
            # A default that the function tests for is a sentinel, and is not used as it is.
            is_tested = any(read.use is Use.INSPECTED for read in scope.reads.get(name, ()))
            if scope.is_local or not is_tested:
                defaults = self.evaluate(formal.default, frame.outer or frame)
                return (*defaults, Parameter(scope, name))
        return (Parameter(scope, name),)

    def _builtin(self, name: str, module: Scope) -> Values:
        return (
            External(f"builtins.{name}") if hasattr(builtins, name) else Variable(module, name),
        )

    def _imported(self, node: nodes.Import) -> Values:
        module = self.module_named(node.module, node, node.level)
        if node.member and node.scope is node.scope.file.module:
            if module == (own := self.objects.module_of(node.scope)):
                return self.submodule(own, node.member)
        return self.objects.attribute(module, node.member, node) if node.member else (module,)

    def installed(self, value: Value) -> Values:
        """What something outside the project is in its package's source, if that is followed."""
        found = self.importer.dependencies.find(value.name) if isinstance(value, External) else None
        if found is None:
            return ()
        stem, names = found
        values: Values = (ModuleObject(stem),)
        for name in names:
            values = self.distinct(
                v for base in values for v in self.objects.attribute(base, name, None)
            )
        return values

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
        if isinstance(base, Container) and isinstance(position, str):
            entries = zip(base.display.keys, base.display.items, strict=False)
            if named := [item for written, item in entries if constant_in(written) == position]:
                return self.evaluate(named[-1], base.frame)
        if isinstance(base, Packed) and isinstance(position, str):
            given = (o for name, o in base.operands if name == position or "**" in (name or "**"))
            return self.distinct(v for o in given for v in self.of(o)) or (
                Item(base, key, position),
            )
        if isinstance(base, Container | Packed) or self._record_fields(base):
            return self.elements(base, position if isinstance(position, int) else None) or (
                Item(base, key, str(key)),
            )
        return (_entry_of(base, key, str(key)),)

    def elements(self, source: Value, index: int | None = None) -> Values:
        if isinstance(source, Container):
            items = source.display.items
            if index is not None and source.display.is_exact and -len(items) <= index < len(items):
                items = [items[index]]
            return self.distinct(v for item in items for v in self.evaluate(item, source.frame))
        if isinstance(source, Packed):
            return self.distinct(v for _, operand in source.operands for v in self.of(operand))
        if fields := self._record_fields(source):
            chosen = fields if index is None else fields[index:][:1]
            return self.distinct(v for f in chosen for v in self.objects.attribute(source, f, None))
        if isinstance(source, Result):
            call, frame = source.call, source.frame
            if isinstance(call.function, nodes.Attribute):
                if call.name in ("values", "keys", "items", "copy"):
                    return self.distinct(map(Item, self.evaluate(call.function.base, frame)))
            elif call.name in _ITERATING_CALLS:
                return self._copied_into(source)
        return (_entry_of(source, None, index),)

    def _copied_into(self, copy: Result) -> Values:
        """In a loop, it may be made from a copy of itself."""
        if (known := self._copied.get(copy)) is not None:
            return known
        sources = (v for a in copy.call.arguments for v in self.evaluate(a.value, copy.frame))
        found = (value for source in sources for value in self.elements(source))
        return self.circles.answer(copy, lambda: self.distinct(found), self._copied, ())

    def _record_fields(self, value: Value) -> list[str]:
        """Those of a named tuple that has just been made."""
        cls = self.objects.class_of(value) if isinstance(value, Result) else None
        is_tuple = cls is not None and "typing.NamedTuple" in self.objects.foreign_bases(cls)
        return list(self.objects.fields(cls)) if cls and is_tuple else []


def _entry_of(container: Value, key: Operand | None, which: object) -> Value:
    """`tree[a][b][c]` stands for all deeper entries, so that a chain has an end."""
    is_deep = sum(isinstance(base, Item) for base in bases_of(container)) > 2
    return container if is_deep and isinstance(container, Item) else Item(container, key, which)


def _column(call: nodes.Call, index: int) -> Expression | None:
    """The iterable from which `enumerate` or `zip` fills one place of its tuples."""
    given = [a.value for a in call.arguments if not a.keyword and not a.star]
    if call.name == "enumerate":
        return given[0] if given and index == 1 else None
    return next(iter(given[index:]), None) if call.name == "zip" else None
