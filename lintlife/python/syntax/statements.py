"""How a scope's events are nested: the structure from which its flow graph is built."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from lintlife.python.syntax.nodes import Caught, Choice, Enter, Expression, Node

Body: TypeAlias = "list[Node | Branch | ShortCircuit | Loop | Try | With | Jump]"


class Condition(NamedTuple):
    expression: Expression
    steps: Body  # what evaluating it does


@dataclass(slots=True)
class Branch:
    condition: Condition
    taken: Body = field(default_factory=list)
    skipped: Body = field(default_factory=list)


@dataclass(slots=True)
class ShortCircuit:
    whole: Choice
    left: Condition
    right: Condition


@dataclass(slots=True)
class Loop:
    condition: Condition  # of `for`, the next element
    body: Body = field(default_factory=list)
    otherwise: Body = field(default_factory=list)


@dataclass(slots=True)
class Try:
    body: Body = field(default_factory=list)
    handlers: list[tuple[Caught, Body]] = field(default_factory=list)
    otherwise: Body = field(default_factory=list)
    final: Body = field(default_factory=list)


@dataclass(slots=True)
class With:
    entered: Enter
    body: Body = field(default_factory=list)


class Jump(Enum):
    BREAK = auto()
    CONTINUE = auto()
