"""Which functions the names alone pick out, without any rule."""

import pytest

from lintlife.engine.session import Session
from lintlife.project.settings import Flags
from lintlife.python.index.digesting import digest_of
from lintlife.python.index.digests import Digests
from lintlife.python.index.triggers import Candidate, has_destructor, titles_in, uses


@pytest.fixture
def met(workspace):
    def titles(trigger, **files):
        """Of the code in `main` that meets the trigger. `a__b` is the file `a/b.py`."""
        workspace.write({name.replace("__", "/", 1) + ".py": text for name, text in files.items()})
        path = str(workspace.root / "main.py")
        project = Session(str(workspace.root), Flags()).project_for(path)
        return set(titles_in(project, path, {"rule": [trigger]})["rule"])

    return titles


HOOKS = """
    import functools
    HOOKS = []
    def keep(hook, name=None):
        print(name)
        HOOKS.append(hook)
    def keep_later(name):
        def decorate(hook):
            HOOKS.append(hook)
        return decorate
    def keep_method(owner):
        keep(owner.close)
    def fill(table, hook):
        table.append(hook)
    class Bus:
        def __init__(self):
            self.hooks = []
        def listen(self, hook):
            self.hooks.append(hook)
    class Client:
        def __init__(self, hooks):
            self.hooks = hooks
        def on(self, hook):
            self.hooks.append(hook)
    class App:
        def __init__(self):
            self.bus = Bus()
    APP = App()
    listen = APP.bus.listen
    add = HOOKS.append
    keep_named = keep_later("name")
    keep_quietly = functools.partial(keep, name=None)
    class Keeper:
        def __init__(self, hook):
            keep(hook)
    class Heir(Keeper): ...
    def current():
        return APP
    def tell(app, hook):
        app.listen(hook)
"""


def hands_over(met, statement, **others):
    main = "import functools, hooks, other\nfrom hooks import keep as alias\nclass A:\n"
    main += f"    def close(self): ...\n    def f(self, x):\n        {statement}\n"
    files = {"main": main, "hooks": HOOKS, "other": "def keep(hook): hook()", **others}
    return met(Candidate.hands_over, **files) == {"A.f"}


@pytest.mark.parametrize(
    "statement",
    [
        "hooks.HOOKS.append(self.close)",
        "hooks.HOOKS += [lambda: x]",
        "add = hooks.HOOKS.append; add(self.close)",
        "hooks.keep(self.close)",
        "hooks.keep(name=x, hook=[self.close])",
        "hooks.keep(*(self.close, x))",
        "alias(functools.partial(print, x))",
        "functools.partial(hooks.keep, self.close)()",
        "hooks.keep_later('name')(self.close)",
        "hooks.keep_method(self)",
        *(f"hooks.{name}(self.close)" for name in ("listen", "add", "keep_named", "keep_quietly")),
        "hooks.Heir(self.close)",
        "__import__('hooks').keep(self.close)",
        "hooks.fill(hooks.HOOKS, self.close)",
        "hooks.APP.bus.listen(self.close)",
        "hooks.current().bus.listen(self.close)",
        "hooks.Client(hooks.HOOKS).on(self.close)",
        "hooks.tell(hooks.APP.bus, self.close)",
    ],
)
def test_a_callable_is_followed_into_a_shared_container(met, statement):
    assert hands_over(met, statement)


@pytest.mark.parametrize("statement", ["hooks.keep(self)", "hooks.keep(x)", "hooks.keep(A())"])
def test_so_is_any_other_object(met, statement):
    assert hands_over(met, statement)


@pytest.mark.parametrize(
    "statement",
    [
        "other.keep(self.close)",
        "hooks.keep('text')",
        "hooks.keep(len(self.close))",
        "hooks.fill([], self.close)",
        "hooks.Bus().listen(self.close)",
        "x.listen(self.close)",
    ],
)
def test_a_namesake_a_constant_or_a_passing_place_is_no_candidate(met, statement):
    assert not hands_over(met, statement)


def test_a_native_function_may_keep_a_callable(met, workspace):
    assert not hands_over(met, "other.tell(self.close)", other="from _core import tell")
    workspace.write({"core.cc": "int answer;\n"})
    assert hands_over(met, "other.tell(self.close)", other="from _core import tell")


@pytest.mark.parametrize("rest", ['type Hook = f"{"""\n"""}"', "def other(hook) ?: ..."])
def test_a_file_that_the_interpreter_cannot_parse_hides_nothing(met, rest):
    newer = f"HOOKS = []\ndef note(hook): HOOKS.append(hook)\n{rest}\n"
    main = "import newer\ndef f(x): newer.note(lambda: x)"
    expected = {"f"} if rest.startswith("type") else set()  # the other is not checked
    assert met(Candidate.hands_over, main=main, newer=newer) == expected


