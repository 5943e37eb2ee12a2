import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from samples import (
    ARENA_PLACE,
    ARENA_PROJECT,
    BRIDGE_PROJECT,
    OWNING_NODE,
    PINNED,
    PINNED_RULE,
    PLAIN_NODE,
    PLANNER,
    UNPINNED,
)

import lintlife
from lintlife.cpp.frontend import CppFrontEnd
from lintlife.engine import cache_folder, workers


def cached(workspace, *paths):
    return workspace.places(*paths, cache=True)


@pytest.fixture
def analysed(monkeypatch, tmp_path_factory):
    """The names of the files that pass the screen. For C and C++, it runs in the workers."""
    names, run_tasks, model = [], workers.run_tasks, CppFrontEnd.model
    marks = tmp_path_factory.mktemp("modelled")

    def marking(front, path):
        (marks / os.path.basename(path)).touch()
        return model(front, path)

    def spy(session, tasks, *rest):
        yield from run_tasks(session, tasks, *rest)
        for task in tasks:
            mark = marks / os.path.basename(task.target.path)
            if not task.plan.needs_screening or mark.exists():
                names.append(mark.name)
        for mark in marks.iterdir():
            mark.unlink()

    monkeypatch.setattr(CppFrontEnd, "model", marking)
    monkeypatch.setattr(workers, "run_tasks", spy)
    return names


def test_a_warm_run_analyses_only_what_changed(workspace, analysed):
    cold = workspace.write({"a.py": PINNED, **ARENA_PROJECT}).check(cache=True)
    assert sorted(analysed) == ["a.py", "plan.cc"]
    analysed.clear()
    assert workspace.check(cache=True) == cold
    assert cached(workspace.write({"a.py": UNPINNED})) == [ARENA_PLACE]
    assert analysed == ["a.py"]


def test_fewer_rules_or_a_higher_level_need_no_analysis(workspace, analysed):
    workspace.write({"a.py": PINNED, "tests/a.py": PINNED, **ARENA_PROJECT, **BRIDGE_PROJECT})
    workspace.check(cache=True, min_confidence="low")
    runs = [{}, {"min_confidence": "medium"}, {"select": ["leak"]}, {"select": [PINNED_RULE]}]
    analysed.clear()
    warm = [workspace.check(cache=True, **options) for options in runs]
    assert analysed == []
    assert warm == [workspace.check(**options) for options in runs]


@pytest.fixture
def screened(workspace, monkeypatch):
    """Writes files, and gives the names of those that the next run hands to a worker."""

    def after(files):
        tasks.clear()
        cached(workspace.write(files))
        return [os.path.basename(task.target.path) for task in tasks]

    def spy(session, given, *rest):
        tasks.extend(given)
        return run_tasks(session, given, *rest)

    tasks, run_tasks = [], workers.run_tasks
    monkeypatch.setattr(workers, "run_tasks", spy)
    return after


def test_an_edit_of_a_header_spares_the_files_that_never_look_into_it(workspace, screened):
    source = '#include "part.h"\n#include "other.h"\nstatic Part part;\n'
    workspace.write({"a.cc": source, "part.h": "struct Part { int size; };\n"})
    assert screened({"other.h": "int first();\n"}) == ["a.cc", "other.h", "part.h"]
    assert screened({"other.h": "int second();\n"}) == ["other.h"]
    assert screened({"other.h": "int third(Part part);\n"}) == ["a.cc", "other.h"]


def test_bindings_rest_on_a_library_only_once_a_thread_of_it_takes_the_gil(workspace, screened):
    module = (
        '#include <pybind11/pybind11.h>\n#include "pool.h"\n'
        "void notify() { pybind11::gil_scoped_acquire gil; }\n"
        'PYBIND11_MODULE(demo, m) { m.def("run", [] { run(); }); }\n'
    )
    pool = '#include <thread>\n#include "pool.h"\n'
    pool += "void run() { std::thread worker([] { WORK; }); worker.join(); }\n"
    workspace.write({"module.cc": module, "pool.h": "void notify();\nvoid run();\n"})
    assert screened({"pool.cc": pool.replace("WORK", "1")}) == ["module.cc", "pool.cc", "pool.h"]
    assert screened({"pool.cc": pool.replace("WORK", "2")}) == ["pool.cc"]
    workspace.write({"pool.cc": pool.replace("WORK", "notify()")})
    assert [f.rule for f in workspace.check(cache=True).findings] == ["wait-under-gil"]


