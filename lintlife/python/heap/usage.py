"""Where the project itself uses a function or a class, and whether outsiders are meant to."""

from __future__ import annotations

import os
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from lintlife.core.names import is_test_code
from lintlife.project.files import relative_to
from lintlife.python.index.digests import users_of
from lintlife.python.index.imports import is_package
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Scope
from lintlife.python.syntax.source import SourceFile
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import ClassObject, Function, Member, Method, Value

MOST_FILES = 12
_MOST_SUBCLASSES = 12
_SHOWCASES = ("examples", "demos", "benchmarks", "doc")
_PROGRAMS = (*_SHOWCASES, "tools", "scripts", "bin")


class Audience(IntEnum):
    PRIVATE = 0  # by an underscore, or inside a function
    VISIBLE = 1
    EXPORTED = 2  # by its package or by `__all__`


class Reference(NamedTuple):
    node: Expression
    call: Call | None  # None if it is handed on rather than called
    is_certain: bool = True  # False for a method of an object whose class is not seen


class Usage:
    """Tests and examples are never counted as users."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._project = evaluator.project

    def files_using(self, name: str, home: SourceFile) -> Iterator[SourceFile]:
        """The nearest few, parsed as they are asked for."""
        yield home
        paths = self._paths_using(name, home)[:MOST_FILES]
        yield from filter(None, map(self._evaluator.importer.load, paths))

    def is_widely_used(self, name: str, home: SourceFile) -> bool:
        """Whether `files_using` leaves some out."""
        return len(self._paths_using(name, home)) > MOST_FILES

    def _paths_using(self, name: str, home: SourceFile) -> list[str]:
        paths = [p for p, _ in users_of(self._project, name) if p != home.path]
        paths = [path for path in paths if not self._is_aside(path)]
        return sorted(paths, key=lambda path: -len(os.path.commonpath((path, home.path))))

    def _is_aside(self, path: str) -> bool:
        relative = relative_to(path, self._project.root)
        return is_test_code(relative) or relative.partition("/")[0] in _SHOWCASES

    def is_side_program(self, file: SourceFile) -> bool:
        """By its folder, it is an example or a tool beside the product."""
        return relative_to(file.path, self._project.root).partition("/")[0] in _PROGRAMS

    def references(self, defined: Scope) -> Iterator[Reference]:
        name = defined.name
        files = [defined.file] if defined.is_local else self.files_using(name, defined.file)
        is_rare = bool(defined.owner) and not self.is_widely_used(name, defined.file)
        for file in files:
            spellings = dict.fromkeys((name, *file.imported_as.get(name, ())))
            for spelling, scope in ((w, s) for w in spellings for s in file.scopes_mentioning(w)):
                uses = [*scope.reads.get(spelling, ()), *scope.attributes.get(spelling, ())]
                for use in uses:
                    values = self._evaluator.where_written(use)
                    is_certain = any(_scope_of(value) is defined for value in values)
                    if is_certain or (is_rare and self._may_be_method(defined, values)):
                        call = next((c for c in scope.calls if _callee(c) is use), None)
                        yield Reference(use, call, is_certain)

    def _may_be_method(self, defined: Scope, values: tuple[Value, ...]) -> bool:
        """Of an unknown object, or one that the method overrides."""
        lineage = self._evaluator.objects.lineage(defined.owner) if defined.owner else []
        return bool(lineage) and any(
            isinstance(value, Member) or getattr(_scope_of(value), "owner", None) in lineage
            for value in values
        )

    def constructions(self, cls: Scope) -> Iterator[Reference]:
        """Each use of the class or a subclass that makes an instance, or hands the class on."""
        family = [cls]
        for member in islice(family, _MOST_SUBCLASSES):
            for method in (m for m in member.children if m.takes_class and m.name != "__new__"):
                own = method.reads.get(next(iter(method.formals), ""), ())
                yield from (Reference(c.function, c) for c in method.calls if c.function in own)
            for reference in self.references(member):
                if heir := _class_derived_from(reference.node):
                    family += [heir] * (heir not in family)
                elif reference.call or _is_handed_on(reference.node):
                    yield reference

    def audience(self, defined: Scope) -> Audience:
        chain = [scope for scope in defined.chain() if scope.parent]
        if defined.is_local or any(_is_private(scope.name) for scope in chain):
            return Audience.PRIVATE
        name, path = chain[-1].name, defined.file.path
        users = (user for user, titles in users_of(self._project, name) if "" in titles)
        above = (u for u in users if path.startswith(os.path.dirname(u) + os.sep))
        lists = (store.value for store in defined.file.module.bindings.get("__all__", ()))
        if any(os.path.basename(user) == "__init__.py" for user in (path, *above)) or any(
            name in map(nodes.constant_in, listed.parts()) for listed in lists if listed
        ):
            return Audience.EXPORTED
        return Audience.EXPORTED if self._is_starred(chain[-1]) else Audience.VISIBLE

    def _is_starred(self, defined: Scope) -> bool:
        """Whether its package has it from a star import."""
        package = self._evaluator.importer.file_of(os.path.dirname(defined.file.path))
        if package is None or not package.star_imports:
            return False
        return defined in map(
            _scope_of, self._evaluator.global_variable(package.module, defined.name)
        )

    def is_script(self, file: SourceFile) -> bool:
        """It lies in no package, and lists no exports as a library of one module does."""
        in_package = is_package(self._project, os.path.dirname(file.path))
        return not in_package and "__all__" not in file.module.bindings

    def is_reached(self, function: Scope, depth: int = 2) -> bool:
        """Whether the project's own code may run it, which any method that refers to it may."""
        function = function.outermost_function
        is_plainly_decorated = function.is_decorated("classmethod", "staticmethod")
        if function.kind != "function" or function.decorators[is_plainly_decorated:]:
            return True
        if function.name.startswith("__") or self.is_widely_used(function.name, function.file):
            return True
        users = (reference.node.scope.outermost_function for reference in self.references(function))
        return any(
            user is not function and (depth == 1 or user.owner or self.is_reached(user, depth - 1))
            for user in users
        )


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _scope_of(value: Value) -> Scope | None:
    target = value.function if isinstance(value, Method) else value
    return target.scope if isinstance(target, Function | ClassObject) else None


def _callee(call: Call) -> Expression:
    """Without a generic class's arguments."""
    return call.function.base if isinstance(call.function, nodes.Subscript) else call.function


def _class_derived_from(use: Expression) -> Scope | None:
    classes = (child for child in use.scope.children if child.kind == "class")
    return next((c for c in classes if any(base.value.contains(use) for base in c.bases)), None)


def _is_handed_on(use: Expression) -> bool:
    """As a value that someone may call, rather than for an attribute or a test of type."""
    scope = use.scope
    if any(attribute.base is use for uses in scope.attributes.values() for attribute in uses):
        return False
    tests = (c for c in scope.calls if c.name in ("isinstance", "issubclass", "super", "cast"))
    return use.use is nodes.Use.KEPT and not any(test.contains(use) for test in tests)
