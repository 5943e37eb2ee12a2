"""Each place where a file constructs an object in an arena."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from lintlife.core.evidence import Basis, Harm, Site, Step, Trail
from lintlife.core.names import last_part, words_in
from lintlife.cpp.file import CppFile
from lintlife.cpp.setup.parse_setup import is_c
from lintlife.cpp.syntax.constructs import Call, Function, Record, function_around
from lintlife.cpp.syntax.expressions import object_of, unwrapped
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import UNKNOWN, Form, Type
from lintlife.cpp.types.visible import OPERATOR_NEW

from .allocators import Allocators, Arena
from .factories import Factories, Factory, factory_names, is_left_to_callers
from .placements import (
    CONSTRUCTING,
    Placement,
    new_expressions,
    placements,
    type_placed,
)

_FACTORY_WORDS = {"make", "new", "create", "construct", "emplace"}


@dataclass(frozen=True)
class Construction:
    node: Node
    type: Type  # as far as the declarations tell
    spelling: str
    arena: Arena
    trail: Trail = ()
    factory: str = ""
    deduced_from: Node | None = None  # the argument that gives the factory its type
    harm: Harm = field(default_factory=Harm.shown)
    storage: Node | None = None  # the memory, if no factory supplies it
    is_recorded: bool = False  # its factory keeps a way to destroy it
    is_only_returned: bool = True  # its factory keeps no pointer to it
    container: Record | None = None  # the factory's class

    @property
    def site(self) -> Site:
        """A `new` starts at its keyword."""
        if self.node.kind != "new_expression":
            return self.node
        keyword = next(token for token in self.node.raw.children if token.type == "new")
        return self.node.wrap(keyword).through(self.node)

    @property
    def may_be_destroyed_unseen(self) -> bool:
        """An unseen factory may record the destructor; an allocator of raw bytes cannot."""
        return self.arena.basis is Basis.GUESSED and bool(self.factory)

    def settled_type(self, file: CppFile) -> Type:
        """By the result, unless that is a base or a part of the object; else by the argument."""
        result, found = file.compiler.type_of(self.node), None
        is_open = self.type.form is Form.UNKNOWN
        if result and (result.is_indirect or result.is_among(file.facts.view_types)):
            found = result.arguments[0]
        if not (found and (is_open or found.short_name == self.type.short_name)):
            found = file.compiler.type_of(self.deduced_from) if self.deduced_from else None
        return found.value if found and (is_open or found.value.form is Form.CLASS) else self.type


def constructions(file: CppFile) -> list[Construction]:
    """A template's own parameter is judged where the template is used."""
    if is_c(file.tree.path):  # C has no destructors
        return []
    return [found for found in _Search(file).run() if found.type.form is not Form.GENERIC]


