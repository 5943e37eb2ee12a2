"""The models' only window on the disk. Each question and its answer is recorded for the cache."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from lintlife.core.errors import CannotCheck
from lintlife.core.language import Language, decode, language_of
from lintlife.project.files import MEGABYTE, read_bytes
from lintlife.project.settings import Settings
from lintlife.project.tree import Tree

P = ParamSpec("P")
T = TypeVar("T")
Question = tuple[str, ...]

_SEARCHED_TEXT_KEPT = 64 * MEGABYTE
_QUERIES: dict[str, Callable[..., object]] = {}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def query(
    function: Callable[Concatenate["Project", P], T],
) -> Callable[Concatenate["Project", P], T]:
    """Make a function of strings a recorded question, answered once a run.

    The answer's `repr` must cover all that a caller can learn from it.
    """
    _QUERIES[function.__name__] = function

    @wraps(function)
    def ask(project: "Project", /, *arguments: P.args, **_: P.kwargs) -> T:
        answer: T = project.answer((function.__name__, *map(str, arguments)))
        return answer

    return ask


class Project:
    def __init__(self, tree: Tree, settings: Settings, digests: dict[str, bytes]) -> None:
        self.digests = digests  # what a front end has made of each file, by its content
        self.tree = tree
        self.root = tree.root
        self.settings = settings
        self.facts = settings.facts
        self.changed_underfoot = False
        # Wraps a parser that may kill the process; raises CannotCheck if it did so before.
        self.parsing: Callable[[str], contextlib.AbstractContextManager[object]] = (
            contextlib.nullcontext
        )
        self._answers: dict[Question, Any] = {}
        self._answer_digests: dict[Question, str] = {}
        self._asked: set[Question] | None = None
        self._services: dict[object, Any] = {}
        self._searched: dict[str, bytes] = {}
        self._searched_size = 0

    def service(self, factory: Callable[["Project"], T]) -> T:
        """One instance a process. What it remembers must not spare a caller a recorded question."""
        if factory not in self._services:
            self._services[factory] = factory(self)
        instance: T = self._services[factory]
        return instance

    def answer(self, question: Question) -> Any:
        if self._asked is not None:
            self._asked.add(question)
        if question not in self._answers:
            with self.recording():  # inner questions are asked again when this one is checked
                self._answers[question] = _QUERIES[question[0]](self, *question[1:])
        return self._answers[question]

    def answer_digest(self, question: Question) -> str:
        if question not in self._answer_digests:
            self._answer_digests[question] = digest(ascii(self.answer(question)).encode())
        return self._answer_digests[question]

    @contextlib.contextmanager
    def recording(self) -> Iterator[set[Question]]:
        outer, self._asked = self._asked, set()
        try:
            yield self._asked
        finally:
            self._asked = outer

    def read(self, path: str) -> bytes:
        try:
            data = read_bytes(path, self.settings.max_file_size)
        except CannotCheck:
            self.content(path)
            raise
        current = digest(data)
        self._answers.setdefault(("content", path), current)
        if self.content(path) != current:
            self.changed_underfoot = True
        return data

    def text(self, path: str, language: Language | None = None) -> str:
        """Empty if the file cannot be read."""
        try:
            return decode(self.read(path), language or language_of(path))
        except CannotCheck:
            return ""

    @query
    def content(self, path: str) -> str:
        try:
            return digest(read_bytes(path, self.settings.max_file_size))
        except CannotCheck as error:
            return error.cause

    @query
    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    @query
    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    @query
    def mentioning(self, language: str, word: str) -> tuple[str, ...]:
        """The project's own files in which the word stands, comments included."""
        needle = word.encode("utf-8", "replace")
        whole = re.compile(re.escape(needle) + rb"(?!\w)(?<!\w" + re.escape(needle) + rb")")
        if not (word[:1].isalnum() or word[:1] == "_"):
            whole = re.compile(re.escape(needle) + rb"(?!\w)")
        if not (word[-1:].isalnum() or word[-1:] == "_"):
            whole = re.compile(re.escape(needle))
        files = self.tree.own_files[Language(language)]
        return tuple(p for p in files if needle in (t := self.searchable(p)) and whole.search(t))

    @query
    def all_content(self, language: str) -> list[tuple[str, str]]:
        """All that `mentioning` rests on."""
        return [(path, self.content(path)) for path in self.tree.own_files[Language(language)]]

    def has_read_all(self, language: str) -> bool:
        files = self.tree.own_files[Language(language)]
        return all(("content", path) in self._answers for path in files)

    def searchable(self, path: str) -> bytes:
        """A file as UTF-8, for use inside a query."""
        if (data := self._searched.get(path)) is None:
            try:
                data = read_bytes(path, self.settings.max_file_size)
            except CannotCheck:
                data = b""
            if not data.isascii() or b"\0" in data[:16]:
                data = decode(data, language_of(path)).encode("utf-8", "replace")
            if self._searched_size < _SEARCHED_TEXT_KEPT:
                self._searched[path] = data
                self._searched_size += len(data)
        return data
