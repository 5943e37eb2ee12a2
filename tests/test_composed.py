"""Programs are put together from ordinary parts and run, so the truth is not ours to state.

Each has an object, something that carries it, a way to a holder, and perhaps a release. It leaks if
the object outlives a collection. The seed is fixed; `COMPOSE_SEED` tries others.
"""

import json
import os
import random
import subprocess
import sys
from textwrap import dedent, indent

from lintlife import Confidence

COUNT = 120
# `OBJECT` is the object, `ITEM` what carries it, and `USE` the statements that hand that on.
SUBJECTS = {
    "instance": ("self", "class Model(Base):\n    def __init__(self):\n@@USE", "Model()"),
    "by a method": (
        "self",
        "class Model(Base):\n    def start(self):\n@@USE\n        return self",
        "Model().start()",
    ),
    "local": (
        "model",
        "class Model(Base): ...\ndef make():\n    model = Model()\n@USE\n    return model",
        "make()",
    ),
    "argument": (
        "model",
        "class Model(Base): ...\ndef adopt(model: Model):\n@USE\n    return model",
        "adopt(Model())",
    ),
}
CARRIERS = [
    "OBJECT.poke",
    "lambda *_: OBJECT.poke()",
    "lambda *_, kept=OBJECT: kept",
    "functools.partial(Base.poke, OBJECT)",
    "Relay(OBJECT)",
    "Relay(None).aimed_at(OBJECT)",
    "calling(OBJECT.poke)",
    "weakref.WeakMethod(OBJECT.poke)",
    "Relay(weakref.proxy(OBJECT))",
    "functools.partial(id, OBJECT.size)",
    "lambda *_, name=repr(OBJECT): name",
]
# What it needs, the store, and the release of that same entry.
HOLDERS = [
    ("HOOKS = []", "HOOKS.append(ITEM)", "HOOKS.remove(ITEM)"),
    ("HOOKS = {}", "HOOKS[id(ITEM)] = ITEM", "del HOOKS[id(ITEM)]"),
    ("HOOKS = collections.defaultdict(set)", "HOOKS['x'].add(ITEM)", "HOOKS['x'].discard(ITEM)"),
    ("class Shelf:\n    hooks = []", "Shelf.hooks.append(ITEM)", "Shelf.hooks.remove(ITEM)"),
    ("BUS = Bus()", "BUS.listen(ITEM)", "BUS.ignore(ITEM)"),
    ("@functools.cache\ndef bus():\n    return Bus()", "bus().listen(ITEM)", "bus().ignore(ITEM)"),
    ("", "atexit.register(ITEM)", "atexit.unregister(ITEM)"),
    ("LOG = logging.getLogger(__name__)", "LOG.addFilter(ITEM)", "LOG.removeFilter(ITEM)"),
    ("", "Bus().listen(ITEM)", "pass"),
    ("", "hooks = [ITEM]", "pass"),
]
ROUTES = [
    ("", "STORE"),
    ("def keep(item):\n    STORE", "keep(item)"),
    ("def keep(item):\n    STORE\ndef relay(**given):\n    keep(**given)", "relay(item=item)"),
    ("class Keeper:\n    def __call__(self, item):\n        STORE", "Keeper()(item)"),
    ("def keep(item, lasting=False):\n    if lasting:\n        STORE", "keep(item, True)"),
    ("def keep(item, lasting=False):\n    if lasting:\n        STORE", "keep(item)"),
]
ENDINGS = ["", "", "", "other = {1: item}\ndel other[1]", "del item", "RELEASE"]
PRELUDE = """
    import atexit, collections, functools, logging, weakref
    class Base:
        size = 1
        def poke(self, *_): ...
        DESTRUCTOR
    class Relay:
        def __init__(self, target):
            self.target = target
        def aimed_at(self, target):
            self.target = target
            return self
        def __call__(self, *_): ...
    class Bus:
        def __init__(self):
            self.listeners = []
        def listen(self, listener):
            self.listeners.append(listener)
        def ignore(self, listener):
            self.listeners.remove(listener)
    def calling(function):
        def call(*_):
            function()
        return call
"""
RUNNER = """
    import gc, importlib, json, os, sys, weakref
    leaks = {}
    for name, making in json.load(sys.stdin).items():
        scope = vars(importlib.import_module(name))
        watched = [weakref.ref(eval(making, scope)) for _ in range(3)]
        gc.collect()
        leaks[name] = all(watch() for watch in watched)
    print(json.dumps(leaks), flush=True)
    os._exit(0)
"""


def compose(choose):
    """The source, the expression that makes the object, and whether that has a destructor."""
    name, subject, making = choose(list(SUBJECTS.values()))
    (needed, store, release), (helpers, route) = choose(HOLDERS), choose(ROUTES)
    has_destructor = choose([True, False])
    if route == "keep(item)" and "lasting" in helpers:
        release = "pass"  # of what was never stored
    use = "\n".join((f"item = {choose(CARRIERS)}", route, choose(ENDINGS))).strip()
    subject = subject.replace("@@USE", indent(use, " " * 8)).replace("@USE", indent(use, " " * 4))
    source = "\n".join((dedent(PRELUDE), needed, helpers, subject, ""))
    destructor = "def __del__(self): self.poke()" * has_destructor
    parts = {"STORE": store, "RELEASE": release, "ITEM": "item", "OBJECT": name}
    for mark, text in {**parts, "DESTRUCTOR": destructor}.items():
        source = source.replace(mark, text)
    return source, making, has_destructor


def test_what_leaks_is_reported_and_what_does_not_is_no_alarm(workspace):
    choose = random.Random(int(os.environ.get("COMPOSE_SEED", "0"))).choice
    programs = {f"program{number}": compose(choose) for number in range(COUNT)}
    workspace.write({f"{name}.py": source for name, (source, _, _) in programs.items()})
    makings = json.dumps({name: making for name, (_, making, _) in programs.items()})
    output = subprocess.check_output([sys.executable, "-c", dedent(RUNNER)], input=makings.encode())
    leaking = {name for name, leaks in json.loads(output).items() if leaks}
    assert COUNT / 4 < len(leaking) < COUNT * 3 / 4

    findings = workspace.check(min_confidence="low", select=["leak"]).findings
    shown = {
        level: {f.location.path[:-3] for f in findings if f.confidence.rank >= level.rank}
        for level in Confidence
    }
    proved = {name for name in leaking if programs[name][2]}
    wrong = {
        "silent": leaking - shown[Confidence.LOW],
        "proved, but not shown by default": proved - shown[Confidence.HIGH],
        "sound, but shown above low": shown[Confidence.MEDIUM] - leaking,
    }
    assert {kind: sorted(names) for kind, names in wrong.items() if names} == {}
