"""From a file's text to its digest."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lintlife.core.errors import CannotCheck
from lintlife.project.essence import without_comments
from lintlife.python.index.digest import (
    ADD,
    ARGUMENT,
    CALLABLE,
    CLOSURE,
    FINALIZER,
    HOLDER,
    ID,
    INSTANCE,
    MADE,
    MEMOISED,
    SHARED,
    SWITCH,
    Digest,
    Names,
    Site,
    Symbol,
    joined,
)
from lintlife.python.index.mentions import Function, Mentions
from lintlife.python.index.spelling import CONSTRUCTORS, is_property
from lintlife.python.syntax import lexical, nodes
from lintlife.python.syntax.parts import Outline
from lintlife.python.syntax.source import SourceFile

_CLASS_METHODS = ("__new__", "__init_subclass__", "__class_getitem__")
_RUN_BY_CLASS_NAME = (*CONSTRUCTORS, "__call__", "__set__")
_LONGEST_ALIAS = 16  # names; more are a table's


def digest_of(text: str) -> Digest:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _digest(_tree_of(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return _without_tree(text)


def _tree_of(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:
        from lintlife.python.syntax.downgrade import parse_downgraded  # libcst is slow to import

        return parse_downgraded(text)


def words_only(text: str) -> Digest:
    """For a file that nothing can parse."""
    words = set(re.findall(r"\w+", without_comments(text, lexical.comments(text))))
    return Digest(False, joined(words), [], {}, "", [], Digest.packed([]))


def _without_tree(text: str) -> Digest:
    """One symbol has all of the file's names, and may do anything."""
    from lintlife.python.syntax import parser

    digest = words_only(text)
    try:
        scopes = list(SourceFile("", text, (), parser).module.descendants())
    except (CannotCheck, RecursionError):
        return digest
    imports = [e for scope in scopes for e in scope.events if isinstance(e, nodes.Import)]
    sources = [(i.level, ".".join(filter(None, (i.module, i.member)))) for i in imports]
    outer = (scope for scope in scopes if not scope.is_local)
    bound = {n for s in outer for n in (s.attribute_stores if s.kind == "function" else s.bindings)}
    names = tuple(sorted(sign + name for name in bound for sign in ("", ".", "&", "+")))
    words = ("." + word for word in digest.words.split())
    gives = (*words, SHARED, CLOSURE, CALLABLE, INSTANCE, ID, HOLDER, FINALIZER, SWITCH)
    anything = Symbol(names, gives, (Site((ADD,), (SHARED,), (ARGUMENT,), True),))
    stars = [(star.level, star.module) for star in scopes[0].file.star_imports]
    return Digest(
        False, digest.words, sources, {"*": stars}, joined(bound), [], Digest.packed([anything])
    )


class _Class(NamedTuple):
    name: str = ""
    bases: Names = ()


class _InFunction(Mentions):
    pass


class _AtTop(Mentions):
    """Sets each outermost function aside. What the rest binds belongs to a module or a class."""

    def __init__(self) -> None:
        super().__init__(set())
        self.functions: list[tuple[Function, _Class]] = []
        self.variables: list[tuple[Names, Names]] = []
        self._class = _Class()

    def bind(self, name: str, value: Names) -> None:
        self.words.add(name)
        signs = ("", ".", "+") if self._class.name else ("",)
        self.variables.append((tuple(sign + name for sign in signs), value))

    def _of_Assign(self, node: ast.Assign) -> Names:
        outer, self.reads = self.reads, set()
        value = self.walk(node.value)
        is_object = not isinstance(node.value, ast.Constant | ast.Name | ast.Attribute | ast.Tuple)
        for target in node.targets:
            self.assign(target, (*value, *self.reads, *[SHARED] * is_object))
        outer |= self.reads
        self.reads = outer
        return ()

    def _of_FunctionDef(self, node: Function) -> Names:
        self.functions.append((node, self._class))
        self.each(node.decorator_list)
        return ()

    _of_AsyncFunctionDef = _of_FunctionDef

    def _of_ClassDef(self, node: ast.ClassDef) -> Names:
        self.words.update(("class", node.name))
        bases = tuple(self.resolved(self.each(node.bases)))
        makers = self.each((*node.decorator_list, *[keyword.value for keyword in node.keywords]))
        own = {getattr(statement, "name", "") for statement in node.body}
        # Each of these may give the same instance each time.
        is_single = "__new__" in own or any("single" in name.lower() for name in makers)
        is_single |= any(k.arg == "metaclass" for k in node.keywords) and "ABCMeta" not in makers
        marks = [SHARED] * is_single + [CALLABLE] * ("__call__" in own)
        self.variables.append(((node.name,), (*bases, *marks)))
        outer, self._class = self._class, _Class(node.name, bases)
        count = len(self.variables)
        self.each(node.body)
        if "__del__" in own or any("__del__" in names for names, _ in self.variables[count:]):
            self.variables.append(((node.name,), (".__del__",)))
        self._class = outer
        return ()

    def in_function(self, owner: _Class) -> Mentions:
        return _InFunction(set(self._modules), owner.bases)


