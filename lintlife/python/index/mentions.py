"""One walk over a function's syntax tree, which notes the names that go where.

Each expression gives the names that its value is made from. What it is only a part of has a dot
after it, the object of the method that made it a tilde, and an argument of its maker a parenthesis:

    pool.wrap(job).table   ->   pool~  .wrap  <made>  job(  .table

Locals are replaced once the walk has met all their assignments.
"""

from __future__ import annotations

import ast
import builtins
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any, ClassVar

from lintlife.python.index.digest import (
    ADD,
    ARGUMENT,
    ASSIGN,
    CALLABLE,
    CLOSURE,
    FETCHED,
    FIELD,
    ID,
    INSTANCE,
    MADE,
    MEMOISED,
    PART,
    SHARED,
    Names,
    Site,
)
from lintlife.python.index.spelling import ADDING_METHODS, MUTATORS

Function = ast.FunctionDef | ast.AsyncFunctionDef
_GIVEN = frozenset({ARGUMENT, PART, INSTANCE, FIELD, MADE, CLOSURE})
_OF_ONE_FUNCTION = frozenset({ARGUMENT, PART, FIELD, MADE, FETCHED, ADD, ASSIGN})
_PARTS = {INSTANCE: FIELD, ARGUMENT: PART}
_BUILT_IN_METHODS = frozenset(name for kind in (str, list, dict, set) for name in dir(kind))
_KEEPING_NOTHING = frozenset(
    {"len", "isinstance", "issubclass", "int", "float", "bool", "hash", "print", "range", "hasattr"}
)
_LOOKUPS = frozenset({"get", "setdefault", "pop", "values", "items", "keys", "copy"})
_DISPLAYS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)
_LONGEST_NAME = 80
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


