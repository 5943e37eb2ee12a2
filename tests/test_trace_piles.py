"""What `trace` says piles up, and what it leaves alone."""

import platform
import sys
from textwrap import dedent, indent

import pytest
from tracing import Trace, on_each_python, trace

LIBRARY = """
import atexit, collections, contextvars, functools, queue, re, threading, time, weakref

class Job:
    def __init__(self):
        self.data = bytes(1000)

    def run(self):
        pass

{setup}

def work(number):
    job = Job()
{body}
"""
DRIVER = "import library\nfor number in range({}):\n    library.work(number)\n"
# The set-up, and the work, whose last line is to blame.
LEAKS = {
    "list": ("JOBS = []", "JOBS.append(job.run)"),
    "plain data": ("SEEN = {}", "SEEN[number] = bytes(number + 100)"),
    "set": ("class Table:\n    rows = set()", "Table.rows.add(job)"),
    "buffer": ("LOG = bytearray()", "LOG.extend(job.data)"),
    "rebuilt": ("JOBS = ()", "global JOBS\nJOBS = (*JOBS, job)"),
    "chain": ("LAST = Job()\nLAST.next = None", "job.next = LAST.next\nLAST.next = job"),
    "wrapped again": (
        "import sys",
        "inner = sys.excepthook\nsys.excepthook = lambda *a: (job, inner)",
    ),
    "exit hook": ("", "atexit.register(lambda: job)"),
    "finalizer": ("", "weakref.finalize(job, job.run)"),
    "weak key": ("VIEWS = weakref.WeakKeyDictionary()", "VIEWS[job] = [job]"),
    "thread": ("", "threading.Thread(target=lambda: job and time.sleep(99), daemon=True).start()"),
    "now and then": ("JOBS = []", "if number % 5 == 0:\n    JOBS.append(job)"),
    "unread queue": ("JOBS = queue.Queue()", "JOBS.put(job)"),
    "context variable": ("", "contextvars.ContextVar('job').set(job)"),
    "timer": ("import asyncio\nLOOP = asyncio.new_event_loop()", "LOOP.call_later(99, job.run)"),
    "joined at exit": (
        "def wait():\n    threading.main_thread().join()",
        "threading.Thread(target=lambda: job and wait()).start()",
    ),
    "after a transient": ("JOBS = []", "JOBS.append(0)\nJOBS.pop()\nJOBS.append(job)"),
}
HARMLESS = {
    "nothing kept": ("", "job.run()"),
    "cycle": ("", "job.me = job"),
    "ring": ("RECENT = collections.deque(maxlen=25)", "RECENT.append(job)"),
    "fills late": ("KEPT = []", "if len(KEPT) < 50:\n    KEPT.append(job)"),
    "evicts": ("KEPT = {}", "KEPT[number] = job\nKEPT.pop(number - 45, None)"),
    "not yet full": ("@functools.lru_cache(500)\ndef f(job): pass", "f(job)"),
    "patterns": ("", "re.compile(f'a{number}')"),
    "batches": ("BATCH = []", "BATCH.append(job)\nif len(BATCH) == 16:\n    BATCH.clear()"),
    "tests its length": ("KEPT = []", "KEPT.append(job)\nif len(KEPT) > 99:\n    del KEPT[0]"),
    "dead references": ("REFS = []", "REFS.append(weakref.ref(job))"),
    "weak set": ("ALIVE = weakref.WeakSet()", "ALIVE.add(job)"),
    "subclasses": ("", "type('Row', (Job,), {})()"),
    "context variable set again": ("JOB = contextvars.ContextVar('job')", "JOB.set(job)"),
    "hook removed": ("", "atexit.register(job.run)\natexit.unregister(job.run)"),
}


def run(workspace, setup, body, python, **options):
    workspace.write({"library.py": LIBRARY.format(setup=setup, body=indent(body, "    "))})
    return trace(workspace, DRIVER.format(60), python, **options)


