"""From a file's text to its digest."""

from __future__ import annotations

import ast
import re
import sys
import warnings
from collections.abc import Iterable, Iterator

from lintlife.project.essence import without_comments
from lintlife.python.index.digest import (
    CALLABLE,
    SHARED,
    Binding,
    Code,
    Digest,
    Marks,
)
from lintlife.python.index.spelling import MUTATORS
from lintlife.python.index.summary import Function, Summary, callee_name, raw_place
from lintlife.python.index.variables import Variables
from lintlife.python.syntax import lexical
from lintlife.python.syntax.parts import Outline

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")


def digest_of(text: str) -> Digest:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _Digester(ast.parse(text)).digest()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return words_only(text)


def words_only(text: str) -> Digest:
    """For a file that the interpreter cannot parse. Each of its definitions may do anything."""
    text = without_comments(text, lexical.comments(text))
    words = _joined(set(re.findall(r"\w+", text)))
    names = sorted(set(re.findall(r"(?:def|class)\s+(\w+)", text)))
    code = [Code("", "", words), *(Code(name, "", "") for name in names)]
    return Digest(False, code, [], [], [], words.split() * (" import " in words))


class _Digester:
    def __init__(self, tree: ast.Module) -> None:
        self._functions: list[tuple[Function, str]] = []
        self._bindings: list[Binding] = []
        self._imported: dict[str, tuple[str, ...]] = {}  # each name's dotted path
        self._imports: set[str] = set()
        self._star_modules: set[str] = set()
        self._marks: dict[Marks, Marks] = {}  # equal sets are stored once
        self._rest = Summary()
        self._classes: list[ast.ClassDef] = []
        self._variables: list[tuple[ast.stmt, bool]] = []
        self._fields: set[str] = set()
        self._split(tree, "")
        self._methods = {n.name for n, owner in self._functions if owner and not _is_property(n)}

    def _own_attribute(self, name: str) -> str:
        if name in self._methods:
            return CALLABLE
        return f"={name}" if name in self._fields else f".{name}"

    def _split(self, node: ast.AST, owner: str) -> None:
        """Sets each outermost function aside, and leaves the rest in the tree."""
        for block in _BLOCKS:
            statements = getattr(node, block, None)
            for index, statement in enumerate(statements or ()):
                if isinstance(statement, Function):
                    self._functions.append((statement, owner))
                    self._rest.decorate(statement)
                    getattr(node, block)[index] = ast.Pass()
                elif isinstance(statement, ast.Assign | ast.AnnAssign):
                    self._variables.append((statement, bool(owner)))
                else:
                    is_class = isinstance(statement, ast.ClassDef)
                    self._split(statement, statement.name if is_class else owner)
        if isinstance(node, ast.Module):
            self._rest.each(node.body)

    def digest(self) -> Digest:
        summaries = [self._summarise(node, owner) for node, owner in self._functions]
        for summary in (self._rest, *summaries):
            self._classes += summary.classes
            for statement in summary.imports:
                self._note_import(statement, is_exported=summary is self._rest)
            self._fields |= summary.assigned
        used = set[str]().union(*(summary.words for summary in summaries))
        self._rest.words.update(self._imported.keys() - used)  # imported for others
        self._rest.globals.update(self._rest.carried)
        for variable, is_attribute in self._variables:
            self._note_variable(variable, is_attribute)
        code, outlines = [self._code("", "", self._rest, False)], []
        for (node, owner), summary in zip(self._functions, summaries, strict=True):
            code.append(self._code(node.name, owner, summary, _takes_class(node)))
            span = node.lineno, node.end_lineno or node.lineno, node.col_offset
            names = code[-1].words, _joined(summary.assigned), _joined(summary.globals)
            outlines.append(Outline(node.name, *span, bool(node.decorator_list), *names))
        classes = [(c.name, tuple(self._last_names(c.bases))) for c in self._classes]
        return Digest(True, code, self._bindings, classes, outlines, sorted(self._imports))

    def _summarise(self, node: Function, owner: str) -> Summary:
        summary = Summary()
        is_static = any(getattr(d, "id", "") == "staticmethod" for d in node.decorator_list)
        summary.function(node, is_method=bool(owner) and not is_static)
        summary.words.update(["@property"] * _is_property(node))
        return summary

    def _note_import(self, node: ast.Import | ast.ImportFrom, is_exported: bool) -> None:
        is_from = isinstance(node, ast.ImportFrom)
        start = ("",) * bool(getattr(node, "level", 0))
        module = (*start, *(getattr(node, "module", None) or "").split(".")) if is_from else ()
        for alias in node.names:
            path = (*module, *alias.name.split("."))
            self._imports.update([".".join(path)] * bool(path[0]))
            if alias.name == "*":
                self._star_modules.update(module)
                continue
            name = alias.asname or alias.name.partition(".")[0]
            path = path if alias.asname or is_from else (name,)
            self._imported[name] = (*self._imported.get(name, ()), *path)
            if is_exported and (alias.asname or (is_from and path[0] in sys.stdlib_module_names)):
                nothing = self._kept(())
                self._bindings.append(
                    Binding(name, False, _joined(path), path[-1:], nothing, nothing)
                )

    def _note_variable(self, statement: ast.stmt, is_attribute: bool) -> None:
        value = getattr(statement, "value", None)
        if value is None or isinstance(value, ast.Constant):
            return
        summary = Summary()
        carried = Variables(summary, False, self._own_attribute).carries(summary.walk(value))
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", value)]
        for target in (part for whole in targets for part in ast.walk(whole)):
            if isinstance(target, ast.Name) and isinstance(target.ctx, ast.Store):
                self._bind(target.id, is_attribute, value, summary.words, (SHARED,), carried)

    def _bind(
        self,
        name: str,
        is_attribute: bool,
        value: ast.expr,
        words: set[str],
        place: Iterable[str],
        carries: Iterable[str],
    ) -> None:
        aliased = tuple(self._last_names([value]))
        marks = self._kept(place), self._kept(carries)
        self._bindings.append(Binding(name, is_attribute, self._words(words), aliased, *marks))

    def _last_names(self, values: Iterable[ast.expr]) -> Iterator[str]:
        """What these are other names for."""
        for value in values:
            match value:
                case ast.Name(name):
                    yield self._imported.get(name, (name,))[-1]
                case ast.Attribute(_, name):
                    yield name
                case ast.Subscript(base):
                    yield from self._last_names([base])
                case ast.IfExp(_, one, other):
                    yield from self._last_names([one, other])
                case ast.BoolOp(_, options) | ast.Tuple(options):
                    yield from self._last_names(options)
                case ast.Call(_, [wrapped, *_]) if callee_name(value).startswith("partial"):
                    yield from self._last_names([wrapped])

    def _code(self, name: str, owner: str, summary: Summary, takes_class: bool) -> Code:
        variables = Variables(summary, takes_class, self._own_attribute)
        carries, place, kept = variables.carries, variables.place, self._kept
        stores = [(place(target), carries(carried)) for target, carried in summary.stores]
        if name:
            rebound = (raw for key, raw in summary.variable_stores if key in summary.globals)
            stores += [({SHARED}, carries(raw)) for raw in rebound]
            for field, value, raw in summary.fields:
                self._note_field(field, value, variables, carries(raw))
        handed: dict[str, tuple[set[str], set[str], set[str]]] = {}
        for call, raw in summary.calls:
            if raw and (given := carries(raw)):
                for callee in self._callees(call, variables):
                    marks, receivers, arguments = handed.setdefault(callee, (set(), set(), set()))
                    marks |= given
                    if isinstance(call.func, ast.Attribute):
                        receivers |= self._object(call.func.value, variables)
                    for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
                        is_name = isinstance(argument, ast.Name)
                        arguments |= (
                            place(argument) if is_name else self._object(argument, variables)
                        )
        on_instance = (call for call, _ in summary.calls if variables.is_on_instance(call))
        returned = (mark for _, raw in summary.returns for mark in carries(raw))
        return Code(
            name,
            owner,
            self._words(summary.words),
            tuple((kept(where), kept(what)) for where, what in stores if where),
            tuple((callee, kept(a), kept(b), kept(c)) for callee, (a, b, c) in handed.items()),
            tuple(name for call in summary.statements for name in self._callees(call, variables)),
            tuple(sorted(set(map(callee_name, on_instance)))),
            kept(returned) if summary.returns else None,
            kept(mark for value, _ in summary.returns for mark in place(value)),
        )

    def _object(self, expression: ast.expr, variables: Variables) -> set[str]:
        """Its place. An imported name is mostly a module, so it counts only if it is a variable."""
        root, place = expression, variables.place(expression)
        while isinstance(root, ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name) and root.id in self._imported:
            return {f"^{name}" for name in self._last_names([expression])} | place - {SHARED}
        return place

    def _note_field(
        self, name: str, value: ast.expr, variables: Variables, carries: set[str]
    ) -> None:
        sources = [value, *variables.sources(value)]
        for source in sources:
            if isinstance(source, ast.Name) and variables.is_local(source.id):
                continue
            made = [source.func, *source.args[:1]] if isinstance(source, ast.Call) else [source]
            words = {mark.strip(".()") for part in made for mark in raw_place(part)}
            self._bind(name, True, source, words, variables.place(source), carries)
        if CALLABLE in carries:
            self._bindings.append(Binding(name, True, "", (), *map(self._kept, ((), carries))))

    def _callees(self, call: ast.Call, variables: Variables) -> Iterable[str]:
        """Its last name; with the module's in front for a function of the standard library."""
        callee = root = call.func
        while isinstance(root, ast.Attribute):
            root = root.value
        is_local = isinstance(root, ast.Name) and variables.is_local(root.id)
        if callee is root and (is_local or not isinstance(root, ast.Name)):
            sources = variables.sources(root) if is_local else [root]
            return {*self._last_names(sources), *(n for s in sources for n in _fetched_by(s))}
        if is_local or not isinstance(root, ast.Name):
            return (callee_name(call),)
        path = self._imported.get(root.id, (root.id,))
        name = path[-1] if callee is root else callee_name(call)
        is_standard = root.id in self._imported and path[0] in sys.stdlib_module_names
        return (f"{path[0]}.{name}" if is_standard and name not in MUTATORS else name,)

    def _words(self, words: set[str]) -> str:
        paths = (self._imported[name] for name in words & self._imported.keys())
        return _joined(words.union(self._star_modules, *paths))

    def _kept(self, marks: Iterable[str]) -> Marks:
        frozen = frozenset(marks)
        return self._marks.setdefault(frozen, frozen)


def _fetched_by(source: ast.expr) -> Iterator[str]:
    """What gives a callee, and the last part of the string that names it."""
    match source:
        case ast.Call(_, keys):
            yield callee_name(source)
        case ast.Subscript(_, key):
            keys = [key]
        case _:
            return
    texts = (getattr(key, "value", None) for key in keys[:2])
    yield from (text.rpartition(".")[2] for text in texts if isinstance(text, str))


def _is_property(node: Function) -> bool:
    names = (getattr(d, "attr", None) or getattr(d, "id", "") for d in node.decorator_list)
    return any(name.endswith("property") or name == "setter" for name in names)


def _takes_class(node: Function) -> bool:
    decorators = (getattr(decorator, "id", "") for decorator in node.decorator_list)
    return node.name in _CLASS_METHODS or any(name.startswith("class") for name in decorators)


def _joined(words: Iterable[str]) -> str:
    return f" {' '.join(sorted(words))} "
