import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from samples import ARENA_ALONE, ARENA_ALONE_LINE, PINNED, PINNED_LINE

from lintlife.cpp.frontend import CppFrontEnd
from lintlife.engine import checker

CALL = "        weakref.finalize("
WITH_ACCENTS = PINNED.replace(CALL, '        "é€"; weakref.finalize(')
CHAIN = "def pick(x):\n    if x == 0: pass\n" + "    elif x == 1: pass\n" * 600
PYTHON = {
    "bom": (b"\xef\xbb\xbf" + PINNED.encode(), 0, 9),
    "crlf": (PINNED.replace("\n", "\r\n").encode(), 0, 9),
    "cr": (PINNED.replace("\n", "\r").encode(), 0, 9),
    "tabs": (PINNED.replace("    ", "\t").encode(), 0, 3),
    "form feed": (PINNED.replace(CALL, "\f" + CALL).replace("class", "\fclass").encode(), 0, 10),
    "no final newline": (PINNED.rstrip().encode(), 0, 9),
    "non-ascii": (WITH_ACCENTS.encode(), 0, 15),
    "cookie": (("# coding: cp1252\n" + WITH_ACCENTS).encode("cp1252"), 1, 15),
    "latin-1": (("# -*- coding: latin-1 -*-\n# é\n" + PINNED).encode("latin-1"), 2, 9),
    "newest syntax": (
        (
            PINNED
            + "type A[T = int] = T\nx = t'{A}' \ntry: pass\nexcept A, B: pass\ny = f'{A['#']}'\n"
        ).encode(),
        0,
        9,
    ),
    "long elif chain": ((PINNED + CHAIN).encode(), 0, 9),
    "many operands": ((PINNED + "x = " + "1 + " * 3000 + "1\n").encode(), 0, 9),
    "many strings": ((PINNED + "x = (" + "'a' " * 600 + ")\n").encode(), 0, 9),
    "nested lists": ((PINNED + "x = " + "[" * 190 + "]" * 190 + "\n").encode(), 0, 9),
    "chained calls": ((PINNED + "x = Spool" + ".f()" * 300 + "\n").encode(), 0, 9),
}
ACCENTED_CPP = ARENA_ALONE.replace("Node* plan", "/* é */ Node* plan")
CPP = {
    "bom": (b"\xef\xbb\xbf" + ARENA_ALONE.encode(), 35),
    "crlf": (ARENA_ALONE.replace("\n", "\r\n").encode(), 35),
    "cr": (ARENA_ALONE.replace("\n", "\r").encode(), 35),
    "tab and form feed": (ARENA_ALONE.replace("Node* plan", "\f\tNode* plan").encode(), 37),
    "utf-8": (ACCENTED_CPP.encode(), 43),
    "latin-1": (ACCENTED_CPP.encode("latin-1"), 43),
    "utf-16": (ACCENTED_CPP.encode("utf-16"), 43),
    "big-endian utf-16": (f"\ufeff{ACCENTED_CPP}".encode("utf-16-be"), 43),
    "latin-1 after a bom": (b"\xef\xbb\xbf" + ACCENTED_CPP.encode("latin-1"), 43),
}


def positions(result):
    return [(f.location.path, f.location.line, f.location.column) for f in result.findings]


@pytest.mark.parametrize(("content", "shift", "column"), PYTHON.values(), ids=PYTHON)
def test_python_is_read_as_the_interpreter_would(workspace, content, shift, column):
    result = workspace.write({"a.py": content}).check()
    assert (positions(result), result.not_checked) == ([("a.py", PINNED_LINE + shift, column)], ())


@pytest.mark.parametrize(("content", "column"), CPP.values(), ids=CPP)
def test_cpp_is_read_in_any_encoding(workspace, content, column):
    result = workspace.write({"a.cc": content}).check()
    assert (positions(result), result.not_checked) == ([("a.cc", ARENA_ALONE_LINE, column)], ())


