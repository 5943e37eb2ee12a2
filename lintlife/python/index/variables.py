"""Replaces the names of a function's variables with all that was ever stored in them."""

import ast
from collections.abc import Callable, Iterable

from lintlife.python.index.digest import ARGUMENT, CALLABLE, RECEIVER, SHARED, through
from lintlife.python.index.summary import OWN, Summary, callee_name, raw_place


class Variables:
    def __init__(
        self, summary: Summary, takes_class: bool, own_attribute: Callable[[str], str]
    ) -> None:
        self._summary = summary
        self._receiver = SHARED if takes_class else RECEIVER
        self._own_attribute = own_attribute
        self._carried: dict[str, set[str]] = {}
        self._places: dict[str, set[str]] = {}

    def is_local(self, name: str) -> bool:
        return name in self._summary.carried and name not in self._summary.globals

    def is_on_instance(self, call: ast.Call) -> bool:
        base = call.func.value if isinstance(call.func, ast.Attribute) else None
        is_super = isinstance(base, ast.Call) and callee_name(base) == "super"
        return is_super or getattr(base, "id", "") in self._summary.receivers

    def sources(self, value: ast.expr) -> list[ast.expr]:
        return self._summary.sources.get(value.id, []) if isinstance(value, ast.Name) else []

    def carries(self, raw: Iterable[str]) -> set[str]:
        marks: set[str] = set()
        for mark in raw:
            if mark not in self._carried:
                self._carried[mark] = self._search(mark)
            marks |= self._carried[mark]
        return marks

    def _search(self, start: str) -> set[str]:
        """Variables may be assigned to one another in a circle."""
        carried = self._summary.carried
        marks, waiting, seen = set(), [start], {start}
        while waiting:
            callee, _, mark = waiting.pop().rpartition("/")
            if mark.startswith(OWN):
                mark = self._own_attribute(mark[len(OWN) :])
                mark = CALLABLE if callee and mark[0] == "." else mark
            if not mark.isidentifier():
                if not callee or mark in (CALLABLE, ARGUMENT, RECEIVER):
                    marks.add(through(callee, mark) if callee else mark)
            elif self.is_local(mark):
                stored = (*carried[mark], *carried.get(f"{mark}[]", ()))
                new = {through(callee, inner) if callee else inner for inner in stored} - seen
                seen |= new
                waiting += new
        return marks

    def place(self, expression: ast.expr) -> set[str]:
        marks: set[str] = set()
        for mark in raw_place(expression):
            if not mark.isidentifier():
                marks.add(mark)
            elif not self.is_local(mark):
                marks.add(SHARED)
            else:
                marks |= self._place_of(mark)
        return marks

    def _place_of(self, name: str) -> set[str]:
        if name in self._summary.receivers:
            return {self._receiver}
        if name not in self._places:
            marks = self._places[name] = {ARGUMENT}.intersection(self._summary.carried[name][:1])
            for source in self._summary.sources.get(name, ()):
                marks |= self.place(source)
        return self._places[name]
