"""The files that a file can see, and the project's others, by the words that stand in them."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import takewhile
from os.path import basename, splitext
from typing import NamedTuple

from lintlife.core.language import HEADER_SUFFIXES, Language, suffix_of
from lintlife.core.names import any_listed
from lintlife.cpp.setup.parse_setup import Sources, code_in_sight, host_of, setup_of
from lintlife.cpp.syntax.directives import WORD, Scanned, occurrences, words_of_code
from lintlife.cpp.syntax.nodes import Node
from lintlife.cpp.syntax.parsed import assumed_beside, tree_of
from lintlife.cpp.syntax.tree import Tree
from lintlife.cpp.types.declarations import Declarations, declarations_of
from lintlife.project.files import is_within, shared_depth
from lintlife.project.ignore import TOOL_FOLDERS
from lintlife.project.questions import Project, derived

_MOST_FILES_READ = 30
_TEXTS_KEPT = 1000
# Pairs of tokens that count as words, since `new` alone stands in nearly every header.
PLACEMENT_NEW, OPERATOR_NEW = "new (", "operator new"
_PAIRS = {
    PLACEMENT_NEW: re.compile(r"new[\s\\]*\("),
    OPERATOR_NEW: re.compile(r"operator[\s\\]+new\b"),
}
_SIGNS = re.compile(r"[(){};]")


class Nearest(NamedTuple):
    """What a search of the project could afford to read."""

    trees: list[Tree]
    is_complete: bool


class Vocabulary:
    """Plain data about each file, which spares most headers a parse. It rests on content alone."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._sources = project.service(Sources)
        self._binding_folders = {n.partition("::")[0] for n in project.facts.binding_namespaces}
        self._words: dict[str, frozenset[str]] = {}
        self._masked = lru_cache(_TEXTS_KEPT)(
            lambda path: Scanned(self._sources.covered(path)).masked
        )
        self._is_library: dict[str, bool] = {}
        self._is_described: dict[str, bool] = {}

    def words(self, path: str) -> frozenset[str]:
        """Outside comments and literals, in any #if branch."""
        if path not in self._words:
            masked = self._masked(path)
            words = words_of_code(masked)
            pairs = [p for p, found in _PAIRS.items() if "new" in words and found.search(masked)]
            self._words[path] = words.union(pairs) if pairs else words
        return self._words[path]

    def may_define(self, path: str, word: str) -> bool:
        """Whether a body can follow the name. It spares a parse of the files that only use it."""
        code = self._masked(path)
        return any(_heads_a_body(code, at + len(word)) for at in occurrences(word, code))

    def is_library(self, path: str) -> bool:
        """Installed, or a copy of a binding library, rather than the project's own."""
        if path not in self._is_library:
            root = self._project.root
            parts = _parts(path[len(root) :])
            is_own = is_within(path, root) and TOOL_FOLDERS.isdisjoint(parts)
            is_copy = any(
                middle == "include" and inner in self._binding_folders and outer.startswith(inner)
                for outer, middle, inner in zip(parts, parts[1:], parts[2:], strict=False)
            )
            self._is_library[path] = is_copy or not is_own
        return self._is_library[path]

    def is_described(self, path: str) -> bool:
        """The facts say what these headers declare; their insides would only mislead."""
        if path not in self._is_described:
            known = self._binding_folders
            folders = takewhile(lambda f: not f.endswith("-packages"), _parts(path)[-2:-5:-1])
            is_known = any(f in known or f == "numpy" or f.startswith("python3") for f in folders)
            self._is_described[path] = is_known and self.is_library(path)
        return self._is_described[path]


def _heads_a_body(code: str, start: int) -> bool:
    """Also as a macro's argument, which may become the name of anything."""
    if code[start : start + 1] in (",", ")"):
        return True
    depth = 0
    for sign in _SIGNS.finditer(code, start):
        depth += (sign[0] == "(") - (sign[0] == ")")
        if depth < 0 or (depth == 0 and sign[0] != ")"):
            return sign[0] == "{"
    return False


@derived
def files_defining(project: Project, word: str, *others: str) -> tuple[str, ...]:
    """Those of `files_naming` that may define a function or class of that name."""
    vocabulary, paths = project.service(Vocabulary), files_naming(project, word, *others)
    known = project.earlier(files_defining, word, *others)
    return project.those_that(lambda path: vocabulary.may_define(path, word), paths, known)


