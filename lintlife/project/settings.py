"""Settings: the nearest file at or above each checked file, with flags on top."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lintlife.core.errors import CannotCheck, UsageError, did_you_mean
from lintlife.core.facts import Facts
from lintlife.core.finding import Confidence
from lintlife.core.symptoms import nearest_rule
from lintlife.core.toml_table import Table
from lintlife.project.files import is_within, read_bytes, relative_to
from lintlife.project.ignore import DEFAULT_EXCLUDE, patterns

KEYS = (
    *("select", "ignore", "exclude", "extend-exclude", "force-exclude", "per-file-ignores"),
    *("min-confidence", "baseline", "strict", "max-file-size", "max-seconds", "max-memory"),
    *("warn", "follow-imports", "cpp", "facts"),
)
CPP_KEYS = ("include-dirs", "defines", "std", "compile-commands")
_NESTED_KEYS = tuple(f"cpp.{key}" for key in CPP_KEYS)
C_STANDARD = "gnu17"
STANDARD = re.compile(r"(?:c|gnu)\+\+(?:98|03|0x|11|1y|14|1z|17|2a|20|2b|23|2c|26)")
_C_STANDARD = re.compile(r"(?:c|gnu|iso9899:)\d\w*", re.IGNORECASE)
DEFINE = re.compile(r"[A-Za-z_]\w*(?:\([\w ,.]*\))?(?:=.*)?")


@dataclass(frozen=True)
class Settings:
    folder: str  # what its patterns are relative to
    facts: Facts
    rules: frozenset[str]
    warn: frozenset[str] = frozenset()
    exclude: tuple[str, ...] = DEFAULT_EXCLUDE
    extend_exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    per_file_ignores: tuple[tuple[str, frozenset[str]], ...] = ()
    min_confidence: Confidence | None = None  # None unless the user has set it
    named_rules: frozenset[str] = frozenset()  # the selectors, as the user wrote them
    baseline: str | None = None
    strict: bool = False
    follow_imports: bool = False
    max_file_size: float = 10.0
    max_seconds: float = 120
    max_memory: float = 4096
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    std: str | None = None
    compile_commands: str | None = None
    flagged: tuple[str, ...] = ()  # the folders, defines and standard that flags gave

    def level_of(self, rule: str) -> Confidence:
        return level_of(rule, self.named_rules, self.min_confidence)

    def rules_for(self, path: str) -> frozenset[str]:
        if not self.per_file_ignores:
            return self.rules
        relative = relative_to(path, self.folder)
        ignored = (r for glob, r in self.per_file_ignores if patterns((glob,)).cover(relative))
        return self.rules.difference(*ignored)

    def covers(self, file: str) -> bool:
        """Whether the file is excluded, or a folder above it."""
        excluded = patterns(self.exclude + self.extend_exclude)
        return is_within(file, self.folder) and excluded.cover(relative_to(file, self.folder))


def level_of(rule: str, named: frozenset[str], least: Confidence | None) -> Confidence:
    """From which confidence its findings are shown. Whoever asks for a rule wants to see it."""
    return least or (Confidence.MEDIUM if rule in named else Confidence.HIGH)


@dataclass(frozen=True)
class Flags:
    """Choices made for one run. They win over any settings file."""

    config: str | None = None
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    warn: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    extend_exclude: tuple[str, ...] = ()
    force_exclude: bool | None = None
    min_confidence: Confidence | None = None
    baseline: str | None = None
    strict: bool | None = None
    follow_imports: bool | None = None
    packages: tuple[str, ...] = ()
    max_file_size: float | None = None
    max_seconds: float | None = None
    max_memory: float | None = None
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    std: str | None = None
    compile_commands: str | None = None


class Configuration:
    """Finds the settings for each folder."""

    def __init__(
        self, root: str, flags: Flags, selectors: Mapping[str, frozenset[str]], facts: Facts
    ) -> None:
        self._flags = flags
        self._root = root
        self._selectors = {"ALL": frozenset[str]().union(*selectors.values()), **selectors}
        self._blank = Settings(root, facts, self._selectors["ALL"])
        self._by_folder: dict[str, Settings] = {}
        self._default = self._with_flags(self._blank)
        self._fixed = None
        if flags.config is not None:
            self._fixed = self._load(os.path.realpath(flags.config))
            if self._fixed is None:
                raise UsageError(f"{flags.config}: has no [tool.lintlife] table")

    def for_folder(self, folder: str) -> Settings:
        if self._fixed:
            return self._fixed
        if folder not in self._by_folder:
            paths = (os.path.join(folder, name) for name in ("lintlife.toml", "pyproject.toml"))
            found = next(filter(None, (self._load(p) for p in paths if os.path.isfile(p))), None)
            parent = os.path.dirname(folder)
            above = self._default if found or parent == folder else self.for_folder(parent)
            self._by_folder[folder] = found or above
        return self._by_folder[folder]

    def for_file(self, path: str) -> Settings:
        return self.for_folder(os.path.dirname(path))

    def _load(self, path: str) -> Settings | None:
        shown = os.path.relpath(path)
        is_shared = os.path.basename(path) == "pyproject.toml"
        try:
            data = read_bytes(path, 10)
            if is_shared and b"lintlife" not in data:
                return None
            document: Any = tomllib.loads(data.decode("utf-8-sig"))
        except CannotCheck as error:
            raise UsageError(f"{shown}: {error.cause}") from error
        except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
            raise UsageError(f"{shown}: is not valid UTF-8 TOML ({error})") from error
        tool = document.get("tool")
        if isinstance(tool, dict) and "lintlife" in tool:
            table = Table(tool["lintlife"], KEYS, shown, "tool.lintlife", _NESTED_KEYS)
        elif is_shared:
            return None
        else:
            table = Table(document, KEYS, shown, "", _NESTED_KEYS)
        return self._with_flags(self._parse(table, os.path.dirname(path)))

    def _parse(self, table: Table, folder: str) -> Settings:
        def rules(source: Table, key: str, default: tuple[str, ...] = ()) -> frozenset[str]:
            origin = f"{source.file}: `{source.prefix}{key}`"
            return self._rules(source.strings(key, default), origin)

        def located(name: str | None) -> str | None:
            return name and os.path.normpath(os.path.join(folder, name))

        blank = self._blank
        per_file, cpp = table.table("per-file-ignores", None), table.table("cpp", CPP_KEYS)
        level = table.choice("min-confidence", [level.value for level in Confidence])
        return Settings(
            folder=folder,
            facts=blank.facts.extended(table, "facts"),
            rules=rules(table, "select", ("ALL",)) - rules(table, "ignore"),
            warn=rules(table, "warn"),
            exclude=table.strings("exclude", blank.exclude),
            extend_exclude=table.strings("extend-exclude"),
            force_exclude=table.flag("force-exclude"),
            per_file_ignores=tuple((glob, rules(per_file, glob)) for glob in per_file.data),
            min_confidence=Confidence(level) if level else None,
            named_rules=frozenset(table.strings("select")),
            baseline=located(table.string("baseline")),
            strict=table.flag("strict"),
            follow_imports=table.flag("follow-imports"),
            max_file_size=table.amount("max-file-size", blank.max_file_size),
            max_seconds=table.amount("max-seconds", blank.max_seconds),
            max_memory=table.amount("max-memory", blank.max_memory),
            include_dirs=tuple(filter(None, map(located, cpp.strings("include-dirs")))),
            defines=_defines(cpp.strings("defines"), f"{cpp.file}: `{cpp.prefix}defines`"),
            std=_standard(cpp.string("std"), f"{cpp.file}: `{cpp.prefix}std`"),
            compile_commands=located(cpp.string("compile-commands")),
        )

    def _with_flags(self, settings: Settings) -> Settings:
        flags = self._flags
        rules = settings.rules if flags.select is None else self._rules(flags.select, "--select")
        replacing: Mapping[str, Any] = {
            "exclude": _rebased(flags.exclude, settings.folder) or None,
            "force_exclude": False if flags.packages else flags.force_exclude,
            "min_confidence": flags.min_confidence,
            "named_rules": None if flags.select is None else frozenset(flags.select),
            "baseline": flags.baseline and os.path.abspath(flags.baseline),
            "strict": flags.strict,
            "follow_imports": flags.follow_imports,
            "max_file_size": flags.max_file_size,
            "max_seconds": flags.max_seconds,
            "max_memory": flags.max_memory,
            "std": _standard(flags.std, "--std"),
            "compile_commands": flags.compile_commands and os.path.abspath(flags.compile_commands),
        }
        return replace(
            settings,
            rules=rules - self._rules(flags.ignore, "--ignore"),
            warn=settings.warn | self._rules(flags.warn, "--warn"),
            extend_exclude=settings.extend_exclude
            + _rebased(flags.extend_exclude, settings.folder),
            include_dirs=(*map(os.path.abspath, flags.include_dirs), *settings.include_dirs),
            defines=settings.defines + _defines(flags.defines, "-D"),
            flagged=(
                *map(os.path.abspath, flags.include_dirs),
                *flags.defines,
                *filter(None, [flags.std]),
            ),
            **{name: value for name, value in replacing.items() if value is not None},
        )

    def _rules(self, names: Iterable[str], origin: str) -> frozenset[str]:
        names = tuple(names)
        for name in names:
            if name not in self._selectors:
                hint = nearest_rule(name, self._selectors) or "; `lintlife rules` lists the names"
                raise UsageError(f"{origin}: unknown rule `{name}`{hint}")
        return frozenset[str]().union(*(self._selectors[name] for name in names))


def _rebased(globs: tuple[str, ...], folder: str) -> tuple[str, ...]:
    """A flag's pattern with a folder in it starts at the working directory."""

    def rebase(glob: str) -> str:
        if "/" not in glob.rstrip("/") or glob.startswith(("**", "!")):
            return glob
        path = os.path.normpath(os.path.join(os.path.realpath(os.getcwd()), glob))
        return "/" + relative_to(path, folder) if is_within(path, folder) else glob

    return tuple(map(rebase, globs))


def _standard(name: str | None, origin: str) -> str | None:
    if name is not None and not STANDARD.fullmatch(name):
        hint = did_you_mean(name, ("c++11", "c++14", "c++17", "c++20", "c++23", "c++26"))
        if _C_STANDARD.fullmatch(name):
            hint = f"; leave it out for C, since `.c` files are always read as {C_STANDARD}"
        raise UsageError(f"{origin}: unknown C++ standard `{name}`{hint}")
    return name


def _defines(defines: tuple[str, ...], origin: str) -> tuple[str, ...]:
    for define in defines:
        if not DEFINE.fullmatch(define):
            raise UsageError(f"{origin}: `{define}` is not of the form NAME or NAME=VALUE")
    return defines
