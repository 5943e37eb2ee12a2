"""What each name in a project may lead to: a store, a callable, or a library's function."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from lintlife.core.facts import Facts
from lintlife.core.names import last_part
from lintlife.python.index.digest import (
    ARGUMENT,
    CALLABLE,
    RECEIVER,
    SHARED,
    Code,
    Digest,
    Marks,
    through,
)
from lintlife.python.index.spelling import CONSTRUCTORS, MUTATORS

CALL_DEPTH = 4
_NOTHING: Marks = frozenset()
Edges = Mapping[str, Collection[str]]  # from a name to those that lead to it


class Names:
    """A constructor goes by its class's name, and `module.name` is of the standard library."""

    def __init__(self, digests: Sequence[Digest], facts: Facts, native: Iterable[str]) -> None:
        self._facts = facts
        self._native = set(map(last_part, native))
        self._code = [code for d in digests if d.is_parsed for code in d.code if code.name]
        self._bindings = [binding for digest in digests for binding in digest.bindings]
        self._classes = [cls for digest in digests for cls in digest.classes]
        unparsed = (digest for digest in digests if not digest.is_parsed)
        self._opaque = [(d.code[0].words, {c.name for c in d.code[1:]}) for d in unparsed]
        self._unread = {name for _, names in self._opaque for name in names} - set(CONSTRUCTORS)
        self._answers: dict[tuple[str, tuple[str, ...]], frozenset[str]] = {}

    def standing_for(self, words: tuple[str, ...]) -> frozenset[str]:
        """The words, and each variable, field or imported name whose value has one of them."""
        if (key := ("variables", words)) not in self._answers:
            found = {b.name for word in words for b in self._bindings if _has(b.words, word)}
            found.update(word for word in words if "*" not in word)
            self._answers[key] = self._closure(found, 0)
        return self._answers[key]

    def handing_to(self, words: tuple[str, ...]) -> frozenset[str]:
        """The functions that may pass an argument on to code that uses one of the words."""
        if (key := ("passers", words)) not in self._answers:
            found = {_key(code) for code in self._using(words) if code.handovers or code.stores}
            found |= self._unread_using(words)
            self._answers[key] = self._closure(found, CALL_DEPTH - 1, self._passers)
        return self._answers[key]

    def passing_to(self, words: tuple[str, ...]) -> frozenset[str]:
        """The callees that are named so, and the functions that may pass an argument on to one."""
        if (key := ("callers", words)) not in self._answers:
            found = {name for name in self._passers for w in words if _has(f" {name} ", w)}
            self._answers[key] = self._closure(found, CALL_DEPTH - 1, self._passers)
        return self._answers[key]

    def returning_from(self, words: tuple[str, ...]) -> frozenset[str]:
        """The functions, and variables, that may give what code with one of the words returns."""
        if (key := ("returners", words)) not in self._answers:
            found = {_key(code) for code in self._using(words) if code.returns is not None}
            found |= self._unread_using(words)
            self._answers[key] = self._closure(found, CALL_DEPTH - 1, self._returners)
        return self._answers[key]

    def inheriting(self, method: str) -> frozenset[str]:
        """The classes that have the method, from a base or of their own."""
        if (key := ("heirs", (method,))) not in self._answers:
            found = {code.owner for code in self._code if code.name == method}
            if any(binding.name == method for binding in self._bindings):
                found |= {c.owner for c in self._code if c.name in self.run_by(method)}
            self._answers[key] = self._closure(found | self._unread_using((method,)), 0)
        return self._answers[key]

    def run_by(self, method: str) -> frozenset[str]:
        """The methods that one of this name may call on its instance."""
        if (key := ("callees", (method,))) not in self._answers:
            calls = _edges((code.name, name) for code in self._code for name in code.own_calls)
            for binding in self._bindings:
                calls[binding.name].update(binding.alias_of * binding.is_attribute)
            self._answers[key] = frozenset(_reach({method}, CALL_DEPTH, calls, {}))
        return self._answers[key]

    def is_shared(self, place: Marks) -> bool:
        return not self._shared_marks.isdisjoint(place)

    def is_callable(self, carried: Marks) -> bool:
        return not self._callable_marks.isdisjoint(carried)

    def is_given(self, carried: Marks) -> bool:
        """Whether it may hold an argument of its function."""
        return not self._argument_marks.isdisjoint(carried)

    def is_instance(self, carried: Marks) -> bool:
        return not self._receiver_marks.isdisjoint(carried)

    def keeps(self, callee: str, receiver: Marks, arguments: Marks) -> bool:
        """Whether a call may leave an argument in a shared place."""
        return callee in self._keepers or self.is_shared(self._filled(callee, receiver, arguments))

    def _filled(self, callee: str, receiver: Marks, arguments: Marks) -> Marks:
        """The places into which a call may store one of its other arguments."""
        on_receiver, on_argument = self._fillers
        filled = receiver if callee in on_receiver else _NOTHING
        return filled | arguments if callee in on_argument else filled

    @cached_property
    def objects(self) -> frozenset[str]:
        """The variables and fields that may be given the result of a call."""
        made = {b.name for b in self._bindings if any(mark[-1] == ")" for mark in b.carries)}
        return self._closure(made, 0)

    @cached_property
    def binders(self) -> frozenset[str]:
        """The functions that may keep a callable which they make of an argument."""
        found = {
            _key(code)
            for code in self._code
            if any(self.is_callable(what) and self.is_shared(where) for where, what in code.stores)
            or any(
                self.is_callable(what) and self.keeps(c, *where)
                for c, what, *where in code.handovers
            )
        }
        return self._closure(found | self._unread, CALL_DEPTH - 1, self._passers)

    @cached_property
    def writers(self) -> frozenset[str]:
        """The functions that may change a shared place, themselves or by a call that they make."""
        found = {_key(c) for c in self._code if any(self.is_shared(where) for where, _ in c.stores)}
        found |= {_standard(name) for name in self._facts.process_wide_calls}
        runners = _edges((name, _key(code)) for code in self._code for name in code.statements)
        return self._closure(found | self._unread | self._native, 2, runners)

    @cached_property
    def _keepers(self) -> frozenset[str]:
        found = {*self._native, *map(_standard, self._facts.keeping_calls)}
        storing = MUTATORS | self._fillers[0]
        bound = (b for b in self._bindings if not storing.isdisjoint(b.alias_of))
        found.update(binding.name for binding in bound if self.is_shared(binding.place))
        found |= self.standing_for(self._facts.registry_lookups) | self._unread
        for code in self._code:
            filled = [where for where, what in code.stores if self.is_given(what)]
            filled += [
                self._filled(c, *at) for c, what, *at in code.handovers if self.is_given(what)
            ]
            if any(map(self.is_shared, filled)):
                found.add(_key(code))
        return self._closure(found, CALL_DEPTH - 1, self._passers)

    @cached_property
    def _fillers(self) -> tuple[set[str], set[str]]:
        """The functions that may store an argument into their instance, and into another."""
        found: dict[str, set[str]] = {RECEIVER: set(), ARGUMENT: set()}
        methods = [code for code in self._code if code.name not in CONSTRUCTORS]
        fills = [
            (c.name, where) for c in methods for where, what in c.stores if self.is_given(what)
        ]
        calls = [(c.name, *call) for c in methods for call in c.handovers if self.is_given(call[1])]
        for _ in range(CALL_DEPTH - 1):
            for holder, names in found.items():
                names.update(name for name, where in fills if holder in where)
            fills = [(name, on) for name, callee, _, on, _ in calls if callee in found[RECEIVER]]
            fills += [(name, on) for name, callee, _, _, on in calls if callee in found[ARGUMENT]]
        return found[RECEIVER], found[ARGUMENT]

    @cached_property
    def _shared_marks(self) -> frozenset[str]:
        marks = {SHARED, *(f"{last_part(name)}()" for name in self._facts.process_wide_objects)}
        marks.update(f"{name}()" for name in self._unread)
        marks.update(f"^{b.name}" for b in self._bindings if SHARED in b.place)
        for _ in range(CALL_DEPTH):
            attributes = (b for b in self._bindings if b.is_attribute)
            marks.update([f".{b.name}" for b in attributes if not marks.isdisjoint(b.place)])
            givers = [code.name for code in self._code if not marks.isdisjoint(code.returned_place)]
            marks.update(mark for name in givers for mark in (f"{name}()", f".{name}"))
        return frozenset(marks)

    @cached_property
    def _wrappers(self) -> frozenset[str]:
        """The callees whose result may hold their arguments."""
        found = {*map(last_part, self._facts.holding_calls), *self._unread}
        found.update(name for name, _ in self._classes)
        for _ in range(CALL_DEPTH - 1):
            marks = {ARGUMENT, CALLABLE, *(through(name, ARGUMENT) for name in found)}
            found.update([c.name for c in self._code if not marks.isdisjoint(c.returns or ())])
        return self._closure(found, 0)

    @cached_property
    def _argument_marks(self) -> frozenset[str]:
        return self._wrapped(ARGUMENT) | self._wrapped(CALLABLE)

    @cached_property
    def _receiver_marks(self) -> frozenset[str]:
        return self._wrapped(RECEIVER)

    def _wrapped(self, mark: str) -> frozenset[str]:
        return frozenset((mark, *(through(name, mark) for name in self._wrappers)))

    @cached_property
    def _callable_marks(self) -> frozenset[str]:
        holders = self._closure(set(map(last_part, self._facts.holding_calls)), 0)
        marks = {CALLABLE, *(f"{name}()" for name in holders)}
        callable_classes = self.inheriting("__call__")
        marks.update(through(name, m) for name in callable_classes for m in (RECEIVER, ARGUMENT))
        made = {CALLABLE, *(f"{name}()" for name in (*holders, *self._unread))}
        for _ in range(CALL_DEPTH - 1):
            makers = {code.name for code in self._code if not made.isdisjoint(code.returns or ())}
            made.update(f"{name}()" for name in self._closure(makers, 0))
        marks |= made | self._wrapped(CALLABLE)
        fields = [b.name for b in self._bindings if not marks.isdisjoint(b.carries)]
        methods = [c.name for c in self._code if c.owner and "@property" not in c.words]
        marks.update(f"={name}" for name in fields)
        return frozenset(marks.union(f".{name}" for name in (*fields, *methods)))

    @cached_property
    def _passers(self) -> Edges:
        return _edges(
            (callee, _key(code))
            for code in self._code
            for callee, what, _, _ in code.handovers
            if self.is_given(what)
        )

    @cached_property
    def _returners(self) -> Edges:
        results = [(_key(code), code.returns) for code in self._code if code.returns]
        results += [(binding.name, binding.carries) for binding in self._bindings]
        return _edges((m.strip(".=()"), name) for name, marks in results for m in marks)

    @cached_property
    def _aliases(self) -> Edges:
        pairs = [(other, b.name) for b in self._bindings for other in b.alias_of]
        return _edges([*pairs, *((base, name) for name, bases in self._classes for base in bases)])

    def _closure(self, seeds: set[str], depth: int, edges: Edges | None = None) -> frozenset[str]:
        return frozenset(_reach(seeds, depth, edges or {}, self._aliases))

    def _using(self, words: tuple[str, ...]) -> list[Code]:
        names = self.standing_for(words)
        return [code for code in self._code if mentions(code, words, names)]

    def _unread_using(self, words: tuple[str, ...]) -> set[str]:
        having = (names for text, names in self._opaque if any(_has(text, w) for w in words))
        return {name for names in having for name in names}


def mentions(code: Code, words: tuple[str, ...], names: frozenset[str]) -> bool:
    patterns = (word for word in words if "*" in word)
    return not names.isdisjoint(code.words.split()) or any(_has(code.words, p) for p in patterns)


def _has(words: str, word: str) -> bool:
    """A `*` at either end stands for the rest of a word."""
    return f" {word} ".replace(" *", "").replace("* ", "") in words


def _key(code: Code) -> str:
    return code.owner if code.owner and code.name in CONSTRUCTORS else code.name


def _standard(dotted: str) -> str:
    return f"{dotted.partition('.')[0]}.{last_part(dotted)}"


def _edges(pairs: Iterable[tuple[str, str]]) -> defaultdict[str, set[str]]:
    edges = defaultdict(set)
    for source, target in pairs:
        edges[source].add(target)
    return edges


def _reach(seeds: set[str], depth: int, edges: Edges, free_edges: Edges) -> set[str]:
    found: set[str] = set()
    layer = set(seeds)
    for _ in range(depth + 1):
        pending, layer = list(layer - found), set()
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += free_edges.get(name, ())
                layer.update(edges.get(name, ()))
    return found
