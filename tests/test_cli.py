import json
import multiprocessing
import os
import pty
import signal
import subprocess
import sys

import pytest
from samples import ARENA_PROJECT, PINNED, PINNED_LINE, PINNED_RULE, UNPINNED

import lintlife
from lintlife.engine.registry import all_rules, watched_rules


def test_text_shows_the_source_and_the_trail(workspace):
    run = workspace.write(ARENA_PROJECT).run("check", "src")
    assert (run.returncode, run.stderr) == (1, "")
    lines = run.stdout.splitlines()
    assert lines[0].startswith("error[arena-skips-destructor]: `Node` owns memory through `buffer`")
    assert lines[1:9] == [
        " --> src/plan.cc:3:35",
        "  |",
        "3 | Node* plan(Arena& arena) { return arena.make<Node>(); }",
        "  |                                   ^^^^^^^^^^^^^^^^^^ constructed in the arena",
        " ::: include/core/node.h:8:10",
        "  |",
        "8 |   Buffer buffer;",
        "  |          ------ released only by ~Node",
    ]
    assert lines[-1] == "Found 1 hazard in 3 files."


def test_exit_codes(workspace):
    workspace.write({"bad.py": PINNED, "good.py": UNPINNED, "broken.py": PINNED + "def (:\n"})
    assert workspace.run("check", "good.py").returncode == 0
    assert workspace.run("check", "bad.py").returncode == 1
    assert workspace.run("check", "bad.py", "--exit-zero").returncode == 0
    assert workspace.run("check", "broken.py").returncode == 0
    assert workspace.run("check", "broken.py", "--strict").returncode == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "absent"], "absent: no such file or directory"),
        (["check", "--select", "del-mutate-global"], "did you mean `del-mutates-global`?"),
        (["check", "--ignore", "droped-task"], "did you mean `dropped-task`?"),
        (["explain", "arena"], "did you mean `arena-skips-destructor`?"),
        (["check", "--output-file", "absent/report"], "cannot write absent/report"),
        (["check", "--output-file", "."], "cannot write ."),
        (["check", "--shard", "3/2"], "is not K/N"),
        (["check", "--std", "c++2"], "unknown C++ standard"),
        (["check", "-D", "-fplugin=x"], "is not of the form NAME"),
        (["check", "--config", "absent.toml"], "absent.toml: cannot be read"),
        (["check", "--baseline", "absent.json"], "no such baseline"),
        (["check", "--changed-since", "main"], "needs a git repository"),
        (["check", "--selct", "x"], "--select"),
    ],
)
def test_bad_usage_gives_one_line(workspace, arguments, message):
    run = workspace.write({"bad.py": PINNED}).run(*arguments)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert message in run.stderr


def test_a_refused_run_leaves_an_earlier_report_alone(workspace):
    workspace.write({"report": "earlier"}).run("check", "absent", "-o", "report")
    assert (workspace.root / "report").read_text() == "earlier"


def test_output_file_keeps_text_on_the_terminal(workspace):
    run = workspace.write({"a.py": PINNED}).run("check", "--output-format", "sarif", "-o", "out")
    assert f"error[{PINNED_RULE}]" in run.stdout
    assert '"version": "2.1.0"' in (workspace.root / "out").read_text()


def test_statistics_and_quiet(workspace):
    workspace.write({"a.py": PINNED, "b.py": PINNED, "c.py": UNPINNED})
    assert workspace.run("check", "--statistics", "-q").stdout.split() == ["2", PINNED_RULE]
    run = workspace.run("check", "--quiet", "c.py")
    assert (run.stdout, run.stderr) == ("", "")


def test_low_findings_are_offered_but_not_shown(workspace):
    workspace.write({"tests/test_a.py": PINNED})
    run = workspace.run("check")
    assert (run.returncode, "--min-confidence medium, or low" in run.stdout) == (0, True)
    assert f"note[{PINNED_RULE}]" in workspace.run("check", "--min-confidence", "low").stdout


