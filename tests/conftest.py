import compileall
import gc
import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from forking import run_forked
from hypothesis import HealthCheck, settings

import lintlife

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """Under PYTHONDONTWRITEBYTECODE, each of hundreds of subprocesses would compile it all anew."""
    for folder in ("lintlife", "rules"):
        compileall.compile_dir(Path(__file__).parent.parent / folder, quiet=1)


def pytest_collection_finish():
    """Spares the collector thousands of walks over the collected tests."""
    gc.freeze()
    gc.set_threshold(50_000)


class Workspace:
    """A scratch project, which is also the working directory."""

    def __init__(self, root: Path):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(dedent(content).lstrip("\n").encode() if is_text else content)
        return self

    def check(self, *paths, **options):
        result = lintlife.check(paths or ".", **{"cache": False, **options})
        assert result.internal_errors == ()
        return result

    def places(self, *paths, **options):
        findings = self.check(*paths, **options).findings
        return [(f.location.path, f.location.line, f.rule) for f in findings]

    def run(self, *arguments, env=None, cwd=None, **options):
        arguments, cwd = list(map(str, arguments)), cwd or self.root
        if not (env or options):
            return run_forked(arguments, cwd, timeout=300)
        return subprocess.run(
            [sys.executable, "-P", "-m", "lintlife", *arguments],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )

    def report(self, *arguments, **options):
        run = self.run("check", "--output-format", "json", *arguments, **options)
        assert run.returncode in (0, 1), run.stderr
        return json.loads(run.stdout)

    def git(self, *arguments, check=True):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, check=check, capture_output=True, text=True)

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "snapshot")
        return self


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    root = tmp_path.resolve() / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    for name in ("LINTLIFE_CACHE_DIR", "FORCE_COLOR", "NO_COLOR", "GIT_DIR", "GIT_INDEX_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # for the suites that are traced
    return Workspace(root)
