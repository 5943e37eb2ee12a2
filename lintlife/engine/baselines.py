"""The baselines of one run: which sites they hide, and which of their entries are stale."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from lintlife.core.finding import Finding
from lintlife.engine import baseline
from lintlife.engine.baseline import Entry
from lintlife.engine.outcome import Group
from lintlife.engine.session import Session, Target
from lintlife.project.files import refuse_link_out_of


class Baselines:
    def __init__(self, session: Session, targets: Sequence[Target], written: str | None) -> None:
        """`written` is the file that the run writes, and then uses in place of any other."""
        self._session = session
        self._written = written
        if written:
            refuse_link_out_of(session.root, written)
            self._left = {
                written: baseline.read(written) if os.path.lexists(written) else Counter()
            }
        else:
            paths = [target.path for target in targets] or [os.path.join(session.root, "_")]
            files = set(map(self._file_for, paths))
            self._left = {file: baseline.read(file) for file in sorted(filter(None, files))}

    def _file_for(self, path: str) -> str | None:
        return self._written or self._session.configuration.for_file(path).baseline

    def unspent(self) -> Iterator[Entry]:
        """Each as often as it could still hide a site."""
        return (entry for entries in self._left.values() for entry in entries.elements())

    def beyond(
        self,
        groups: list[Group],
        is_sure: Callable[[Finding], bool],
        was_judged: Callable[[Entry], bool],
    ) -> list[Group]:
        """The sites that no entry hides. Of twins, the surest is the one that was recorded."""
        groups = sorted(groups, key=lambda g: (-g[0].confidence.rank, g[0].location, g[0].rule))
        if self._written:
            self._left[self._written] = baseline.write(self._written, groups, is_sure, was_judged)

        def is_new(site: Finding) -> bool:
            path = os.path.normpath(os.path.join(self._session.root, site.location.path))
            file = self._file_for(path)
            return file not in self._left or not baseline.spend(self._left[file], site)

        return [left for group in groups if (left := tuple(filter(is_new, group)))]
