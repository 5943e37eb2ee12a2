"""Warnings about the set-up. None of them fails a run."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from lintlife.core.finding import NotChecked
from lintlife.core.language import is_compiled_module
from lintlife.engine.languages import front_end
from lintlife.engine.session import Session, Target

_MOST_HEADERS_NAMED = 3


def set_up_warnings(
    session: Session, targets: Sequence[Target], named: Iterable[Target]
) -> Iterator[str]:
    """For the languages of the `named` files. Raises UsageError if the user asked for it."""
    paths = defaultdict(list)
    for path, language in targets:
        paths[session.project_for(path), language].append(path)
    for project, language in {(session.project_for(path), language) for path, language in named}:
        yield from front_end(project, language).warnings(paths[project, language])
    yield from _absent_folders(session, targets)
    yield from _compiled_modules(session)


def _compiled_modules(session: Session) -> Iterator[str]:
    files = session.tree.all_files if session.tree.packages else ()
    if count := sum(map(is_compiled_module, files)):
        yield (
            f"--package: {count} compiled {'module was' if count == 1 else 'modules were'} not "
            "read; for hazards in C or C++, check a copy of the package's source"
        )


def _absent_folders(session: Session, targets: Sequence[Target]) -> Iterator[str]:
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
