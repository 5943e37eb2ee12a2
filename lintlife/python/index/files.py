"""The files that a worker has parsed lately. Each depends on its own content alone."""

from lintlife.core.errors import CannotCheck
from lintlife.core.language import Language, decode
from lintlife.core.recent import recent
from lintlife.project.questions import Project
from lintlife.python.index.digests import Digests
from lintlife.python.syntax.source import SourceFile

_CHARACTERS_KEPT = 14_000_000


class SourceFiles:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._parsed = recent(self._parse, lambda f: getattr(f, "size", 0), _CHARACTERS_KEPT)

    def get(self, path: str) -> SourceFile:
        with self._project.recording():
            file = self._parsed(path)
        self._project.content(path)
        if isinstance(file, CannotCheck):
            raise file
        return file

    def _parse(self, path: str) -> SourceFile | CannotCheck:
        from lintlife.python.syntax import parser  # libcst is slow to import

        try:
            text = decode(self._project.read(path), Language.PYTHON)
            outlines = self._project.service(Digests).of(path).outlines
            with self._project.parsing(path):
                return SourceFile(path, text, outlines, parser)
        except CannotCheck as error:
            return error
