"""Neither speed nor spelling changes a finding."""

import ast
import itertools
import random
import re
import shutil
import symtable
from collections import Counter
from pathlib import Path

import pytest
from casefiles import CASES
from restyling import restyled
from samples import ARENA_PROJECT, BRIDGE_PROJECT, OWNING_NODE, PINNED, PLAIN_NODE, UNPINNED

from lintlife import Confidence
from lintlife.engine import checker
from lintlife.engine.run import Options, Run
from lintlife.engine.workers import IN_PROCESS
from lintlife.project.settings import Flags

PYTHON_CASES = [c for c in CASES if all(name.endswith(".py") for name in c.files)]
CHEAP_CPP_CASES = [
    c for c in CASES if c.language == "cpp" and b"pybind11" not in b"".join(c.files.values())
]
ONE_FILE_CASES = [c for c in PYTHON_CASES if list(c.files) == ["main.py"]]


def everything(*paths, **options):
    result = Run(
        list(map(str, paths)), Flags(min_confidence=Confidence.LOW), Options(**options)
    ).execute()
    assert result.internal_errors == ()
    return result.findings, result.not_checked


def side_by_side(cases):
    return {
        f"case{n}/{name}": text for n, case in enumerate(cases) for name, text in case.files.items()
    }


def neighbours():
    """Ordinary files that use the names which the cases use."""
    python = "def register(f):\n    return f\nclass A{0}:\n    def close(self): ...\n"
    native = "struct Node{0} {{ int size; }};\nint release{0}(int n) {{ return n; }}\n"
    kinds = [("py", python), ("cc", native)]
    return {f"other/n{n}.{kind}": text.format(n) for n in range(30) for kind, text in kinds}


def parses(case):
    try:
        return all(ast.parse(text) for name, text in case.files.items() if name.endswith(".py"))
    except SyntaxError:  # broken on purpose, or newer than this interpreter
        return False


def test_restyled_cases_keep_their_findings_in_every_kind_of_run(workspace):
    def identities(findings):
        return Counter((f.location.path, f.rule, f.confidence, f.fingerprint) for f in findings)

    def merged(results):
        return tuple(Counter(itertools.chain(*parts)) for parts in zip(*results, strict=True))

    choose = random.Random(11)
    hazardous = [c for c in CHEAP_CPP_CASES if c.is_hazardous and parses(c)]
    files = side_by_side([*filter(parses, PYTHON_CASES), *choose.sample(hazardous, 10)])
    shutil.copytree(Path(__file__).parent.parent / "examples", workspace.root / "pipeline")
    as_written, _ = everything(workspace.write(files | neighbours()).root, cache=False)
    assert len(as_written) > 200
    workspace.write({n: restyled(n, text.decode(), choose).encode() for n, text in files.items()})

    default = everything(jobs=3)
    assert identities(default[0]) == identities(as_written)
    assert everything() == default, "cached"
    assert everything(screen=False, cache=False, jobs=1) == default
    assert merged(everything(cache=False, shard=(n, 2)) for n in (1, 2)) == merged([default])
    for path in choose.sample(sorted({finding.location.path for finding in default[0]}), 6):
        alone = [f for f in everything(path, cache=False)[0] if f.location.path == path]
        assert alone == [finding for finding in default[0] if finding.location.path == path]


def test_the_cpp_screen_changes_nothing(workspace, monkeypatch):
    workspace.write(side_by_side(random.Random(1).sample(CHEAP_CPP_CASES, 12)))
    expected = everything(screen=False, cache=False)
    assert expected[0]
    monkeypatch.setattr(checker, "MANY_FILES", 1)
    assert everything(cache=False) == expected


def test_a_file_alone_has_the_findings_that_it_has_in_the_tree(workspace):
    several = [case for case in PYTHON_CASES if len(case.files) > 1]
    files = side_by_side(several) | ARENA_PROJECT | BRIDGE_PROJECT
    whole, _ = everything(workspace.write(files).root, cache=False)
    assert len(whole) > 15
    for name in files:
        found, _ = everything(name, cache=False, jobs=IN_PROCESS)
        alone = [finding for finding in found if finding.location.path == name]
        assert alone == [finding for finding in whole if finding.location.path == name]