CONFLICT = "<<<<<<< ours\nx = 1;\n=======\nx = 2;\n>>>>>>> theirs\n"
REFUSED = {
    "python 2": ("bad.py", PINNED + "print 'x'\n", "does not parse"),
    "error in another function": (
        "bad.py",
        PINNED + "def other():\n    x = = 1\n",
        "does not parse",
    ),
    "beyond libcst": ("bad.py", PINNED + "x = f\"{t'a' t'b'}\"\n", "libcst"),
    "conflict": ("bad.py", PINNED + CONFLICT, "merge-conflict"),
    "c++ conflict": ("bad.cc", CONFLICT + ARENA_ALONE, "merge-conflict"),
    "unknown cookie": ("bad.py", "# coding: nope\n" + PINNED, "cannot be decoded"),
    "wrong encoding": ("bad.py", PINNED.encode() + b"# \xe9\n", "cannot be decoded"),
    "utf-16 python": ("bad.py", PINNED.encode("utf-16"), "cannot be decoded"),
    "utf-16 without a bom": (
        "bad.cc",
        ARENA_ALONE.encode("utf-16-le"),
        "without a byte order mark",
    ),
    "binary": ("bad.py", PINNED.encode() + b"\0\1", "binary"),
    "objective-c": ("bad.h", "@interface A\n@end\n" + ARENA_ALONE, "Objective-C"),
    "too large": ("bad.py", PINNED + "#" * 11_000_000, "larger than the limit of 10 MB"),
}


