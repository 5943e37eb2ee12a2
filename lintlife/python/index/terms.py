"""Spells expressions as a digest's terms, and notes their words, calls and stores on the way."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from lintlife.python.index.digest import (
    ELEMENT,
    INSIDE,
    INSTANCE,
    RECEIVER,
    RESULT,
    SPREAD,
    TEXT,
    Call,
    Store,
    Terms,
    step,
)
from lintlife.python.index.spelling import ADDING_METHODS, MUTATORS, is_mutator

_KEEPING_NOTHING = frozenset(
    {
        *("len", "isinstance", "issubclass", "repr", "str", "int", "float", "bool", "hash"),
        *("format", "print", "range", "hasattr", "callable", "id"),
    }
)
# Their result is a part of the receiver.
_LOOKUP_METHODS = frozenset({"get", "setdefault", "pop", "values", "items", "keys", "copy"})
_LONGEST_NAME = 80

DISPLAYS = (ast.Tuple, ast.List, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp)


class ExpressionWalk:
    """`_of_X` handles `ast.X`. This walk meets every node of a project, so it is kept lean."""

    _handlers: ClassVar[dict[type, Callable[[Any, Any], Terms]]]

    def __init_subclass__(cls) -> None:
        own = {getattr(ast, n[4:]): getattr(cls, n) for n in dir(cls) if n.startswith("_of_")}
        cls._handlers = defaultdict(lambda: cls._parts, own)

    def __init__(self) -> None:
        self.words: set[str] = set()
        self.variables: dict[str, list[Terms]] = {}
        self.calls: list[Call] = []
        self.stores: list[Store] = []
        self.receiver = ""  # the name of the instance, or of the class in a class method

    def walk(self, node: ast.AST) -> Terms:
        return self._handlers[type(node)](self, node)

    def each(self, nodes: Iterable[ast.AST | None]) -> Terms:
        handlers, found = self._handlers, []
        for node in nodes:
            if node is not None and (terms := handlers[type(node)](self, node)):
                found.append(terms)
        return " ".join(found)

    def call(
        self, callee: Terms, positional: list[Terms], keywords: dict[str, Terms], text: str = ""
    ) -> Terms:
        self.calls.append((callee, positional, keywords, text))
        return f"{RESULT}{len(self.calls) - 1}"

    def store(self, holder: Terms, value: Terms, piles_up: bool) -> None:
        self.stores.append((holder, value, piles_up))

    def annotation(self, node: ast.expr | None) -> Terms:
        """Instances of the classes that it names."""
        match node:
            case None:
                return ""
            case ast.Subscript(base, index):
                return f"{self.annotation(base)} {self.annotation(index)}"
            case ast.BinOp(left, _, right):
                return f"{self.annotation(left)} {self.annotation(right)}"
            case ast.Name() | ast.Attribute():
                return step(self.walk(node), INSTANCE)
        self.walk(node)
        return step(_identifier(node), INSTANCE)

    def _parts(self, node: ast.AST) -> Terms:
        for field in node._fields:
            part = getattr(node, field, None)
            if type(part) is list:
                self.each([item for item in part if type(item) is not str])
            elif isinstance(part, ast.AST) and part._fields:
                self.walk(part)
        return ""

    def _of_Name(self, node: ast.Name) -> Terms:
        self.words.add(node.id)
        return node.id

    def _of_Constant(self, node: ast.Constant) -> Terms:
        text = node.value
        if type(text) is str and len(text) < _LONGEST_NAME and " " not in text:
            self.words.update(filter(str.isidentifier, text.split(".")))
        return ""

    def _of_Attribute(self, node: ast.Attribute) -> Terms:
        self.words.add(node.attr)
        base = self._handlers[type(node.value)](self, node.value)
        if base and base == self.receiver and type(node.value) is ast.Call:
            return f"{step(base, node.attr)} {step(base, INSIDE)}"  # `super().method` is bound
        return base if node.attr == "__self__" else step(base, node.attr)

    def _of_Subscript(self, node: ast.Subscript) -> Terms:
        self.walk(node.slice)
        return step(self.walk(node.value), ELEMENT)

    def _of_Call(self, node: ast.Call) -> Terms:
        function = node.func
        if type(function) is ast.Name and function.id in _KEEPING_NOTHING:
            self.words.add(function.id)
            if function.id == "id":
                self.words.add("id()")
            self.each((*node.args, *node.keywords))
            return ""
        positional, keywords = self._arguments(node)
        if type(function) is ast.Attribute:
            return self._method_call(node, function, positional, keywords)
        callee = self.walk(function) + fetched_by_text(function)
        match callee, positional:
            case "super", _:
                return self.receiver
            case "type", [instance]:
                return step(instance, "__class__")
            case "getattr", [owner, _, *default]:
                name = _identifier(node.args[1])
                return " ".join((step(owner, name or ELEMENT), *default))
            case "setattr" | "delattr", [owner, *given]:
                is_named = len(node.args) > 1 and type(node.args[1]) is ast.Constant
                self.store(owner, " ".join(given), not is_named)
                return ""
        return self.call(callee, positional, keywords, _text(node.args))

    def _method_call(
        self,
        node: ast.Call,
        method: ast.Attribute,
        positional: list[Terms],
        keywords: dict[str, Terms],
    ) -> Terms:
        name, base = method.attr, self.walk(method.value)
        self.words.add(name)
        if name == "start" and not node.args:
            self.words.add("start()")
        elif name in MUTATORS and is_mutator(name, len(node.args)):
            given = " ".join((*positional, *keywords.values())) if name in ADDING_METHODS else ""
            self.store(base, given, bool(given))
        result = self.call(step(base, name), positional, keywords, _text(node.args))
        if name in _LOOKUP_METHODS:
            result = " ".join((result, step(base, ELEMENT), *positional[1:]))
        elif name == "__new__" and positional:
            result = f"{RECEIVER} {step(positional[0], INSTANCE)}"
        return result

    def _arguments(self, node: ast.Call) -> tuple[list[Terms], dict[str, Terms]]:
        handlers = self._handlers
        positional: list[Terms] = []
        keywords: dict[str, Terms] = {}
        for argument in node.args:
            terms = handlers[type(argument)](self, argument)
            if keywords or type(argument) is ast.Starred:
                keywords[SPREAD] = f"{keywords.get(SPREAD, '')} {terms}"
            else:
                positional.append(terms)
        for keyword in node.keywords:
            if terms := handlers[type(keyword.value)](self, keyword.value):
                if keyword.arg:
                    keywords[keyword.arg] = terms
                else:
                    keywords[SPREAD] = f"{keywords.get(SPREAD, '')} {step(terms, ELEMENT)}"
        return positional, keywords

    def _of_keyword(self, node: ast.keyword | ast.Await) -> Terms:
        return self.walk(node.value)

    _of_Await = _of_keyword

    def _of_Starred(self, node: ast.Starred) -> Terms:
        return step(self.walk(node.value), ELEMENT)

    def _of_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Terms:
        return step(self.each(node.elts), INSIDE)

    _of_List = _of_Set = _of_Tuple

    def _of_Dict(self, node: ast.Dict) -> Terms:
        return step(self.each((*node.keys, *node.values)), INSIDE)

    def _of_ListComp(self, node: ast.ListComp | ast.DictComp) -> Terms:
        self.each(node.generators)
        parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        return step(self.each(parts), INSIDE)

    _of_SetComp = _of_DictComp = _of_GeneratorExp = _of_ListComp

    def _of_IfExp(self, node: ast.IfExp) -> Terms:
        self.walk(node.test)
        return self.each((node.body, node.orelse))

    def _of_BoolOp(self, node: ast.BoolOp) -> Terms:
        return self.each(node.values)

    def _of_BinOp(self, node: ast.BinOp) -> Terms:
        left, right = self.walk(node.left), self.walk(node.right)
        is_joined = isinstance(node.left, DISPLAYS) or isinstance(node.right, DISPLAYS)
        return f"{left} {right}" if is_joined else ""

    def _of_Compare(self, node: ast.Compare) -> Terms:
        self.walk(node.left)
        self.each(node.comparators)
        return ""

    def _of_UnaryOp(self, node: ast.UnaryOp) -> Terms:
        self.walk(node.operand)
        return ""

    def _of_JoinedStr(self, node: ast.JoinedStr) -> Terms:
        self.each(node.values)
        return ""


def _identifier(node: ast.expr) -> str:
    text = node.value if type(node) is ast.Constant else None
    return text if type(text) is str and text.isidentifier() else ""


def fetched_by_text(node: ast.expr) -> Terms:
    """A further term for what `table["name"]` gives."""
    name = _text([node.slice]) if type(node) is ast.Subscript else ""
    return name and f" {TEXT}{name}"


def _text(keys: list[ast.expr]) -> str:
    if not keys or type(key := keys[0]) is not ast.Constant or type(key.value) is not str:
        return ""
    name = key.value.rpartition(".")[2]
    return name if name.isidentifier() else ""
