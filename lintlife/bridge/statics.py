"""Who fills a C++ static from Python, and who empties it before the interpreter goes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from lintlife.bridge.callers import first_caller, runs_at_exit
from lintlife.bridge.exports import Export, exports_of
from lintlife.bridge.stores import Stores, Touch, can_carry_python
from lintlife.core.evidence import Step, Trail
from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.core.names import listed
from lintlife.cpp.domains.bindings import bindings
from lintlife.cpp.domains.handles import Handles, wraps_functions_unsafely
from lintlife.cpp.domains.statics import is_only_read
from lintlife.cpp.paths.values import carriers, is_same, uses
from lintlife.cpp.syntax.constructs import Call, Function, Variable, function_around, variables_of
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.expressions import arguments_of, calls_in, consumer
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.spelling import whole_name

_MOST_FILES = 10
_CAPSULE_WORDS = ("capsule", "PyCapsule_New")


class Traffic:
    """Between Python and one static."""

    def __init__(self, program: Program, static: Variable) -> None:
        self._program = program
        self._static = static
        self._handles = Handles(program)
        self._programs = {program.tree.path: program}

    def filler(self, needs_wrapper: bool) -> Trail | None:
        """How an exported function stores one of its arguments there."""
        for export, touch in self._touches:
            if touch.arguments and (not needs_wrapper or wraps_functions_unsafely(export.program)):
                label = f"exported as `{export.binding.name or '__init__'}`"
                caller = first_caller(self._program.project, export)
                return (*touch.trail[::-1], Step(export.binding.header, label), *caller)
        return None

    def is_cleaned_up(self) -> bool:
        """By a callback that `atexit`, or a capsule on the module, runs in time."""
        if self._is_constant:
            return False
        names = {export.binding.name for export in self._cleaners}
        for program in map(self._program_of, dict.fromkeys((*self._paths, *self._distant_hooks()))):
            for hook in _exit_hooks(program):
                functions = program.calls.defined(program.calls.callables(hook))
                touches = (t for f in functions for t in Stores(program).touches(f, {}))
                if any(self._is_ours(touch) and touch.kind != "keeps" for touch in touches):
                    return True
                if any(_attribute(call) in names for call in calls_in(hook)):
                    return True
        return bool(self._cleaners) and runs_at_exit(self._program.project, self._cleaners)

    def _program_of(self, path: str) -> Program:
        if path not in self._programs:
            self._programs[path] = Program(self._program.project, path)
        return self._programs[path]

    @cached_property
    def _is_constant(self) -> bool:
        return is_only_read(self._program, self._static)

    @cached_property
    def _users(self) -> list[Function]:
        """The file's named functions that use the static."""
        places = list(uses(self._program, self._static))
        return [f for f in self._program.tree.functions if any(use in f for use in places)]

    @cached_property
    def _paths(self) -> list[str]:
        """The static's file, and those that can name it or a function which uses it."""
        static, path = self._static, self._program.tree.path
        if self._is_constant:
            return []
        is_header = suffix_of(path) in HEADER_SUFFIXES
        visible = (f for f in self._users if f.owner or is_header or not f.is_static)
        names = [
            (f.owner, *WORD.findall(f.identifier)[:1]) if f.owner else (f.identifier,)
            for f in visible
        ]
        names += [(words[0],) for words in names]
        if not function_around(static) and (is_header or static.owner or not static.is_static):
            names.append((static.identifier,))
        found = (self._program.files.anywhere(*words) for words in dict.fromkeys(names))
        return list(
            dict.fromkeys(
                [path, *(p for paths in found if len(paths) <= _MOST_FILES for p in paths)]
            )
        )

    @cached_property
    def _touches(self) -> list[tuple[Export, Touch]]:
        exports = (e for path in self._paths for e in exports_of(self._program_of(path)))
        return [(e, touch) for e in exports for touch in e.touches() if self._is_ours(touch)]

    def _is_ours(self, touch: Touch) -> bool:
        """A change to a member that holds no Python object neither fills nor empties it."""
        if not is_same(self._program, touch.static, self._static):
            return False
        found = self._program.types.of_variable(touch.member) if touch.member else None
        if found is None or found.form is Form.GENERIC:
            return True
        return can_carry_python(found) if found.is_indirect else bool(self._handles.of(found))

    def _distant_hooks(self) -> Iterator[str]:
        """Files with an exit hook that names a function which uses the static, or its accessor."""
        near = {function.identifier for function in self._users}
        functions = self._program.tree.functions
        near |= {f.identifier for f in functions if any(c.identifier in near for c in f.calls)}
        files, names = self._program.files, sorted(filter(str.isidentifier, near))
        for word in _CAPSULE_WORDS:
            paths = dict.fromkeys(p for name in names for p in files.anywhere(word, name))
            yield from list(paths)[:_MOST_FILES]
        for path in self._program.project.mentioning(Language.CPP, '"atexit"'):
            if not files.tree(path).words.isdisjoint((*names, self._static.identifier)):
                yield path

    @cached_property
    def _cleaners(self) -> list[Export]:
        return [e for e, touch in self._touches if touch.kind != "keeps" and e.binding.name]


def _attribute(call: Call) -> str | None:
    """`name` of `.attr("name")`."""
    return call.arguments[0].string if call.identifier == "attr" and call.arguments else None


def _exit_hooks(program: Program) -> Iterator[Node]:
    tree = program.tree
    for name in tree.strings("register") if any(tree.strings("atexit")) else ():
        if (taken := consumer(name)) is None or not isinstance(fetch := taken[0], Call):
            continue
        if fetch.identifier == "PyObject_CallMethod":
            # With the plain C API, the hook is a function object made from a `PyMethodDef`.
            yield from (binding.target for binding in bindings(program) if binding.style == "table")
        calls = (carrier.parent for carrier in carriers(program, fetch))
        yield from (hook for call in calls if isinstance(call, Call) for hook in call.arguments[:1])
    for word in (m for name in _CAPSULE_WORDS if name in tree.words for m in tree.mentions(name)):
        name = whole_name(word)
        outer = name.parent
        if outer and listed(program.names.full_name(name), program.facts.capsule_constructors):
            made = variables_of(outer, in_function=True) if outer.kind == "declaration" else [outer]
            yield from (hook for capsule in made for hook in arguments_of(capsule)[-1:])