def test_paths_are_relative_to_the_root_or_to_the_working_directory(workspace):
    workspace.write({"pkg/a.py": PINNED}).commit()
    inside = workspace.root / "pkg"
    concise = workspace.run("check", "--output-format", "concise", cwd=inside).stdout
    assert concise.startswith(f"a.py:{PINNED_LINE}:9: error[{PINNED_RULE}]: ")
    assert workspace.report(cwd=inside)["findings"][0]["location"]["path"] == "pkg/a.py"


def test_rules_explain_and_version(workspace):
    listed = [line.split()[0] for line in workspace.run("rules").stdout.splitlines()]
    assert listed == [*all_rules(), *watched_rules()]
    assert "## Use instead" in workspace.run("explain", PINNED_RULE).stdout
    assert workspace.run("--version").stdout == f"lintlife {lintlife.__version__}\n"


def test_shell_completion_offers_rule_names(workspace):
    words = {"COMP_WORDS": "lintlife explain dropped", "COMP_CWORD": "2"}
    run = workspace.run(env={"_LINTLIFE_COMPLETE": "bash_complete", **words})
    assert "dropped-task" in run.stdout


def on_a_terminal(workspace, prelude="", **env):
    reader, writer = pty.openpty()
    code = f"{prelude}\nfrom lintlife.cli import main\nmain()"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", code, "check", "--no-cache"],
        stdout=writer,
        stderr=writer,
        env={**os.environ, "TERM": "xterm", **env},
    )
    os.close(writer)
    shown = b""
    try:
        while chunk := os.read(reader, 4096):
            shown += chunk
    except OSError:
        pass
    process.wait()
    os.close(reader)
    return shown.decode()


def test_colour_only_on_a_terminal_without_no_color(workspace):
    workspace.write({"a.py": PINNED})
    no_bar = "from lintlife.report import progress; progress._DELAY = 1000"
    assert "\x1b[1;31merror" in on_a_terminal(workspace, no_bar)
    assert "\x1b" not in on_a_terminal(workspace, no_bar, NO_COLOR="1")
    assert "\x1b" not in workspace.run("check").stdout


def test_progress_appears_after_a_delay(workspace):
    workspace.write({"a.py": PINNED})
    delay = "from lintlife.report import progress; progress._DELAY = "
    assert "Reading" in on_a_terminal(workspace, delay + "0")
    assert "Reading" not in on_a_terminal(workspace, delay + "1000")


def test_shards_add_up_to_the_whole_run(workspace):
    workspace.write({f"m{n}.py": PINNED for n in range(7)} | ARENA_PROJECT)
    shards = [workspace.report("--shard", f"{k}/3")["findings"] for k in (1, 2, 3)]
    merged = sorted((f for shard in shards for f in shard), key=lambda f: f["location"]["path"])
    assert merged == workspace.report()["findings"]
    assert max(map(len, shards)) < len(merged) == 8


def test_the_api_refuses_bad_arguments(workspace):
    for options in ({"select": ["nope"]}, {"min_confidence": "sure"}, {"jobs": 0}):
        with pytest.raises(lintlife.UsageError):
            lintlife.check(workspace.root, **options)


SABOTAGE = """
from dataclasses import replace
from lintlife.engine.registry import all_rules
all_rules()["dropped-task"] = replace(all_rules()["dropped-task"], run=None)
from lintlife.cli import main
main()
"""


