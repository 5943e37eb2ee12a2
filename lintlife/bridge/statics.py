"""Who fills a C++ static from Python, and who empties it before the interpreter goes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property

from lintlife.bridge.callers import first_caller, run_at_exit
from lintlife.bridge.exports import CALL_DEPTH, Export, exports_of
from lintlife.bridge.reach import CAPSULE_WORDS, Reach
from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.language import Language
from lintlife.core.names import listed
from lintlife.cpp.domains.bindings import bindings
from lintlife.cpp.domains.statics import is_only_read
from lintlife.cpp.domains.storage.contents import DEEPEST_CALL, Search
from lintlife.cpp.domains.storage.origins import Strength, can_carry_python
from lintlife.cpp.domains.storage.stores import Store, Stores
from lintlife.cpp.paths.values import carriers, is_same
from lintlife.cpp.syntax.constructs import Call, Variable, variables_of
from lintlife.cpp.syntax.expressions import arguments_of, calls_in, consumer, head
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.spelling import whole_name

_MOST_FILES = 30


class _Exports:
    """What each file's exports do to statics. One check works it out once."""

    def __init__(self, asking: Program) -> None:
        self._project = asking.project
        self.programs: dict[str, Program] = {}
        self.exports = cache(lambda path: exports_of(self.program(path)))
        self.frames = cache(self._frames)

    def program(self, path: str) -> Program:
        if path not in self.programs:
            self.programs[path] = Program(self._project, path)
        return self.programs[path]

    def _frames(self, path: str, depth: int) -> list[tuple[Export, Stores]]:
        return [(export, frame) for export in self.exports(path) for frame in export.frames(depth)]


class Traffic:
    """Between Python and one static. `also` is a file that is known to reach it."""

    def __init__(self, program: Program, static: Variable, also: Program | None = None) -> None:
        self._program = program
        self._static = static
        self._reach = Reach(program, static)
        self._shared = (also or program).once(_Exports)
        self._shared.programs |= {found.tree.path: found for found in (program, also) if found}
        self._known = [found.tree.path for found in (program, also) if found]
        self._is_cut = False
        self._cut_hook: Node | None = None

    def filler(self, least: Strength) -> Trail | None:
        """How an exported function stores one of its arguments there."""
        # A wrapper is followed for its own sake, which is much cheaper.
        frames = self._frames(0 if least >= Strength.WRAPPED else CALL_DEPTH)
        for export, store in ((e, store) for e, frame in frames for store in self._stores(frame)):
            kept = store.frame.kept_by(self._static, store.origins)
            for origin in (o for o in kept if o.position is not None and o.strength >= least):
                label = f"exported as `{export.binding.name or '__init__'}`"
                caller = first_caller(self._program.project, export)
                way = (*origin.trail, *store.trail)[::-1]
                return (*way, Step(export.binding.header, label), *caller)
        return None

    def is_cleaned_up(self) -> bool:
        """By a callback that `atexit`, or a capsule on the module, runs in time."""
        for hook in () if self._is_constant else self._hooks():
            if self._empties(hook):
                return True
            self._cut_hook = self._cut_hook or hook.search.cut_at
        return False

    def _hooks(self) -> Iterator[Stores]:
        paths = dict.fromkeys((*self._paths, *self._distant_hooks()))
        for program in map(self._shared.program, paths):
            for hook in _exit_hooks(program):
                for function in program.calls.defined(program.calls.callables(hook)):
                    yield Stores(program, function, Search(depth=DEEPEST_CALL))
                fetched = set(filter(None, map(_attribute, calls_in(hook))))
                for export in self._exports if fetched else ():
                    yield from export.frames(DEEPEST_CALL) if export.binding.name in fetched else ()
        if self._has_python_hooks:
            for export in run_at_exit(self._program.project, self._exports):
                yield from export.frames(DEEPEST_CALL)

    @property
    def unread_clean_up(self) -> Harm:
        """After `is_cleaned_up` has found none."""
        if self._cut_hook:
            step = Step(head(self._cut_hook), "runs at exit")
            return Harm.unseen(
                "an exit hook makes too many calls to see whether it clears it", step
            )
        if self._is_cut and self._has_python_hooks:
            return Harm.unseen("too many bindings reach it to see whether an exit hook clears it")
        return Harm.shown()

    @property
    def _has_python_hooks(self) -> bool:
        return bool(self._program.project.mentioning(Language.PYTHON, "atexit"))

    @cached_property
    def _is_constant(self) -> bool:
        return is_only_read(self._program, self._static)

    @cached_property
    def _paths(self) -> list[str]:
        """The static's file, and those with bindings that can reach it."""
        if self._is_constant:
            return []
        binding = self._reach.binding_files
        self._is_cut = len(binding) > _MOST_FILES
        return list(dict.fromkeys((*self._known, *binding[:_MOST_FILES])))

    def _frames(self, depth: int) -> Iterator[tuple[Export, Stores]]:
        return (found for path in self._paths for found in self._shared.frames(path, depth))

    def _stores(self, frame: Stores) -> Iterator[Store]:
        return (store for static, store in frame.static_stores() if self._is_ours(static, store))

    def _is_ours(self, static: Variable, store: Store) -> bool:
        """A change to a member that holds no Python object neither fills nor empties it."""
        if not is_same(self._program, static, self._static):
            return False
        for member in store.place.members[-1:]:
            found = self._program.types.of_variable(member)
            is_pointer = any(t.is_indirect for t in (found, *found.arguments))
            return can_carry_python(found) if is_pointer else store.frame.can_own(found)
        return True

    def _empties(self, frame: Stores) -> bool:
        return any(store.kind != "keeps" for store in self._stores(frame))

    def _distant_hooks(self) -> Iterator[str]:
        """Files that may have an exit hook which reaches it."""
        files = self._program.files
        for word in CAPSULE_WORDS:
            yield from (path for name in self._reach.names for path in files.anywhere(word, name))
        yield from self._program.project.mentioning(Language.CPP, '"atexit"')

    @cached_property
    def _exports(self) -> list[Export]:
        return [export for path in self._paths for export in self._shared.exports(path)]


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
    for word in (m for name in CAPSULE_WORDS if name in tree.words for m in tree.mentions(name)):
        name = whole_name(word)
        outer = name.parent
        if outer and listed(program.names.full_name(name), program.facts.capsule_constructors):
            made = variables_of(outer, in_function=True) if outer.kind == "declaration" else [outer]
            yield from (hook for capsule in made for hook in arguments_of(capsule)[-1:])
