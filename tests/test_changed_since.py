import pytest
from conftest import Workspace
from samples import (
    ARENA_PLACE,
    ARENA_PROJECT,
    BINDING,
    PINNED,
    PINNED_LINE,
    PINNED_RULE,
    PLAIN_NODE,
    UNPINNED,
)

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


def test_a_rename_with_an_edit_blames_only_the_edit(workspace):
    workspace.write({"spool.py": PINNED}).commit()
    (workspace.root / "spool.py").unlink()
    twin = "    def again(self):\n        weakref.finalize(self, self.close)\n"
    workspace.write({"io/buffered.py": PINNED + twin})
    assert [line for _, line, _ in workspace.places(changed_since="HEAD")] == [12]


def test_a_submodule_is_compared_with_the_commit_that_it_was_at(workspace, tmp_path):
    library = Workspace(tmp_path / "library").write({"old.py": PINNED}).commit()
    workspace.write({"a.py": ""}).commit()
    workspace.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "lib")
    workspace.commit()
    Workspace(workspace.root / "lib").write({"new.py": PINNED}).commit().write({"raw.py": PINNED})
    found = workspace.places(changed_since="HEAD")
    assert [path for path, _, _ in found] == ["lib/new.py", "lib/raw.py"]


@pytest.fixture
def clone(workspace, tmp_path):
    """Of a repository in which `work` edits the end of a.py, while `main` has fixed it."""
    origin = Workspace(tmp_path / "origin").write({"a.py": PINNED}).commit()
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git("branch", "work")
    origin.write({"a.py": UNPINNED}).commit().git("switch", "work")
    origin.write({"a.py": PINNED + "# edited\n"}).commit()
    return lambda *flags: workspace.git("clone", *flags, origin.root.as_uri(), ".")


