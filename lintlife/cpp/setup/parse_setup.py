"""How one file is parsed: its flags, where each came from, and the headers that it reaches."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.core.names import listed
from lintlife.cpp.setup.compile_database import Database
from lintlife.cpp.setup.compile_flags import FORCED_INCLUDES, Flag
from lintlife.cpp.setup.header_search import (
    Folder,
    Headers,
    bundled,
    has_standard_library,
    macos_sdk,
)
from lintlife.project.questions import Project, derived, query
from lintlife.project.settings import C_STANDARD

DEFAULT_STANDARD = "c++20"
_NO_COMPILER = "no compiler found"
_INCLUDE = re.compile(r'#[ \t]*+(?:include|import)[ \t]*+([<"])([^\n<>"\0]{1,500}+)[>"]')
_HAS_INCLUDE = re.compile(r'__has_include(?:_next)?\s*+\(\s*+([<"])([^\n<>"\0]{1,500}+)[>"]')
_FRAGMENT_SUFFIXES = (".inc", ".inl", ".ipp", ".tpp", ".tcc")
_SEARCH_ORDER = ("-iquote", "-I", "-isystem", "-idirafter")
# CUDA's extensions mean nothing to the lifetime of host objects.
_CUDA_WORDS = ("global", "device", "host", "shared", "constant", "managed", "forceinline")


def is_c(path: str) -> bool:
    return suffix_of(path) == ".c"


class Resolved(NamedTuple):
    path: str | None  # None if missing, or part of the system
    flag: tuple[Flag, str] | None = None
    is_missing: bool = False


@dataclass(frozen=True)
class Setup:
    flags: tuple[tuple[Flag, str], ...]  # each with its origin
    missing: tuple[str, ...]
    irregular: tuple[str, ...]  # included, but a FIFO or device, on which libclang would block
    uses_python: bool
    probed: tuple[tuple[str, bool], ...]  # what each `__has_include` may find
    digest: str  # of the rest
    headers: tuple[str, ...] = field(repr=False)
    direct_headers: tuple[str, ...] = field(repr=False)
    spellings: frozenset[str] = field(repr=False)


class Sources:
    """The files that this process has read. Each depends on its own content alone."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._sources: dict[str, str] = {}
        self._probes: dict[str, list[tuple[bool, str]]] = {}

    def covered(self, path: str) -> str:
        """The text of a file on which the caller already depends, as by `code_in_sight`."""
        if path not in self._sources:
            with self._project.recording():
                self._sources[path] = self._project.text(path, Language.CPP)
        return self._sources[path]

    def probes(self, path: str) -> list[tuple[bool, str]]:
        """For each header that `__has_include` tests, whether it is quoted, and its spelling."""
        if path not in self._probes:
            found = _HAS_INCLUDE.finditer(self.covered(path))
            self._probes[path] = [(match[1] == '"', match[2]) for match in found]
        return self._probes[path]


class Resolver:
    def __init__(self, project: Project) -> None:
        self._project = project

    def includes(self, path: str, given: tuple[Flag, ...]) -> list[tuple[str, Resolved]]:
        """Each spelling, and where it leads."""
        return _includes(self._project, path, *_search_paths(given))


@cache
def _search_paths(given: tuple[Flag, ...]) -> tuple[str, str]:
    """For quoted names and for the others, with one folder a line."""
    angled = (flag.value for flag in given if flag.name != "-iquote")
    return "\n".join(flag.value for flag in given), "\n".join(angled)


@derived
def _includes(project: Project, path: str, quoted: str, angled: str) -> list[tuple[str, Resolved]]:
    code, folder = project.code(path), os.path.dirname(path)
    return [
        (m[2], _resolve(project, folder, m[1], m[2], quoted if m[1] == '"' else angled))
        for m in _INCLUDE.finditer(code)
        if not code[code.rfind("\n", 0, m.start()) + 1 : m.start()].strip()
    ]


@query
def _resolve(project: Project, folder: str, quote: str, spelling: str, given: str) -> Resolved:
    is_quoted = quote == '"'
    for parent in [folder] * is_quoted + given.splitlines():
        if real := _real_file(project, os.path.join(parent, spelling)):
            return Resolved(real)
    if os.path.isabs(spelling):
        return Resolved(spelling if os.path.exists(spelling) else None)
    headers = project.service(Headers)
    is_system = headers.is_system(spelling)
    # Inferred folders go behind the system's, or serve only quoted names: they shadow nothing.
    found: Folder | None = None
    if not is_system:
        found = headers.in_tree(spelling, folder) or headers.in_packages(spelling)
    elif is_quoted and (near := headers.in_tree(spelling, folder)):
        is_meant = os.path.basename(near.path) in ("include", "src") or "/" in spelling
        found = near if is_meant else None
    if found is None:
        return Resolved(None, is_missing=not is_system)
    flag = Flag("-iquote" if is_system else "-idirafter", found.path)
    return Resolved(_real_file(project, os.path.join(found.path, spelling)), (flag, found.origin))


@query
def _real_file(project: Project, path: str) -> str | None:
    if project.tree.stand_ins and (real := os.path.realpath(path)) in project.tree.stand_ins:
        return real if project.tree.is_file(real) else None
    return os.path.realpath(path) if os.path.exists(path) and not os.path.isdir(path) else None


@query
def _is_present(project: Project, spelling: str, given: str) -> bool:
    folders = given.splitlines() + project.service(Headers).system_folders
    return any(project.tree.is_file(os.path.join(folder, spelling)) for folder in folders)