@on_each_python
@pytest.mark.parametrize("name", LEAKS)
def test_the_storing_line_is_named(workspace, python, name):
    setup, body = LEAKS[name]
    traced = run(workspace, setup, body, python)
    assert traced.lines == [body.splitlines()[-1].strip()]
    assert traced.findings[0]["confidence"] == "high"
    assert ("library.work(number)", "called from here") in traced.trail


@on_each_python
@pytest.mark.parametrize("name", HARMLESS)
def test_what_levels_off_is_no_pile(workspace, python, name):
    traced = run(workspace, *HARMLESS[name], python)
    assert (traced.findings, traced.gaps, traced.run.returncode) == ([], [], 0)


def test_a_bound_that_is_not_reached_only_lowers_a_finding(workspace):
    flags = ("--min-confidence", "low")
    [finding] = run(workspace, *HARMLESS["not yet full"], sys.executable, flags=flags).findings
    assert "`maxsize`" in finding["missing_evidence"]


@on_each_python
def test_the_path_is_in_words(workspace, python):
    setup = "class Bus:\n    def __init__(self):\n        self.heard = []\nBUS = Bus()"
    traced = run(workspace, setup, "BUS.heard.append(job.run)", python)
    assert traced.findings[0]["message"].startswith("60 `Job` objects (")
    assert traced.findings[0]["message"].endswith(" kB) pile up in `library.BUS.heard`")
    assert traced.trail[1:] == [
        ("BUS = Bus()", "the global `library.BUS` holds a `Bus`"),
        ("self.heard = []", "a `Bus` holds a `list` as `heard`"),
        ("self.heard = []", "a `list` holds a bound method"),
        ("def run(self):", "a bound method holds `self`, a `Job`"),
    ]


@on_each_python
@pytest.mark.parametrize("store", ["HUB.jobs.append(job)", "HUB.jobs = [*HUB.jobs, job]"])
def test_a_holder_that_is_reached_in_many_ways(workspace, python, store):
    users = "".join(f"USER{n} = Job()\nUSER{n}.hub = USER0.hub\n" for n in range(1, 12))
    setup = f"USER0 = Job()\nUSER0.hub = Job()\nUSER0.hub.jobs = []\n{users}"
    store = store.replace("HUB", "USER0.hub")
    assert run(workspace, setup, store, python).lines == [store]


def test_the_largest_comes_first(workspace):
    body = "SMALL.append(job)\nLARGE.append(bytes(50_000 + number))"
    traced = run(workspace, "SMALL, LARGE = [], []", body, sys.executable)
    assert traced.lines == body.splitlines()[::-1]


def test_each_callback_of_a_shared_table_is_a_holder(workspace):
    body = "atexit.register(job.run)\natexit.register(lambda big=bytes(9000 + number): 0)"
    assert run(workspace, "", body, sys.executable).lines == body.splitlines()[::-1]


@on_each_python
@pytest.mark.parametrize(("made", "kind"), [("Job()", "Job"), ("[number]", "list")])
def test_native_code_is_named_as_the_holder(workspace, python, made, kind):
    body = f"lost = {made}\nother = [job]\nctypes.pythonapi.Py_IncRef(ctypes.py_object(lost))"
    traced = run(workspace, "import ctypes", body, python)
    [finding] = traced.findings
    assert (traced.lines, finding["confidence"]) == ([f"lost = {made}"], "medium")
    assert f"`{kind}` objects" in finding["message"]
    assert "only native code" in finding["message"]
    assert "reference-leak" in finding["help"]


def test_native_code_holds_tuples_of_what_grows(workspace):
    code = """
        import ctypes
        class Job: ...
        for _ in range(30):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((None, Job())))
    """
    [finding] = trace(workspace, code).findings
    assert "`Job` objects" in finding["message"]
    assert "only native code" in finding["message"]


