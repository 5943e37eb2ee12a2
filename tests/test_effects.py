"""An effect stands for its rules wherever a rule's name is accepted."""

import json

import pytest
from samples import ARENA_ALONE, PINNED, PINNED_RULE, UNPINNED

CRASH_RULE = "static-python-handle"
BOTH = {
    "a.py": PINNED,
    "a.cc": "namespace acme { struct Ref { ~Ref(); }; }\nstatic acme::Ref cached = make();\n",
}
FACTS = 'facts.handle-types = ["acme::Ref"]\n'


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ("", {"select": ["crash", "hang"]}, [CRASH_RULE]),
        ("", {"ignore": ["crash"]}, [PINNED_RULE]),
        ('select = ["leak"]', {}, [PINNED_RULE]),
        (f'select = ["leak", "crash"]\nignore = ["{PINNED_RULE}"]', {}, [CRASH_RULE]),
        ('per-file-ignores."*" = ["leak"]', {}, [CRASH_RULE]),
    ],
)
def test_selecting(workspace, settings, options, expected):
    workspace.write({**BOTH, "lintlife.toml": FACTS + settings})
    assert [rule for _, _, rule in workspace.places(**options)] == expected


def test_suppressing(workspace):
    def comment(text, name):
        return text.replace("close)\n", f"close)  # lintlife: ignore[{name}]: wanted\n", 1)

    texts = comment(PINNED, "leak"), comment(PINNED, "hang"), comment(UNPINNED, "leak")
    workspace.write(dict(zip(["a.py", "b.py", "c.py"], texts, strict=True)))
    assert [(path, rule) for path, _, rule in workspace.places()] == [
        ("b.py", PINNED_RULE),
        ("b.py", "unused-suppression"),
        ("c.py", "unused-suppression"),
    ]


def test_listing_and_explaining(workspace):
    rows = [line.split()[:3] for line in workspace.run("rules").stdout.splitlines()]
    assert [PINNED_RULE, "Python", "leak"] in rows
    page = workspace.run("explain", "leak").stdout
    assert (PINNED_RULE in page, CRASH_RULE in page) == (True, False)


def test_json_and_sarif_carry_it(workspace):
    assert workspace.write({"a.py": PINNED}).report()["findings"][0]["effect"] == "leak"
    (run,) = json.loads(workspace.run("check", "--output-format=sarif").stdout)["runs"]
    (result,) = run["results"]
    assert result["properties"]["effect"] == "leak"
    assert "leak" in run["tool"]["driver"]["rules"][result["ruleIndex"]]["properties"]["tags"]


def test_a_rule_set_to_warn_is_shown_and_fails_nothing(workspace):
    workspace.write({"a.py": PINNED, "lintlife.toml": f'warn = ["{PINNED_RULE}"]'})
    run = workspace.run("check")
    assert (run.returncode, run.stdout.startswith(f"warning[{PINNED_RULE}]")) == (0, True)
    assert workspace.write({"a.cc": ARENA_ALONE}).run("check").returncode == 1
    assert [finding.advisory for finding in workspace.check().findings] == [False, True]
    assert workspace.run("check", "--warn", "leak").returncode == 0
