"""The screen's verdict on a file. For many files a worker gives it, so that its indexes die."""

import contextlib
import gc
from collections.abc import Callable, Sequence

from lintlife.core.frontend import Focus
from lintlife.core.language import Language
from lintlife.engine.languages import front_end
from lintlife.engine.registry import all_rules
from lintlife.engine.session import Session
from lintlife.project.answers import Derivation, Question, name_of
from lintlife.project.questions import Project, derived

_BATCH = 200

Subject = tuple[str, str, str]  # the arguments of `focus_of`
Verdict = tuple[Question, Focus, dict[Question, Derivation]]


@derived
def focus_of(project: Project, path: str, language: str, rule_names: str) -> Focus:
    """Any edit may change the screen's verdict on a file, and few do."""
    rules = [all_rules()[name] for name in rule_names.split()]
    return front_end(project, Language(language)).narrow(path, rules)


def screen_apart(
    session: Session, subjects: Sequence[Subject], progress: Callable[[int, int], None]
) -> list[Verdict]:
    """Workers that are forked later start small. A file on which it fails is left out."""
    from lintlife.engine import workers

    verdicts: list[Verdict] = []
    batches = [subjects[start : start + _BATCH] for start in range(0, len(subjects), _BATCH)]
    with workers.open_pool(session, 1) as (pool, _):
        for future in [pool.schedule(workers.call, [_verdicts, batch]) for batch in batches]:
            progress(len(verdicts), len(subjects))
            if future.exception():
                break
            verdicts += future.result()
    return verdicts


def _verdicts(session: Session, subjects: Sequence[Subject]) -> list[Verdict]:
    gc.disable()  # nearly all that the screen makes stays in use
    verdicts: list[Verdict] = []
    for subject in subjects:
        project, question = session.project_for(subject[0]), (name_of(focus_of), *subject)
        with contextlib.suppress(Exception):  # the parent will meet it too, and report it
            focus = focus_of(project, *subject)
            if project.essences is not None:  # the result will be cached
                project.grounds([question])
            if not project.changed_underfoot:
                verdicts.append((question, focus, project.take_new_derivations()))
    return verdicts
