"""What the digests conclude, without any rule."""

from textwrap import dedent

import pytest

from lintlife.engine.registry import builtin_facts
from lintlife.python.index.candidates import Candidate, Screen, gets_from, hands_to, uses
from lintlife.python.index.digest import Digest
from lintlife.python.index.digesting import digest_of
from lintlife.python.index.fixpoint import Fixpoint


def met(trigger, native=(), **files):
    """The titles of the code in `main` that meets the trigger. `a__b` is the file `a/b.py`."""
    paths = {name: "/project/" + name.replace("__", "/", 1) + ".py" for name in files}
    digests = {paths[n]: Digest.unpack(digest_of(dedent(t)).pack()) for n, t in files.items()}
    screen = Screen(digests, builtin_facts(), native)
    return set(screen.titles_in(paths["main"], {"rule": [trigger]})["rule"])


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


def keeps_callable(statement, **options):
    main = "import functools, hooks, other\nfrom hooks import keep as alias\nclass A:\n"
    main += f"    def close(self): ...\n    def f(self, x):\n        {statement}\n"
    files = {"main": main, "hooks": HOOKS, "other": "def keep(hook): hook()"}
    return met(Candidate.keeps_callable, **options, **files) == {"A.f"}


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
def test_a_callable_is_followed_into_a_shared_container(statement):
    assert keeps_callable(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "other.keep(self.close)",
        "hooks.keep(x, self.close)",
        "hooks.keep(x.close)",
        "hooks.keep(self)",
        "hooks.keep(len(self.close))",
        "hooks.fill([], self.close)",
        "hooks.Bus().listen(self.close)",
        "x.listen(self.close)",
        "hooks.LAST = self.close",
        "mine = [hooks.HOOKS]; mine.append(self.close)",
    ],
)
def test_a_namesake_another_parameter_or_a_passing_place_is_no_candidate(statement):
    assert not keeps_callable(statement)


@pytest.mark.parametrize(
    ("body", "is_kept"),
    [
        ("HOOKS.append(lambda: later); later = [x]", True),
        ("HOOKS.append(lambda x=x: x)", True),
        ("made = object(); HOOKS.append(lambda: made); return made", True),
        ("made = object(); HOOKS.append(lambda: made)", False),
        ("HOOKS.append(lambda x: x)", False),
    ],
)
def test_a_closure_counts_if_it_captures_an_argument_or_the_result(body, is_kept):
    assert bool(met(Candidate.keeps_callable, main=f"HOOKS = []\ndef f(x): {body}")) == is_kept


def test_a_native_function_may_keep_anything():
    assert keeps_callable("other.set_hook(self.close)", native=["core.set_hook"])
    assert not keeps_callable("other.set_hook(self.close)")


def test_an_instance_counts_only_if_its_own_statement_puts_it_in_a_shared_container():
    main = """
        import hooks
        class A:
            def shared(self, key):
                hooks.TABLE[key] = self
            def passing(self, table, key):
                hooks.keep(self)
                table[key] = self
    """
    assert met(Candidate.keeps_instance, main=main, hooks=HOOKS) == {"A.shared"}


def test_what_a_file_without_a_digest_defines_may_keep_anything():
    main = "import newer\ndef f(x): newer.note(lambda: x)\ndef g(x): newer.other(lambda: x)"
    assert met(Candidate.keeps_callable, main=main, newer="def note(hook) ?: ...") == {"f"}


def test_imports_are_followed_through_packages_and_stars():
    main = "import package\ndef f(x): package.keep(lambda: x)"
    files = {"package____init__": "from .hooks import *", "package__hooks": HOOKS}
    assert met(Candidate.keeps_callable, main=main, **files) == {"f"}


def test_a_field_stands_for_a_word_only_in_its_own_class():
    main = """
        import weakref
        class Base:
            def __init__(self):
                self.table = weakref.WeakSet()
        class Heir(Base):
            def add(self, x):
                self.table.add(x)
        class Stranger:
            def add(self, x):
                self.table.add(x)
    """
    assert met(uses("WeakSet"), main=main) == {"Base.__init__", "Heir.add"}


def test_a_result_is_followed_to_those_who_get_it():
    tasks = "from asyncio import create_task as go\ndef spawn(job): return go(job)"
    main = """
        from tasks import spawn
        def relay(job): return spawn(job)
        def gets(job): relay(job)
        def above(job): gets(job)
        def namesake(pool): pool.spawn()
    """
    assert met(gets_from("create_task"), main=main, tasks=tasks) == {"relay", "gets"}


def test_only_the_argument_that_meets_a_library_is_handed_to_it():
    main = """
        import atexit
        def later(name, hook):
            print(name)
            atexit.register(hook)
        def hands(x): later("name", lambda: x)
        def names(x): later(lambda: x, None)
        def pair(x): later(x, x.close)
    """
    assert met(hands_to("atexit"), main=main) == {"later", "hands", "pair"}


def test_changes_are_counted_through_helpers_and_shared_objects():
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


@pytest.mark.parametrize("size", [3, 5000])
@pytest.mark.parametrize("first", [0, 2])
def test_a_circle_of_questions_has_one_answer_wherever_it_is_entered(size, first):
    memo = Fixpoint(lambda n: {n % 3} | memo.ask((n + 1) % size), kept=2)
    assert memo.ask(first) == {0, 1, 2}
    assert all(memo.ask(n) == {0, 1, 2} for n in range(size))


def test_a_setter_that_keeps_its_value_makes_candidates_and_a_getter_none():
    base = """
        HOOKS = []
        class Widget:
            @property
            def size(self):
                HOOKS.append(self)
            @property
            def action(self): ...
            @action.setter
            def action(self, hook):
                HOOKS.append(hook)
    """
    main = """
        from base import Widget
        class Button(Widget):
            def wire(self):
                self.action = self.press
            def press(self):
                return self.size
    """
    assert met(Candidate.keeps_callable, main=main, base=base) == {"Button.wire"}
