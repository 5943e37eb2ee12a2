"""What every way of keeping something can say of itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lintlife.core.evidence import Harm, Step, Trail
from lintlife.core.holders import Holder
from lintlife.python.retention.module import Module
from lintlife.python.retention.strong_paths import Held
from lintlife.python.syntax.nodes import Node, Scope
from lintlife.python.values.events import Event


class Release(NamedTuple):
    """It counts only if it is seen to let go of this very entry in ordinary use."""

    site: Node
    excuse: str = ""  # why it may; nothing if it is seen to

    @property
    def is_seen(self) -> bool:
        return not self.excuse

    @property
    def doubt(self) -> Harm:
        return Harm.unseen(self.excuse, Step(self.site, "may let go of it"))


@dataclass(frozen=True, eq=False)
class Store(Event, ABC):
    module: Module
    holder: Holder

    @abstractmethod
    def held(self) -> Iterator[Held]:
        """All that it keeps alive, nearest first."""

    def provably_held(self) -> Iterator[Held]:
        """It may leave out what can have no proof."""
        return self.held()

    @property
    @abstractmethod
    def trail(self) -> Trail:
        """From its site to the holder."""

    @property
    def lifetime(self) -> Harm:
        """Whether the holder itself lasts."""
        return Harm.shown()

    @property
    def may_lead_back(self) -> bool:
        """To the object of which its holder is a field."""
        return False

    def release(self, held: Held, cls: Scope | None) -> Release | None:
        """The best one. `cls` is the class of what is held, whose destructor cannot be one."""
        return None