def _probed(
    project: Project, includers: list[str], flags: list[Flag]
) -> Iterator[tuple[str, bool]]:
    sources = project.service(Sources)
    quoted, angled = _search_paths(tuple(flag for flag in flags if flag.name in _SEARCH_ORDER))
    for includer in includers:
        for is_quoted, spelling in sources.probes(includer):
            given = f"{os.path.dirname(includer)}\n{quoted}" if is_quoted else angled
            yield spelling, _is_present(project, spelling, given)


@derived
def setup_of(project: Project, path: str) -> Setup:
    """It stays the same through most edits of the headers."""
    return _read(project, path)[0]


def code_in_sight(project: Project, path: str) -> str:
    """Ask this before reading a file's headers through `Sources`."""
    return _read(project, path)[1]


@derived
def _read(project: Project, path: str) -> tuple[Setup, str]:
    """With a digest of the headers' code."""
    flags = list(_given_flags(project, path))
    own = [flag for flag, origin in flags if origin != _NO_COMPILER]
    given = tuple(flag for name in _SEARCH_ORDER for flag in own if flag.name == name)
    search = _search_paths(given)
    reached = dict.fromkeys(
        [path, *(flag.value for flag, _ in flags if flag.name in FORCED_INCLUDES)]
    )
    inferred: dict[Flag, str] = {}
    spellings: set[str] = set()
    missing: dict[str, None] = {}
    pending = list(reached)
    for includer in pending:
        for spelling, (header, flag, is_missing) in _includes(project, includer, *search):
            spellings.add(spelling)
            if flag:
                inferred[flag[0]] = flag[1]
            if is_missing and not _is_part_of_python(project, includer):
                missing[spelling] = None
            elif header and header not in reached:
                reached[header] = None
                pending.append(header)
    flags += sorted(inferred.items(), key=lambda item: item[1] != "inferred from the tree")
    contents = [project.essence(header) for header in pending]
    direct = tuple(found.path for _, found in _includes(project, path, *search) if found.path)
    python_headers = project.facts.python_headers
    setup = Setup(
        flags=tuple(flags),
        missing=tuple(missing),
        irregular=tuple(p for p, c in zip(pending, contents, strict=True) if "regular file" in c),
        uses_python=any(listed(spelling, python_headers) for spelling in spellings),
        probed=tuple(_probed(project, pending, [flag for flag, _ in flags])),
        digest=project.portable_digest((pending, sorted(spellings), direct)),
        headers=tuple(pending[1:]),
        direct_headers=direct,
        spellings=frozenset(spellings),
    )
    return setup, project.portable_digest(contents)


def _is_part_of_python(project: Project, header: str) -> bool:
    """What these include and this machine lacks is for other platforms."""
    folder = os.path.dirname(header)
    return any(
        project.is_file(os.path.join(f, "patchlevel.h")) for f in (folder, os.path.dirname(folder))
    )


@derived
def includer_of(project: Project, path: str) -> str | None:
    """A file that includes a header and sees more than it does; a source, if there is one."""
    users = project.mentioning(Language.CPP, os.path.basename(path))
    ordered = sorted(users, key=lambda user: suffix_of(user) in HEADER_SUFFIXES)
    includers = (u for u in ordered if u != path and path in setup_of(project, u).headers)
    includer = next(includers, path)
    sees_more = len(setup_of(project, includer).headers) > len(setup_of(project, path).headers)
    return includer if sees_more else None


def host_of(project: Project, path: str) -> str:
    """The file itself; for a fragment that is not meant to stand alone, its includer."""
    suffix = suffix_of(path)
    is_fragment = suffix in _FRAGMENT_SUFFIXES or (
        suffix in HEADER_SUFFIXES and not setup_of(project, path).spellings
    )
    return (includer_of(project, path) if is_fragment else None) or path


def context_of(project: Project, path: str) -> Setup:
    return setup_of(project, host_of(project, path))


@query
def _given_flags(project: Project, path: str) -> list[tuple[Flag, str]]:
    settings, database = project.settings, project.service(Database)

    def chosen(name: str, value: str) -> tuple[Flag, str]:
        return Flag(name, value), "command line" if value in settings.flagged else "settings"

    recorded, entry = database.flags_for(path)
    origin = "compile_commands.json" + (
        "" if entry == path else f", entry of {os.path.basename(entry)}"
    )
    usable = [f for f in recorded if f.name not in FORCED_INCLUDES or os.path.isfile(f.value)]
    standards = [(Flag("-std=", DEFAULT_STANDARD), "default")]
    standards += [(flag, origin) for flag in usable if flag.name == "-std="]
    standards += [chosen("-std=", settings.std)] if settings.std else []
    standards += [(Flag("-std=", C_STANDARD), "default")] if is_c(path) else []
    flags = [standards[-1], *(chosen("-I", folder) for folder in settings.include_dirs)]
    flags += [(flag, origin) for flag in usable if flag.name != "-std="]
    flags += [chosen("-D", define) for define in settings.defines]  # the last one wins
    if suffix_of(path) in (".cu", ".cuh"):
        flags += [(Flag("-D", f"__{word}__="), "CUDA") for word in _CUDA_WORDS]
        flags.append((Flag("-D", "__launch_bounds__(...)="), "CUDA"))
    if sdk := macos_sdk():
        flags.append((Flag("--sysroot=", sdk), "macOS SDK"))
    if not has_standard_library() and not is_c(path):
        flags += [
            (Flag("-nostdlibinc"), _NO_COMPILER),
            (Flag("-isystem", bundled("libcxx")), _NO_COMPILER),
        ]
    return flags
