"""Records which functions of a file an analysis has read: edits of others keep its result."""

from typing import NamedTuple

from lintlife.core.errors import CannotCheck
from lintlife.core.language import Language, decode
from lintlife.project.essence import code_lines
from lintlife.project.questions import Project, derived, digest
from lintlife.python.index.digests import Digests
from lintlife.python.syntax.parts import Outline, split


class Reads:
    """Asks the questions that stand for a read. Their answers matter only to the cache."""

    def __init__(self, project: Project, path: str) -> None:
        self._project = project
        self._path = path

    def skeleton(self) -> None:
        with self._project.outermost_recording():
            _skeleton(self._project, self._path)

    def function(self, number: int) -> None:
        with self._project.outermost_recording():
            _function(self._project, self._path, str(number))

    def listed(self, listing: str, name: str) -> None:
        with self._project.outermost_recording():
            _functions_listing(self._project, self._path, listing, name)

    def everything(self) -> None:
        with self._project.outermost_recording():
            self._project.content(self._path)


class _Layout(NamedTuple):
    skeleton: str
    functions: list[str]
    outlines: list[Outline]  # without their lines, which move


@derived
def _layout(project: Project, path: str) -> _Layout:
    whole = _Layout(project.essence(path), [], [])
    try:
        text = decode(project.read(path), Language.PYTHON)
    except CannotCheck:
        return whole
    if "\f" in text or "\0" in text:  # `SourceFile` treats these apart
        return whole
    _, parts = split(text, project.service(Digests).outlines_of(path))
    outlines = [part.outline for part in parts if part.outline]
    lines, functions = code_lines(project.code(path)), []
    for outline in outlines:
        rest = range(outline.first_line + 1, outline.last_line + 1)
        body = [lines.pop(number) for number in rest if number in lines]
        functions.append(_digest([lines.get(outline.first_line), *body]))
        lines[outline.first_line] = f"\0{outline.indent} {outline.name}"
    unplaced = [outline._replace(first_line=0, last_line=0) for outline in outlines]
    return _Layout(_digest(list(lines.values())), functions, unplaced)


@derived
def _skeleton(project: Project, path: str) -> str:
    return _layout(project, path).skeleton


@derived
def _function(project: Project, path: str, number: str) -> list[str]:
    return _layout(project, path).functions[int(number) : int(number) + 1]


@derived
def _functions_listing(project: Project, path: str, listing: str, name: str) -> list[int]:
    outlines, word = enumerate(_layout(project, path).outlines), f" {name} "
    return [number for number, outline in outlines if word in getattr(outline, listing)]


def _digest(lines: object) -> str:
    return digest(ascii(lines).encode())
