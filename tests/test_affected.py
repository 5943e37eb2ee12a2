"""The hook: the named files, and what they bring about or take part in elsewhere."""

import json
from pathlib import Path

import pytest
import yaml
from samples import ARENA_PROJECT, BRIDGE_PROJECT, OWNING_NODE, PINNED, PLAIN_NODE

(HOOK,) = yaml.safe_load((Path(__file__).parent.parent / ".pre-commit-hooks.yaml").read_text())

STATE = "TABLE = {}\ndef release(key):\n    TABLE.pop(key, None)\n"
SESSION = "import state\nclass Session:\n    def __del__(self):\n        state.release(self.key)\n"
BUS = "HOOKS = []\ndef listen(hook):\n    HOOKS.append(hook)\n"
VIEW = """\
import bus
class View:
    def __init__(self):
        bus.listen(self.draw)
    def draw(self): ...
"""
TIDY = "import bus\ndef end():\n    bus.HOOKS.clear()\nend()\n"
MODULE = BRIDGE_PROJECT["module.cc"]
# The project, the edited file with its new text, and the file that then has a finding.
COMMITS = {
    "a member": (
        ARENA_PROJECT | {"include/core/node.h": PLAIN_NODE},
        ("include/core/node.h", OWNING_NODE),
        "src/plan.cc",
    ),
    "a helper": (
        {"state.py": STATE, "session.py": SESSION},
        ("state.py", STATE.replace("pop(key, None)", "clear()")),
        "session.py",
    ),
    "a release that goes": (
        {"bus.py": BUS, "view.py": VIEW, "tidy.py": TIDY},
        ("tidy.py", "import bus\n"),
        "view.py",
    ),
    "a native function": (
        BRIDGE_PROJECT | {"module.cc": MODULE.replace("PyDict_Clear", "PyDict_Size")},
        ("module.cc", MODULE),
        "page.py",
    ),
}


def hook(workspace, *paths, **options):
    run = workspace.run(*HOOK["entry"].split()[1:], "--output-format=json", *paths, **options)
    report = json.loads(run.stdout)
    shown = [finding["location"]["path"] for finding in report["findings"]]
    assert run.returncode == bool(shown), run.stderr
    return shown + [f"{gap['path']} is not checked" for gap in report["not_checked"]]


@pytest.mark.parametrize("is_warm", [False, True], ids=["cold", "warm"])
@pytest.mark.parametrize(("files", "edit", "other"), COMMITS.values(), ids=COMMITS)
def test_it_stops_what_a_commit_brings_about_elsewhere(workspace, files, edit, other, is_warm):
    name, text = edit
    workspace.write(files | {"old.py": PINNED, "broken.py": PINNED + "("}).commit()
    if is_warm:
        assert hook(workspace, name) == []
    for attempt in ("\n", "\n\n"):
        assert hook(workspace.write({name: text + attempt}), name) == [other]


def test_an_old_finding_is_shown_only_for_the_files_that_take_part_in_it(workspace):
    workspace.write({"bus.py": BUS, "view.py": VIEW, "other.py": "import bus\n"}).commit()
    assert hook(workspace, "bus.py") == hook(workspace, "view.py") == ["view.py"]
    assert hook(workspace, "other.py", "bus.py", "view.py") == ["view.py"]
    assert hook(workspace.write({"other.py": "import bus, os\n"}), "other.py") == []
    assert hook(workspace) == ["view.py"], "with no file named, it checks all"


def test_what_came_with_another_commit_is_not_blamed_on_this_one(workspace):
    workspace.write({"bus.py": BUS, "view.py": VIEW, "tidy.py": TIDY, "a.py": ""}).commit()
    assert hook(workspace, "a.py") == []
    workspace.write({"tidy.py": ""}).commit()
    assert hook(workspace.write({"a.py": "x = 1\n"}), "a.py") == []
    assert hook(workspace, "tidy.py", env={"PRE_COMMIT_FROM_REF": "HEAD^"}) == ["view.py"]


def test_the_baseline_and_comments_hold_for_the_other_files(workspace):
    workspace.write({"bus.py": BUS, "view.py": VIEW}).commit()
    workspace.run("check", "--write-baseline", "known.json")
    assert hook(workspace, "--baseline=known.json", "bus.py") == []
    workspace.write({"view.py": VIEW.replace("draw)", "draw)  # lintlife: ignore[leak]")})
    assert hook(workspace, "bus.py") == []


def test_it_says_what_the_commit_keeps_from_being_checked(workspace):
    workspace.write(ARENA_PROJECT | {"include/core/node.h": PLAIN_NODE}).commit()
    unknown = '#include "absent.h"\nstruct Node { Absent member; };\n'
    workspace.write({"include/core/node.h": unknown})
    assert hook(workspace, "include/core/node.h") == ["src/plan.cc is not checked"]
