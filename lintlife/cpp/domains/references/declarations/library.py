"""Looks calls and types up in the facts."""

from functools import cache

from lintlife.core.facts import Facts
from lintlife.core.names import last_part, listed
from lintlife.core.signatures import Signature, parse_signature
from lintlife.cpp.domains.references.declarations.wrappers import (
    LIBRARY_HANDLE,
    LIBRARY_OWNER,
    Wrapper,
)


class Library:
    """A qualified name applies by its last part, in a file that uses its `namespaces`."""

    def __init__(self, facts: Facts, namespaces: frozenset[str]) -> None:
        def is_visible(name: str) -> bool:
            return "::" not in name or name.partition("::")[0] in namespaces

        self._named: dict[str, Signature] = {}
        self._patterns: list[tuple[tuple[str, ...], Signature]] = []
        for names, signature in map(parse_signature, facts.signatures):
            visible = [name.rpartition("::")[2] for name in names if is_visible(name)]
            self._named |= {name: signature for name in visible if "*" not in name}
            self._patterns.insert(0, (tuple(name for name in visible if "*" in name), signature))
        self._wrappers = {last_part(n): LIBRARY_OWNER for n in facts.handle_types if is_visible(n)}
        self._wrappers |= {
            last_part(name): LIBRARY_HANDLE
            for name in facts.borrowed_handle_types
            if is_visible(name)
        }
        self.has_handles = bool(namespaces)
        self.signature = cache(self._signature)

    def is_named(self, name: str) -> bool:
        """Whether it has an entry of its own, rather than by a pattern."""
        return name in self._named

    def _signature(self, name: str) -> Signature | None:
        matching = (signature for globs, signature in self._patterns if listed(name, globs))
        return self._named.get(name) or next(matching, None)

    def wrapper(self, name: str) -> Wrapper | None:
        return self._wrappers.get(name)


@cache
def library_for(facts: Facts, namespaces: frozenset[str]) -> Library:
    return Library(facts, namespaces)
