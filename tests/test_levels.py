"""What each level shows, and that nobody loses by the default's being high."""

import json
from unittest.mock import Mock

import pytest
from samples import PINNED, PINNED_RULE, UNPINNED

from lintlife import Confidence, Proof
from lintlife.core.evidence import Basis, Harm, Step, weigh
from lintlife.engine.run import Options, Run
from lintlife.engine.workers import IN_PROCESS
from lintlife.project.settings import Flags
from lintlife.python.index.names import NameIndex
from lintlife.python.retention import entries
from lintlife.python.values.limits import HELD

UNPROVED = """\
import atexit


class Journal:
    def __init__(self):
        atexit.register(self.flush)

    def flush(self): ...
"""
UNPROVED_RULE = "exit-hook-pins-instance"
BOUNDED = UNPROVED + "\n\nJOURNAL = Journal()\n"
LEVELS = {"high.py": PINNED, "medium.py": UNPROVED, "low.py": BOUNDED}

BUS = "LISTENERS = []\n\n\ndef listen(callback):\n    LISTENERS.append(callback)\n"
VIEW = """\
import bus


class View{0}:
    def __init__(self):
        bus.listen(self.redraw)

    def redraw(self): ...
"""
VIEWS = {"bus.py": BUS, **{f"view{n:02}.py": VIEW.format(n) for n in range(16)}}


def shown(workspace, *arguments):
    return sorted(f["location"]["path"] for f in workspace.report(*arguments)["findings"])


@pytest.mark.parametrize(
    ("proof", "in_mechanism", "in_harm", "expected"),
    [
        (Proof.GROWTH, 0, 0, Confidence.HIGH),
        (Proof.GROWTH, 1, 0, Confidence.MEDIUM),
        (Proof.BROKEN_CONTRACT, 0, 1, Confidence.MEDIUM),
        (None, 0, 0, Confidence.MEDIUM),
        (None, 1, 1, Confidence.LOW),
        (Proof.KNOWN_SHAPE, 1, 0, Confidence.HIGH),
        (Proof.KNOWN_SHAPE, 1, 1, Confidence.LOW),
    ],
)
def test_proofs_and_guesses_decide_the_confidence(proof, in_mechanism, in_harm, expected):
    guess = Step(None, "", Basis.GUESSED)
    assert weigh([guess] * in_mechanism, Harm.shown(*[guess] * in_harm), proof)[0] is expected
    assert weigh([], Harm.unseen("it is bounded"), proof) == (Confidence.LOW, "it is bounded")


def test_the_default_shows_only_what_has_a_proof(workspace):
    result = workspace.write(LEVELS).check()
    assert [(f.location.path, f.proof) for f in result.findings] == [
        ("high.py", Proof.DEFEATED_CLEAN_UP)
    ]
    assert (result.below_confidence, result.is_exhaustive) == (0, False)
    result = workspace.check(min_confidence="medium")
    assert (result.below_confidence, result.hidden_medium, result.is_exhaustive) == (1, 0, True)
    proofs = [f["proof"] for f in workspace.report("--min-confidence", "low")["findings"]]
    assert proofs == ["defeated-clean-up", None, None]


def test_one_line_says_how_to_see_more(workspace):
    def offers(*arguments):
        lines = workspace.run("check", *arguments).stdout.splitlines()
        return [line.partition(": ")[2] for line in lines if "--min-confidence" in line]

    workspace.write(LEVELS)
    assert offers() == ["--min-confidence medium, or low"]
    assert offers("--min-confidence", "medium") == ["1 more with --min-confidence low"]
    assert offers("--min-confidence", "low") == []
    workspace.write({name: f"{text}# lintlife: in full\n" for name, text in LEVELS.items()})
    assert offers() == ["1 more with --min-confidence medium, or 2 more with --min-confidence low"]
    assert offers("high.py") == []


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ("", f"--select {UNPROVED_RULE}", ["medium.py"]),
        ("", "--select leak", ["high.py"]),
        ("", f"--select ALL,{UNPROVED_RULE}", ["high.py", "medium.py"]),
        ("", f"--select ALL,{PINNED_RULE}", ["high.py"]),
        ("", f"--select {UNPROVED_RULE} --min-confidence high", []),
        ("", f"--select {UNPROVED_RULE} --min-confidence low", ["low.py", "medium.py"]),
        (f'select = ["{UNPROVED_RULE}"]', "", ["medium.py"]),
        (f'select = ["{UNPROVED_RULE}"]', "--select leak", ["high.py"]),
        ('min-confidence = "high"', f"--select {UNPROVED_RULE}", []),
        ('min-confidence = "medium"', "", ["high.py", "medium.py"]),
    ],
)
def test_a_rule_that_is_named_is_shown_from_medium(workspace, settings, flags, expected):
    assert shown(workspace.write(LEVELS | {"lintlife.toml": settings}), *flags.split()) == expected


