"""What running a stretch of code leads to, through calls and macros."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lintlife.core.evidence import Step, Trail
from lintlife.cpp.legacy.expressions import calls
from lintlife.cpp.legacy.source import Span
from lintlife.cpp.types.scope import Scope

CALL_DEPTH = 3
_MACRO_LIKE = re.compile(r"\b[A-Z]\w{2,}+")
_MOST_BODIES = 60


class Reached(NamedTuple):
    span: Span
    calls: tuple[Span, ...] = ()

    @property
    def site(self) -> Span:
        """What stands for it in the code where the search began."""
        return (*self.calls, self.span)[0]

    def trail(self, label: str) -> Trail:
        steps = (Step(call, f"calls `{call.words[0]}`") for call in self.calls)
        return (*steps, Step(self.span, label))


def bodies(scope: Scope, start: Span, depth: int = CALL_DEPTH) -> Iterator[Reached]:
    """The code itself, then the bodies that it calls and the macros that it uses, nearest first."""
    found, seen = [Reached(start)], {start}
    for current in found:
        yield current
        span, route = current
        if len(route) >= depth or len(found) > _MOST_BODIES:
            continue
        for call in calls(span):
            for function in scope.callees(call):
                if function.body not in seen:
                    seen.add(function.body)
                    found.append(Reached(function.body, (*route, call.head)))
        if span.source.anchor is None:
            for word in {w.code: w for w in reversed(list(span.find_all(_MACRO_LIKE)))}.values():
                if not word.code.startswith("Py_") and (expansion := scope.expansion(word)):
                    found.append(Reached(expansion.whole, route))


def find(
    scope: Scope, start: Span, pattern: str | re.Pattern[str], depth: int = CALL_DEPTH
) -> Reached | None:
    for span, route in bodies(scope, start, depth):
        if match := span.search(pattern):
            return Reached(match, route)
    return None


def any_of(names: tuple[str, ...]) -> str:
    return rf"\b(?:{'|'.join(map(re.escape, names))})\b"
