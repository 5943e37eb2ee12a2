import pytest
from samples import ARENA_ALONE, ARENA_RULE, PINNED


def checked(workspace, *arguments):
    return [f["location"]["path"] for f in workspace.report(*arguments)["findings"]]


def test_gitignore_is_honoured_with_negation_and_nesting(workspace):
    names = ["a.py", "gen/a.py", "x_out.py", "keep_out.py", "pkg/local.py", "local.py"]
    ignores = {".gitignore": "gen/\n*_out.py\n!keep_out.py\n", "pkg/.gitignore": "/local.py\n"}
    workspace.write(dict.fromkeys(names, PINNED) | ignores)
    assert checked(workspace) == ["a.py", "keep_out.py", "local.py"]
    assert checked(workspace, "gen") == ["gen/a.py"]


@pytest.mark.parametrize(
    "folder", ["build", "third_party/lib", "pkg/_vendor", "node_modules", "tools"]
)
def test_foreign_folders_are_skipped_unless_named(workspace, folder):
    workspace.write({f"{folder}/a.py": PINNED, "tools/pyvenv.cfg": ""})
    assert checked(workspace) == []
    assert checked(workspace, folder) == [f"{folder}/a.py"]
    assert checked(workspace, "--force-exclude", f"{folder}/a.py") == []


def test_a_package_named_build_is_checked(workspace):
    assert checked(workspace.write({"pkg/build/a.py": PINNED})) == ["pkg/build/a.py"]


def test_exclude_flags(workspace):
    workspace.write({"old/a.py": PINNED, "new/a.py": PINNED, "vendor/a.py": PINNED})
    assert checked(workspace, "--extend-exclude", "old") == ["new/a.py"]
    assert checked(workspace, "--exclude", "./old/a.py") == ["new/a.py", "vendor/a.py"]


def test_each_file_is_checked_once_however_it_is_spelled(workspace):
    workspace.write({"pkg/a.py": PINNED})
    (workspace.root / "link.py").symlink_to("pkg/a.py")
    assert checked(workspace, ".", "pkg", "pkg/../pkg/a.py", "link.py") == ["pkg/a.py"]


def test_a_named_script_is_python_by_its_first_line(workspace):
    workspace.write({"tool": "#!/usr/bin/env python3\n" + PINNED, "notes": PINNED})
    assert checked(workspace, "tool", "notes") == ["tool"]


def test_included_headers_are_checked_once(workspace):
    sources = {"src/a.cc": '#include "../include/leak.h"\n', "src/b.cc": "#include <leak.h>\n"}
    workspace.write({"include/leak.h": ARENA_ALONE, **sources})
    for paths in (["src"], ["src/a.cc", "src/b.cc"], ["."]):
        assert [(p, rule) for p, _, rule in workspace.places(*paths)] == [
            ("include/leak.h", ARENA_RULE)
        ]


def test_vendored_headers_are_read_but_not_checked(workspace):
    use = '#include "leak.h"\nNode* more(Arena& a) { return a.make<Node>(); }\n'
    workspace.write({"third_party/leak.h": ARENA_ALONE, "src/a.cc": use})
    assert workspace.places("src") == [("src/a.cc", 2, ARENA_RULE)]
