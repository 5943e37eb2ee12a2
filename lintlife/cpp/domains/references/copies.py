"""Files that look like a spare copy of another, and so are most likely not built."""

from pathlib import PurePath

from lintlife.core.language import Language
from lintlife.core.names import words_in
from lintlife.project.questions import Project, derived

_SPARE_WORDS = {
    *("test", "tests", "old", "backup", "bak", "legacy", "archive", "attic", "copy", "orig"),
    *("unused", "deprecated", "obsolete", "tmp"),
}


@derived
def is_spare_copy(project: Project, path: str) -> bool:
    """Whether its path differs from a namesake's by a word such as `old`."""
    own = PurePath(path)
    words = words_in(str(own.parent)) & _SPARE_WORDS
    others = map(PurePath, project.own_files(Language.CPP) if words else ())
    return any(other.name == own.name and words - words_in(str(other.parent)) for other in others)
