"""The flags of one compile command that affect parsing. Everything else is dropped unread, so a
database can neither load a plug-in nor write a file."""

import ntpath
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lintlife.project.settings import DEFINE, STANDARD

# Each spelling, and gcc's. A longer one stands before any that it starts with.
_PATH_FLAGS = {
    "-isystem-after": "-idirafter",
    "-isystem": "-isystem",
    "--system-include": "-isystem",
    "-iquote": "-iquote",
    "-idirafter": "-idirafter",
    "--include-path": "-I",
    "--include-directory-after": "-idirafter",
    "--include-directory": "-I",
    "--pre-include": "-include",
    "--include": "-include",
    "-include": "-include",
    "--imacros": "-imacros",
    "-imacros": "-imacros",
    "-external:I": "-isystem",
    "-imsvc": "-isystem",
    "-FI": "-include",
    "-I": "-I",
}
FORCED_INCLUDES = ("-include", "-imacros")
_MACRO_FLAGS = {"--define-macro": "-D", "--undefine-macro": "-U", "-D": "-D", "-U": "-U"}
_HOST_OPTIONS = ("-Xcompiler", "--compiler-options")
_OPTION_FILES = ("--options-file", "-optf")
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
_NVCC = re.compile(r"(?:^|[\s/\\])nvcc(?:\.exe)?(?:\s|$)", re.IGNORECASE)
_WINDOWS_PROGRAM = re.compile(
    r'"?[a-z]:[/\\]|(?:"[^"]*|\S*)\.(?:exe|bat)(?:["\s]|$)', re.IGNORECASE
)
_LIST_ITEM = re.compile(r'(?:\\,|"[^"]*"|[^,])+')
_RESPONSE_DEPTH = 5
_MOST_WORDS = 100_000


class Flag(NamedTuple):
    name: str
    value: str = ""

    @property
    def arguments(self) -> list[str]:
        return [self.name, self.value] if self.name in _PATH_FLAGS else [self.name + self.value]


def is_from_windows(command: str) -> bool:
    """Whether a backslash in it separates folders. MinGW and nvcc have gcc's flags, and these."""
    return bool(os.name == "nt" or _MSVC.search(command) or _WINDOWS_PROGRAM.match(command))


def native_path(directory: str, path: str) -> str:
    """Under a drive, MSYS's `/c/src` is `c:/src`."""
    if not ntpath.splitdrive(directory)[0].endswith(":"):
        return os.path.normpath(os.path.join(directory, path))
    return ntpath.normpath(ntpath.join(directory, re.sub(r"^/([A-Za-z])/", r"\1:/", path)))


def split(command: str, windows: bool) -> list[str]:
    if not windows:
        try:
            return shlex.split(command)
        except ValueError:
            return command.split()
    words = _WINDOWS_WORD.findall(command)
    return [re.sub(r'\\(")|"', lambda match: match[1] or "", word) for word in words]


def parsing_flags(words: Sequence[str], directory: str, read: Callable[[str], str]) -> list[Flag]:
    start = " ".join(words[:3])
    is_msvc, is_nvcc, windows = _MSVC.search(start), _NVCC.search(start), is_from_windows(start)
    pending = list(_with_response_files(words, directory, read, windows, 0))[::-1]
    flags = [Flag("-fms-extensions")] if is_msvc else []

    def value_after(prefix: str, word: str) -> str:
        return word[len(prefix) :].removeprefix("=") or (pending.pop() if pending else "")

    while pending:
        word = pending.pop()
        word = "-" + word[1:] if is_msvc and word.startswith("/") else word
        if word in _SKIPPED_WITH_VALUE:
            del pending[-1:]
        elif word in _SWITCHES:
            flags.append(Flag(word))
        elif word.startswith("-Wp,"):
            flags += parsing_flags(word.split(",")[1:], directory, lambda _: "")
        elif word.partition("=")[0] in _HOST_OPTIONS:
            passed = " ".join(_items(value_after(word.partition("=")[0], word)))
            flags += parsing_flags(split(passed, windows), directory, lambda _: "")
        elif standard := re.fullmatch(r"--?std(?:[=:](.*))?", word):
            name = (standard[1] or "".join(pending[-1:])).replace("latest", "23")
            flags += [Flag("-std=", name)] if STANDARD.fullmatch(name) else []
        elif prefix := next(filter(word.startswith, (*_PATH_FLAGS, *_MACRO_FLAGS)), None):
            value = value_after(prefix, word)
            for item in _items(value) if is_nvcc else [value]:
                flags += _flag(prefix, item, directory, windows)
    return flags


def _items(listed: str) -> list[str]:
    """nvcc takes a list wherever gcc takes one value. Quotes or a backslash keep a comma."""
    return [item.replace("\\,", ",") for item in _LIST_ITEM.findall(listed)]


def _flag(prefix: str, value: str, directory: str, windows: bool) -> list[Flag]:
    if not value or not value.isprintable():
        return []
    if prefix in _MACRO_FLAGS:
        return [Flag(_MACRO_FLAGS[prefix], value)] if DEFINE.fullmatch(value) else []
    path = value.replace("\\", "/") if windows else value
    return [Flag(_PATH_FLAGS[prefix], native_path(directory, path))]


def _with_response_files(
    words: Sequence[str], directory: str, read: Callable[[str], str], windows: bool, depth: int
) -> Iterator[str]:
    seen: set[str] = set()
    for previous, word in zip(("", *words), words[:_MOST_WORDS], strict=False):
        option, _, value = word.partition("=")
        if previous in _OPTION_FILES or option in _OPTION_FILES:
            names = _items(value if option in _OPTION_FILES else word)
        elif word.startswith("@"):
            names = [word[1:]]
        else:
            names = []
            yield from [word] if word not in ("-Xclang", "-Xpreprocessor") else []
        for name in names:
            if depth < _RESPONSE_DEPTH and name not in seen and len(seen) < 8:
                seen.add(name)
                text = read(native_path(directory, name.replace("\\", "/") if windows else name))
                yield from _with_response_files(
                    split(text, windows), directory, read, windows, depth + 1
                )
