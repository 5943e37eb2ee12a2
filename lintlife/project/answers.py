"""Questions about a project, their answers, and a test that the answers are still the same."""

import contextlib
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from importlib import import_module
from operator import eq
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

A = TypeVar("A", bound="Answers")
P = ParamSpec("P")
T = TypeVar("T")
Question = tuple[str, ...]  # the name of a query, then its arguments

_QUERIES: dict[str, Callable[..., object]] = {}
_DERIVED: set[str] = set()
LASTING: set[str] = set()
_ITEMS = "items"  # in place of a query's name, in a recording


class Grounds(NamedTuple):
    """What was asked, and a digest of each answer."""

    questions: tuple[Question, ...]
    digests: tuple[str, ...]

    def joined(self, other: "Grounds") -> "Grounds":
        return Grounds(self.questions + other.questions, self.digests + other.digests)


class Derivation(NamedTuple):
    """The digest of a derived answer, and what the answer was made from."""

    digest: str
    grounds: Grounds
    answer: tuple[str, ...] | None  # one as plain as this is kept whole


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def name_of(function: Callable[..., object]) -> str:
    return f"{function.__module__}.{function.__name__}"


def query(function: Callable[Concatenate[A, P], T]) -> Callable[Concatenate[A, P], T]:
    """Make a function of strings a recorded question, answered once a run.

    The answer's `repr` must cover all that a caller can learn from it. Each run that checks a
    cached result asks the question again, so it may read anything, and should be cheap.
    """
    name = name_of(function)
    _QUERIES[name] = function

    @wraps(function)
    def ask(answers: A, /, *arguments: P.args, **_: P.kwargs) -> T:
        answer: T = answers.answer((name, *map(str, arguments)))
        return answer

    return ask


def derived(function: Callable[Concatenate[A, P], T]) -> Callable[Concatenate[A, P], T]:
    """A query that is asked again only when an answer that it used has changed.

    So its answer must follow from the queries that it asks, each time that it runs. An answer
    that is a tuple of strings is itself kept in the cache.
    """
    _DERIVED.add(name_of(function))
    return query(function)


def lasting(function: Callable[Concatenate[A, P], T]) -> Callable[Concatenate[A, P], T]:
    """A derived query about a file, which the cache keeps though no result names it."""
    LASTING.add(name_of(function))
    return derived(function)


class Answers:
    def __init__(self, root: str) -> None:
        self.root = root
        self.derivations: dict[Question, Derivation] = {}  # from the cache, and from this run
        self._cached: dict[Question, Derivation] = {}
        self._new_derivations: dict[Question, Derivation] = {}
        self._answers: dict[Question, Any] = {}
        self._digests = _Memo(self._digest_of_answer)
        self._grounds: dict[Question, set[Question]] = {}
        self.recordings: list[set[Question]] = []  # the last one is given each question
        homes = {root: "'<root>", sys.prefix: "'<environment>"}
        self._homes = [(ascii(home)[:-1], homes[home]) for home in sorted(homes, key=len)[::-1]]

    def answer(self, question: Question) -> Any:
        if self.recordings:
            self.recordings[-1].add(question)
        if question not in self._answers:
            known = self.derivations.get(question)
            is_kept = known and known.answer is not None and self.holds(known.grounds)
            self._answers[question] = (
                known.answer if known and is_kept else self._work_out(question)
            )
        return self._answers[question]

    def restore(self, derivations: dict[Question, Derivation]) -> None:
        self._cached, self.derivations = derivations, dict(derivations)

    def earlier(self, question: Callable[..., object], *arguments: str) -> Derivation | None:
        """What the cache had. A derived query may bring that up to date, rather than start anew."""
        return self._cached.get((name_of(question), *arguments))

    def inherit(self, other: "Answers", is_same: Callable[[Question], bool]) -> None:
        self._answers |= {q: answer for q, answer in other._answers.items() if is_same(q)}

    def depend_on(self, questions: set[Question]) -> None:
        """Records questions that were answered before, for a caller that reuses their outcome."""
        if self.recordings:
            self.recordings[-1] |= questions

    def depend_on_items(self, query: Callable[..., object], key: str, items: Iterable[str]) -> None:
        """On `query(key, *items)`. All items with one key end up in one question."""
        if self.recordings:
            self.recordings[-1].add((_ITEMS, name_of(query), key, *items))

    def _work_out(self, question: Question) -> object:
        name, *arguments = question
        if name not in _QUERIES:  # a cached result names it before any code has needed it
            import_module(name.rpartition(".")[0])
        asked: set[Question] = set()
        self.recordings.append(asked)
        try:
            answer = _QUERIES[name](self, *arguments)
        finally:
            self.recordings.pop()
        if name in _DERIVED:
            self._grounds[question] = asked
        return answer

    @contextlib.contextmanager
    def recording(self) -> Iterator[set[Question]]:
        self.recordings.append(set())
        try:
            yield self.recordings[-1]
        finally:
            self.recordings.pop()

    def grounds(self, asked: Iterable[Question]) -> Grounds:
        """Cheap questions stand first, so that most outdated results are known by one of them."""
        batches: dict[Question, set[str]] = {}
        single = []
        for question in asked:
            if question[0] == _ITEMS:
                batches.setdefault(question[1:3], set()).update(question[3:])
            else:
                single.append(question)
        single += ((*head, *sorted(items)) for head, items in batches.items())
        questions = tuple(sorted(single, key=lambda question: question[0] in _DERIVED))
        outer, self.recordings = self.recordings, []
        try:
            return Grounds(questions, tuple(map(self._digests.__getitem__, questions)))
        finally:
            self.recordings = outer

    def holds(self, grounds: Grounds) -> bool:
        questions, digests = grounds
        outer, self.recordings = self.recordings, []  # what is only checked has not been used
        try:
            return all(map(eq, map(self._digests.__getitem__, questions), digests))
        finally:
            self.recordings = outer

    def settle_lasting(self) -> None:
        self.grounds([question for question in self._grounds if question[0] in LASTING])

    def take_new_derivations(self) -> dict[Question, Derivation]:
        new, self._new_derivations = self._new_derivations, {}
        return new

    def portable_digest(self, value: object) -> str:
        """The same wherever the checkout and lintlife's environment lie."""
        text = ascii(value)
        for home, placeholder in self._homes:
            text = text.replace(home, placeholder)
        return digest(text.encode())

    def _digest_of_answer(self, question: Question) -> str:
        known = self.derivations.get(question)
        if known and self.holds(known.grounds):
            return known.digest
        result = self.portable_digest(answer := self.answer(question))
        if (grounds := self._grounds.pop(question, None)) is not None:
            is_plain = type(answer) is tuple and all(type(item) is str for item in answer)
            derivation = Derivation(result, self.grounds(grounds), answer if is_plain else None)
            self.derivations[question] = self._new_derivations[question] = derivation
        return result


class _Memo(dict[Question, str]):
    def __init__(self, compute: Callable[[Question], str]) -> None:
        self._compute = compute

    def __missing__(self, question: Question) -> str:
        self[question] = value = self._compute(question)
        return value