@pytest.mark.parametrize(("name", "content", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_cannot_be_read_is_not_checked(workspace, name, content, cause):
    result = workspace.write({name: content, "other.py": PINNED}).check()
    (gap,) = result.not_checked
    assert (gap.path, cause in gap.cause) == (name, True)
    assert positions(result) == [("other.py", PINNED_LINE, 9)]


@pytest.mark.parametrize("flags", [[], ["--no-screen"]])
def test_a_file_without_a_candidate_is_never_not_checked(workspace, flags):
    files = {
        "old.py": "print 'x'\n",
        "latin.py": b"# \xe9\n",
        "empty.py": "",
        "empty.cc": "",
        "noise.cc": bytes(range(256)),
    }
    files |= {"c.h": "int class; void f(int *restrict new);", "objc.h": "@interface A\n@end\n"}
    report = workspace.write(files).report(*flags)
    assert (report["findings"], report["not_checked"]) == ([], [])


def test_a_rule_without_a_candidate_leaves_nothing_not_checked(workspace):
    broken = "#include <Python.h>\nvoid drop(PyObject *o) { Py_DECREF(o); int ) x; }\n"
    screened = workspace.write({"drop.c": broken}).report()["not_checked"]
    assert "reference-leak" in {gap["rule"] for gap in screened}
    assert workspace.report("--no-screen")["not_checked"] == screened


def test_special_files(workspace):
    workspace.write({"-dash.py": PINNED, "piped.cc": '#include "pipe.h"\n' + ARENA_ALONE})
    os.mkfifo("pipe.h")
    os.symlink("absent", "dangling.py")
    os.symlink("loop.py", "loop.py")
    os.symlink(".", "circle")
    for paths in (["."], ["-dash.py", "piped.cc", "pipe.h", "dangling.py", "loop.py"]):
        report = workspace.report("--", *paths)
        causes = {gap["path"]: gap["cause"] for gap in report["not_checked"]}
        assert list(causes) == ["dangling.py", "loop.py", "pipe.h", "piped.cc"]
        assert "`pipe.h`, which is not a regular file" in causes["piped.cc"]
        assert [f["location"]["path"] for f in report["findings"]] == ["-dash.py"]


def test_an_unreadable_file(workspace):
    workspace.write({"a.py": PINNED, "locked.py": PINNED})
    os.chmod("locked.py", 0)
    result = workspace.check("a.py", "locked.py")
    assert len(result.findings) + len(result.not_checked) == 2
    assert bool(result.not_checked) == (not os.access("locked.py", os.R_OK))


def test_a_file_that_vanishes_during_the_run(workspace, monkeypatch):
    analyse = checker.Checker._analyse
    monkeypatch.setattr(checker.Checker, "_analyse", lambda *a: (os.unlink("a.py"), analyse(*a)))
    result = workspace.write({"a.py": PINNED, "b.py": PINNED}).check()
    assert [(gap.path, "No such file" in gap.cause) for gap in result.not_checked] == [
        ("a.py", True)
    ]
    assert positions(result) == [("b.py", PINNED_LINE, 9)]


PARSER_KILLER = "x = " + "[" * 200_000 + "]" * 200_000 + "\n"
MACRO_BOMB = "#define M0 1+\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
EXPLOSIONS = {
    "libcst": ("bad.py", PINNED + PARSER_KILLER),
    "libclang": ("bad.cc", ARENA_ALONE + "int x = " + "-~" * 200_000 + "1;\n"),
    "macros": ("bad.cc", ARENA_ALONE + MACRO_BOMB + "int x = M40 1;\n"),
}


@pytest.mark.parametrize(("name", "content"), EXPLOSIONS.values(), ids=EXPLOSIONS)
def test_a_crash_or_an_explosion_costs_only_that_file(workspace, name, content):
    importer = "import bad\n" + PINNED.replace("class Spool:", "class Spool(bad.Base):")
    workspace.write(
        {name: content, "other.py": importer, "lintlife.toml": "max-seconds = 5\nmax-memory = 600"}
    )
    result = workspace.check()
    assert [gap.path for gap in result.not_checked] == [name]
    assert positions(result) == [("other.py", PINNED_LINE + 1, 9)]


def test_the_time_limit_is_named(workspace):
    report = workspace.write({"bad.cc": EXPLOSIONS["macros"][1]}).report("--max-seconds", "0.5")
    assert "limit of 0.5 seconds" in report["not_checked"][0]["cause"]


def test_the_time_limit_covers_the_screen_of_a_small_run(workspace, monkeypatch):
    monkeypatch.setattr(CppFrontEnd, "screen", lambda *_: time.sleep(20) or [])
    workspace.write({"slow.cc": ARENA_ALONE, "lintlife.toml": "max-seconds = 0.5"})
    assert [gap.cause for gap in workspace.check().not_checked] == [
        "took longer than the limit of 0.5 seconds"
    ]


def test_a_time_out_is_remembered_until_the_file_or_the_limit_changes(workspace, monkeypatch):
    def causes(seconds, source):
        workspace.write({"a.cc": source, "lintlife.toml": f"max-seconds = {seconds}"})
        return [gap.cause for gap in workspace.check(cache=True).not_checked]

    for first, then in (((2, "int a;"), (60, "int a;")), ((2, "int b;"), (2, "int c;"))):
        with monkeypatch.context() as patch:
            patch.setattr(CppFrontEnd, "screen", lambda *_: time.sleep(20) or [])
            assert causes(*first) == ["took longer than the limit of 2 seconds"]
        assert causes(*first) == ["took longer than the limit of 2 seconds"]
        assert causes(*then) == []


def test_a_full_disk_is_named_and_leaves_nothing_for_git_to_see(workspace):
    resource = pytest.importorskip("resource")

    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    workspace.write({"a.py": PINNED}).commit()
    run = workspace.run("check", preexec_fn=fill_disk)
    assert (run.returncode, "if the disk is full" in run.stderr) == (2, True)
    workspace.write({".lintlife_cache/.gitignore": ""})
    assert workspace.run("check").returncode == 1
    assert workspace.git("status", "--short").stdout == ""


def children_of(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for thread in threads for child in (thread / "children").read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_no_worker(workspace, tmp_path, stop):
    workspace.write({"bad.cc": EXPLOSIONS["macros"][1]})
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    run = subprocess.Popen(
        [sys.executable, "-P", "-m", "lintlife", "check"],
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while not (workers := children_of(run.pid)):
        time.sleep(0.05)
    time.sleep(0.3)
    run.send_signal(stop)
    assert run.communicate(timeout=30)[1].strip() == b""
    for _ in range(200):
        time.sleep(0.05 * any(map(is_running, workers)))
    assert not any(map(is_running, workers))
    if stop == signal.SIGINT:
        assert (run.returncode, list(scratch.iterdir())) == (130, [])


def test_a_closed_pipe_is_silent(workspace):
    workspace.write({"a.py": PINNED})
    command = [sys.executable, "-P", "-m", "lintlife", "check"]
    run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == (b"", 1)


def test_a_package_that_stars_many_compiled_modules(workspace):
    stars = "".join(f"from native.part{n} import *\n" for n in range(30))
    user = "import native\ndef load(path):\n    return native.Reader(path)\n"
    workspace.write(
        {"native/__init__.py": stars, "user.py": user, "a.py": "import user\n" + PINNED}
    )
    report = workspace.report("--min-confidence", "low")
    assert [f["location"]["path"] for f in report["findings"]] == ["a.py"]
    assert report["not_checked"] == []
