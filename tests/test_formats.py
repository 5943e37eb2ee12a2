import json
import re
from urllib.parse import unquote

import pytest
from samples import ARENA_PROJECT, PINNED, PINNED_LINE

from lintlife.engine.registry import all_rules
from lintlife.report import FORMATS

ODD_NAME = "a b,%41{0}[x](1)é\n::error::\x1b[31m##[group].py"
ODD_SOURCE = """\
import functools, weakref
def watch(handlers, k):
    note = "é\x1b[31m ##[group] \u202e"; weakref.finalize(handlers["[a](1) {0}"], \
functools.partial(print, handlers["[a](1) {0}"]))
"""


def report(workspace, form):
    return workspace.run("check", "--output-format", form).stdout


def test_sarif_has_what_code_scanning_needs(workspace):
    workspace.write(ARENA_PROJECT | {"broken.py": PINNED + "("})
    (run,) = json.loads(report(workspace, "sarif"))["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == list(all_rules())
    for rule in rules:
        assert (
            0 < len(rule["shortDescription"]["text"]) < len(rule["fullDescription"]["text"]) <= 1024
        )
        assert rule["help"].keys() == {"text", "markdown"}
    assert run["columnKind"] == "unicodeCodePoints"

    (result,) = run["results"]
    assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
    assert list(result["partialFingerprints"]) == ["lintlife/v1"]
    linked = [int(number) for number in re.findall(r"\]\((\d+)\)", result["message"]["text"])]
    assert linked == [related["id"] for related in result["relatedLocations"]] == [1, 2, 3]
    assert len(result["codeFlows"][0]["threadFlows"][0]["locations"]) == 4

    (invocation,) = run["invocations"]
    assert invocation["executionSuccessful"]
    assert [note["level"] for note in invocation["toolExecutionNotifications"]] == ["warning"]


def test_json_is_versioned_and_whole(workspace):
    document = workspace.write({"a.py": PINNED, "broken.py": PINNED + "("}).report()
    (finding,), (gap,) = document["findings"], document["not_checked"]
    assert document["version"] == 1
    place = {
        "path": "a.py",
        "line": PINNED_LINE,
        "end_line": PINNED_LINE,
        "column": 9,
        "end_column": 43,
    }
    assert (finding["location"], finding["confidence"], finding["symbol"]) == (
        place,
        "high",
        "Spool.__init__",
    )
    assert finding["trail"][0]["label"] == "a bound method holds `self`"
    assert (gap["path"], gap["rule"]) == ("broken.py", None)


@pytest.mark.parametrize("form", FORMATS)
def test_a_low_finding_says_what_evidence_is_missing(workspace, form):
    workspace.write({"tests/test_a.py": PINNED})
    run = workspace.run("check", "--output-format", form, "--min-confidence", "low")
    assert "it is in test code" in run.stdout


def test_gitlab_keeps_twins_apart(workspace):
    call = "        weakref.finalize(self, self.close)\n"
    issues = json.loads(report(workspace.write({"a.py": PINNED.replace(call, call * 2)}), "gitlab"))
    assert [issue["location"]["lines"]["begin"] for issue in issues] == [
        PINNED_LINE,
        PINNED_LINE + 1,
    ]
    assert len({issue["fingerprint"] for issue in issues}) == 2


@pytest.mark.parametrize("form", FORMATS)
def test_odd_text_stays_text(workspace, form):
    workspace.write({ODD_NAME: ODD_SOURCE.encode(), "::warning::" + ODD_NAME: PINNED + "("})
    run = workspace.run("check", "--output-format", form)
    output = run.stdout + run.stderr
    assert run.returncode == 1
    assert not re.search(r"[\x00-\x09\x0b-\x1f\u202e]|##\[", output)
    commands = [line for line in output.split("\n") if re.match(r"\s*::[a-z]", line)]
    assert len(commands) == (2 if form == "github" else 0)


def test_odd_names_round_trip_in_machine_formats(workspace):
    workspace.write({ODD_NAME: ODD_SOURCE.encode()})
    assert workspace.report()["findings"][0]["location"]["path"] == ODD_NAME
    (result,) = json.loads(report(workspace, "sarif"))["runs"][0]["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert (unquote(uri), re.fullmatch(r"[\w%./-]+", uri, re.ASCII) is not None) == (ODD_NAME, True)
    message = result["message"]["text"]
    assert "{{0}}" in message
    assert len(re.findall(r"\]\(\d+\)", message)) == len(result["relatedLocations"])
    assert "file=a b%2C%2541{0}[x](1)é%0A%3A%3Aerror" in report(workspace, "github")


def test_many_sites_of_one_cause_are_listed_by_line(workspace):
    methods = (f"    @functools.cache\n    def m{n}(self, x): return self.x\n" for n in range(6))
    workspace.write({"a.py": "import functools\nclass Table:\n" + "".join(methods)})
    text = workspace.run("check", "--min-confidence", "low").stdout
    assert text.count("the same happens here") == 3
    assert "note: the same happens on lines 11, 13\n" in text
