"""What running a function stores and removes, in the helpers that it calls too."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Literal

from lintlife.core.evidence import Step, Trail
from lintlife.core.names import words_in
from lintlife.cpp.domains.deletions import deletion_of
from lintlife.cpp.domains.storage.contents import Contents, Search
from lintlife.cpp.domains.storage.origins import (
    Origin,
    Origins,
    Strength,
    adopted,
    at_most,
    keeps_alive,
    merged,
    unadopted,
)
from lintlife.cpp.domains.storage.places import Place
from lintlife.cpp.paths.call_graph import invocations
from lintlife.cpp.paths.values import is_local, target_of
from lintlife.cpp.syntax.constructs import Call, Function, Variable
from lintlife.cpp.syntax.expressions import arguments_of, assignments, head
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form
from lintlife.cpp.types.program import Program
from lintlife.cpp.types.reader import element_of
from lintlife.cpp.types.spelling import is_name

Kind = Literal["keeps", "sets", "removes", "empties"]

# The methods of a library's containers, and the C API, by the words in their names.
_BY_WORD: tuple[tuple[Kind, set[str]], ...] = (
    ("empties", {"clear", "release", "swap"}),
    ("removes", {"erase", "remove", "pop", "discard", "extract", "del"}),
    ("keeps", {"push", "emplace", "insert", "append", "add", "set", "setitem", "setdefault"}),
    ("sets", {"reset", "assign", "setref", "xsetref", "exchange", "store"}),
)
_ON_FIRST_ARGUMENT = ("Py", "setattr", "exchange", "erase_if", "swap", "atomic_")
_ASSIGNING = ("Py_CLEAR", "Py_SETREF", "Py_XSETREF", "exchange")
_PARSERS = ("PyArg_ParseTuple", "PyArg_ParseTupleAndKeywords", "PyArg_UnpackTuple")
_VERBS = {
    "keeps": "stores into",
    "sets": "assigns",
    "removes": "removes from",
    "empties": "empties",
}


@dataclass(eq=False)
class Store:
    kind: Kind
    place: Place
    site: Node
    frame: Stores
    values: tuple[Node, ...] = ()
    key_values: tuple[Node, ...] = ()

    @cached_property
    def origins(self) -> Origins:
        """What the place's members keep of the value."""
        frame, found = self.frame, self.frame.stored_by(self)
        for member in reversed(self.place.members) if found else ():
            found = frame.kept_by(member, found)
        name = self.place.members[0].identifier if self.place.members else None
        return merged(o if name is None else o._replace(member=name) for o in found)

    @property
    def keys(self) -> Origins:
        return self.frame.contents_of_all(self.key_values)

    @property
    def entry(self) -> Node:
        """What stands for it in the function where the search began."""
        return (*self.frame.route, self.site)[0]

    @property
    def trail(self) -> Trail:
        calls = (c for c in self.frame.route if isinstance(c, Call))
        steps = (Step(head(call), f"calls `{call.identifier}`") for call in calls)
        return (
            *steps,
            Step(self.site, f"{_VERBS[self.kind]} `{self.place.static or self.place.innermost}`"),
        )


