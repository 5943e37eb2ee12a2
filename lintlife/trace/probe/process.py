"""Sets the probe up in one process, and follows it to its end."""

import atexit
import os
import signal
import sys
import threading
from functools import wraps
from importlib import import_module
from os import getpid
from typing import Any

from . import launch
from .heap import EXIT_HOOKS
from .records import CLAIM_VARIABLE, FOLDER_VARIABLE, guarded, tell
from .rounds import excuse_backlogs
from .shutdown import report_waiters
from .threads import note_callers, report_idle

_watched = [0]  # the process; one that it forks by hand is not


@guarded
def watch() -> None:
    """A Python that wraps the command is watched too, but not one that the rounds merely run."""
    is_child = any("multiprocessing" in word for word in sys.orig_argv[1:]) and sys.argv[0] == "-c"
    if FOLDER_VARIABLE not in os.environ or (CLAIM_VARIABLE in os.environ and not is_child):
        return
    _watched[0] = getpid()
    tell("started")
    note_callers(threading.Thread, "__init__")
    note_callers(threading.Thread, "start")
    _copy_exit_hooks()
    _follow_shutdown()
    os.register_at_fork(after_in_child=_after_fork)
    if is_child:
        import_module("multiprocessing.process")
        launch.mark_process_target()
    else:
        sys.meta_path.insert(0, _Finder)
        launch.mark_module() if sys.argv[0] == "-m" else launch.mark_script()


@guarded
def _after_fork() -> None:
    if "multiprocessing.process" in sys.modules:
        _watched[0] = getpid()
        launch.mark_process_target()


class _Finder:
    """Finds nothing. It hears when the program imports a library that we take part in."""

    @classmethod
    def find_spec(cls, name: str, *_: object) -> None:
        plugins, own = os.environ.get("PYTEST_PLUGINS"), f"{__package__}.suite"
        if name == "_pytest" and own not in (plugins or ""):
            os.environ["PYTEST_PLUGINS"] = f"{plugins},{own}" if plugins else own
        if name == "multiprocessing.reduction":  # which follows `multiprocessing.process`
            note_callers(sys.modules["multiprocessing.process"].BaseProcess, "start")


def _copy_exit_hooks() -> None:
    register, unregister = vars(atexit)["register"], atexit.unregister
    register(_finish)  # the first one runs last

    @wraps(register)
    def registering(*arguments: Any, **keywords: Any) -> Any:
        function = register(*arguments, **keywords)
        EXIT_HOOKS.append((*arguments, *keywords.values()))
        return function

    @wraps(unregister)
    def unregistering(function: Any, /) -> None:
        unregister(function)
        EXIT_HOOKS[:] = [h for h in EXIT_HOOKS if h[0] is not function and h[0] != function]

    vars(atexit).update(register=registering, unregister=unregistering)


def _follow_shutdown() -> None:
    """Python calls this function when the program is done, and waits there for its threads."""
    original = vars(threading)["_shutdown"]

    @guarded
    def begin() -> None:
        if _watched[0] == getpid() and threading.current_thread() is threading.main_thread():
            report_idle()
            signal.signal(signal.SIGURG, report_waiters)
            tell("exiting")

    def shutdown() -> None:
        try:
            begin()
        finally:
            original()
        guarded(excuse_backlogs)()

    vars(threading)["_shutdown"] = shutdown


def _finish() -> None:
    EXIT_HOOKS.clear()
    tell("waiting", value=[])