class Mentions:
    """`_of_X` handles `ast.X`. This walk meets every node that a run reads, so it is kept lean."""

    _handlers: ClassVar[dict[type, Callable[[Any, Any], Names]]]

    def __init__(self, modules: set[str], bases: Names = ()) -> None:
        self.words: set[str] = set()
        self.assigned: set[str] = set()  # attributes
        self.globals: set[str] = set()
        self.reads: set[str] = set()
        self.locals: dict[str, list[str]] = {}
        self.members: list[tuple[str, Names]] = []  # what fields and global variables are given
        self.returned: list[str] = []
        self.imports: list[tuple[int, str]] = []
        self.aliases: list[tuple[str, int, str]] = []
        self._modules = modules  # the names that imports bind, and their aliases
        self._bases = bases  # of its class
        self._given_to: list[tuple[str, Names]] = []  # each local, and what goes into it
        self._sites: list[tuple[Names, Names, Names, bool]] = []
        self._spelled: list[str] = []  # each name and attribute of the statement at hand
        self._depth = 0  # of nested functions
        self._innermost: set[str] = set()  # what the innermost function has bound
        self._statement: ast.AST | None = None
        self._owner: ast.AST | None = None  # of the attribute at hand
        self._borrowed = Counter[str]()  # how often a local gets something that it did not make
        self._sources: dict[str, set[str]] = {}

    def resolved(self, names: Iterable[str], *, with_objects: bool = False) -> set[str]:
        """`with_objects` is for a place, since a method may return a part of its object."""
        found = self._sources_of(names)
        if with_objects:
            return {name.rstrip("~") for name in found if name[-1] != "(" and name[0] != "^"}
        return {name.rstrip("(") for name in found if name[-1] != "~"}

    def _sources_of(self, names: Iterable[str]) -> set[str]:
        found, sources = set[str](), self._sources
        for name in names:
            if name not in sources:
                sources[name] = self._resolve(name)
            found |= sources[name]
        return found

    def _resolve(self, first: str) -> set[str]:
        found, seen, waiting = set(), {first}, [first]
        sources, variables = self._sources, self.locals
        while waiting:
            name = waiting.pop()
            bare, ending = (name[:-1], name[-1]) if name[-1] in ".(~" else (name, "")
            if name in sources:
                found |= sources[name]
            elif bare in variables:
                given = set(variables[bare])
                new = (set(_ended(given, ending)) if ending else given) - seen
                seen |= new
                waiting += new
            elif ending != "(" or bare[0] in "<&^":
                found.add(bare if ending == "." else name)
        return found

    def given_as_a_whole(self, names: Iterable[str]) -> set[str]:
        """Without the callables that only went into making it."""
        found = self._sources_of(names)
        kept = (n for n in found if n[-1] not in "~(" or n[:-1] in (INSTANCE, ID))
        return {name.rstrip("(") for name in kept if name[0] != "^"} - _OF_ONE_FUNCTION

    def sites(self) -> tuple[Site, ...]:
        """Those that are given something or made for their effect."""
        sites = []
        for callees, base, arguments, is_statement in self._sites:
            if not (arguments or is_statement):
                continue
            if callees in ((ADD,), (ASSIGN,)) and self._is_own_container(base):
                continue
            # A call that is made for its result seldom keeps what only went into its arguments.
            whole = self.resolved(arguments) if is_statement else self._sources_of(arguments)
            if (marks := tuple(sorted(whole & _GIVEN))) or is_statement:
                given = whole if is_statement else self.resolved(arguments)
                places = tuple(sorted(self.resolved(base, with_objects=True) - {MADE}))
                named = tuple(sorted(n for n in self.resolved(callees) - _GIVEN if n[0] != "^"))
                sources = tuple(sorted(given - {MADE, FETCHED}))
                sites.append(Site(named, places, marks, is_statement, sources))
        return tuple(sites)

    def stored(self) -> set[str]:
        """All that goes into its instance, and each callable that goes into another local."""
        found: set[str] = set()
        for local, value in self._given_to:
            if not {INSTANCE, FIELD}.isdisjoint(self.resolved([local])):
                found |= self.resolved(value)
            elif not self._is_own_container((local,)):
                given = self.resolved(value)
                found |= given & {CLOSURE, "partial"}
                if any(name[0] == "&" or name in (CLOSURE, "partial") for name in given):
                    found.add(CALLABLE)
        return found

    def _is_own_container(self, place: Names) -> bool:
        """A local that is only ever written out as a list, set or dict, and no closure's."""
        return len(place) == 1 and place[0] in self.locals and not self._borrowed[place[0]]

    def _is_imported(self, spelled: str) -> bool:
        return spelled.partition(".")[0] in self._modules

    def walk(self, node: ast.AST) -> Names:
        return self._handlers[type(node)](self, node)

    def each(self, nodes: Iterable[ast.AST | None]) -> Names:
        handlers, found = self._handlers, list[str]()
        for node in nodes:
            if node is not None:
                found += handlers[type(node)](self, node)
        return tuple(found)

    def function(self, node: Function | ast.Lambda, first: str = ARGUMENT) -> None:
        given, self._depth = node.args, self._depth + 1
        outer, self._innermost = self._innermost, set()
        named = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
        defaults = self.each((*given.defaults, *given.kw_defaults))
        if any(type(default) in (ast.List, ast.Dict, ast.Call) for default in given.defaults):
            defaults += (SHARED,)
        for number, parameter in enumerate(filter(None, named)):
            is_receiver = not number and first != ARGUMENT
            sources = (first,) if is_receiver else (ARGUMENT, *defaults)
            self.locals.setdefault(parameter.arg, []).extend(sources)
            self._borrowed[parameter.arg] += 1
            self._annotation(parameter.annotation)
        if isinstance(node, ast.Lambda):
            self.returned += self.walk(node.body)
        else:
            self.each(node.body)
        self._depth, self._innermost = self._depth - 1, outer

    def _annotation(self, node: ast.expr | None) -> None:
        if type(node) is ast.Constant and type(node.value) is str:
            self.reads.update(_DOTTED_NAME.findall(node.value))
        elif node:
            self.walk(node)

    def wrapped_by(self, decorators: list[ast.expr]) -> None:
        for decorator in decorators:
            self._sites.append((self.walk(decorator), (MEMOISED,), (ARGUMENT,), False))

    def keeps_arguments(self) -> None:
        self._sites.append(((MEMOISED,), (MEMOISED,), (ARGUMENT,), False))

    def bind(self, name: str, value: Names) -> None:
        self.words.add(name)
        if name in self.globals:
            self.members.append((name, (*value, SHARED)))
            self._sites.append(
                ((ADD if name in self._spelled else ASSIGN,), (SHARED,), value, True)
            )
        else:
            self.locals.setdefault(name, []).extend(value)
            self._borrowed[name] += 1
            self._innermost.add(name)
            if len(value) == 1 and self._is_imported(value[0]):
                self._modules.add(name)

    def assign(self, target: ast.expr, value: Names, grows: bool = False) -> None:
        if type(target) is ast.Name:
            self.bind(target.id, value)
        elif type(target) is ast.Attribute:
            name, base = target.attr, self.walk(target.value)
            self.words.add(name)
            self.assigned.add(name)
            if self._is_own(base) or SHARED in base or getattr(target.value, "id", "").istitle():
                self.members.append(("." + name, value))
            elif SHARED in self.locals.get(base[0] if base else "", ()):  # in a class method
                self.members.append(("." + name, (*value, SHARED)))
            is_added = grows or "." + name in self._spelled
            self._store((ADD if is_added else ASSIGN, "+" + name), target.value, base, value)
            if is_added:
                self._store((ADD,), target, (*base, "." + name), value)
        elif type(target) is ast.Subscript:
            base = self.walk(target.value)
            self._store((ADD,), target.value, base, value + self.walk(target.slice))
        elif type(target) is ast.Starred:
            self.assign(target.value, value)
        else:
            for element in getattr(target, "elts", ()):
                self.assign(element, value)

    def _store(self, callees: Names, place: ast.expr, base: Names, value: Names) -> None:
        is_item = callees == (ADD,) and isinstance(place, ast.Name)
        base += _field_of(place) * (callees == (ADD,))
        while isinstance(place, ast.Attribute | ast.Subscript):
            place = place.value
        root = getattr(place, "id", "")
        if root in self.locals:
            is_circular = not is_item and any(name.rstrip(".(") == root for name in value)
            is_circular = is_circular and INSTANCE not in self.locals[root]
            self._given_to.append((root, (*value, *[CLOSURE] * is_circular)))
            self.locals[root] += _ended(value, "(")
        is_global = root and (root not in self.locals or root in self._modules)
        self._sites.append((callees, (SHARED,) if is_global else self._lasting(base), value, True))

    def _lasting(self, place: Names) -> Names:
        """What a closure captures outlives its call, as a field does."""
        is_captured = self._depth > 1 and not (place and place[0] in self._innermost)
        return (*place, FIELD) if is_captured else place

    def _parts(self, node: ast.AST) -> Names:
        for field in node._fields:
            part = getattr(node, field, None)
            if type(part) is list:
                self.each([item for item in part if type(item) is not str])
            elif isinstance(part, ast.AST) and part._fields:
                self.walk(part)
        return ()

    def _of_Name(self, node: ast.Name) -> Names:
        self.reads.add(node.id)
        self._spelled.append(node.id)
        if node.id == "id" and node.id not in self.locals:
            self.reads.add(ID)
            return (ID,)
        return (node.id,)

    def _of_Constant(self, node: ast.Constant) -> Names:
        text = node.value
        if type(text) is str and len(text) < _LONGEST_NAME and " " not in text:
            self.words.update(filter(str.isidentifier, text.split(".")))
        return ()

    def _attribute(self, base: Names, name: str) -> Names:
        """Spelled in full, if it is reached from a name of the module."""
        self.words.add(name)
        self._spelled.append("." + name)
        root = base[0].partition(".")[0] if len(base) == 1 and base[0][-1] not in ".(~" else ""
        spelled = (
            f"{base[0]}.{name}" if root.isidentifier() and root not in self.locals else "." + name
        )
        self.reads.add(spelled)
        return (spelled,)

    def _is_own(self, base: Names) -> bool:
        """The instance, or one of its fields."""
        return bool(base) and INSTANCE in self.locals.get(base[0].rstrip("."), base)

    def _of_Attribute(self, node: ast.Attribute) -> Names:
        is_whole, self._owner = node is not self._owner, node.value
        base = self._handlers[type(node.value)](self, node.value)
        if node.attr in ("__class__", "__name__"):
            return (SHARED,) * (node.attr == "__class__")
        if (own := self._attribute(base, node.attr))[0][0] != ".":
            return own
        if not self._is_own(base):
            if node.attr == "__self__":
                return base
            return (*_ended(base, "."), "^" + node.attr) if is_whole else _ended(base, ".")
        return (*_ended(base, "."), *own, *["&" + node.attr] * (len(base) == 1))

    def _of_Subscript(self, node: ast.Subscript) -> Names:
        self.walk(node.slice)
        self._owner = node.value
        return self.walk(node.value)

    def _method(self, base: Names, name: str) -> Names:
        """A built-in container's method is seldom that of one of the project's classes."""
        own = self._attribute(base, name)
        is_named = own[0][0] != "." or (len(base) == 1 and self._is_own(base))
        if is_named or name not in _BUILT_IN_METHODS or name[0] == "_":
            return own
        return (ADD,) if name in ADDING_METHODS else (ASSIGN,) if name in MUTATORS else (MADE,)

    def _of_Call(self, node: ast.Call) -> Names:
        function, base = node.func, tuple[str, ...]()
        if type(function) is ast.Attribute:
            self._owner = function.value
            base = self._handlers[type(function.value)](self, function.value)
            callees = self._bases if function.attr == "__init__" else ()
            callees += self._method(base, function.attr)
        else:
            callees = self.walk(function)
            base = callees if type(function) is not ast.Name or function.id in self.locals else ()
        arguments = (*node.args, *[keyword.value for keyword in node.keywords])
        given = self.each(arguments)
        name = getattr(function, "id", None) or getattr(function, "attr", "")
        text = _first_text(node.args[name == "getattr" :])
        if type(function) is ast.Name and name not in self.locals:
            if name in _KEEPING_NOTHING:
                return ()
            if name in ("str", "repr", "format"):
                return (ID,) * (ID in given or ID + "(" in given)
            if name in ("id", "type", "super", "globals"):
                return ({"id": ID, "super": INSTANCE}.get(name, SHARED),)
            if name in ("getattr", "vars", "next", "cast"):
                is_named = name == "getattr" and text.isidentifier()
                return given + ((*self._attribute(given[:1], text), "^" + text) if is_named else ())
            if name in ("setattr", "delattr") and node.args:
                self._store((ADD,), node.args[0], given, given[1:])
                return ()
        if name in ("import_module", "__import__") and _DOTTED_NAME.fullmatch(text.lstrip(".")):
            module = f"_{len(self.imports)}_{text.replace('.', '_')}"
            self.imported(module, len(text) - len(text.lstrip(".")), text.lstrip("."))
            return (module,)
        is_function = type(function) is not ast.Attribute or self._is_imported(callees[-1])
        tables = [a for a in arguments if isinstance(a, ast.Name | ast.Attribute)]
        tables = tables if is_function and len(arguments) > 1 else []
        maker = getattr(function, "value", function)  # `into(TABLE)(hook)`, `Bus(TABLE).on(hook)`
        made_with = maker.args if type(maker) is ast.Call else ()
        # A function that is given together with something may be called with it.
        run = [a.id for a in tables[:1] if isinstance(a, ast.Name) and a.id not in self.locals]
        run += self.each(tables[:1]) if name == "partial" else ()
        places = self._lasting(base) + self.each(tables) if base else self.each(tables)
        places += (SHARED,) * any(getattr(table, "id", "") in self._modules for table in tables)
        places += self.each(a for a in made_with if isinstance(a, ast.Name | ast.Attribute))
        places += _field_of(maker) * (callees == (ADD,))
        root = callees[-1].partition(".")[0] if callees else ""
        if (
            name in MUTATORS
            and root.isidentifier()
            and root not in self._modules
            and root not in self.locals
        ):
            places += (SHARED,)
        is_for_effect = node is self._statement or callees == (ASSIGN,)  # `return stack.pop()`
        self._sites.append(((*run, *callees), places, given, is_for_effect))
        if node is self._statement:
            if base and base[0].rstrip(".") in self.locals:
                self._given_to.append((base[0].rstrip("."), given))
            if base and base[0] in self.locals and INSTANCE not in self.locals[base[0]]:
                self.locals[base[0]] += _ended(given, "(")
        is_holding = name in ("partial", "defaultdict")
        made_from = given if is_holding else _ended(given, "(")
        if name.lstrip("_")[:1].isupper():  # a class's instance holds them as they are
            made_from += tuple(n for n in given if n in self.locals or n == CLOSURE)
        if text and len(arguments) == 1:
            made_from += (FETCHED,)
        if CLOSURE in self.locals.get(name, ()):  # what nested functions return is noted so far
            made_from += tuple(dict.fromkeys(self.returned))
        if name in _LOOKUPS:  # an entry is what its container was given
            return (*base, *callees, *given[1:])
        result = (
            callees
            if type(function) is ast.Attribute
            else _ended(callees, "." * (name in self.locals))
        )
        return (*_ended(base, "~"), *result, MADE, *made_from)

    def _of_Tuple(self, node: ast.Tuple | ast.List | ast.Set) -> Names:
        return self.each(node.elts)

    _of_List = _of_Set = _of_Tuple

    def _of_Dict(self, node: ast.Dict) -> Names:
        return self.each((*node.keys, *node.values))

    def _of_ListComp(self, node: ast.ListComp | ast.DictComp) -> Names:
        self.each(node.generators)
        return self.each((node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,))

    _of_SetComp = _of_DictComp = _of_GeneratorExp = _of_ListComp

    def _of_Starred(self, node: ast.Starred | ast.Await | ast.FormattedValue) -> Names:
        return self.walk(node.value)

    _of_Await = _of_FormattedValue = _of_Starred

    def _of_JoinedStr(self, node: ast.JoinedStr) -> Names:
        return (ID,) * (ID in self.each(node.values))

    def _of_IfExp(self, node: ast.IfExp) -> Names:
        self.walk(node.test)
        return self.each((node.body, node.orelse))

    def _of_BoolOp(self, node: ast.BoolOp) -> Names:
        return self.each(node.values)

    def _of_BinOp(self, node: ast.BinOp) -> Names:
        joined = self.each((node.left, node.right))
        return joined if type(node.op) in (ast.Add, ast.BitOr) else ()

    def _of_NamedExpr(self, node: ast.NamedExpr) -> Names:
        self.assign(node.target, value := self.walk(node.value))
        return value

    def _of_Lambda(self, node: ast.Lambda) -> Names:
        self.words.add("lambda")
        return self._closure(node)

    def _closure(self, node: Function | ast.Lambda) -> Names:
        """It stands for an argument that it captures. The word `def` says that it names itself."""
        outer, self.reads, earlier = self.reads, set(), set(self.locals)
        self.function(node)
        self.words.update(["def"] * (getattr(node, "name", "") in self.reads))
        captured = {source for name in self.reads & earlier for source in self._resolve(name)}
        self.reads |= outer
        return (CLOSURE, *[ARGUMENT] * bool(captured & {ARGUMENT, ARGUMENT + "(", PART}))

    def _of_Yield(self, node: ast.Return | ast.Yield | ast.YieldFrom) -> Names:
        self.returned += self.walk(node.value) if node.value else ()
        self.returned += [CALLABLE] * (type(node) is not ast.Return)
        return ()

    _of_Return = _of_YieldFrom = _of_Yield

    def _of_Expr(self, node: ast.Expr) -> Names:
        if type(node.value) is not ast.Constant:  # a docstring decides nothing
            self._statement = node.value.value if type(node.value) is ast.Await else node.value
            self.walk(node.value)
        return ()

    def _of_Assign(self, node: ast.Assign) -> Names:
        self._spelled = []
        value = self.walk(node.value)
        for target in node.targets:
            self.assign(target, value)
        if isinstance(node.value, _DISPLAYS) and len(node.targets) == 1:
            self._borrowed[getattr(target, "id", "")] -= 1
        return ()

    def _of_AnnAssign(self, node: ast.AnnAssign) -> Names:
        self._annotation(node.annotation)
        return self._of_Assign(ast.Assign([node.target], node.value)) if node.value else ()

    def _of_AugAssign(self, node: ast.AugAssign) -> Names:
        value = self.walk(node.value)
        if type(node.target) is ast.Name:
            self._store((ADD,), node.target, self.walk(node.target), value)
        else:
            self.assign(node.target, value, grows=True)
        return ()

    def _of_Delete(self, node: ast.Delete) -> Names:
        for target in node.targets:
            self.assign(target, ())
        return ()

    def _of_For(self, node: ast.For | ast.AsyncFor) -> Names:
        self.assign(node.target, self.walk(node.iter))
        self.each((*node.body, *node.orelse))
        return ()

    _of_AsyncFor = _of_For

    def _of_comprehension(self, node: ast.comprehension) -> Names:
        self.assign(node.target, self.walk(node.iter))
        self.each(node.ifs)
        return ()

    def _of_withitem(self, node: ast.withitem) -> Names:
        self._statement = node.context_expr
        context = self.walk(node.context_expr)
        if node.optional_vars:
            self.assign(node.optional_vars, context)
        return ()

    def _of_Match(self, node: ast.Match) -> Names:
        subject = self.walk(node.subject)
        for part in (part for case in node.cases for part in ast.walk(case.pattern)):
            if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name:
                self.bind(part.name, subject)
        self.each(node.cases)
        return ()

    def _of_ExceptHandler(self, node: ast.ExceptHandler) -> Names:
        """The word `except` is for one that stores or returns what it has caught."""
        if node.name:
            self.bind(node.name, (MADE,))
        self._parts(node)
        statements = ast.walk(node) if node.name else ()
        values = (s.value for s in statements if isinstance(s, ast.Assign | ast.Return | ast.Expr))
        parts = (part for value in values if value for part in _kept_parts(value))
        if any(getattr(part, "id", "") == node.name for part in parts):
            self.words.add("except")
        return ()

    def _of_Raise(self, node: ast.Raise) -> Names:
        """The word `raise` is for one that may raise an object which something keeps."""
        name = getattr(node.exc, "id", None) or getattr(node.exc, "attr", "")
        if name and not hasattr(builtins, name):
            self.words.add("raise")
        return self._parts(node)

    def _of_Global(self, node: ast.Global) -> Names:
        self.globals.update(node.names)
        return ()

    def _of_Import(self, node: ast.Import) -> Names:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self.imported(alias.asname or top, 0, alias.name if alias.asname else top)
            self.imports.append((0, alias.name))
        return ()

    def _of_ImportFrom(self, node: ast.ImportFrom) -> Names:
        for alias in node.names:
            dotted = ".".join(part for part in (node.module, alias.name) if part and part != "*")
            self.imported(alias.asname or alias.name, node.level, dotted)
        return ()

    def imported(self, name: str, level: int, dotted: str) -> None:
        self.words.update(dotted.split("."))
        self.imports.append((level, dotted))
        self.aliases.append((name, level, dotted))
        self._modules.add(name)

    def _of_FunctionDef(self, node: Function) -> Names:
        self._define(node, self._closure(node))
        return ()

    _of_AsyncFunctionDef = _of_FunctionDef

    def _of_ClassDef(self, node: ast.ClassDef) -> Names:
        self.words.add("class")
        self.each((*node.bases, *node.keywords))
        for statement in node.body:
            if isinstance(statement, Function):
                self.words.add(statement.name)
                self.members.append(("&" + statement.name, (CLOSURE, INSTANCE)))
                self.function(statement, INSTANCE)
            else:
                self.walk(statement)
        self._define(node, (CLOSURE, ARGUMENT))
        return ()

    def _define(self, node: Function | ast.ClassDef, value: Names) -> None:
        self.bind(node.name, value)
        for decorator in node.decorator_list:
            self._sites.append((callees := self.walk(decorator), callees, value, True))

    def __init_subclass__(cls) -> None:
        own = {getattr(ast, n[4:]): getattr(cls, n) for n in dir(cls) if n.startswith("_of_")}
        cls._handlers = defaultdict(lambda: cls._parts, own)


