import os
import shutil
import subprocess
import sys

import pytest
from samples import (
    ARENA_PLACE,
    ARENA_PROJECT,
    BRIDGE_PROJECT,
    OWNING_NODE,
    PINNED,
    PLAIN_NODE,
    UNPINNED,
)

from lintlife.engine import cache, workers


def cached(workspace, *paths):
    return workspace.places(*paths, cache=True)


@pytest.fixture
def analysed(monkeypatch):
    """The names of the files that reach a worker."""
    names, run_tasks = [], workers.run_tasks

    def spy(session, tasks, *rest):
        names.extend(os.path.basename(task.target.path) for task in tasks)
        return run_tasks(session, tasks, *rest)

    monkeypatch.setattr(workers, "run_tasks", spy)
    return names


def test_a_warm_run_analyses_only_what_changed(workspace, analysed):
    cold = workspace.write({"a.py": PINNED, **ARENA_PROJECT}).check(cache=True)
    assert sorted(analysed) == ["a.py", "plan.cc"]
    analysed.clear()
    assert workspace.check(cache=True) == cold
    assert cached(workspace.write({"a.py": UNPINNED})) == [ARENA_PLACE]
    assert analysed == ["a.py"]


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
    "module that was absent": ({"child.py": CHILD}, {"base.py": STATIC_BASE}),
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
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    cached(workspace.write({f"m{n}.py": PINNED for n in range(5)}))
    assert len(list((workspace.root / ".lintlife_cache").glob("*.entry"))) == 2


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