@derived
def files_naming(project: Project, *phrases: str) -> tuple[str, ...]:
    """A string does not count, since it may be documentation."""
    first, *rest = (project.mentioning(Language.CPP, phrase) for phrase in phrases)
    words = {word for phrase in phrases for word in WORD.findall(phrase)}
    vocabulary, common = project.service(Vocabulary), set(first).intersection(*rest)
    paths, known = filter(common.__contains__, first), project.earlier(files_naming, *phrases)
    return project.those_that(lambda path: words <= vocabulary.words(path), paths, known)


@derived
def _words_in_sight(project: Project, unit: str, *words: str) -> list[tuple[str, list[str]]]:
    """Which header has which. An edit of a header thus spares the files that never look into it."""
    code_in_sight(project, host_of(project, unit))
    known, wanted = project.service(Vocabulary).words, frozenset(words)
    return [(p, sorted(found)) for p in _headers_of(project, unit) if (found := wanted & known(p))]


def _headers_of(project: Project, unit: str) -> list[str]:
    host, is_described = host_of(project, unit), project.service(Vocabulary).is_described
    return [
        p for p in (host, *setup_of(project, host).headers) if p != unit and not is_described(p)
    ]


def _parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")


class Visible:
    """For one check, so that each path has one tree and every question is recorded."""

    def __init__(self, project: Project, tree: Tree) -> None:
        self.project = project
        self._main = tree.path
        self._vocabulary = project.service(Vocabulary)
        self._trees = {tree.path: tree}
        self._declarations: dict[str, Declarations] = {}
        self._reached: dict[str, list[str]] = {}
        self._naming: dict[tuple[str, tuple[str, ...]], list[str]] = {}

    def tree(self, path: str) -> Tree:
        if path not in self._trees:
            assumed = assumed_beside(self.project, path, self._trees[self._main])
            self._trees[path] = tree_of(self.project, path, assumed=assumed)
        return self._trees[path]

    def tree_at(self, node: Node) -> Tree:
        return self.tree(node.prepared.path)

    def declarations(self, path: str) -> Declarations:
        if path not in self._declarations:
            self._declarations[path] = declarations_of(self.tree(path))
        return self._declarations[path]

    def is_library(self, node: Node) -> bool:
        return self._vocabulary.is_library(node.prepared.path)

    def is_described(self, path: str) -> bool:
        return self._vocabulary.is_described(path)

    @cached_property
    def _own(self) -> frozenset[str]:
        return frozenset(self._reached_from(self._main))

    def unit_of(self, node: Node) -> str:
        """The file whose headers give the names at a place their meaning."""
        path = node.prepared.path
        return self._main if path == self._main or path in self._own else path

    def naming(self, unit: str, *words: str) -> list[str]:
        """Those of a file and its headers in which all the words stand."""
        self.project.depend_on_items(_words_in_sight, unit, words)
        if (unit, words) not in self._naming:
            known, (first, *rest) = self._vocabulary.words, words
            found = [path for path in self._reached_from(unit)[1:] if first in known(path)]
            found = [path for path in found if known(path).issuperset(rest)]
            self._naming[unit, words] = [unit] * self.tree(unit).words.issuperset(words) + found
        return self._naming[unit, words]

    def anywhere(self, *words: str) -> list[str]:
        """The project's own files in whose code all the words stand."""
        return list(files_naming(self.project, *words))

    def has_word(self, path: str, globs: tuple[str, ...]) -> bool:
        """Without a parse."""
        self.project.content(path)
        return any_listed(self._vocabulary.words(path), globs)

    def nearest(self, near: Node, *words: str) -> Nearest:
        """The file of a place, and then the nearest of those."""
        home = near.prepared.path
        paths = sorted({*self.anywhere(*words)} - {home}, key=_distance_from(home))
        trees = [self.tree(path) for path in (home, *paths[:_MOST_FILES_READ])]
        return Nearest(trees, len(paths) <= _MOST_FILES_READ)

    def defining(self, near: Node, word: str, *others: str) -> list[str]:
        """The files that may define a name which is declared at a place, the likeliest first."""
        paths = files_defining(self.project, word, *others)
        return sorted(paths, key=_distance_from(near.prepared.path))

    def are_compiled_together(self, one: str, other: str) -> bool:
        """A header may be a part of any file."""
        is_header = suffix_of(one) in HEADER_SUFFIXES
        return is_header or other in self._reached_from(one) or one in self._reached_from(other)

    def _reached_from(self, unit: str) -> list[str]:
        if unit not in self._reached:
            self._reached[unit] = [unit, *_headers_of(self.project, unit)]
        return self._reached[unit]


def _distance_from(home: str) -> Callable[[str], tuple[bool, int, str]]:
    return lambda path: (_stem(path) != _stem(home), -shared_depth(path, home), path)


def _stem(path: str) -> str:
    return splitext(basename(path))[0]
