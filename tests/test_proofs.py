"""The examples on each rule's page are linted, and then run.

Both forms of an example run under the same driver in `proofs/`. `<rule>.py` imports the example
as the module `example`. For C++, `<rule>.cpp` includes it and is built into that module, or into
a program under LeakSanitizer if there is no `<rule>.py`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import pybind11
import pytest

from lintlife.core.language import Language
from lintlife.engine.registry import all_rules

DRIVERS = Path(__file__).parent / "proofs"
SUPPORT = DRIVERS / "support"
HEADINGS = {"bad": "Example", "good": "Use instead"}
COMPILER = shlex.split(os.environ.get("CXX") or "g++")
MODULE_FLAGS = (
    "-DNDEBUG",  # as released: without pybind11's own checks of the GIL
    "-fPIC",
    "-fsized-deallocation",
    "-fvisibility=hidden",
    f"-I{SUPPORT}",
    f"-I{pybind11.get_include()}",
    f"-I{sysconfig.get_path('include')}",
)


@dataclass(frozen=True)
class Outcome:
    """What a run prints, and how it ends."""

    output: str
    ending: str = "exits"


def proof(bad, good):
    return {"bad": Outcome(bad) if isinstance(bad, str) else bad, "good": Outcome(good)}


PROOFS = {
    "arena-skips-destructor": proof(Outcome("done", "leaks"), "done"),
    "binding-frees-borrowed": proof("0", "90"),
    "binding-leaks-object": proof("leaked", "freed"),
    "borrowed-reference-released": proof("freed under its owner", "alive"),
    "buffer-not-released": proof("BufferError", "resized"),
    "cache-pins-instance": proof("leaked", "freed"),
    "closure-in-global": proof("leaked, listeners: 1", "freed, listeners: 0"),
    "dangling-ffi-pointer": proof("[255, 255, 255, 255]", "[0, 2, 4, 6]"),
    "dead-weak-callback": proof("dead", "redrawn"),
    "dealloc-leaks-member": proof("leaked", "freed"),
    "dealloc-while-tracked": proof("within the collector's reach", "out of reach"),
    "del-at-shutdown": proof("left behind", "removed"),
    "del-before-init": proof("AttributeError, left open", "released"),
    "del-closes-borrowed": proof("closed", "soup, pie"),
    "del-mutates-global": proof("[]", "['new']"),
    "del-takes-lock": proof(Outcome("", "hangs"), "open tickets: 0"),
    "dropped-task": proof("Task was destroyed but it is pending!", "delivered"),
    "exception-cycle": proof("leaked", "freed"),
    "exit-hook-pins-instance": proof("leaked and open", "freed and closed"),
    "finalize-pins-owner": proof("leaked", "freed"),
    "finalize-pins-referent": proof("leaked and open", "freed and closed"),
    "finalizer-pileup": proof("finalizers: 100", "finalizers: 1"),
    "gil-at-shutdown": proof(Outcome("done", "crashes"), "done"),
    "id-key-outlives-object": proof("{3}", "{9}"),
    "import-in-static-init": proof(Outcome("", "hangs"), "imported codec"),
    "instance-in-global": proof("leaked", "freed"),
    "missing-keep-alive": proof("[0, 0, 0]", "[4, 8, 15]"),
    "python-without-gil": proof(Outcome("calling", "crashes"), "calling\n499500"),
    "reference-leak": proof("leaked", "freed"),
    "self-cycle": proof("waits for the collector", "freed"),
    "static-python-handle": proof(Outcome("done", "crashes"), "done"),
    "thread-blocks-exit": proof(Outcome("sent", "hangs"), "sent"),
    "thread-pins-owner": proof("leaked, threads: 2", "freed, threads: 1"),
    "unguarded-global-patch": proof("still patched", "restored"),
    "use-after-release": proof("freed under its owner", "alive"),
    "view-without-owner": proof("[0.0, 0.0, 0.0]", "[1.0, 1.0, 1.0]"),
    "wait-under-gil": proof(Outcome("", "hangs"), "ran"),
    "weak-key-pinned-by-value": proof("leaked, views: 1", "freed, views: 0"),
}


def rules_of(language):
    return [name for name, rule in all_rules().items() if rule.language is language]


def example(rule, form):
    """The code block of one form, as a file for `Workspace.write`."""
    section = all_rules()[rule].documentation.split(f"\n## {HEADINGS[form]}\n")[1].split("\n## ")[0]
    [(language, code)] = re.findall(r"^```(python|cpp)\n(.*?)^```$", section, re.M | re.S)
    return {"example.py" if language == "python" else "example.cpp": code}


def driver(rule, suffix):
    return DRIVERS / (rule.replace("-", "_") + suffix)


def ending(run):
    if run.returncode < 0:
        return "crashes"
    if run.returncode and run.stderr.startswith("Timeout ("):
        return "hangs"
    if run.returncode and "LeakSanitizer: detected memory leaks" in run.stderr:
        return "leaks"
    return "fails" if run.returncode or run.stderr else "exits"


def assert_outcome(workspace, command, expected):
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(workspace.root), str(SUPPORT)]),
        "PYTHONUNBUFFERED": "1",
        "LSAN_OPTIONS": "",
        # Only a hang is waited out, so a busy machine cannot fail a program that works.
        "WATCHDOG_SECONDS": "1" if expected.ending == "hangs" else "30",
    }
    run = subprocess.run(
        command, cwd=workspace.root, env=environment, capture_output=True, text=True, timeout=60
    )
    assert Outcome(run.stdout.strip(), ending(run)) == expected, run.stderr


def build(*arguments):
    if not shutil.which(COMPILER[0]):
        pytest.skip(f"needs a C++ compiler, and {COMPILER[0]} was not found (set CXX)")
    command = [*COMPILER, "-std=c++17", "-O0", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr


@pytest.fixture(scope="module")
def precompiled_header(tmp_path_factory):
    header = shutil.copy(SUPPORT / "precompiled.h", tmp_path_factory.mktemp("header"))
    build(*MODULE_FLAGS, "-x", "c++-header", header, "-o", f"{header}.gch")
    yield header
    os.remove(f"{header}.gch")  # over 100 MB, and pytest keeps its last few folders


@pytest.mark.parametrize("rule", all_rules())
def test_bad_form_is_reported(workspace, rule):
    result = workspace.write(example(rule, "bad")).check(select=["ALL", rule])
    assert rule in {finding.rule for finding in result.findings}
    assert result.not_checked == ()


@pytest.mark.parametrize("rule", all_rules())
def test_good_form_is_not_reported(workspace, rule):
    result = workspace.write(example(rule, "good")).check(min_confidence="low")
    assert (result.files, result.findings, result.not_checked) == (1, (), ())


def test_every_rule_has_a_proof():
    rules = {name for name, rule in all_rules().items() if rule.language}
    assert set(PROOFS) == rules
    assert {path.stem.replace("_", "-") for path in DRIVERS.glob("*.*")} == rules
    assert [rule for rule in rules if PROOFS[rule]["bad"] == PROOFS[rule]["good"]] == []


@pytest.mark.parametrize("form", HEADINGS)
@pytest.mark.parametrize("rule", rules_of(Language.PYTHON))
def test_python_example_runs_as_documented(workspace, rule, form):
    workspace.write(example(rule, form))
    assert_outcome(workspace, [sys.executable, driver(rule, ".py")], PROOFS[rule][form])


def build_module(request, root, *source):
    flags = MODULE_FLAGS
    if "pybind11" in (root / "example.cpp").read_text():  # its header alone costs seconds
        flags += ("-include", request.getfixturevalue("precompiled_header"))
    # -Bsymbolic makes the module use poison.h even if the C++ library is already loaded.
    link = ("-shared", "-Wl,-Bsymbolic", "-o", root / "example.so")
    build(*flags, *source, *link)


LATE_DESTRUCTOR = """#include <pybind11/pybind11.h>
namespace py = pybind11;
struct Hook {
  py::object callback;
  ~Hook() {
    %s
    py::gil_scoped_acquire gil;
    callback = py::object();
  }
};
static Hook hook;
PYBIND11_MODULE(example, m) { m.def("keep", [](py::object given) { hook.callback = given; }); }
"""


@pytest.mark.parametrize("is_followed", [False, True], ids=["early return alone", "as advised"])
def test_the_advice_for_a_destructor_ends_the_crash(workspace, request, is_followed):
    workspace.write({"example.cpp": LATE_DESTRUCTOR % ""})
    (finding,) = workspace.check(select=["gil-at-shutdown"]).findings
    condition, call, member = re.findall("`(.*?)`", finding.help)
    release = f"{member}.{call};" if is_followed else ""
    workspace.write({"example.cpp": LATE_DESTRUCTOR % f"if ({condition}) {{ {release} return; }}"})
    rules = {finding.rule for finding in workspace.check().findings}
    assert rules == (set() if is_followed else {"gil-at-shutdown", "static-python-handle"})
    build_module(request, workspace.root, workspace.root / "example.cpp")
    command = [sys.executable, "-c", "import example; example.keep(lambda: 0); print('done')"]
    assert_outcome(workspace, command, Outcome("done", "exits" if is_followed else "crashes"))


@pytest.mark.parametrize("form", HEADINGS)
@pytest.mark.parametrize("rule", rules_of(Language.CPP))
def test_cpp_example_runs_as_documented(workspace, request, rule, form):
    root = workspace.write(example(rule, form)).root
    source = (f"-I{root}", driver(rule, ".cpp"))
    if driver(rule, ".py").exists():
        build_module(request, root, *source)
        command = [sys.executable, driver(rule, ".py")]
    else:
        build("-fsanitize=leak", *source, "-o", root / "program")
        command = [root / "program"]
    assert_outcome(workspace, command, PROOFS[rule][form])