def test_a_baseline_keeps_what_the_default_does_not_show(workspace):
    def write(*arguments):
        assert workspace.run("check", "--write-baseline", "b.json", *arguments).returncode == 0
        entries = json.loads((workspace.root / "b.json").read_text())["findings"]
        return [entry["path"] for entry in entries]

    workspace.write(LEVELS)
    assert write("--min-confidence", "low") == write() == sorted(LEVELS)
    assert workspace.check(baseline="b.json").stale_baseline_entries == 0
    assert shown(workspace, "--baseline", "b.json", "--min-confidence", "low") == []
    workspace.write({"medium.py": UNPINNED, "new.py": UNPROVED})
    assert write() == ["high.py", "low.py"]


def test_a_needless_suppression_fails_only_a_strict_run(workspace):
    workspace.write({"a.py": f"x = 1  # lintlife: ignore[{PINNED_RULE}]: was needed\n"})
    run = workspace.run("check")
    assert (run.returncode, "warning[unused-suppression]" in run.stdout) == (0, True)
    assert workspace.run("check", "--strict").returncode == 1
    assert workspace.run("check", "--strict", "--warn", "unused-suppression").returncode == 0
    assert workspace.write({"lintlife.toml": "strict = true"}).run("check").returncode == 1


def test_a_misspelt_suppression_still_fails(workspace):
    workspace.write({"a.py": "x = 1  # lintlife: ignore[finalise-pins-referent]\n"})
    assert workspace.run("check").returncode == 1


def test_a_suppression_of_a_hidden_finding_is_needed(workspace):
    source = UNPROVED.replace("flush)", f"flush)  # lintlife: ignore[{UNPROVED_RULE}]")
    assert shown(workspace.write({"a.py": source}), "--strict") == []


def test_a_suppression_of_another_files_hidden_finding_is_needed(workspace):
    helper = (
        "import atexit\ndef at_exit(hook):\n    atexit.register(hook)  # lintlife: ignore[leak]\n"
    )
    user = UNPROVED.replace("import atexit", "import helper").replace(
        "atexit.register", "helper.at_exit"
    )
    assert shown(workspace.write({"helper.py": helper, "user.py": user}), "--strict") == []
    assert shown(
        workspace.write({"user.py": "import helper\nhelper.at_exit(print)\n"}), "--strict"
    ) == ["helper.py"]


def test_a_proved_finding_is_the_same_at_each_level(workspace):
    low = "def later():\n    view = View0()\n    bus.listen(lambda: view)\n"
    workspace.write({"bus.py": BUS, "view.py": VIEW.format(0) + low})
    proved, lesser = workspace.check(min_confidence="low").findings
    assert (workspace.check().findings, lesser.confidence) == ((proved,), Confidence.LOW)


@pytest.mark.parametrize(("busy", "expected"), [(1, "high"), (2, "high"), (4, "medium")])
def test_a_proof_far_from_its_function_is_left_to_a_review(workspace, busy, expected):
    steps = "".join(
        f"def step{n + 1}(hook):\n    print({n})\n    step{n}(hook)\n" for n in range(1, busy)
    )
    bus = f"HOOKS = []\ndef step1(hook):\n    print(0)\n    HOOKS.append(hook)\n{steps}"
    workspace.write({"bus.py": bus, "view.py": VIEW.format("").replace("listen", f"step{busy}")})
    (found,) = workspace.report("--min-confidence=medium")["findings"]
    assert (found["location"]["path"], found["confidence"]) == ("view.py", expected)
    assert shown(workspace) == ["view.py"] * (expected == "high")


def test_a_hunt_follows_test_code_as_far_as_any_other(workspace):
    steps = "".join(
        f"def step{n + 1}(hook):\n    print({n})\n    step{n}(hook)\n" for n in (1, 2, 3)
    )
    bus = f"HOOKS = []\ndef step1(hook):\n    print(0)\n    HOOKS.append(hook)\n{steps}"
    workspace.write({"bus.py": bus, "test_view.py": VIEW.format("").replace("listen", "step4")})
    found = workspace.report("--min-confidence=low")["findings"]
    assert [f["confidence"] for f in found if f["location"]["path"] == "test_view.py"] == ["low"]


def test_the_gate_never_spreads_names_through_namesakes(workspace, monkeypatch):
    """In a large package those spreads take minutes, and each worker would make its own."""
    for name in ("keepers", "adders", "forwarders", "changers"):
        monkeypatch.setattr(NameIndex, name, None)
    address = "import ctypes, bus\ndef f(x):\n    bus.listen(ctypes.addressof(x))\n"
    release = "def forget(callback):\n    LISTENERS.remove(callback)\n"
    closed = VIEW.format("") + "    def close(self):\n        bus.forget(self.redraw)\n"
    workspace.write(VIEWS | {"bus.py": BUS + release, "address.py": address, "closed.py": closed})
    result = Run(["."], Flags(), Options(jobs=IN_PROCESS, cache=False)).execute()
    assert (result.internal_errors, result.not_checked) == ((), ())


