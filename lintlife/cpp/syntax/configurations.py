"""Finds #if configurations that between them reach all of a file's uses of the C API."""

from collections.abc import Callable
from dataclasses import dataclass, field

from lintlife.cpp.syntax.directives import WORD, blanked
from lintlife.cpp.syntax.preprocessor import OLDEST_PYTHON, PYTHON_VERSION, Assumed, Inactive
from lintlife.cpp.syntax.tree import Tree

_MOST_TRIALS = 16


@dataclass
class Coverage:
    """Offsets are those of the uses, in the original text."""

    reached: dict[Assumed, set[int]] = field(default_factory=dict)  # first, by each assumption
    missed: dict[int, Inactive] = field(default_factory=dict)


def cover(tree_for: Callable[[Assumed], Tree], is_use: Callable[[str], bool]) -> Coverage:
    plain = tree_for(())
    scanned = plain.prepared.scanned
    coverage = Coverage()
    if branches := [branch for branch in plain.inactive if not branch.is_settled]:
        code = blanked(scanned.masked, [(d.start, d.stop) for d in scanned.directives])
        for branch in branches:
            words = WORD.finditer(code, branch.start, branch.stop)
            coverage.missed |= {word.start(): branch for word in words if is_use(word[0])}
    tried: set[Assumed] = {()}
    waiting = _proposals((), list(coverage.missed.values()))
    while waiting and coverage.missed and len(tried) <= _MOST_TRIALS:
        assumed, purpose = waiting.pop(0)
        if assumed in tried or not any(
            purpose.start <= at < purpose.stop for at in coverage.missed
        ):
            continue
        tried.add(assumed)
        inactive = tree_for(assumed).inactive
        hiding = {
            at: next((b for b in inactive if b.start <= at < b.stop), None)
            for at in coverage.missed
        }
        if reached := {at for at, branch in hiding.items() if branch is None}:
            coverage.reached[assumed] = reached
        inner = {
            at: b
            for at, b in hiding.items()
            if b and b.start > coverage.missed[at].start and b.stop <= coverage.missed[at].stop
        }
        coverage.missed |= inner
        for at in reached | {at for at, branch in inner.items() if branch.is_settled}:
            del coverage.missed[at]
        waiting = _proposals(assumed, [b for b in inner.values() if not b.is_settled]) + waiting
    return coverage


def _proposals(assumed: Assumed, branches: list[Inactive]) -> list[tuple[Assumed, Inactive]]:
    """To reverse all the macros of these branches, then each branch's, then each one."""
    branches = list(dict.fromkeys(branches))
    groups = [
        (tuple(name for b in branches for name in b.macros), branch) for branch in branches[:1]
    ]
    groups += [(branch.macros, branch) for branch in branches]
    groups += [
        ((*PYTHON_VERSION[:1], OLDEST_PYTHON), b) for b in branches if PYTHON_VERSION[0] in b.macros
    ]
    groups += [((name,), branch) for branch in branches for name in branch.macros]
    return [(tuple(sorted({*assumed} ^ {*names})), branch) for names, branch in groups]
