import pytest
from casefiles import CASES

from lintlife.engine.registry import all_rules


def touched(findings):
    return {
        (at.path, line)
        for finding in findings
        for at in finding.locations
        for line in range(at.line, at.end_line + 1)
    }


@pytest.mark.parametrize("case", CASES, ids=str)
def test_case(workspace, case):
    result = workspace.write(case.files).check(min_confidence="low")
    own = [finding for finding in result.findings if finding.rule == case.rule]
    shown = [finding for finding in own if finding.confidence != "low"]
    hazards = case.lines_marked("HAZARD")

    assert [f.message for f in shown if not touched([f]) & hazards] == [], "false alarm"
    assert hazards - touched(shown) == set(), "missed"
    assert case.lines_marked("LOW") - touched(own) == set(), "missed at low confidence"
    assert result.not_checked == ()
    for finding in own:
        assert finding.message == finding.message.strip().rstrip(".")
        assert not finding.message[0].isupper()
        assert not finding.help[0].isupper()
        assert "``" not in finding.message, "an identifier is missing"


@pytest.mark.parametrize("rule", [r.name for r in all_rules().values() if r.language])
def test_every_rule_has_hazardous_and_harmless_cases(rule):
    kinds = {bool(case.lines_marked("HAZARD")) for case in CASES if case.rule == rule}
    assert kinds == {True, False}
