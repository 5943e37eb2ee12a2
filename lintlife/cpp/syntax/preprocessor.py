"""Follows a file's directives, and its headers', in one configuration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lintlife.cpp.syntax.conditions import holds
from lintlife.cpp.syntax.directives import WORD, Directive, Scanned
from lintlife.cpp.syntax.expansion import Macro, definition

_OPENING = ("if", "ifdef", "ifndef")
_CONTINUING = ("elif", "elifdef", "elifndef", "else")
_DEEPEST_INCLUDE = 100
_PYTHON_MINORS = range(9, 15)
_ASSUMED_MINOR = 11  # the last in which None, True and False can be released to death

# For an includer and what follows its #include: the header's path and directives, if it is read.
Include = Callable[[str, str], tuple[str, Sequence[Directive]] | None]
# Macros that the build is taken to set the other way: defined if they are not, and the reverse.
Assumed = tuple[str, ...]
PYTHON_VERSION = ("PY_VERSION_HEX", "PY_MINOR_VERSION")  # the other way is the newest Python,
OLDEST_PYTHON = "oldest Python"  # unless this is assumed as well
_CONDITION = "#"  # with the offset of a directive, assumes that its condition goes the other way
_NEWER_THAN_ANY = "0x7fffffff"  # so that a test for a library's version passes


def is_buildable(assumed: Assumed) -> bool:
    """Whether it assumes only macros."""
    return not any(name.startswith(_CONDITION) for name in assumed)


def _python_version(minor: int) -> dict[str, Macro]:
    values = zip(PYTHON_VERSION, (f"0x03{minor:02x}00f0", str(minor)), strict=True)
    return {name: Macro(name, None, value) for name, value in values}


@dataclass(frozen=True)
class Configuration:
    defines: tuple[str, ...] = ()  # each as after `#define`
    library: tuple[str, ...] = ()  # the same, but no source redefines them
    is_kept: Callable[[str], bool] = lambda _: False  # a macro that rules know by its name
    include: Include = lambda *_: None
    skipped: tuple[tuple[int, int], ...] | None = None  # lines; these then decide the file's #ifs
    assumed: Assumed = ()


class Inactive(NamedTuple):
    """A branch that is not taken. `macros` are those that the build could set otherwise."""

    start: int
    stop: int
    condition: str
    macros: tuple[str, ...]
    obstacles: Assumed  # the conditions, its own or earlier ones, that keep it from being taken

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.stop

    @property
    def is_settled(self) -> bool:
        """No build takes it: `#if 0`, or a Python too old to matter."""
        return not self.macros


@dataclass
class _Group:
    """An #if with its further branches."""

    is_reached: bool
    is_taken: bool = False
    is_active: bool = False
    opened: Directive | None = None
    condition: str = ""
    macros: dict[str, None] = field(default_factory=dict)
    holding: list[str] = field(default_factory=list)  # the conditions so far that are true
    obstacles: Assumed = ()
    minors: Sequence[int] = _PYTHON_MINORS  # the Pythons that can get as far as the next branch
    is_possible: bool = True  # whether one of them can take the open branch


