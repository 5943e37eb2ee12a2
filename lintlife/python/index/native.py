"""What the Python model may ask about the project's C and C++. The bridge answers."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from lintlife.core.evidence import Trail


class ExportName(NamedTuple):
    """A registry's key if there are no modules; else an attribute of an extension module."""

    name: str
    modules: tuple[str, ...] = ()


class NativeEffect(NamedTuple):
    """What a native call does to one variable in static storage."""

    kind: Literal["keeps", "sets", "removes", "empties"]
    static: str
    arguments: tuple[tuple[int, str], ...]  # those that it keeps, by position and keyword
    keys: tuple[tuple[int, str], ...]
    trail: Trail
    may_be_reached_by: Callable[[ExportName], bool]  # of the variable; far cheaper than `effects`


class NativeCode(Protocol):
    def may_export(self, name: ExportName) -> bool:
        """Without a parser."""

    def effects(self, name: ExportName) -> Sequence[NativeEffect] | None:
        """None if no readable function of the project has that name."""