@pytest.mark.parametrize(
    "rest",
    [
        "type Hook[\n    T,\n] = list[T]",
        "def first[T](items: list[T]) -> T: ...",
        "class Box[\n    T, U = int\n](dict): ...",
        'TEXT = f"{HOOKS["first"]} {f"{"a" "b"}"}"',
        'TEXT = t"{HOOKS}"',
        "try: pass\nexcept KeyError, OSError: pass",
    ],
)
def test_newer_syntax_is_indexed_as_exactly_as_any_other(met, rest):
    newer = f"HOOKS = []\n{rest}\ndef note(hook): HOOKS.append(hook)\ndef run(hook): hook()\n"
    main = "import newer\ndef f(x): newer.note(lambda: x)\ndef g(x): newer.run(lambda: x)"
    assert met(Candidate.hands_over, main=main, newer=newer) == {"f"}
    assert digest_of(newer).outlines[-1].first_line == newer.count("\n")


@pytest.mark.parametrize(
    "made", ['cast("Callable[..., int]", os)', 'getattr(os, "a..b")', 'import_module("a..b")']
)
def test_a_string_that_is_no_name_is_not_linked(met, made):
    main = f"import os\nMADE = {made}\ndef f(x): MADE.run(x)"
    assert met(Candidate.meets_clean_up, main=main) == set()


def test_imports_are_followed_through_packages_and_stars(met):
    main = "import package\ndef f(x): package.keep(lambda: x)"
    files = {"package____init__": "from .hooks import *", "package__hooks": HOOKS}
    assert met(Candidate.hands_over, main=main, **files) == {"f"}


def test_only_what_a_file_imports_is_read(met, monkeypatch):
    read, of = set(), Digests.of
    monkeypatch.setattr(Digests, "of", lambda self, path: read.add(path) or of(self, path))
    main = "import near\ndef f(bus, x): bus.keep(x)"
    stranger = "ALL = []\nclass Bus:\n    def keep(self, x): ALL.append(x)"
    assert (
        met(Candidate.hands_over, main=main, near="import far", far="", stranger=stranger) == set()
    )
    assert {path.rpartition("/")[2] for path in read} == {"main.py", "near.py", "far.py"}


def test_a_field_and_a_result_stand_for_what_they_are_made_from(met):
    tasks = "from asyncio import create_task as go\ndef spawn(job): return go(job)"
    main = """
        from tasks import spawn
        def relay(job): return spawn(job)
        def gets(job): relay(job)
        def above(job): gets(job)
        def namesake(pool): pool.spawn()
        class Owner:
            def start(self, job): self.task = spawn(job)
            def stop(self): self.task.cancel()
    """
    expected = {"relay", "gets", "Owner.start", "Owner.stop"}
    assert met(uses("create_task"), main=main, tasks=tasks) == expected


def test_a_destructor_is_inherited_across_files(met):
    main = "import base\nclass A(base.Base):\n    def f(self): ...\nclass B:\n    def f(self): ..."
    assert met(has_destructor, main=main, base="class Base:\n    def __del__(self): ...") == {"A.f"}


def test_changes_are_counted_through_helpers_and_shared_objects(met):
    main = """
        import os
        class Stack:
            def push(self, x): self.items.append(x)
            def drop(self): self.items.pop()
        STACK = Stack()
        def shared(x): STACK.push(x); STACK.drop()
        def own(x): stack = Stack(); stack.push(x); stack.drop()
        def switched(): old = os.umask(0); os.umask(old)
    """
    assert met(lambda code: code.changes_shared(times=2), main=main) == {"shared", "switched"}


def test_inside_a_package_its_neighbours_are_not_read(workspace, monkeypatch):
    keeper = "HOOKS = []\ndef keep(hook):\n    HOOKS.append(hook)\n"
    user = "import {0}.table\nclass Job:\n    def run(self):\n        {0}.table.keep(self.run)\n"
    for package in ("own", "other"):
        files = {f"{package}/__init__.py": "", f"{package}/table.py": keeper}
        workspace.write(files | {f"own/with_{package}.py": user.format(package)})
    monkeypatch.chdir(workspace.root / "own")
    assert workspace.places() == [("with_own.py", 4, "closure-in-global")]


def test_results_of_a_nested_function_do_not_multiply(met):
    ways = "".join(f"    if kind == {n}:\n        return wrap({n})\n" for n in range(200))
    main = f"ALL = []\ndef f(kind):\n    def wrap(n):\n        return lambda: kind\n{ways}"
    assert met(Candidate.hands_over, main=main + "    ALL.append(wrap(0))") == {"f"}
