"""What the search for holds finds, without any rule."""

from textwrap import dedent

import pytest

from lintlife.core.language import Language
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session
from lintlife.project.settings import Flags
from lintlife.python.retention.printer import print_holds, print_values

PRELUDE = """
import acme, atexit, functools, logging, signal, threading, weakref
ALL = []
class Job:
    def run(self): ...
"""
# A program, and after the dashes all its holds.
PROGRAMS = {
    "a local, an argument and the instance": """
        def launch():
            job = Job()
            atexit.register(job.run)
        def adopt(job: Job):
            ALL.append(job)
        class Owner:
            def start(self):
                ALL.append(functools.partial(print, self))
        ---
        launch: job <- exit-hook through a callable, lasts
        adopt: job <- entry, lasts
        Owner.start: self <- entry through a callable, lasts
    """,
    "what holds nothing": """
        def weakly(job: Job):
            ALL.append((weakref.ref(job), id(job), repr(job), type(job).run))
        def for_the_call(job: Job):
            own = [job]
            own.append(job.run)
        ---
    """,
    "a field that a mixin's method sets": """
        class Wired:
            def wire(self, target):
                self.target = target
        class Relay(Wired): ...
        class Owner:
            def start(self):
                relay = Relay()
                relay.wire(self.start)
                ALL.append(relay)
        ---
        Owner.start: self <- entry through a callable, lasts
    """,
    "a release of this entry, and of another": """
        class Tidy:
            def open(self):
                ALL.append(self)
            def close(self):
                ALL.remove(self)
        class Untidy:
            def open(self):
                atexit.register(self.open)
            def close(self):
                atexit.unregister(print)
        ---
        Tidy.open: self <- entry, released on line 9
        Untidy.open: self <- exit-hook through a callable, lasts
    """,
    "an unread call on the way": """
        def launch():
            job = Job()
            ALL.append(acme.wrap(job))
        ---
        launch: job <- entry, `acme.wrap` cannot be read, and may not keep what it is given
    """,
    "each kind of holder": """
        def forever(job):
            while True:
                job.run()
        TABLE = weakref.WeakKeyDictionary()
        def each(job: Job, other):
            signal.signal(2, job.run)
            weakref.finalize(other, print, job)
            threading.Thread(target=forever, args=(job,)).start()
            TABLE[other] = job
        class Circle:
            def __init__(self):
                self.again = self.__init__
        ---
        each: job <- slot through a callable, lasts
        each: job <- weak-key, lasts
        each: job <- finalizer, lasts
        each: job <- thread, lasts
        Circle.__init__: self <- field through a callable, lasts
    """,
}


def model_of(workspace, source):
    workspace.write({"main.py": PRELUDE + source})
    path = str(workspace.root / "main.py")
    project = Session(str(workspace.root), Flags()).project_for(path)
    return front_end(project, Language.PYTHON).model(path)


@pytest.mark.parametrize("name", PROGRAMS)
def test_holds(workspace, name):
    source, expected = dedent(PROGRAMS[name]).lstrip("\n").split("---\n")
    assert print_holds(model_of(workspace, source)) == expected.strip()


def helpers(count):
    chain = "".join(f"def step{n}(x): return step{n + 1}(x)\n" for n in range(count))
    return f"{chain}def step{count}(x): return x\nprobe(step0(Job().run))\n"


@pytest.mark.parametrize(
    ("count", "printed"),
    [(30, "Method Job().run"), (50, "Unknown its calls go more than 40 deep")],
)
def test_a_chain_of_helpers_gives_its_value_or_says_why_not(workspace, count, printed):
    module = model_of(workspace, helpers(count))
    assert print_values(module, module.file.module.calls[-1].arguments[0].value) == printed


OWNER = """
    import acme
    BUS = acme.Bus()
    class Owner:
        def __init__(self):
            {}
        def run(self):
            while True:
                pass
        def __del__(self): ...
"""


@pytest.mark.parametrize(
    ("row", "statement", "rule"),
    [
        ("entry acme.tell", "acme.tell(self.run)", "closure-in-global"),
        ("entry acme.tell", "acme.tell(self)", "instance-in-global"),
        ("entry acme.Bus().tell", "BUS.tell(self.run)", "closure-in-global"),
        ("exit-hook acme.last", "acme.last(self.run)", "exit-hook-pins-instance"),
        ("finalizer acme.after", "acme.after(self, self.run)", "finalize-pins-referent"),
        ("thread acme.aside", "acme.aside(self.run)", "thread-pins-owner"),
        ("entry acme.tell until acme.hush", "acme.tell(self.run); acme.hush(self.run)", None),
    ],
)
def test_a_user_can_add_a_holder(workspace, row, statement, rule):
    assert workspace.write({"main.py": OWNER.format(statement)}).places() == []
    workspace.write({"lintlife.toml": f'[facts]\nholders = ["{row}"]\n'})
    assert workspace.places() == ([("main.py", 5, rule)] if rule else [])


@pytest.mark.parametrize("row", ["keeper acme.tell", "entry", "entry acme.tell unless acme.hush"])
def test_a_malformed_holder_is_named(workspace, row):
    workspace.write({"main.py": "", "lintlife.toml": f'[facts]\nholders = ["{row}"]\n'})
    run = workspace.run("check")
    assert run.returncode == 2
    assert row in run.stderr


def test_a_cycle_that_holds_nothing_comes_once_for_a_class_and_last(workspace):
    cycles = "class A:\n    def f(self):\n        self.x = self.f\n        self.y = self.f\n"
    leak = "ALL = []\nclass B:\n    def f(self):\n        ALL.append(self.f)\n"
    found = workspace.write({"a.py": cycles, "b.py": leak}).check(min_confidence="low").findings
    assert [(f.rule, f.minor) for f in found] == [
        ("closure-in-global", False),
        ("self-cycle", True),
    ]
