"""What the probe tells lintlife: lines of JSON in a private folder, one file for each process."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from json import dumps
from os import O_APPEND, O_CREAT, O_WRONLY, close, getpid, write
from os import open as open_file
from types import FrameType
from typing import Any, Literal, ParamSpec, TypedDict

FOLDER_VARIABLE = "LINTLIFE_TRACE_FOLDER"
CLAIM_VARIABLE = "LINTLIFE_TRACE_CLAIMED"  # set by the process that has the rounds
FEWEST_TURNS = 4
OWN_CODE = os.path.dirname(__file__) + os.sep
_FOLDER = os.environ.get(FOLDER_VARIABLE, "")
_LIBRARY = os.path.dirname(os.__file__) + os.sep
_Arguments = ParamSpec("_Arguments")


class Place(TypedDict):
    """A line; or if that is 0, where the file binds the name."""

    file: str
    line: int
    name: str
    is_standard: bool


class Link(TypedDict):
    words: str
    place: Place | None


class Holding(TypedDict):
    """What would be freed with one holder, and how the holder leads to its subject."""

    subject: str
    count: int
    size: int
    links: list[Link]


class Pile(TypedDict):
    holder: str  # as an expression; empty for native code
    path: list[Link]
    holding: Holding
    growth: float  # in each round
    store: list[Place]  # the stack, innermost first; empty if the store was not seen
    doubt: str
    # The objects whose end would remove the entries: kept by something else, or pinned by these.
    weak_keys: Literal["", "kept", "pinned"]


class Series(TypedDict):
    """The rounds of one loop, or of a test suite, so far."""

    loop: Place
    unit: Literal["turn", "run"]
    rounds: int
    is_compared: bool
    seconds: float
    piles: list[Pile]


class Waiter(TypedDict):
    made: list[Place]
    start: list[Place]
    stack: list[Place]
    is_stuck: bool


class IdleThread(TypedDict):
    start: list[Place]
    wait: Place
    variables: list[str]
    is_large: bool
    holding: Holding


def tell(kind: str, key: object = "", value: object = None) -> None:
    """A later record replaces one of the same kind and key."""
    try:
        file = open_file(f"{_FOLDER}/{getpid()}", O_WRONLY | O_APPEND | O_CREAT, 0o600)
        try:
            write(file, dumps([kind, key, value]).encode() + b"\n")
        finally:
            close(file)
    except OSError:  # lintlife has gone, or the program has given up its rights
        pass


def guarded(function: Callable[_Arguments, Any]) -> Callable[_Arguments, Any]:
    """A fault goes to lintlife, without its text, which might quote the program's data."""

    @wraps(function)
    def run(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> Any:
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            last = error.__traceback__
            while last and last.tb_next:
                last = last.tb_next
            file = last.tb_frame.f_code.co_filename if last else ""
            if not file.startswith(OWN_CODE) and not is_standard(file):
                raise  # from one of the program's signal handlers
            where = f"{os.path.basename(file)}:{last and last.tb_lineno}"
            tell("fault", where, f"{type(error).__name__} at {where}")
            return None

    return run


def is_installed(file: str) -> bool:
    return "-packages" + os.sep in file


def is_standard(file: str) -> bool:
    return file.startswith("<frozen ") or (file.startswith(_LIBRARY) and not is_installed(file))


def is_standard_module(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def place(file: str, line: int = 0, name: str = "") -> Place:
    path = file if file.startswith(("<", "/")) else os.path.abspath(file)
    return Place(file=path, line=line, name=name, is_standard=is_standard(file))


def frames(innermost: FrameType | None) -> list[FrameType]:
    """Those of the program, innermost first."""
    found = []
    while innermost:
        found.append(innermost)
        innermost = innermost.f_back
    return [frame for frame in found if not frame.f_code.co_filename.startswith(OWN_CODE)]


def stack(innermost: FrameType | None) -> list[Place]:
    return [place(f.f_code.co_filename, f.f_lineno or 0) for f in frames(innermost)]
