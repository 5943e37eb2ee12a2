"""What the argument of `probe(...)` may be, without any rule."""

import pytest

from lintlife.core.language import Language
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session
from lintlife.project.settings import Flags
from lintlife.python.values.kinds import describe

TOOLS = "__all__ = ['_hidden']\nfrom os import chdir as _hidden, umask as _private\n"
BOX = "class Box:\n    def open(self): ...\n"
PROGRAMS = {
    "module in an attribute": (
        "class A:\n"
        "    def __init__(self):\n        import logging as backend\n        self.m = backend\n"
        "    def f(self):\n        probe(self.m.shutdown)",
        {"logging.shutdown"},
    ),
    "module imported on first use": (
        "import importlib\nnp = None\n"
        "def load():\n    global np\n    np = importlib.import_module('numpy')\n"
        "def f():\n    probe(np.seterr)",
        {"numpy.seterr"},
    ),
    "module from sys.modules": ("import sys\nprobe(sys.modules.get('gc').disable)", {"gc.disable"}),
    "two unread star imports": (
        "from atexit import *\nfrom weakref import *\nprobe(register)",
        {"atexit.register", "weakref.register"},
    ),
    "private name in __all__": ("from tools import *\nprobe(_hidden)", {"os.chdir"}),
    "private name": ("from tools import *\nprobe(_private)", {"_private"}),
    "default": ("import os\ndef f(go=os.chdir):\n    probe(go)", {"os.chdir", "go"}),
    "sentinel": ("NO = object()\ndef f(x=NO):\n    if x is not NO:\n        probe(x)", {"x"}),
    "after a star": ("def f(a, b, c):\n    *_, last = a, b, c\n    probe(last)", {"c"}),
    "before a star": ("def f(a, b, c):\n    first, *_ = a, b, c\n    probe(first)", {"a"}),
    "enumerate": ("def f(a):\n    for n, x in enumerate([a]):\n        probe(x)", {"a"}),
    "copies of each other": (
        "def f(a):\n    xs = [a]\n    while a:\n        ys = list(xs)\n        xs = sorted(ys)\n"
        "    for x in xs:\n        probe(x)",
        {"a"},
    ),
    "zip": ("def f(a, b):\n    for x, y in zip([a], [b]):\n        probe(y)", {"b"}),
    "named entry": ("def f(a, b):\n    d = {'a': a, 'b': b}\n    probe(d['b'])", {"b"}),
    "named tuple": (
        "import typing\nclass P(typing.NamedTuple):\n    x: int\n    y: int\n"
        "def f(a, b):\n    _, y = P(a, b)\n    probe(y)",
        {"P(...).y", "b"},
    ),
    "namespace": (
        "import types\ndef f(a):\n    probe(types.SimpleNamespace(x=a).x)",
        {"types.SimpleNamespace(...).x", "a"},
    ),
    "attribute set by the maker": (
        f"{BOX}def f(a):\n    box = Box()\n    box.x = a\n    probe(box.x)",
        {"Box().x", "a"},
    ),
    "context manager": (
        "import contextlib\n@contextlib.contextmanager\ndef lend(x):\n    yield x\n"
        "def f(a):\n    with lend(a) as b:\n        probe(b)",
        {"a"},
    ),
    "exit stack": ("def f(stack, a):\n    probe(stack.enter_context(a))", {"a"}),
    "wraps": ("import functools\ndef f(a, b):\n    probe(functools.wraps(a)(b))", {"b"}),
    "proxy": ("import weakref\ndef f(a):\n    probe(weakref.proxy(a).run)", {"a.run"}),
}


def probed(workspace, source):
    workspace.write({"main.py": source + "\n", "tools.py": TOOLS})
    root, path = str(workspace.root), str(workspace.root / "main.py")
    project = Session(root, Flags()).project_for(path)
    module = front_end(project, Language.PYTHON).model(path)
    scopes = module.file.module.descendants()
    [call] = (call for scope in scopes for call in scope.calls if call.name == "probe")
    return module, module.evaluator.where_written(call.arguments[0].value)


@pytest.mark.parametrize("name", PROGRAMS)
def test_value_is_followed(workspace, name):
    source, expected = PROGRAMS[name]
    module, values = probed(workspace, source)
    assert {describe(a) for value in values for a in module.objects.aliases(value)} == expected


@pytest.mark.parametrize("annotation", ["Box", "'Box'", "Optional[Box]", "Box | None", "Box[int]"])
def test_annotation_gives_the_class(workspace, annotation):
    module, [value] = probed(workspace, f"{BOX}def f(a: {annotation}):\n    probe(a)")
    assert module.objects.class_of(value).name == "Box"


@pytest.mark.parametrize("parameter", ["a: list[Box]", "*a: Box", "a: Box | int"])
def test_annotation_of_something_else_gives_no_class(workspace, parameter):
    module, [value] = probed(workspace, f"{BOX}def f({parameter}):\n    probe(a)")
    assert module.objects.class_of(value) is None


def test_a_loops_values_do_not_depend_on_which_is_asked_first(workspace):
    source = (
        "def f(a, b):\n    x, y = a, b\n    while a:\n"
        "        kept = x\n        x = y\n        y = kept\n    probe(x)"
    )
    module, _ = probed(workspace, source)
    [function] = list(module.functions)
    for read in (*function.reads["x"], *function.reads["y"], *function.reads["kept"]):
        assert set(map(describe, module.evaluator.where_written(read))) == {"a", "b"}
