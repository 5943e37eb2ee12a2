"""Findings that a team has accepted for now: sorted, versioned JSON with one entry a line."""

import contextlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lintlife.core.errors import CannotCheck, UsageError
from lintlife.core.finding import Finding
from lintlife.engine.outcome import Group
from lintlife.project.files import read_bytes, write_atomically

FORMAT = 1
_LOCK_SECONDS = 60


class Entry(NamedTuple):
    path: str
    rule: str
    symbol: str
    fingerprint: str


def entry_of(site: Finding) -> Entry:
    return Entry(site.location.path, site.rule, site.symbol, site.fingerprint)


def spend(entries: Counter[Entry], site: Finding) -> bool:
    """Whether an entry hides it. That is then used up, so that a new twin is reported."""
    if is_recorded := entries[entry_of(site)] > 0:
        entries[entry_of(site)] -= 1
    return is_recorded


def read(path: str) -> Counter[Entry]:
    shown = os.path.relpath(path)
    if not os.path.lexists(path):
        raise UsageError(f"{shown}: no such baseline; create it with --write-baseline")
    try:
        return parse(read_bytes(path, 500))
    except CannotCheck as error:
        raise UsageError(f"{shown}: the baseline {error.cause}") from error
    except ValueError as error:
        raise UsageError(f"{shown}: {error}") from error


def parse(data: bytes) -> Counter[Entry]:
    def damaged(reason: object) -> ValueError:
        return ValueError(
            f"the baseline is damaged ({reason}); restore it, or delete it and start anew"
        )

    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise damaged(error) from error
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise damaged("no format version")
    if version > FORMAT:
        raise ValueError(
            f"the baseline has the newer format {version}; upgrade lintlife to read it"
        )
    rows = document.get("findings")
    if not isinstance(rows, list):
        raise damaged("no list of findings")
    entries: Counter[Entry] = Counter()
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict) or not all(isinstance(row.get(k), str) for k in Entry._fields):
            raise damaged(f"entry {number} lacks a field")
        if type(row.get("count")) is not int or row["count"] < 1:
            raise damaged(f"entry {number} has no count")
        entries[Entry(*(row[key] for key in Entry._fields))] += row["count"]
    return entries


def serialize(entries: Counter[Entry]) -> bytes:
    rows = (json.dumps({**e._asdict(), "count": n}) for e, n in sorted(entries.items()))
    body = ",".join(f"\n    {row}" for row in rows)
    return f'{{\n  "version": {FORMAT},\n  "findings": [{body}\n  ]\n}}\n'.encode()


def write(
    path: str,
    groups: Sequence[Group],
    is_shown: Callable[[Finding], bool],
    was_judged: Callable[[Entry], bool],
) -> Counter[Entry]:
    """Records what is shown or was recorded before. Entries on which this run had no say stay."""
    real = os.path.realpath(path)
    try:
        os.stat(os.path.dirname(real))  # the lock would make a mistyped folder
        with _locked(f"{real}.lock"):  # shards write at once
            previous = read(path) if os.path.lexists(path) else Counter()
            kept = Counter({entry: n for entry, n in previous.items() if not was_judged(entry)})
            found: Counter[Entry] = Counter()
            for group in groups:
                found.update(entry_of(s) for s in group if spend(previous, s) or is_shown(group[0]))
            write_atomically(real, serialize(kept | found), keep_mode=True)
            return kept | found
    except TimeoutError as error:
        raise UsageError(f"{path}: another run has been writing it for a minute") from error
    except OSError as error:
        raise UsageError(f"{path}: cannot write the baseline ({error.strerror})") from error


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """The system's lock, which ends with its process. A file that is left over holds nothing."""
    from filelock import FileLock

    with FileLock(path, timeout=_LOCK_SECONDS):
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # on Windows, releasing it does this
                os.unlink(path)