def _digest(tree: ast.Module) -> Digest:
    top = _AtTop()
    top.each(tree.body)
    walks: list[Mentions] = [top]
    symbols, outlines = [_code(top, (), "")], []
    for node, owner in top.functions:
        walks.append(walk := top.in_function(owner))
        symbols += _of_function(walk, node, owner.name)
        span = node.lineno, node.end_lineno or node.lineno, node.col_offset
        names = symbols[-1].words, joined(walk.assigned), joined(walk.globals)
        outlines.append(Outline(node.name, *span, bool(node.decorator_list), *names))
    symbols += (_variable(names, top.resolved(value)) for names, value in top.variables)
    for walk in walks:
        symbols += (
            _variable((name,), walk.given_as_a_whole(value)) for name, value in walk.members
        )
    words = {word for symbol in symbols for word in symbol.words.split()}
    imports = sorted({imported for walk in walks for imported in walk.imports})
    # What the file assigns is a field, and no bound method.
    fields = {f"&{name}" for walk in walks for name in walk.assigned}
    fields -= {name for symbol in symbols for name in symbol.names}
    fields |= {f"^{name[1:]}" for name in fields}
    symbols = [
        s._replace(
            gives=_without(s.gives, fields),
            sites=tuple([_without_sources(site, fields) for site in s.sites]),
            stored=_without(s.stored, fields),
        )
        for s in symbols
    ]
    useful = [s for s in dict.fromkeys(symbols) if s.gives or s.title is not None]
    aliases: dict[str, list[tuple[int, str]]] = {}
    for name, level, dotted in dict.fromkeys(alias for walk in walks for alias in walk.aliases):
        aliases.setdefault(name, []).append((level, dotted))
    defined = joined({name for symbol in symbols for name in symbol.names if name[0] not in ".&+"})
    return Digest(True, joined(words), imports, aliases, defined, outlines, Digest.packed(useful))


def _of_function(walk: Mentions, node: Function, owner: str) -> Iterator[Symbol]:
    """Its own symbol comes last."""
    marks = [getattr(d, "func", d) for d in node.decorator_list]
    decorators = [getattr(mark, "attr", None) or getattr(mark, "id", "") for mark in marks]
    is_of_class = "classmethod" in decorators or node.name in _CLASS_METHODS
    is_method = bool(owner) and "staticmethod" not in decorators
    walk.function(node, ARGUMENT if not is_method else SHARED if is_of_class else INSTANCE)
    if any("cache" in name for name in decorators):
        is_single = len(node.args.args) <= is_of_class and not node.args.vararg
        walk.returned.append(SHARED if is_single else MEMOISED)
        walk.keeps_arguments()
    walk.returned += [CALLABLE] * isinstance(node, ast.AsyncFunctionDef)
    walk.wrapped_by(node.decorator_list)
    if is_method and not is_of_class and not any(map(is_property, decorators)):
        yield Symbol(("&" + node.name,), (CLOSURE, INSTANCE))
    if node.name in CONSTRUCTORS and len(node.args.args) > 1:  # a new instance holds its arguments
        walk.locals[node.args.args[0].arg].append(ARGUMENT + "(")
    if owner and node.name in CONSTRUCTORS:
        kept = walk.stored()
        is_borg = "__dict__" in walk.assigned
        yield Symbol(
            (owner,),
            _sorted(kept & {CLOSURE, "sys.exc_info", "exc_info"} | {SHARED * is_borg} - {""}),
        )
    is_run_by_class = bool(owner) and node.name in _RUN_BY_CLASS_NAME
    names: Names = (f"{owner}.{node.name}", "." + node.name) if owner else (node.name,)
    names += ("+" + node.name,) * ("setter" in decorators)
    names = (owner,) if is_run_by_class else names
    symbol = _code(walk, names, f"{owner}.{node.name}" if owner else node.name)
    yield symbol._replace(gives=()) if is_run_by_class else symbol


def _code(walk: Mentions, names: Names, title: str) -> Symbol:
    sites = walk.sites()
    reads = walk.reads.difference(walk.locals)
    words = joined(walk.words.union(name for name in walk.reads if name.isidentifier()))
    gives, stored = walk.given_as_a_whole(walk.returned), walk.stored()
    return Symbol(names, _sorted(gives), sites, title, words, *map(_sorted, (reads, stored)))


def _variable(names: Names, value: set[str]) -> Symbol:
    """To call it is to call what it was made from."""
    gives = _sorted(value - {ARGUMENT, MADE})
    callees = tuple(name for name in gives if name[0] not in "<&")
    is_alias = 0 < len(callees) < _LONGEST_ALIAS
    return Symbol(names, gives, (Site(callees, gives, (ARGUMENT,), True),) * is_alias)


def _without(names: Names, others: set[str]) -> Names:
    return names if others.isdisjoint(names) else tuple(n for n in names if n not in others)


def _without_sources(site: Site, others: set[str]) -> Site:
    is_clear = others.isdisjoint(site.sources)
    return site if is_clear else site._replace(sources=_without(site.sources, others))


def _sorted(names: Iterable[str]) -> Names:
    return tuple(sorted(names))
