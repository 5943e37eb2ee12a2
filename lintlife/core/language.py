"""Which language a file is in, and how its bytes become text."""

import codecs
import os
from enum import StrEnum
from functools import lru_cache
from importlib.util import decode_source
from typing import Any

import webencodings

from lintlife.core.errors import CannotCheck

HEADER_SUFFIXES = frozenset(
    {".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inc", ".inl", ".ipp", ".tpp", ".tcc"}
)
SOURCE_SUFFIXES = frozenset({".cc", ".cpp", ".cxx", ".c++", ".cu", ".c", ".cppm", ".ixx"})
_AS_LATIN_1 = "lintlife.latin-1"


class Language(StrEnum):
    PYTHON = "python"
    CPP = "cpp"


@lru_cache(maxsize=1 << 16)
def suffix_of(path: str) -> str:
    """In lower case, but to compilers a capital `.C` is C++."""
    suffix = os.path.splitext(path)[1]
    return ".cc" if suffix == ".C" else suffix.lower()


def language_of(path: str) -> Language | None:
    suffix = suffix_of(path)
    if suffix in (".py", ".pyw"):
        return Language.PYTHON
    return Language.CPP if suffix in HEADER_SUFFIXES or suffix in SOURCE_SUFFIXES else None


def is_compiled_module(path: str) -> bool:
    return path.endswith((".so", ".pyd"))


def decode(data: bytes, language: Language | None) -> str:
    """A source as its interpreter or compiler reads it, with every line ended by a line feed."""
    if language is Language.CPP:
        return as_text(data)
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError) as error:
        cause = f"cannot be decoded ({error})"
        raise CannotCheck(cause, "save it as UTF-8, or correct its coding line") from error


def as_text(data: bytes) -> str:
    """UTF-8, or what a byte order mark says. Compilers let stray bytes pass, and so does this."""
    text: str = webencodings.decode(data, "utf-8", _AS_LATIN_1)[0]
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _as_latin_1(error: Any) -> tuple[str, int]:
    """One character a byte: columns stay right, and baselines store digests of these."""
    return error.object[error.start : error.end].decode("latin-1"), error.end


codecs.register_error(_AS_LATIN_1, _as_latin_1)