VERSIONS = {
    "child.py": [
        "import weakref\nfrom base import Base\n"
        "class C(Base):\n    def f(self):\n        weakref.finalize(self, self.end)\n"
    ],
    "base.py": [
        None,
        "class Base:\n    def end(self): ...\n",
        "class Base:\n    @staticmethod\n    def end(): ...\n",
    ],
    "user.py": [
        "import hooks\nclass U:\n    def f(self):\n        hooks.note(self.f)\n",
        PINNED,
        UNPINNED,
    ],
    "hooks.py": [
        None,
        "L = []\ndef note(f):\n    L.append(f)\n",
        "def note(f):\n    f()\n",
        "def note(:\n",
        *(
            f"L = []\ndef tidy():\n    {tidy}\ndef note(f):\n    {note}\ntidy()\n"
            for tidy in ("pass", "L.clear()", "print()\n    print()")
            for note in ("L.append(f)", "f()")
        ),
    ],
    "second.py": ["import hooks\nclass V:\n    def f(self):\n        hooks.note(self.f)\n"],
    "pruner.py": [None, "import hooks\ndef drop(f):\n    hooks.L.remove(f)\ndrop(0)\n"],
    "include/core/node.h": [OWNING_NODE, PLAIN_NODE, None],
    "src/end.cc": [None, '#include "core/node.h"\nvoid end(Node* n) { n->~Node(); }\n'],
    "module.cc": [
        BRIDGE_PROJECT["module.cc"],
        BRIDGE_PROJECT["module.cc"].replace("PyDict_Clear", "PyDict_Size"),
        None,
    ],
}


def with_idle_edit(name, text, choose):
    """Adds or removes a comment or a blank line. A comment may hold a name that is searched for."""
    lines, mark = text.split("\n"), "#" if name.endswith(".py") else "//"
    at, comment = choose.randrange(len(lines)), f"{mark} {choose.choice(['hooks.L', '~Node', 'x'])}"
    edits = [[comment, lines[at]], ["", lines[at]], [f"{lines[at]}  {comment}"]]
    is_idle = lines[at] == "" or lines[at].startswith(f"{mark} ")
    lines[at : at + 1] = [] if is_idle else choose.choice(edits)
    return "\n".join(lines)


@pytest.mark.parametrize(("seed", "jobs"), [(1, IN_PROCESS), (2, IN_PROCESS), (3, 2)])
def test_random_edits_leave_no_stale_result(workspace, tmp_path, monkeypatch, seed, jobs):
    monkeypatch.setattr(checker, "MANY_FILES", 1 if seed % 2 else 40)
    monkeypatch.setenv("LINTLIFE_CACHE_DIR", str(tmp_path / "cache"))
    choose, seen = random.Random(seed), set()
    workspace.write(
        ARENA_PROJECT | BRIDGE_PROJECT | {n: texts[0] for n, texts in VERSIONS.items() if texts[0]}
    )
    for step in range(24):
        if step % 7 == 6:
            monkeypatch.chdir(shutil.copytree(Path.cwd(), tmp_path / f"moved{step}"))
        for name in choose.sample(sorted(VERSIONS), choose.randrange(3)):
            Path(name).unlink(missing_ok=True)
            if text := choose.choice(VERSIONS[name]):
                Path(name).write_text(text)
        for path in choose.sample(sorted(Path().rglob("*.*")), 3):
            path.write_text(with_idle_edit(path.name, path.read_text(), choose))
        uncached = everything(cache=False, jobs=IN_PROCESS)
        assert everything(jobs=jobs) == uncached
        seen.add(uncached)
    assert len(seen) >= 10


def without_one_statement(source):
    """Each version of it in which one of a function's one-line statements is `pass`."""
    lines = source.split("\n")
    functions = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef)]
    simple = (ast.Expr, ast.Assign, ast.Return)
    for node in dict.fromkeys(n for f in functions for n in ast.walk(f) if isinstance(n, simple)):
        if node.lineno == node.end_lineno:
            idle = lines[node.lineno - 1][: node.col_offset] + "pass"
            yield "\n".join((*lines[: node.lineno - 1], idle, *lines[node.lineno :]))