class Stores(Contents):
    def __init__(self, program: Program, function: Function, search: Search) -> None:
        super().__init__(program, function, search)
        self._stores: list[Store] | None = None
        self._parsed: dict[Node, Origin] = {}  # the locals that receive Python's arguments
        self._unread: list[tuple[Call, Stores]] = []

    def stores(self) -> list[Store]:
        """While they are being collected, those so far."""
        if self._stores is None:
            self._stores = []
            events = (*(a.site for a in assignments(self.function)), *invocations(self.function))
            for node in sorted(events, key=_end_of):
                self._stores += [store for store in self._run(node) if self.can_run(node)]
        return self._stores

    def static_stores(self) -> list[tuple[Variable, Store]]:
        return [(static, store) for store in self.stores() if (static := store.place.static)]

    def unread_calls(self) -> Iterator[tuple[Call, Stores]]:
        """Free functions out of sight, which are given a value that hides a Python object."""
        self.stores()
        yield from self._unread
        for inner in filter(None, list(self._entered.values())):
            yield from inner.unread_calls() if inner._stores is not None else ()

    def stored_by(self, store: Store) -> Origins:
        site, types = store.site, self.program.types
        if not isinstance(site, Call):
            made = types.constructed(site)
            return self.constructed(site, made) if made else self.contents_of_all(store.values)
        if site.identifier in ("emplace_back", "emplace_front", "emplace") and site.receiver:
            holder = types.of(site.receiver)
            if "map" not in holder.short_name and (element := element_of(holder)).record:
                return self.constructed(site, element)
        if site.identifier == "reset" and site.receiver and len(site.arguments) > 1:
            return self.constructed(site, types.of(site.receiver))
        return self.contents_of_all(store.values)

    def kept_by(self, variable: Variable, found: Origins) -> Origins:
        """A raw pointer in a member owns its object only if a destructor deletes that."""
        if any(origin.is_raw for origin in found) and deletion_of(self.program, variable):
            return adopted(found)
        declared = self.type_of(variable)
        kept = unadopted(self.narrowed(found, declared))
        if declared.is_indirect and keeps_alive(kept) and not deletion_of(self.program, variable):
            return at_most(Strength.BORROWED, kept)
        return kept

    def _stored_in(self, root: Node) -> Origins:
        own = [store for store in self.stores() if store.place.root == root]
        parsed = [self._parsed[root]] if root in self._parsed else []
        return merged((*parsed, *(origin for store in own for origin in store.origins)))

    def _constructs(self, invocation: Node, constructor: Function) -> Origins:
        inner = self.enter(invocation, constructor)
        return inner._stored_in(invocation) if inner else ()

    # ---- Statements ----

    def _run(self, node: Node) -> Iterator[Store]:
        if node.kind == "assignment_expression":
            target, value = node.children[0], node.children[-1]
            subscripts = (target, *target.find("subscript_expression"))
            keys = [n.children[-1] for n in subscripts if n.kind == "subscript_expression"]
            if self._matters([value]) and (place := self.written(target)):
                yield Store("keeps" if keys else "sets", place, node, self, (value,), tuple(keys))
            return
        given = arguments_of(node)
        if isinstance(node, Call) and node.identifier in _PARSERS:
            outputs = (self.program.types.variable(a) for a in given if a.operator == "&")
            for position, output in enumerate(v for v in outputs if v and is_local(v)):
                self._parsed[output] = Origin(Strength.BORROWED, output, position)
        if isinstance(node, Call) and (passed := self.passed_in(node.callee)):
            yield from self._through(node, passed)
            return
        receiver = node.receiver if isinstance(node, Call) else None
        if not (self._matters([*given, receiver]) or self._lends_closure(node)):
            return
        if isinstance(node, Variable) and node.is_static and given:
            yield Store("sets", Place(node, self), node, self, tuple(given))
        elif node.kind == "field_initializer" and (whole := self.instance()):
            member = self.program.types.variable(node.children[0])
            yield Store("sets", whole.part(member) if member else whole, node, self, tuple(given))
        elif (storage := node.field("placement")) and (place := self.place(storage.children[0])):
            yield Store(
                "sets", place._replace(members=place.members[:-1]), node, self, tuple(given)
            )
        yield from self._through_callees(node)

    def _matters(self, values: list[Node | None] | list[Node]) -> bool:
        return self.search.depth > 0 or keeps_alive(self.contents_of_all(values))

    def _through_callees(self, invocation: Node) -> Iterator[Store]:
        program = self.program
        call = invocation if isinstance(invocation, Call) else None
        declared = [f for f in self._signatures(invocation) if not program.files.is_library(f)]
        wanted = [f for f in declared if self._is_worth_entering(invocation, f)]
        if self.search.depth and declared and not wanted:
            self._cut(invocation)
        callees = program.calls.defined(wanted)
        if call:
            virtual = (
                f for f in wanted if "virtual" in f.words[:2] and self._hides_in_arguments(call, f)
            )
            callees += [found for method in virtual for found in program.calls.overrides(method)]
        yield from self._through(invocation, callees)
        if call and not callees and (wanted or not declared):
            yield from self._of_library_call(call)

    def _through(self, invocation: Node, callees: list[Function]) -> Iterator[Store]:
        for inner in filter(None, (self.enter(invocation, callee) for callee in callees)):
            yield from (store for store in inner.stores() if self._outlives(store, inner))

    def _outlives(self, store: Store, inner: Stores) -> bool:
        """A new object's members count as its contents, and not as stores of the caller's."""
        place = store.place
        is_new = place.root == inner.route[-1] and not isinstance(place.root, Variable)
        return bool(place.static) or not (place.frame is inner or is_new)

    def _signatures(self, invocation: Node) -> list[Function]:
        program = self.program
        if isinstance(invocation, Call) and invocation.qualifier == "std":
            if not invocation.identifier.startswith("make_"):
                return []
        declared = program.calls.signatures(invocation)
        if declared or not isinstance(invocation, Call) or not program.is_here(invocation):
            return declared
        holder = invocation.receiver and program.types.object_type(invocation.receiver)
        if holder and holder.form is Form.UNKNOWN and self._hides_python(invocation):
            if not invocation.identifier.startswith("def") and not program.setup.missing:
                return list(filter(None, [program.compiler.function_named(invocation.name)]))
        return []

    def _hides_python(self, call: Call) -> bool:
        """Whether an argument owns a Python object, and is no handle."""
        types = self.program.types
        unlike = (a for a in call.arguments if not self._handles.is_handle(types.of(a)))
        return keeps_alive(self.contents_of_all(unlike))

    def _is_worth_entering(self, invocation: Node, callee: Function) -> bool:
        """A callee that takes handles by their own types is judged by itself, unless it is also
        given a place to put them."""
        if len(self.route) < self.search.depth or self._hides_in_arguments(invocation, callee):
            return True
        if self._lends_closure(invocation):
            return True
        receiver = invocation.receiver if isinstance(invocation, Call) else None
        if any(
            origin.member and origin.is_kept_alive for origin in self.contents_of_all([receiver])
        ):
            return True
        if not keeps_alive(self.contents_of_all(arguments_of(invocation))):
            return False
        pairs = zip(callee.parameters, arguments_of(invocation), strict=False)
        lent = [given for p, given in pairs if p.is_indirect and "const" not in p.specifiers]
        places = [
            self.place(n)
            for n in (*lent, receiver)
            if n and self._erasure.may_hold(self.program.types.object_type(n))
        ]
        if (
            receiver is None
            and callee.identifier != callee.owner
            and self.program.calls.has_instance(callee)
        ):
            places.append(self.instance())
        return any(place and not place.is_foreign for place in places)

    def _of_library_call(self, call: Call) -> Iterator[Store]:
        arguments, name, subject = call.arguments, call.identifier, call.receiver
        if name == "move" and not subject:
            yield from self._of_move(call)
            return
        if subject is None and arguments and name.startswith(_ON_FIRST_ARGUMENT):
            subject, *arguments = arguments
        elif subject is None and self._is_unread(call):
            self._unread.append((call, self))
        words = words_in(name) | {name.lower()}
        kind = next((kind for kind, known in _BY_WORD if words & known), None)
        if subject is None or kind is None or name.startswith("PyErr"):
            return
        if name == "emplace" and self.program.types.of(subject).name == "std::optional":
            kind = "sets"
        if name == "swap":
            for one, other in permutations((subject, *arguments[:1]), 2):
                if place := self.place(one):
                    yield Store(kind, place, call, self, (other,))
        elif place := self.written(subject) if name in _ASSIGNING else self.place(subject):
            values = arguments if kind in ("keeps", "sets") else []
            keys = arguments if kind == "removes" else arguments[:-1]
            yield Store(kind, place, call, self, tuple(values), tuple(keys))

    def _is_unread(self, call: Call) -> bool:
        """A function that has no object and gives no result can keep things only in a static."""
        program, outer = self.program, call.parent
        if not (outer and outer.kind == "expression_statement" and is_name(call.callee)):
            return False
        known = ("std::", "boost::", *program.facts.binding_namespaces)
        if program.names.full_name(call.callee).startswith(known):
            return False
        if declared := program.calls.overloads(call):
            free = (function for function in declared if not program.calls.has_instance(function))
            return any(self._hides_in_arguments(call, function) for function in free)
        return bool(call.qualifier and program.setup.missing) and self._hides_python(call)

    def _of_move(self, call: Call) -> Iterator[Store]:
        """Into a local, which then dies with what the place held."""
        target = target_of(call)
        if isinstance(target, Variable) and is_local(target) and not target.is_indirect:
            for place in filter(None, map(self.written, call.arguments)):
                yield Store("empties", place, call, self)


def _end_of(event: Node) -> int:
    return event.declaration.stop if isinstance(event, Variable) else event.stop
