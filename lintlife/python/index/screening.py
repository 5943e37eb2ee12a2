"""A project's screen, and how much of it is still right after an edit.

A file's verdict rests on its own code, on the `outward_face` of all functions, and on the records
of project-wide searches. Most edits change only the first.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property

from lintlife.project.answers import Derivation, Grounds, Question, name_of
from lintlife.project.questions import Project, derived
from lintlife.python.index.candidates import Screen, Trigger
from lintlife.python.index.digest import Digest
from lintlife.python.index.digests import Digests, all_digests
from lintlife.python.index.faces import look_alike
from lintlife.python.index.native import NativeCode

_MOST_EDITED = 30  # files; for more, it is as quick to start afresh
_ALL_DIGESTS = (name_of(all_digests),)


class Screening:
    native: NativeCode  # the front end supplies it

    def __init__(self, project: Project) -> None:
        self._project = project
        self._digests = project.service(Digests)
        self.records: set[Question] = set()  # those that the screen has at hand

    @cached_property
    def digests(self) -> dict[str, Digest]:
        paths = sorted({*self._digests.paths, *self._digests.followed_paths})
        with self._project.recording():
            return {path: self._digests.of(path) for path in paths}

    @cached_property
    def screen(self) -> Screen:
        project, is_cached = self._project, self._project.essences is not None
        with project.recording():
            native = self.native.exported_names()
        return Screen(self.digests, project.facts, native, self._keep if is_cached else None)

    def titles_in(
        self, path: str, triggers: Mapping[str, Collection[Trigger]]
    ) -> dict[str, tuple[str, ...]]:
        titles = self.screen.titles_in(path, triggers)
        self._project.depend_on(self.records)
        return titles

    def _keep(self, title: str) -> str:
        (record,) = _record(self._project, title)
        self.records.add((name_of(_record), title))
        return record


@derived
def outward_face(project: Project) -> tuple[str, ...]:
    """A token that stays the same while edits change nothing that one function sees of another."""
    now, earlier = all_digests(project), project.earlier(outward_face)
    edited = _edited_since(project, earlier)
    if earlier and earlier.answer and edited:
        screening = project.service(Screening)
        screen = screening.screen  # this loads the old digests too
        if all(content in project.digests for content in edited.values()):
            old = {path: Digest.unpack(project.digests[c]) for path, c in edited.items()}
            if look_alike(Screen(screening.digests | old, project.facts, ()), screen, edited):
                return earlier.answer
    return (project.portable_digest(now),)


@derived
def _record(project: Project, title: str) -> tuple[str, ...]:
    screening = project.service(Screening)
    all_digests(project)
    outward_face(project)
    screening.native.exported_names()
    screening.records.add((name_of(_record), title))
    earlier, screen = project.earlier(_record, title), screening.screen
    edited = _edited_since(project, earlier)
    if earlier and earlier.answer and edited and _holds_apart_from_edits(project, earlier.grounds):
        functions = {f for path in edited for f in screen.definitions.functions_in[path]}
        return (screen.searches.record(title, earlier.answer[0], functions),)
    return (screen.searches.record(title, None, set()),)


def _edited_since(project: Project, earlier: Derivation | None) -> dict[str, str] | None:
    """The content that each edited file had. None if more has changed, or it is not known."""
    then, now = project.earlier(all_digests), all_digests(project)
    if not (earlier and then and then.answer):
        return None
    if (_ALL_DIGESTS, then.digest) not in zip(*earlier.grounds, strict=True):
        return None
    if then.answer[::3] != now[::3]:
        return None
    contents = zip(now[::3], then.answer[1::3], now[1::3], strict=True)
    edited = {path: old for path, old, new in contents if old != new}
    return edited if len(edited) <= _MOST_EDITED else None


def _holds_apart_from_edits(project: Project, grounds: Grounds) -> bool:
    others = {q: digest for q, digest in zip(*grounds, strict=True) if q != _ALL_DIGESTS}
    return project.holds(Grounds(tuple(others), tuple(others.values())))
