"""How `trace` runs a command, and where its report goes."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from tracing import Trace, on_each_python, trace

from lintlife.report import FORMATS

LEAK = """
KEPT = []
def work():
    KEPT.append([0])
print("hello")
for _ in range(20):
    work()
"""
SELF_PORTRAIT = '''
"""A script."""
import gc, os, sys, warnings, weakref
"\\d"
class Thing: pass
def main():
    thing = Thing()
    alive = weakref.ref(thing)
    for n in range(20):
        if n == 12:
            continue
        KEPT.append([n])
    else:
        del thing
        print(alive(), n)
KEPT = []
main()
print(sorted(globals()), __file__, __doc__, __spec__, __package__, type(__loader__))
print(sys.argv, sys.path, gc.isenabled(), gc.get_freeze_count(), sys.gettrace())
print(sys.stdin.read(), sys.modules["sitecustomize"].MARK, round(sys.getswitchinterval(), 6))
for _ in None:
    pass
'''


@on_each_python
def test_the_program_runs_as_it_would_alone(workspace, python):
    workspace.write({"bin/main.py": SELF_PORTRAIT, "site/sitecustomize.py": "MARK = 'mine'\n"})
    command = (python, "-W", "default", "bin/main.py", "--flag")
    env = {"PYTHONPATH": "site"}
    alone = subprocess.run(
        command, env=os.environ | env, input="typed", capture_output=True, text=True
    )
    traced = workspace.run("trace", "-q", "--", *command, env=env, input="typed")
    assert "typed mine" in alone.stdout
    assert traced.stdout.startswith(alone.stdout)
    assert traced.stderr.endswith("warning: the command exited with 1\n")
    assert [line for line in alone.stderr.splitlines() if line not in traced.stderr] == []


def test_a_function_that_is_handed_over_keeps_its_bytecode(workspace):
    code = """
        import marshal
        def kernel():
            for _ in range(9):
                pass
        marshal.dumps((lambda function: function)(kernel).__code__)
        for _ in range(9):
            kernel()
    """
    assert trace(workspace, code).report["warnings"] == []


@pytest.mark.parametrize("form", FORMATS)
def test_each_format(workspace, form):
    workspace.write({"main.py": LEAK})
    run = workspace.run("trace", "--output-format", form, "--", sys.executable, "main.py")
    assert (run.returncode, "objects-pile-up" in run.stdout) == (1, True)
    assert ("hello" in run.stdout) == (form in ("text", "concise")) != ("hello" in run.stderr)
    if form in ("json", "sarif", "gitlab"):
        assert json.loads(run.stdout)


def test_a_comment_suppresses_and_check_accepts_it(workspace):
    code = LEAK.replace("[0])", "[0])  # lintlife: ignore[objects-pile-up]: a log")
    traced = trace(workspace, code)
    assert (traced.run.returncode, traced.report["summary"]["suppressed"]) == (0, 1)
    assert workspace.places("main.py") == []


@pytest.mark.parametrize("code", ["print(1)", "for _ in range(3): pass", "def (", ""])
def test_nothing_to_compare_is_no_all_clear(workspace, code):
    workspace.write({"main.py": code})
    run = workspace.run("trace", "--strict", "--", sys.executable, "main.py")
    assert (run.returncode, "There was nothing to compare" in run.stdout) == (1, True)
    assert "repeat the work" in run.stderr


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["absent-program"], "cannot run"),
        ([sys.executable, "-I", "-c", "1"], "nothing was watched"),
    ],
)
def test_a_command_that_cannot_be_watched(workspace, command, cause):
    run = workspace.run("trace", "--", *command)
    assert (run.returncode, cause in run.stderr) == (2, True)


@pytest.mark.parametrize(
    ("last", "when"), [("os.abort()", "before"), ("atexit.register(os.abort)", "during")]
)
def test_death_by_a_signal(workspace, last, when):
    traced = trace(workspace, f"import atexit, os\n{LEAK}{last}\n")
    [gap] = traced.gaps
    assert gap.startswith(f"it died of SIGABRT {when} shutdown: run `lintlife check --select crash")
    assert traced.lines == ["KEPT.append([0])"]


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["as a terminal does", "to it alone"])
def test_ctrl_c_gives_the_report_so_far(workspace, tmp_path, send):
    code = """
        import time
        KEPT = []
        def work():
            KEPT.append([0])
            if len(KEPT) == 40:
                open("ready", "w").close()
            time.sleep(0.01)
        while True:
            work()
    """
    workspace.write({"main.py": code})
    (scratch := tmp_path / "scratch").mkdir()
    process = subprocess.Popen(
        [sys.executable, "-m", "lintlife", "trace", "--", sys.executable, "main.py"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not os.path.exists("ready") and process.poll() is None:
        time.sleep(0.05)
    assert [path.stat().st_mode & 0o777 for path in scratch.iterdir()] == [0o700]
    send(process.pid, signal.SIGINT)
    assert "KEPT.append([0])" in process.communicate(timeout=60)[0]
    assert (process.returncode, list(scratch.iterdir())) == (130, [])


def test_a_request_to_end_is_passed_on(workspace):
    code = """
        import os, signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(5))
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(60)
    """
    command = ("trace", "--", sys.executable, "main.py")
    run = workspace.write({"main.py": code}).run(*command, start_new_session=True)
    assert (run.returncode, "exited with 5" in run.stdout) == (130, True)


def test_a_fault_in_the_probe_leaves_the_program_alone(workspace):
    broken = "import sys\nsys.modules['_lintlife_probe.rounds'].Census = None\n"
    workspace.write({"main.py": f"{broken}{LEAK}print('end')\nsys.exit(7)\n"})
    run = workspace.run("trace", "--", sys.executable, "main.py")
    assert run.stdout.startswith("hello\nend\n")
    assert (run.returncode, "exited with 7" in run.stdout) == (2, True)
    assert "lintlife has a bug" in run.stderr


def test_check_imports_nothing_of_it(workspace):
    code = "import lintlife, lintlife.cli, sys; lintlife.check('.'); print(*sys.modules)"
    workspace.write({"main.py": LEAK})
    modules = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "lintlife.engine.run" in modules
    assert "lintlife.trace" not in modules


SUITE = """
import logging, threading, warnings
from unittest import mock
import library, pytest