def python(code, *arguments, **options):
    command = [sys.executable, "-P", "-c", code, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def test_a_bug_in_one_rule_loses_nothing_else_and_fails_the_upload(workspace):
    workspace.write({"a.py": PINNED + "import asyncio\nasyncio.create_task(Spool)\n"})
    run = python(SABOTAGE, "check", "--min-confidence=medium", "--output-format=sarif", "-o", "out")
    assert run.returncode == 2
    assert PINNED_RULE in run.stdout
    assert "lintlife has a bug: a.py" in run.stderr
    (invocation,) = json.loads((workspace.root / "out").read_text())["runs"][0]["invocations"]
    assert not invocation["executionSuccessful"]
    assert invocation["toolExecutionNotifications"][-1]["level"] == "error"


@pytest.mark.parametrize("flag", ["--output-file", "--write-baseline"])
@pytest.mark.parametrize("name", ["link", "folder/kept", "folder/new", "folder/../new", "hook"])
def test_nothing_is_written_through_a_link_in_the_checkout(workspace, tmp_path, flag, name):
    outside, content = tmp_path / "home/outside", '{"version": 1, "findings": []}'
    outside.mkdir(parents=True)
    workspace.write({"a.py": PINNED, outside / "kept": content, ".git/kept": content})
    for link, target in {"link": outside / "kept", "folder": outside, "hook": ".git/kept"}.items():
        os.symlink(target, link)
    run = workspace.run("check", flag, name)
    assert (run.returncode, "is a link out of" in run.stderr) == (2, True)
    assert [path.name for path in outside.parent.rglob("*")] == ["outside", "kept"]
    assert (outside / "kept").read_text() == (workspace.root / ".git/kept").read_text() == content


def test_a_report_can_go_to_a_device_or_through_ones_own_link(workspace, tmp_path):
    workspace.write({"a.py": PINNED})
    (tmp_path / "link").symlink_to(tmp_path / "report")
    as_json = ("check", "--output-format=json", "-o")
    assert workspace.run(*as_json, "/dev/stdout").stdout.startswith("{")
    assert workspace.run(*as_json, tmp_path / "link").returncode == 1
    assert json.loads((tmp_path / "report").read_text())["findings"]


@pytest.mark.parametrize("closed", [(1,), (2,), (0, 1, 2)])
def test_closed_streams_leave_the_exit_code_right(workspace, closed):
    workspace.write({"a.py": PINNED})
    run = workspace.run("check", "-n", "-o", "out", preexec_fn=lambda: list(map(os.close, closed)))
    assert (run.returncode, run.stderr) == (1, "")
    assert PINNED_RULE in (workspace.root / "out").read_text()


# Python 3.11 wraps what `__set_name__` raises, and enums and dataclasses call it.
INTERRUPT_AT = """
import runpy, signal, sys
class Trigger:
    def __set_name__(self, *_): signal.raise_signal(signal.SIGINT)
class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}: type("A", (), {{"a": Trigger()}})
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
runpy.run_module("lintlife", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["lintlife.core.finding", "click", "lintlife.engine.run"])
def test_ctrl_c_during_start_up_is_quiet(workspace, module):
    run = python(INTERRUPT_AT.format(module=module), "check")
    assert (run.returncode, run.stderr.strip()) == (128 + signal.SIGINT, "")


def test_the_api_works_in_a_pools_worker(workspace):
    workspace.write({"a.py": PINNED})
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(lintlife.check)
    assert [finding.rule for finding in result.findings] == [PINNED_RULE]


# What sets Windows apart: no fork, no `resource`, and a bound on a thread's stack.
LIKE_WINDOWS = """
import multiprocessing, sys, threading
def stack_size(size, real=threading.stack_size):
    if size >= 0x10000000: raise ValueError(f"size not valid: {size} bytes")
    return real(size)
threading.stack_size = stack_size
multiprocessing.get_all_start_methods = lambda: ["spawn"]
sys.modules["resource"] = None
"""


def test_workers_start_under_the_limits_of_windows(workspace, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(LIKE_WINDOWS)
    workspace.write({"a.py": PINNED, **ARENA_PROJECT})
    report = workspace.report("--max-seconds", "30", env={"PYTHONPATH": str(tmp_path)})
    assert (len(report["findings"]), report["not_checked"]) == (2, [])


def test_the_summary_says_once_where_to_go_next(workspace):
    workspace.write({"a.py": PINNED, "b.py": PINNED, "c.py": UNPINNED})
    shown = workspace.run("check").stdout
    assert shown.count(f"lintlife explain {PINNED_RULE}") == 1
    assert shown.count(f"# lintlife: ignore[{PINNED_RULE}]: reason") == 1
    assert "explain" not in workspace.run("check", "c.py").stdout
    written = workspace.run("check", "--write-baseline", "base.json").stdout
    assert '`baseline = "base.json"`' in written


def test_only_a_close_spelling_is_suggested(workspace):
    for arguments in (["explain", "banana"], ["check", "--select", "E501"]):
        complaint = workspace.run(*arguments).stderr
        assert ("did you mean" in complaint, "`lintlife rules`" in complaint) == (False, True)
    assert "did you mean `leak`?" in workspace.run("explain", "leaks").stderr
