"""The models' only window on the disk. Each question and its answer is recorded for the cache."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from lintlife.core.errors import CannotCheck
from lintlife.core.frontend import Comment
from lintlife.core.language import Language, as_text, decode, language_of
from lintlife.project.answers import Answers, Derivation, Question, derived, digest, name_of, query
from lintlife.project.essence import code_lines, without_comments
from lintlife.project.files import MEGABYTE, is_within, read_bytes
from lintlife.project.search import Search
from lintlife.project.settings import Settings
from lintlife.project.tree import Tree

__all__ = ["Project", "derived", "digest", "query"]

T = TypeVar("T")
Lexer = Callable[["Project", Language], Callable[[str], Iterable[Comment]]]

Memos = dict[str, tuple[str, dict[str, bytes]]]

_CODE_KEPT = 64 * MEGABYTE


class Project(Answers):
    def __init__(
        self, tree: Tree, settings: Settings, digests: dict[str, bytes], lexer: Lexer
    ) -> None:
        super().__init__(tree.root)
        self.digests = digests  # what a front end has made of each file, by its content
        self.tree = tree
        self.settings = settings
        self.facts = settings.facts
        self.changed_underfoot = False
        # The essence of each content that the cache knows. None if nothing will be cached.
        self.essences: dict[tuple[str, str], str] | None = None
        # Fills `digests` for these files, from the cache or in parallel; in a worker, for none.
        self.fetch_digests: Callable[[Sequence[str]], None] = lambda _: None
        # What is worked out about a file, with a digest of all that it follows from.
        self.memos: Callable[[], Memos] = cache(dict)
        # Wraps a parser that may kill the process; raises CannotCheck if it did so before.
        self.parsing: Callable[[str], contextlib.AbstractContextManager[object]] = (
            contextlib.nullcontext
        )
        self._lexer = lexer
        self._services: dict[object, Any] = {}
        self._searches: dict[str, Search] = {}
        self._codes: dict[str, str] = {}
        self._codes_size = 0
        self._edits: dict[str, list[str]] = {}

    def service(self, factory: Callable[["Project"], T]) -> T:
        """One instance a process. What it remembers must not spare a caller a recorded question."""
        if factory not in self._services:
            self._services[factory] = factory(self)
        instance: T = self._services[factory]
        return instance

    def memo(self, path: str, basis: str) -> dict[str, bytes]:
        """To be filled. It is the last run's, if that had the same basis."""
        memos = self.memos()
        if path not in memos or memos[path][0] != basis:
            memos[path] = basis, {}
        return memos[path][1]

    def inherit_contents(self, other: "Project") -> None:
        self.inherit(other, lambda q: q[0] == _CONTENT and q[1] not in self.tree.stand_ins)

    def those_that(
        self, test: Callable[[str], bool], paths: Iterable[str], known: Derivation | None
    ) -> tuple[str, ...]:
        """For a test of a file's code alone. `known` is the cache's answer, which spares most."""
        tested = dict(zip(*known.grounds, strict=True)) if known else {}
        passed = set(known.answer or ()) if known else set()
        return tuple(
            path
            for path in paths
            if (
                path in passed if tested.get((_CONTENT, path)) == self.essence(path) else test(path)
            )
        )

    def read(self, path: str) -> bytes:
        try:
            data = self._bytes(path)
        except CannotCheck as error:
            self._note(path, error.cause)
            raise
        self._note(path, digest(data))
        return data

    def _bytes(self, path: str) -> bytes:
        if path in self.tree.stand_ins:
            return self.tree.stand_ins[path] or b""
        return read_bytes(path, self.settings.max_file_size)

    def _note(self, path: str, content: str) -> None:
        self._answers.setdefault((_CONTENT, path), content)
        self.changed_underfoot |= self.content(path) != content

    def text(self, path: str, language: Language | None = None) -> str:
        """As much as can be made out, for a search or the screen. A parser needs `decode`."""
        data = b""
        try:
            return decode(data := self.read(path), language or language_of(path))
        except CannotCheck:
            return as_text(data)

    def code(self, path: str) -> str:
        """Its text without comments."""
        if (code := self._codes.get(path)) is not None:
            self.content(path)
            return code
        text, language = self.text(path), language_of(path)
        code = without_comments(text, self._lexer(self, language)(text)) if language else text
        # Searches start from C and C++ code, or lead there.
        if self._codes_size < _CODE_KEPT and self.tree.own_files[Language.CPP]:
            self._codes[path] = code
            self._codes_size += len(code)
        return code

    @query
    def content(self, path: str) -> str:
        """A digest of its bytes, or why it cannot be read.

        A result that asked this stays cached while the file's `essence` is the same.
        """
        try:
            return digest(self._bytes(path))
        except CannotCheck as error:
            return error.cause

    def essence(self, path: str) -> str:
        """Like `content`, but the same after an edit of the project's comments or blank lines."""
        content, language = self.content(path), language_of(path)
        if self.essences is None or not language or not is_within(path, self.root):
            return content
        if (key := (content, language.value)) not in self.essences:
            try:
                decode(self.read(path), language)
            except CannotCheck:
                return content
            lines = code_lines(self.code(path)).values()
            self.essences[key] = digest("\n".join(lines).encode("utf-8", "surrogatepass"))
        return self.essences[key]

    def _digest_of_answer(self, question: Question) -> str:
        if question[0] == _CONTENT:
            return self.essence(question[1])
        return super()._digest_of_answer(question)

    @query
    def is_file(self, path: str) -> bool:
        return self.tree.is_file(path)

    @query
    def is_folder(self, path: str) -> bool:
        return self.tree.is_folder(path)

    @query
    def all_files(self, language: str) -> list[str]:
        """Vendored and generated ones too."""
        return [path for path in self.tree.all_files if language_of(path) == language]

    @query
    def own_files(self, language: str) -> list[str]:
        return self.tree.own_files[Language(language)]

    @derived
    def own_code(self, language: str) -> tuple[str, ...]:
        """Ask this in a derived query that goes through all the project's own files.

        It has each path, and then that file's essence.
        """
        return tuple(item for p in self.own_files(language) for item in (p, self.essence(p)))

    @derived
    def mentioning(self, language: str, word: str) -> tuple[str, ...]:
        """The project's own files in whose code or strings the word stands."""
        phrase, paths = word.encode("utf-8", "replace"), self.tree.own_files[Language(language)]

        def search(among: list[str]) -> list[str]:
            if among is not paths:
                return Search(among, self.searchable).files_with(phrase)
            if language not in self._searches:
                self._searches[language] = Search(paths, self.searchable)
            return self._searches[language].files_with(phrase)

        return self.searched(language, search, self.earlier(Project.mentioning, language, word))

    def searched(
        self, language: str, search: Callable[[list[str]], Iterable[str]], known: Derivation | None
    ) -> tuple[str, ...]:
        """The own files that a search finds. With the cache's answer, it sees only edited ones."""
        self.own_code(language)
        paths, then = (
            self.tree.own_files[Language(language)],
            self.earlier(Project.own_code, language),
        )
        with self.recording():
            if not (known and then and then.answer and known.grounds.digests == (then.digest,)):
                return tuple(search(paths))
            edited = self._edited(language, then.answer)
            found = set(known.answer or ()).difference(edited).union(search(edited))
            return tuple(filter(found.__contains__, paths))

    def _edited(self, language: str, then: tuple[str, ...]) -> list[str]:
        """The own files whose code the cache did not know."""
        if language not in self._edits:
            now = self.own_code(language)
            old, new = (set(zip(code[::2], code[1::2], strict=True)) for code in (then, now))
            self._edits[language] = [path for path, _ in new - old]
        return self._edits[language]

    def searchable(self, path: str) -> bytes:
        """A file's code as UTF-8, for a query that has asked `own_code`."""
        with self.recording():
            return self.code(path).encode("utf-8", "replace")


_CONTENT = name_of(Project.content)
