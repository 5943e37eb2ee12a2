import pytest
from samples import ARENA_PLACE, ARENA_PROJECT, PINNED, PINNED_LINE, PINNED_RULE, PLAIN_NODE

from lintlife import UsageError


def test_only_findings_that_touch_a_change_are_shown(workspace):
    workspace.write(
        {"old.py": PINNED, "edited.py": PINNED, "moved.py": PINNED + "# moved\n"}
    ).commit()
    workspace.write({"edited.py": "import os\n" + PINNED, "new.py": "# new\n" + PINNED})
    workspace.git("mv", "moved.py", "renamed.py")
    assert workspace.places(changed_since="HEAD") == [("new.py", PINNED_LINE + 1, PINNED_RULE)]


def test_a_member_added_to_a_header_reports_untouched_calls(workspace):
    workspace.write(ARENA_PROJECT | {"include/core/node.h": PLAIN_NODE}).commit()
    workspace.git("switch", "-c", "work")
    workspace.write(ARENA_PROJECT).commit()
    assert workspace.places(changed_since="main") == [ARENA_PLACE]
    assert workspace.places(changed_since="HEAD") == []


def test_before_the_first_commit_everything_is_new(workspace):
    workspace.write({"a.py": PINNED}).git("init")
    assert len(workspace.places(changed_since="HEAD")) == 1


@pytest.mark.parametrize("revision", ["nowhere", "--output=x"])
def test_an_unknown_revision_is_refused(workspace, revision):
    with pytest.raises(UsageError, match="unknown revision"):
        workspace.write({"a.py": PINNED}).commit().check(changed_since=revision)


def test_a_repository_cannot_make_git_run_a_program(workspace):
    workspace.write({"a.py": "", ".gitattributes": "* filter=x diff=x\n"}).commit()
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
        workspace.git("config", key, "touch ran; cat")
    assert len(workspace.write({"a.py": PINNED, "b.py": PINNED}).places(changed_since="HEAD")) == 2
    assert not (workspace.root / "ran").exists()
