"""The files that a worker has parsed lately. Each depends on its own content alone."""

from collections import OrderedDict

from lintlife.core.errors import CannotCheck
from lintlife.core.language import Language, decode
from lintlife.project.questions import Project
from lintlife.python.index.digests import Digests
from lintlife.python.index.reads import Reads
from lintlife.python.syntax.source import SourceFile

_CHARACTERS_KEPT = 14_000_000


class SourceFiles:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._parsed: OrderedDict[str, SourceFile | CannotCheck] = OrderedDict()
        self._size = 0
        self._recorded_in: dict[str, object] = {}

    def get(self, path: str) -> SourceFile:
        project = self._project
        if path not in self._parsed:
            with project.recording():
                self._parsed[path] = self._parse(path)
        self._parsed.move_to_end(path)
        file = self._parsed[path]
        if isinstance(file, CannotCheck) or len(project.recordings) > 1:
            project.content(path)
        if isinstance(file, CannotCheck):
            raise file
        if project.recordings and project.essences is not None:  # the result will be cached
            if self._recorded_in.get(path) is not project.recordings[0] or file.reads is None:
                self._recorded_in[path] = project.recordings[0]
                file.report_to(Reads(project, path))
        return file

    def _parse(self, path: str) -> SourceFile | CannotCheck:
        from lintlife.python.syntax import parser  # libcst is slow to import

        while self._size > _CHARACTERS_KEPT:
            _, oldest = self._parsed.popitem(last=False)
            self._size -= oldest.size if isinstance(oldest, SourceFile) else 0
        try:
            text = decode(self._project.read(path), Language.PYTHON)
            with self._project.parsing(path):
                outlines = self._project.service(Digests).outlines_of(path)
                file = SourceFile(path, text, outlines, parser)
        except CannotCheck as error:
            return error
        self._size += file.size
        return file