@pytest.mark.parametrize(("level", "searches"), [(Confidence.HIGH, 0), (Confidence.LOW, 1)])
def test_the_gate_seeks_no_release_for_what_is_low_anyway(workspace, monkeypatch, level, searches):
    source = """
        POOLS = {}
        class Pool:
            def __del__(self): ...
        def borrow(kind):
            POOLS[kind] = Pool()
    """
    release_of = Mock(return_value=None)
    monkeypatch.setattr(entries, "release_of", release_of)
    workspace.write({"pools.py": source})
    options = Options(jobs=IN_PROCESS, cache=False)
    result = Run([str(workspace.root)], Flags(min_confidence=level), options).execute()
    assert [finding.confidence for finding in result.findings] == [Confidence.LOW] * searches
    assert release_of.call_count == searches


def test_one_cause_is_one_finding_in_the_text_report(workspace):
    for _ in ("cold", "cached"):
        text = workspace.write(VIEWS).run("check").stdout
        assert text.count("error[closure-in-global]") == 1
        assert all(f"view{n:02}.py:6:9" in text for n in range(16))
        assert "Found 16 hazards from 1 cause in 17 files" in text
    findings = workspace.report()["findings"]
    assert len({f["fingerprint"] for f in findings}) == 16
    assert len({f["cause"] for f in findings}) == 1


def test_cycles_through_one_link_back_have_one_cause(workspace):
    part = """\
        class Dial:
            def __init__(self, owner, on_turn):
                self.owner = owner
                self.on_turn = on_turn
    """
    owner = """\
        from dial import Dial
        class Meter:
            def __init__(self, path):
                self.port = open(path)
                self.dial = Dial({})
            def __del__(self):
                self.port.close()
    """
    shared, own = owner.format("self, None"), owner.format("None, lambda: self.port.read()")
    workspace.write({"dial.py": part, "a.py": shared, "b.py": shared, "c.py": own, "d.py": own})
    findings = workspace.report("--min-confidence", "low", "--select", "self-cycle")["findings"]
    a, b, c, d = (f["cause"] for f in findings if f["location"]["path"] != "dial.py")
    assert a == b != ""
    assert len({a, c, d}) == 3


def test_each_site_of_a_cause_has_its_own_baseline_entry(workspace):
    workspace.write(VIEWS).run("check", "--write-baseline", "b.json")
    workspace.write({"late.py": VIEW.format(99)})
    assert shown(workspace, "--baseline", "b.json") == ["late.py"]


def test_other_causes_stay_apart(workspace):
    workspace.write({"a.py": PINNED, "b.py": PINNED, "bus.py": BUS, "view.py": VIEW.format(0)})
    assert workspace.run("check").stdout.count("error[") == 3


def test_namesakes_in_unrelated_files_do_not_lower_a_finding(workspace):
    workspace.write({f"other{n}.py": "LISTENERS = []\n" for n in range(20)} | VIEWS)
    assert shown(workspace, "view00.py") == ["view00.py"]
    workspace.write({f"other{n}.py": "import bus\nprint(bus.LISTENERS)\n" for n in range(20)})
    assert shown(workspace, "view00.py") == []


def test_the_gate_reaches_a_thread_through_an_object_that_delegates(workspace):
    link = """\
        import threading
        class Link:
            def __init__(self):
                self.is_closed = False
            def listen(self, topic):
                print(topic)
                threading.Thread(target=self.run).start()
            def run(self):
                while not self.is_closed:
                    print("waiting")
            def close(self):
                self.is_closed = True
    """
    facade = """\
        from link import Link
        class Facade:
            def __init__(self):
                self.link = Link()
            def listen(self, topic):
                return self.link.listen(topic)
            def close(self):
                self.link.close()
    """
    user = """\
        from facade import Facade
        class User:
            def __init__(self):
                self.facade = Facade()
            def begin(self, topic):
                self.facade.listen(topic)
            def __del__(self):
                self.facade.close()
    """
    workspace.write({"link.py": link, "facade.py": facade, "user.py": user})
    assert shown(workspace, "--select=hang") == ["user.py"]


@pytest.mark.parametrize(
    ("level", "is_cut_off"), [(Confidence.HIGH, False), (Confidence.LOW, True)]
)
def test_the_gate_does_not_search_what_a_module_keeps_anyway(
    workspace, monkeypatch, level, is_cut_off
):
    parts = "".join(f"        self.part{number} = [World.make]\n" for number in range(40))
    world = f"class World:\n    def __init__(self):\n{parts}\n\nWORLD = World()\nHOOKS = []\n\n\n"
    view = "class View:\n    def show(self):\n        HOOKS.append((WORLD, self.show))\n"
    workspace.write({"view.py": world + view})
    monkeypatch.setattr(HELD, "size", 20)
    options = Options(jobs=IN_PROCESS, cache=False)
    result = Run([str(workspace.root)], Flags(min_confidence=level), options).execute()
    assert [finding.confidence for finding in result.findings] == [Confidence.HIGH]
    assert bool(result.not_checked) == is_cut_off
