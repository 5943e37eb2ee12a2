import pytest
from samples import (
    ARENA_ALONE,
    ARENA_PROJECT,
    ARENA_RULE,
    OWNING_NODE,
    PINNED,
    PINNED_RULE,
    SUPPRESSED,
    UNPINNED,
)

UNUSED = "unused-suppression"
CALL = "        weakref.finalize("


def rules(workspace, *paths, **options):
    return [rule for _, _, rule in workspace.places(*paths, **options)]


@pytest.mark.parametrize(
    "source",
    [
        SUPPRESSED,
        PINNED.replace(CALL, f"        # lintlife: ignore[{PINNED_RULE}]: why\n{CALL}"),
        PINNED.replace(CALL, f"        #lintlife:ignore[ {PINNED_RULE} ]\n        # more\n{CALL}"),
        PINNED.replace("close)", f"close)  # noqa: X  # lintlife: ignore[{PINNED_RULE}]", 1),
        PINNED.replace("self.close)", f"\n self.close,  # lintlife: ignore[{PINNED_RULE}]\n)"),
        f"# lintlife: ignore-file[{PINNED_RULE}]: legacy\n{PINNED}",
        SUPPRESSED.replace("\n", "\r\n"),
    ],
)
def test_python_comments_suppress(workspace, source):
    result = workspace.write({"a.py": source.encode()}).check()
    assert (result.findings, result.suppressed) == ((), 1)


@pytest.mark.parametrize("comment", ["// {}", "/* {} */"])
def test_cpp_comments_suppress(workspace, comment):
    comment = comment.format(f"lintlife: ignore[{ARENA_RULE}]: why")
    assert (
        rules(
            workspace.write({"a.cc": ARENA_ALONE.replace("Node* plan", f"{comment}\nNode* plan")})
        )
        == []
    )


def test_text_in_a_string_is_no_comment(workspace):
    python = PINNED.replace(
        CALL, f'        """\n        # lintlife: ignore-file[{PINNED_RULE}]\n"""\n{CALL}'
    )
    cpp = f'auto s = R"x(\n// lintlife: ignore-file[{ARENA_RULE}]\n)x";\n{ARENA_ALONE}'
    assert rules(workspace.write({"a.py": python, "b.cc": cpp})) == [PINNED_RULE, ARENA_RULE]


def test_a_trailing_comment_does_not_reach_the_next_line(workspace):
    source = PINNED.replace("= file\n", f"= file  # lintlife: ignore[{PINNED_RULE}]\n")
    assert rules(workspace.write({"a.py": source})) == [UNUSED, PINNED_RULE]


def test_a_comment_at_the_cause_covers_other_files(workspace):
    member = OWNING_NODE.replace("buffer;", f"buffer;  // lintlife: ignore[{ARENA_RULE}]: tiny")
    workspace.write(ARENA_PROJECT | {"include/core/node.h": member})
    assert rules(workspace) == rules(workspace, "src") == rules(workspace, "include") == []

    workspace.write({"src/plan.cc": "int plan;\n"})
    assert rules(workspace) == [UNUSED]
    assert rules(workspace, "include") == []
    assert all(workspace.report("--shard", f"{k}/2")["findings"] == [] for k in (1, 2))


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        (f"ignore[{PINNED_RULE}]: stale", "nothing here triggers"),
        ("ignore[finalise-pins-referent]", f"did you mean `{PINNED_RULE}`?"),
        (f"ingore[{PINNED_RULE}]", "did you mean `ignore`?"),
        ("ignore", "names no rule"),
    ],
)
def test_unused_and_misspelt_comments_are_reported(workspace, comment, message):
    workspace.write({"a.py": f"x = 1  # lintlife: {comment}\n", "b.py": UNPINNED})
    (finding,) = workspace.check("a.py").findings
    assert (finding.rule, finding.location.column) == (UNUSED, 10)
    assert message in finding.message


def test_a_comment_is_not_unused_when_its_rule_did_not_run(workspace):
    workspace.write({"a.py": SUPPRESSED, "broken.py": SUPPRESSED + "(", "tests/low.py": SUPPRESSED})
    assert rules(workspace) == rules(workspace, ignore=[PINNED_RULE]) == []
