"""Where the project itself uses a function or a class."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from lintlife.core.names import is_test_code
from lintlife.project.files import ancestors, is_within, relative_to
from lintlife.python.index.digests import users_of
from lintlife.python.index.imports import is_package, stem_of
from lintlife.python.syntax import nodes
from lintlife.python.syntax.nodes import Call, Expression, Scope
from lintlife.python.syntax.source import SourceFile
from lintlife.python.values.evaluator import Evaluator
from lintlife.python.values.kinds import ClassObject, Function, Member, Method, Value

MOST_FILES = 12
_MOST_SUBCLASSES = 12


class Reference(NamedTuple):
    node: Expression
    call: Call | None  # None if it is handed on rather than called


class Usage:
    """Tests are never counted as users."""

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

    def is_widely_imported(self, name: str, home: SourceFile) -> bool:
        """Whether it leaves out some that may mean this module's variable, and not a namesake."""
        paths = self._paths_using(name, home)
        return len(paths) > MOST_FILES and paths[MOST_FILES] in self._importers(paths, home)

    def _importers(self, paths: list[str], home: SourceFile) -> set[str]:
        """Those in the same top-level package as the module, and those that name either."""
        stem = stem_of(home.path)
        parts = self._evaluator.importer.dotted_name(stem).split(".")
        top = ancestors(stem)[len(parts) - 1]
        naming = {p for word in (parts[0], parts[-1]) for p in users_of(self._project, word)}
        return {path for path in paths if path in naming or is_within(path, top)}

    def _paths_using(self, name: str, home: SourceFile) -> list[str]:
        root = self._project.root
        paths = [p for p in users_of(self._project, name) if p != home.path]
        paths = [path for path in paths if not is_test_code(relative_to(path, root))]
        near = self._importers(paths, home) if len(paths) > MOST_FILES else set()
        return sorted(
            paths, key=lambda p: (p not in near, -len(os.path.commonpath((p, home.path))))
        )

    def references(self, defined: Scope) -> Iterator[Reference]:
        """Also under each name by which another module hands it on."""
        if defined.is_local:
            yield from self.own_references(defined)
            return
        is_rare = bool(defined.owner) and not self.is_widely_used(defined.name, defined.file)
        exports, read = [(defined.name, defined.file)], set[tuple[str, SourceFile]]()
        for name, home in exports:
            for file in (f for f in self.files_using(name, home) if (name, f) not in read):
                aliases = [alias for alias in file.imported_as.get(name, ()) if alias != name]
                read.update((spelling, file) for spelling in (name, *aliases))
                exports += ((alias, file) for alias in aliases if not defined.owner)
                yield from self._references(defined, [file], is_rare, name)

    def own_references(self, defined: Scope) -> Iterator[Reference]:
        """Those in its own module."""
        return self._references(defined, [defined.file], is_rare=False)

    def _references(
        self, defined: Scope, files: Iterable[SourceFile], is_rare: bool, name: str = ""
    ) -> Iterator[Reference]:
        name = name or defined.name
        for file in files:
            spellings = dict.fromkeys((name, *file.imported_as.get(name, ())))
            for spelling, scope in ((w, s) for w in spellings for s in file.scopes_mentioning(w)):
                uses = [*scope.reads.get(spelling, ()), *scope.attributes.get(spelling, ())]
                for use in uses:
                    values = self._evaluator.where_written(use)
                    is_certain = any(_scope_of(value) is defined for value in values)
                    if is_certain or (is_rare and self._may_be_method(defined, values)):
                        call = next((c for c in scope.calls if _callee(c) is use), None)
                        yield Reference(use, call)

    def _may_be_method(self, defined: Scope, values: tuple[Value, ...]) -> bool:
        """Of an unknown object, or one that the method overrides."""
        lineage = self._evaluator.objects.lineage(defined.owner) if defined.owner else []
        return bool(lineage) and any(
            isinstance(value, Member) or getattr(_scope_of(value), "owner", None) in lineage
            for value in values
        )

    def constructions(self, cls: Scope, *, at_home: bool) -> Iterator[Call]:
        """Each call that makes an instance of the class or of a subclass.

        Its home is its own module, and the `__init__.py` beside that.
        """
        importer = self._evaluator.importer
        homes = dict.fromkeys((cls.file, importer.file_of(os.path.dirname(cls.file.path))))
        family = [cls]
        for member in islice(family, _MOST_SUBCLASSES):
            for method in (m for m in member.children if m.takes_class and m.name != "__new__"):
                own = method.reads.get(next(iter(method.formals), ""), ())
                yield from (call for call in method.calls if call.function in own)
            files = filter(None, homes) if at_home else self.files_using(member.name, member.file)
            for reference in self._references(member, files, is_rare=False):
                if heir := _class_derived_from(reference.node):
                    family += [heir] * (heir not in family)
                elif reference.call:
                    yield reference.call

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
        is_out_of_sight = self.is_widely_used if function.owner else self.is_widely_imported
        if function.name.startswith("__") or is_out_of_sight(function.name, function.file):
            return True
        users = (reference.node.scope.outermost_function for reference in self.references(function))
        return any(
            user is not function and (depth == 1 or user.owner or self.is_reached(user, depth - 1))
            for user in users
        )


def is_private(defined: Scope) -> bool:
    names = (scope.name for scope in defined.chain())
    return any(name.startswith("_") and not name.endswith("__") for name in names)


def _scope_of(value: Value) -> Scope | None:
    target = value.function if isinstance(value, Method) else value
    return target.scope if isinstance(target, Function | ClassObject) else None


def _callee(call: Call) -> Expression:
    """Without a generic class's arguments."""
    return call.function.base if isinstance(call.function, nodes.Subscript) else call.function


def _class_derived_from(use: Expression) -> Scope | None:
    classes = (child for child in use.scope.children if child.kind == "class")
    return next((c for c in classes if any(base.value.contains(use) for base in c.bases)), None)
