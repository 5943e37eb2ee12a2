"""What a value has to do with Python, and how much of that survives a conversion."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.types.model import Form, Type


class Strength(IntEnum):
    DERIVED = auto()  # a number or a text that was computed from an object
    BORROWED = auto()
    WRAPPED = auto()  # a callable, in the wrapper that its binding library makes
    OWNED = auto()


class Origin(NamedTuple):
    strength: Strength
    site: Node
    position: int | None = None  # among the arguments that Python passed
    trail: Trail = ()
    owner: Type | None = None  # whose destruction drops it, unless a deleter does
    member: str = ""  # the part of the value in which it lies, if that is known
    is_raw: bool = False  # behind a pointer that has yet to find its owner
    unsure: Node | None = None  # constructs something whose type or constructor is out of sight

    @property
    def is_kept_alive(self) -> bool:
        return self.strength >= Strength.WRAPPED

    def after(self, step: Step) -> Origin:
        return self._replace(trail=(*self.trail, step))


Origins = tuple[Origin, ...]


def merged(found: Iterable[Origin]) -> Origins:
    """Without repeats, the strongest first."""
    distinct: dict[object, Origin] = {}
    for origin in found:
        distinct.setdefault(
            (origin.strength, origin.site, origin.position, origin.member, origin.is_raw), origin
        )
    return tuple(sorted(distinct.values(), key=lambda origin: -origin.strength))


def at_most(strength: Strength, found: Iterable[Origin]) -> Origins:
    """Only an argument of Python's is still worth knowing once nothing keeps it."""
    weakened = (o._replace(strength=min(o.strength, strength)) for o in found)
    return merged(o for o in weakened if o.is_kept_alive or o.position is not None)


def adopted(found: Iterable[Origin]) -> Origins:
    return merged(origin._replace(is_raw=False) for origin in found)


def unadopted(found: Iterable[Origin]) -> Origins:
    """In a place that copies a raw pointer, and never deletes it."""
    return merged(w for o in found for w in (at_most(Strength.BORROWED, [o]) if o.is_raw else [o]))


def raw(found: Iterable[Origin]) -> Origins:
    return merged(origin._replace(is_raw=True) for origin in found)


def positions(found: Iterable[Origin], least: Strength = Strength.DERIVED) -> frozenset[int]:
    return frozenset(o.position for o in found if o.position is not None and o.strength >= least)


def keeps_alive(found: Iterable[Origin]) -> bool:
    return any(origin.is_kept_alive for origin in found)


def can_carry_python(found: Type) -> bool:
    while found.is_indirect:
        found = found.arguments[0]
    is_text = found.short_name.lower() in ("string", "string_view", "basic_string")
    return found.name == "void" or not (found.form is Form.PLAIN or is_text)
