"""Keeps a cached result's locations right when comments and blank lines come and go around them."""

import re
from dataclasses import replace
from functools import lru_cache
from os.path import join, normpath

from lintlife.core.finding import Finding, Location, NotChecked, TrailStep
from lintlife.engine.outcome import Outcome
from lintlife.project.essence import code_lines
from lintlife.project.questions import Project, digest

_FILES_KEPT = 32  # workers are forked from this process, and start at its size

# A span of lines; the ranks of its ends among the lines of code; a digest of its text.
Span = tuple[int, int, int, int, str]
# A file, its content, and the spans in it. They are None if the result cannot follow an edit.
Anchor = tuple[str, str, tuple[Span, ...] | None]


class Anchors:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._lines = lru_cache(_FILES_KEPT)(self._read)

    def of(self, outcome: Outcome) -> tuple[Anchor, ...]:
        spans: dict[str, set[tuple[int, int]]] = {}
        for at in (at for finding in outcome.sites for at in finding.locations):
            spans.setdefault(at.path, set()).add((at.line, at.end_line))
        for gap in outcome.not_checked:
            if gap.line:
                spans.setdefault(gap.path, set()).add((gap.line, gap.line))
        said = _said(outcome)
        numbers = set(re.findall(r"\d+", said))
        anchors = []
        for path, lines in spans.items():
            is_quoted = re.search(r"\bline \d", said) or any(str(n) in numbers for n, _ in lines)
            content = self._project.content(self._absolute(path))
            anchors.append((path, content, None if is_quoted else self._spans(path, lines)))
        return tuple(anchors)

    def follow(self, outcome: Outcome, anchors: tuple[Anchor, ...]) -> Outcome | None:
        """For files whose essence is as it was. None if the text at a location is not."""
        moves: dict[tuple[str, int], int] = {}
        for path, content, spans in anchors:
            if self._project.content(self._absolute(path)) == content:
                continue
            if spans is None:
                return None
            numbers = self._lines(path)[1]
            for first, last, first_rank, last_rank, text in spans:
                ends = numbers[first_rank : last_rank + 1]
                if not ends or self._digest(path, ends[0], ends[-1]) != text:
                    return None
                moves[path, first], moves[path, last] = ends[0], ends[-1]
        return _moved(outcome, moves) if moves else outcome

    def _spans(self, path: str, lines: set[tuple[int, int]]) -> tuple[Span, ...] | None:
        ranks = {number: rank for rank, number in enumerate(self._lines(path)[1])}
        if not all(first in ranks and last in ranks for first, last in lines):
            return None
        return tuple((a, b, ranks[a], ranks[b], self._digest(path, a, b)) for a, b in lines)

    def _digest(self, path: str, first: int, last: int) -> str:
        return digest(ascii(self._lines(path)[0][first - 1 : last]).encode())

    def _read(self, path: str) -> tuple[list[str], list[int]]:
        """Its lines, and the numbers of those with code."""
        project, path = self._project, self._absolute(path)
        return project.text(path).split("\n"), list(code_lines(project.code(path)))

    def _absolute(self, path: str) -> str:
        return normpath(join(self._project.root, path))


def _said(outcome: Outcome) -> str:
    """A line's number may stand in a message, or through `__LINE__` in a name."""
    texts = [f"{gap.cause} {gap.remedy}" for gap in outcome.not_checked]
    for f in outcome.sites:
        texts += [f.message, f.label, f.help, f.symbol, f.missing_evidence]
        texts += [step.label for step in f.trail]
    return " ".join(texts)


def _moved(outcome: Outcome, moves: dict[tuple[str, int], int]) -> Outcome:
    def place(at: Location) -> Location:
        first, last = (moves.get((at.path, line), line) for line in (at.line, at.end_line))
        return replace(at, line=first, end_line=last)

    def site(finding: Finding) -> Finding:
        trail = tuple(TrailStep(place(step.location), step.label) for step in finding.trail)
        return replace(finding, location=place(finding.location), trail=trail)

    def gap(g: NotChecked) -> NotChecked:
        return replace(g, line=moves.get((g.path, g.line or 0), g.line))

    groups = [tuple(map(site, group)) for group in outcome.groups]
    return replace(outcome, groups=groups, not_checked=list(map(gap, outcome.not_checked)))
