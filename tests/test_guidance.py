"""What lintlife tells a new user: hints, warnings, the summary and help."""

import json

import pytest
from samples import BINDING, PINNED

ACCEPTED = "  // lintlife: ignore[missing-keep-alive]: pens live for ever"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("leaks", "leak"),
        ("memory-leak", "leak"),
        ("segfault", "crash"),
        ("deadlock", "hang"),
        ("double-free", "use-after-release"),
        ("reference-leaks", "reference-leak"),
    ],
)
def test_a_symptom_suggests_its_effect(workspace, typed, meant):
    for command in (["explain"], ["check", "--select"]):
        assert f"did you mean `{meant}`?" in workspace.run(*command, typed).stderr


@pytest.mark.parametrize(
    ("setting", "hint"),
    [
        ("include-dirs = []", "did you mean `cpp.include-dirs`?"),
        ("std = 'c++17'", "did you mean `cpp.std`?"),
        ("cpp.std = 'c11'", "`.c` files are always read as gnu17"),
    ],
)
def test_a_misplaced_setting_gets_a_hint(workspace, setting, hint):
    assert hint in workspace.write({"lintlife.toml": setting, "a.py": ""}).run("check").stderr


def test_an_absent_include_folder_is_a_warning_and_flags_keep_their_origin(workspace):
    workspace.write({"lintlife.toml": "cpp.include-dirs = ['inclde', '.']", "a.c": ""})
    run = workspace.run("check", "--strict", "-v", "-I", "nowhere")
    assert (run.returncode, run.stderr.count("there is no folder")) == (0, 2)
    assert f"-I: there is no folder {workspace.root / 'nowhere'};" in run.stderr
    assert "nowhere  (command line)" in run.stderr
    assert "inclde  (settings)" in run.stderr


def test_a_baseline_is_advised_only_until_it_is_set(workspace):
    command = ("check", "--write-baseline", "known.json")
    assert "To use it" in workspace.write({"a.py": PINNED}).run(*command).stdout
    workspace.write({"lintlife.toml": "baseline = 'known.json'"})
    assert workspace.run(*command).stdout == "Recorded 1 finding in known.json.\n"
    assert "To use it" in workspace.run("check", "--write-baseline", "other.json").stdout
    hunt = workspace.run("explain", "leak").stdout.rpartition(": lintlife ")[2].split()
    assert "Found 1 hazard" in workspace.run(*hunt).stdout


def test_hidden_findings_are_counted_as_more(workspace):
    bounded = PINNED + "\n\nSPOOL = Spool(None)\n"
    workspace.write({"a.py": PINNED, "b.py": bounded})
    ending = "at least 1 more with --min-confidence low\nFound 1 hazard in 2 files.\n"
    assert workspace.run("check").stdout.endswith(ending)


def test_the_reference_rules_are_listed_for_c_too(workspace):
    rows = [line.split()[:2] for line in workspace.run("rules").stdout.splitlines()]
    assert ["reference-leak", "C/C++"] in rows


@pytest.mark.parametrize("end", ["&Desk::set,", 'nb::arg("pen"),', '"doc");'])
def test_a_comment_on_any_line_of_a_binding_covers_it(workspace, end):
    result = workspace.write({"a.cc": BINDING.replace(end, end + ACCEPTED)}).check()
    assert (result.findings, result.suppressed) == ((), 1)


def test_a_comment_covers_only_its_own_link_of_a_chain(workspace):
    second = f'"doc (")\n      .def("use", &Desk::use,\n           "doc");{ACCEPTED}'
    workspace.write({"a.cc": BINDING.replace('"doc");', second)})
    assert workspace.places() == [("a.cc", 7, "missing-keep-alive")]


def test_a_comment_in_a_lambda_does_not_cover_the_call_around_it(workspace):
    body = f"[](Desk& d, Pen* p) {{\n  int unrelated = 0;{ACCEPTED}\n  d.pen = p;\n}},"
    workspace.write({"a.cc": BINDING.replace("&Desk::set,", body)})
    assert ("a.cc", 7, "missing-keep-alive") in workspace.places()


UNKNOWN_STATIC = """\
#include <nanobind/nanobind.h>
#include <atomic>
#include "engine.h"
static std::atomic<engine_level> level;
static engine_state state;
"""


def test_an_unjudged_static_is_named_and_an_atomic_is_none(workspace):
    [gap] = workspace.write({"a.cc": UNKNOWN_STATIC}).check().not_checked
    assert (gap.line, gap.cause) == (5, "`state` needs `engine.h`, which was not found")


