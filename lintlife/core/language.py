"""Which language a file is in, and how its bytes become text."""

import codecs
import io
import os
import tokenize
from enum import StrEnum

from lintlife.core.errors import CannotCheck

HEADER_SUFFIXES = frozenset(
    {".h", ".hh", ".hpp", ".hxx", ".h++", ".cuh", ".inl", ".ipp", ".tpp", ".tcc"}
)
SOURCE_SUFFIXES = frozenset({".cc", ".cpp", ".cxx", ".c++", ".cu", ".c", ".cppm", ".ixx"})


class Language(StrEnum):
    PYTHON = "python"
    CPP = "cpp"


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def language_of(path: str) -> Language | None:
    suffix = suffix_of(path)
    if suffix in (".py", ".pyw"):
        return Language.PYTHON
    return Language.CPP if suffix in HEADER_SUFFIXES or suffix in SOURCE_SUFFIXES else None


def decode(data: bytes, language: Language | None, *, strict: bool = False) -> str:
    """Text without a byte order mark, with every line ended by a line feed.

    Only Python can be wrongly encoded, and only `strict` refuses it.
    """
    text = _decode_loosely(data) if language is Language.CPP else _decode_python(data, strict)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode_python(data: bytes, strict: bool) -> str:
    try:
        first_lines = io.BytesIO(data[:4096].replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
        encoding, _ = tokenize.detect_encoding(first_lines.readline)
        return data.decode(encoding)
    except (SyntaxError, UnicodeError, LookupError) as error:
        if strict:
            cause = f"cannot be decoded ({error})"
            raise CannotCheck(cause, "save it as UTF-8, or correct its coding line") from error
        return _decode_loosely(data)


def _decode_loosely(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    for zeros, encoding in ((data[1:16:2], "utf-16-le"), (data[0:16:2], "utf-16-be")):
        if zeros == bytes(8):
            return data.decode(encoding, "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("latin-1")
