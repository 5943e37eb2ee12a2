"""What a rule is, and what it hands to the engine."""

import inspect
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from lintlife.core.evidence import Basis, Harm, Site, Step, weigh
from lintlife.core.finding import Confidence, Effect, Proof
from lintlife.core.language import Language


@dataclass(frozen=True)
class Hazard:
    """A finding as a rule states it. Its confidence follows from its links, harm and proof."""

    message: str
    at: Site
    label: str
    help: str
    trail: Sequence[Step] = ()
    harm: Harm = field(default_factory=Harm.shown)
    basis: Basis = Basis.SEEN  # of the link that `at` and `label` make
    # A file's hazards of one rule with the same cause are one finding, at the first of them.
    cause: Hashable = None
    # The faulty line, where that lies in a helper which hazards in other files may share.
    origin: Site | None = None
    proof: Proof | None = None
    is_minor: bool = False  # nothing is seen to be at stake, so it is listed last

    def weighed(self) -> tuple[Confidence, str]:
        mechanism = [Step(self.at, self.label, self.basis), *self.trail]
        return weigh(mechanism, self.harm, self.proof)


class Unjudged(NamedTuple):
    """A candidate site on which a rule cannot give a verdict."""

    at: Site
    cause: str
    remedy: str


Verdicts = Iterator[Hazard | Unjudged]


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    language: Language | None  # None for a rule that the engine applies itself
    effect: Effect | None  # None for a rule about lintlife's own comments
    documentation: str
    run: Callable[[Any], Verdicts]
    triggers: tuple[Any, ...]
    supersedes: tuple[str, ...]
    low_in_tests: bool
    ends_trail: bool = False
    gate: tuple[Any, ...] | None = None
    seeks_only_proofs: bool = False
    is_watched: bool = False  # `trace` reports it, from a run

    @cached_property
    def at_gate(self) -> "Rule":
        if self.gate is None:
            return self
        return replace(self, triggers=self.gate, seeks_only_proofs=True)

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]


def rule(
    *,
    effect: Effect,
    triggers: tuple[Any, ...],
    gate: tuple[Any, ...] | None = None,
    supersedes: tuple[str, ...] = (),
    low_in_tests: bool = False,
    ends_trail: bool = False,
) -> Callable[[Callable[[Any], Verdicts]], Rule]:
    """Make a rule of a function. Its name is the function's, its page the module's docstring.

    `triggers` tell its language's screen which code the rule needs to see. `gate` has narrower
    ones, for the code in which it could find a proof; none if it never does. With `ends_trail`,
    its trails are paths that run before the finding's own location.
    """

    def define(run: Callable[[Any], Verdicts]) -> Rule:
        return Rule(
            name=run.__name__.replace("_", "-"),
            language=Language(run.__module__.split(".")[2]),
            effect=effect,
            documentation=inspect.cleandoc(sys.modules[run.__module__].__doc__ or ""),
            run=run,
            triggers=triggers,
            supersedes=supersedes,
            low_in_tests=low_in_tests,
            ends_trail=ends_trail,
            gate=gate,
        )

    return define


def watched_rule(module: str, effect: Effect) -> Rule:
    """One of `trace`, which is named after its module and has nothing there but its page."""
    name = module.rpartition(".")[2].replace("_", "-")
    page = inspect.cleandoc(sys.modules[module].__doc__ or "")
    return Rule(name, None, effect, page, lambda _: iter(()), (), (), False, is_watched=True)
