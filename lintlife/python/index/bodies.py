"""One walk over a function, or over the rest of a file, that notes what a digest needs."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lintlife.python.index.digest import (
    ANY_ARGUMENT,
    CLASS,
    CLOSURE,
    ELEMENT,
    INSIDE,
    INSTANCE,
    MODULE,
    PARAMETER,
    RAISED,
    RECEIVER,
    RETURNED,
    Body,
    Terms,
    ingredients,
    is_whole,
    step,
)
from lintlife.python.index.spelling import FACTORY_CALLS, FACTORY_RETURNS
from lintlife.python.index.terms import DISPLAYS, ExpressionWalk, fetched_by_text

Function = ast.FunctionDef | ast.AsyncFunctionDef
_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")


class Member(NamedTuple):
    """A value that code gives to a module's or a class's variable, or to a field."""

    owner: str
    name: str
    value: Terms
    is_field: bool = False


class BodyWalk(ExpressionWalk):
    def __init__(self) -> None:
        super().__init__()
        self.assigned: set[str] = set()  # attributes
        self.globals: set[str] = set()
        self.members: list[Member] = []
        self.imported: list[tuple[str, tuple[str, ...]]] = []  # a name, and its dotted path
        self._owner = ""  # the class of the method that is being walked
        self._parameters: list[str] = []
        self._statements: list[int] = []
        self._returns: list[Terms] = []
        self._yields = False
        self._bound: set[str] = set()  # by the innermost definition that is being walked
        self._nonlocals: set[str] = set()
        self._closures: list[tuple[list[Terms], set[str]]] = []  # arguments, and free names
        self._kept: list[Terms] = []  # each value that goes into a variable or another place

    def outermost(self, node: Function, owner: str) -> None:
        self._function(node, owner, is_outermost=True)
        is_long = len(self._returns) > FACTORY_RETURNS or len(self.calls) > FACTORY_CALLS
        is_plain = not self._closures and not self._yields and kind_of(node, owner) != "property"
        if is_long and is_plain:
            self._returns.clear()

    def body(self) -> Body:
        variables = self.variables
        for holder, value, _ in self.stores:
            for root in {term.partition(".")[0] for term in holder.split()} if value else ():
                if root in variables and RECEIVER not in variables[root]:
                    variables[root].append(step(value, INSIDE))
        for captured, free in self._closures:
            captured += sorted(free & variables.keys())
        joined = {name: " ".join(values) for name, values in variables.items()}
        returns = " ".join(self._returns)
        return Body(self._parameters, joined, self.calls, self._statements, self.stores, returns)

    def _function(self, node: Function | ast.Lambda, owner: str, is_outermost: bool) -> None:
        given, outer = node.args, (self._owner, self.receiver)
        positional = [*given.posonlyargs, *given.args]
        named = (*positional, *given.kwonlyargs, given.vararg, given.kwarg)
        self._bound.update([parameter.arg for parameter in named if parameter])
        defaults = {}
        if given.defaults or given.kw_defaults:
            defaults = dict(zip(reversed(positional), reversed(given.defaults), strict=False))
            defaults |= {
                p: d for p, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if d
            }
        kind = "function" if isinstance(node, ast.Lambda) else kind_of(node, owner)
        if kind != "function" and positional:
            self._owner, self.receiver = owner, positional.pop(0).arg
            cls = CLASS + owner
            values = [cls] if kind == "classmethod" else [RECEIVER, step(cls, INSTANCE)]
            self.variables.setdefault(self.receiver, []).extend(values)
        for parameter in (*positional, *given.kwonlyargs):
            values = self.variables.setdefault(parameter.arg, [])
            values.append(PARAMETER + parameter.arg if is_outermost else ANY_ARGUMENT)
            if parameter.annotation:
                values.append(self.annotation(parameter.annotation))
            if parameter in defaults:
                values.append(self.walk(defaults[parameter]))
        for packed in filter(None, (given.vararg, given.kwarg)):
            self.variables.setdefault(packed.arg, []).append(step(ANY_ARGUMENT, INSIDE))
            self.annotation(packed.annotation)
        if is_outermost:
            self._parameters = [parameter.arg for parameter in positional]
        if isinstance(node, ast.Lambda):
            self._returns.append(self.walk(node.body))
        else:
            self.each(node.body)
        self._owner, self.receiver = outer

    @contextmanager
    def words_apart(self) -> Iterator[set[str]]:
        """The words of only what is walked meanwhile."""
        outer, self.words = self.words, set()
        yield self.words
        outer |= self.words
        self.words = outer

    @contextmanager
    def _closure(self, node: Function | ast.Lambda | ast.ClassDef) -> Iterator[Terms]:
        """For walking a nested definition. What it captures may be assigned only later."""
        given = getattr(node, "args", None)
        captured = [self.each((*given.defaults, *given.kw_defaults))] if given else []
        outer, self._bound = self._bound, set()
        with self.words_apart() as words:
            yield self.call(CLOSURE, captured, {})
        self._closures.append((captured, words - (self._bound - self._nonlocals)))
        if isinstance(node, Function) and node.name in words:
            self.words.add("def")  # only one that may name itself
        self._bound = outer

    def store(self, holder: Terms, value: Terms, piles_up: bool) -> None:
        self._kept.append(value)
        self.stores.append((holder, value, piles_up))

    def bind(self, name: str, value: Terms) -> None:
        self._kept.append(value)
        if name in self.globals:
            self.members.append(Member("", name, value))
        else:
            self._bound.add(name)
            self.variables.setdefault(name, []).append(value)

    def _assign(self, target: ast.expr, value: Terms, may_grow: bool = False) -> None:
        """`may_grow` is for a value such as `names + [name]`."""
        if type(target) is ast.Name:
            self.words.add(target.id)
            self.bind(target.id, value)
            if target.id in self.globals:
                self.stores.append((target.id, value, may_grow))
        elif type(target) is ast.Attribute:
            self._assign_attribute(target, value, may_grow)
        elif type(target) is ast.Subscript:
            entry = f"{value} {self.walk(target.slice)}"
            self.store(self.walk(target.value), entry, type(target.slice) is not ast.Constant)
        elif type(target) is ast.Starred:
            self._assign(target.value, value)
        else:
            for element in getattr(target, "elts", ()):
                self._assign(element, step(value, ELEMENT))

    def _assign_attribute(self, target: ast.Attribute, value: Terms, may_grow: bool) -> None:
        name, holder = target.attr, self.walk(target.value)
        self.words.add(name)
        self.assigned.add(name)
        # A hook of the interpreter may wrap the one before it.
        self.store(holder, value, may_grow or name.endswith("hook"))
        if not value:
            return
        if holder in self.variables:
            self.variables.setdefault(f"{holder}.{name}", []).append(value)
        if self.receiver and holder in (self.receiver, f"{self.receiver}.__class__"):
            is_field = RECEIVER in self.variables.get(holder, ())
            self.members.append(Member(self._owner, name, value, is_field))
        elif holder.isidentifier() and holder not in self.variables:
            self.members.append(Member(holder, name, value))

    def _of_Expr(self, node: ast.Expr) -> Terms:
        count, value = len(self.calls), node.value
        self.walk(value)
        if len(self.calls) > count and type(value) in (ast.Call, ast.Await):
            self._statements.append(len(self.calls) - 1)
        return ""

    def _of_Assign(self, node: ast.Assign) -> Terms:
        value = self.walk(node.value) + fetched_by_text(node.value)
        may_grow = bool(value) and isinstance(node.value, (ast.BinOp, *DISPLAYS))
        for target in node.targets:
            self._assign(target, value, may_grow)
        return ""

    def _of_AnnAssign(self, node: ast.AnnAssign) -> Terms:
        self.annotation(node.annotation)
        return self._of_Assign(ast.Assign([node.target], node.value)) if node.value else ""

    def _of_AugAssign(self, node: ast.AugAssign) -> Terms:
        value, target = self.walk(node.value), node.target
        self.store(self.walk(target), value, True)
        return ""

    def _of_NamedExpr(self, node: ast.NamedExpr) -> Terms:
        self._assign(node.target, value := self.walk(node.value))
        return value

    def _of_Delete(self, node: ast.Delete) -> Terms:
        for target in node.targets:
            self._assign(target, "")
        return ""

    def _of_Return(self, node: ast.Return | ast.Yield) -> Terms:
        if node.value and type(node.value) is not ast.Constant:
            self._returns.append(value := self.walk(node.value) or " ")
            for name in self._bound.intersection(value.split()) & self.variables.keys():
                self.variables[name].append(RETURNED)
        return ""

    def _of_Yield(self, node: ast.Yield) -> Terms:
        self._yields = True
        return self._of_Return(node)

    def _of_If(self, node: ast.If | ast.While) -> Terms:
        self.each((node.test, *node.body, *node.orelse))
        return ""

    _of_While = _of_If

    def _of_For(self, node: ast.For | ast.AsyncFor) -> Terms:
        self._assign(node.target, step(self.walk(node.iter), ELEMENT))
        self.each((*node.body, *node.orelse))
        return ""

    _of_AsyncFor = _of_For

    def _of_comprehension(self, node: ast.comprehension) -> Terms:
        self._assign(node.target, step(self.walk(node.iter), ELEMENT))
        self.each(node.ifs)
        return ""

    def _of_withitem(self, node: ast.withitem) -> Terms:
        context = self.walk(node.context_expr)
        if node.optional_vars:
            self._assign(node.optional_vars, context)
        return ""

    def _of_Match(self, node: ast.Match) -> Terms:
        subject = step(self.walk(node.subject), ELEMENT)
        for part in (part for case in node.cases for part in ast.walk(case.pattern)):
            if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
                self._assign(ast.Name(part.name), subject)
        self.each(node.cases)
        return ""

    def _of_ExceptHandler(self, node: ast.ExceptHandler) -> Terms:
        if node.name:
            self._assign(ast.Name(node.name), "")
        count = len(self._kept)
        self._parts(node)
        kept = ingredients(" ".join(self._kept[count:]), {}, self.calls)
        if any(term.partition(".")[0] == node.name for term in kept if is_whole(term)):
            self.words.add("except")  # only one that stores its exception
        return ""

    def _of_Raise(self, node: ast.Raise) -> Terms:
        if isinstance(node.exc, ast.Name):
            values = self.variables.get(node.exc.id, ())
            is_assigned = any(value and value[0] != PARAMETER for value in values)
            self.words.add("raise" if is_assigned else RAISED + node.exc.id)
        elif isinstance(node.exc, ast.Attribute):
            self.words.add(RAISED + node.exc.attr)
        self.each((node.exc, node.cause))
        return ""

    def _of_Nonlocal(self, node: ast.Nonlocal) -> Terms:
        self._nonlocals.update(node.names)
        return ""

    def _of_Global(self, node: ast.Global) -> Terms:
        self.globals.update(node.names)
        return ""

    def _of_Import(self, node: ast.Import) -> Terms:
        for alias in node.names:
            path = tuple(alias.name.split("."))
            named = path if alias.asname else path[:1]
            self.imported.append(("", path))
            self._import(alias.asname or path[0], "/".join((f"{MODULE}0", *named)), named)
        return ""

    def _of_ImportFrom(self, node: ast.ImportFrom) -> Terms:
        path = node.module.split(".") if node.module else []
        module = "/".join((f"{MODULE}{node.level}", *path))
        for alias in node.names:
            value = module if alias.name == "*" else step(module, alias.name)
            dotted = (*[""] * bool(node.level), *path, alias.name)
            self._import(alias.asname or alias.name, value, dotted)
        return ""

    def _import(self, name: str, value: Terms, path: tuple[str, ...]) -> None:
        self.imported.append((name, path))
        self.bind(name, value)

    def _of_FunctionDef(self, node: Function, owner: str = "") -> Terms:
        with self._closure(node) as closure:
            self._function(node, owner, is_outermost=False)
        if owner:
            self.members.append(Member(owner, node.name, f"{closure} {RECEIVER}", is_field=True))
        self._define(node, closure)
        return ""

    _of_AsyncFunctionDef = _of_FunctionDef

    def _of_Lambda(self, node: ast.Lambda) -> Terms:
        self.words.add("lambda")
        with self._closure(node) as closure:
            self._function(node, "", is_outermost=False)
        return closure

    def _of_ClassDef(self, node: ast.ClassDef) -> Terms:
        self.words.add("class")
        self.members.append(Member(node.name, "*", self.each(node.bases)))
        self.each(node.keywords)
        for statement in node.body:
            if isinstance(statement, Function):
                self._of_FunctionDef(statement, node.name)
            else:
                self.walk(statement)
        self._define(node, CLASS + node.name)
        return ""

    def _define(self, node: Function | ast.ClassDef, value: Terms) -> None:
        self._assign(ast.Name(node.name), value)
        for decorator in node.decorator_list:
            self.call(self.walk(decorator), [value], {})


def kind_of(node: Function, owner: str) -> str:
    """As `Code.kind`."""
    if not owner:
        return "function"
    for decorator in node.decorator_list:
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        name = (getattr(named, "attr", None) or getattr(named, "id", "")).lower()
        if name == "staticmethod":
            return "function"
        if name == "classmethod":
            return name
        if "property" in name or name in ("setter", "deleter", "reify"):
            return "property"
    return "classmethod" if node.name in _CLASS_METHODS else "method"
