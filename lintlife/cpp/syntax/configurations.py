"""Finds #if configurations that between them reach the code which a file's own leaves out.

A configuration assumes that the build sets some macros the other way, so all of its #ifs agree:

    #ifdef WITH_PYTHON          reached by assuming ("WITH_PYTHON",)
    #if PY_MINOR_VERSION > 12   by assuming the newest Python as well
    #if BACKEND == 3            by no macro that is merely defined

For the last kind the search overrules the condition itself. No build is known to give that text,
so it can only show that the branch has a candidate, which is then listed as not checked.
"""

from collections import Counter
from collections.abc import Callable, Iterator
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
    is_buildable,
)
from lintlife.cpp.syntax.tree import Tree

DEFINE_MACROS = "define its macros with -D, `cpp.defines` or a compile database"
_MOST_TRIALS = 16  # of builds, and as many with conditions overruled
_DEBUGGING_WORDS = {"debug", "trace", "test", "testing", "verbose"}

Hidden = dict[int, Inactive]  # offsets in the original text, each with the branch that hides it


def cover(
    tree_for: Callable[[Assumed], Tree], is_use: Callable[[str], bool] | None = None
) -> tuple[dict[Assumed, Hidden], Hidden]:
    """What each configuration is the first to reach, and what none does.

    It looks for the words that `is_use` accepts, or else for all code.
    """
    missed = dict(_hidden(tree_for(()), is_use))
    reached: dict[Assumed, Hidden] = {}
    tried: set[Assumed] = {()}
    trials = Counter[bool]()
    waiting = _proposals((), list(missed.values()))
    while waiting and missed:
        assumed, purpose = waiting.pop(0)
        is_useful = assumed not in tried and any(purpose.holds(at) for at in missed)
        if not is_useful or trials[is_buildable(assumed)] >= _MOST_TRIALS:
            continue
        tried.add(assumed)
        trials[is_buildable(assumed)] += 1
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
        waiting.sort(key=lambda proposal: not is_buildable(proposal[0]))
    return reached, missed


def _hidden(tree: Tree, is_use: Callable[[str], bool] | None) -> Iterator[tuple[int, Inactive]]:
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
    """To reverse all these branches' macros, then each branch's, each macro, and each condition."""
    branches = list(dict.fromkeys(branches))
    groups = [
        (tuple(name for b in branches for name in b.macros), branch) for branch in branches[:1]
    ]
    groups += [(branch.macros, branch) for branch in branches]
    groups += [
        ((*PYTHON_VERSION[:1], OLDEST_PYTHON), b) for b in branches if PYTHON_VERSION[0] in b.macros
    ]
    groups += [((name,), branch) for branch in branches for name in branch.macros]
    groups += [(branch.obstacles, branch) for branch in branches]
    return [(tuple(sorted({*assumed} ^ {*names})), branch) for names, branch in groups]


def harm_under(branch: Inactive, anchor: Node) -> Harm:
    """That some build takes the branch is a guess."""
    if any(_DEBUGGING_WORDS & words_in(macro) for macro in branch.macros):
        return Harm.unseen("it needs a debugging switch")
    site = Stretch(anchor, anchor.prepared.original.rfind("#", 0, branch.start), branch.start)
    return Harm.shown(Step(site, "in a build that takes this branch", Basis.GUESSED))


def unreached(branch: Inactive) -> str:
    return f"the code is under `{branch.condition}`, which is inactive"