def test_a_holder_in_an_installed_package(workspace):
    files = {
        "env/site-packages/store.py": "ALL = []\ndef keep(item):\n    ALL.append(item)\n",
        "app.py": "import store\ndef export():\n    store.keep([1])\n",
    }
    code = "import app\nfor _ in range(9):\n    app.export()\n"
    traced = trace(workspace.write(files), code, env={"PYTHONPATH": "env/site-packages"})
    assert traced.lines == ["ALL.append(item)"]
    assert [line for line, _ in traced.trail[:2]] == ["store.keep([1])", "app.export()"]


SESSION = """
import asyncio, multiprocessing, threading

class Session:
    def __init__(self):
        self.history = []

    def send(self, number=0):
        self.history.append([number])

SHARED = Session()

def task(number):
    SHARED.send(number)

def serve():
    for number in range(20):
        SHARED.send(number)
"""
IN_MAIN = "def main():\n    session = Session()\n{}\nmain()"
CHILD = "if __name__ == '__main__':\n    context = multiprocessing.get_context({!r})\n    {}"
PROCESS = "child = context.Process(target=serve); child.start(); child.join()"
POOL = "with context.Pool(1) as pool: pool.map(task, range(40))"
SHAPES = {
    "local": IN_MAIN.format("    for _ in range(20):\n        session.send()"),
    "while": "n = 0\nwhile True:\n    task(n)\n    n += 1\n    if n == 21:\n        break",
    "generator": "for n in (n for n in range(20)):\n    task(n)",
    "four turns": "for n in range(4):\n    task(n)",
    "coroutine": "async def go():\n    for n in range(20):\n        await asyncio.sleep(0)\n"
    "        task(n)\nasyncio.run(go())",
    "thread": "threading.Thread(target=serve).start()",
    "after set-up": "rows = []\nfor n in range(50):\n    rows.append([n])\nserve()",
    "set-up by calls": "def add(row):\n    rows.append(row)\nrows = []\n"
    "for n in range(9):\n    add([n])\n"
    "for n in range(20):\n    task(n)\n    threading.Event().wait(0.01)",
    "inner loop": "def fill(rows):\n    for n in range(9):\n        rows.insert(0, [n])\nfill([])\n"
    "for n in range(20):\n    fill([])\n    task(n)",
    "few epochs": "for _ in range(2):\n    for n in range(20):\n        task(n)",
    "command": "def command(function):\n    return function\n"
    "@command\ndef cli():\n    serve()\ncli()",
    "mocks": "import os\nos.getpid = None\nserve()",
    "raises": "for n in range(10**30):\n    task(n)\n    assert n < 40",
    **{f"{way} process": CHILD.format(way, PROCESS) for way in ("spawn", "fork", "forkserver")},
    "pool": CHILD.format("spawn", POOL),
    "pool with one task": CHILD.format("spawn", POOL.replace("40)", "40), 40")),
}


@on_each_python
@pytest.mark.parametrize("shape", SHAPES)
def test_rounds_are_found(workspace, python, shape):
    traced = trace(workspace, dedent(SESSION) + SHAPES[shape] + "\n", python)
    assert traced.lines == ["self.history.append([number])"]


def test_a_module_is_run_like_a_script(workspace):
    workspace.write({"app/__init__.py": "", "app/__main__.py": SESSION + "serve()\n"})
    assert Trace(workspace, sys.executable, "-m", "app").lines == ["self.history.append([number])"]


def test_a_wrapper_may_start_the_script(workspace):
    workspace.write({"main.py": SESSION + "serve()\n"})
    assert len(Trace(workspace, "sh", "-c", f"{sys.executable} main.py; true").findings) == 1


def test_what_the_loop_collects_itself_is_medium(workspace):
    [finding] = trace(
        workspace, "losses = []\nfor n in range(20):\n    losses.append([n])\n"
    ).findings
    assert finding["confidence"] == "medium"