NOTES, SPY, ONCE = [], mock.Mock(), set()

def test_exports():
    library.export()

@pytest.mark.parametrize("number", range(5))
def test_holds_things(number, caplog, tmp_path, monkeypatch):
    NOTES.append(library.Model())
    SPY(library.Model())
    warnings.warn(f"note {len(NOTES)}")
    logging.getLogger().error("%s", library.Model())
    monkeypatch.syspath_prepend(tmp_path)

def test_runs_once():
    if ONCE:
        threading.Event().wait()
    ONCE.add(1)

def test_fails():
    assert not library.Model()
"""
MODELS = """
import weakref
EXPORTED, ALIVE = [], weakref.WeakKeyDictionary()
class Model:
    def __init__(self):
        ALIVE[self] = [0]
def export():
    EXPORTED.append(Model())
"""


def test_the_probe_does_not_report_itself(workspace):
    workspace.write({"test_it.py": "def test_nothing():\n    assert True\n"})
    traced = Trace(workspace, sys.executable, "-m", "pytest", flags=("--min-confidence", "low"))
    assert (traced.findings, traced.gaps) == ([], [])


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_suite(workspace, workers):
    workspace.write({"test_it.py": SUITE, "library.py": MODELS})
    traced = Trace(workspace, sys.executable, "-m", "pytest", "-q", "-pxdist", "-n", workers)
    assert traced.lines == ["EXPORTED.append(Model())"]
    assert ("library.export()", "called from here") in traced.trail
    assert "1 failed, 7 passed, 5 warnings" in traced.run.stdout
    assert (
        "1 test failed when repeated, the first being test_it.py::test_runs_once" in traced.gaps[0]
    )
