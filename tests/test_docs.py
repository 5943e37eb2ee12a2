"""Every command and setting in the docs is run."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from tracing import trace

from lintlife import Effect, cli
from lintlife.core.facts import Facts
from lintlife.engine import baseline
from lintlife.engine.registry import all_rules, watched_rules
from lintlife.project import settings

CHECKOUT = Path(__file__).parent.parent
PAGES = {
    p.name: p.read_text() for p in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md")))
}
RULES = all_rules() | watched_rules()
HEADINGS = ["Why it matters", "Example", "Use instead", "Confidence", "Not reported"]


def blocks(language, page):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def pages_with(language):
    return [page for page in PAGES if blocks(language, page) and page != "rules.md"]


@pytest.fixture
def example(workspace, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("LINTLIFE_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "example-cache"))
    shutil.copytree(CHECKOUT / "examples", workspace.root, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    return workspace.commit()


def shell(line):
    run = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    assert run.returncode in (0, 1), f"{line}: {run.stderr}"
    assert not re.search("error: |Traceback|not found", run.stderr), f"{line}: {run.stderr}"
    return run


def test_the_rules_page_is_current():
    generated = subprocess.check_output(
        [sys.executable, CHECKOUT / "scripts/rule_docs.py"], text=True
    )
    assert PAGES["rules.md"] == generated, "run: python scripts/rule_docs.py > docs/rules.md"


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_each_rule_has_the_fixed_headings(rule):
    assert re.findall(r"^## (.*)", rule.documentation, re.MULTILINE) == HEADINGS
    assert set(rule.supersedes) <= set(all_rules())


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands(example, page):
    for line in "".join(blocks("sh", page)).splitlines():
        words = line.split()
        if words[0] in ("lintlife", "eval"):
            shell(line)
        else:  # set-up and benchmarks, which other tests, and CI itself, run
            script = next(
                (word for word in words if word.startswith(("scripts/", "benchmarks/"))), ""
            )
            assert words[:2] == ["pip", "install"] or (CHECKOUT / script).is_file()


@pytest.mark.parametrize("page", pages_with("toml"))
def test_settings(example, page):
    for block in blocks("toml", page):
        example.write({"pyproject.toml": block, "lintlife-baseline.json": baseline.serialize({})})
        assert example.check("python").findings


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples(example, page):
    for code in blocks("python", page):
        example.write({"snippet.py": code})
        subprocess.run([sys.executable, "snippet.py"], check=True, capture_output=True)
        assert example.places("snippet.py") == []


def test_ci_jobs(example):
    github, gitlab = map(yaml.safe_load, blocks("yaml", "ci.md")[2:])
    steps = github["jobs"]["lintlife"]["steps"]
    assert github["permissions"]["actions"] == "read"
    shell([step for step in steps if "run" in step][-1]["run"])
    assert json.loads(Path(steps[-1]["with"]["sarif_file"]).read_text())["runs"][0]["results"]
    shell(gitlab["lintlife"]["script"][-1])
    assert json.loads(Path(gitlab["lintlife"]["artifacts"]["reports"]["codequality"]).read_text())


@pytest.mark.parametrize("number", range(3))
def test_the_readme_shows_what_the_demo_prints(workspace, monkeypatch, number):
    shutil.copytree(CHECKOUT / "examples", workspace.root / "examples")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    command, _, output = blocks("console", "README.md")[number].removeprefix("$ ").partition("\n")
    assert shell(command).stdout.rstrip() == output.rstrip()
    assert f"\nshow {command}\n" in (CHECKOUT / "scripts/demo").read_text()


@pytest.mark.parametrize("rule", watched_rules())
def test_the_examples_of_a_watched_rule(workspace, rule):
    bad, good = re.findall(r"(?ms)^```python\n(.*?)^```", RULES[rule].documentation)
    assert [finding["rule"] for finding in trace(workspace, bad).findings] == [rule]
    assert trace(workspace, good, flags=("--min-confidence", "low")).findings == []


def test_the_trace_benchmark_runs(workspace):
    run = benchmark("trace_cost.py", "--runs", "1", "--scale", "0.002")
    assert (run.returncode, run.stdout.count("x alone")) == (0, 10), run.stderr


def test_the_baseline_example_is_readable():
    assert sum(baseline.parse(blocks("json", "suppressions.md")[0].encode()).values()) == 1


def test_every_flag_setting_and_json_key_is_documented(example):
    text = "".join(PAGES.values())
    flags = [max(option.opts, key=len) for option in (*cli.check.params[1:], *cli.trace.params[1:])]
    keys = [key for key in settings.KEYS if key != "cpp"] + [
        f"cpp.{key}" for key in settings.CPP_KEYS
    ]
    report = example.report("python")
    keys += [
        *report,
        *report["summary"],
        *report["findings"][0],
        *report["findings"][0]["location"],
    ]
    assert [name for name in (*flags, *keys) if not re.search(f"`{name}[` ]", text)] == []
    table = "".join(path.read_text() for path in (CHECKOUT / "rules/facts").iterdir())
    assert all(f"\n{field.name.replace('_', '-')} = " in table for field in fields(Facts))


def test_the_symptoms_page_lists_rules_under_their_own_effects():
    """`lintlife explain EFFECT` is the whole list, so that a new rule need not edit this page."""
    sections = re.findall(r"(?ms)^## [^\n]*\(`([\w-]+)`\)\n(.*?)(?=^## )", PAGES["symptoms.md"])
    listed = {(e, rule) for e, text in sections for rule in re.findall(r"rules\.md#([\w-]+)", text)}
    assert listed <= {(rule.effect, rule.name) for rule in RULES.values()}
    assert {effect for effect, _ in listed} == set(Effect)


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = CHECKOUT if name == "README.md" else CHECKOUT / "docs"
        for target, anchor in re.findall(
            r"\]\(([\w./-]*)#?([\w-]*)\)", re.sub(r"(?s)```.*?```", "", text)
        ):
            assert (folder / target).exists(), f"{name}: {target}"
            linked = (folder / (target or name)).read_text() if anchor else ""
            titles = [
                title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", linked)
            ]
            assert not anchor or anchor in titles, f"{name}: {target}#{anchor}"


def benchmark(name, *arguments, path=""):
    command = [sys.executable, CHECKOUT / "benchmarks" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PATH": path})


def test_the_speed_benchmark_runs(example):
    (example.root / "src/module.cc").unlink()  # slow to parse
    speed = benchmark("speed.py", ".", "--runs", "1", "--size", "2")
    assert (speed.returncode, "copied elsewhere" in speed.stdout) == (0, True), speed.stderr


def test_the_hook_is_replayed_over_a_history(workspace):
    workspace.write({"a.py": "size = 1\n"}).commit().write({"a.py": "size = 2\n"}).commit()
    history, git = ("--history", ".", "HEAD"), os.path.dirname(shutil.which("git"))
    speed = benchmark("speed.py", ".", "--only", "hook", "--runs", "1", *history, path=git)
    assert (speed.returncode, "median of 1" in speed.stdout) == (0, True), speed.stderr


@pytest.mark.parametrize(
    ("code", "status", "row"),
    [
        ("import asyncio\ndef start(job): asyncio.create_task(job)", 0, "1 of 1 100% 0 wrong"),
        ("import asyncio\ndef start(job): return job", 1, ""),
    ],
)
def test_the_regression_set_misses_a_real_finding_that_is_gone(tmp_path, code, status, row):
    labels = (CHECKOUT / "benchmarks/regression/labels.tsv").read_text()
    rows = [row.split("\t") for row in labels.splitlines()]
    alone = (row for row in rows if sum(other[0] == row[0] for other in rows) == 1)
    project, path, line, *_ = next(row for row in alone if row[3:5] == ["dropped-task", "real"])
    file = tmp_path / project / path
    file.parent.mkdir(parents=True)
    file.write_text("\n" * (int(line) - 2) + code)
    run = benchmark("regression.py", tmp_path, "--only", project)
    lines = {" ".join(line.split()) for line in run.stdout.splitlines()}
    assert run.returncode == status, run.stderr
    assert {f"{group} {row}".strip() for group in ("dropped-task", "none", "all")} <= lines
