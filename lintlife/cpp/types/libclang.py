"""Loading libclang, and the one parse of a file."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_int, c_uint
from functools import cache, lru_cache
from typing import Any

from lintlife.core.errors import CannotCheck
from lintlife.cpp.setup.header_search import bundled
from lintlife.cpp.setup.parse_setup import is_c

OLDEST_VERSION = 21
_real = lru_cache(maxsize=4096)(os.path.realpath)
_DETAILED_RECORD, _KEEP_GOING, _SKIP_BODIES = 0x01, 0x200, 0x40
_PREAMBLE = 0x04 | 0x100 | 0x800  # made on the first parse; only its bodies are skipped
_REINSTALL = (
    "run `pip uninstall clang libclang` and `pip install --force-reinstall libclang-ng`, "
    f"or point LINTLIFE_LIBCLANG at libclang {OLDEST_VERSION} or newer"
)


@cache
def _load() -> Any:
    chosen = os.environ.get("LINTLIFE_LIBCLANG")
    try:
        from clang import cindex

        if not hasattr(cindex.Config, "libcxx_dir"):
            return CannotCheck("another package has overwritten libclang-ng's `clang`", _REINSTALL)
        # Left to itself, the wheel mixes its libc++ with the system's libstdc++.
        cindex.Config.libcxx_dir = cindex.Config.resource_dir = None
        cindex.Config.library_file = chosen
        cindex.Config.compatibility_check = not chosen
        library = cindex.conf.lib
        library.clang_getClangVersion.restype = cindex._CXString
        version = cindex._CXString.from_result(library.clang_getClangVersion())
        _declare_more(cindex)
    except Exception as error:  # a foreign package or library can fail in any way
        reason = str(error).partition("To provide")[0].partition("\n")[0][:200]
        if chosen:
            return CannotCheck(
                f"LINTLIFE_LIBCLANG cannot be loaded ({reason})", "correct or unset it"
            )
        return CannotCheck(f"libclang cannot be loaded ({reason})", _REINSTALL)
    if int((re.findall(r"(\d+)\.\d", version) or [0])[0]) < OLDEST_VERSION:
        return CannotCheck(f"libclang is too old ({version})", _REINSTALL)
    return cindex


def _declare_more(cindex: Any) -> None:
    """Functions of the C API that the bindings leave out."""

    class Ranges(Structure):
        _fields_ = (("count", c_uint), ("ranges", POINTER(cindex.SourceRange)))

    library = cindex.conf.lib
    for name, arguments, result in (
        ("clang_Cursor_hasVarDeclGlobalStorage", [cindex.Cursor], c_int),
        ("clang_isInvalidDeclaration", [cindex.Cursor], c_uint),
        ("clang_getSkippedRanges", [cindex.TranslationUnit, cindex.File], POINTER(Ranges)),
        ("clang_disposeSourceRangeList", [POINTER(Ranges)], None),
    ):
        function = getattr(library, name)
        function.argtypes, function.restype = arguments, result


def bindings() -> Any:
    """The module `clang.cindex`, ready for use."""
    loaded = _load()
    if isinstance(loaded, CannotCheck):
        raise loaded
    return loaded


def parse(
    path: str,
    flags: Sequence[str],
    contents: Sequence[tuple[str, bytes]],
    is_header: bool,
    all_bodies: bool,
) -> Any:
    cindex = bindings()
    language = "c" if is_c(path) else "c++-header" if is_header else "c++"
    arguments = ["-x", language, "-resource-dir", _resource_folder()]
    arguments += [
        "-w",
        "-ferror-limit=0",
        "-fno-spell-checking",
        "-fno-delayed-template-parsing",
        *flags,
    ]
    options = _KEEP_GOING | _DETAILED_RECORD | (0 if all_bodies else _SKIP_BODIES | _PREAMBLE)
    try:
        index = cindex.Index.create(excludeDecls=True)
        return index.parse(path, arguments, list(contents), options)
    except cindex.TranslationUnitLoadError as error:
        cause = "crashed libclang, or has flags that it refuses"
        raise CannotCheck(cause, "see its flags with --verbose, or exclude the file") from error


def _resource_folder() -> str:
    """A library needs the builtin headers of its own version."""
    if chosen := os.environ.get("LINTLIFE_LIBCLANG"):
        versions = os.path.join(os.path.dirname(os.path.realpath(chosen)), "clang")
        for name in sorted(os.listdir(versions)) if os.path.isdir(versions) else ():
            if os.path.isfile(os.path.join(versions, name, "include", "stddef.h")):
                return os.path.join(versions, name)
    return bundled("resource")


def path_of(location: Any) -> str:
    return _real(location.file.name) if location.file else ""