@on_each_python
def test_a_backlog_is_no_pile(workspace, python):
    code = """
        import concurrent.futures, threading
        gate = threading.Event()
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            for n in range(40):
                pool.submit(gate.wait)
            gate.set()
    """
    assert trace(workspace, code, python).findings == []


def test_an_attribute_that_data_has_named_is_not_shown(workspace):
    setup = "import os\nNAME, ALL = os.environ['SECRET'], Job()\nsetattr(ALL, NAME, [])"
    body = "getattr(ALL, NAME).append(job)"
    traced = run(workspace, setup, body, sys.executable, env={"SECRET": "hunter2"})
    assert (traced.lines, "hunter2" in traced.text) == ([body], False)


def test_entries_that_share_an_object_are_counted(workspace):
    [finding] = run(workspace, "PATH = []", "PATH.insert(0, 'same')", sys.executable).findings
    assert finding["message"].startswith("60 entries")


@on_each_python
def test_no_value_is_shown_and_no_code_is_called(workspace, python):
    library = """
        import os
        def trap(*_):
            os._exit(9)
        HOOKS = "len iter repr str sizeof getattr bool eq reversed".split()
        TRAPS = {f"__{name}__": trap for name in HOOKS}
        Meta = type("Meta", (type,), {**TRAPS, "__hash__": trap, "__getattribute__": trap})
        TRAPS.update(__class__=property(trap), __getattribute__=trap, items=trap)
        Table, Key = Meta("Table", (dict,), TRAPS), Meta("Key", (), {**TRAPS, "__hash__": id})
        class Name:
            __repr__ = __eq__ = trap
            __hash__ = object.__hash__
        USERS = {os.environ["SECRET"]: Table()}
        def work(number):
            USERS[os.environ["SECRET"]][Name()] = {os.environ["SECRET"]: Key()}
    """
    workspace.write({"library.py": library})
    traced = trace(workspace, DRIVER.format(20), python, env={"SECRET": "hunter2"})
    assert (len(traced.findings), traced.report["warnings"]) == (1, [])
    assert "hunter2" not in traced.text


EXTENSION = """
import ctypes, struct
from ctypes import c_char_p, c_int, c_void_p, py_object, pythonapi

class Spec(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("size", c_int), ("item", c_int), ("flags", c_int),
                ("slots", c_char_p)]

TP_NEW, NEW = 65, ctypes.cast(pythonapi.PyType_GenericNew, c_void_p).value
SPEC = Spec(b"extension.Handle", 32, 0, 0, struct.pack("iPiP", TP_NEW, NEW, 0, 0))
pythonapi.PyType_FromSpec.restype = py_object
Handle = pythonapi.PyType_FromSpec(ctypes.byref(SPEC))
calloc = ctypes.CDLL(None).calloc
calloc.restype = c_void_p

def handle(*pointers):
    made = Handle()
    (c_void_p * 2).from_address(id(made) + 16)[: len(pointers)] = pointers
    return made
"""


@on_each_python
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc's malloc")
@pytest.mark.parametrize(
    ("handles", "megabytes"),
    [
        ("[handle(calloc(1, 50_000))]", 3),
        ("[handle(calloc(1, 1_000_000), SHARED)]", 60),
        ("[handle(own) for own in [calloc(1, 50_000)] * 4]", 3),
        ("[handle(SHARED, 0xDEAD_BEEF_0000)]", 0),
    ],
)
def test_a_size_has_the_native_memory_that_the_pile_alone_holds(
    workspace, python, handles, megabytes
):
    workspace.write({"extension.py": EXTENSION})
    setup = "from extension import *\nJOBS, HANDLES, SHARED = [], [], calloc(1, 10**8)"
    traced = run(workspace, setup, f"JOBS.append(job)\nHANDLES.extend({handles})", python)
    messages = [finding["message"] for finding in traced.findings]
    if megabytes:
        assert f"`Handle` objects ({megabytes}." in messages[0]
    else:
        assert "`Job` objects" in messages[0] and "kB)" in messages[1]
