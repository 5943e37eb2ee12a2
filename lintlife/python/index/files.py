"""The files that a worker has parsed lately. Each depends on its own content alone."""

from collections import OrderedDict

from lintlife.core.errors import CannotCheck
from lintlife.core.language import Language, decode
from lintlife.project.questions import Project
from lintlife.python.index.digests import Digests
from lintlife.python.syntax.source import SourceFile

_CHARACTERS_KEPT = 14_000_000


class SourceFiles:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._parsed: OrderedDict[str, SourceFile | CannotCheck] = OrderedDict()
        self._size = 0

    def get(self, path: str) -> SourceFile:
        project = self._project
        if path not in self._parsed:
            with project.recording():
                self._parsed[path] = self._parse(path)
        self._parsed.move_to_end(path)
        file = self._parsed[path]
        project.content(path)
        if isinstance(file, CannotCheck):
            raise file
        return file

    def _parse(self, path: str) -> SourceFile | CannotCheck:
        from lintlife.python.syntax import parser  # libcst is slow to import

        while self._size > _CHARACTERS_KEPT:
            _, oldest = self._parsed.popitem(last=False)
            self._size -= oldest.size if isinstance(oldest, SourceFile) else 0
        try:
            text = decode(self._project.read(path), Language.PYTHON)
            outlines = self._project.service(Digests).of(path).outlines
            with self._project.parsing(path):
                file = SourceFile(path, text, outlines, parser)
        except CannotCheck as error:
            return error
        self._size += file.size
        return file
