"""Notes each statement that gives a value to a variable or another place."""

from __future__ import annotations

import ast
from typing import NamedTuple

from lintlife.python.index.digest import (
    ELEMENT,
    MODULE,
    RECEIVER,
    Terms,
    ingredients,
    is_whole,
    step,
)
from lintlife.python.index.terms import DISPLAYS, ExpressionWalk, fetched_by_text


class Member(NamedTuple):
    """A value that code gives to a module's or a class's variable, or to a field."""

    owner: str
    name: str
    value: Terms
    is_field: bool = False


class AssignmentWalk(ExpressionWalk):
    def __init__(self) -> None:
        super().__init__()
        self.assigned: set[str] = set()  # attributes
        self.globals: set[str] = set()
        self.members: list[Member] = []
        self.imported: list[tuple[str, tuple[str, ...]]] = []  # a name, and its dotted path
        self._owner = ""  # the class of the method that is being walked
        self._bound: set[str] = set()  # by the innermost definition that is being walked
        self._kept: list[Terms] = []  # each value that goes into a variable or another place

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

    def _of_Assign(self, node: ast.Assign) -> Terms:
        value = self.walk(node.value) + fetched_by_text(node.value)
        if value == "id" and value not in self.variables:  # another name for the built-in
            self.words.add("id()")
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
            self.words.add("except")  # only one that stores or returns its exception
        elif node.name and any(_returns(part, node.name) for part in ast.walk(node)):
            self.words.add("except")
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


def _returns(node: ast.AST, name: str) -> bool:
    return type(node) is ast.Return and type(node.value) is ast.Name and node.value.id == name
