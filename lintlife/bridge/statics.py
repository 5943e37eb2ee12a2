"""Who fills a C++ static from Python, and who empties it before the interpreter goes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from lintlife.bridge.callers import first_caller, runs_at_exit
from lintlife.bridge.exports import Export, exports_of
from lintlife.bridge.flow import Flow, Touch
from lintlife.core.evidence import Step, Trail
from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.cpp.domains.bindings import bindings
from lintlife.cpp.legacy.expressions import assignments, calls, statement_around
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.legacy.syntax import Variable
from lintlife.cpp.types.scope import Scope

_MOST_FILES = 10
_EXPORTING = ("def", "PyMethodDef", "capsule", "atexit")


class Traffic:
    """Between Python and one static."""

    def __init__(self, scope: Scope, static: Variable) -> None:
        self._scope = scope
        self._project = scope.project
        self._static = static

    @cached_property
    def _paths(self) -> list[str]:
        """The static's file, and those that can name it or a function which uses it."""
        source, static = self._scope.source, self._static
        if "const" in static.type.code.partition("<")[0].split() or self._is_only_read():
            return []
        users = [f for f in source.outline.functions if f.body.search(rf"\b{static.identifier}\b")]
        is_header = suffix_of(source.path) in HEADER_SUFFIXES
        visible = [
            f
            for f in users
            if f.owner or is_header or not (f.result and "static" in f.result.words)
        ]
        names = [f.owner or f.identifier for f in visible if not f.identifier.isupper()]
        if not source.outline.functions_around(static.name) and (
            is_header or static.owner or not static.is_static
        ):
            names.append(static.identifier)
        paths = {source.path: None}
        for name in dict.fromkeys(names):
            found = self._project.mentioning(Language.CPP, name)
            paths |= dict.fromkeys(found if len(found) <= _MOST_FILES else ())
        texts = {path: self._scope.files.get(path).text for path in paths}
        return [
            p
            for p, text in texts.items()
            if any(word in text for word in (*_EXPORTING, *self._scope.facts.registry_macros))
        ]

    def _is_only_read(self) -> bool:
        """A local that its function calls or reads, and neither changes nor hands out."""
        name = self._static.name
        for function in name.source.outline.functions_around(name)[:1]:
            later = function.body.part(name.stop)
            changed = later.search(
                rf"\b{name.code}\s*(?:=[^=]|\[|[,;)]|(?:\.|->)(?!has_value|value|defined))"
            )
            return changed is None
        return False

    @cached_property
    def _touches(self) -> list[tuple[Export, Touch]]:
        exports = (export for path in self._paths for export in exports_of(self._project, path))
        return [
            (export, touch)
            for export in exports
            for touch in export.touches()
            if self._is_ours(touch)
        ]

    def _is_ours(self, touch: Touch) -> bool:
        one, other = touch.static, self._static
        if one.name == other.name or one.identifier != other.identifier:
            return one.name == other.name
        is_local = any(v.name.source.outline.functions_around(v.name) for v in (one, other))
        is_private = (
            one.is_static and not one.owner and one.name.source is not other.name.written.source
        )
        return not is_local and not is_private and one.owner == other.owner

    def filler(self, needs_pybind11: bool) -> Trail | None:
        """How an exported function stores one of its arguments there."""
        for export, touch in self._touches:
            is_wrapped = any(s.startswith("pybind11/") for s in export.scope.setup.spellings)
            if touch.arguments and (is_wrapped or not needs_pybind11):
                exported = Step(
                    export.binding.header, f"exported as `{export.binding.name or '__init__'}`"
                )
                return (*touch.trail[::-1], exported, *first_caller(self._project, export))
        return None

    def is_cleaned_up(self) -> bool:
        """By a callback that `atexit`, or a capsule on the module, runs in time."""
        for path in dict.fromkeys((*self._paths, *self._distant_hooks())):
            scope = Scope(self._project, path)
            for hook in _exit_hooks(scope):
                touches = (t for f in scope.callables(hook) for t in Flow(scope).touches(f, {}))
                if any(self._is_ours(touch) and touch.kind != "keeps" for touch in touches):
                    return True
                if any(
                    hook.search(r"\battr\b") and f'"{e.binding.name}"' in hook.text
                    for e in self._cleaners
                ):
                    return True
        return bool(self._cleaners) and runs_at_exit(self._project, self._cleaners)

    def _distant_hooks(self) -> Iterator[str]:
        """Files with an exit hook that name a function which uses the static, or its accessor."""
        functions = self._scope.source.outline.functions
        near = {self._static.identifier}
        for _ in range(2):
            near |= {f.identifier for f in functions if not near.isdisjoint(f.body.words)}
        near.remove(self._static.identifier)
        for word in ("capsule", "PyCapsule_New", "atexit") if near else ():
            for path in self._project.mentioning(Language.CPP, word)[:_MOST_FILES]:
                hooks = _exit_hooks(Scope(self._project, path))
                if any(not near.isdisjoint(hook.words) for hook in hooks):
                    yield path

    @cached_property
    def _cleaners(self) -> list[Export]:
        return [
            export
            for export, touch in self._touches
            if touch.kind != "keeps" and export.binding.name
        ]


def _exit_hooks(scope: Scope) -> Iterator[Span]:
    source = scope.source
    if '"atexit"' in source.text:
        for call in calls(source.whole, "attr"):
            following = source.code[call.inside.stop + 1 : call.inside.stop + 20].lstrip()
            if call.inside.stripped().string == "register" and following.startswith("("):
                yield from source.inside(source.code.index("(", call.inside.stop + 1)).split()[:1]
            elif call.inside.stripped().string == "register":
                for stored in assignments(statement_around(call.span)):
                    uses = (
                        calls(source.whole, stored.target.code)
                        if stored.target.code.isidentifier()
                        else ()
                    )
                    yield from (hook for use in uses for hook in use.arguments[:1])
        for call in calls(source.whole, "PyObject_CallMethod"):
            if any(argument.string == "register" for argument in call.arguments):
                yield from _method_table_targets(scope)
    for call in calls(source.whole, "capsule", "PyCapsule_New"):
        yield from call.arguments[-1:]
    for function in source.outline.functions:
        for local in function.locals if "capsule" in function.body.code else ():
            if "capsule" in local.type.words and local.initializer:
                yield from local.initializer.split()[-1:]


def _method_table_targets(scope: Scope) -> Iterator[Span]:
    """With the plain C API, the hook is a function object made from a `PyMethodDef`."""
    return (binding.target for binding in bindings(scope, scope.source) if binding.style == "table")
