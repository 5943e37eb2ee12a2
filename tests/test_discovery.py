import os
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from samples import ARENA_ALONE, ARENA_RULE, PINNED, PINNED_RULE

from lintlife.core import language
from lintlife.core.errors import BY_DESIGN, CannotCheck
from lintlife.core.rule import Unjudged
from lintlife.engine.registry import all_rules
from lintlife.engine.run import Options, Run
from lintlife.project.settings import Flags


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


@pytest.mark.parametrize(
    "path",
    [
        "deps/pybind11/tests/a.cpp",
        "deps/pybind11-2.13.1/include/pybind11/cast.h",
        "deps/nanobind-v2.4.0/src/a.cpp",
        "boost/libs/python/src/a.cpp",
        "src/fortranobject.c",
    ],
)
def test_copies_of_binding_libraries_are_skipped_unless_named(workspace, path):
    workspace.write({path: "", "a.py": ""})
    assert workspace.run("check", "--show-files").stdout.split() == ["a.py"]
    assert workspace.run("check", "--show-files", path).stdout.split() == [path]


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


def shown_files(workspace, *arguments):
    run = workspace.run("check", "--show-files", *arguments)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout.splitlines()


def test_show_files_lists_and_checks_nothing(workspace):
    workspace.write({"b.py": PINNED, "src/a.cc": "", "vendor/c.py": "", "README": ""})
    assert shown_files(workspace) == ["b.py", "src/a.cc"]


@pytest.mark.parametrize("name", ["a.pyx", "a.mm", "a.ipynb", "a.rs", "notes"])
def test_a_named_file_that_is_not_read_is_not_checked(workspace, name):
    run = workspace.write({name: PINNED}).run("check", "--strict", name)
    assert (run.returncode, f"not checked: {name}" in run.stderr) == (1, True)
    assert "No hazards" not in run.stdout


def test_what_a_folder_holds_unread_is_counted_and_fails_nothing(workspace, tmp_path):
    names = ["a.py", "a.pyx", "a.pxd", "sub/a.ipynb", "vendor/a.pyx", "README.md"]
    workspace.write(dict.fromkeys(names, "") | {tmp_path / "outside/a.py": PINNED})
    os.symlink(tmp_path / "outside", "linked")
    os.symlink("sub", "checked_anyway")
    run = workspace.run("check", "--strict")
    counts = "2 skipped: Cython; 1 skipped: Jupyter; 1 skipped: linked folder"
    totals = run.stdout.splitlines()[-1]
    assert (run.returncode, totals) == (0, f"No hazards found in 1 file ({counts}).")
    assert workspace.report()["skipped"][0] == {"path": "a.pxd", "reason": "Cython"}


@pytest.mark.parametrize("by_rule", [True, False])
def test_a_rule_or_a_front_end_can_skip_a_file(workspace, monkeypatch, by_rule):
    rule = all_rules()[PINNED_RULE]

    def skip(model):
        if not by_rule:
            raise CannotCheck("generated code", BY_DESIGN)
        return [Unjudged(hazard.at, "generated code", BY_DESIGN) for hazard in rule.run(model)] * 2

    monkeypatch.setitem(all_rules(), PINNED_RULE, replace(rule, run=skip))
    workspace.write({"a.py": PINNED})
    for result in (workspace.check(cache=True), workspace.check(cache=True)):
        assert [(s.path, s.reason) for s in result.skipped] == [("a.py", "generated code")]
        assert result.not_checked == ()


def test_a_run_over_no_files_warns_unless_a_hook_named_only_others(workspace):
    run = workspace.write({"LICENSE": "", "vendor/a.py": PINNED}).run("check", "--quiet")
    assert (run.returncode, "nothing was checked" in run.stderr) == (0, True)
    run = workspace.run("check", "-q", "--strict", "--force-exclude", "LICENSE", "vendor/a.py")
    assert (run.returncode, run.stdout + run.stderr) == (0, "")


@pytest.mark.parametrize("named", [".venv", ".venv/lib", "env"])
def test_a_named_environment_is_checked(workspace, named):
    top = named.split("/")[0]
    package = f"{top}/lib/python3.12/site-packages/pkg/a.py"
    workspace.write({package: PINNED, f"{top}/pyvenv.cfg": "", f"{top}/.gitignore": "*"})
    assert [path for path, _, _ in workspace.places(named)] == [package]
    assert workspace.places() == []


def test_a_named_folder_is_checked_though_a_pattern_skips_all_in_it(workspace):
    settings = {".gitignore": "gen/**\n", "lintlife.toml": 'exclude = ["old/*"]'}
    workspace.write({"gen/a.py": PINNED, "old/a.py": PINNED, **settings})
    assert (workspace.places(), len(workspace.places("gen", "old"))) == ([], 2)


