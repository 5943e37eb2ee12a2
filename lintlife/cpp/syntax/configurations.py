"""Finds #if configurations that between them reach the code which a file's own leaves out.

A configuration assumes that the build sets some macros the other way, so all of its #ifs agree:

    #ifdef WITH_PYTHON          reached by assuming ("WITH_PYTHON",)
    #if PY_MINOR_VERSION > 12   by assuming the newest Python as well
    #if BACKEND == 3            by no macro that is merely defined

For the last kind, or past the limit, a condition is overruled. No build is known to give that text,
so it can only show that the branch has a candidate, which is then listed as not checked.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from lintlife.core.evidence import Basis, Harm, Step
from lintlife.core.names import words_in
from lintlife.cpp.syntax.directives import WORD
from lintlife.cpp.syntax.nodes import Node, Stretch
from lintlife.cpp.syntax.preprocessor import (
    OLDEST_PYTHON,
    PYTHON_VERSION,
    Assumed,
    Inactive,
)
from lintlife.cpp.syntax.tree import Tree

DEFINE_MACROS = "define its macros with -D, `cpp.defines` or a compile database"
_MOST_TRIALS = 16
_MOST_TRIALS_FOR_ALL_CODE = 3  # each costs a screen for every rule, even with no candidate
_MOST_OVERRULINGS = 3
_DEBUGGING_WORDS = {"debug", "trace", "test", "testing", "verbose"}

Hidden = dict[int, Inactive]  # offsets in the original text, each with the branch that hides it


def cover(
    tree_for: Callable[[Assumed], Tree], is_use: Callable[[str], bool] | None = None
) -> tuple[dict[Assumed, Hidden], Hidden]:
    """What each configuration is the first to reach, and what none does.

    It looks for the words that `is_use` accepts, or else for all code.
    """
    missed = dict(hidden_code(tree_for(()), is_use))
    reached: dict[Assumed, Hidden] = {}
    tried: set[Assumed] = {()}
    most = _MOST_TRIALS if is_use else _MOST_TRIALS_FOR_ALL_CODE
    waiting = _proposals((), list(missed.values()))
    while waiting and missed and len(tried) <= most:
        assumed, purpose = waiting.pop(0)
        if assumed in tried or not any(purpose.holds(at) for at in missed):
            continue
        tried.add(assumed)
        tree, inner = tree_for(assumed), []
        for at, outer in list(missed.items()):
            if (branch := tree.branch_at(at)) is None:
                reached.setdefault(assumed, {})[at] = missed.pop(at)
            elif branch.start > outer.start and branch.stop <= outer.stop:
                if branch.is_settled:
                    del missed[at]
                else:
                    missed[at] = branch
                    inner.append(branch)
        waiting = _proposals(assumed, inner) + waiting
    return reached, missed


def overrulings(tree_for: Callable[[Assumed], Tree], missed: Iterable[int]) -> Iterator[Assumed]:
    """Each reverses the conditions in the way of all that is still hidden."""
    assumed: Assumed = ()
    hiding = _hiding(tree_for(assumed), missed)
    for _ in range(_MOST_OVERRULINGS):
        if not hiding:
            break
        obstacles = {name for branch in hiding.values() for name in branch.obstacles}
        assumed = tuple(sorted({*assumed} ^ obstacles))
        before, hiding = hiding, _hiding(tree_for(assumed), hiding)
        if len(hiding) < len(before):
            yield assumed


def _hiding(tree: Tree, offsets: Iterable[int]) -> Hidden:
    return {at: b for at in offsets if (b := tree.branch_at(at)) and not b.is_settled}


def hidden_code(tree: Tree, is_use: Callable[[str], bool] | None) -> Iterator[tuple[int, Inactive]]:
    scanned = tree.prepared.scanned
    for directive, following in pairwise([*scanned.directives, None]) if tree.inactive else ():
        if directive and (branch := tree.branch_at(directive.stop)) and not branch.is_settled:
            stop = following.start if following else branch.stop
            for word in WORD.finditer(scanned.masked, directive.stop, stop):
                if is_use is None or is_use(word[0]):
                    yield word.start(), branch
                if is_use is None:
                    break  # it stands for all the code up to the next directive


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


def harm_under(branch: Inactive, anchor: Node) -> Harm:
    """That some build takes the branch is a guess."""
    if any(_DEBUGGING_WORDS & words_in(macro) for macro in branch.macros):
        return Harm.unseen("it needs a debugging switch")
    site = Stretch(anchor, anchor.prepared.original.rfind("#", 0, branch.start), branch.start)
    return Harm.shown(Step(site, "in a build that takes this branch", Basis.GUESSED))


def unreached(branch: Inactive) -> str:
    return f"the code is under `{branch.condition}`, which is inactive"
