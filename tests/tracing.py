"""Runs `lintlife trace` on a script, in each Python that a test asks for."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from glob import glob

import pytest


@cache
def interpreters():
    """The oldest and the newest supported CPython at hand. LINTLIFE_TEST_PYTHONS names more."""
    pyenv = os.environ.get("PYENV_ROOT") or os.path.expanduser("~/.pyenv")
    found = {sys.version_info[1]: sys.executable}
    for minor in range(10, 15):
        named = shutil.which(f"python3.{minor}")
        for path in filter(None, (*glob(f"{pyenv}/versions/3.{minor}.*/bin/python"), named)):
            if (
                minor not in found
                and not subprocess.run([path, "-V"], capture_output=True).returncode
            ):
                found[minor] = path
    more = filter(None, os.environ.get("LINTLIFE_TEST_PYTHONS", "").split(os.pathsep))
    return list(dict.fromkeys([found[min(found)], found[max(found)], *more]))


on_each_python = pytest.mark.parametrize("python", interpreters())


class Trace:
    def __init__(self, workspace, *command, flags=(), **options):
        report = ("--output-format", "json", "--output-file", "report.json", "--quiet")
        self.run = workspace.run("trace", *report, *flags, "--", *command, **options)
        assert self.run.returncode in (0, 1), self.run.stderr
        self.root = workspace.root
        self.text = (workspace.root / "report.json").read_text()
        self.report = json.loads(self.text)
        self.findings = self.report["findings"]
        self.gaps = [f"{gap['cause']}: {gap['remedy']}" for gap in self.report["not_checked"]]

    def source(self, location):
        lines = (self.root / location["path"]).read_text().splitlines()
        return lines[location["line"] - 1].strip()

    @property
    def lines(self):
        """The source at each finding."""
        return [self.source(finding["location"]) for finding in self.findings]

    @property
    def trail(self):
        return [(self.source(s["location"]), s["label"]) for s in self.findings[0]["trail"]]


def trace(workspace, code, python=sys.executable, **options):
    return Trace(workspace.write({"main.py": code}), python, "main.py", **options)
