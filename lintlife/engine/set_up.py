"""Warnings about the set-up. None of them fails a run."""

import os
from collections.abc import Collection, Iterator, Sequence

from lintlife.core.finding import NotChecked
from lintlife.engine.session import Session, Target

_MOST_HEADERS_NAMED = 3


def absent_folders(session: Session, targets: Sequence[Target]) -> Iterator[str]:
    """A build may make one later, so it is no error."""
    flagged = set(map(os.path.abspath, session.flags.include_dirs))
    projects = {session.project_for(target.path) for target in targets}
    for folder in flagged.union(*(project.settings.include_dirs for project in projects)):
        if not os.path.isdir(folder):
            origin = "-I" if folder in flagged else "`cpp.include-dirs`"
            yield f"{origin}: there is no folder {folder}; going on without it"


def missing_headers(hampered: Collection[NotChecked]) -> Iterator[str]:
    """One line for all the functions that were judged without a header's macros."""
    if not hampered:
        return
    headers = sorted({gap.cause for gap in hampered})
    named = ", ".join(f"`{header}`" for header in headers[:_MOST_HEADERS_NAMED])
    if (more := len(headers) - _MOST_HEADERS_NAMED) > 0:
        named += f" and {more} more"
    count = len({(gap.path, gap.line) for gap in hampered})
    functions = "1 function uses" if count == 1 else f"{count} functions use"
    yield (
        f"{named} {'was' if len(headers) == 1 else 'were'} not found, and {functions} macros "
        "that are unknown, so reference findings there may be missed or of lower confidence; "
        "name the folder with -I or `cpp.include-dirs`"
    )
