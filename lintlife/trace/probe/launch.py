"""Has Python run the marked form of a script, of a `-m` module, or of a child process's target."""

import os
import runpy
import sys
from collections.abc import Iterator
from functools import partial, wraps
from importlib.machinery import SourceFileLoader
from itertools import compress
from types import CodeType, FunctionType
from typing import Any

from .instrument import instrumented
from .loops import Loop
from .records import guarded, is_installed, is_standard

_RUNPY = vars(runpy)


def mark_script() -> None:
    """Python runs a path that has an importer through `runpy`, as it does a zip file."""
    file = os.path.join(os.getcwd(), sys.argv[0])
    code = instrumented(file) if os.path.isfile(file) and not is_installed(file) else None
    if code is None:
        return
    original = _RUNPY["_run_module_as_main"]

    def run(*_: object) -> None:
        _RUNPY["_run_module_as_main"] = original
        del sys.path_importer_cache[file]
        is_safe = getattr(sys.flags, "safe_path", False)
        sys.path[:1] = [] if is_safe else [os.path.dirname(os.path.realpath(file))]
        names = vars(sys.modules["__main__"])
        names.update(__file__=file, __cached__=None, __loader__=SourceFileLoader("__main__", file))
        try:
            exec(code, names)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # not ours
            raise

    _RUNPY["_run_module_as_main"] = run
    sys.path_importer_cache[file] = run  # type: ignore[assignment]


def mark_module() -> None:
    original = _RUNPY["_get_module_details"]

    def details(*arguments: Any) -> tuple[Any, Any, CodeType]:
        _RUNPY["_get_module_details"] = original
        name, spec, code = original(*arguments)
        file = code.co_filename
        is_own = os.path.isfile(file) and not is_installed(file) and not is_standard(file)
        return name, spec, (is_own and guarded(instrumented)(file)) or code

    _RUNPY["_get_module_details"] = details


def mark_process_target() -> None:
    """A pool's worker is such a target, so each of its tasks is a turn."""
    process = sys.modules["multiprocessing.process"].BaseProcess
    original = process._bootstrap

    @wraps(original)
    def bootstrap(self: Any, *arguments: Any, **keywords: Any) -> Any:
        process._bootstrap = original
        _mark_function(vars(self).get("_target") or self.run)
        return original(self, *arguments, **keywords)

    process._bootstrap = bootstrap


@guarded
def _mark_function(target: Any) -> None:
    target = getattr(target, "__func__", target)
    if type(target) is not FunctionType or not os.path.isfile(file := target.__code__.co_filename):
        return
    marked = {_identity(code): code for code in _within(instrumented(file, target.__name__))}
    for function in (target, *target.__globals__.values()):
        if type(function) is FunctionType:
            function.__code__ = marked.get(_identity(function.__code__), function.__code__)
    if target.__module__ == "multiprocessing.pool":  # `map` makes few tasks of many items
        loop = next(one for one in target.__code__.co_consts if isinstance(one, Loop))
        target.__globals__["mapstar"] = partial(_map_in_turns, loop)


class _Results(list[Any]):
    """As a type of the probe's, it is no pile while it fills."""


def _map_in_turns(loop: Loop, job: tuple[Any, Any]) -> list[Any]:
    function, items = job
    return list(_Results(map(function, compress(items, loop.ticks))))


def _identity(code: CodeType) -> object:
    return code.co_filename, code.co_name, code.co_firstlineno, code.co_freevars


def _within(code: CodeType | None) -> Iterator[CodeType]:
    for constant in code.co_consts if code else ():
        if isinstance(constant, CodeType):
            yield constant
            yield from _within(constant)
