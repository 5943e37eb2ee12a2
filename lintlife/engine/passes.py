"""How far a run looks into one file.

The gate shows only what is proved, and few functions can hold a proof. So the rules first make a
pass over those. A full pass goes on to the other candidates, for the rules whose lower findings
are wanted. A low run thus has the very findings of the gate, and leaves its result in the cache.
"""

from collections.abc import Collection
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from lintlife.core.finding import Confidence
from lintlife.core.language import Language
from lintlife.core.names import is_test_code
from lintlife.core.rule import Rule
from lintlife.engine.registry import all_rules
from lintlife.engine.session import Session, Target
from lintlife.project.files import relative_to
from lintlife.project.settings import level_of


class Depth(StrEnum):
    GATE = "gate"
    FULL = "full"


class Pass(NamedTuple):
    depth: Depth
    rules: tuple[str, ...]

    @property
    def at_depth(self) -> list[Rule]:
        return [at_depth(name, self.depth) for name in self.rules]


class Passes(NamedTuple):
    to_run: tuple[Pass, ...]
    to_report: tuple[Pass, ...]  # each rule in its deepest one
    unsought: frozenset[str]  # the rules that may have lower findings than these meet


def at_depth(name: str, depth: str) -> Rule:
    rule = all_rules()[name]
    return rule.at_gate if depth == Depth.GATE else rule


def passes_for(session: Session, target: Target, thorough: Collection[str]) -> Passes:
    """The `thorough` rules look for everything, whatever is shown."""
    settings = session.configuration.for_file(target.path)
    is_test = is_test_code(relative_to(target.path, session.root))
    levels = settings.named_rules, settings.min_confidence, frozenset(thorough)
    return _passes(settings.rules_for(target.path), target.language, is_test, *levels)


@cache
def _passes(
    names: frozenset[str],
    language: Language,
    is_test: bool,
    named: frozenset[str],
    least: Confidence | None,
    thorough: frozenset[str],
) -> Passes:
    gate, full, unsought = list[str](), list[str](), list[str]()
    for name, rule in all_rules().items():
        if name not in names or rule.language is not language:
            continue
        level = Confidence.LOW if name in thorough else level_of(name, named, least)
        is_all_low = is_test and rule.low_in_tests
        if not is_all_low and rule.gate != ():
            gate.append(name)
        if is_all_low or rule.gate is not None:
            is_wanted = level is Confidence.LOW if is_all_low else level is not Confidence.HIGH
            (full if is_wanted else unsought).append(name)

    def passes(first: list[str]) -> tuple[Pass, ...]:
        both = Pass(Depth.GATE, tuple(first)), Pass(Depth.FULL, tuple(full))
        return tuple(one for one in both if one.rules)

    return Passes(passes(gate), passes([n for n in gate if n not in full]), frozenset(unsought))