def test_a_file_without_a_candidate_is_not_parsed(workspace, analysed):
    plain = {"a.py": "def add(a, b):\n    return a + b\n", "a.cc": "static int count;\n"}
    assert (workspace.write(plain).check().files, analysed) == (2, [])


CHILD = (
    "import weakref\nfrom base import Base\n"
    "class C(Base):\n    def f(self):\n        weakref.finalize(self, self.end)\n"
)
STATIC_BASE = "class Base:\n    @staticmethod\n    def end(): ...\n"
EDITS = {
    "header": (ARENA_PROJECT, {"include/core/node.h": PLAIN_NODE}),
    "nearer header": (
        ARENA_PROJECT | {"include/core/node.h": OWNING_NODE},
        {"src/core/node.h": PLAIN_NODE},
    ),
    "owner elsewhere": (
        ARENA_PROJECT,
        {"src/end.cc": '#include "core/node.h"\nvoid end(Node* n) { n->~Node(); }'},
    ),
    "base class": (
        {"child.py": CHILD, "base.py": "class Base:\n    def end(self): ...\n"},
        {"base.py": STATIC_BASE},
    ),
    "module that was absent": (
        {"child.py": CHILD, "lintlife.toml": 'min-confidence = "medium"'},
        {"base.py": STATIC_BASE},
    ),
    "native half": (
        BRIDGE_PROJECT,
        {"module.cc": BRIDGE_PROJECT["module.cc"].replace("PyDict_Clear(table);", "")},
    ),
    "settings": ({"a.py": PINNED}, {"lintlife.toml": 'select = ["dropped-task"]'}),
    "compile database": (
        ARENA_PROJECT | {"other/core/node.h": PLAIN_NODE},
        {
            "build/compile_commands.json": '[{"file": "../src/plan.cc", '
            '"command": "c++ -I../other"}]'
        },
    ),
}


@pytest.mark.parametrize(("before", "edit"), EDITS.values(), ids=EDITS)
def test_an_edit_elsewhere_invalidates(workspace, before, edit):
    assert len(cached(workspace.write(before))) == 1
    assert cached(workspace.write(edit)) == []


def test_it_ignores_itself_and_can_move(workspace, monkeypatch, tmp_path):
    cached(workspace.write({"a.py": PINNED}).commit())
    assert workspace.git("status", "--porcelain").stdout == ""
    monkeypatch.setenv("LINTLIFE_CACHE_DIR", str(tmp_path / "elsewhere"))
    cached(workspace)
    assert list((tmp_path / "elsewhere").glob("*.entry"))


@pytest.mark.parametrize("damage", ["truncate", "edit", "folder", "fifo", "copy"])
def test_a_damaged_or_foreign_cache_costs_only_time(workspace, analysed, damage):
    expected = cached(workspace.write({"a.py": PINNED}))
    folder = workspace.root / ".lintlife_cache"
    if damage == "copy":
        shutil.copytree(folder.rename(workspace.root.parent / "original"), folder)
    for entry in list(folder.glob("*.entry")):
        content = entry.read_bytes()
        if damage in ("folder", "fifo"):
            entry.unlink()
            (os.mkdir if damage == "folder" else os.mkfifo)(entry)
        elif damage != "copy":
            edited = content.replace(b"high", b"low").replace(b"weakref", b"weakfer")
            entry.write_bytes(content[:90] if damage == "truncate" else edited)
    assert cached(workspace) == expected
    assert analysed == ["a.py", "a.py"]


def test_nothing_is_written_through_a_link(workspace, tmp_path):
    (tmp_path / "target").mkdir()
    (workspace.root / ".lintlife_cache").symlink_to(tmp_path / "target")
    assert len(cached(workspace.write({"a.py": PINNED}))) == 1
    assert list((tmp_path / "target").iterdir()) == []


def test_an_unusable_location_is_no_error(workspace):
    assert len(cached(workspace.write({"a.py": PINNED, ".lintlife_cache": "a file"}))) == 1


def test_it_stays_bounded(workspace, monkeypatch):
    monkeypatch.setattr(cache_folder, "MOST_BYTES", 1)
    for number in range(3):
        cached(workspace.write({"a.py": PINNED, "lintlife.toml": f"max-file-size = {number + 1}"}))
    assert len(list((workspace.root / ".lintlife_cache").glob("*.entry"))) == 1


