"""The models' only window on the disk. Each question and its answer is recorded for the cache."""

import contextlib
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lintlife.core.errors import CannotCheck
from lintlife.core.frontend import Comment
from lintlife.core.language import Language, as_text, decode, language_of
from lintlife.project.answers import Answers, Question, derived, digest, name_of, query
from lintlife.project.essence import code_lines, without_comments
from lintlife.project.files import MEGABYTE, is_within, read_bytes
from lintlife.project.search import Search
from lintlife.project.settings import Settings
from lintlife.project.tree import Tree

__all__ = ["Project", "derived", "digest", "query"]

T = TypeVar("T")
Lexer = Callable[["Project", Language], Callable[[str], Iterable[Comment]]]

_SEARCHED_TEXT_KEPT = 64 * MEGABYTE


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
        # Fills `digests` for a whole language, from the cache or in parallel.
        self.fetch_digests: Callable[[Language], None] = lambda _: None
        # Wraps a parser that may kill the process; raises CannotCheck if it did so before.
        self.parsing: Callable[[str], contextlib.AbstractContextManager[object]] = (
            contextlib.nullcontext
        )
        self._lexer = lexer
        self._services: dict[object, Any] = {}
        self._searches: dict[str, Search] = {}
        self._searched: dict[str, bytes] = {}
        self._searched_size = 0

    def service(self, factory: Callable[["Project"], T]) -> T:
        """One instance a process. What it remembers must not spare a caller a recorded question."""
        if factory not in self._services:
            self._services[factory] = factory(self)
        instance: T = self._services[factory]
        return instance

    def read(self, path: str) -> bytes:
        try:
            data = read_bytes(path, self.settings.max_file_size)
        except CannotCheck as error:
            self._note(path, error.cause)
            raise
        self._note(path, digest(data))
        return data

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
        text, language = self.text(path), language_of(path)
        return without_comments(text, self._lexer(self, language)(text)) if language else text

    @query
    def content(self, path: str) -> str:
        """A digest of its bytes, or why it cannot be read.

        A result that asked this stays cached while the file's `essence` is the same.
        """
        try:
            return digest(read_bytes(path, self.settings.max_file_size))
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
        return os.path.isfile(path)

    @query
    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    @query
    def all_files(self, language: str) -> list[str]:
        """Vendored and generated ones too."""
        return [path for path in self.tree.all_files if language_of(path) == language]

    @query
    def own_files(self, language: str) -> list[str]:
        return self.tree.own_files[Language(language)]

    @derived
    def own_code(self, language: str) -> list[tuple[str, str]]:
        """Ask this in a derived query that goes through all the project's own files."""
        return [(path, self.essence(path)) for path in self.own_files(language)]

    @derived
    def mentioning(self, language: str, word: str) -> tuple[str, ...]:
        """The project's own files in whose code or strings the word stands."""
        self.own_code(language)
        if language not in self._searches:
            self._searches[language] = Search(self.own_files(language), self.searchable)
        return tuple(self._searches[language].files_with(word.encode("utf-8", "replace")))

    def searchable(self, path: str) -> bytes:
        """A file's code as UTF-8, for a query that has asked `own_code`."""
        if (data := self._searched.get(path)) is None:
            with self.recording():
                data = self.code(path).encode("utf-8", "replace")
            if self._searched_size < _SEARCHED_TEXT_KEPT:
                self._searched[path] = data
                self._searched_size += len(data)
        return data


_CONTENT = name_of(Project.content)
