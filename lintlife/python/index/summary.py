"""One walk over a function, or over the rest of a file, that notes what a digest needs."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from lintlife.python.index.digest import (
    ARGUMENT,
    CALLABLE,
    RAISED,
    RECEIVER,
    SHARED,
    UNKNOWN_CALLEE,
    through,
)
from lintlife.python.index.spelling import is_mutator

# While the walk goes on, a variable's name stands for whatever turns out to be stored in it.
Raw = Sequence[str]
OWN = "self."  # starts the mark of an attribute of the instance
Function = ast.FunctionDef | ast.AsyncFunctionDef

_KEEPING_NOTHING = frozenset(
    {
        *("len", "isinstance", "issubclass", "repr", "str", "int", "float", "bool", "hash"),
        *("format", "print", "range", "hasattr", "callable", "type", "super", "id"),
    }
)
# Their result is a part of the receiver, or of the first argument.
_LOOKUP_METHODS = frozenset({"get", "setdefault", "pop", "values", "items", "keys", "copy"})
_LOOKUP_FUNCTIONS = frozenset(
    {"getattr", "vars", "cast", "list", "tuple", "set", "sorted", "reversed", "enumerate", "zip"}
)
_HOLDING_ALL = frozenset(
    {"partial", "dict", "defaultdict", "deque", UNKNOWN_CALLEE, *_LOOKUP_FUNCTIONS}
)
_SHARED_RESULTS = frozenset({"globals", "type", "__import__", "import_module"})
_LONGEST_NAME = 80


class Summary:
    def __init__(self) -> None:
        self.words: set[str] = set()
        self.assigned: set[str] = set()  # attributes
        self.globals: set[str] = set()
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.classes: list[ast.ClassDef] = []
        self.carried: defaultdict[str, list[str]] = defaultdict(list)  # by variable
        self.sources: defaultdict[str, list[ast.expr]] = defaultdict(list)
        self._nested: set[str] = set()  # functions, which may be factories
        self.receivers: set[str] = set()
        self.variable_stores: list[tuple[str, Raw]] = []
        self.stores: list[tuple[ast.expr, Raw]] = []
        self.fields: list[tuple[str, ast.expr, Raw]] = []
        self.calls: list[tuple[ast.Call, Raw]] = []
        self.statements: list[ast.Call] = []
        self.returns: list[tuple[ast.expr, Raw]] = []

    def function(self, node: Function | ast.Lambda, is_method: bool = False) -> None:
        given = node.args
        names = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
        defaults = [default for default in (*given.defaults, *given.kw_defaults) if default]
        carried = self.each(defaults)
        for position, parameter in enumerate(filter(None, names)):
            self.carried[parameter.arg] += (ARGUMENT, *carried)
            self.sources[parameter.arg] += (d for d in defaults if type(d) is not ast.Constant)
            if is_method and position == 0:
                self.receivers.add(parameter.arg)
                self.carried[parameter.arg] = [RECEIVER]
            if parameter.annotation:
                self.walk(parameter.annotation)
        if isinstance(node, ast.Lambda):
            self.walk(node.body)
        else:
            self.each(node.body)

    def walk(self, node: Any) -> Raw:
        """What the node's value may carry."""
        return _HANDLERS.get(type(node), Summary._parts)(self, node)

    def each(self, parts: Iterable[Any]) -> Raw:
        carried: list[str] = []
        for part in parts:
            if part is not None:
                carried += _HANDLERS.get(type(part), Summary._parts)(self, part)
        return carried

    def bind(self, target: ast.expr, value: ast.expr | None, carried: Raw) -> None:
        if isinstance(target, ast.Name):
            self.words.add(target.id)
            self.carried[target.id] += carried
            self.variable_stores.append((target.id, carried))
            if value:
                self.sources[target.id].append(value)
        elif isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self.bind(element, value, carried)
        elif isinstance(target, ast.Starred):
            self.bind(target.value, value, carried)
        elif isinstance(target, ast.Attribute):
            self.walk(target)
            self.assigned.add(target.attr)
            self._store(target.value, carried)
            if value and type(value) is not ast.Constant:
                self.fields.append((target.attr, value, carried))
        elif isinstance(target, ast.Subscript):
            self.walk(target.value)
            self._store(target.value, (*carried, *self.walk(target.slice)))

    def _store(self, place: ast.expr, carried: Raw) -> None:
        self.stores.append((place, carried))
        while isinstance(place, ast.Attribute | ast.Subscript):
            place = place.value
        if isinstance(place, ast.Name) and place.id not in self.receivers:
            self.carried.setdefault(f"{place.id}[]", []).extend(carried)

    def _parts(self, node: ast.AST) -> Raw:
        for field in node._fields:
            part = getattr(node, field, None)
            if type(part) is list:
                self.each(item for item in part if type(item) is not str)
            elif isinstance(part, ast.AST) and part._fields:
                self.walk(part)
        return ()

    def _Name(self, node: ast.Name) -> Raw:
        self.words.add(node.id)
        return (node.id,)

    def _Constant(self, node: ast.Constant) -> Raw:
        text = node.value
        if type(text) is str and len(text) < _LONGEST_NAME and " " not in text:
            self.words.update(filter(str.isidentifier, text.split(".")))
        return ()

    def _Attribute(self, node: ast.Attribute) -> Raw:
        self.words.add(node.attr)
        base = self.walk(node.value)
        if node.attr == "__self__":
            return base
        is_own = getattr(node.value, "id", None) in self.receivers
        return (OWN + node.attr if is_own else "." + node.attr,)

    def _Call(self, node: ast.Call) -> Raw:
        made_by = self.walk(node.func)
        carried = [*self.each(node.args), *self.each([k.value for k in node.keywords])]
        name, callee = callee_name(node), node.func
        if type(callee) is ast.Name and name in _KEEPING_NOTHING:
            self.words.update(marks := ["id()"] * (name == "id"))
            return marks
        if name == "start" and not node.args:
            self.words.add("start()")
        if name in ("setattr", "delattr") and node.args:
            self._store(node.args[0], carried)
        elif is_mutator(name, len(node.args)) and isinstance(callee, ast.Attribute):
            self._store(callee.value, carried)
        if len(node.args) + len(node.keywords) > 1 and _passes_object_and_attribute(node):
            carried.append(CALLABLE)
        self.calls.append((node, carried))
        if name == "getattr" or (type(callee) is ast.Name and name in self._nested):
            return (CALLABLE,)
        if name not in _HOLDING_ALL:
            carried = [
                through(name, mark) for mark in carried if mark[0] != "." and mark[-1] != ")"
            ]
        if isinstance(callee, ast.Attribute):
            is_lookup = name in _LOOKUP_METHODS and isinstance(callee.value, ast.Name)
            return (*carried, name + "()", *(self.walk(callee.value) if is_lookup else ()))
        return (*carried, name + "()", *(m for m in made_by if m[-1] == ")"))

    def _Expr(self, node: ast.Expr) -> Raw:
        value = node.value.value if isinstance(node.value, ast.Await) else node.value
        if isinstance(value, ast.Call):
            self.statements.append(value)
        self.walk(value)
        return ()

    def _Assign(self, node: ast.Assign) -> Raw:
        carried = self.walk(node.value)
        for target in node.targets:
            self.bind(target, node.value, carried)
        return ()

    def _AnnAssign(self, node: ast.AnnAssign) -> Raw:
        self.walk(node.annotation)
        if node.value:
            self.bind(node.target, node.value, self.walk(node.value))
        return ()

    def _AugAssign(self, node: ast.AugAssign) -> Raw:
        carried = self.walk(node.value)
        self.walk(node.target)
        self._store(node.target, carried)
        return ()

    def _NamedExpr(self, node: ast.NamedExpr) -> Raw:
        self.bind(node.target, node.value, carried := self.walk(node.value))
        return carried

    def _Delete(self, node: ast.Delete) -> Raw:
        for target in node.targets:
            self.bind(target, None, ())
        return ()

    def _Return(self, node: ast.Return) -> Raw:
        if node.value and type(node.value) is not ast.Constant:
            self.returns.append((node.value, self.walk(node.value)))
        return ()

    def _For(self, node: ast.For | ast.AsyncFor) -> Raw:
        self.bind(node.target, node.iter, self.walk(node.iter))
        self.each((*node.body, *node.orelse))
        return ()

    def _comprehension(self, node: ast.comprehension) -> Raw:
        self.bind(node.target, node.iter, self.walk(node.iter))
        self.each(node.ifs)
        return ()

    def _withitem(self, node: ast.withitem) -> Raw:
        carried = self.walk(node.context_expr)
        if node.optional_vars:
            self.bind(node.optional_vars, node.context_expr, carried)
        return ()

    def _Match(self, node: ast.Match) -> Raw:
        carried = self.walk(node.subject)
        for part in (part for case in node.cases for part in ast.walk(case.pattern)):
            if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
                self.bind(ast.Name(part.name), node.subject, carried)
        self.each(node.cases)
        return ()

    def _ExceptHandler(self, node: ast.ExceptHandler) -> Raw:
        if node.name:
            self.bind(ast.Name(node.name), None, ())
        variables, places = len(self.variable_stores), len(self.stores)
        self._parts(node)
        stores = (*self.variable_stores[variables:], *self.stores[places:])
        if any(m.rpartition("/")[2] == node.name for _, carried in stores for m in carried):
            self.words.add("except")  # only one that stores its exception
        return ()

    def _Raise(self, node: ast.Raise) -> Raw:
        if isinstance(node.exc, ast.Name):
            self.words.add("raise" if self.sources.get(node.exc.id) else RAISED + node.exc.id)
        elif isinstance(node.exc, ast.Attribute):
            self.words.add(RAISED + node.exc.attr)
        return self._parts(node)

    def _Global(self, node: ast.Global) -> Raw:
        self.globals.update(node.names)
        return ()

    def _Import(self, node: ast.Import | ast.ImportFrom) -> Raw:
        self.imports.append(node)
        return ()

    def _FunctionDef(self, node: Function, is_method: bool = False) -> Raw:
        self._nested.add(node.name)
        self.function(node, is_method)
        if node.name in self.words and not is_method:
            self.words.add("def")  # only one that may name itself
        self.bind(ast.Name(node.name), None, (CALLABLE,))
        self.decorate(node)
        return ()

    def decorate(self, node: Function | ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            self.walk(decorator)
            self.calls.append((ast.Call(decorator, [], []), (CALLABLE,)))

    def _Lambda(self, node: ast.Lambda) -> Raw:
        self.function(node)
        return (CALLABLE,)

    def _ClassDef(self, node: ast.ClassDef) -> Raw:
        self.classes.append(node)
        self.words.add("class")
        self.each((*node.bases, *node.keywords))
        for statement in node.body:
            if isinstance(statement, Function):
                self._FunctionDef(statement, is_method=True)
            else:
                self.walk(statement)
        self.bind(ast.Name(node.name), None, (CALLABLE,))
        self.decorate(node)
        return ()

    def _Subscript(self, node: ast.Subscript) -> Raw:
        self.walk(node.slice)
        return self.walk(node.value)

    def _IfExp(self, node: ast.IfExp) -> Raw:
        self.walk(node.test)
        return self.each((node.body, node.orelse))

    def _ListComp(self, node: ast.ListComp | ast.DictComp) -> Raw:
        self.each(node.generators)
        return self.each((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,))

    def _BinOp(self, node: ast.BinOp) -> Raw:
        carried = self.each((node.left, node.right))
        return carried if isinstance(node.op, ast.Add | ast.BitOr) else ()


_HANDLERS: dict[type, Callable[[Summary, Any], Raw]] = {
    **{getattr(ast, n[1:]): f for n, f in vars(Summary).items() if hasattr(ast, n[1:])},
    **dict.fromkeys((ast.Tuple, ast.List, ast.Set), lambda s, node: s.each(node.elts)),
    **dict.fromkeys((ast.Starred, ast.Await), lambda s, node: s.walk(node.value)),
    **dict.fromkeys((ast.SetComp, ast.DictComp, ast.GeneratorExp), Summary._ListComp),
    ast.Dict: lambda s, node: s.each((*node.keys, *node.values)),
    ast.BoolOp: lambda s, node: s.each(node.values),
    ast.AsyncFor: Summary._For,
    ast.AsyncFunctionDef: Summary._FunctionDef,
    ast.ImportFrom: Summary._Import,
}


def callee_name(call: ast.Call) -> str:
    callee = call.func
    if isinstance(callee, ast.Attribute):
        return callee.attr
    return callee.id if isinstance(callee, ast.Name) else UNKNOWN_CALLEE


def raw_place(node: ast.expr) -> Iterable[str]:
    """What the expression may be a part of."""
    match node:
        case ast.Name(name):
            return (name,)
        case ast.Attribute(base, name):
            return (SHARED,) if name == "__class__" else (*raw_place(base), "." + name)
        case ast.Subscript(base) | ast.Starred(base) | ast.Await(base) | ast.NamedExpr(_, base):
            return raw_place(base)
        case ast.IfExp(_, one, other):
            return (*raw_place(one), *raw_place(other))
        case ast.BoolOp(_, parts) | ast.Tuple(parts) | ast.List(parts):
            return [mark for part in parts for mark in raw_place(part)]
        case ast.Call(callee, arguments):
            name = callee_name(node)
            if name in _SHARED_RESULTS:
                return (SHARED,)
            if isinstance(callee, ast.Attribute) and name in _LOOKUP_METHODS:
                return (*raw_place(callee.value), name + "()")
            if name in _LOOKUP_FUNCTIONS:
                return [mark for argument in arguments for mark in raw_place(argument)]
            return (name + "()",)
    return ()


def _passes_object_and_attribute(call: ast.Call) -> bool:
    """`f(x, x.close)`"""
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    names = {argument.id for argument in given if type(argument) is ast.Name}
    return any(type(a) is ast.Attribute and getattr(a.value, "id", None) in names for a in given)