def test_a_shallow_clone_is_told_to_fetch(workspace, clone):
    clone("--depth=1", "--no-single-branch")
    for revision in ("origin/main", "HEAD~1"):
        with pytest.raises(UsageError, match=r"shallow.*`git fetch --unshallow`"):
            workspace.check(changed_since=revision)
    workspace.git("fetch", "--unshallow")
    assert workspace.places(changed_since="origin/main") == []


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_is_told_to_fetch(workspace, clone, kind, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    clone(f"--filter={kind}")
    with pytest.raises(UsageError, match="this clone is partial") as refusal:
        workspace.check(changed_since="origin/main")
    workspace.git(*str(refusal.value).split("`")[1].split()[1:])
    assert workspace.places(changed_since="origin/main") == []


def test_gits_own_refusal_is_passed_on(workspace, monkeypatch):
    workspace.write({"a.py": PINNED}).commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(UsageError, match=r"dubious ownership.*safe\.directory"):
        workspace.check(changed_since="HEAD")


RELEASED = """\
#include <Python.h>
int has_length(PyObject *o) {
  PyObject *method = PyObject_GetAttrString(o, "__len__");
  if (!method) return 0;
  note(1);
  Py_DECREF(method);
  note(2);
  note(3);
  return 1;
}
"""
LEAKING = RELEASED.replace("  Py_DECREF(method);\n", "")
LEAK = ("a.c", 3, "reference-leak")


@pytest.mark.parametrize("cache", [False, True])
def test_a_deletion_away_from_the_trail_is_blamed(workspace, cache):
    workspace.write({"a.c": RELEASED, "old.c": LEAKING.replace("has_", "had_")}).commit()
    workspace.write({"a.c": LEAKING})
    for _ in range(2):
        assert workspace.places(changed_since="HEAD", cache=cache) == [LEAK]
    assert len(workspace.places(cache=cache)) == 2


@pytest.mark.parametrize(
    ("old", "new"), [("note(2)", "note(4)"), ("has_length", "is_sized"), ("#inc", "int n;\n#inc")]
)
def test_an_edit_around_an_old_finding_is_not_blamed(workspace, old, new):
    workspace.write({"a.c": LEAKING}).commit().write({"a.c": LEAKING.replace(old, new)})
    run = workspace.run("check", "--changed-since", "HEAD")
    assert (run.returncode, "(1 older than the change" in run.stdout) == (0, True)


def test_an_edit_of_a_helper_in_another_file_is_blamed(workspace):
    helper = "#include <Python.h>\nvoid finish(PyObject *o) {\n  Py_DECREF(o);\n}\n"
    workspace.write({"a.c": RELEASED.replace("Py_DECREF", "finish"), "b.c": helper}).commit()
    workspace.write({"b.c": helper.replace("  Py_DECREF(o);\n", "")})
    assert workspace.places(changed_since="HEAD") == [LEAK]


def test_a_finding_that_was_low_before_is_blamed(workspace):
    rarely = "  PyObject *list = PyList_New(0);\n  if (!list) return 0;\n  Py_DECREF(list);\n"
    before = RELEASED.replace("  note(1);\n", rarely + "  note(1);\n")
    workspace.write({"a.c": before}).commit()
    assert (workspace.places(), workspace.places(min_confidence="low")) == ([], [LEAK])
    workspace.write({"a.c": before.replace("  Py_DECREF(method);\n", "")})
    assert workspace.places(changed_since="HEAD") == [LEAK]


def test_a_policy_removed_from_a_later_line_of_a_binding_is_blamed(workspace):
    workspace.write({"a.cc": BINDING.replace('"doc"', 'nb::keep_alive<1, 2>(), "doc"')}).commit()
    workspace.write({"a.cc": BINDING})
    assert workspace.places(changed_since="HEAD") == [("a.cc", 7, "missing-keep-alive")]


REGISTERED = """\
sessions = []


class Session:
    def __init__(self):
        sessions.append(self)

    def close(self):
        self.is_open = False
        sessions.remove(self)
        self.is_flushed = True
        self.is_closed = True

    def __exit__(self, *details):
        self.close()
"""


@pytest.mark.parametrize("cache", [False, True])
def test_a_removal_deleted_from_another_method_is_blamed(workspace, cache):
    workspace.write({"a.py": REGISTERED, "old.py": PINNED}).commit()
    workspace.write({"a.py": REGISTERED.replace("        sessions.remove(self)\n", "")})
    for _ in range(2):
        found = workspace.places(changed_since="HEAD", cache=cache, min_confidence="low")
        assert found == [("a.py", 6, "instance-in-global")]


SHADOWED = {
    "inc/config.h": "#define DROP(x) (void)(x)\n",
    "src/m.c": """
        #include <Python.h>
        #include "config.h"
        static PyObject *f(PyObject *self, PyObject *given) {
          PyObject *list = PySequence_List(given);
          if (!list) return NULL;
          DROP(list);
          Py_RETURN_NONE;
        }
        static PyMethodDef methods[] = {{"f", f, METH_O, NULL}, {NULL}};
    """,
}


def test_a_deleted_header_brings_a_finding_about(workspace):
    workspace.write(SHADOWED | {"src/config.h": "#define DROP(x) Py_DECREF(x)\n"}).commit()
    workspace.git("rm", "src/config.h")
    assert workspace.places(changed_since="HEAD") == [("src/m.c", 4, "reference-leak")]
    assert workspace.commit().places(changed_since="HEAD") == []


def test_so_does_a_new_header_that_shadows_another(workspace):
    workspace.write(SHADOWED | {"inc/config.h": "#define DROP(x) Py_DECREF(x)\n"}).commit()
    workspace.write({"src/config.h": SHADOWED["inc/config.h"]})
    assert workspace.places(changed_since="HEAD") == [("src/m.c", 4, "reference-leak")]


def test_so_does_a_deleted_package_that_released_the_entries(workspace):
    bus = "HOOKS = []\ndef listen(hook):\n    HOOKS.append(hook)\n"
    view = "import bus\nclass View:\n    def __init__(self):\n        bus.listen(self.draw)\n"
    files = {"bus.py": bus, "view.py": view + "    def draw(self): ...\n"}
    workspace.write(files | {"tidy/run.py": "import bus\ndef end():\n    bus.HOOKS.clear()\nend()"})
    workspace.commit().git("rm", "-r", "tidy")
    assert workspace.places(changed_since="HEAD") == [("view.py", 4, "closure-in-global")]
