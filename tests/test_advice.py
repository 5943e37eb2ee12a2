"""Help that depends on the code at hand is applied, linted again, and run.

The rules' usual help is their page's "Use instead", which test_proofs.py runs.
"""

import subprocess
import sys
from textwrap import dedent
from typing import NamedTuple

import pytest

PRELUDE = """\
import asyncio, atexit, dataclasses, functools, gc, os, queue, sys, threading, traceback, weakref
"""
IS_FREED = "probe = weakref.ref(make())\ngc.collect()\nassert probe() is None"
IS_FREED_AT_ONCE = "gc.disable()\nassert weakref.ref(make())() is None"


class Advice(NamedTuple):
    rule: str
    words: str
    source: str
    edits: dict[str, str]
    check: str = IS_FREED


REGISTERED = """
    @dataclasses.dataclass({options})
    class Job:
        name: str
        def __post_init__(self):
            JOBS.append(self)
    JOBS = []
    def make():
        return Job("a")
"""
CACHED = """
    class Table:
        {decorators}
        def size(self):
            return 3
    def make():
        table = Table()
        assert {read} == 3
        return table
"""
ADVICE = {
    "an exit hook, with slots": Advice(
        "exit-hook-pins-instance",
        '`__slots__` needs `"__weakref__"`',
        """
        class Pipe:
            __slots__ = ("end",)
            def __init__(self):
                self.end = os.dup(1)
                atexit.register(self.close)
            def close(self):
                os.close(self.end)
        def make():
            return Pipe()
        """,
        {
            '("end",)': '("end", "__weakref__")',
            "atexit.register(self.close)": "weakref.finalize(self, os.close, self.end)",
        },
    ),
    "a fork hook": Advice(
        "exit-hook-pins-instance",
        "`weakref.WeakMethod`",
        """
        class Pool:
            def __init__(self):
                os.register_at_fork(after_in_child=self.close)
            def close(self): ...
        def make():
            return Pool()
        """,
        {
            "os.register_at_fork(after_in_child=self.close)": "weak = weakref.WeakMethod("
            "self.close); os.register_at_fork(after_in_child=lambda: (m := weak()) and m())"
        },
    ),
    "a registry of objects that have no hash": Advice(
        "instance-in-global",
        "`weakref.WeakValueDictionary` keyed by `id(self)`; the dataclass needs `weakref_slot",
        REGISTERED.format(options="slots=True"),
        {
            "slots=True": "slots=True, weakref_slot=True",
            "JOBS.append(self)": "JOBS[id(self)] = self",
            "[]": "weakref.WeakValueDictionary()",
        },
    ),
    "a registry of objects that have one": Advice(
        "instance-in-global",
        "`weakref.WeakSet`",
        REGISTERED.format(options="eq=False"),
        {"append": "add", "[]": "weakref.WeakSet()"},
    ),
    "a cached property": Advice(
        "cache-pins-instance",
        "replace both decorators",
        CACHED.format(decorators="@property\n        @functools.cache", read="table.size"),
        {"@property\n    @functools.cache": "@functools.cached_property"},
    ),
    "a cached method without arguments": Advice(
        "cache-pins-instance",
        "without parentheses",
        CACHED.format(decorators="@functools.cache", read="table.size()"),
        {"functools.cache": "functools.cached_property", "table.size()": "table.size"},
    ),
    "a list under its id": Advice(
        "id-key-outlives-object",
        "keep the object in the entry",
        """
        SIZES = {}
        def size_of(rows):
            if id(rows) not in SIZES:
                SIZES[id(rows)] = (len(rows),)
            return SIZES[id(rows)][0]
        """,
        {"(len(rows),)": "(len(rows), rows)"},
        "assert [size_of([0] * n) for n in range(100)] == list(range(100))",
    ),
    "a queue in a destructor": Advice(
        "del-takes-lock",
        "`queue.SimpleQueue`",
        """
        CLOSED = queue.Queue()
        class Ticket:
            def __del__(self):
                CLOSED.put(1)
        def drain():
            return CLOSED.get()
        """,
        {"queue.Queue": "queue.SimpleQueue"},
        "Ticket()\nassert drain() == 1",
    ),
    "an exception in a variable": Advice(
        "exception-cycle",
        "set `failure = None` in a `finally`",
        """
        class Batch: ...
        def make(work=lambda batch: 1 / 0):
            batch = Batch()
            try:
                work(batch)
            except Exception as error:
                failure = error
            return batch
        """,
        {"return batch": "try:\n        return batch\n    finally:\n        failure = None"},
        IS_FREED_AT_ONCE,
    ),
    "an exception on an instance": Advice(
        "exception-cycle",
        "`traceback.TracebackException`",
        """
        class Link:
            def send(self):
                try:
                    os.close(-1)
                except OSError as error:
                    self.error = error
        def make():
            link = Link()
            link.send()
            return link
        """,
        {"= error": "= traceback.TracebackException.from_exception(error)"},
        IS_FREED_AT_ONCE,
    ),
    "a descriptor that is wrapped": Advice(
        "del-closes-borrowed",
        "`closefd=False`",
        "def greet(stream):\n    os.fdopen(stream.fileno(), 'w').flush()\n",
        {"'w'": "'w', closefd=False"},
        "greet(sys.stdout)\nos.fstat(1)",
    ),
    "a stream that is made or given": Advice(
        "del-closes-borrowed",
        "whether the instance made the object",
        """
        class Log:
            file = made = None
            def __init__(self, file=None):
                self.file = file or open(os.devnull, "w")
            def __del__(self):
                self.file.close()
        """,
        {"self.file = file": "self.made = not file; self.file = file"}
        | {"self.file.close()": "if self.made: self.file.close()"},
        "Log(sys.stdout)\nassert not sys.stdout.closed",
    ),
    "a task under its loop": Advice(
        "weak-key-pinned-by-value",
        "a `weakref.ref` to a task",
        """
        LEADERS = weakref.WeakKeyDictionary()
        async def lead():
            LEADERS[asyncio.get_running_loop()] = asyncio.current_task()
        """,
        {"asyncio.current_task()": "weakref.ref(asyncio.current_task())"},
        "asyncio.run(lead())\ngc.collect()\nassert not LEADERS",
    ),
}


@pytest.mark.parametrize("name", ADVICE)
def test_advice_works_when_applied(workspace, name):
    rule, words, source, edits, check = ADVICE[name]
    source = PRELUDE + dedent(source)
    [finding] = workspace.write({"a.py": source}).check(select=rule, min_confidence="low").findings
    assert words in finding.help

    for old, new in edits.items():
        assert old in source
        source = source.replace(old, new)
    assert workspace.write({"a.py": source}).check(min_confidence="low").findings == ()
    run = subprocess.run([sys.executable, "-c", f"{source}\n{check}"], capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")
