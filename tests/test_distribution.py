"""lintlife as users get it: from a wheel, from a git URL, and through pre-commit."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from samples import ARENA_PROJECT, ARENA_RULE, PINNED, PINNED_RULE, PLAIN_NODE, UNPINNED

CHECKOUT = Path(__file__).parent.parent
SHIPPED = ("lintlife", "rules", "pyproject.toml", "README.md", ".pre-commit-hooks.yaml")
IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")


def run(*command, cwd=None):
    return subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=True
    )


@pytest.fixture
def repository(tmp_path):
    """This checkout as it stands, committed or not."""
    copy = tmp_path / "lintlife"
    copy.mkdir()
    for name in SHIPPED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(
                CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(CHECKOUT / name, copy)
    for arguments in (("init", "-b", "main"), ("add", "-A"), ("commit", "-m", "release")):
        run("git", *IDENTITY, *arguments, cwd=copy)
    return copy


def test_the_wheel_and_a_git_url_install_a_working_command(workspace, repository, tmp_path):
    workspace.write({"a.py": PINNED, **ARENA_PROJECT})
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", repository)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    for source in (next((tmp_path / "dist").glob("*.whl")), f"git+{repository.as_uri()}"):
        run(programs / "pip", "install", source)
        report = run(programs / "lintlife", "check", "--exit-zero", "--no-cache").stdout
        assert re.findall(r"^error\[(.*?)\]", report, re.MULTILINE) == [PINNED_RULE, ARENA_RULE]
        script = CHECKOUT / "examples" / "reproduce.py"
        traced = run(programs / "lintlife", "trace", "-e", "--", sys.executable, script).stdout
        assert traced.startswith("error[objects-pile-up]")
        run(programs / "pip", "uninstall", "--yes", "lintlife")


def test_an_intel_mac_gets_a_libcst_that_has_a_wheel():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    wanted = [r for r in map(Requirement, project["dependencies"]) if r.name == "libcst"]
    for machine, is_allowed in (("x86_64", False), ("arm64", True)):
        mac = {"sys_platform": "darwin", "platform_machine": machine}
        applying = (r for r in wanted if not r.marker or r.marker.evaluate(mac))
        assert all("1.9.0" in r.specifier for r in applying) == is_allowed


def test_the_documented_hooks_block_hazards_and_pass_fixes(
    workspace, repository, tmp_path, monkeypatch
):
    page = (CHECKOUT / "docs" / "ci.md").read_text()
    stanzas = re.findall(r"```yaml\n(repos:.*?)```", page, re.DOTALL)
    plain, whole = (
        s.replace("https://github.com/OWNER/lintlife", str(repository)) for s in stanzas
    )
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)

    def commit(files):
        workspace.write(files).git("add", "-A")
        attempt = workspace.git("commit", "-m", "change", check=False)
        return attempt.returncode == 0, attempt.stderr

    workspace.write({".pre-commit-config.yaml": plain}).commit()
    run(sys.executable, "-m", "pre_commit", "install", "--install-hooks")

    passed, output = commit({"a.py": PINNED})
    assert (passed, PINNED_RULE in output) == (False, True)
    passed, output = commit({"a.py": UNPINNED, "vendor/b.py": PINNED})
    assert (passed, "hazard" in output) == (True, False)
    passed, output = commit(ARENA_PROJECT)
    assert (passed, ARENA_RULE in output) == (False, True)
    assert commit({"include/core/node.h": PLAIN_NODE})[0]
    passed, output = commit({"include/core/node.h": ARENA_PROJECT["include/core/node.h"]})
    assert (passed, "src/plan.cc" in output) == (False, True)
    workspace.git("reset", "--hard")
    passed, output = commit({"broken.py": PINNED + "("})
    assert (passed, "not checked: broken.py" in output) == (True, True)

    assert commit({".pre-commit-config.yaml": whole})[0]
    passed, output = commit({"include/core/node.h": ARENA_PROJECT["include/core/node.h"]})
    assert (passed, "src/plan.cc" in output) == (False, True)
