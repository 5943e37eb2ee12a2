"""Every limit at which the model stops looking. None of them means "no".

Where one is reached, the answer has an `Unknown` in it, and the function that was being judged is
listed as not checked. They are there to bound the time, and ordinary code stays well below them.
"""

from collections import Counter
from dataclasses import dataclass

from lintlife.python.syntax.nodes import Scope
from lintlife.python.values.kinds import Unknown, Values


@dataclass(eq=False)
class Limit:
    size: int
    reason: str


CALL_DEPTH = Limit(40, "its calls go more than {} deep")
CALLS = Limit(5000, "it leads to more than {} calls")
STEPS = Limit(50_000, "it needs more than {} steps")
VALUES = Limit(400, "an expression may have more than {} values")
ALIASES = Limit(1000, "a value may come from more than {} places")
HELD = Limit(5000, "a value holds more than {} others")
INGREDIENTS = Limit(2000, "a value is computed from more than {} others")
LIMITS = (CALL_DEPTH, CALLS, STEPS, VALUES, ALIASES, HELD, INGREDIENTS)


class CutOffs:
    def __init__(self) -> None:
        self.judged: Scope | None = None
        self.met: dict[Scope, Unknown] = {}  # the first in each scope that was judged
        self._spent = Counter[Scope | None]()

    def spend(self) -> Unknown | None:
        """On one more value, link or event."""
        spent = self._spent[self.judged] = self._spent[self.judged] + 1
        return self.beyond(STEPS, spent) if spent > STEPS.size else None

    def reused(self, answer: Values) -> Values:
        """One that was cut off for another scope is so for this one too."""
        for value in answer if self.met and self.judged else ():
            if isinstance(value, Unknown) and self.judged:
                self.met.setdefault(self.judged, value)
        return answer

    def beyond(self, limit: Limit, count: int) -> Unknown | None:
        """What stands for the rest, if the count has passed the limit."""
        if count <= limit.size:
            return None
        unknown = Unknown(limit.reason.format(limit.size))
        if self.judged:
            self.met.setdefault(self.judged, unknown)
        return unknown