class _Search:
    def __init__(self, file: CppFile) -> None:
        self._file = file
        self._allocators = Allocators(file)
        self._names = factory_names(file)
        self._factories = Factories(file, self._names)

    def run(self) -> Iterator[Construction]:
        tree = self._file.tree
        made = list(new_expressions(tree)) if "new" in tree.words else []
        for placement in placements((*made, *tree.calls_to(*CONSTRUCTING))):
            yield from self._by_placement(placement)
        for call in tree.calls_to(*sorted({*self._names, *self._unseen_factory_names()})):
            if call.identifier in self._names or (call.receiver and call.generics):
                yield from filter(None, [self._by_factory(call)])
        if made and self._sees_operator_new():
            for node in (node for node in made if not node.field("placement")):
                yield from self._by_class_operator(node)

    def _sees_operator_new(self) -> bool:
        tree = self._file.tree
        outers = (keyword.parent for keyword in tree.mentions("new"))
        is_own = any(outer and outer.kind == "operator_name" for outer in outers)
        return is_own or bool(self._file.files.naming(tree.path, OPERATOR_NEW))

    def _by_placement(self, placement: Placement) -> Iterator[Construction]:
        node, storage, written = placement
        made, function = type_placed(self._file, placement), function_around(node)
        if isinstance(node, Call) and self._file.calls.definitions(node):
            return  # the project's own function of that name
        if is_left_to_callers(self._file, made):
            return
        if made.form in (Form.CLASS, Form.UNKNOWN) and (arena := self._allocators.behind(storage)):
            if not (
                function and function.generics and self._allocators.registers_destructor(function)
            ):
                step = Step(storage, f"memory of `{arena.name}`, which runs no destructors")
                yield Construction(node, made, str(written or ""), arena, (step,), storage=storage)

    def _by_factory(self, call: Call) -> Construction | None:
        file = self._file
        callees = file.calls.defined(file.calls.overloads(call))
        if not callees and call.generics and call.receiver:
            if unseen := self._by_unseen_factory(call, call.receiver):
                return unseen
            # A template's base can hide the receiver's type; the name may still be unique.
            if file.types.object_type(call.receiver).form in (Form.UNKNOWN, Form.GENERIC):
                trees = map(file.files.tree, self._names.get(call.identifier, ()))
                callees = [f for t in trees for f in t.functions if f.identifier == call.identifier]
                callees = callees if all(map(self._factories.of, callees)) else []
        for function in callees if call.identifier in self._names else ():
            if factory := self._factories.of(function):
                return self._through(call, function, factory)
        return None

    def _through(self, call: Call, function: Function, factory: Factory) -> Construction:
        file = self._file
        made = self._factories.made_by(call, function, factory)
        generic = factory.made.name if factory.made.form is Form.GENERIC else None
        written = dict(zip(file.names.generics_of(function), call.generics, strict=False)).get(
            generic or ""
        )
        pairs = zip(function.parameters, call.arguments, strict=False)
        given = (a for p, a in pairs if p.type and p.type.text == generic and not p.pointers)
        source = None if written else next(map(unwrapped, given), None)
        if source and made.record and made.record.generics and not made.arguments:
            made = UNKNOWN  # its own arguments are deduced too
        return Construction(
            call,
            made,
            str(written or ""),
            factory.arena,
            factory.trail,
            call.identifier,
            source,
            factory.harm,
            is_recorded=factory.is_recording,
            is_only_returned=not factory.keeps_pointer,
            container=factory.container,
        )

    def _unseen_factory_names(self) -> set[str]:
        """Methods that may belong to an arena which the facts, or nobody, describes."""
        file, facts = self._file, self._file.facts
        names = {
            word
            for word in file.tree.words
            if word in facts.arena_factories or _sounds_like_a_factory(word)
        }
        arenas = (last_part(name) for name in facts.arenas)
        is_possible = names and (
            file.setup.missing or any(file.files.naming(file.tree.path, a) for a in arenas)
        )
        return names if is_possible else set()

    def _by_unseen_factory(self, call: Call, receiver: Node) -> Construction | None:
        file = self._file
        if file.types.object_type(receiver).is_among(file.facts.destroying_arenas):
            return None
        arena = self._allocators.described(receiver) or self._allocators.by_name(
            object_of(receiver), None
        )
        if arena is None:
            return None
        is_known = call.identifier in file.facts.arena_factories
        harm = (
            Harm.shown()
            if is_known
            else Harm.unseen(f"only its name says that `{call.identifier}` constructs")
        )
        written = call.generics[0]
        return Construction(
            call, file.types.read(written), str(written), arena, (), call.identifier, harm=harm
        )

    def _by_class_operator(self, node: Node) -> Iterator[Construction]:
        """A plain `new T`, where the class's own `operator new` draws on an arena."""
        file, written = self._file, node.field("type")
        made = file.types.read(written)
        declared = [] if node.text.startswith("::") else file.calls.methods(made, "operator new")
        for operator in file.calls.defined(f for f in declared if len(f.parameters) == 1):
            if arena := self._allocators.draws_on_arena(operator):
                step = Step(operator.name, "takes its memory from an arena")
                yield Construction(node, made, str(written), arena, (step,))


@cache
def _sounds_like_a_factory(word: str) -> bool:
    return not words_in(word).isdisjoint(_FACTORY_WORDS)
