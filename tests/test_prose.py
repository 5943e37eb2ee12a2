"""Comments and docstrings change no finding, and no confidence."""

import ast
import random

import pytest
from casefiles import CASES
from prose import Prose, with_prose
from test_cases import check, differences


def is_valid(case):
    try:
        return all(ast.parse(text) for name, text in case.files.items() if name.endswith(".py"))
    except (SyntaxError, ValueError):
        return False


class Wordy:
    """A case with prose, whose marks have moved with their lines."""

    def __init__(self, case, choose):
        texts = {name: text.decode() for name, text in case.files.items()}
        prose = Prose(texts.values(), choose)
        changed = {name: with_prose(name, text, prose) for name, text in texts.items()}
        self.rule = case.rule
        self.files = {name: text.encode() for name, (text, _) in changed.items()}
        self.marks = [
            mark
            if mark.kind in ("UNCHECKED", "SKIPPED") and mark.line == 1
            else mark._replace(line=changed[mark.path][1][mark.line])
            for mark in case.marks
        ]


PYTHON = [case for case in CASES if case.language == "python" and is_valid(case)]
# These take longer, so the suite has a sample of them.
NATIVE = random.Random(21).sample([case for case in CASES if case.language == "cpp"], 150)


@pytest.mark.parametrize("case", PYTHON + [case for case in NATIVE if is_valid(case)], ids=str)
def test_prose_decides_nothing(workspace, case):
    wordy = Wordy(case, random.Random(str(case)))
    if wrong := differences(check(workspace, wordy), wordy):
        pytest.fail("\n".join([*wrong, *map(bytes.decode, wordy.files.values())]), pytrace=False)


def test_prose_is_added_in_each_way():
    prose = Prose(["x"], random.Random(0))
    prose.is_due = lambda: True
    python, lines = with_prose("a.py", "def f():\n    return 1\n", prose)
    tree = ast.parse(python)
    assert ast.get_docstring(tree) and ast.get_docstring(tree.body[1])
    assert python.split("\n")[lines[2] - 1].startswith("    return 1  # ")
    cpp, _ = with_prose("a.cc", 'm.def("f", g(1));\n{"f", f, METH_O, NULL}\n', prose)
    assert all(part in cpp for part in ('g(1), "', '");  /* ', "\n// ", 'METH_O, "'))
