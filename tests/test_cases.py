import pytest
from casefiles import CASES, Mark, parse
from samples import PINNED, PINNED_RULE

from lintlife import Confidence
from lintlife.core.names import is_test_code
from lintlife.engine.registry import all_rules
from lintlife.engine.run import Options, Run
from lintlife.engine.workers import IN_PROCESS
from lintlife.project.settings import Flags


def check(workspace, case, level=Confidence.LOW):
    workspace.write(case.files)
    options = Options(jobs=IN_PROCESS, cache=False)
    result = Run(["."], Flags(min_confidence=level), options).execute()
    assert result.internal_errors == ()
    return result


def reported(result, case):
    for f in result.findings:
        said = " | ".join((f.message, f.label, f.help, f.missing_evidence))
        yield Mark(f.location.path, f.location.line, f.confidence.name, f.rule, said)
        for step in f.trail:
            yield Mark(step.location.path, step.location.line, "TRAIL", f.rule, step.label)
    for gap in result.not_checked:
        said = f"{gap.cause} | {gap.remedy}"
        yield Mark(gap.path, gap.line or 1, "UNCHECKED", gap.rule or case.rule, said)
    for skip in (skip for skip in result.skipped if skip.path in case.files):
        yield Mark(skip.path, 1, "SKIPPED", case.rule, skip.reason)


def differences(result, case):
    left, lines = list(reported(result, case)), []
    for mark in sorted(case.marks, key=lambda mark: not mark.words):
        if match := next((m for m in left if m[:4] == mark[:4] and mark.words in m.words), None):
            left.remove(match)
        else:
            lines.append(("missed", mark))
    wants_trail = any(mark.kind == "TRAIL" for _, mark in lines)
    lines += [("unannounced", mark) for mark in left if mark.kind != "TRAIL" or wants_trail]
    return [f"{what}: {m.path}:{m.line}: {m.kind} {m.rule} {m.words}" for what, m in lines]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(workspace, case):
    result = check(workspace, case)
    if wrong := differences(result, case):
        pytest.fail("\n".join(wrong), pytrace=False)
    if any(name.endswith(".py") or is_test_code(name) for name in case.files):
        proved = tuple(f for f in result.findings if f.confidence is Confidence.HIGH)
        assert check(workspace, case, Confidence.HIGH).findings == proved
    for finding in result.findings:
        assert finding.message == finding.message.strip().rstrip(".")
        assert not finding.message[0].isupper()
        assert not finding.help[0].isupper()
        assert "``" not in finding.message, "an identifier is missing"


@pytest.mark.parametrize("rule", [r.name for r in all_rules().values() if r.language])
def test_every_rule_has_hazardous_and_harmless_cases(rule):
    assert {case.is_hazardous for case in CASES if case.rule == rule} == {True, False}


@pytest.mark.parametrize(
    "rule", [r for r in all_rules().values() if r.language], ids=lambda r: r.name
)
def test_a_rules_page_has_the_levels_that_its_cases_reach(rule):
    section = rule.documentation.split("## Confidence")[1].split("\n## ")[0]
    documented = {level.name for level in Confidence if f"\n- {level.name.title()}" in section}
    reached = {mark.kind for case in CASES for mark in case.marks if mark.rule == rule.name}
    assert documented == reached & set(Confidence.__members__)


@pytest.mark.parametrize(
    ("markers", "passes"),
    [
        ({7: "HIGH"}, True),
        ({7: f'HIGH {PINNED_RULE} "finalize", TRAIL "a bound method"'}, True),
        ({}, False),
        ({7: "MEDIUM"}, False),
        ({9: "HIGH"}, False),
        ({7: "HIGH, HIGH"}, False),
        ({7: "HIGH dropped-task"}, False),
        ({7: 'HIGH "never said"'}, False),
        ({7: "HIGH", 1: "TRAIL"}, False),
    ],
)
def test_only_the_exact_announcement_passes(workspace, markers, passes):
    lines = enumerate(PINNED.splitlines(), 1)
    text = "".join(
        f"{line}  # {markers[n]}\n" if n in markers else f"{line}\n" for n, line in lines
    )
    (case,) = parse(PINNED_RULE, f"=== sample\n{text}")
    assert (differences(check(workspace, case), case) == []) == passes