def test_a_statement_that_is_put_back_brings_its_findings_back(workspace, monkeypatch):
    several = [case for case in PYTHON_CASES if len(case.files) > 1 and parses(case)]
    lost = 0
    for number, case in enumerate(random.Random(2).sample(several, 25)):
        workspace.write({f"case{number}/{name}": text for name, text in case.files.items()})
        with monkeypatch.context() as patch:
            patch.chdir(f"case{number}")
            expected = everything(jobs=IN_PROCESS)
            for name, text in case.files.items():
                for version in without_one_statement(text.decode()):
                    Path(name).write_text(version)
                    lost += len(everything(jobs=IN_PROCESS)[0]) < len(expected[0])
                    Path(name).write_bytes(text)
                    assert everything(jobs=IN_PROCESS) == expected, (str(case), version)
    assert lost > 10


def renamed(source, choose):
    """Gives new names to classes, to `self`, and to the module's own tables."""
    tree = ast.parse(source)
    names = [node.name for node in tree.body if isinstance(node, ast.ClassDef)] + ["self"]
    names += re.findall(r"^([A-Z_]+) =", source, re.MULTILINE)
    for name in names:
        source = re.sub(rf"\b{name}\b", f"{name[0]}x{choose.randrange(10**6)}", source)
    return {"main.py": source}


def aliased(source, choose):
    for module in re.findall(r"^import (\w+)$", source, re.MULTILINE):
        alias = f"m{choose.randrange(10**6)}"
        source = re.sub(rf"(?<![\w.\"'])(?<!from ){module}\.", f"{alias}.", source)
        source = re.sub(rf"(?<=[(, ]){module}(?=[,)])", alias, source)
        source = re.sub(rf"(?m)^import {module}$", f"import {module} as {alias}", source)
    return {"main.py": source}


def reformatted(source, choose):
    spread = re.sub(
        r"\((?=\w)", lambda _: choose.choice(["(", "(\n   "]), ast.unparse(ast.parse(source))
    )
    return {"main.py": spread if "f'" not in spread else ast.unparse(ast.parse(source))}


def helpers_moved(source, choose):
    """Moves all that precedes the last class into another module."""
    body = ast.parse(source).body
    if not isinstance(body[-1], ast.ClassDef) or "global" in source:
        return {"main.py": source}
    home, helpers = f"helpers{choose.randrange(10**6)}", ast.unparse(ast.Module(body[:-1], []))
    if f"{body[-1].name}(" in helpers:  # they would need to import it back
        return {"main.py": source}
    names = [
        s.get_name()
        for s in symtable.symtable(helpers, home, "exec").get_symbols()
        if s.is_assigned()
    ]
    imports = [ast.unparse(node) for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    imports += [f"from {home} import {name}" for name in names]
    return {f"{home}.py": helpers, "main.py": "\n".join([*imports, ast.unparse(body[-1])])}


@pytest.mark.parametrize("change", [renamed, aliased, reformatted, helpers_moved])
def test_spelling_changes_no_finding_that_rests_on_evidence(workspace, change):
    choose, announced = random.Random(0), []
    for case in (c for c in ONE_FILE_CASES if b"noqa" not in c.files["main.py"]):
        folder, source = re.sub(r"\W+", "_", str(case)), case.files["main.py"].decode()
        announced += [(folder, mark.rule) for mark in case.marks if mark.kind == "HIGH"]
        workspace.write(
            {f"{folder}/{name}": text + "\n" for name, text in change(source, choose).items()}
        )
    found = workspace.check(min_confidence="high").findings
    assert len(announced) > 50
    assert sorted((f.location.path.split("/")[0], f.rule) for f in found) == sorted(announced)


def test_replacing_grown_workers_loses_nothing(workspace, monkeypatch):
    leak = "import atexit\nclass A:\n    def close(self):\n        atexit.register(self.close)\n"
    leak += "    def __del__(self): ...\n"
    workspace.write({f"m{number}.py": leak for number in range(12)})
    expected = workspace.places(jobs=1)
    monkeypatch.setattr("lintlife.engine.workers.GROWTH_ALLOWED", -(1 << 40))
    monkeypatch.setattr("lintlife.engine.workers.SIZE_ALLOWED", -1)
    assert len(expected) == 12
    assert workspace.places(jobs=1) == expected
