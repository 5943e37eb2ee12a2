"""A limit never means "no": whatever it hides is listed as not checked."""

import ast
import re

import pytest
from casefiles import CASES

from lintlife import Confidence
from lintlife.engine.run import Options, Run
from lintlife.engine.workers import IN_PROCESS
from lintlife.project.settings import Flags
from lintlife.python.values.limits import LIMITS

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
PYTHON_CASES = [c for c in CASES if c.is_hazardous and all(n.endswith(".py") for n in c.files)]


def check(folder):
    options = Options(jobs=IN_PROCESS, cache=False)
    result = Run([str(folder)], Flags(min_confidence=Confidence.LOW), options).execute()
    assert result.internal_errors == ()
    return result


def lines_of(folder, gap):
    """Of the function, class or module that was not checked, with its decorators."""
    text = (folder / gap.path).read_text()
    for node in ast.walk(ast.parse(text)) if "`the module`" not in gap.cause else ():
        if isinstance(node, SCOPES):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            if gap.line in (first, node.lineno):
                return range(first, node.end_lineno + 1)
    return range(1, text.count("\n") + 2)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for case in PYTHON_CASES:
        for name, text in case.files.items():
            path = folder / re.sub(r"\W+", "_", str(case)) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text)
    return folder, check(folder)


@pytest.mark.parametrize("limit", LIMITS, ids=lambda limit: limit.reason)
def test_a_finding_that_a_limit_hides_leaves_a_not_checked(cases, monkeypatch, limit):
    folder, before = cases
    monkeypatch.setattr(limit, "size", 0)
    after = check(folder)
    gaps = [gap for gap in after.not_checked if limit.reason.format(0) in gap.cause]
    assert gaps, "the limit is never reached"
    shown = {(f.location.path, f.message) for f in after.findings}

    listed = {(gap.path, line) for gap in gaps for line in lines_of(folder, gap)}

    def is_accounted_for(finding):
        """It is still reported, or a function on its trail is listed."""
        places = (finding.location, *(step.location for step in finding.trail))
        is_listed = any((at.path, at.line) in listed for at in places)
        return is_listed or (finding.location.path, finding.message) in shown

    lost = [f for f in before.findings if not is_accounted_for(f)]
    assert [(f.location.path, f.location.line, f.rule) for f in lost] == []


STEPS = "".join(f"def step{n}(x): step{n + 1}(x)\n" for n in range(45))
DEEP = f"ALL = []\n{STEPS}def step45(x): ALL.append(x)\n"
DEEP += "class A:\n    def f(self):\n        step0(self.f)\n"


def test_a_function_beyond_a_limit_can_be_accepted(workspace):
    def listed(text):
        gaps = workspace.write({"a.py": text}).check().not_checked
        return {gap.cause.split("`")[1] for gap in gaps}

    accepted = DEEP.replace("f(self):", "f(self):  # lintlife: ignore[leak]: looked over")
    assert listed(DEEP) - listed(accepted) == {"f"}


def test_it_hides_no_new_finding_in_its_file(workspace):
    workspace.write({"a.py": DEEP}).commit()
    workspace.write({"a.py": DEEP + "class B:\n    def g(self):\n        ALL.append(self.g)\n"})
    [finding] = workspace.report("--changed-since", "HEAD")["findings"]
    assert finding["symbol"] == "B.g"