def test_concurrent_runs_agree(workspace):
    workspace.write({f"m{n}.py": PINNED for n in range(8)})
    command = [sys.executable, "-P", "-m", "lintlife", "check"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    outputs = {run.communicate()[0] for run in runs}
    assert outputs == {workspace.run("check", "--no-cache").stdout, workspace.run("check").stdout}


def test_settings_that_change_no_analysis_keep_the_cache(workspace, analysed):
    cached(workspace.write({"a.py": PINNED}))
    assert len(cached(workspace.write({"lintlife.toml": "strict = true\n"}))) == 1
    assert analysed == ["a.py"]


MIXED = {"child.py": CHILD, "base.py": "class Base:\n    def end(self): ...\n", **ARENA_PROJECT}


def commented(name, text):
    mark = "#" if name.endswith(".py") else "//"
    first, rest = text.split("\n", 1)
    return f"{mark} one\n\n{first}\n{mark} two\n{rest}\n{mark} three\n"


def test_comments_cost_no_analysis_and_locations_follow_them(workspace, analysed):
    before = workspace.write(MIXED).check(cache=True)
    analysed.clear()
    workspace.write({name: commented(name, text) for name, text in MIXED.items()})
    after = workspace.check(cache=True)
    assert analysed == []
    assert after == workspace.check() != before


def test_an_edit_costs_only_the_files_that_read_it(workspace, analysed):
    others = {"other.py": "def f():\n    pass\n", "other.cc": "void f() {\n}\n"}
    cached(workspace.write(MIXED | others))
    analysed.clear()
    workspace.write({"other.py": "def f():\n    print()\n", "other.cc": "void f() {\n  f();\n}\n"})
    assert (len(cached(workspace)), analysed) == (2, [])


def test_a_native_edit_costs_its_callers_only_if_it_has_an_effect(workspace, analysed):
    harmless = BRIDGE_PROJECT["module.cc"].replace("PyDict_Clear(table);", "")
    assert cached(workspace.write(BRIDGE_PROJECT | {"module.cc": harmless}), "page.py") == []
    workspace.write({"module.cc": harmless.replace("Py_RETURN", "(void)0; Py_RETURN")})
    assert (cached(workspace, "page.py"), analysed) == ([], ["page.py"])
    assert len(cached(workspace.write(BRIDGE_PROJECT), "page.py")) == 1


LIBRARY = """\
HOOKS = []
def keep(f):
    HOOKS.append(f)
def other():
    pass
def tidy():
    pass
"""
USER = "import library\nclass U:\n    def f(self):\n        library.keep(self.f)\n"


def test_an_edit_of_a_library_reaches_all_its_users(workspace, analysed):
    def after(old, new):
        text = Path("library.py").read_text()
        assert old in text
        workspace.write({"library.py": text.replace(old, new)})
        analysed.clear()
        result = workspace.check(*users, cache=True, jobs=1, min_confidence="low")
        names = sorted(analysed)
        assert result == workspace.check(*users, min_confidence="low")
        return sum(
            finding.confidence is lintlife.Confidence.HIGH for finding in result.findings
        ), names

    users = ["a.py", "b.py"]  # one worker parses the library, and both must depend on it
    workspace.write({"library.py": LIBRARY.replace("HOOKS.append(f)", "f()")})
    workspace.write(dict.fromkeys(users, USER + "        library.HOOKS.append(len)\n" + PINNED))
    assert after("", "") == (2, users)
    assert after("other():\n", "other():\n    # idle\n") == (2, [])
    assert after("f()", "HOOKS.append(f)") == (4, users)
    assert after("HOOKS = []\n", "HOOKS = []\ntidy = None\n") == (4, users)
    assert after("tidy():\n", "tidy():\n    HOOKS.clear()\ntidy()\ndef rest():\n") == (2, users)
    assert after("HOOKS.clear()", "pass") == (4, users)
    assert after("tidy():\n", "tidy():\n    HOOKS.clear()\n") == (2, users)


# A library with a slot for a statement, that statement, and a user to whom it gives a finding.
SEEN_BY_CALLERS = {
    "a store": ("HOOKS = []\ndef keep(f):\n    {}\n", "HOOKS.append(f)", USER),
    "a call": (
        "HOOKS = []\ndef add(f):\n    HOOKS.append(f)\ndef keep(f):\n    {}\nadd(len)\n",
        "add(f)",
        USER,
    ),
    "a library's use": ("import atexit\ndef keep(f):\n    {}\n", "atexit.register(f)", USER),
    "a result": (
        "HOOKS = []\ndef hooks():\n    {}\n",
        "return HOOKS",
        USER.replace("keep(", "hooks().append("),
    ),
    "a result that is made from a word": (
        "import asyncio\ndef spawn(job):\n    {}\n",
        "return asyncio.create_task(job)",
        "import library\nasync def f(job):\n    library.spawn(job)\n",
    ),
    "a shared write": (
        "import os\ndef enter(folder):\n    {}\n",
        "os.chdir(folder)",
        "import os, library\ndef f(folder, work):\n    old = os.getcwd()\n"
        "    library.enter(folder)\n    work()\n    library.enter(old)\n",
    ),
}


@pytest.mark.parametrize(
    ("library", "statement", "user"), SEEN_BY_CALLERS.values(), ids=SEEN_BY_CALLERS
)
def test_a_statement_that_callers_see_reaches_their_screen(workspace, library, statement, user):
    workspace.write({"library.py": library.format("pass"), "user.py": user})
    assert workspace.check(cache=True, min_confidence="low").findings == ()
    workspace.write({"library.py": library.format(statement)})
    after = workspace.check(cache=True, min_confidence="low")
    assert after == workspace.check(min_confidence="low")
    assert "user.py" in {finding.location.path for finding in after.findings}


CACHED_METHOD = "import functools\nclass A:\n    @functools.cache\n    def f(self): ...\nA().f()\n"
LEAKING_MACRO = PLANNER.replace("Node* plan", "#define A \\\n\nNode* plan")
LOOK_LIKE_COMMENTS = {
    "noqa": ("a.py", CACHED_METHOD.replace("cache\n", "cache  # noqa: B019\n"), CACHED_METHOD),
    "encoding": ("a.py", f"{PINNED}# é\n", f"# coding: ascii\n{PINNED}# é\n"),
    "end of a macro": ("src/plan.cc", LEAKING_MACRO, LEAKING_MACRO.replace("\\\n\n", "\\\n")),
    "continued comment": (
        "src/plan.cc",
        *(PLANNER.replace("Node* p", f"// a{end}\nNode* p") for end in ("", "\\")),
    ),
    "column": ("src/plan.cc", *(PLANNER.replace("{", b) for b in ("{", "{/**/"))),
    "in a string": (
        "a.py",
        *(PINNED.replace("close)", f'close, """\n{x}""")') for x in ("#a\n", "#b\n")),
    ),
}


@pytest.mark.parametrize(
    ("name", "old", "new"), LOOK_LIKE_COMMENTS.values(), ids=LOOK_LIKE_COMMENTS
)
def test_an_edit_that_only_looks_idle_is_noticed(workspace, name, old, new):
    before = workspace.write({**ARENA_PROJECT, name: old}).check(cache=True, min_confidence="low")
    after = workspace.write({name: new}).check(cache=True, min_confidence="low")
    assert after == workspace.check(min_confidence="low") != before


def restore(source, target):
    """As an archive does: with new inodes and times."""
    return shutil.copytree(source, target, copy_function=shutil.copyfile)


def test_a_restored_cache_serves_a_checkout_in_another_folder(
    workspace, tmp_path, monkeypatch, analysed
):
    monkeypatch.setenv("LINTLIFE_CACHE_DIR", str(tmp_path / "saved"))
    expected = workspace.write(MIXED).check(cache=True).findings
    lintlife.check(restore(workspace.root / "include", tmp_path / "another project"))
    for saved, restored in (("saved", "first"), ("first", "second")):
        monkeypatch.setenv(
            "LINTLIFE_CACHE_DIR", str(restore(tmp_path / saved, tmp_path / restored))
        )
        monkeypatch.chdir(restore(workspace.root, tmp_path / f"{restored} checkout"))
        analysed.clear()
        assert (lintlife.check().findings, analysed) == (expected, [])
    Path("include/core/node.h").write_text(PLAIN_NODE)
    assert (lintlife.check().findings, analysed) == (expected[:1], ["plan.cc"])


@pytest.mark.parametrize("place", ["inner/.lintlife_cache", "inner/kept", "kept", "link/kept"])
def test_a_cache_that_a_checkout_ships_is_never_believed(
    workspace, tmp_path, monkeypatch, analysed, place
):
    workspace.write({".git/HEAD": "", "inner/.git/HEAD": "", "inner/a.py": PINNED})
    (workspace.root / "link").symlink_to(tmp_path)
    monkeypatch.chdir("inner")
    monkeypatch.setenv("LINTLIFE_CACHE_DIR", str(tmp_path / "forged"))
    cached(workspace)
    restore(tmp_path / "forged", workspace.root / place)
    monkeypatch.setenv(
        "LINTLIFE_CACHE_DIR", "" if "lintlife" in place else str(workspace.root / place)
    )
    assert (len(cached(workspace)), analysed) == (1, ["a.py", "a.py"])
