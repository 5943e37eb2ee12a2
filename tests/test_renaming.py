"""A name may lower a finding's confidence, but never delete the finding."""

import ast
import builtins
import io
import random
import threading
import tokenize
from collections import Counter

import pytest
from casefiles import CASES

from lintlife import Confidence
from lintlife.engine.run import Options, Run
from lintlife.engine.workers import IN_PROCESS
from lintlife.project.settings import Flags

# Words that a heuristic might take for a sign of harmlessness, beside ones that say nothing.
WORDS = (
    *("callback", "name", "key", "path", "cls", "fn", "handler", "loop", "main", "debug", "get"),
    *("register", "unregister", "reset", "close", "weak", "lru", "queue", "singleton", "config"),
    *("fixture", "field", "thing", "zq"),
)
ONE_FILE = [case for case in CASES if list(case.files) == ["main.py"] and case.marks]
FIXED = {*dir(builtins), *dir(threading.Thread), *dir(dict), *dir(list), *dir(set)}


def own_names(source):
    """The parameters, functions and classes whose names no library or string relies on."""
    nodes = list(ast.walk(ast.parse(source)))
    functions = [n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    classes = {n.name for n in nodes if isinstance(n, ast.ClassDef)}
    names = {f.name for f in functions} | classes | {n.arg for n in nodes if isinstance(n, ast.arg)}
    receivers = classes | {f.args.args[0].arg for f in functions if f.args.args}
    for node in nodes:
        if (isinstance(node, ast.Attribute) and getattr(node.value, "id", "") not in receivers) or (
            isinstance(node, ast.Attribute) and node.attr not in {f.name for f in functions}
        ):
            names.discard(node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names -= set(node.value.split("."))
        elif isinstance(node, ast.JoinedStr):
            names -= {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        elif isinstance(node, ast.keyword | ast.alias | ast.ImportFrom):
            names.discard(getattr(node, node._fields[0]))
    return sorted(name for name in names - FIXED if not name.startswith("__"))


def renamed(source, choose):
    tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    taken, new = {token.string for token in tokens} | FIXED, {}
    for name in own_names(source):
        while name not in new:
            words = choose.sample(WORDS, choose.randint(1, 2))
            word = "".join(map(str.title, words)) if name[0].isupper() else "_".join(words)
            if (word := choose.choice(["", "", "_"]) + word) not in taken:
                taken.add(new.setdefault(name, word))
    lines = source.splitlines(keepends=True)
    for token in reversed(tokens):
        if token.type == tokenize.NAME and token.string in new:
            line = lines[token.start[0] - 1]
            lines[token.start[0] - 1] = (
                line[: token.start[1]] + new[token.string] + line[token.end[1] :]
            )
    return "".join(lines)


def sites(workspace, source):
    workspace.write({"main.py": source.encode()})
    options = Options(jobs=IN_PROCESS, cache=False)
    result = Run(["."], Flags(min_confidence=Confidence.LOW), options).execute()
    assert result.internal_errors == ()
    return Counter(finding.rule for finding in result.findings for _ in (0, *finding.merged))


@pytest.mark.parametrize("rule", sorted({case.rule for case in ONE_FILE}))
def test_renaming_deletes_no_finding(workspace, rule):
    changed = 0
    for case in (case for case in ONE_FILE if case.rule == rule):
        source, choose = case.files["main.py"].decode(), random.Random(str(case))
        expected = sites(workspace, source)
        for text in (renamed(source, choose) for _ in range(2)):
            changed += text != source
            assert not expected - sites(workspace, text), f"{case}\n{text}"
    assert changed
