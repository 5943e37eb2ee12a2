"""What a name refers to, among a file and the headers that it reaches."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

from lintlife.core.language import Language
from lintlife.cpp.build.parse_setup import Sources, setup_of
from lintlife.cpp.legacy import expressions, macros
from lintlife.cpp.legacy.declarations import last_word
from lintlife.cpp.legacy.expressions import bare, last_call
from lintlife.cpp.legacy.macros import Macro
from lintlife.cpp.legacy.source import WORD, Source, Span
from lintlife.cpp.legacy.syntax import Alias, Call, Function, Record, Variable
from lintlife.project.files import is_within
from lintlife.project.ignore import TOOL_FOLDERS
from lintlife.project.questions import Project

_TYPE_HEAD = re.compile(
    r"\b(?:struct|class|union|enum|using|typedef)\s(?=([^;{(=]{1,300}+))|\}\s*+(\w++)\s*+;"
)
_MACRO_NAME = re.compile(r"#[ \t]*+define[ \t]++(\w++)")
_CONVENTIONAL_ALIASES = {"py": "pybind11", "nb": "nanobind", "bp": "boost::python"}
_MOST_FILES_SEARCHED = 30
_DEPTH = 6


class _Names:
    """Cheap tests that spare most headers an outline."""

    def __init__(self, source: Source) -> None:
        self._text = source.text
        self._mentions: dict[str, bool] = {}
        self._matches: dict[re.Pattern[str], bool] = {}
        self.macro_bodies: dict[str, Macro] | None = None

    def mentions(self, word: str) -> bool:
        if word not in self._mentions:
            self._mentions[word] = word in self._text
        return self._mentions[word]

    def matches(self, pattern: re.Pattern[str]) -> bool:
        if pattern not in self._matches:
            self._matches[pattern] = pattern.search(self._text) is not None
        return self._matches[pattern]

    @cached_property
    def types(self) -> frozenset[str]:
        heads = (re.split(r"(?<!:):(?!:)", a or b)[0] for a, b in _TYPE_HEAD.findall(self._text))
        return frozenset(WORD.findall(" ".join(heads)))

    @cached_property
    def macros(self) -> frozenset[str]:
        return frozenset(_MACRO_NAME.findall(self._text))


_NAMES: WeakKeyDictionary[Source, _Names] = WeakKeyDictionary()


def _names(source: Source) -> _Names:
    if (names := _NAMES.get(source)) is None:
        names = _NAMES[source] = _Names(source)
    return names


class Scope:
    def __init__(self, project: Project, path: str) -> None:
        self.project = project
        self.facts = project.facts
        self.setup = setup_of(project, path)
        self.files = project.service(Sources)
        self.source = self.files.covered(path)
        self.sources = [self.source, *map(self.files.covered, self.setup.headers)]
        self._named = [(source, _names(source)) for source in self.sources]
        self._mentioning: dict[str, list[Source]] = {}
        self._functions: dict[str, list[Function]] = {}
        self._macros: dict[str, Macro | None] = {}
        self._records: dict[str, list[Record]] = {}

    @cached_property
    def uses_interpreter(self) -> bool:
        """Through the C API or a binding library, rather than through an FFI of its own."""
        folders = tuple(name.replace("::", "/") for name in self.facts.binding_namespaces)
        return any(s.startswith(folders) or s.endswith("Python.h") for s in self.setup.spellings)

    def is_library(self, source: Source) -> bool:
        """Installed, rather than part of the checkout."""
        inside = source.path[len(self.project.root) :].replace("\\", "/").split("/")
        return not is_within(source.path, self.project.root) or not TOOL_FOLDERS.isdisjoint(inside)

    def mentioning(self, word: str) -> list[Source]:
        if word not in self._mentioning:
            self._mentioning[word] = [
                source for source, names in self._named if names.mentions(word)
            ]
        return self._mentioning[word]

    def has(self, source: Source, pattern: re.Pattern[str]) -> bool:
        """Comments count too."""
        return _names(source).matches(pattern)

    def matching(self, pattern: re.Pattern[str]) -> list[Source]:
        return [source for source, names in self._named if names.matches(pattern)]

    def elsewhere(self, word: str) -> list[Source]:
        """The project's other files in which a word stands, unless it is too common to help."""
        paths = self.project.mentioning(Language.CPP, word)
        others = [path for path in paths if path not in self._paths]
        return (
            [self.files.get(path) for path in others] if len(others) <= _MOST_FILES_SEARCHED else []
        )

    @cached_property
    def _paths(self) -> frozenset[str]:
        return frozenset(source.path for source in self.sources)

    def _declaring(self, name: str) -> list[Source]:
        return [source for source in self.mentioning(name) if name in _names(source).types]

    def records(self, name: str) -> list[Record]:
        if name not in self._records:
            outlines = (source.outline for source in self._declaring(name)) if name else ()
            found = (r for outline in outlines for r in (*outline.records, *outline.local_records))
            self._records[name] = [record for record in found if record.identifier == name]
        return self._records[name]

    def records_named(self, name: str, at: Span) -> list[Record]:
        """Through aliases; those of the same file if it has any."""
        for _ in range(_DEPTH):
            if records := self.records(name):
                return [r for r in records if r.name.source is at.written.source] or records
            name = next((last_word(alias.target.code) for alias in self.aliases(name)), "")
        return []

    def aliases(self, name: str) -> list[Alias]:
        sources = self._declaring(name) if name else []
        return [alias for source in sources for alias in source.outline.aliases.get(name, ())]

    def is_enum(self, name: str) -> bool:
        return any(name in source.outline.enums for source in self._declaring(name))

    def lineage(self, record: Record) -> list[Record]:
        found = [record]
        for current in found:
            for base in current.bases if len(found) < 50 else ():
                found += [
                    r for r in self.records_named(last_word(base.code), base) if r not in found
                ]
        return found

    def macro(self, name: str) -> Macro | None:
        if name not in self._defined_macros:
            return None
        if name not in self._macros:
            defining = (source for source, names in self._named if name in names.macros)
            self._macros[name] = next(
                filter(None, (self._macros_of(s).get(name) for s in defining)), None
            )
        return self._macros[name]

    @cached_property
    def _defined_macros(self) -> frozenset[str]:
        return frozenset[str]().union(*(names.macros for _, names in self._named))

    def macro_names(self, pattern: re.Pattern[str]) -> set[str]:
        """Macros whose definition matches, and those that use one that does."""
        found: set[str] = set()
        for source in self.matching(pattern):
            if _names(source).macros:
                found.update(
                    name
                    for name, macro in self._macros_of(source).items()
                    if pattern.search(macro.body)
                )
        for name in (pending := sorted(found)):
            for source in self.mentioning(name):
                users = {n for n, m in self._macros_of(source).items() if name in m.body} - found
                found |= users
                pending += sorted(users)
        return found

    def _macros_of(self, source: Source) -> dict[str, Macro]:
        names = _names(source)
        if names.macro_bodies is None:
            names.macro_bodies = macros.definitions(source) if names.macros else {}
        return names.macro_bodies

    def expansion(self, name: Span) -> Source | None:
        macro = self.macro(name.code)
        use = macros.use_at(name, macro) if macro else None
        return macros.expand(use, macro, self.macro) if macro and use else None

    def qualified_names(self, name: str, at: Span) -> list[str]:
        """What a name may mean, given the namespaces that are open, used or aliased."""
        source = at.written.source
        first, separator, rest = name.lstrip(":").partition("::")
        if separator:
            holders = (s for s in (source, *self.mentioning(f"namespace {first} =")))
            known = (s.outline.namespace_aliases.get(first) for s in holders)
            first = next(filter(None, known), _CONVENTIONAL_ALIASES.get(first, first))
        name = first + separator + rest
        parts = at.source.outline.namespace_at(at).split("::")
        prefixes = ["::".join(parts[:n]) for n in range(len(parts), 0, -1)]
        prefixes += [
            source.outline.namespace_aliases.get(n, n) for n in source.outline.used_namespaces
        ]
        return [name, *(f"{prefix}::{name}" for prefix in prefixes if prefix)]

    def functions(self, name: str) -> list[Function]:
        """Definitions among the headers and, for a name that they only declare, in the project."""
        if name not in self._functions:
            word = name if name.startswith("~") else (WORD.findall(name) or [""])[0]
            near = [s for s in self.mentioning(word) if not self._is_binding_library(s)]
            found = [f for source in near for f in source.outline.functions_by_name.get(name, ())]
            found += [f for f in self.source.outline.local_methods if f.identifier == name]
            is_declared = any(name in r.declared for source in near for r in source.outline.records)
            if (
                word != "operator"
                and (is_declared or not found)
                and any(not self.is_library(s) for s in near)
            ):
                found += [
                    f
                    for s in self.elsewhere(word)
                    for f in s.outline.functions_by_name.get(name, ())
                    if f.owner or not f.result or "static" not in f.result.words
                ]
            self._functions[name] = found
        return self._functions[name]

    def _is_binding_library(self, source: Source) -> bool:
        """The table of facts describes these; their insides would only mislead."""
        folders = source.path.replace("\\", "/").split("/")[:-1]
        is_known = any(
            f in self.facts.binding_namespaces or f.startswith("python3") for f in folders[-3:]
        )
        return is_known and self.is_library(source)

    def methods(self, record: Record, name: str) -> list[Function]:
        """Its own, or else the nearest base's."""
        for owner in self.lineage(record):
            outline = owner.name.source.outline
            named = (*outline.functions_by_name.get(name, ()), *outline.local_methods)
            inline = [
                f
                for f in named
                if f.identifier == name and f.name in owner.body and f.owner == owner.identifier
            ]
            if name in owner.declared or (not inline and name.startswith("operator")):
                inline += [
                    f
                    for f in self.functions(name)
                    if f.owner == owner.identifier
                    and not f.name.source.outline.records_around(f.name)
                ]
            if inline or name in owner.declared:
                return inline
        return []

    def owners_at(self, at: Span) -> list[Record]:
        """The classes whose members are in scope."""
        written = at.written
        outline = written.source.outline
        around = [r for r in outline.local_records if written in r.body] + outline.records_around(
            written
        )
        named = (f.owner for f in outline.functions_around(written) if f.owner)
        return around or [record for name in named for record in self.records_named(name, written)]

    def variable(self, name: str, at: Span) -> Variable | None:
        for function in at.source.outline.functions_around(at):
            position = at if at.source is function.body.source else at.written
            for local in reversed(function.locals):
                if local.identifier == name and local.name.start <= position.start:
                    if position in expressions.block_around(local.name):
                        return local
            if given := next((p for p in function.parameters if p.identifier == name), None):
                return given
        if member := next(filter(None, (self.member(r, name) for r in self.owners_at(at))), None):
            return member
        sources = dict.fromkeys(
            (
                at.source,
                at.written.source,
                *(s for s in self.mentioning(name) if not self.is_library(s)),
            )
        )
        return next(
            (
                v
                for s in sources
                for v in s.outline.variables
                if v.identifier == name and not v.owner
            ),
            None,
        )

    def member(self, record: Record, name: str) -> Variable | None:
        for owner in self.lineage(record):
            statics = (
                v for v in owner.name.source.outline.variables if v.owner == owner.identifier
            )
            for variable in (*owner.fields, *statics):
                if variable.identifier == name:
                    return variable
        return None

    def variable_named_by(self, expression: Span, depth: int = 0) -> Variable | None:
        """The variable or field with which an expression ends."""
        expression = bare(expression)
        while expression.code.endswith("]"):
            expression = expression.part(stop=expression.source.partner(expression.stop - 1))
        match = re.search(r"(?:(\.|->|::)\s*+)?(?<!\w)([^\W\d]\w*+)\Z", expression.code[-200:])
        if match is None or depth > _DEPTH:
            return None
        before = expression.part(stop=expression.stop - len(match[0]))
        if not match[1] or before.code == "this":
            return self.variable(match[2], expression) if not before or match[1] else None
        is_scoped = match[1] == "::"
        owners = (
            self.records_named(last_word(before.code), before)
            if is_scoped
            else self.records_of(before, depth + 1)
        )
        found = next(filter(None, (self.member(owner, match[2]) for owner in owners)), None)
        return found or (self.variable(match[2], expression) if is_scoped and not owners else None)

    def declared_type(self, expression: Span, depth: int = 0) -> Span | None:
        """The words that give an expression's type, through `auto`."""
        if depth > _DEPTH:
            return None
        if cast := re.match(r"[*(]*\w+_cast\s*<", expression.code):
            opener = expression.start + cast.end() - 1
            closing = expression.source.closing_angle(opener) or opener
            if expression.source.partner(closing + 1) >= expression.stop - 2:
                return expression.part(opener + 1, closing)
        expression = bare(expression)
        if expression.code.startswith("new "):
            return expression.part(expression.start + len("new"))
        if call := last_call(expression):
            for function in self.callees(call, depth + 1):
                if function.result and {"auto", *function.generics}.isdisjoint(
                    function.result.words
                ):
                    return function.result
                if not call.generics:
                    results = (
                        self.declared_type(r, depth + 1) for r in expressions.returned(function)
                    )
                    return next(filter(None, results), None)
            if call.generics:
                return call.generics[0]
            if declared := self.prototype(call, depth + 1):
                return declared.result
            return self.declared_type(call.receiver, depth + 1) if call.receiver else call.name
        variable = self.variable_named_by(expression, depth + 1)
        if variable and "auto" in variable.type.words and variable.initializer:
            return self.declared_type(variable.initializer, depth + 1)
        return variable.type if variable else None

    def prototype(self, call: Call, depth: int = 0) -> Function | None:
        """A callee that is declared here and defined elsewhere."""
        owners = (
            self.records_of(call.receiver, depth) if call.receiver else self.owners_at(call.name)
        )
        owners = self.records_named(last_word(call.qualifier), call.name) or owners
        names = [r.identifier for owner in owners for r in self.lineage(owner)] + [""] * (
            not call.receiver
        )
        outlines = [s.outline for s in self.mentioning(call.identifier) if not self.is_library(s)]
        return next(
            filter(None, (o.prototypes.get((n, call.identifier)) for n in names for o in outlines)),
            None,
        )

    def records_of(self, expression: Span, depth: int = 0) -> list[Record]:
        """The classes that an expression's type names, outermost first."""
        if bare(expression).code == "this":
            return self.owners_at(expression)[:1]
        if (variable := self.variable_named_by(expression, depth)) and variable.record:
            return [variable.record]
        written = self.declared_type(expression, depth)
        return (
            [r for word in written.words for r in self.records_named(word, written)]
            if written
            else []
        )

    def callees(self, call: Call, depth: int = 0) -> list[Function]:
        """The definitions that a call may reach."""
        name = call.identifier
        if call.receiver:
            found = next(
                filter(
                    None, (self.methods(r, name) for r in self.records_of(call.receiver, depth))
                ),
                [],
            )
        elif call.qualifier.partition("::")[0] == "std":
            return []
        elif not call.qualifier and (variable := self.variable(name, call.name)):
            if variable.name == call.name:  # `T name(arguments)`
                return self.constructors(variable.type, len(call.arguments))
            return (
                list(self.callables(variable.initializer, depth + 1))
                if variable.initializer and depth < _DEPTH
                else []
            )
        else:
            owners = (
                self.records_named(last_word(call.qualifier), call.name)
                if call.qualifier
                else self.owners_at(call.name)
            )
            found = next(filter(None, (self.methods(owner, name) for owner in owners)), [])
            found = found or self._free_functions(name, call)
        return _with_arity(found, len(call.arguments))

    def _free_functions(self, name: str, call: Call) -> list[Function]:
        library = (
            self.qualified_names(f"{call.qualifier}::_", call.name)[0] if call.qualifier else ""
        )
        if library.startswith(self.facts.binding_namespaces) or re.match(r"_?Py[A-Z_]\w*_", name):
            return []
        named = [
            f for f in self.functions(name) if f.owner in ("", name) or not self.records(f.owner)
        ]
        return [f for f in named if f.name.source is call.name.written.source] or named

    def constructors(self, written_type: Span, arity: int) -> list[Function]:
        records = self.records_named(last_word(written_type.code), written_type)
        return _with_arity([f for r in records for f in self.methods(r, r.identifier)], arity)

    def callables(self, expression: Span, depth: int = 0) -> Iterator[Function]:
        """The functions that an argument names: a lambda, `&f`, a functor, or a wrapper of one."""
        expression = bare(expression)
        if not expression or depth > _DEPTH:
            return
        if expression.code.startswith("["):
            bodies = expression.source.outline.bodies
            yield from (f for f in bodies if f.name.start == expression.start)
        elif call := last_call(expression):
            for record in self.records_named(call.identifier, call.name):
                yield from self.methods(record, "operator()")
            if re.search("function|Function|cast|bind|mem_fn", call.identifier) and call.arguments:
                yield from self.callables(call.arguments[0], depth + 1)
        elif named := re.fullmatch(
            r"(?:[\w:]*?(\w+)(?:<.*>)?::)?(\w+)(?:<.*>)?", expression.code, re.DOTALL
        ):
            variable = None if named[1] else self.variable(named[2], expression)
            if variable:
                yield from (
                    self.callables(variable.initializer, depth + 1) if variable.initializer else ()
                )
                return
            owners = (
                self.records_named(named[1], expression) if named[1] else self.owners_at(expression)
            )
            found = next(filter(None, (self.methods(owner, named[2]) for owner in owners)), [])
            free = (
                []
                if found
                else [
                    f for f in self.functions(named[2]) if not f.owner or not self.records(f.owner)
                ]
            )
            yield from (
                found or [f for f in free if f.name.source is expression.written.source] or free
            )


def _with_arity(functions: list[Function], arity: int) -> list[Function]:
    def accepts(function: Function) -> bool:
        required = sum(parameter.initializer is None for parameter in function.parameters)
        return "..." in function.parameter_list.code or required <= arity <= len(
            function.parameters
        )

    # Defaults may stand on a declaration elsewhere.
    return list(filter(accepts, functions)) or [f for f in functions if len(f.parameters) > arity]
