"""The trees of a project's files, each under its own flags and with its headers' macros."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.core.names import listed
from lintlife.core.recent import recent
from lintlife.cpp.setup.compile_flags import Flag
from lintlife.cpp.setup.parse_setup import Resolver, code_in_sight, is_c, setup_of
from lintlife.cpp.syntax.configurations import hidden_code
from lintlife.cpp.syntax.directives import Directive, Scanned
from lintlife.cpp.syntax.prepared import Prepared
from lintlife.cpp.syntax.preprocessor import Assumed, Configuration, is_buildable
from lintlife.cpp.syntax.tree import Tree
from lintlife.project.questions import Project, derived

Lines = tuple[tuple[int, int], ...]
# In characters. A source's tree is the largest, and few are needed a second time.
_HEADERS_KEPT, _SOURCES_KEPT = 6_000_000, 800_000


def tree_of(
    project: Project, path: str, skipped: Lines | None = None, assumed: Assumed = ()
) -> Tree:
    """The last two choose the file's #if branches: see `Configuration`."""
    project.content(path)
    macro_context(project, path)
    trees = project.service(_Trees)
    kept = trees.of_header if suffix_of(path) in HEADER_SUFFIXES else trees.of_source
    return kept(path, skipped, assumed)


def assumed_beside(project: Project, path: str, user: Tree) -> Assumed:
    """The configuration of another file in the build that `user` is read in.

    It is the file's own unless some of its code turns on what that build sets otherwise.
    """
    prepared = user.prepared
    names = {name for name in prepared.assumed if is_buildable((name,))}
    if prepared.switches and path in macro_context(project, user.path).includes:
        given = {define.partition(" ")[0] for define in macro_context(project, path).defines}
        switches = prepared.switches - given
    else:
        switches = set()
    if not (names or switches):
        return ()
    hidden = hidden_code(tree_of(project, path), None)
    asked = {name for _, branch in hidden for name in branch.macros}
    return () if asked.isdisjoint(names | switches) else tuple(sorted(names | (switches & asked)))


@dataclass(frozen=True)
class MacroContext:
    """What a file's macros come from. No comment or statement in a header changes it."""

    defines: tuple[str, ...]
    includes: dict[str, dict[str, str]] = field(repr=False)  # by includer and spelling
    digests: tuple[str, ...]  # of each header's path, directives and includes


@derived
def macro_context(project: Project, path: str) -> MacroContext:
    code_in_sight(project, path)
    flags = [flag for flag, _ in setup_of(project, path).flags]
    defines = dict.fromkeys([] if is_c(path) else ["__cplusplus"], "202002L")
    for flag in flags:
        name, is_given, value = flag.value.partition("=")
        if flag.name == "-D":
            defines[name] = value if is_given else "1"
        elif flag.name == "-U":
            defines.pop(name, None)
    folders = tuple(flag for flag in flags if flag.name in ("-iquote", "-I", "-isystem"))
    trees = project.service(_Trees)
    includes: dict[str, dict[str, str]] = {}
    waiting = [path]
    for includer in waiting:
        if includer not in includes:
            includes[includer] = trees.includes(includer, folders)
            waiting += includes[includer].values()
    return MacroContext(
        tuple(f"{name} {value}" for name, value in defines.items()),
        includes,
        tuple(trees.digest(header, folders) for header in includes),
    )


def _size_of(tree: Tree) -> int:
    return len(tree.prepared.text)


class _Trees:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.of_header = recent(self._tree, _size_of, _HEADERS_KEPT)
        self.of_source = recent(self._tree, _size_of, _SOURCES_KEPT)
        self.includes = cache(self._includes)
        self.digest = cache(self._digest)
        self._directives = cache(lambda path: self._scanned(path).directives)
        self._scanned = recent(self._scan, lambda scanned: len(scanned.text), _HEADERS_KEPT)

    def _scan(self, path: str) -> Scanned:
        with self._project.recording():
            return Scanned(self._project.text(path, Language.CPP))

    def _digest(self, path: str, folders: tuple[Flag, ...]) -> str:
        directives = [(d.keyword, d.rest) for d in self._directives(path)]
        return self._project.portable_digest((path, directives, self.includes(path, folders)))

    def _includes(self, path: str, folders: tuple[Flag, ...]) -> dict[str, str]:
        """Without the headers of libraries whose macros are in the facts."""
        found = self._project.service(Resolver).includes(path, folders)
        return {
            spelling: header
            for spelling, (header, _, _) in found
            if header
            and not listed(spelling, self._project.facts.unread_headers)
            and not os.path.isfile(os.path.join(os.path.dirname(header), "patchlevel.h"))
        }

    def _tree(self, path: str, skipped: Lines | None, assumed: Assumed) -> Tree:
        facts, context = self._project.facts, macro_context(self._project, path)

        def include(includer: str, operand: str) -> tuple[str, Sequence[Directive]] | None:
            header = context.includes[includer].get(operand[1:-1])
            return (header, self._directives(header)) if header else None

        configuration = Configuration(
            defines=(*facts.platform_macros, *context.defines),
            library=facts.macros,
            is_kept=lambda name: listed(name, facts.kept_macros),
            include=include,
            skipped=skipped,
            assumed=assumed,
        )
        return Tree(Prepared(path, self._scanned(path), configuration))
