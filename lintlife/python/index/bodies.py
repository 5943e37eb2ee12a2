"""One walk over a function, or over the rest of a file, that notes what a digest needs."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lintlife.python.index.assignments import AssignmentWalk, Member
from lintlife.python.index.digest import (
    ANY_ARGUMENT,
    CLASS,
    CLOSURE,
    INSIDE,
    INSTANCE,
    PARAMETER,
    RAISED,
    RECEIVER,
    RETURNED,
    Body,
    Call,
    Terms,
    is_whole,
    step,
)
from lintlife.python.index.spelling import FACTORY_CALLS, FACTORY_RETURNS

Function = ast.FunctionDef | ast.AsyncFunctionDef
_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
_NO_KEYWORDS: dict[str, Terms] = {}


class BodyWalk(AssignmentWalk):
    def __init__(self) -> None:
        super().__init__()
        self._parameters: list[str] = []
        self._statements: list[int] = []
        self._returns: list[Terms] = []
        self._yields = False
        self._nonlocals: set[str] = set()
        self._closures: list[tuple[list[Terms], set[str]]] = []  # arguments, and free names

    def outermost(self, node: Function, owner: str) -> None:
        self._function(node, owner, is_outermost=True)
        is_long = len(self._returns) > FACTORY_RETURNS or len(self.calls) > FACTORY_CALLS
        is_plain = not self._closures and not self._yields and kind_of(node, owner) != "property"
        if is_long and is_plain:
            self._returns.clear()

    def body(self) -> Body:
        variables = self.variables
        for holder, value, _ in self.stores:
            for root in self._variables_around(holder) if value else ():
                if RECEIVER not in variables[root]:
                    variables[root].append(step(value, INSIDE))
        for captured, free in self._closures:
            captured += sorted(free & variables.keys())
        joined = {name: " ".join(values) for name, values in variables.items()}
        returns = " ".join(self._returns)
        calls = list(map(_compact, self.calls))
        return Body(self._parameters, joined, calls, self._statements, self.stores, returns)

    def _variables_around(self, holder: Terms) -> set[str]:
        """Those that a place lies in: after `table = made.table`, also `made`."""
        own = _roots(holder.split()) & self.variables.keys()
        sources = (term for name in own for term in " ".join(self.variables[name]).split())
        outer = _roots(term for term in sources if not is_whole(term)) & self.variables.keys()
        return own | outer.difference(self._parameters)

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
    def _closure(self, node: Function | ast.Lambda) -> Iterator[Terms]:
        """For walking a nested definition. What it captures may be assigned only later."""
        captured = [self.each((*node.args.defaults, *node.args.kw_defaults))]
        outer, self._bound = self._bound, set()
        with self.words_apart() as words:
            yield self.call(CLOSURE, captured, {})
        self._closures.append((captured, words - (self._bound - self._nonlocals)))
        self._bound = outer

    def _of_Expr(self, node: ast.Expr) -> Terms:
        count, value = len(self.calls), node.value
        self.walk(value)
        if len(self.calls) > count and type(value) in (ast.Call, ast.Await):
            self._statements.append(len(self.calls) - 1)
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

    def _of_Raise(self, node: ast.Raise) -> Terms:
        if isinstance(node.exc, ast.Name):
            values = self.variables.get(node.exc.id, ())
            is_assigned = any(value and value[0] != PARAMETER for value in values)
            self.words.add("raise" if is_assigned else RAISED + node.exc.id)
        elif isinstance(node.exc, ast.Attribute):
            is_own = getattr(node.exc.value, "id", None) == self.receiver
            self.words.add("raise" if is_own else RAISED + node.exc.attr)
        self.each((node.exc, node.cause))
        return ""

    def _of_Nonlocal(self, node: ast.Nonlocal) -> Terms:
        self._nonlocals.update(node.names)
        return ""

    def _of_FunctionDef(self, node: Function, owner: str = "") -> Terms:
        with self._closure(node) as closure:
            self._function(node, owner, is_outermost=False)
        if owner:
            self.members.append(Member(owner, node.name, f"{closure} {RECEIVER}", is_field=True))
        elif node.name in self._closures[-1][1] and _names_itself(node):
            self.words.add("def")  # only one that may name itself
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


def _roots(terms: Iterable[str]) -> set[str]:
    return {term.partition(".")[0] for term in terms}


def _compact(call: Call) -> Call:
    """The screen unpacks a body many times, and an object that calls share is made only once."""
    callee, positional, keywords, text = call
    return callee, tuple(positional), keywords or _NO_KEYWORDS, text


def _names_itself(node: Function) -> bool:
    return any(type(part) is ast.Name and part.id == node.name for part in ast.walk(node))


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
