"""What a C function does with references, as rules/facts/references.toml declares it."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import TypeVar

from lintlife.core.errors import did_you_mean

_FORM = re.compile(r"([\w.:*\s]+)(?:\(([^()]*)\))?\s*(?:->(.*))?", re.DOTALL)


class Role(StrEnum):
    """Of an argument."""

    BORROWS = "_"
    STEALS = "steals"
    STEALS_ON_SUCCESS = "steals-on-success"
    RETAINS = "retains"
    RELEASES = "releases"
    CLEARS = "clears"
    REPLACES = "replaces"
    ESCAPES = "escapes"
    FREES = "frees"
    OVERWRITES = "overwrites"
    OUT_NEW = "out-new"
    OUT_BORROWED = "out-borrowed"
    OUT_POINTER = "out-pointer"
    UPDATES = "updates"
    FILLS_BUFFER = "fills-buffer"
    RELEASES_BUFFER = "releases-buffer"
    BUILD_FORMAT = "build-format"
    PARSE_FORMAT = "parse-format"
    KEYWORDS = "keywords"


class Returns(StrEnum):
    UNKNOWN = "unknown"
    NEW = "new"
    BORROWED = "borrowed"
    ITEM = "item"
    POINTER = "pointer"
    TYPE = "type"
    SLOT = "slot"
    ARGUMENT = "argument"
    OWNER = "owner"
    MEMORY = "memory"
    NULL = "null"
    STATUS = "status"
    FOUND = "found"
    ANSWER = "answer"
    SUCCESS = "success"
    ERROR_STATE = "error-state"


class Trait(StrEnum):
    ALLOCATES = "allocates"
    INFALLIBLE = "infallible"
    MAY_END = "may-end"
    SHARED = "shared"
    LASTING = "lasting"
    CACHES_SMALL = "caches-small"
    CACHES_EMPTY = "caches-empty"
    CALLS = "calls"
    ATTRIBUTE = "attribute"
    NEEDS_TYPE = "needs-type"
    RAISES = "raises"
    CLEARS_ERROR = "clears-error"


@dataclass(frozen=True)
class Signature:
    roles: tuple[Role, ...] = ()  # further arguments are borrowed
    returns: Returns = Returns.UNKNOWN
    traits: frozenset[Trait] = frozenset()

    @property
    def spends(self) -> bool:
        """Whether it uses up a reference to an argument."""
        spending = (Role.RELEASES, Role.CLEARS, Role.REPLACES, Role.STEALS, Role.STEALS_ON_SUCCESS)
        return any(role in spending for role in self.roles)

    @property
    def is_counting(self) -> bool:
        return self.returns is Returns.NEW or any(role is not Role.BORROWS for role in self.roles)


_Word = TypeVar("_Word", bound=StrEnum)


@cache
def parse_signature(text: str) -> tuple[tuple[str, ...], Signature]:
    """The names that share it, and the signature. Raises ValueError."""
    if not (match := _FORM.fullmatch(text)) or not match[1].strip():
        raise ValueError("is not of the form `name(role, ...) -> result`")
    roles = tuple(_word(word, Role) for word in (match[2] or "").replace(",", " ").split())
    result, *traits = (match[3] or "").replace(",", " ").split() or ["unknown"]
    signature = Signature(roles, _word(result, Returns), frozenset(_word(t, Trait) for t in traits))
    return tuple(match[1].split()), signature


def _word(word: str, choices: type[_Word]) -> _Word:
    if word not in list(choices):
        raise ValueError(f"has the unknown word `{word}`{did_you_mean(word, choices)}")
    return choices(word)