class Preprocessor:
    def __init__(self, path: str, scanned: Scanned, configuration: Configuration) -> None:
        self._scanned = scanned
        self._configuration = configuration
        self._library = _by_name(configuration.library)
        self._given = _python_version(_ASSUMED_MINOR) | _by_name(configuration.defines)
        self._given = _reversed(self._given, configuration.assumed)
        self._macros = self._library | self._given
        self._entered = {path}
        self._position = 0  # in the main file
        # What each name means from an offset of the main file on.
        self.history: dict[str, list[tuple[int, Macro | None]]] = {
            name: [(0, macro)] for name, macro in self._macros.items()
        }
        self.inactive: list[Inactive] = []
        self.unread: list[str] = []  # headers that active code includes, as spelt
        self._follow(path, scanned.directives)

    def _follow(self, path: str, directives: Sequence[Directive]) -> None:
        groups: list[_Group] = []
        for directive in directives:
            keyword = directive.keyword
            is_active = not groups or groups[-1].is_active
            self._position = directive.stop
            if keyword in _OPENING:
                groups.append(_Group(is_reached=is_active))
            if groups and keyword in (*_OPENING, *_CONTINUING, "endif"):
                group = groups.pop() if keyword == "endif" else groups[-1]
                if group.is_reached:
                    self._close_branch(group, directive.start)
                if group.is_reached and keyword != "endif":
                    group.is_active = self._takes(group, directive)
                    group.is_taken |= group.is_active
            elif is_active:
                self._obey(path, directive, 0)
        for group in groups:
            self._close_branch(group, len(self._scanned.text))

    def _follow_header(self, path: str, directives: Sequence[Directive], depth: int) -> None:
        """A file has thousands of these, and only their macros matter."""
        outer: list[tuple[bool, bool]] = []
        is_active, is_decided = True, True
        for directive in directives:
            keyword = directive.keyword
            if keyword in _OPENING:
                outer.append((is_active, is_decided))
                is_decided = not is_active
            elif outer and keyword == "endif":
                is_active, is_decided = outer.pop()
                continue
            elif not outer or keyword not in _CONTINUING:
                if is_active:
                    self._obey(path, directive, depth)
                continue
            is_active = not is_decided and holds(directive, self._macros.get)
            is_decided |= is_active

    def _obey(self, path: str, directive: Directive, depth: int) -> None:
        if directive.keyword == "define" and (macro := definition(directive.rest)):
            self._set(macro.name, macro)
        elif directive.keyword == "undef" and (name := WORD.match(directive.rest)):
            self._set(name[0], None)
        elif directive.keyword in ("include", "import") and depth < _DEEPEST_INCLUDE:
            header = self._configuration.include(path, directive.rest)
            if header is None:
                self.unread.append(directive.rest[1:-1])
            elif header[0] not in self._entered:
                self._entered.add(header[0])
                self._follow_header(*header, depth + 1)

    def _set(self, name: str, macro: Macro | None) -> None:
        if name in self._library:
            return
        if macro:
            self._macros[name] = macro
        else:
            self._macros.pop(name, None)
        self.history.setdefault(name, []).append((self._position, macro))

    def _takes(self, group: _Group, directive: Directive) -> bool:
        is_true = self._consult(group, directive)
        group.opened = directive
        written = f"#{directive.keyword} {' '.join(directive.rest.split())}"
        group.condition = f"the #else of {group.condition}" if not directive.rest else written
        name = f"{_CONDITION}{directive.start}"
        is_true ^= name in self._configuration.assumed
        group.obstacles = (*group.holding, *([] if is_true else [name]))
        group.holding += [name] if is_true else []
        if (skipped := self._configuration.skipped) is not None:
            line = self._scanned.text.count("\n", 0, directive.stop) + 1
            is_true = not any(first <= line < last for first, last in skipped)
        return is_true and not group.is_taken

    def _consult(self, group: _Group, directive: Directive) -> bool:
        """Whether it holds. Notes in the group the macros on which that depends."""
        asked: dict[str, None] = {}

        def lookup(name: str) -> Macro | None:
            asked[name] = None
            return self._macros.get(name)

        is_true = holds(directive, lookup)
        given = self._given
        settable = [n for n in asked if WORD.fullmatch(n) and self._macros.get(n) is given.get(n)]
        others = tuple(name for name in settable if name not in (*PYTHON_VERSION, "__cplusplus"))
        group.macros |= dict.fromkeys(others)
        group.is_possible = bool(group.minors)
        if not asked.keys().isdisjoint(PYTHON_VERSION):
            trials = [_reversed(self._macros, names) for names in {(), others, *zip(others)}]
            taking = [
                minor
                for minor in group.minors
                if any(holds(directive, (t | _python_version(minor)).get) for t in trials)
            ]
            group.is_possible = bool(taking)
            if taking and taking != list(group.minors):
                group.macros[PYTHON_VERSION[0]] = None
            group.minors = [minor for minor in group.minors if others or minor not in taking]
        return is_true

    def _close_branch(self, group: _Group, stop: int) -> None:
        if group.opened and not group.is_active:
            macros = tuple(group.macros) if group.is_possible else ()
            branch = Inactive(group.opened.stop, stop, group.condition, macros, group.obstacles)
            self.inactive.append(branch)


def _reversed(given: dict[str, Macro], assumed: Assumed) -> dict[str, Macro]:
    kept = {name: macro for name, macro in given.items() if name not in assumed}
    added = {name: Macro(name, None, _NEWER_THAN_ANY) for name in assumed if name not in given}
    if PYTHON_VERSION[0] in assumed:
        added |= _python_version(_PYTHON_MINORS[0 if OLDEST_PYTHON in assumed else -1])
    return kept | added


@lru_cache(maxsize=64)
def _by_name(definitions: tuple[str, ...]) -> dict[str, Macro]:
    return {macro.name: macro for macro in map(definition, definitions) if macro}


def macro_at(
    history: Mapping[str, list[tuple[int, Macro | None]]], name: str, at: int
) -> Macro | None:
    for start, macro in reversed(history.get(name, ())):
        if start <= at:
            return macro
    return None
