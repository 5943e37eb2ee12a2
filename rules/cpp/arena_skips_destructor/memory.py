"""Which types own memory that only their destructor gives back."""

from lintlife.core.evidence import Basis, Step, Trail
from lintlife.core.names import listed, words_in
from lintlife.cpp.domains.deletions import destructor_calls
from lintlife.cpp.domains.ownership import Owned, Ownership, Owns
from lintlife.cpp.paths import call_graph
from lintlife.cpp.syntax.constructs import Record
from lintlife.cpp.syntax.expressions import calls_in
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Part, Type

_FREEING_WORDS = {
    *("free", "close", "fclose", "release", "destroy", "delete", "deleter", "dealloc"),
    *("deallocate", "munmap", "unref", "dec", "decref", "xdecref", "dispose", "reset", "clear"),
    "join",
}


def _destruction_in(code: Node) -> Node | None:
    return next(destructor_calls(code), None)


class Memory(Ownership):
    def _as_a_whole(self, current: Type, parts: tuple[Part, ...]) -> list[Owned] | None:
        facts = self._facts
        if current.is_among(facts.non_owners, facts.borrowed_handle_types):
            return []
        if current.is_among(facts.memory_owners):
            allocators = [a for a in current.arguments if self._is_allocator(a)]
            if any(allocator.name != "std::allocator" for allocator in allocators):
                # Its memory may come from the same arena, but that of its elements need not.
                elements = (a for a in current.arguments if a not in allocators)
                inner = [owned for a in elements for owned in self._walk(a, parts, set())]
                return [*inner, Owned(Owns.NOTHING, current, parts)]
        owners = (
            facts.memory_owners,
            facts.smart_pointers,
            facts.handle_types,
            facts.callable_types,
        )
        return [Owned(Owns.MEMORY, current, parts)] if current.is_among(*owners) else None

    def _is_allocator(self, argument: Type) -> bool:
        if argument.record:
            return bool(self._program.calls.methods(argument, "deallocate"))
        return "alloc" in argument.short_name.lower()

    def _by_destructor(self, record: Record) -> tuple[Owns, Trail] | None:
        calls = self._program.calls
        if (declared := calls.destructor(record)) is None:
            return None
        if declared.child("default_method_clause"):
            is_virtual = any(token.type == "virtual" for token in declared.raw.children)
            return (Owns.NOTHING, ()) if is_virtual else None
        for destructor in calls.defined([declared]):
            if found := call_graph.find(self._program, destructor, self._release_in):
                return Owns.MEMORY, self._evidence(found, "what the destructor would release")
            if found := call_graph.find(self._program, destructor, self._named_release_in):
                *route, last = found.trail("is named like a release")
                return Owns.PERHAPS, (*route, last._replace(basis=Basis.GUESSED))
            # What it destroys by hand is walked like a member.
            return (
                None
                if call_graph.find(self._program, destructor, _destruction_in)
                else (Owns.NOTHING, ())
            )
        return Owns.PERHAPS, (
            Step(declared.name, "a destructor whose body is out of sight", Basis.GUESSED),
        )

    def _release_in(self, code: Node) -> Node | None:
        names = (*self._facts.freeing_calls, *self._facts.reference_releasers)
        freeing = (c for c in calls_in(code) if not c.receiver and listed(c.identifier, names))
        return next(iter((*code.find("delete_expression"), *freeing)), None)

    def _named_release_in(self, code: Node) -> Node | None:
        named = (call for call in calls_in(code) if words_in(call.identifier) & _FREEING_WORDS)
        return next((call for call in named if not self._program.calls.definitions(call)), None)
