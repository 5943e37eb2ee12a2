"""The flags of one compile command that affect parsing. Everything else is dropped unread, so a
database can neither load a plug-in nor write a file."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lintlife.project.settings import DEFINE, STANDARD

_PATH_FLAGS = {
    "-isystem": "-isystem",
    "--system-include": "-isystem",
    "-iquote": "-iquote",
    "-idirafter": "-idirafter",
    "--include-path": "-I",
    "--include-directory": "-I",
    "--pre-include": "-include",
    "-include": "-include",
    "-external:I": "-isystem",
    "-imsvc": "-isystem",
    "-FI": "-include",
    "-I": "-I",
}
_MACRO_FLAGS = {"--define-macro": "-D", "--undefine-macro": "-U", "-D": "-D", "-U": "-U"}
_SWITCHES = frozenset(
    {
        *("-fms-extensions", "-fno-rtti", "-fno-char8_t", "-fchar8_t", "-fsized-deallocation"),
        *("-funsigned-char", "-fsigned-char", "-fno-operator-names", "-fdeclspec"),
    }
)
# Their value is a separate word, which may look like a flag of ours.
_SKIPPED_WITH_VALUE = frozenset(
    {
        *("-o", "-MF", "-MT", "-MQ", "-x", "-Xlinker", "-Xassembler", "-Xptxas", "-mllvm"),
        *("-include-pch", "-isysroot", "-target", "-arch", "-ccbin", "-load", "-plugin"),
    }
)
_WINDOWS_WORD = re.compile(r'(?:[^\s"\\]++|\\"|\\|"(?:\\"|[^"])*+"?)++')
_MSVC = re.compile(r'(?:^|[\s"/\\])(?:clang-)?cl(?:\.exe)?(?:["\s]|$)', re.IGNORECASE)
_RESPONSE_DEPTH = 5
_MOST_WORDS = 100_000


class Flag(NamedTuple):
    name: str
    value: str = ""

    @property
    def arguments(self) -> list[str]:
        return [self.name, self.value] if self.name in _PATH_FLAGS else [self.name + self.value]


def is_msvc(command: str) -> bool:
    return _MSVC.search(command) is not None


def split(command: str, windows: bool) -> list[str]:
    if not windows:
        try:
            return shlex.split(command)
        except ValueError:
            return command.split()
    words = _WINDOWS_WORD.findall(command)
    return [re.sub(r'\\(")|"', lambda match: match[1] or "", word) for word in words]


def parsing_flags(words: Sequence[str], directory: str, read: Callable[[str], str]) -> list[Flag]:
    windows = is_msvc(" ".join(words[:3]))
    pending = list(_with_response_files(words, directory, read, windows, 0))[::-1]
    flags = [Flag("-fms-extensions")] if windows else []
    while pending:
        word = pending.pop()
        word = "-" + word[1:] if windows and word.startswith("/") else word
        if word in _SKIPPED_WITH_VALUE:
            del pending[-1:]
        elif word in _SWITCHES:
            flags.append(Flag(word))
        elif standard := re.fullmatch(r"--?std(?:[=:](.*))?", word):
            name = (standard[1] or "".join(pending[-1:])).replace("latest", "23")
            flags += [Flag("-std=", name)] if STANDARD.fullmatch(name) else []
        elif prefix := next(filter(word.startswith, (*_PATH_FLAGS, *_MACRO_FLAGS)), None):
            value = word[len(prefix) :].removeprefix("=") or (pending.pop() if pending else "")
            flags += _flag(prefix, value, directory, windows)
    return flags


def _flag(prefix: str, value: str, directory: str, windows: bool) -> list[Flag]:
    if not value or not value.isprintable():
        return []
    if prefix in _MACRO_FLAGS:
        return [Flag(_MACRO_FLAGS[prefix], value)] if DEFINE.fullmatch(value) else []
    path = os.path.join(directory, value.replace("\\", "/") if windows else value)
    return [Flag(_PATH_FLAGS[prefix], os.path.normpath(path))]


def _with_response_files(
    words: Sequence[str], directory: str, read: Callable[[str], str], windows: bool, depth: int
) -> Iterator[str]:
    seen: set[str] = set()
    for previous, word in zip(("", *words), words[:_MOST_WORDS], strict=False):
        is_named = previous in ("--options-file", "-optf")
        if not is_named and not word.startswith("@"):
            yield from [word] if word != "-Xclang" else []
        elif depth < _RESPONSE_DEPTH and word not in seen and len(seen) < 8:
            seen.add(word)
            text = read(os.path.join(directory, word.removeprefix("@")))
            yield from _with_response_files(
                split(text, windows), directory, read, windows, depth + 1
            )
