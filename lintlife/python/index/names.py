"""Which code uses a word, and which other names stand for it. This goes by bare names alone."""

from __future__ import annotations

import fnmatch
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property

from lintlife.python.index.definitions import Definitions, Function
from lintlife.python.index.digest import ELEMENT, INSIDE, RESULT, Binding, Digest, last_name

CALL_DEPTH = 4
Words = tuple[str, ...]  # each may start or end with `*`
Edges = Mapping[str, Collection[str]]


class Names:
    def __init__(self, definitions: Definitions, digests: Collection[Digest]) -> None:
        self._definitions = definitions
        self._bindings = [binding for digest in digests for binding in digest.bindings]
        unparsed = (digest.code for digest in digests if not digest.is_parsed)
        self._unparsed = [(code[0].words, {c.name for c in code[1:]}) for code in unparsed]
        self.standing_for = cache(self._standing_for)
        self.inheriting = cache(self._inheriting)
        self.run_by = cache(self._run_by)

    def unread(self, *words: str) -> set[str]:
        """What files without a digest define; given words, only the files that have one."""
        return {
            name
            for text, names in self._unparsed
            if not words or any(fnmatch.filter(text.split(), word) for word in words)
            for name in names
            if not name.startswith("__")
        }

    def spelling(self, names: Iterable[str]) -> set[Function]:
        """The code that has one of these very words."""
        return {function for name in names for function in self._users.get(name, ())}

    def spelled_by(self, names: Iterable[str]) -> dict[Function, set[str]]:
        """The same code, with those of the words that it has."""
        found = defaultdict(set)
        for name in names:
            for function in self._users.get(name, ()):
                found[function].add(name)
        return found

    def matching(self, words: Words) -> set[str]:
        """The words, with those of the project in place of each pattern."""
        found = {word for word in words if "*" not in word}
        for pattern in set(words) - found:
            found.update(fnmatch.filter(self._users, pattern))
        return found

    def _standing_for(self, words: Words) -> set[str]:
        """The words, and each variable, field, class or imported name that is made from one."""
        plain = self.matching(words)
        made = (binding for word in plain for binding, _ in self.bindings_with(word))
        return self.with_aliases(plain.union(b.owner if b.name == "*" else b.name for b in made))

    def with_aliases(self, names: Collection[str]) -> set[str]:
        found, waiting = set(names), list(names)
        while waiting:
            new = set(self._aliases.get(waiting.pop(), ())) - found
            found |= new
            waiting += new
        return found

    def _inheriting(self, method: str) -> set[str]:
        """The classes that have the method, from a base or of their own."""
        owners = {f.code.owner for f in self._definitions.by_name.get(method, ())}
        owners.update(binding.owner for binding in self._bindings if binding.name == method)
        return self.with_aliases((owners | self.unread(method)) - {""})

    def _run_by(self, method: str) -> set[str]:
        """The methods that one of this name may call on its instance."""
        found = {method}
        for binding in self._bindings:
            if binding.name == method:
                found.update(map(last_name, binding.value.split()))
        layer = set(found)
        for _ in range(CALL_DEPTH):
            methods = (f for name in layer for f in self._definitions.by_name.get(name, ()))
            layer = {
                name for function in methods for name in function.calls_on_instance().values()
            } - found
            found |= layer
        return found

    @cached_property
    def objects(self) -> set[str]:
        """The variables and fields that may be given the result of a call."""
        return self.with_aliases({b.name for b in self._bindings if RESULT in b.value})

    @cached_property
    def _users(self) -> dict[str, list[Function]]:
        users = defaultdict(list)
        for function in self._definitions.functions:
            for word in function.code.words.split():
                users[word].append(function)
        return users

    def bindings_with(self, word: str) -> list[tuple[Binding, Function]]:
        """Those whose value has the word, each with the code that makes it."""
        return self._bindings_by_word.get(word, [])

    @cached_property
    def _bindings_by_word(self) -> dict[str, list[tuple[Binding, Function]]]:
        bindings = defaultdict(list)
        for function in self._definitions.functions:
            for pair in ((binding, function) for binding in function.bindings):
                for word in pair[0].words.split():
                    bindings[word].append(pair)
        return bindings

    @cached_property
    def _aliases(self) -> Edges:
        """From a name to the other names for it, and from a class to its subclasses."""
        aliases = defaultdict(list)
        for owner, name, _, value, _, is_field in self._bindings:
            for term in value.split():
                # A field's plain name is mostly a parameter.
                if name == "*" and owner:
                    aliases[last_name(term)].append(owner)
                elif term[-1] not in (ELEMENT[-1], INSIDE) and ("." in term or not is_field):
                    aliases[last_name(term)].append(name)
        return aliases
