"""Searches through all of a project's functions, and records that spare an edit most of them.

A search goes in rounds. Each makes notes on functions, from the earlier rounds' notes. If the
edited functions get the notes that they had in every round, so do all others.
"""

from __future__ import annotations

import ast
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ParamSpec, TypeVar

from lintlife.python.index.definitions import Function, in_order

N = TypeVar("N", bound=tuple[Any, ...])  # a note: a named tuple of strings and flags
P = ParamSpec("P")
T = TypeVar("T")

Keeper = Callable[[str], str]  # from a search's title to its record, which is up to date
_Key = tuple[str, tuple[Hashable, ...]]
_Round = list[tuple[list[Any], list[int]]]  # notes, and the functions that have just these


class _Outdated(Exception):
    """The record does not fit the edited functions."""


@dataclass
class _Run:
    edited: Set[Function] | None = None  # if it follows a record, and looks only at these
    recorded: Iterator[_Round] = field(default_factory=lambda: iter(()))
    made: list[_Round] = field(default_factory=list)


class Searches:
    def __init__(self, functions: Sequence[Function], keeper: Keeper | None) -> None:
        self._functions = functions
        self._keeper = keeper
        self._searches: dict[str, Callable[..., Any]] = {}
        self._results: dict[_Key, Any] = {}
        self._running: list[_Run] = []

    def kept(self, search: Callable[P, T]) -> Callable[P, T]:
        """Like `functools.cache`. The search must look at functions only in a `round`."""
        self._searches[name := search.__name__] = search

        def ask(*arguments: P.args, **_: P.kwargs) -> T:
            key = name, arguments
            # The keeper must learn which search rests on which.
            if key not in self._results or self._running:
                record = self._keeper(repr(key)) if self._keeper else None
                if key not in self._results:
                    self._run(key, _following(record, set()) if record else _Run())
            result: T = self._results[key]
            return result

        return ask

    def record(self, title: str, earlier: str | None, edited: Set[Function]) -> str:
        """For the keeper: the earlier record if it still fits, or else a new one."""
        key = ast.literal_eval(title)
        if earlier:
            with suppress(_Outdated):
                self._run(key, _following(earlier, edited))
                return earlier
        self._run(key, run := _Run())
        return json.dumps(run.made, separators=(",", ":"))

    def among(self, functions: Iterable[Function]) -> list[Function]:
        """Those that a round has to look at, in order."""
        edited = self._running[-1].edited
        return in_order(functions if edited is None else filter(edited.__contains__, functions))

    def round(
        self, look: Callable[[], Mapping[Function, Set[N]]], kind: Callable[..., N]
    ) -> dict[Function, frozenset[N]]:
        """The notes on every function that has any. `look` makes them for those `among` gives."""
        run = self._running[-1]
        if run.edited is None:
            notes = _tidied(look())
            run.made += [_packed(notes)] if self._keeper else []
            return notes
        notes = {}
        for rows, numbers in next(run.recorded):
            shared = frozenset(kind(*row) for row in rows)
            notes |= dict.fromkeys(map(self._functions.__getitem__, numbers), shared)
        if run.edited and _tidied(look()) != {f: notes[f] for f in run.edited if f in notes}:
            raise _Outdated
        return _tidied(notes)

    def _run(self, key: _Key, run: _Run) -> None:
        name, arguments = key
        self._running.append(run)
        try:
            self._results[key] = self._searches[name](*arguments)
        finally:
            self._running.pop()


def _following(record: str, edited: Set[Function]) -> _Run:
    return _Run(edited, iter(json.loads(record)))


def _tidied(notes: Mapping[Function, Set[N]]) -> dict[Function, frozenset[N]]:
    return {function: frozenset(notes[function]) for function in in_order(notes) if notes[function]}


def _packed(notes: Mapping[Function, frozenset[N]]) -> _Round:
    alike = defaultdict(list)
    for function, own in notes.items():
        alike[own].append(function.order)
    return [(sorted(own), numbers) for own, numbers in alike.items()]
