"""A pytest plug-in that runs the tests which passed twice more, unreported, as further rounds.

They start when the real run is over, so they cannot change a result.
"""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import starmap
from types import ModuleType
from typing import Any

import pytest

from .heap import HARNESS
from .piles import Suspect
from .records import CLAIM_VARIABLE, guarded, place, tell
from .rounds import Rounds
from .watchpoint import Watchpoint, gauges, reading

_TOOLS = ("pluggy", "xdist", "execnet", "unittest", "mock", "doctest", "coverage", "hypothesis")
_REPORTS = ("pytest_runtest_log", "pytest_exception_interact", "pytest_warning_recorded")
_MOST_SLOWDOWN, _LEAST_SECONDS = 30, 5  # after which a repeated test is given up
_passed: dict[Any, bool] = {}
_seconds: dict[Any, float] = {}


def pytest_configure() -> None:
    """A pytest that a test starts is not watched."""
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name != __name__]
    if any(others):
        os.environ["PYTEST_PLUGINS"] = ",".join(others)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Any:
    outcome = yield
    _seconds[item] = max(_seconds.get(item, 0), call.stop - call.start)
    _passed[item] = _passed.get(item, True) and not outcome.excinfo and outcome.get_result().passed


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtestloop(session: Any) -> Any:
    os.environ[CLAIM_VARIABLE] = "1"
    outcome = yield
    if _passed and (not outcome.excinfo or outcome.excinfo[0] is session.Failed):
        with suppress(BaseException), _unreported(session.config):
            guarded(_repeat)(session.config)


@contextmanager
def _unreported(config: Any) -> Iterator[None]:
    manager = config.pluginmanager
    original = manager._inner_hookexec

    def call(name: str, methods: Sequence[Any], *arguments: Any) -> Any:
        return original(name, [] if name.startswith(_REPORTS) else methods, *arguments)

    manager._inner_hookexec = call
    try:
        yield
    finally:
        manager._inner_hookexec = original


def _give_up(*_: object) -> None:
    pytest.fail("it hangs when it is repeated")


def _run(tests: Sequence[Any]) -> Iterator[Any]:
    """Yields each after it has run."""
    for test, following in zip(tests, [*tests[1:], None], strict=False):
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(round(_seconds[test] * _MOST_SLOWDOWN) + _LEAST_SECONDS)
        try:
            test.config.hook.pytest_runtest_protocol(item=test, nextitem=following)
        finally:
            signal.alarm(0)
        yield test


def _passing() -> list[Any]:
    return [test for test, has_passed in _passed.items() if has_passed]


def _repeat(config: Any) -> None:
    tests = _passing()
    HARNESS.update(_TOOLS, _harness(config))
    rounds = Rounds(place(str(next(iter(_passed)).path), 1), "run")
    rounds.count(1, surveys=False)
    rounds.tell(1, False)
    if not tests:
        return
    list(_run(tests))
    suspects = rounds.count(2, surveys=True)
    rounds.tell(2, False)
    culprits = _culprits(suspects, _passing())
    del suspects
    suspects = rounds.count(3, surveys=True, is_late=True)
    suspects = [suspect for suspect in suspects if suspect.is_confirmed]
    rounds.tell(3, bool(_passing()))
    failed = [test.nodeid.partition("[")[0] for test in tests if not _passed[test]]
    tell("unrepeatable", value=failed)
    for test in dict.fromkeys(culprits[s.key] for s in suspects if s.key in culprits):
        watchpoint = Watchpoint([s for s in suspects if culprits.get(s.key) is test], [])
        try:
            list(_run([test]))
        finally:
            rounds.stores.update(watchpoint.lift())
        rounds.tell(3, True)


def _culprits(suspects: Sequence[Suspect], tests: Sequence[Any]) -> dict[str, Any]:
    """Runs the tests, and notes for each holder the one that added most to it."""
    every = list(map(gauges, suspects))
    culprits, most, before = {}, [0] * len(every), list(starmap(reading, every))
    for test in _run(tests):
        now = list(starmap(reading, every))
        for number, (old, new) in enumerate(zip(before, now, strict=True)):
            if (gain := new[0] - old[0] or new[1:] != old[1:]) > most[number]:
                culprits[suspects[number].key], most[number] = test, gain
        before = now
    return culprits


def _harness(config: Any) -> Iterator[str]:
    """pytest, its plug-ins and the modules of the tests."""
    yield from (name for name in list(sys.modules) if name.lstrip("_").startswith("pytest"))
    modules = [test.module for test in _passed if isinstance(test, pytest.Function)]
    for module in (*modules, *config.pluginmanager.get_plugins()):
        if isinstance(module, ModuleType):
            yield module.__name__
