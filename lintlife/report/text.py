"""Each finding with its source and its trail."""

import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

from lintlife.core.errors import CannotCheck
from lintlife.core.finding import ALSO_HERE, Finding, Location, Result
from lintlife.core.language import decode, language_of
from lintlife.project.files import read_bytes
from lintlife.report.style import Paint, by_cause, doubt, level, plural, printable, shown_path

_WIDEST_SOURCE = 160
_MOST_REPEATS = 3  # further sites of one cause get no snippet


def render(result: Result, paint: Paint) -> str:
    @lru_cache(maxsize=16)
    def lines_of(path: str) -> list[str]:
        try:
            return decode(read_bytes(str(result.root / path), 1000), language_of(path)).split("\n")
        except CannotCheck:
            return []

    def source(at: Location) -> str:
        return "".join(lines_of(at.path)[at.line - 1 : at.line])

    return "".join(
        line + "\n"
        for finding, *others in by_cause(result.findings)
        for line in _block(finding, others, source, result.root, paint)
    )


def _block(
    finding: Finding,
    others: list[Finding],
    source: Callable[[Location], str],
    root: Path,
    paint: Paint,
) -> Iterator[str]:
    severity = level(finding)
    further = [step for step in finding.trail if step.label == ALSO_HERE][_MOST_REPEATS:]
    steps = [(step.location, step.label) for step in finding.trail if step not in further]
    width = len(str(max(location.line for location in finding.locations)))
    margin = paint(" " * width + " |", "frame")
    yield paint(f"{severity}[{finding.rule}]", severity) + paint(
        f": {printable(finding.message)}", "bold"
    )
    previous = None
    for at, label in ((finding.location, finding.label), *steps):
        arrow, mark, role = ("-->", "^", severity) if previous is None else (":::", "-", "frame")
        before, marked, after = _split(source(at), at)
        if previous != (at.path, at.line, before + marked + after):
            place = f"{shown_path(root, at.path)}:{at.line}:{at.column}"
            yield f"{' ' * width}{paint(arrow, 'frame')} {place}"
            yield margin
            yield f"{paint(f'{at.line:{width}} |', 'frame')} {before}{marked}{after}".rstrip()
        underline = f"{mark * max(1, _width(marked))} {printable(label)}"
        yield f"{margin} {' ' * _width(before)}{paint(underline, role)}"
        previous = at.path, at.line, before + marked + after
    if lines := sorted({step.location.line for step in further}):
        where = f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
        yield f"{paint('note', 'note')}: the same happens on {where}"
    if places := [(at, other) for other in others for at in _sites(other)]:
        yield f"{paint('note', 'note')}: the same cause affects {plural(len(places), 'more place')}"
        for at, other in places:
            place = f"{shown_path(root, at.path)}:{at.line}:{at.column}"
            is_named = at == other.location and other.symbol
            symbol = f" in `{printable(other.symbol)}`" if is_named else ""
            yield f"{' ' * width}{paint('-->', 'frame')} {place}{symbol}"
    if why := doubt(finding):
        yield f"{paint('note', 'note')}: {printable(why)}"
    yield f"{paint('help', 'note')}: {printable(finding.help)}"
    yield ""


def _sites(finding: Finding) -> list[Location]:
    return [finding.location, *(s.location for s in finding.trail if s.label == ALSO_HERE)]


def _split(source: str, at: Location) -> tuple[str, str, str]:
    """The line before, in and after the location, cut to what a screen can hold."""
    start = at.column - 1
    stop = at.end_column - 1 if at.end_line == at.line else len(source.rstrip())
    before, marked, after = source[:start], source[start:stop], source[stop:]
    if len(source) > _WIDEST_SOURCE:
        before = before if len(before) <= 60 else "..." + before[-57:]
        if len(marked) > 80:
            marked, after = marked[:80], "..."
        after = after if len(after) <= 40 else after[:37] + "..."
    before, marked, after = (printable(s.replace("\t", "    ")) for s in (before, marked, after))
    # A command marker may straddle two of the parts.
    if "##[" in before + marked + after or "##vso[" in before + marked + after:
        before, marked, after = (s.replace("[", "\\[") for s in (before, marked, after))
    return before, marked, after


def _width(text: str) -> int:
    spacing = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)