def _ended(names: Iterable[str], ending: str) -> Names:
    """A part of an object, or something made from it, is not all that the object is."""
    return tuple(filter(None, map(_ENDINGS[ending], names)))


def _with_ending(ending: str, name: str) -> str:
    """Empty if nothing is left of it."""
    if ending == "(":
        if name[0] == "." or name[-1] == "~" or name == SHARED:
            return ""
        return PART + "(" if name[-1] == "." else name.removesuffix("(") + "("
    if name[0] in "&^" or name.startswith(CLOSURE):
        return ""
    name = _PARTS.get(name, name)
    if ending == ".":
        return name if name[0] in "<." or name[-1] in ".(~" else name + "."
    return name if name in _GIVEN or name[-1] in "(~" else name.rstrip(".") + "~"


# The same names come again and again.
_ENDINGS: dict[str, Callable[[str], str]] = {
    "": str,
    **{ending: lru_cache(1 << 16)(partial(_with_ending, ending)) for ending in ".(~"},
}


def _field_of(container: ast.expr) -> Names:
    """Whatever object it is reached through, it may be a class's."""
    return ("." + container.attr,) if isinstance(container, ast.Attribute) else ()


def _first_text(arguments: list[ast.expr]) -> str:
    text = getattr(arguments[0], "value", None) if arguments else None
    return text if type(text) is str else ""


def _kept_parts(value: ast.AST) -> Iterable[ast.AST]:
    """All but what is only formatted."""
    yield value
    is_text = getattr(getattr(value, "func", None), "id", "") in ("str", "repr", "print")
    if not is_text and not isinstance(value, ast.JoinedStr):
        for part in ast.iter_child_nodes(value):
            yield from _kept_parts(part)