FOLDERS = ["", "gen/", "gen/sub/", "a/gen/", "a/", "a/b/", "x.py/", ".hid/", "a b/"]
NAMES = ["keep.py", "x1.py", "X.py", "#c.py", "!d.py", "é.py", "[e].py"]
PATTERNS = [
    *("*", "*/", "**", "/*", "/*/", "*.py", "gen", "gen/", "/gen", "gen/*", "gen/**", "gen/**/"),
    *("**/gen", "**/gen/**", "a/**/keep.py", "gen/keep.py", "keep.py", "/keep.py", "*/keep.py"),
    *("sub", "gen/sub/", "x.py", "x?.py", "x[[:digit:]].py", "[!k]*.py", "[A-Z].py", ".*", "a*"),
    *("#c.py", r"\#c.py", r"\!d.py", "keep.py  ", " keep.py", "a b", "é.py", r"\[e].py", "b/"),
]
FIXED_SETS = [["gen/**", "!gen/keep.py"], ["*", "!*/", "!*.py"], ["gen/", "!gen/keep.py"]]


def test_ignore_files_mean_what_they_mean_to_git(workspace):
    choose = random.Random(0)

    def some():
        return [choose.choice(["", "!"]) + p for p in choose.sample(PATTERNS, choose.randint(1, 5))]

    workspace.write({folder + name: "" for folder in FOLDERS for name in NAMES}).git("init")
    workspace.git("add", "gen/sub/x1.py", "X.py")
    sets = [*([fixed, [], []] for fixed in FIXED_SETS), *([[p], [], []] for p in PATTERNS)]
    for lines in [*sets, *([some(), some(), some()] for _ in range(60))]:
        texts = (choose.choice(["\n", "\r\n"]).join(part).encode() for part in lines)
        workspace.write(
            dict(zip([".gitignore", "a/.gitignore", ".git/info/exclude"], texts, strict=True))
        )
        listed = workspace.git("-c", "core.excludesFile=", "ls-files", "-zco", "--exclude-standard")
        expected = sorted(path for path in listed.stdout.split("\0") if path.endswith(".py"))
        assert sorted(Run(["."], Flags(), Options()).files) == expected, lines


def test_a_tracked_file_is_checked_whatever_is_ignored(workspace):
    workspace.write({"gen/kept.py": PINNED, "a_out.py": PINNED}).commit()
    workspace.write({".gitignore": "gen/\n*_out.py\n", "gen/made.py": PINNED})
    assert checked(workspace) == ["a_out.py", "gen/kept.py"]
    run = workspace.run("check", env={"PATH": ""})
    assert "tracked files that look ignored or built are skipped" in run.stderr


def test_a_tracked_folder_is_no_build_output(workspace):
    tracked = ["build_tools/a.py", "src/shop/venv/a.py"]
    workspace.write(dict.fromkeys(tracked, PINNED)).commit().write({"build/made.py": PINNED})
    assert checked(workspace) == tracked
    assert checked(workspace, "--force-exclude", *tracked, "build/made.py") == tracked
    assert checked(workspace.write({"lintlife.toml": 'extend-exclude = ["venv/"]'})) == tracked[:1]


def test_what_the_default_patterns_pass_over_is_counted(workspace):
    names = ["a.py", "src/vendor/a.py", "vendor/notes.txt", "build/a.cc", "dist/a.py", "own/a.py"]
    settings = {".gitignore": "dist/\n", "lintlife.toml": 'extend-exclude = ["own/"]'}
    skipped = workspace.write(dict.fromkeys(names, "") | settings).check().skipped
    assert [(skip.path, skip.reason) for skip in skipped] == [
        ("build", "build output"),
        ("src/vendor", "vendored code"),
    ]


def test_a_nested_repository_has_its_own_ignore_files(workspace):
    workspace.write({".gitignore": "*_out.py\n", "inner/a_out.py": PINNED}).git("init", "inner")
    assert checked(workspace) == ["inner/a_out.py"]


def test_the_hook_is_given_every_file_that_can_be_checked():
    (hook,) = yaml.safe_load((Path(__file__).parent.parent / ".pre-commit-hooks.yaml").read_text())
    suffixes = [*language.HEADER_SUFFIXES, *language.SOURCE_SUFFIXES, ".py", ".pyw", ".CPP", ""]
    assert "types_or" not in hook
    assert [suffix for suffix in suffixes if not re.search(hook["files"], f"a.b/c{suffix}")] == []
    assert not re.search(hook["files"], "a/b.mm")
