"""The digests of a project, and which of its code uses a name."""

from collections import defaultdict
from functools import cached_property

from lintlife.core.language import Language, language_of
from lintlife.project.questions import Project, query
from lintlife.python.index.digest import Digest
from lintlife.python.index.digesting import digest_of


class Digests:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._unpacked: dict[str, Digest] = {}

    @cached_property
    def paths(self) -> list[str]:
        """Vendored files too, since imports lead into them."""
        return [p for p in self._project.tree.all_files if language_of(p) is Language.PYTHON]

    def of(self, path: str) -> Digest:
        project = self._project
        content = project.content(path)
        if content not in self._unpacked:
            if content not in project.digests:
                project.digests[content] = digest_of(project.text(path, Language.PYTHON)).pack()
            self._unpacked[content] = Digest.unpack(project.digests[content])
        return self._unpacked[content]

    @cached_property
    def own_files_by_word(self) -> dict[str, list[str]]:
        files = defaultdict(list)
        for path in self._project.tree.own_files[Language.PYTHON]:
            for word in set("".join(code.words for code in self.of(path).code).split()):
                files[word].append(path)
        return files


@query
def users_of(project: Project, name: str) -> list[tuple[str, list[str]]]:
    """Each of the project's own files that uses the name, with the titles of the code that does."""
    digests, word = project.service(Digests), f" {name} "
    return [
        (path, [code.title for code in digests.of(path).code if word in code.words])
        for path in digests.own_files_by_word.get(name, ())
    ]


@query
def all_digests(project: Project) -> list[tuple[str, str]]:
    """What a verdict of the screen rests on."""
    return [(path, project.content(path)) for path in project.service(Digests).paths]
