import json
import os
import stat
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from samples import ARENA_PROJECT, PINNED, PINNED_RULE, UNPINNED

from lintlife import UsageError
from lintlife.engine import baseline, run
from lintlife.engine.registry import all_rules
from lintlife.project.settings import Flags

FORMAT_1 = Path(__file__).parent / "data" / "baseline-format-1.json"


def write(workspace, *arguments):
    run = workspace.run("check", "--write-baseline", "base.json", *arguments)
    assert run.returncode == 0, run.stderr
    return [
        row["path"] for row in json.loads((workspace.root / "base.json").read_text())["findings"]
    ]


def test_the_first_format_is_written_and_read_unchanged(workspace):
    write(workspace.write({"a.py": PINNED, **ARENA_PROJECT}))
    assert (workspace.root / "base.json").read_text() == FORMAT_1.read_text()
    result = workspace.check(baseline=FORMAT_1)
    assert (result.findings, result.baselined, result.stale_baseline_entries) == ((), 2, 0)


def test_it_survives_moved_lines_and_reformatting(workspace):
    wrapped = PINNED.replace("(self, self.close)", "(\n  self,  # me\n  self.close,\n)")
    spaced = ARENA_PROJECT["src/plan.cc"].replace("make<Node>()", "make< Node >(\n)")
    workspace.write(
        ARENA_PROJECT | {"a.py": "import os\n" + wrapped, "src/plan.cc": "// x\n" + spaced}
    )
    assert workspace.places(baseline=FORMAT_1) == []


def test_a_new_twin_is_reported(workspace):
    call = "        weakref.finalize(self, self.close)\n"
    assert (
        len(workspace.write({"a.py": PINNED.replace(call, call * 2)}).places(baseline=FORMAT_1))
        == 1
    )


def test_stale_entries_are_counted_only_where_the_run_looked(workspace):
    write(workspace.write({"a.py": PINNED, "b.py": PINNED, "gone.py": PINNED}))
    workspace.write({"a.py": UNPINNED, "lintlife.toml": 'baseline = "base.json"'})
    (workspace.root / "gone.py").unlink()
    assert workspace.check("b.py").stale_baseline_entries == 0
    assert "2 stale baseline entries" in workspace.run("check").stderr
    assert write(workspace) == ["b.py"]


def test_writing_keeps_what_the_run_did_not_judge(workspace):
    everything = ["a.py", "b.py", "c.py"]
    assert write(workspace.write(dict.fromkeys(everything, PINNED))) == everything
    assert write(workspace, "--select", "dropped-task") == everything
    assert write(workspace, "--shard", "1/2") == everything
    workspace.write({"a.py": UNPINNED, "b.py": UNPINNED, "c.py": PINNED + "("})
    assert write(workspace, "a.py", "c.py") == ["b.py", "c.py"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "damaged"),
        ('{"version": 1, "findings": [{"path": 3}]}', "damaged"),
        ('{"name": "some other file"}', "damaged"),
        ('{"version": 2, "findings": []}', "newer format"),
    ],
)
def test_a_bad_baseline_is_refused_and_left_alone(workspace, content, message):
    workspace.write({"a.py": PINNED, "base.json": content})
    with pytest.raises(UsageError, match=message):
        workspace.check(baseline="base.json")
    assert workspace.run("check", "--write-baseline", "base.json").returncode == 2
    assert (workspace.root / "base.json").read_text() == content


def test_a_configured_baseline_can_be_set_aside(workspace):
    write(workspace.write({"a.py": PINNED}))
    workspace.write({"lintlife.toml": 'baseline = "base.json"\n'})
    assert workspace.run("check").returncode == 0
    assert workspace.run("check", "--no-baseline").returncode == 1


def test_shards_that_write_at_once_lose_nothing(workspace):
    names = [f"m{number}.py" for number in range(9)]
    workspace.write(dict.fromkeys(names, PINNED))
    command = [sys.executable, "-P", "-m", "lintlife", "check", "--write-baseline", "base.json"]
    shards = [subprocess.Popen([*command, f"--shard={k}/3"]) for k in (1, 2, 3)]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert workspace.check(baseline="base.json").baselined == len(names)
    assert [name for name in os.listdir() if name.startswith("base")] == ["base.json"]


def test_a_rewrite_keeps_the_files_mode(workspace):
    write(workspace.write({"a.py": PINNED}))
    os.chmod("base.json", 0o660)
    write(workspace.write({"b.py": PINNED}))
    assert stat.S_IMODE(os.stat("base.json").st_mode) == 0o660


def test_each_site_of_a_merged_finding_needs_its_entry(workspace, monkeypatch):
    def record():
        run.Run(["."], Flags(), run.Options(cache=False, write_baseline="base.json")).execute()
        return set(baseline.read("base.json"))

    def outcome():
        result = workspace.check(baseline="base.json")
        return len(result.findings), result.baselined, result.stale_baseline_entries

    sites = [
        f"    def {name}(self):\n        weakref.finalize(self, self.close)\n" for name in "ab"
    ]
    workspace.write({"a.py": PINNED + "".join(sites)})
    apart = record()
    rule = all_rules()[PINNED_RULE]
    merging = replace(rule, run=lambda model: (replace(h, cause=1) for h in rule.run(model)))
    monkeypatch.setitem(all_rules(), PINNED_RULE, merging)
    assert (len(apart), outcome(), record()) == (3, (0, 1, 0), apart)

    workspace.write({"base.json": baseline.serialize(Counter([max(apart)]))})
    (finding,) = workspace.check(baseline="base.json").findings
    shown = {finding.symbol, *(symbol for symbol, _ in finding.merged)}
    assert shown == {entry.symbol for entry in apart - {max(apart)}}
    assert record() == apart

    workspace.write({"a.py": UNPINNED + "".join(sites)})
    assert outcome() == (0, 1, 1)
    assert record() == {entry for entry in apart if entry.symbol != "Spool.__init__"}


def test_a_new_call_is_shown_though_its_cause_is_in_the_baseline(workspace):
    write(workspace.write(ARENA_PROJECT))
    again = "Node* again(Arena& arena) { return arena.make<Node>(); }\n"
    workspace.write({"src/plan.cc": ARENA_PROJECT["src/plan.cc"] + again})
    (finding,) = workspace.check(baseline="base.json").findings
    assert (finding.symbol, finding.merged) == ("again", ())


def test_the_lock_of_a_killed_run_holds_nothing(workspace):
    assert write(workspace.write({"a.py": PINNED, "base.json.lock": ""})) == ["a.py"]
    assert not (workspace.root / "base.json.lock").exists()
