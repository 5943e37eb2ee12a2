"""--follow-imports and --package."""

import pytest

SITE = ".venv/lib/python3.11/site-packages"
TRACKING = """\
import atexit
import weakref

LISTENERS = []


class Tracker:
    def __init__(self):
        self.notes = {}

    def track(self, tensor):
        weakref.finalize(tensor, self.forget, id(tensor))

    def forget(self, key):
        self.notes.pop(key, None)

    def __del__(self):
        self.notes.clear()


class Producer:
    def __init__(self):
        atexit.register(self.close)

    def close(self): ...


def watch(tensor):
    Tracker().track(tensor)


def listen(callback):
    LISTENERS.append(callback)
"""
INSTALLED = {
    ".venv/pyvenv.cfg": "",
    f"{SITE}/acme/__init__.py": "raise SystemExit\nfrom acme.tracking import *\n",
    f"{SITE}/acme/tracking.py": TRACKING,
}
USER = "import acme\n\n\ndef export(tensor):\n    acme.watch(tensor)\n"
RULE = "finalize-pins-owner"


@pytest.fixture
def project(workspace, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return workspace.write(INSTALLED)


def places(result):
    return [(f.rule, f.location.path, f.location.line) for f in result.findings]


def test_installed_code_is_not_read_by_default(project):
    assert project.write({"app.py": USER}).check(min_confidence="low").findings == ()


def test_only_a_reached_hazard_is_reported_at_the_users_call(project):
    result = project.write({"app.py": USER}).check(follow_imports=True, min_confidence="low")
    assert places(result) == [(RULE, "app.py", 5)]
    [finding] = result.findings
    assert "`acme`" in finding.message
    assert "Tracker.track" in finding.label
    assert [step.location.line for step in finding.trail][:2] == [29, 12]
    assert {step.location.path for step in finding.trail} == {f"{SITE}/acme/tracking.py"}


def test_setting_and_flags(project):
    project.write({"app.py": USER})
    assert project.run("check", "--follow-imports").returncode == 1
    project.write({"lintlife.toml": "follow-imports = true\n"})
    assert project.run("check").returncode == 1
    assert project.run("check", "--no-follow-imports").returncode == 0


def test_a_method_is_reached_through_the_projects_own_reexport(project):
    user = "from compat import Tracker\n\n\ndef export(t: Tracker, x):\n    t.track(x)\n"
    project.write({"compat.py": "from acme import Tracker\n", "app.py": user})
    assert places(project.check(follow_imports=True)) == [(RULE, "app.py", 5)]


def test_a_method_that_is_only_named_elsewhere_is_less_sure(project):
    project.write({"make.py": "import acme\n\n\ndef make():\n    return acme.Tracker()\n"})
    assert project.check(follow_imports=True, min_confidence="medium").findings == ()
    project.write({"use.py": "def use(tracker, x):\n    tracker.track(x)\n"})
    [finding] = project.check(follow_imports=True, min_confidence="medium").findings
    assert (finding.location.path, finding.confidence) == ("make.py", "medium")


def test_what_is_handed_to_a_package_is_followed_into_it(project):
    chart = "class Chart:\n    def __init__(self):\n        acme.listen(self.draw)\n"
    rest = "    def draw(self): ...\n    def __del__(self): ...\n"
    project.write({"app.py": f"import acme\n{chart}{rest}"})
    assert places(project.check(follow_imports=True)) == [("closure-in-global", "app.py", 4)]


def test_a_followed_library_keeps_its_facts(project):
    user = "import numpy\ndef send(c, x):\n    c.send(numpy.array(x).ctypes.data)\n"
    project.write({f"{SITE}/numpy/__init__.py": "def array(x):\n    return x\n", "app.py": user})
    assert places(project.check(follow_imports=True)) == [("dangling-ffi-pointer", "app.py", 3)]


def test_the_projects_own_code_wins_over_an_installed_copy(project):
    project.write({"app.py": USER, "src/acme/__init__.py": "def watch(tensor): ...\n"})
    assert project.check(follow_imports=True).findings == ()


def test_a_namespace_that_the_project_shares(project):
    user = "from corp.tracking import watch\n\n\ndef export(x):\n    watch(x)\n"
    project.write({f"{SITE}/corp/tracking/__init__.py": TRACKING, "corp/app/main.py": user})
    assert places(project.check(follow_imports=True)) == [(RULE, "corp/app/main.py", 5)]


def test_the_cache_sees_an_upgrade(project):
    project.write({"app.py": USER})
    assert len(project.check(follow_imports=True, cache=True).findings) == 1
    project.write({f"{SITE}/acme/tracking.py": "def watch(tensor): ...\n"})
    assert project.check(follow_imports=True, cache=True).findings == ()


def test_package_is_checked_whole(project):
    project.write({"lintlife.toml": "force-exclude = true\n", "app.py": TRACKING})
    everything = ("--min-confidence", "low", "--output-format", "concise")
    run = project.run("check", "--package", "acme", *everything)
    assert run.returncode == 1
    assert f"{SITE}/acme/tracking.py:12" in run.stdout
    assert f"{SITE}/acme/tracking.py:23" in run.stdout
    assert "app.py" not in run.stdout


def test_a_packages_compiled_modules_are_said_to_be_unread(project):
    project.write({f"{SITE}/fast/__init__.py": "", f"{SITE}/fast/_core.abi3.so": b"\0"})
    run = project.run("check", "--package", "fast")
    assert "1 compiled module was not read" in run.stderr
    assert "(1 skipped: compiled module)" in run.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "`absent` is not installed"),
        (["acme-tools"], "not a name that `import` takes"),
        (["../acme"], "not a name that `import` takes"),
        (["acme", "."], "not both"),
    ],
)
def test_a_package_that_cannot_be_checked(project, arguments, cause):
    run = project.run("check", "--package", *arguments)
    assert (run.returncode, run.stdout) == (2, "")
    [line] = run.stderr.splitlines()
    assert cause in line
