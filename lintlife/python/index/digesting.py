"""From a file's text to its digest."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable

from lintlife.project.essence import without_comments
from lintlife.python.index.assignments import Member
from lintlife.python.index.bodies import BodyWalk, Function, kind_of
from lintlife.python.index.digest import (
    CLASS,
    MODULE,
    RESULT,
    Binding,
    Body,
    Code,
    Digest,
    Terms,
    last_name,
)
from lintlife.python.syntax import lexical
from lintlife.python.syntax.parts import Outline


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
    return Digest(False, code, [], [], words.split() * (" import " in words))


class _ModuleWalk(BodyWalk):
    """Sets each outermost function aside. What the rest binds belongs to a module or a class."""

    def __init__(self) -> None:
        super().__init__()
        self.functions: list[tuple[Function, str]] = []
        self.words_of_values: dict[Member, set[str]] = {}
        self._class = ""
        self._class_names: set[str] = set()

    def bind(self, name: str, value: Terms) -> None:
        self._class_names.add(name)
        self.members.append(Member(self._class, name, value))

    def _of_Name(self, node: ast.Name) -> Terms:
        self.words.add(node.id)
        if self._class and node.id in self._class_names:
            return f"{CLASS}{self._class}.{node.id}"
        return node.id

    def _of_comprehension(self, node: ast.comprehension) -> Terms:
        """Its variables are its own."""
        count = len(self.members)
        super()._of_comprehension(node)
        while len(self.members) > count:
            member = self.members.pop()
            self.variables.setdefault(member.name, []).append(member.value)
        return ""

    def _of_Assign(self, node: ast.Assign) -> Terms:
        count = len(self.members)
        with self.words_apart() as words:
            super()._of_Assign(node)
        if type(node.value) is ast.Constant:
            del self.members[count:]
        self.words_of_values |= dict.fromkeys(self.members[count:], words)
        return ""

    def _of_AnnAssign(self, node: ast.AnnAssign) -> Terms:
        if self._class and isinstance(node.target, ast.Name):
            declared = self.annotation(node.annotation)
            self.members.append(Member(self._class, node.target.id, declared, is_field=True))
        return super()._of_AnnAssign(node)

    def _of_FunctionDef(self, node: Function, owner: str = "") -> Terms:
        self.functions.append((node, self._class))
        self._class_names.add(node.name)
        self.call(self.each(node.decorator_list), [], {})
        return ""

    _of_AsyncFunctionDef = _of_FunctionDef

    def _of_ClassDef(self, node: ast.ClassDef) -> Terms:
        self.words.update(("class", node.name))
        self.call(self.each((*node.decorator_list, *node.keywords)), [], {})
        self.members.append(Member(node.name, "*", self.each(node.bases)))
        self.bind(node.name, CLASS + node.name)
        outer = self._class, self._class_names
        self._class, self._class_names = node.name, set()
        self.each(node.body)
        self._class, self._class_names = outer
        return ""


class _Digester:
    def __init__(self, tree: ast.Module) -> None:
        self._rest = _ModuleWalk()
        self._rest.each(tree.body)
        self._walks: list[BodyWalk] = [self._rest]
        for node, owner in self._rest.functions:
            self._walks.append(walk := BodyWalk())
            walk.outermost(node, owner)
        self._imported = [pair for walk in self._walks for pair in walk.imported]
        self._paths: dict[str, set[str]] = {}  # the words for which each imported name stands
        for name, path in self._imported:
            words = path if path[0] else path[-1:]  # the project's own modules are no libraries
            self._paths.setdefault(name, set()).update(filter(str.isidentifier, words))
        self._paths.pop("", None)
        self._starred = self._paths.pop("*", set())

    def digest(self) -> Digest:
        rest, *functions = self._walks
        # What no function uses is imported for other files.
        rest.words |= self._paths.keys() - set[str]().union(*(walk.words for walk in functions))
        bodies = [walk.body() for walk in self._walks]
        code, outlines = [Code("", "", self._words(rest.words), "function", bodies[0].pack())], []
        for (node, owner), walk, body in zip(
            self._rest.functions, functions, bodies[1:], strict=True
        ):
            words = self._words(walk.words)
            code.append(Code(node.name, owner, words, kind_of(node, owner), body.pack()))
            span = node.lineno, node.end_lineno or node.lineno, node.col_offset
            names = words, _joined(walk.assigned), _joined(walk.globals)
            outlines.append(Outline(node.name, *span, bool(node.decorator_list), *names))
        bindings = [
            self._binding(member, number, bodies[number])
            for number, walk in enumerate(self._walks)
            for member in walk.members
        ]
        imports = {".".join(path) for _, path in self._imported if path[0]}
        return Digest(True, code, bindings, outlines, sorted(imports))

    def _binding(self, member: Member, number: int, body: Body) -> Binding:
        written = None if number else self._rest.words_of_values.get(member)
        words = self._words(written or _makers(member.value, body))
        if member.value.startswith(MODULE):
            words = _joined(self._paths.get(member.name, ()))
        return Binding(member.owner, member.name, number, member.value, words, member.is_field)

    def _words(self, words: set[str]) -> str:
        paths = [self._paths[name] for name in words & self._paths.keys()]
        return _joined(words.union(self._starred, *paths))


def _makers(value: Terms, body: Body) -> set[str]:
    """The names by which a value is fetched or made, with those of a maker's first argument."""
    terms = value.split()
    terms += [source for term in terms for source in body.variables.get(term, "").split()]
    for result in [term for term in terms if term[0] == RESULT]:
        callee, positional, _, _ = body.calls[int(result[1:].partition(".")[0])]
        terms += " ".join((callee, *positional[:1])).split()
    names = {last_name(part) for term in terms for part in term.split(".")}
    return set(filter(str.isidentifier, names - body.variables.keys()))


def _joined(words: Iterable[str]) -> str:
    return f" {' '.join(sorted(words))} "