@pytest.mark.parametrize(("name", "left"), [("static-python-handle", 0), ("crash", 0), ("hang", 1)])
def test_a_comment_silences_what_its_rule_could_not_check(workspace, name, left):
    source = UNKNOWN_STATIC.replace(" state;", f" state;  // lintlife: ignore[{name}]: plain data")
    result = workspace.write({"a.cc": source}).check()
    assert (len(result.not_checked), result.suppressed) == (left, 1 - left)
    assert len(result.findings) == left  # the comment, if it is unused


@pytest.mark.parametrize(
    ("files", "prefix"),
    [
        ({"a.cc": BINDING}, "nb::"),
        (
            {"a.cc": BINDING.replace("namespace nb = nanobind;", "").replace("nb::", "nanobind::")},
            "nanobind::",
        ),
        (
            {
                "a.cc": BINDING.replace("namespace nb = nanobind;", '#include "a.h"').replace(
                    "nb::", "b::"
                ),
                "a.h": "namespace b = nanobind;",
            },
            "b::",
        ),
    ],
)
def test_help_names_the_library_as_the_file_does(workspace, files, prefix):
    [finding] = workspace.write(files).check().findings
    assert f"`{prefix}keep_alive<1, 2>()`" in finding.help


STOLEN = """\
#include <Python.h>
#define PUT(v) item = (v); if (item == NULL) goto error; PyTuple_SET_ITEM(pair, n++, item)
PyObject *fill(PyObject *pair, PyObject *o) {
  int n = 0;
  PyObject *item, *name = PyObject_Str(o);
  if (name == NULL) return NULL;
  PUT(name);
  PUT(PyObject_Repr(o));
  return pair;
error:
  Py_XDECREF(name);
  return NULL;
}
"""


def test_a_release_after_a_steal_gets_help_that_fixes_it(workspace):
    [finding] = workspace.write({"a.c": STOLEN}).check(select=["use-after-release"]).findings
    steps = {step.location.line: step.label for step in finding.trail}
    assert steps[7] == "`PyTuple_SET_ITEM` takes the reference over"
    assert "set the variable to NULL" in finding.help
    fixed = STOLEN.replace("PUT(name);", "PUT(name); name = NULL;")
    assert workspace.write({"a.c": fixed}).places(select=["use-after-release"]) == []


def test_a_code_flow_is_in_the_order_of_execution(workspace):
    run = workspace.write({"a.c": STOLEN}).run(
        "check", "--output-format", "sarif", "--select", "use-after-release"
    )
    [result] = json.loads(run.stdout)["runs"][0]["results"]
    flow = [step["location"] for step in result["codeFlows"][0]["threadFlows"][0]["locations"]]
    lines = [step["physicalLocation"]["region"]["startLine"] for step in flow]
    assert (lines, flow[1]["message"]["text"]) == ([5, 6, 7, 8, 11], "`name == NULL` is false")


@pytest.mark.parametrize("taker", ["put", "PyModule_AddObject"])
@pytest.mark.parametrize("value", ["PyObject_Str(o)", "text = PyObject_Str(o)"])
def test_a_steal_on_success_is_told_apart_from_a_borrow(workspace, taker, value):
    before, _, given = value.rpartition(" = ")
    source = f"""\
        #include <Python.h>
        static int put(PyObject *to, const char *key, PyObject *value) {{
          if (!value || PyObject_SetAttrString(to, key, value) < 0) return -1;
          Py_DECREF(value);
          return 0;
        }}
        int describe(PyObject *o) {{
          {f"PyObject *{value};" if before else ""}
          if ({taker}(o, "text", {before or given}) < 0) return -1;
          return 0;
        }}
        """
    [finding] = workspace.write({"a.c": source}).check(min_confidence="low").findings
    assert finding.help.startswith(f"`{taker}` takes it over only on success: release it when")


VERSIONED = """\
#include <Python.h>
#ifdef _WIN32
#include <absent_on_this_platform.h>
#endif
#include <engine/engine.h>
#if ENGINE_VERSION >= 3
void show(PyObject *o) { Py_XDECREF(PyObject_Str(o)); }
#endif
"""


def test_a_missing_header_is_a_warning_only_where_its_macros_matter(workspace):
    workspace.write({"a.c": VERSIONED})
    for _ in ("fresh", "cached"):
        report = workspace.report("--strict")
        [warning] = report["warnings"]
        assert warning.startswith("`engine/engine.h` was not found, and 1 function uses")
        assert report["not_checked"] == []
    assert workspace.run("check", "--strict").returncode == 0
    for old, new in (("ENGINE_VERSION >= 3", "1"), ("#include <engine/engine.h>", "")):
        assert workspace.write({"a.c": VERSIONED.replace(old, new)}).check().warnings == ()
